"""A small network, and what a lab would record from it."""

import numpy as np
import pandas as pd

import drosim
import imaging_lab
from support.networks import connectome

SIZES = {"A": 12, "B": 12, "X": 4, "Y": 4, "Z": 4, "mute": 2, "far": 2}
EXPERIMENT = {
    "duration": "300ms",
    "storm_threshold": 1e4,
    "pathway": [
        {"label": "ax", "from": "A", "to": "X", "factor": 1},
        {"from": "B", "to": "X", "factor": 1},
    ],
    "gain": [{"neurons": "Y", "factor": 1}],
}
CONDITIONS = [
    {"drive.A.rate": a, "drive.B.rate": b}
    for a, b in [
        (40, None),
        (70, None),
        (120, None),
        (None, 50),
        (None, 110),
        (30, 30),
        (60, 90),
        (90, 20),
    ]
]


def small_fly():
    """A and B excite X and Y, and X excites Z."""
    random, types = (
        np.random.default_rng(0),
        [name for name, size in SIZES.items() for _ in range(size)],
    )
    of = {name: np.flatnonzero(np.array(types) == name) for name in SIZES}
    links = [
        ("A", "X", 14),
        ("B", "X", 12),
        ("A", "Y", 8),
        ("B", "Y", 16),
        ("X", "Z", 40),
        ("mute", "far", 50),
    ]
    edges = [
        (a, b, random.integers(n - 4, n + 5))
        for pre, post, n in links
        for a in of[pre]
        for b in of[post]
    ]
    return connectome(range(len(types)), edges, name="small", type=types)


def with_factors(ax=1, bx=1, y=1):
    pathways = [
        {**entry, "factor": factor}
        for entry, factor in zip(EXPERIMENT["pathway"], (ax, bx), strict=True)
    ]
    return {**EXPERIMENT, "pathway": pathways, "gain": {"Y": y}}


def recorded(fly, experiment, noise=2.0, flies=3, cells="XYZ", seed=0):
    """By plain runs, and with other seeds than any fit has."""
    random, rows = np.random.default_rng(seed), []
    for condition in CONDITIONS:
        drive = {key.split(".")[1]: hz for key, hz in condition.items() if hz}
        result = drosim.run(
            fly, experiment, drive=drive, trials=flies, seed=1000 + seed + len(rows)
        )
        for name in cells:
            rates = result.rates(name, each_trial=True).groupby("trial")["rate"].mean()
            values = rates + random.normal(0, noise, flies)
            rows += (
                {**condition, "neurons": name, "repeat": n, "value": v} for n, v in values.items()
            )
    return pd.DataFrame(rows)


IMAGED = {
    "duration": "600ms",
    "storm_threshold": 1e4,
    "drive": [{"neurons": "A", "rate": 60, "start": "200ms", "stop": "400ms"}],
    "current": {"Q": 12},
    "pathway": [{"label": "ax", "from": "A", "to": "X", "factor": 1}],
}
LABELS = {
    "control": {},
    "I-Kir": {"silence.neurons": "I"},
    **{name: {"drive.rate": hz} for name, hz in (("weak", 40), ("medium", 60), ("strong", 90))},
}


def imaged_fly():
    """A excites X and I, and I inhibits Q."""
    types = np.repeat(["A", "X", "I", "Q"], [12, 4, 3, 3])
    links = ("A", "X", 16), ("A", "I", 25), ("I", "Q", 40)
    edges = [
        (a, b, synapses + (a + b) % 5)
        for pre, post, synapses in links
        for a in np.flatnonzero(types == pre)
        for b in np.flatnonzero(types == post)
    ]
    transmitters = np.where(types == "I", "gaba", "acetylcholine")
    return connectome(range(len(types)), edges, name="imaged", type=types, transmitter=transmitters)


def imaging(fly, factor=1, seed=0, **lab):
    """Traces of X and Q, by genotype and stimulus."""

    def experiment(_, condition):
        drive = IMAGED["drive"][0] | {"rate": LABELS[condition["Stimulus"]]["drive.rate"]}
        pathway = IMAGED["pathway"][0] | {"factor": factor}
        silence = LABELS[condition["Genotype"]].get("silence.neurons")
        return IMAGED | {"drive": drive, "pathway": pathway, "silence": silence}

    labels = list(LABELS)
    conditions = [{"Genotype": g, "Stimulus": s} for g in labels[:2] for s in labels[2:]]
    random = np.random.default_rng(seed)
    return imaging_lab.recorded(fly, experiment, conditions, ["X", "Q"], 200, random, **lab)
