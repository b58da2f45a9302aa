"""Hits and lines of screens, differences as read-outs, and two screens side by side."""

import numpy as np
import pandas as pd
import pytest

import drosim
from support.networks import connectome, planted
from support.oracle_cases import case_of, network
from support.plain_measures import Plain

SMALL = {"drive": {"in": 100}, "duration": "200ms", "storm_threshold": 1e4, "trials": 8}


def test_a_hit_has_its_cells_and_how_sure_its_transmitter_is():
    fly = connectome(
        range(1, 6),
        [(n, 5, 100) for n in (1, 2, 3)],
        sign=[1] * 5,
        type=["a", "a", "a", "idle", "out"],
        transmitter=["acetylcholine", "acetylcholine", "dopamine", None, None],
        confidence=[0.9, 0.7, 0.2, None, None],
    )
    found = drosim.screen(fly, activate_each=["a", "idle"], rate=100, readout="out", trials=5)
    (hit,) = found.hits.to_dict("records")
    assert (hit["candidate"], hit["ids"], hit["transmitter"]) == ("a", "1,2,3", "acetylcholine")
    assert [hit["confidence"], hit["transmitter_share"]] == pytest.approx([0.8, 2 / 3])
    assert pd.isna(hit["neuronbridge"])  # these are nobody's cells


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_line_that_covers_a_hit_is_simulated_whole(as_frame, tmp_path):
    fly = planted()
    rows = [("<b>R1", "brake"), ("R2", "brake,relay"), ("R3", "mute")]
    stocks = pd.DataFrame(rows, columns=["name", "neurons"])
    stocks.to_csv(tmp_path / "stocks.csv", index=False)
    asked = {"silence_each": ["brake", "mute"], "readout": "out", **SMALL}
    lines = stocks if as_frame else tmp_path / "stocks.csv"
    found = drosim.screen(fly, lines=lines, out=tmp_path / "s", **asked)
    whole = drosim.screen(fly, **asked | {"silence_each": dict(rows)}).table.set_index("candidate")
    assert found.lines[["candidate", "line", "covers", "other_cells"]].to_numpy().tolist() == [
        ["brake", "<b>R1", 1, 0],
        ["brake", "R2", 1, 4],
    ]
    assert found.lines["effect"].tolist() == whole["effect"][["<b>R1", "R2"]].tolist()
    assert found.lines["effect"].prod() < 0  # the broader line does the opposite
    assert "&lt;b&gt;R1" in drosim.report(tmp_path / "s").read_text("utf-8")


def test_lines_that_cover_no_hit_are_said_to(tmp_path):
    asked = {"silence_each": ["brake"], "readout": "out", "lines": {"R3": "mute"}, **SMALL}
    found = drosim.screen(planted(), **asked)
    assert found.lines.empty
    assert "None of the lines" in drosim.report(found, tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("measure", ["rate", "change", "dff", "voltage", "latency", "share"])
def test_a_difference_is_one_read_out_less_the_other(measure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = case_of(measure, "difference", 0)
    sides, name = ("out and side:R", "out,edge"), "out and side:R - out,edge"
    plain = Plain(case, case.keys())
    first, second = (plain.result.measure(own, **case.options)["value"] for own in sides)
    expected = (first - second).tolist()
    stored = plain.result.measure(name, **case.options)["value"]
    asked = {"readout": name, **case.options}
    swept = drosim.sweep(case.fly, case.experiment, vary={"seed": [0]}, **asked)
    assert stored.tolist() == pytest.approx(expected, nan_ok=True)
    assert swept.trials["rate"].tolist() == pytest.approx(expected, nan_ok=True, abs=1e-5)


def test_a_difference_may_be_negative_in_intervals_scores_and_repeated_screens(tmp_path):
    fly, name = network(), "edge − out"
    asked = {"drive": {"in": 150}, "duration": "160ms", "storm_threshold": 1e4, "trials": 5}
    row = drosim.sweep(fly, vary={"seed": [0]}, readout=name, **asked).table.iloc[0]
    assert row["ci_low"] < row["rate"] < row["ci_high"] < 0
    table = pd.DataFrame({"drive.rate": [150], "neurons": [name], "value": [1]})
    scored = drosim.score(fly, recordings=table, control=False, **asked)
    assert scored.table["predicted"].item() == pytest.approx(row["rate"])
    found = drosim.screen(fly, silence_each=["relay"], readout=name, out=tmp_path / "s", **asked)
    again = drosim.robust(fly, tmp_path / "s", wirings=2)
    assert again.table["original"].item() == found.table["effect"].item() > 0


def test_two_screens_show_which_hits_hold_in_both(tmp_path):
    asked = {"silence_each": "type", "readout": "out", **SMALL}
    first = drosim.screen(planted(), **asked, out=tmp_path / "a")
    drosim.screen(planted(), gain={"brake": 0}, **asked, out=tmp_path / "b")
    found = drosim.compare(first, tmp_path / "b", out=tmp_path / "both")
    rows = found.table.set_index("candidate")
    assert rows["hit_in"][["relay", "brake", "mute"]].tolist() == ["both", "first", "neither"]
    assert rows["differ"][["brake", "mute"]].tolist() == [True, False]
    assert "hits in both" in drosim.report(tmp_path / "both").read_text("utf-8")
    with pytest.raises(drosim.InputError, match="one of each"):
        drosim.compare(first, drosim.run(planted(), **SMALL))
    driven = drosim.screen(planted(), activate_each=["back"], rate=50, readout="out", **SMALL)
    with pytest.raises(drosim.InputError, match="silences and the other activates"):
        drosim.compare(first, driven)


def test_under_the_null_two_screens_seldom_differ():
    asked = {"silence_each": ["relay", "brake"], "readout": "out", **SMALL, "trials": 5}
    screens = [drosim.screen(planted(), seed=seed, **asked) for seed in range(40)]
    pairs = zip(screens[::2], screens[1::2], strict=True)
    assert np.mean([drosim.compare(*pair).table["differ"] for pair in pairs]) <= 0.1
