"""A drive that leaves its cells their refractory period."""

import numpy as np
import pytest

import drosim
from support.networks import chain, planted

BUSY = {"drive": [{"neurons": "in", "rate": 400}], "duration": "100ms", "storm_threshold": 1e4}


def later(keeps):
    poke = {"neurons": "out,relay", "rate": 900, "start": "60ms", "keep_refractory": keeps}
    return BUSY | {"drive": [*BUSY["drive"], poke]}


@pytest.mark.parametrize("model_2", [{}, {"cells": {"neurons": "out", "adaptation": 0.5}}])
def test_it_changes_nothing_before_it_starts_as_a_plain_drive_does(model_2):
    def early(keys):
        return drosim.run(planted(), keys | model_2).spikes.query("time < 0.06")

    assert early(later(True)).equals(early(BUSY))
    assert not early(later(False)).equals(early(BUSY))


def test_its_cells_never_fire_within_that_period_unless_a_plain_drive_names_them_too():
    kept = {"neurons": "A", "rate": 5000, "keep_refractory": True}
    for more, shortest in (([], 23), ([{"neurons": "A", "rate": 0}], 2)):
        spikes = drosim.run(chain(), drive=[kept, *more], duration="200ms").spikes
        assert np.diff(spikes.query("id == 1")["time"]).min() == pytest.approx(shortest / 1e4)


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
def test_a_simulation_takes_one_on_any_cell_at_any_time(backend, emulated_gpu, tmp_path):
    fly = planted()
    sim = drosim.Simulation(fly, BUSY, backend=backend)
    sim.advance("60ms")
    with pytest.raises(drosim.InputError, match="keep_refractory=True"):
        sim.set_rate("out,relay", 900)
    sim.set_rate("out,relay", 900, keep_refractory=True)
    sim.advance("10ms")
    sim.save(tmp_path / "checkpoint")
    whole = drosim.run(fly, later(True), out=tmp_path / "run")
    expected = whole.spikes.query("time > 0.06995")[["time", "id"]].to_numpy().tolist()
    for own in (sim.fork(), drosim.Simulation.resume(tmp_path / "checkpoint", fly), sim):
        assert own.advance("30ms").spikes.to_numpy().tolist() == expected
    assert drosim.verify(whole).passed


def test_it_may_drive_a_cell_that_gets_a_spikelet_but_not_a_graded_one():
    gap = {"from": "A", "to": "C", "coupling": 0.1, "spikelet": 30}
    drive = {"neurons": "C", "rate": 200, "keep_refractory": True}
    assert drosim.run(chain(), gap=gap, drive=drive, duration="100ms").rates("A")["rate"].item() > 0
    sim = drosim.Simulation(chain(), cells={"neurons": "B", "graded": 20})
    with pytest.raises(drosim.InputError, match="graded"):
        sim.set_rate("B", 50, keep_refractory=True)
