"""The choice of back end, the self-check, and what is said when something is missing."""

import json
import platform
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import drosim
from drosim import _core
from drosim.backends import settings
from drosim.backends.choice import choose
from drosim.backends.cuda import compiling, cupy_device, gpu
from drosim.backends.cuda.device import GpuMemoryError, UnusableGpuError
from drosim.backends.cuda.self_check import ensure_exact
from drosim.engine.runs import prepare
from drosim.experiment.sources import read_request
from support.emulated_gpu import EmulatedGpu, build
from support.fake_cupy import fake_cupy

RUN = ("run", "-c", "toy", "--drive", "sugar@200", "--duration", "20ms", "--json")


@pytest.fixture
def install(monkeypatch, emulation, toy):
    """Stands in for CuPy and NVRTC. `nvrtc` is its version, or an error from loading it."""

    def install(nvrtc=(12, 9), **cupy):
        def load():
            if isinstance(nvrtc, Exception):
                raise nvrtc
            return SimpleNamespace(nvrtcVersion=lambda: (0, *nvrtc))

        monkeypatch.setitem(sys.modules, "cupy", fake_cupy(EmulatedGpu(emulation), **cupy))
        monkeypatch.setattr(compiling, "_nvrtc", load)
        monkeypatch.setattr(cupy_device, "compiled", lambda *_: ("sm_90.cubin", b""))
        monkeypatch.setattr(gpu, "likely_faster", lambda *_: True)

    gpu.usable_gpu.cache_clear()
    yield install
    gpu.usable_gpu.cache_clear()


def test_auto_takes_a_working_gpu_where_it_is_likely_faster(cli, install):
    install()
    on_gpu, on_cpu = (json.loads(cli(*RUN, *more).out) for more in ((), ("--backend", "cpu")))
    assert (on_gpu["backend"], on_gpu["engine"]["gpu"]) == ("cuda", "Fake GPU")
    assert on_gpu["trials"][0]["spikes_sha256"] == on_cpu["trials"][0]["spikes_sha256"]
    assert "Fake GPU" in cli("doctor").out
    assert "has not yet run on a GPU" in cli("doctor").out


@pytest.mark.parametrize(
    ("nvrtc", "said"),
    [
        (OSError("libnvrtc.so.12: cannot open shared object file"), "(libnvrtc.so.12)"),
        (ModuleNotFoundError("No module named 'cuda'"), "(libnvrtc.so.12)"),
        ((13, 0), "libnvrtc.so.13, but the driver is for CUDA 12"),
    ],
)
def test_a_missing_or_mismatched_nvrtc_is_named_with_its_package(cli, install, nvrtc, said):
    install(nvrtc)
    auto, forced, doctor = cli(*RUN), cli(*RUN, "--backend", "cuda"), cli("doctor")
    assert (auto.status, json.loads(auto.out)["backend"], forced.status) == (0, "cpu", 2)
    for text in (auto.err, forced.err, doctor.out):
        assert said in text
        assert "pip install nvidia-cuda-nvrtc-cu12" in text
        assert "Traceback" not in text


def test_without_a_gpu_or_cupy_auto_is_silent_and_cuda_says_what_is_missing(
    cli, install, monkeypatch
):
    install(devices=0)
    assert "GPU" not in cli(*RUN).err
    assert "no NVIDIA GPU" in cli(*RUN, "--backend", "cuda").err
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert "GPU" not in cli(*RUN).err
    assert "CuPy, which is not installed" in cli(*RUN, "--backend", "cuda").err


@pytest.mark.parametrize(("status", "driver"), [(803, 12090), (804, 12090), (35, 11080), (999, 0)])
def test_a_driver_that_does_not_fit_is_named_and_not_taken_for_no_gpu(cli, install, status, driver):
    install(failure=status, driver=driver)
    auto = cli(*RUN)
    assert json.loads(auto.out)["backend"] == "cpu"
    assert f"driver does not work with this CuPy (cudaError {status})" in auto.err


def test_no_driver_at_all_is_no_gpu(cli, install):
    install(failure=35, driver=0)
    assert "GPU" not in cli(*RUN).err


@pytest.mark.parametrize(("cuda", "nvrtc"), [(13000, 13), (12090, 13), (12090, 12)])
def test_a_driver_for_cuda_13_takes_either_release(cli, install, cuda, nvrtc):
    install((nvrtc, 5), cuda=cuda, driver=13000)
    assert json.loads(cli(*RUN).out)["backend"] == "cuda"


def test_cudas_out_of_memory_error_becomes_a_clear_one(install):
    install()
    with pytest.raises(GpuMemoryError, match="Close other programs"):
        gpu.usable_gpu().allocate(2**60)


def test_auto_leaves_a_gpu_that_is_too_full(toy, emulated_gpu, monkeypatch):
    monkeypatch.setattr(gpu, "likely_faster", lambda *_: True)
    emulated_gpu._memory = 1000
    with pytest.warns(drosim.DrosimWarning, match="Running on cpu, not the GPU. One trial needs"):
        assert drosim.run(toy, drive={"sugar": 9}, duration="1ms").record["backend"] == "cpu"


@pytest.mark.parametrize(
    ("preset", "trials", "expected"),
    [("sugar-100hz", 1000, "cpu"), ("olfactory-50hz", 1, "cpu"), ("olfactory-50hz", 30, "cuda")],
)
def test_only_long_busy_work_is_worth_starting_the_gpu(
    standin, emulated_gpu, preset, trials, expected
):
    plan = prepare(read_request(preset).override(trials=trials, duration="1s"), standin)
    assert choose("auto", 1, plan).name == expected


def test_the_self_check_runs_once_for_a_device_and_driver(emulation, empty_home):
    device = EmulatedGpu(emulation)
    ensure_exact(device)
    first = device.replays
    ensure_exact(device)
    assert device.replays == first > 0
    device.identity += " with a new driver"
    ensure_exact(device)
    assert device.replays == 2 * first


@pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86's flags")
@pytest.mark.parametrize("fault", ["flushes subnormals", "fuses"])
def test_the_self_check_refuses_a_gpu_that_rounds_otherwise(emulation, empty_home, tmp_path, fault):
    class Flushing(EmulatedGpu):
        def launch(self, *arguments):
            _core.set_float_mode(_core.IEEE_FLOAT_MODE | 0x8040)
            super().launch(*arguments)
            _core.set_float_mode(_core.IEEE_FLOAT_MODE)

    if fault == "fuses" and "avx2" not in _core.instruction_sets():
        pytest.skip("this processor cannot fuse")
    fusing = fault == "fuses" and EmulatedGpu(build(tmp_path, "-mfma", "-ffp-contract=fast"))
    for _ in range(2):
        with pytest.raises(UnusableGpuError, match="failed drosim's self-check"):
            ensure_exact(fusing or Flushing(emulation))


def test_the_gpus_launch_shape_is_tuned_and_forgotten(cli, toy, emulated_gpu, monkeypatch):
    space = {"update_threads": (64, 256), "graph_windows": (16,)}
    monkeypatch.setattr(settings, "tunable_values", lambda _: space)
    Path("e.toml").write_text('connectome = "toy"\n[[drive]]\nneurons = "sugar"\nrate = 9000\n')
    tuned = cli(
        "tune", "e.toml", "--backend", "cuda", "--slice", "1ms", "--budget", "1min",
        "--samples", 10, "--warm-ups", 1, "--json",
    )  # fmt: skip
    assert json.loads(tuned.out)["candidates"] > 0
    settings.save_tuned({"update_threads": 64}, {}, emulated_gpu.name)
    engine = json.loads(cli(*RUN, "--backend", "cuda").out)["engine"]
    assert (engine["tuned"], engine["settings"]["update_threads"]) == ({"update_threads": 64}, 64)
    assert "Removed" in cli("tune", "--forget", "--backend", "cuda").out
