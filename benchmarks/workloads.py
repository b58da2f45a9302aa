"""The workloads, the networks that they run on, and drosim as a user would start it."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import drosim
from drosim.connectome import store
from drosim.connectome.connectome import assemble
from drosim.connectome.datasets import standin
from measuring import timed


class Workload(NamedTuple):
    group: str
    rate: int  # Hz
    current: float  # mV that load a simulator without Poisson input about as much

    def command(self, connectome: str, threads: int, *flags: Any) -> list[str]:
        drive = ("--drive", f"{self.group}@{self.rate}", "-c", connectome, "--threads", threads)
        return [sys.executable, "-m", "drosim", "run", *map(str, (*drive, *flags))]


BASELINE = "8e25d1a"  # the commit that ratios are taken to
QUIET, STORM = Workload("sugar", 100, 17.8), Workload("olfactory", 50, 11.07)
TASTE, TOUCH, SMELL = QUIET, Workload("mechanosensory", 50, 11.07), STORM


def stored_standin(seed: int) -> drosim.Connectome:
    name = f"standin-{seed}"
    store.save(assemble(name, *standin.generate(seed)))
    return drosim.load(name)


def released(commit: str) -> dict[str, str]:
    """The environment in which `from_the_shell` runs that commit's drosim. It is built once."""
    root = Path(__file__).parents[1]
    if not (folder := root / "build" / f"drosim-{commit}").exists():
        with tempfile.TemporaryDirectory() as source:
            archive = subprocess.check_output(["git", "archive", commit], cwd=root)
            subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*install, "--target", folder, source], check=True)
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(folder), sysconfig.get_path("purelib")]),
    }


def command_of(words: list[Any], release: dict[str, str] | None) -> list[str]:
    """Without -S, the installed drosim would come before the release."""
    return [words[0], *["-S"] * bool(release), *map(str, words[1:])]


def from_the_shell(
    command: list[str], release: dict[str, str] | None = None
) -> tuple[float, list[dict[str, Any]]]:
    """Seconds from a new process to files on disk, and the trials of its record."""
    with tempfile.TemporaryDirectory() as folder:
        command = command_of([*command, "--json", "-o", f"{folder}/out"], release)
        seconds, done = timed(
            lambda: subprocess.run(command, check=True, capture_output=True, env=release)
        )
    return seconds, json.loads(done.stdout)["trials"]
