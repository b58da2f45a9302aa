"""NVIDIA's own checks of memory, races and barriers, on a real GPU."""

import shutil
import sys

import pytest

from support.data import ROOT
from support.processes import succeed


@pytest.mark.slow
@pytest.mark.gpu
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_compute_sanitizer_finds_nothing(real_gpu, tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer, of the CUDA toolkit, is not installed")
    # CUDA's loader probes for functions that a driver may lack, and those failures are no fault.
    quiet = ("--report-api-errors", "no") if tool == "memcheck" else ()
    outcome = succeed(
        "compute-sanitizer", "--tool", tool, *quiet, "--error-exitcode", 1,
        sys.executable, "-m", "pytest",
        "-m", "gpu", "-k", "lanes or dropped", "tests/cuda/test_cuda_equals_reference.py",
        cwd=ROOT,
    )  # fmt: skip
    assert " passed" in outcome.out
