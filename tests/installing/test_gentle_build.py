import os
import shutil
import sys

import pytest

from build_backend import JOBS_SETTING, explain, job_count
from support.data import ROOT
from support.processes import spawn

GB = 2**30
BUILD = "import sys, build_backend; build_backend.build_wheel(sys.argv[1])"


def build_with(compiler, folder, prelude="", **settings):
    environment = {
        **os.environ,
        "CXX": str(compiler),
        "PYTHONPATH": "scripts",
        "TMPDIR": str(folder),
    }
    environment.pop(JOBS_SETTING, None)
    return spawn(
        sys.executable, "-c", prelude + BUILD, folder, cwd=ROOT, env=environment | settings
    )


def compiler_that(action, folder):
    """Passes CMake's probes, then does `action` in place of each of the project's files."""
    real = shutil.which(os.environ.get("CXX", "c++"))
    script = folder / "compiler"
    ours = "*_core.dir*|*_loops.dir*|*nanobind*"
    script.write_text(f'#!/bin/sh\ncase "$*" in {ours}) {action};; esac\nexec {real} "$@"\n')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    ("free", "cores", "setting", "jobs"),
    [
        (2.5 * GB, 64, "", 2),
        (0.2 * GB, 64, "", 1),
        (64 * GB, 4, "", 4),
        (GB, 2, "8", 8),
        (64 * GB, 64, "1", 1),
    ],
)
def test_jobs_follow_free_memory_and_an_explicit_setting_wins(free, cores, setting, jobs):
    assert job_count(int(free), cores, {JOBS_SETTING: setting}) == jobs


def test_a_senseless_setting_is_explained():
    with pytest.raises(SystemExit, match="count of jobs"):
        job_count(GB, 2, {JOBS_SETTING: "many"})


def test_many_cores_and_little_memory_compile_one_file_at_a_time(tmp_path):
    log = tmp_path / "events"
    compiler = compiler_that(f"echo start >> {log}; sleep 0.3; echo end >> {log}; exit 1", tmp_path)
    machine = (
        "import os, psutil, types; os.sched_getaffinity = lambda _: range(64); "
        "psutil.virtual_memory = lambda: types.SimpleNamespace(available=1.5e9); "
    )
    assert "compiler jobs: 1\n" in build_with(compiler, tmp_path, machine).out
    assert log.read_text().split() == ["start", "end"]


@pytest.mark.parametrize(
    "death",
    ["kill -9 $$", "echo 'c++: fatal error: Killed signal terminated program cc1plus' >&2; exit 1"],
)
def test_a_killed_compiler_is_explained_in_one_line(tmp_path, death):
    outcome = build_with(compiler_that(death, tmp_path), tmp_path)
    (line,) = outcome.err.splitlines()
    assert outcome.status == 1
    assert "compiler was killed" in line
    assert f"{JOBS_SETTING}=1" in line


def test_a_missing_compiler_is_explained_in_one_line(tmp_path):
    (line,) = build_with(tmp_path / "no-such-c++", tmp_path).err.splitlines()
    assert "no C++ compiler was found" in line


def test_an_error_in_the_code_is_not_blamed_on_memory():
    assert explain("FAILED: engine.o\nengine.cpp:1:1: error: expected ';'", 2) is None
