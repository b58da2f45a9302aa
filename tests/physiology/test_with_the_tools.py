"""Model 2 in screens, sweeps, calibration, closed loops, results and reports."""

import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest

import drosim
from drosim.analysis.kinds.screen.arms import Arm
from drosim.engine.result import run_data
from support.networks import chain, connectome, igniting, planted

RULE = {"from": "in", "to": "relay", "by": "in", "rate": 0.001}
MIXED = {
    "drive": {"in": 100},
    "cells": [
        {"neurons": "brake", "graded": 30},
        {"neurons": "out,relay", "noise": 2, "adaptation": 0.5, "depression": 0.05},
    ],
    "gap": {"from": "mute", "to": "out", "coupling": 0.3},
    "plasticity": RULE,
    "duration": "150ms",
}


@pytest.mark.parametrize("method", ["output", "hold"])
@pytest.mark.parametrize(
    "keys",
    [MIXED, {"drive": {"neurons": "in", "rate": 100, "start": "30ms"}, "duration": "150ms"}],
    ids=["mixed", "plain"],
)
def test_a_screen_equals_plain_runs(method, keys, monkeypatch):
    monkeypatch.setattr(
        Arm, "_run", lambda *a, real=Arm._run: dataclasses.replace(real(*a), control_was_lazy=False)
    )
    fly, names = planted(), ["relay", "brake", "mute", "back", "bystander01"]
    screen = drosim.screen(fly, keys, silence_each=names, method=method, readout="out", trials=2)
    table = screen.table.set_index("candidate")
    for name in names:
        plain = drosim.run(fly, keys, silence={"neurons": name, "method": method}, trials=2)
        assert table["rate"][name] == pytest.approx(plain.rates("out")["rate"].mean())
        digests = screen.trials.query("candidate == @name")["spikes_sha256"].tolist()
        assert digests in ([], [trial.spikes_sha256 for trial in plain.trials])
    assert table["effect"]["brake"] > 0
    assert not table["tested"]["back"]
    assert table["tested"]["mute"] == (method == "hold" and keys is MIXED)


def test_an_activation_leaves_out_cells_that_cannot_be_driven():
    with pytest.warns(drosim.DrosimWarning, match="Left out are 1 candidate .*: brake"):
        screen = drosim.screen(
            planted(), MIXED, activate_each=["brake", "back"], rate=200, readout="out"
        )
    assert screen.table["candidate"].tolist() == ["back"]


def test_any_new_key_can_be_swept(backend):
    vary = {"cells.brake.graded": [1, 60], "gap.coupling": [0, 1], "plasticity.rate": [0.002]}
    keys = MIXED | {"duration": "60ms"}
    swept = drosim.sweep(planted(), keys, vary=vary, readout="out", backend=backend)
    last = copy.deepcopy(keys)
    last["cells"][0]["graded"], last["gap"]["coupling"], last["plasticity"]["rate"] = 60, 1, 0.002
    assert swept.trials["spikes_sha256"].nunique() > 2
    assert (
        swept.trials["spikes_sha256"].iloc[-1]
        == drosim.run(planted(), last).trials[0].spikes_sha256
    )


def test_noise_is_off_while_testing_whether_activity_dies_out():
    keys = {"drive": {"in": 100}, "cells": {"neurons": "all", "noise": 3}, "duration": "200ms"}
    assert drosim.run(planted(), keys).trials[0].self_sustained is False
    assert drosim.run(igniting(), keys).trials[0].self_sustained
    assert (
        0.02
        < drosim.calibrate(igniting(), keys, tolerance=0.3).record["calibration"]["w_syn"]
        < 0.275
    )


def test_a_result_has_its_model_and_constants_and_repeats(tmp_path):
    result = drosim.run(planted(), MIXED, trials=2, state=True, out=tmp_path / "r")
    assert (result.record["versions"]["model"], len(result.record["constants"]["cells"])) == (2, 3)
    assert list(result.trials[0].state) == ["v", "g", "h", "z", "p"]
    check = drosim.verify(tmp_path / "r", connectome=planted(), backend="reference")
    assert check.passed
    assert check.trials[1]["arrays"]["factors"]["equal"]
    assert drosim.export(result, tmp_path / "r.nwb").exists()


@pytest.mark.parametrize("stored", [False, True])
def test_learning_can_be_followed_over_time(tmp_path, stored):
    out = tmp_path / "r" if stored else None
    result = drosim.run(planted(), MIXED, record={"learning": "50ms"}, trials=2, out=out)
    curve = result.learning.query("trial == 1").groupby("time")["factor"].mean()
    assert curve.index.tolist() == [0, 0.05, 0.1, 0.15]
    assert curve.iloc[0] == 1
    assert (curve.diff().dropna() < 0).all()
    assert result.learned.columns.tolist() == ["trial", "pre", "post", "synapses", "factor"]
    assert (
        result.learned.query("trial == 1")["factor"].tolist() == result.trials[1].factors.tolist()
    )


@pytest.mark.parametrize("form", ["result", "folder", "frame", "csv"])
def test_what_was_learned_starts_another_experiment(tmp_path, form):
    taught = drosim.run(planted(), MIXED, record={"learning": "50ms"}, out=tmp_path / "taught")
    taught.learned.iloc[::-1].to_csv(tmp_path / "f.csv", sep=";", decimal=",")
    factors = {
        "result": taught,
        "folder": tmp_path / "taught",
        "frame": taught.learned,
        "csv": tmp_path / "f.csv",
    }[form]
    rule = RULE | {"rate": 0, "factors": factors}
    later = drosim.run(planted(), MIXED, plasticity=rule, out=tmp_path / "later")
    assert later.learned.equals(taught.learned)
    assert drosim.verify(tmp_path / "later", connectome=planted())
    naive = drosim.run(planted(), MIXED, plasticity=RULE | {"rate": 0})
    assert later.rates("relay")["rate"].mean() < naive.rates("relay")["rate"].mean()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(0, 10, 0.5)] * 2, "more than once"),
        ([(0, 10, 2)], "not a factor"),
        ([(1, 0, 1)], "none of the edges"),
    ],
)
def test_wrong_factors(rows, message):
    frame = pd.DataFrame(rows, columns=["pre", "post", "factor"])
    with pytest.raises(drosim.InputError, match=message):
        drosim.run(planted(), MIXED, plasticity=RULE | {"factors": frame})


def test_a_simulation_keeps_all_of_it_through_forks_and_checkpoints(backend, tmp_path):
    sim = drosim.Simulation(planted(), MIXED, backend=backend)
    steps = [sim.advance("50.3ms").step]
    sim.fork().save(tmp_path / "saved")
    sim = drosim.Simulation.resume(tmp_path / "saved", planted(), backend=backend)
    steps.append(sim.advance("99.7ms").step)
    whole = drosim.run(planted(), MIXED).trials[0]
    assert np.concatenate(steps).tolist() == whole.step.tolist()
    assert sim.learned["factor"].tolist() == whole.factors.tolist()


def test_a_simulation_of_model_1_can_hold_cells_later(backend, tmp_path):
    sim = drosim.Simulation(chain(), drive={"A": 400}, backend=backend)
    steps = [sim.advance("20ms").step]
    sim.silence("B", method="hold")
    sim.save(tmp_path / "saved")
    twin = drosim.Simulation.resume(tmp_path / "saved", chain(), backend=backend)
    steps.append(sim.advance("20ms").step)
    assert twin.advance("20ms").step.tolist() == steps[1].tolist()
    sim.silence("B", False, method="hold")
    steps.append(sim.advance("20ms").step)
    hold = {"neurons": "B", "method": "hold", "start": "20ms", "stop": "40ms"}
    whole = drosim.run(chain(), drive={"A": 400}, silence=hold, duration="60ms").trials[0]
    assert np.concatenate(steps).tolist() == whole.step.tolist()


def test_with_background_activity_a_report_shows_falls(tmp_path):
    types = ["brake"] + ["falls"] * 20 + ["stays"] * 20
    fly = connectome(range(41), [(0, post, 60) for post in range(1, 21)], [-1] * 41, type=types)
    keys = {"cells": {"neurons": "not brake", "noise": 6}, "storm_threshold": 100, "trials": 3}
    result = drosim.run(fly, keys, drive={"neurons": "brake", "rate": 100, "start": "500ms"})
    rows = [row for row in run_data(result).responses.rows if not row["stimulated"]]
    assert [row["type"] for row in rows] == ["falls", "stays"]
    assert rows[0]["change"] < -0.7 * rows[0]["baseline"] < -3
    assert "Change, Hz" in drosim.report(result, tmp_path / "r.html").read_text("utf-8")


def test_holding_from_the_shell(cli, toy):
    run = cli("run", "-c", "toy", "--drive", "sugar@200", "--hold", "relay", "--duration", "50ms")
    assert "held relay (1 neuron) at rest" in run.out
    assert "still fire" not in run.out
    screen = cli(
        "screen",
        "sugar-100hz",
        "-c",
        "toy",
        "--silence-each",
        "type",
        "--method",
        "hold",
        "--readout",
        "MN9",
    )
    assert "Each was held at rest" in screen.out
