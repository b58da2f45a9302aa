import numpy as np
import pytest

import drosim
from support.networks import connectome
from support.random_cases import plan_of

SYNAPSES = [1, 7, 33, 100, 480, 5000]


def fly():
    """Two senders onto each of six targets, and another that the pathway leaves alone."""
    edges = [(pre, 3 + at, n) for at, n in enumerate(SYNAPSES) for pre in (0, 1, 2)]
    return connectome(range(10), edges, type=[*"AAB", *"T" * 7])


@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_total_evens_each_targets_input_within_ten_times(factor, tmp_path):
    pathway = {"from": "A", "to": "T", "total": 200, "factor": factor}
    weights = plan_of(fly(), pathway=pathway).network.wiring.weights.reshape(3, -1) / 256
    expected = factor * np.array([20, 140, 200, 200, 200, 1000])
    assert weights[:2].sum(axis=0) == pytest.approx(expected, rel=0.07)
    assert weights[2].tolist() == SYNAPSES
    drosim.run(made := fly(), pathway=pathway, drive={"A": 300}, out=tmp_path / "r")
    assert drosim.verify(tmp_path / "r", connectome=made, backend="reference")


def test_a_negative_total_is_refused():
    with pytest.raises(drosim.InputError, match="total"):
        drosim.run(fly(), pathway={"from": "A", "to": "T", "total": -5})


def test_a_total_is_of_the_edges_that_min_synapses_leaves():
    def peak(edges, **keys):
        fly = connectome(range(17), edges, type=["pre"] * 16 + ["post"])
        drive = {"neurons": "pre", "times": ["1ms"]}
        result = drosim.run(fly, keys, drive=drive, duration="20ms", record={"voltage": "post"})
        return result.voltage["v"].max()

    edges, pathway = (
        [(0, 16, 100), *((n, 16, 4) for n in range(1, 16))],
        {"from": "pre", "to": "post", "total": 160},
    )
    assert peak(edges, pathway=pathway, wiring={"min_synapses": 5}) == pytest.approx(
        peak([(0, 16, 160)]), abs=0.01
    )
