"""The direct test of a storm: does the activity go on without input?"""

import pytest

import drosim
from drosim.backends.choice import choose
from drosim.engine.runs import execute, prepare
from drosim.experiment.sources import Request
from support.networks import chain, connectome, igniting

IGNITE = {"drive": {"in": 100}, "duration": "100ms", "storm_threshold": 1e4}


def test_a_storm_is_found_on_every_back_end_and_its_test_changes_nothing(backend):
    plan = prepare(Request(IGNITE | {"record": {"state": True}}), igniting())
    tested, plain = (
        execute(plan, choose(backend, 1, plan), tests_storms=tests).record["trials"][0]
        for tests in (True, False)
    )
    assert (tested["self_sustained"], tested["stormed"], plain["self_sustained"]) == (
        True,
        True,
        None,
    )
    assert tested["sustained_by"]["types"] == [{"type": "loop", "share": 1, "cells": 290}]
    for key in ("n_spikes", "spikes_sha256", "state_sha256"):
        assert tested[key] == plain[key]


def test_a_few_cells_that_go_on_are_a_loop():
    fly = connectome([1, 2, 3], [(1, 2, 300), (2, 3, 300), (3, 2, 300)], type=list("ABC"))
    result = drosim.run(fly, IGNITE, drive={"A": 100})
    assert result.record["trials"][0]["sustained_by"]["kind"] == "loop"
    assert "A small loop" in result.record["warnings"][-1]
    assert drosim.run(chain(), IGNITE, drive={"A": 100}).trials[0].self_sustained is False


def test_of_many_trials_some_are_tested_and_the_same_on_any_threads():
    verdicts = [
        [t.self_sustained for t in drosim.run(igniting(), IGNITE, trials=30, threads=n).trials]
        for n in (1, 2)
    ]
    assert verdicts[0] == verdicts[1]
    assert (verdicts[0][0], verdicts[0].count(None) > 20) == (True, True)


def test_driving_every_larval_cell_does_not_hide_its_storm(larva):
    result = drosim.run(larva, drive={"all": 2}, model={"w_syn": 0.6}, duration="300ms")
    assert result.stormed
    assert "a driven cell has no refractory period" in " ".join(result.record["warnings"])


def test_injected_cells_are_neither_a_storm_nor_responders(tmp_path):
    fly = connectome(range(100), type=["in"] * 10 + ["other"] * 90)
    result = drosim.run(fly, current={"in": 12})
    assert (result.trials[0].n_spikes > 300, result.stormed) == (True, False)
    assert (
        "0 unstimulated neurons responded" in drosim.report(result, tmp_path / "r.html").read_text()
    )


def test_a_screen_marks_the_candidate_that_releases_a_storm():
    edges = [(0, 1, 300), (1, 2, 300), (2, 1, 300), (3, 1, 3000), (3, 2, 3000)]
    fly = connectome(range(4), edges, [1, 1, 1, -1], type=["in", "loop", "loop", "brake"])
    keys = IGNITE | {"drive": {"in": 100, "brake": 1000}, "trials": 3}
    table = drosim.screen(fly, keys, silence_each="type", readout="loop").table
    assert table.loc[table["stormed"], "candidate"].tolist() == ["brake"]


def test_a_simulation_tells_without_being_changed():
    sim = drosim.Simulation(igniting(), drive={"in": 100})
    assert sim.is_self_sustained() is False
    sim.advance("100ms")
    twin = sim.fork()
    assert sim.is_self_sustained() is True
    assert sim.advance("5ms").spikes.equals(twin.advance("5ms").spikes)


@pytest.mark.parametrize("trials", [1, 12])
def test_a_response_that_dies_out_is_no_storm_in_a_small_connectome(trials):
    keys = {"drive": {"in": 150}, "duration": "300ms", "trials": trials}
    assert not drosim.run(chain(), keys, drive={"A": 100}).stormed
    assert drosim.run(chain(), keys, drive={"A": 100}, storm_threshold=2).stormed
    assert not drosim.screen(
        chain(), keys, drive={"A": 100}, silence_each="type", readout="C"
    ).stormed
    assert all(trial.storm_onset_ms is not None for trial in drosim.run(igniting(), keys).trials)


def test_a_simulation_judges_a_small_connectome_in_the_same_way():
    for fly, cells, storms in ((chain(), "A", False), (igniting(), "in", True)):
        with drosim.Simulation(fly, drive={cells: 150}) as sim:
            for _ in range(6):
                sim.advance("50ms")
            assert (sim.storm_onset_ms is not None) == storms
