"""scikit-build-core, made gentle on small machines.

The count of compiler jobs follows the free memory, and a killed or missing compiler is
explained in one line instead of pages of output.
"""

import contextlib
import os
import re
import runpy
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from scikit_build_core import build as scikit
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

JOBS_SETTING = "CMAKE_BUILD_PARALLEL_LEVEL"
BYTES_PER_JOB = 2**30

_KILLED = re.compile(
    r"\bKilled\b|code=137|Error 137|signal 9|out of memory|memory exhausted|bad_alloc"
    r"|Cannot allocate memory"
)
_MISSING = re.compile(
    r"No CMAKE_CXX_COMPILER could be found|CMAKE_CXX_COMPILER not set"
    r"|Could not find (the )?compiler|is not a full path"
)


def job_count(free_bytes: int, cores: int, environment: Mapping[str, str]) -> int:
    """The explicit setting if there is one, else a job for each core that has its memory."""
    setting = environment.get(JOBS_SETTING, "").strip()
    if not setting:
        return max(1, min(cores, free_bytes // BYTES_PER_JOB))
    if not setting.isdecimal() or int(setting) < 1:
        sys.exit(f"drosim: {JOBS_SETTING} is {setting!r}; set it to a count of jobs, such as 1.")
    return int(setting)


def explain(log: str, jobs: int) -> str | None:
    """The cause of a failed build and its cure, if the log shows one that we know."""
    if _MISSING.search(log):
        return (
            "drosim: no C++ compiler was found; install g++ or clang++ "
            "(apt install g++, or xcode-select --install), or set CXX to one."
        )
    # A compiler that fails without a word was killed: older Ninjas do not show the signal.
    if _KILLED.search(log) or ("FAILED:" in log and "error" not in log.lower()):
        return (
            f"drosim: the compiler was killed, most likely for lack of memory ({jobs} at once); "
            f"free 1 GB and build again with {JOBS_SETTING}=1."
        )
    return None


@contextlib.contextmanager
def _output_to(log: IO[bytes]) -> Iterator[None]:
    """Redirect the file descriptors, so that child processes follow."""
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    for descriptor in originals:
        os.dup2(log.fileno(), descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)


def _gently(build: Callable[..., str]) -> Callable[..., str]:
    def hook(*args: Any, **kwargs: Any) -> str:
        # By path, because the package cannot be imported before it is built.
        machine = runpy.run_path(str(Path(__file__).parents[1] / "src/drosim/base/machine.py"))
        jobs = job_count(machine["free_memory"](), machine["usable_cores"](), os.environ)
        os.environ[JOBS_SETTING] = str(jobs)
        print(f"drosim: compiler jobs: {jobs}", flush=True)
        with tempfile.NamedTemporaryFile(
            prefix="drosim-build-", suffix=".log", delete=False
        ) as log:
            path = Path(log.name)
            try:
                with _output_to(log):
                    wheel = build(*args, **kwargs)
            except (Exception, SystemExit):
                output = path.read_text(errors="replace")
                if cause := explain(output, jobs):
                    sys.exit(f"{cause} Full log: {path}")
                print(output, file=sys.stderr)
                raise
        print(path.read_text(errors="replace"))
        path.unlink()
        return wheel

    return hook


build_wheel = _gently(scikit.build_wheel)
build_editable = _gently(scikit.build_editable)
