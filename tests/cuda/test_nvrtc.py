"""What the real NVRTC and the real CuPy can show without a GPU."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from drosim.backends.cuda import compiling
from drosim.backends.cuda.device import UnusableGpuError
from support.data import ROOT
from support.processes import succeed

pytestmark = pytest.mark.slow
CAPABILITIES = [75, 80, 89, 90]


@pytest.fixture(autouse=True)
def nvrtc(empty_home):
    if not os.environ.get("CI"):
        pytest.importorskip("cuda.bindings", reason="the cuda extra is not installed")
    return compiling.nvrtc_version(12)


def rounds_otherwise(ptx):
    return set(re.findall(r"\bfma\b|\.ftz\b|\bmad\.[a-z.]*f32|\b(?:add|mul)\.f32", ptx.decode()))


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_it_compiles_with_every_product_and_sum_rounded_by_itself(capability, nvrtc):
    name, code = compiling.compiled(capability, nvrtc)
    assert (name.split("-")[0], code[:4]) == (f"sm_{capability}", b"\x7fELF")
    ptx = compiling.compile_kernels(f"compute_{capability}")
    assert all(word in ptx for word in (b".entry update32", b".entry update64", b"mul.rn.f32"))
    assert not rounds_otherwise(ptx)


def test_cupys_usual_options_would_fail_that_check(monkeypatch):
    monkeypatch.setattr(compiling, "OPTIONS", ("--std=c++17", "--ftz=true"))
    assert rounds_otherwise(compiling.compile_kernels("compute_90")) >= {"fma", ".ftz"}


def test_a_newer_gpu_gets_ptx_and_an_ancient_one_a_message(nvrtc):
    assert compiling.compiled(990, nvrtc)[0].endswith(".ptx")
    with pytest.raises(UnusableGpuError, match="too old"):
        compiling.compiled(20, nvrtc)


def test_the_code_is_cached_and_a_damaged_copy_is_replaced(nvrtc, monkeypatch):
    name, code = compiling.compiled(90, nvrtc)
    monkeypatch.setattr(compiling, "compile_kernels", lambda _: b"again")
    assert compiling.compiled(90, nvrtc) == (name, code)
    stored = compiling.cache_folder() / name
    stored.write_bytes(stored.read_bytes()[:-1])
    assert compiling.compiled(90, nvrtc) == (name, b"again")


def test_a_failed_compilation_shows_its_first_error_and_the_logs_place(tmp_path, monkeypatch):
    sources = shutil.copytree(compiling.SOURCES, tmp_path / "kernels")
    with (sources / "cuda/update.cu").open("a") as file:
        file.write("first_mistake one;\nsecond_mistake two;\n")
    monkeypatch.setattr(compiling, "SOURCES", sources)
    with pytest.raises(UnusableGpuError, match=r"update\.cu.*first_mistake") as failure:
        compiling.compile_kernels("sm_90")
    assert "second_mistake" not in str(failure.value)
    assert "second_mistake" in Path(str(failure.value).split("log is ")[1]).read_text()


def test_the_real_cupy_has_each_name_that_the_device_uses():
    code = """
from cupy import RawModule, cuda
cuda.runtime.getDeviceCount, cuda.runtime.getDeviceProperties, cuda.runtime.driverGetVersion
cuda.Device.id, cuda.Device.compute_capability, cuda.Device.pci_bus_id, cuda.Device.mem_info
cuda.Memory, cuda.MemoryPointer.ptr, cuda.MemoryPointer.__add__, cuda.MemoryPointer.memset
cuda.MemoryPointer.copy_from_host, cuda.MemoryPointer.copy_to_host, RawModule.get_function
cuda.Stream.null, cuda.Stream.begin_capture, cuda.Stream.end_capture, cuda.Graph.launch
error = cuda.runtime.CUDARuntimeError(2)
major = cuda.runtime.runtimeGetVersion() // 1000
print(major, isinstance(error, RuntimeError), error.status, error)
"""
    assert succeed(sys.executable, "-c", code).out.startswith("12 True 2 cudaErrorMemoryAllocation")


@pytest.mark.gpu
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_compute_sanitizer_finds_nothing(real_gpu, tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer, of the CUDA toolkit, is not installed")
    outcome = succeed(
        "compute-sanitizer", "--tool", tool, "--error-exitcode", 1, sys.executable, "-m", "pytest",
        "-m", "gpu", "-k", "lanes or dropped", "tests/cuda/test_cuda_equals_reference.py",
        cwd=ROOT,
    )  # fmt: skip
    assert " passed" in outcome.out
