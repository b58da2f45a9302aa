"""A user's first steps, each in a new environment with only the package index."""

import os
import shutil
import sys
import zipfile

import pytest

from measuring import peak_bytes
from support.data import ROOT
from support.processes import succeed

pytestmark = pytest.mark.slow
SUGAR_DIGEST = "c5a57e1ff3ab2cb7"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit would have it."""
    folder = tmp_path_factory.mktemp("repository")
    listed = succeed("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).out
    for name in listed.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    succeed("git", "init", folder)
    succeed("git", "add", ".", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    succeed("git", *identity, "commit", "-m", "snapshot", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def pinned(monkeypatch, empty_home):
    for name in ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"):
        monkeypatch.setenv(name, (ROOT / "constraints.txt").as_uri())
    own_tools = os.fspath(ROOT / ".venv")
    path = [entry for entry in os.environ["PATH"].split(os.pathsep) if own_tools not in entry]
    monkeypatch.setenv("PATH", os.pathsep.join(path))


def demo_after_installing(requirement, folder):
    succeed(sys.executable, "-m", "venv", folder / "env")
    succeed(folder / "env/bin/pip", "install", "--no-compile", requirement)
    return succeed(folder / "env/bin/drosim", "demo", "-o", "demo", cwd=folder).out


def test_make_demo_in_a_fresh_clone(repository, tmp_path):
    succeed("git", "clone", repository, clone := tmp_path / "a folder/drosim")
    assert SUGAR_DIGEST in succeed("make", "demo", f"PYTHON={sys.executable}", cwd=clone).out
    assert "What happened" in (clone / "runs/demo/report.html").read_text("utf-8")
    assert succeed("git", "status", "--porcelain", cwd=clone).out == ""


def test_demo_from_a_git_url(repository, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "CMAKE_ARGS", "-DCMAKE_CXX_FLAGS_RELEASE=-O0"
    )  # the same bytes, built sooner
    assert SUGAR_DIGEST in demo_after_installing(f"git+{repository.as_uri()}", tmp_path)


def test_demo_from_a_wheel_built_from_the_sdist_with_no_job_over_1_gb(repository, tmp_path):
    assert peak_bytes(sys.executable, "-m", "build", "--outdir", tmp_path, repository) < 1e9
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"drosim/py.typed", "drosim/kernels/cuda/update.cu"} <= set(archive.namelist())
    assert SUGAR_DIGEST in demo_after_installing(wheel, tmp_path)
    assert (
        "baseline: exact"
        in succeed(tmp_path / "env/bin/python", ROOT / "scripts/check_wheel.py").out
    )
