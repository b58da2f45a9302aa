"""`only`: a part of the brain, simulated alone."""

import pytest

import drosim
from support.oracle_cases import at_rest, case_of, network

KEYS = {"drive": {"in": 150}, "duration": "160ms", "storm_threshold": 1e4}


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("measure", ["rate", "release", "body.speed"])
def test_the_cells_that_fired_repeat_the_run_alone(backend, measure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = case_of(measure, "part", 0)
    # A total is of the whole wiring, in which "mute" has its share.
    case.experiment["pathway"].append({"from": "relay,mute", "to": "out", "total": 500})
    whole = drosim.run(case.fly, case.experiment)
    rates = whole.rates(by="id")
    active = rates.index[rates["rate"] > 0].tolist()
    assert len(active) < case.fly.n_neurons
    part = drosim.run(case.fly, case.experiment, wiring={"only": active}, backend=backend, out="r")
    assert part.spikes.equals(whole.spikes)
    assert drosim.verify(part).passed


def test_the_others_get_no_input_of_any_kind_and_reading_them_warns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = at_rest(case_of("rate", "part", 0))
    keys = case.experiment | {
        "wiring": {"only": "in,relay"},
        "current": {"out,relay": 20},
        "gap": {"from": "relay", "to": "other", "coupling": 0.1, "spikelet": 30},
    }
    keys["drive"] += [{"neurons": "brake", "rate": 100}, {"neurons": "edge", "times": ["5ms"]}]
    with pytest.warns(drosim.DrosimWarning, match="not in the part that `only` names"):
        result = drosim.run(case.fly, keys)
    assert set(result.spikes["id"]) == set(case.fly.select("in,relay"))
    with pytest.warns(drosim.DrosimWarning, match="not simulated"):
        assert (result.measure("out")["value"] == 0).all()  # and so not below its rest


def test_screens_and_simulations_keep_to_the_part():
    keys = KEYS | {"wiring": {"only": "not brake and not mute"}}
    found = drosim.screen(network(), activate_each="type", rate=50, readout="out", **keys)
    assert {"brake", "mute"} & set(found.table["candidate"]) == set()
    both = {"both": "mute,edge"}
    driven = drosim.screen(network(), activate_each=both, rate=50, readout="out", **keys)
    assert driven.table["effect"].item() == 0  # which "mute" would raise
    with pytest.raises(drosim.InputError, match="not in the part"):
        drosim.Simulation(network(), **keys).set_current("mute", 20)
