"""Networks in which every cell has noise or a current, and most get no input in a window."""

import numpy as np
import pytest

import drosim
from drosim.backends.cpu import CpuBatch
from drosim.inputs.draft import Pulses
from support.networks import connectome
from support.random_cases import plan_of
from support.stepping import INSTRUCTION_SETS, assert_same_bytes, by_reference, cpu, simulate


def sparse_network(rng, size):
    edges = np.column_stack([rng.integers(0, size, (size, 2)), rng.integers(1, 60, size)])
    return connectome(range(size), edges, sign=rng.choice([1, 1, -1], size))


@pytest.mark.parametrize("seed", range(20))
def test_vectors_without_input_give_the_references_bytes(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([300, 2500]))

    def few():
        return rng.choice(size, 6, replace=False)

    # Currents that hold cells at the very threshold try the bound that spares them a check.
    mv = np.where(
        rng.random(size) < 0.03, rng.choice([6.99, 7.0001, 7.5], size), rng.normal(size=size)
    )
    injected = np.arange(int(rng.choice([size // 3, size])))
    keys = {
        "duration": "150ms",
        "model": {"delay": float(rng.choice([0.3, 1.8, 4])), "tau_membrane": rng.choice([2, 20])},
        "cells": [
            {"neurons": "all", "noise": float(rng.choice([0, 0.01, 2])), "refractory": 3},
            {"neurons": few(), "v_threshold": -49},
            {"neurons": few(), "v_threshold": -40},
            {"neurons": few(), "adaptation": 2, "depression": 0.3, "noise": 5},
            {"neurons": few(), "tau_synapse": 9},
        ],
        "current": [
            {"neurons": injected, "table": mv[np.newaxis, injected], "every": "120ms"},
            {"neurons": few(), "mv": 30, "frequency": 50, "width": "5ms", "start": "90ms"},
        ],
        "drive": [{"neurons": (driven := few()), "rate": 60}],
        "gain": [{"neurons": driven[:3], "factor": 0}, {"neurons": few(), "factor": -1}],
        "silence": [{"neurons": few(), "method": "hold", "start": "40ms", "stop": "60ms"}],
    }
    plan = plan_of(sparse_network(rng, size), **keys)
    expected = by_reference(plan)
    assert len(expected["step"]) > 20
    for name in INSTRUCTION_SETS:
        for threads in (1, 2):
            backend = cpu(
                plan, name, threads, awake_share=1, tile_bytes=int(rng.choice([512, 2**14]))
            )
            cuts = rng.integers(0, plan.steps, rng.choice([0, 30]))
            assert_same_bytes(simulate(backend, plan, 0, cuts), expected)


@pytest.mark.parametrize("period", [2.5, 10, 33.3])
def test_pulses_do_not_change_before_their_next_edge(period):
    pulses = Pulses(period, 2)
    on = pulses.are_on(np.arange(400))
    for step in range(300):
        edge = pulses.next_edge(step)
        assert edge > step
        assert (on[step:edge] == on[step]).all()
    assert pulses.next_edge(2) >= int(period)


@pytest.mark.parametrize("how", ["set_current", "a table"])
def test_a_steady_current_in_every_cell_of_a_simulation_is_one_row(monkeypatch, how):
    fly = sparse_network(rng := np.random.default_rng(0), 20_000)
    mv = rng.normal(3, 3, fly.n_neurons).astype(np.float32)
    keys = {"current": [{"neurons": "all", "table": mv[np.newaxis], "every": "1s"}]}
    (expected,) = drosim.run(fly, keys, duration="60ms", storm_threshold=1000).trials
    shapes = []
    advance = CpuBatch.advance

    def noting(batch, stimuli):
        shapes.append((stimuli[0].steps, len(stimuli[0].current)))
        return advance(batch, stimuli)

    monkeypatch.setattr(CpuBatch, "advance", noting)
    with drosim.Simulation(fly, keys if how == "a table" else {}, storm_threshold=1000) as sim:
        if how == "set_current":
            sim.set_current("all", mv)
        fired = [sim.advance("30ms").neuron_idx for _ in range(2)]
    assert shapes == [(300, 1)] * 2
    assert np.concatenate(fired).tolist() == expected.neuron_idx.tolist()
