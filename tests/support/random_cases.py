"""Seeded random networks and experiments that use every part of the model."""

import numpy as np

from drosim.engine.runs import prepare
from drosim.experiment.sources import Request
from support.networks import connectome

TRANSMITTERS = ["acetylcholine"] * 5 + ["gaba", "glutamate", "dopamine", "unclear"]


def random_network(rng):
    size = int(rng.choice([1, 7, 33, 100, 260, 700]))
    ids = np.unique(rng.integers(0, rng.choice([10**5, 2**40, 2**63 - 1]), size))
    count = int(len(ids) * rng.choice([0, 2, 10, 40]))
    synapses = rng.geometric(rng.choice([0.2, 0.02]), count)
    heavy = rng.random(count) < rng.choice([0, 0.02, 0.3])
    synapses[heavy] = rng.integers(100, rng.choice([400, 40_000, 100_000]), heavy.sum())
    edges = np.column_stack([rng.choice(ids, count), rng.choice(ids, count), synapses])
    return connectome(ids, edges, transmitter=rng.choice(TRANSMITTERS, len(ids)).tolist())


def random_experiment(rng, fly):
    dt = float(rng.choice([0.1, 0.1, 0.05, 0.25]))
    steps = int(rng.integers(150, 400))

    def cells():
        return rng.choice(fly.ids, max(1, int(fly.n_neurons * rng.choice([0.02, 0.1, 0.6]))))

    def time(step):
        return f"{step * dt}ms"

    def interval():
        start, stop = np.sort(rng.integers(0, steps + 20, 2))
        return {"start": time(start), "stop": time(stop)} if rng.random() < 0.5 else {}

    def table(least, most):
        neurons = np.unique(cells())
        shape = (rng.integers(1, steps), rng.choice([1, len(neurons)]))
        values = rng.uniform(least, most, shape) * (rng.random(shape) < 0.8)
        return {"neurons": neurons, "table": values, "every": time(rng.choice([1, 1, 3, 25]))}

    def drive():
        keys = kicks()
        # Not drawn, so that each seed keeps its case.
        return keys | {"keep_refractory": len(keys["neurons"]) % 3 == 0}

    def kicks():
        match rng.integers(5):
            case 0:
                return {"neurons": cells(), "times": list(map(time, rng.integers(0, steps, 12)))}
            case 1:
                return table(0, rng.choice([600, 1000 / dt]))
        return {"neurons": cells(), "rate": rng.choice([0, 50, 300, 900, 1000 / dt])}

    def current():
        return (
            table(-10, 40) if rng.random() < 0.4 else {"neurons": cells(), "mv": rng.normal(9, 15)}
        )

    def some(make, most):
        return [make() for _ in range(rng.integers(most + 1))]

    model = {"dt": dt}
    if rng.random() < 0.7:
        model |= {
            "delay": dt * rng.choice([1, 2, 5, 18, 31, 32, 33, 70]),
            "refractory": dt * rng.choice([0, 1, 2, 22, 90]),
            "tau_membrane": rng.choice([20, 5, 0.3, 300]),
            "tau_synapse": rng.choice([5, 20, 0.02]),
            "v_reset": rng.choice([-52, -60, -48, -44, -52 + 1e-7]),
            "v_threshold": rng.choice([-45, -45, -45, -51, -52, -53]),
            "w_syn": rng.choice([0.275, 0.275, 1.5, 0.001, -0.2]),
            "kick": rng.choice([68.75, 3.1]),
        }
    factors = [0, -1, 2, 0.3, -0.7, 1.001]
    return {
        "duration": time(steps),
        "seed": int(rng.integers(0, 2**64, dtype=np.uint64)),
        "model": model,
        "wiring": {
            "min_synapses": rng.choice([1, 1, 4]),
            "signs": {"dopamine": rng.integers(-1, 2)},
        },
        "drive": [drive(), *some(lambda: drive() | interval(), 3)],
        "current": some(lambda: current() | interval(), 2),
        "silence": some(lambda: {"neurons": cells(), **interval()}, 2),
        "gain": some(lambda: {"neurons": cells(), "factor": rng.choice(factors)}, 2),
        "pathway": some(lambda: {"from": cells(), "to": cells(), "factor": rng.choice(factors)}, 2),
        "record": {"voltage": cells()[:9] if rng.random() < 0.5 else None, "state": True},
    }


def random_physiology(rng, fly, keys):
    """Adds every part of model 2 to an experiment, within what that model allows."""
    dt, duration = keys["model"]["dt"], float(keys["duration"].removesuffix("ms"))
    driven = np.concatenate([drive["neurons"] for drive in keys["drive"]])
    undriven = rng.permutation(np.setdiff1d(fly.ids, driven))
    graded = undriven[: int(len(undriven) * rng.choice([0, 0.1, 0.5]))]

    def cells(among=fly.ids, most=10**6):
        return rng.choice(among, min(most, 1 + int(len(among) * rng.choice([0.05, 0.3, 1]))))

    def values(**choices):
        return {key: rng.choice(options) for key, options in choices.items() if rng.random() < 0.4}

    def times(count):
        return range(rng.integers(count + 1))

    own = [
        {
            "neurons": cells(),
            **values(
                v_threshold=[-48, -50, -40, -53], v_reset=[-60, -49], tau_membrane=[3, 10, 50],
                tau_synapse=[1, 10], refractory=[0, 0.5, 6], noise=[0, 1, 8], adaptation=[0.5, 9],
                tau_adaptation=[0.3, 40], depression=[0.1, 0.7, 1], tau_recovery=[0.5, 20, 900],
            ),
        }
        for _ in range(rng.integers(1, 4))
    ]  # fmt: skip
    if len(graded):
        release = values(v_release=[-54, -50], max_release=[30, 1000 / dt])
        own.append({"neurons": graded, "graded": rng.choice([3, 200]), **release})
    gaps = [
        {
            "from": cells(most=6),
            "to": cells(most=6),
            "coupling": 0.03,
            "both_ways": rng.random() < 0.5,
        }
        for _ in times(2)
    ]
    for _ in times(2 * (len(undriven) > 0)):
        ends = {"from": cells(most=9), "to": cells(undriven, 5), "both_ways": False}
        gaps.append({**ends, "coupling": rng.choice([0, 0.02]), "spikelet": rng.choice([0.5, 9])})
    spiking = np.setdiff1d(fly.ids, graded)
    plasticity = [
        {"from": cells(spiking), "to": part, "by": cells(spiking), "rate": rng.choice([0.02, 1]),
         **values(recovery=[0.1, 1], tau_eligibility=[0.4, 30])}
        for part in np.array_split(rng.permutation(fly.ids), 2)[: rng.integers(3)]
        if len(part)
    ]  # fmt: skip
    holds = [
        {"neurons": cells(most=30), "method": "hold", "start": f"{start}ms", "stop": f"{stop}ms"}
        for start, stop in np.sort(rng.uniform(0, duration, (rng.integers(3), 2)))
    ]
    pulsed = [{"neurons": cells(), "mv": 30, "frequency": 330, "width": "1ms"} for _ in times(1)]
    more = {"silence": keys["silence"] + holds, "current": keys["current"] + pulsed}
    return keys | more | {"cells": own, "gap": gaps, "plasticity": plasticity}


def random_cell_plan(rng):
    fly = random_network(rng)
    return plan_of(fly, **random_physiology(rng, fly, random_experiment(rng, fly)))


def plan_of(fly, **keys):
    return prepare(Request(keys), fly)


def random_plan(rng):
    fly = random_network(rng)
    return plan_of(fly, **random_experiment(rng, fly))
