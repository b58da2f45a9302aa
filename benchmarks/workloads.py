"""The two regimes, the networks that they run on, and drosim as a user would start it."""

import json
import subprocess
import sys
import tempfile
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


QUIET, STORM = Workload("sugar", 100, 17.8), Workload("olfactory", 50, 11.07)


def stored_standin(seed: int) -> drosim.Connectome:
    name = f"standin-{seed}"
    store.save(assemble(name, *standin.generate(seed)))
    return drosim.load(name)


def from_the_shell(command: list[str]) -> tuple[float, list[dict[str, Any]]]:
    """Seconds from a new process to files on disk, and the trials of its record."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*command, "--json", "-o", f"{folder}/out"]
        seconds, done = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    return seconds, json.loads(done.stdout)["trials"]
