"""A brain that is never quiet, in the engine, beside an earlier commit: CONNECTOME [SAMPLES]

Each sample is a new process, and the two commits take turns.
"""

import json
import subprocess
import sys
import warnings
from collections import defaultdict
from statistics import median
from typing import Any

import numpy as np

import drosim
from measuring import timed
from workloads import BASELINE, command_of, released

NOISE = {"cells": [{"neurons": "all", "noise": 2}]}
STRETCH_MS, STRETCHES = 30, 33


def own_currents(fly: drosim.Connectome) -> Any:
    return np.random.default_rng(0).normal(0, 0.5, fly.n_neurons).astype(np.float32)


def with_currents(fly: drosim.Connectome) -> dict[str, Any]:
    table = own_currents(fly)[np.newaxis]
    return NOISE | {"current": [{"neurons": "all", "table": table, "every": "1s"}]}


def in_a_run(fly: drosim.Connectome, keys: dict[str, Any], threads: int) -> tuple[float, str]:
    duration = f"{STRETCH_MS * STRETCHES}ms"
    (trial,) = drosim.run(fly, keys, duration=duration, threads=threads).trials
    return trial.seconds, trial.spikes_sha256


def side_by_side(fly: drosim.Connectome) -> tuple[float, str]:
    """Seconds a trial if two have a core each. It shows what the machine gives a second thread."""
    duration = f"{STRETCH_MS * STRETCHES}ms"
    first, second = drosim.run(fly, NOISE, duration=duration, threads=2, trials=2).trials
    return max(first.seconds, second.seconds) / 2, second.spikes_sha256


def in_stretches(fly: drosim.Connectome, sets_them: bool) -> tuple[float, str]:
    with drosim.Simulation(fly, NOISE if sets_them else with_currents(fly), threads=1) as sim:
        if sets_them:
            sim.set_current("all", own_currents(fly))
        seconds, parts = timed(lambda: [sim.advance(f"{STRETCH_MS}ms") for _ in range(STRETCHES)])
    return seconds, str(sum(len(part.step) for part in parts))


WORK = {
    "Noise in every cell": lambda fly: in_a_run(fly, NOISE, 1),
    "Noise, on 2 threads": lambda fly: in_a_run(fly, NOISE, 2),
    "Noise, for each of two trials side by side": side_by_side,
    "Noise and a current in each": lambda fly: in_a_run(fly, with_currents(fly), 1),
    "Those on 2 threads": lambda fly: in_a_run(fly, with_currents(fly), 2),
    "Those in a Simulation, by set_current": lambda fly: in_stretches(fly, True),
    "Those in a Simulation, by a table": lambda fly: in_stretches(fly, False),
}


def main(name: str, samples: str = "5") -> None:
    seconds = defaultdict(list)
    outcomes = defaultdict(set)
    for is_new in (True, False) * int(samples):
        release = None if is_new else released(BASELINE)
        command = command_of([sys.executable, __file__, "--sample", name], release)
        for work, (taken, outcome) in json.loads(
            subprocess.check_output(command, env=release)
        ).items():
            seconds[work, is_new].append(taken)
            outcomes[work].add(outcome)
    for work in WORK:
        assert len(outcomes[work]) == 1, "the spikes differ"
        new, old = (median(seconds[work, is_new]) for is_new in (True, False))
        print(f"{work}: {new:.3f} s, against {old:.3f} s at {BASELINE}: {old / new:.2f}×")


if __name__ == "__main__":
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    if sys.argv[1] == "--sample":
        loaded = drosim.load(sys.argv[2])
        print(json.dumps({work: measure(loaded) for work, measure in WORK.items()}))
    else:
        main(*sys.argv[1:])
