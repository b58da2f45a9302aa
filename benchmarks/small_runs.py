"""Fits, sweeps and other work of many short runs, beside an earlier commit: FLYWIRE [PART ...]

It needs the downloads door, flyvis and recordings. All is on one thread, unless it says otherwise.
"""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import tomli_w

import drosim
from drosim.analysis.kinds.fit import search
from drosim.analysis.kinds.fit.objective import Objective
from measuring import timed
from planted_fits import CELLS, DRIVES, FREE, experiment
from screening import engine_time
from workloads import BASELINE, command_of, released

SAMPLES = 5
TUNED = {"profile": "adult-1", "duration": "500ms"}
GRATING = {"source": "grating", "through": "optic-lobe"}
TO_KENYON = {"from": "class:ALPN", "to": "class:Kenyon_Cell", "factor": 1}
_output_of = partial(subprocess.check_output, stderr=subprocess.DEVNULL)


def in_turns(title: str, keys: dict[str, Any], *words: Any, in_engine: bool = False) -> None:
    samples: dict[bool, list[float]] = {True: [], False: []}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x.toml").write_text(tomli_w.dumps(keys))
        command = [sys.executable, "-m", "drosim", words[0], "x.toml", *words[1:]]
        for is_new in (True, False) * SAMPLES:
            release = None if is_new else released(BASELINE)
            whole = command_of([*command, "--threads", 1, "--json"], release)
            seconds, out = timed(partial(_output_of, whole, cwd=folder, env=release))
            samples[is_new].append(
                json.loads(out)["trials"][0]["seconds"] if in_engine else seconds
            )
    new, old = (median(samples[is_new]) for is_new in (True, False))
    print(f"{title}: {new:.2f} s, against {old:.2f} s at {BASELINE}: {old / new:.2f}×", flush=True)


def shell(fly: drosim.Connectome) -> None:
    keys = {"connectome": fly.name, **TUNED}
    smell = {**keys, "odour": [{"name": "ethyl acetate"}], "pathway": [TO_KENYON]}
    flags = ("--vary", "pathway.1.factor=0.5:1.5:30", "--readout", "class:MBON")
    in_turns("A sweep of one pathway over 30 points", smell, "sweep", *flags)
    flags = (
        "--activate-each",
        "type",
        "--among",
        "descending",
        "--rate",
        100,
        "--readout",
        "motor",
    )
    in_turns("Activating each descending type", keys, "screen", *flags)


def graded(fly: drosim.Connectome) -> None:
    cells = [{"neurons": "superclass:optic and not type:T4*,T5*", "graded": 10}]
    keys = {"connectome": fly.name, "duration": "500ms", "light": [GRATING], "cells": cells}
    in_turns("A grating with a graded optic lobe, in the engine", keys, "run", in_engine=True)


def again(fly: drosim.Connectome) -> None:
    for profile, given in itertools.product(("adult-1", "adult-2"), (fly, fly.name)):
        outside = []
        for rate in range(50, 71):
            with engine_time() as inside:
                keys = {**TUNED, "profile": profile, "drive": {"sugar": rate}}
                seconds, _ = timed(partial(drosim.run, given, keys, threads=1))
            outside.append(seconds - inside[0])
        how, extra = "loaded" if given is fly else "named", 1000 * median(outside[1:])
        print(f"Another run with {profile}, {how}: the engine's time and {extra:.0f} ms")


@contextlib.contextmanager
def after_each_round(note: Any) -> Iterator[None]:
    """`note` gets the count of its proposals."""
    real = Objective.outcomes

    def outcomes(objective: Objective, positions: Any, *more: Any) -> Any:
        found = real(objective, positions, *more)
        note(len(positions))
        return found

    with mock.patch.object(Objective, "outcomes", outcomes):
        yield


def fits(fly: drosim.Connectome) -> None:
    lights = {"light.direction": [0, 90, 180, 270]}, "HSE", {"light": GRATING}
    odours = {"odour.name": ["ethyl acetate", "1-hexanol", "3-octanol", "linalool"]}, "MBON11", {}
    for name, (conditions, cells, keys) in {"a light": lights, "an odour": odours}.items():
        table = pd.DataFrame({**conditions, "neurons": cells, "value": [60, 10, 40, 20]})
        source = "type:T4*" if keys else "class:ALPN"
        keys = {
            **TUNED,
            **keys,
            "pathway": {"from": source, "to": cells if keys else "class:Kenyon_Cell", "factor": 1},
            "gain": {cells: 1},
        }
        free = dict.fromkeys(["pathway.1.factor", "gain.factor"], (0.5, 2))
        with engine_time() as inside:
            whole, _ = timed(
                partial(
                    drosim.fit, fly, keys, recordings=table, free=free, control=False, threads=1
                )
            )
        print(f"A fit with {name}: {inside[0] / whole:.0%} of its {whole:.1f} s in the engine")


def looming_table(fly: drosim.Connectome) -> pd.DataFrame:
    rows = [(a, b, name, 0) for a, b in DRIVES for name in CELLS]
    asked = pd.DataFrame(rows, columns=["drive.LC4.rate", "drive.LPLC2.rate", "neurons", "value"])
    planted = drosim.score(fly, experiment([2, 0.5, 1.5]), recordings=asked, seed=9, control=False)
    return asked.assign(value=planted.table["predicted"])


def whole_commands(fly: drosim.Connectome) -> None:
    with tempfile.TemporaryDirectory() as folder:
        looming_table(fly).to_csv(Path(folder, "mine.csv"), index=False)
        keys = experiment([1, 1, 1]) | {"profile": "adult-2"}
        Path(folder, "x.toml").write_text(tomli_w.dumps(keys))
        free = [word for key in FREE for word in ("--free", f"{key}=0.1:10")]
        for title, words in {
            "A fit of 3 values to 8 conditions": [
                "fit",
                "x.toml",
                "--recordings",
                "mine.csv",
                *free,
            ],
            "validate": ["validate", "--profile", "adult-2"],
        }.items():
            command = [sys.executable, "-m", "drosim", *words, "-c", fly.name, "--threads", "2"]
            seconds, _ = timed(partial(_output_of, command, cwd=folder))
            print(f"{title}, from the shell on 2 threads: {seconds:.0f} s", flush=True)


def memory(fly: drosim.Connectome) -> None:
    counts, megabytes, table = [], [], looming_table(fly).iloc[:10]

    def note(proposals: int) -> None:
        counts.append(proposals)
        megabytes.append(psutil.Process().memory_info().rss / 1e6)

    keys = experiment([1, 1, 1]) | {"profile": "adult-2", "duration": "20ms"}
    with after_each_round(note), mock.patch.object(search, "_FINAL_SPREAD", 0):
        drosim.fit(fly, keys, recordings=table, free=FREE, rounds=100, population=100, threads=1)
    at = np.searchsorted(np.cumsum(counts), [1000, 5000, 10_000])
    print("MB after 1,000, 5,000 and 10,000 proposals:", *(f"{megabytes[n]:.0f}" for n in at))


PARTS = {part.__name__: part for part in (shell, graded, again, fits, memory, whole_commands)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](drosim.load(sys.argv[1]))
