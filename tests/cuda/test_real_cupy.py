"""The host code with the real CuPy and NVRTC, over the emulated kernels."""

import re
import sys

import pytest

from support.data import ROOT
from support.processes import succeed


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in for CUDA is for Linux")
def test_the_gpus_tests_pass_on_a_stand_in_for_cuda(monkeypatch):
    monkeypatch.setenv("DROSIM_NEED_GPU", "1")
    outcome = succeed(
        sys.executable, "-m", "pytest", "--stand-in-for-cuda", "-m", "gpu and not slow",
        "-k", "not full_size", "--thin", 10, cwd=ROOT,
    )  # fmt: skip
    assert int(re.search(r"(\d+) passed", outcome.out)[1]) >= 30
