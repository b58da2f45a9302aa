import importlib.util
import os
import shutil
import sys

import pytest

pytest.register_assert_rewrite("support")
QUICK_SEEDS_IN_TEN = 3


def pytest_addoption(parser):
    parser.addoption(
        "--kernel", help="a build of drosim._core to test instead of the installed one"
    )
    parser.addoption(
        "--stand-in-for-cuda", action="store_true", help="run the real CuPy over the emulation"
    )
    parser.addoption("--thin", type=int, default=1, help="run only every Nth seed of a test")


@pytest.hookimpl(tryfirst=True)  # before -m reads the marks
def pytest_collection_modifyitems(config, items):
    def seed(item):
        return item.callspec.params.get("seed", 0) if hasattr(item, "callspec") else 0

    items[:] = [item for item in items if seed(item) % config.getoption("--thin") == 0]
    for item in items:
        if seed(item) % 10 >= QUICK_SEEDS_IN_TEN:
            item.add_marker(pytest.mark.slow)
    # These go first, so that neither process is left with one of them at the end.
    longest = (
        "five_sensory_trials",
        "the_kernel_is_clean",
        "test_installing",
        "full_size_release",
        "pass_as_the_docs_say",
        "validate-Validation",
        "fly-in-an-arena",
    )
    items.sort(key=lambda item: [*(name in item.nodeid for name in longest), True].index(True))


def pytest_configure(config):
    if config.getoption("--stand-in-for-cuda"):
        importlib.import_module("support.cuda_stand_in")
    if path := config.getoption("--kernel"):
        import drosim

        spec = importlib.util.spec_from_file_location("drosim._core", path)
        drosim._core = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(drosim._core)


def pytest_report_header():
    from drosim import _core

    return f"instruction sets: {', '.join(_core.instruction_sets())}"


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """A store for the whole test run, so that no test touches the developer's own."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DROSIM_HOME", str(home))
        patch.setenv("DROSIM_MIRROR", "not-an-address")  # so that no test reaches the network
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin in every child process
        patch.delenv("DROSIM_INSTRUCTION_SET", raising=False)
        yield home


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DROSIM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def stored_connectome(home, name, build, *arguments):
    import drosim
    from support.fixture_cache import built_once

    built_once(home / "connectomes" / name, build, name, *arguments)
    return drosim.load(name)


@pytest.fixture(scope="session")
def larva(shared_home):
    from drosim.connectome.datasets import catalogue
    from support.data import public_file

    return stored_connectome(shared_home, "larva", catalogue.get, public_file("data/larva"))


@pytest.fixture(scope="session")
def flywire(shared_home):
    """FlyWire's same-side edges, stored as "fw"."""
    from drosim.connectome.datasets import catalogue
    from support.data import public_file

    files = public_file("data/flywire-783-same-side")
    return stored_connectome(shared_home, "fw", catalogue.import_release, files)


@pytest.fixture(scope="session")
def malecns(shared_home, flywire):
    """The same wiring as MaleCNS labels it, stored as "as-malecns"."""
    from support.other_releases import import_as_malecns

    return stored_connectome(shared_home, "as-malecns", import_as_malecns, flywire)


@pytest.fixture(scope="session")
def banc(shared_home, flywire):
    from support.other_releases import import_as_banc

    return stored_connectome(shared_home, "as-banc", import_as_banc, flywire)


def stored_resource(name):
    from drosim.validation.downloads import RESOURCES
    from support.data import public_file

    RESOURCES[name].get(public_file(f"data/{name}"))


@pytest.fixture(scope="session")
def flyvis(shared_home):
    stored_resource("flyvis")


@pytest.fixture(scope="session")
def door(shared_home):
    stored_resource("door")


@pytest.fixture(scope="session")
def public_recordings(shared_home):
    stored_resource("recordings")


@pytest.fixture
def names(shared_home):
    """Only for one test, since the others must work without this download."""
    stored_resource("names")
    yield
    shutil.rmtree(shared_home / "resources" / "names")


@pytest.fixture
def anatomy(shared_home):
    """Only for one test, as `names` is."""
    stored_resource("anatomy")
    yield
    shutil.rmtree(shared_home / "resources" / "anatomy")


@pytest.fixture(scope="session")
def standin(shared_home):
    import drosim

    return stored_connectome(shared_home, "standin", drosim.load)


@pytest.fixture(scope="session")
def toy(shared_home):
    """A small annotated network, stored as "toy"."""
    from drosim.connectome import store
    from support.networks import toy_connectome

    store.save(fly := toy_connectome())
    return fly


@pytest.fixture(scope="session")
def emulation(tmp_path_factory):
    from support.emulated_gpu import build, load
    from support.fixture_cache import built_once

    folder = tmp_path_factory.getbasetemp() / "emulation"
    return load(built_once(folder, build, folder))


@pytest.fixture(scope="session")
def site():
    """What `make docs` has built."""
    from support.data import ROOT

    return ROOT / "build/site"


@pytest.fixture
def emulated_gpu(emulation, monkeypatch):
    """The machine's GPU, as far as drosim can tell."""
    from drosim.backends.cuda import gpu
    from support.emulated_gpu import EmulatedGpu

    device = EmulatedGpu(emulation)
    monkeypatch.setattr(gpu, "usable_gpu", lambda: device)
    yield device
    device.check_guards()


@pytest.fixture
def real_gpu():
    from drosim.backends.cuda import gpu
    from drosim.backends.cuda.device import NoGpuError

    try:
        return gpu.usable_gpu()
    except NoGpuError as error:
        (pytest.fail if os.environ.get("DROSIM_NEED_GPU") else pytest.skip)(f"no GPU: {error}")


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue(f"{request.param}_gpu")


@pytest.fixture(
    params=["reference", "cpu", "emulated", pytest.param("real", marks=pytest.mark.gpu)]
)
def backend(request):
    if request.param in ("reference", "cpu"):
        return request.param
    request.getfixturevalue(f"{request.param}_gpu")
    return "cuda"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    from drosim.cli.main import main
    from support.processes import Outcome

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
