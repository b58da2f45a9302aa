"""Seeded experiments for the oracle, each with a plain way to make any of its conditions."""

import copy
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w

import drosim
from drosim.results.measures.registry import MEASURES
from support.networks import connectome

SIZES = {
    "in": 8,
    "relay": 4,
    "brake": 2,
    "other": 2,
    "out": 2,
    "edge": 1,
    "loop": 2,
    "smooth": 2,
    "mute": 1,
}
TRANSMITTERS = {"brake": "gaba", "other": "glutamate"}
LINKS = [
    ("in", "relay", 22), ("in", "brake", 16), ("in", "other", 14), ("relay", "out", 60),
    ("brake", "out", 30), ("other", "out", 25),
    ("relay", "smooth", 20), ("mute", "out", 150),
]  # fmt: skip
PROFILES = {
    name: {
        "pathway": [{"label": "gate", "from": "in", "to": "relay", "factor": factor}],
        "gain": [{"neurons": "brake", "factor": brake}],
        "wiring": {"signs": {"glutamate": 1}},
    }
    for name, factor, brake in (("one.toml", 1.1, 1.0), ("two.toml", 0.9, 2.5))
}


def network():
    """ "in" excites "out" through "relay". "edge" barely fires, and then sets off a loop."""
    types = np.repeat(list(SIZES), list(SIZES.values()))
    edges = [
        (a, b, synapses + 50 * ((pre, post) == ("relay", "out") and b % 2))
        for pre, post, synapses in LINKS
        for a in np.flatnonzero(types == pre)
        for b in np.flatnonzero(types == post)
    ]
    # So few synapses, under a high gain, that redrawn wirings differ widely.
    edges.append((np.argmax(types == "relay"), np.argmax(types == "edge"), 2))
    edge, loop = np.argmax(types == "edge"), np.argmax(types == "loop")
    edges += [(edge, loop, 400), (loop, loop + 1, 400), (loop + 1, loop, 400)]
    return connectome(
        range(len(types)),
        edges,
        name="oracle",
        type=types,
        side=["LR"[n % 2] for n in range(len(types))],
        transmitter=[TRANSMITTERS.get(name, "acetylcholine") for name in types],
    )


def _entry(section, number, key):
    return lambda keys, _, value: keys[section][number].update({key: value})


# A key of every kind: two of its values, and how to write one into the plain dicts by hand.
KEYS = {
    "w_syn": ([0.25, 0.32], lambda keys, _, value: keys["model"].update(w_syn=value)),
    "seed": ([5, 6], lambda keys, _, value: keys.update(seed=value)),
    "drive.in.rate": ([110, 190], _entry("drive", 0, "rate")),
    "drive.start": (["20ms", "45ms"], _entry("drive", 0, "start")),
    "gain.1.factor": ([0.8, 1.4], _entry("gain", 0, "factor")),
    "last.factor": ([0.7, 1.3], _entry("pathway", 0, "factor")),
    "wiring.signs.gaba": (
        [0, -1],
        lambda keys, _, value: keys["wiring"].update(signs={"gaba": value}),
    ),
    "profile": (list(PROFILES), None),
    "gate.factor": (
        [0.8, 1.2],
        lambda _, profile, value: profile["pathway"][0].update(factor=value),
    ),
    "body.walk": ([5, 12], lambda keys, _, value: keys["body"].update(walk=value)),
}


@dataclass
class Case:
    fly: drosim.Connectome
    measure: str
    experiment: dict
    readouts: list[str]
    options: dict  # the measure and the stretch, as every analysis takes them
    vary: dict
    folder: Path | None

    def keys(self, values=None):
        """One condition as a single dict, with the profile written out by hand."""
        values, keys = values or {}, copy.deepcopy(self.experiment)
        name = keys.pop("profile", None)
        profile = copy.deepcopy(PROFILES.get(values.get("profile", name), {}))
        for key, value in values.items():
            if key != "profile":
                KEYS[key][1](keys, profile, value)
        for section in ("pathway", "gain"):
            keys[section] = profile.get(section, []) + keys[section]
        signs = profile.get("wiring", {}).get("signs", {}) | keys["wiring"].get("signs", {})
        return {**keys, "wiring": {**keys["wiring"], "signs": signs}}


def at_rest(case):
    """Gives every cell noise, a current and a gain. Its rates are made up, as any would do."""
    random, size = np.random.default_rng(case.experiment["seed"]), case.fly.n_neurons
    table = {
        "id": list(range(size)),
        "mv": (random.integers(-8, 4, size) / 4).tolist(),
        "gain": (random.integers(6, 9, size) / 8).tolist(),
        "rate": (random.integers(1, 20, size) / 4).tolist(),
    }
    case.experiment["rest"] = {"table": table, "noise": 3, "settle": "20ms"}
    return case


def case_of(measure, analysis, seed, varied=None):
    """It writes its profiles into the current folder."""
    random, kind = (
        np.random.default_rng([seed, zlib.crc32(f"{measure} {analysis}".encode())]),
        MEASURES[measure],
    )
    for name, profile in PROFILES.items():
        Path(name).write_text(tomli_w.dumps(profile))
    experiment = {
        "duration": "440ms" if kind.needs_storm_test else "160ms",
        "trials": 3,
        "seed": seed,
        "storm_threshold": 1e4,
        "model": {},
        "wiring": {},
        "drive": [{"neurons": "in", "rate": 150, "start": "30ms", "stop": "130ms"}],
        "pathway": [{"label": "last", "from": "relay", "to": "out", "factor": 1}],
        "gain": [
            {"neurons": "relay", "factor": 1},
            {"neurons": "edge", "factor": 26},
            {"neurons": "loop", "factor": int(kind.needs_storm_test)},
        ],
    }
    readouts, options = ["out", "edge"], {"measure": measure}
    if measure == "release":
        experiment["cells"], readouts = [{"neurons": "smooth", "graded": 20}], ["smooth"]
    if not kind.needs_cells:
        readouts, options = [measure], {}
    if measure == "dff" and random.random() < 0.5:
        options = {"indicator": "jGCaMP8m"}
    if not kind.needs_cells or random.random() < 0.3:
        decoder = [
            {"does": "turn", "neurons": "out", "gain": 1},
            {"does": "speed", "neurons": "relay", "gain": 0.3},
        ]
        experiment["body"] = {"decoder": decoder, "eye": False, "nose": False}
        experiment["arena"] = {"target": {"x": 2, "y": 40}}
    if random.random() < 0.5 or set(varied or ()) & {"gate.factor", "wiring.signs.gaba"}:
        experiment["profile"] = "one.toml"
    if random.random() < 0.5:
        # A latency that starts within the response is of a rise, which has tests of its own.
        options |= {"start": "10ms" if kind.counts_from_onset else "50ms", "stop": "120ms"}
    absent = {"gate.factor": "profile", "body.walk": "body"}
    possible = [key for key in KEYS if absent.get(key, "model") in experiment]
    varied = varied or random.choice(possible, random.integers(1, 3), replace=False).tolist()
    folder = Path("folder") if random.random() < 0.5 else None
    return Case(
        network(),
        measure,
        experiment,
        readouts,
        options,
        {key: KEYS[key][0] for key in varied},
        folder,
    )
