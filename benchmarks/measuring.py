"""Time and memory, and the C++ loops that drosim is measured against."""

import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# A small parent, because a child's peak memory starts from that of the process which forked it.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    outcome = work()
    return time.perf_counter() - began, outcome


def peak_bytes(*command: Any, env: dict[str, str] | None = None) -> int:
    """The most memory that the command, or any one process that it started, held."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)],
        capture_output=True,
        text=True,
        env=env,
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-4000:])
    return int(done.stdout)


def compiled(source: Path, folder: Any, *flags: Any) -> ctypes.CDLL:
    library = Path(folder, source.stem + ".so")
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-O3", "-shared", "-fPIC", *flags]
    subprocess.run([*command, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


@contextlib.contextmanager
def scratch_store() -> Iterator[Path]:
    """A temporary folder, with the store inside it for the rest of this process."""
    with tempfile.TemporaryDirectory(prefix="drosim-benchmark-") as folder:
        os.environ["DROSIM_HOME"] = f"{folder}/home"
        yield Path(folder)
