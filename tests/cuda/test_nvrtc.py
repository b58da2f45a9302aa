"""What the real NVRTC and the real CuPy can show without a GPU."""

import os
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest

from drosim.backends.cuda import compiling
from drosim.backends.cuda.device import UnusableGpuError
from drosim.backends.settings import CudaSettings, tunable_values
from support.processes import succeed

pytestmark = pytest.mark.slow
CAPABILITIES = [75, 80, 89, 90]
REGISTERS_OF_A_BLOCK, THREADS_OF_AN_SM_90 = 65_536, 2048


@pytest.fixture(autouse=True)
def nvrtc(empty_home):
    if not os.environ.get("CI"):
        pytest.importorskip("cuda.bindings", reason="the cuda extra is not installed")
    return compiling.nvrtc_version(12, 13)


def rounds_otherwise(ptx):
    return set(re.findall(r"\bfma\b|\.ftz\b|\bmad\.[a-z.]*f32|\b(?:add|mul)\.f32", ptx.decode()))


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_it_compiles_with_every_product_and_sum_rounded_by_itself(capability, nvrtc):
    name, code = compiling.compiled(capability, nvrtc)
    assert (name.split("-")[0], code[:4]) == (f"sm_{capability}", b"\x7fELF")
    ptx = compiling.compile_kernels(f"compute_{capability}")
    assert all(word in ptx for word in (b".entry update32", b".entry update64", b"mul.rn.f32"))
    assert not rounds_otherwise(ptx)


def resources_of(cubin):
    """Each kernel's registers and bytes of stack, from the ELF file's section .nv.info."""
    (table,), (size, count, names) = (
        struct.unpack_from("<Q", cubin, 0x28),
        struct.unpack_from("<3H", cubin, 0x3A),
    )
    headers = [struct.unpack_from("<2I4Q", cubin, table + n * size) for n in range(count)]

    def text(strings, at):
        return strings[at:].partition(b"\0")[0].decode()

    contents = [cubin[offset : offset + length] for *_, offset, length in headers]
    sections = {text(contents[names], h[0]): c for h, c in zip(headers, contents, strict=True)}
    info, at, found = sections[".nv.info"], 0, {}
    while at < len(info):
        form, attribute, length = struct.unpack_from("<2BH", info, at)
        if what := {0x2F: "registers", 0x11: "stack"}.get(attribute):
            symbol, value = struct.unpack_from("<2I", info, at + 4)
            (name,) = struct.unpack_from("<I", sections[".symtab"], 24 * symbol)
            found.setdefault(text(sections[".strtab"], name), {})[what] = value
        at += 4 + length * (form == 4)
    return {name: used for name, used in found.items() if "registers" in used}


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_every_offered_block_can_launch_and_nothing_spills(capability, nvrtc):
    kernels = resources_of(compiling.compiled(capability, nvrtc)[1])
    offered = [n for key, ns in tunable_values("a GPU").items() if "threads" in key for n in ns]
    offered += [n for key, n in vars(CudaSettings()).items() if "threads" in key]
    assert len(kernels) == 11
    for name, used in kernels.items():
        a_thread = -(-used["registers"] // 8) * 8  # as the device hands them out
        assert max(offered) * a_thread <= REGISTERS_OF_A_BLOCK, name
        assert used["stack"] == 0, name
        if capability == 90 and name.startswith("update"):
            usual = CudaSettings().update_threads
            resident = REGISTERS_OF_A_BLOCK // (usual * a_thread) * usual
            assert resident / THREADS_OF_AN_SM_90 >= 0.25, name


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
cuda.runtime.memcpy2D, cuda.runtime.memcpyDefault
cuda.Stream.null, cuda.Stream.begin_capture, cuda.Stream.end_capture, cuda.Graph.launch
error = cuda.runtime.CUDARuntimeError(2)
major = cuda.runtime.runtimeGetVersion() // 1000
print(major, isinstance(error, RuntimeError), error.status, error)
"""
    assert succeed(sys.executable, "-c", code).out.startswith("12 True 2 cudaErrorMemoryAllocation")
