"""`drosim balance`, and what is then asked of a brain at rest."""

import itertools
import json
import shutil
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import tomli_w

import drosim
from drosim.analysis.kinds.balance import rounds
from drosim.connectome import store
from drosim.engine.result import run_data
from support.networks import connectome
from support.oracle import interrupting_after

SIZES = {"in": 20, "brake": 4, "quieted": 20, "relay": 10, "out": 4, "loop": 60, "idle": 10}
DECOYS = 150


def network(name):
    """ "in" excites "out" and, through "brake", inhibits "quieted". It also ignites "loop"."""
    rng = np.random.default_rng(0)
    types = np.array([*np.repeat(list(SIZES), list(SIZES.values())), *map(str, range(DECOYS))])
    types[-DECOYS:] = np.char.add("D", types[-DECOYS:])
    links = [
        ("in", "brake", 8), ("brake", "quieted", 30), ("in", "relay", 6), ("relay", "out", 14),
        ("in", "loop", 2), ("loop", "loop", 9),
    ]  # fmt: skip
    edges = [
        (a, b, rng.integers(1, 2 * synapses) if post == "loop" else synapses)
        for pre, post, synapses in links
        for a, b in itertools.product(np.flatnonzero(types == pre), np.flatnonzero(types == post))
    ]
    decoys = len(types) - DECOYS + rng.integers(0, DECOYS, (600, 2))
    edges += [(a, b, 5) for a, b in decoys]
    sign = np.where(types == "brake", -1, 1)
    return connectome(range(len(types)), edges, sign=sign, name=name, type=types)


@pytest.fixture(scope="module")
def fly(shared_home):
    if not store.has("restless"):
        store.save(network("restless"), force=True)
    return drosim.load("restless")


@pytest.fixture(scope="module")
def folder(fly, tmp_path_factory):
    drosim.balance(fly, rates={"idle": 0, "quieted": 6}, out=(path := tmp_path_factory.mktemp("r")))
    return path


@pytest.fixture
def profile(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return folder / "profile.toml"


def test_cells_rest_near_their_aims_in_fresh_trials(fly, profile):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = drosim.run(fly, profile=profile, duration="2s", trials=10, seed=5)
    rates = result.rates(by="type")["rate"]
    assert rates["idle"] == 0
    assert rates["quieted"] == pytest.approx(6, rel=0.15)
    each = result.rates("not idle,quieted")["rate"]
    assert each.between(0.75, 3).mean() > 0.9
    assert not result.stormed


def test_a_loop_that_stormed_returns_to_rest_and_only_its_input_is_scaled(fly, folder, profile):
    keys = {"drive": {"in": 150}, "duration": "300ms"}
    with pytest.warns(drosim.DrosimWarning, match="drosim balance"):
        assert drosim.run(fly, keys).record["trials"][0]["self_sustained"]
    assert not drosim.run(fly, keys, profile=profile).stormed
    table = drosim.read_analysis(folder).table
    assert set(table[table["gain"] < 0.9]["type"]) == {"loop"}
    assert table["mv"].between(-12, 25).all()


def test_a_storm_at_rest_is_activity_that_does_not_return(fly, folder):
    keys = drosim.read_analysis(folder).profile
    (rest,) = keys["rest"]
    del rest["brain"]
    is_loop = np.isin(rest["table"]["id"], fly.select("loop"))
    rest["table"] |= {"gain": np.where(is_loop, 1, rest["table"]["gain"])}
    with pytest.warns(drosim.DrosimWarning, match="self-sustained.*loop \\(60\\)"):
        result = drosim.run(fly, profile=keys, drive={"in": 150}, duration="300ms")
    assert result.record["trials"][0]["sustained_by"]["cells"] == 60


def test_results_reports_and_explain_show_who_was_inhibited(cli, fly, profile):
    flags = "-c", fly.name, "--profile", profile, "--trials", 5
    out = cli("run", *flags, "--drive", "in@100", "-o", "run").out
    excited, inhibited = out.partition("most excited")[2].split("most inhibited")
    assert [line.split()[0] for line in inhibited.splitlines()[1:] if line][:-2] == ["quieted"]
    assert {"out", "relay", "brake"} <= {line.split(" ")[0] for line in excited.splitlines()}
    assert "inhibited" in drosim.report("run").read_text()
    why = drosim.explain("run", "quieted")
    assert why.totals["rate"] < 1 < 5 < why.totals["baseline"]
    assert why.inputs["type"].tolist() == ["brake"]
    key = [text.get_text() for text in why.plot().get_legend().get_texts()]
    assert "below rest, mV" in key
    assert "in" in why.nodes["name"].tolist()
    assert "0 types rose above rest, and 0 fell below it" in cli("run", *flags).out


def test_explain_gives_changes_so_that_a_silenced_inhibitor_raises_the_voltage(fly, profile):
    result = drosim.run(fly, profile=profile, silence="brake", duration="2s")
    at_rest = result.rates("brake")["baseline"].sum()
    expected = 30 * 0.275 * 5 / 1000 * at_rest
    assert drosim.explain(result, "quieted").totals["mv"] == pytest.approx(expected, rel=1e-3)


def test_sweeps_measure_changes_and_latencies_are_from_rest(fly, profile):
    keys = {"profile": profile, "drive": {"in": 100}, "trials": 5}
    found = drosim.sweep(fly, vary={"rate": [0, 100]}, readout="quieted", **keys).table
    assert abs(found["rate"][0]) < 1
    assert found["ci_high"][1] < -4
    latencies = drosim.run(fly, **keys).latencies("out,D1")["latency"]
    assert 5 < latencies[0] < 60
    assert np.isnan(latencies[1])


@pytest.mark.slow
def test_under_the_null_few_changes_are_found_and_intervals_hold_zero(fly, profile):
    """The trials take twice as long as the baseline, whose own error then matters most."""
    decoys = [f"D{n}" for n in range(DECOYS)]
    keys = {"profile": profile, "trials": 20, "duration": "2s", "vary": {"seed": [1, 2, 3]}}
    for measure in ("change", "dff"):
        table = drosim.sweep(fly, readout=decoys, measure=measure, **keys).table
        assert 0.91 < ((table["ci_low"] <= 0) & (table["ci_high"] >= 0)).mean() < 0.995
    assert drosim.sweep(fly, readout=decoys, measure="yes_no", **keys).table["rate"].mean() < 0.02
    found = 0
    for seed in range(40):
        result = drosim.run(fly, profile=profile, trials=1 + seed % 4 * 3, seed=seed)
        found += run_data(result).responses.verdicts.any()
    assert found <= 3


def test_a_screen_simulates_a_shortlist_says_so_and_confirms_its_hits(cli, fly, profile):
    keys = {"profile": profile, "drive": {"in": 60}, "duration": "300ms"}
    asked = {"silence_each": "type", "readout": ["out", "quieted"], "shortlist": 8, **keys}
    found = drosim.screen(fly, **asked, out="screen")
    table = found.table
    assert found.record["experiment"]["trials"] == 10
    assert 2 * 6 <= table["tested"].sum() <= 2 * 8
    hits = table[table["confirmed"].eq(True) & (table["q"] < 0.01)]
    assert hits.groupby("readout")["candidate"].agg(set).to_dict() == {
        "out": {"in", "relay"},
        "quieted": {"in", "brake"},
    }
    left_out = table[~table["tested"] & (table["candidate"] != "idle")]
    assert left_out[["effect", "ci_low", "q"]].isna().all(axis=None)
    assert table[table["candidate"] == "idle"]["effect"].tolist() == [0, 0]
    assert set(found.trials["trial"]) == set(range(20))
    row = table[(table["candidate"] == "relay") & (table["readout"] == "out")].iloc[0]
    fresh = [
        drosim.run(fly, **keys, trials=20, silence=silence).rates("out", by="type", each_trial=True)
        for silence in (None, "relay")
    ]
    assert row["fresh_effect"] == pytest.approx((fresh[1] - fresh[0])["rate"].iloc[10:].mean())
    report = drosim.report("screen").read_text()
    assert "were not simulated" in report
    assert "Fresh trials confirm" in report


def test_a_shortlist_is_refused_without_rest(fly):
    with pytest.raises(drosim.InputError, match="for a brain at rest"):
        drosim.screen(fly, drive={"in": 9}, silence_each="type", readout="out", shortlist=5)


def test_a_profile_is_refused_on_another_connectome_and_moves_with_its_folder(fly, toy, profile):
    with pytest.raises(drosim.InputError, match="balanced on another connectome than toy"):
        drosim.run(toy, profile=profile)
    shutil.copytree(profile.parent, "moved")
    in_memory = drosim.read_analysis("moved").profile
    runs = [drosim.run(fly, profile=each) for each in (profile, "moved/profile.toml", in_memory)]
    assert len({run.trials[0].spikes_sha256 for run in runs}) == 1


def test_a_changed_brain_is_warned_of_and_takes_its_own_baseline(fly, profile):
    keys = {"profile": profile, "cells": {"neurons": "out", "v_threshold": -50}, "duration": "4s"}
    with pytest.warns(drosim.DrosimWarning, match="changes the brain that was balanced"):
        result = drosim.run(fly, keys, drive={"neurons": "D1", "rate": 5, "start": "2s"})
    (row,) = result.rates("out", by="type", start="2s").to_dict("records")
    assert row["baseline"] > 8
    assert abs(row["change"]) < 5
    assert not result.stormed


def test_calibration_without_a_target_is_refused(fly, profile):
    with pytest.raises(drosim.InputError, match="never falls silent"):
        drosim.calibrate(fly, profile=profile, drive={"in": 50})


def test_a_fit_at_rest_writes_files_that_run_from_anywhere(fly, profile, monkeypatch):
    keys = {"profile": profile, "drive": {"in": 50}, "gain": {"out": 1}, "duration": "100ms"}
    rows = pd.DataFrame({"drive.in.rate": [30, 60], "neurons": "out", "value": [5, 40]})
    asked = {"recordings": rows, "free": {"gain.factor": (0.5, 2)}, "rounds": 0, "control": False}
    drosim.fit(fly, keys, **asked, out="fit")
    folder = Path("fit").resolve()
    monkeypatch.chdir("/")
    one = drosim.run(fly, folder / "fitted.toml")
    other = drosim.run(fly, keys | {"profile": folder / "profile.toml"})
    assert one.trials[0].spikes_sha256 == other.trials[0].spikes_sha256


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """A few short rounds, for tests that are not about how well it settles."""
    monkeypatch.chdir(tmp_path)
    short = {"_QUICK": [(20, 2, 0.25)], "_FINE": [(20, 2, 0.2)], "_MEASURING": (20, 2)}
    short |= {"_WITH_KICKS": (20, 2, 0.2), "_WATCHED_MS": (30, 40), "_ATTEMPTS": 1}
    with mock.patch.multiple(rounds, **short, _FEWEST_KICKS=1, _MOST_KICKS=1, _CALM_KICKS=1):
        yield


@pytest.mark.usefixtures("quick")
def test_it_is_seeded_and_the_same_on_any_back_end(toy, backend):
    found = drosim.balance(toy, backend=backend).table
    pd.testing.assert_frame_equal(found, drosim.balance(toy, threads=1).table)
    assert not found.equals(drosim.balance(toy, seed=1).table)


@pytest.mark.usefixtures("quick")
def test_it_resumes_where_it_was_stopped(fly):
    with interrupting_after(5), pytest.raises(KeyboardInterrupt):
        drosim.balance(fly, out="rest", threads=1)
    assert not Path("rest/profile.toml").exists()
    with pytest.raises(drosim.InputError, match="other options"):
        drosim.balance(fly, out="rest", noise=3)
    resumed = drosim.balance(fly, out="rest")
    assert resumed.record["resumed_trials"] >= 4
    pd.testing.assert_frame_equal(resumed.table, drosim.balance(fly).table)


@pytest.mark.usefixtures("quick")
def test_aims_come_from_selectors_and_tables_and_from_a_balanced_start(cli, fly, folder):
    Path("rates.csv").write_text("Type;Firing rate\nout;4,5\nout;5,5\nrelay;0\nD1;NA\n")
    words = "--rate", "2", "--rate", "in@8", "--rate", "out@1", "--rates", "rates.csv", "--json"
    printed = json.loads(cli("balance", "-c", fly.name, "-o", "rest", *words).out)
    aims = {row["type"]: row["aim"] for row in printed["table"]}
    assert [aims[name] for name in ("in", "out", "relay", "D1")] == [8, 5, 0.05, 2]
    again = drosim.balance(fly, profile=folder / "profile.toml", rates={"in": 3}).table
    assert again.groupby("type")["aim"].max()[["in", "quieted", "out"]].tolist() == [3, 6, 1.5]
    assert again[again["type"] == "loop"]["gain"].mean() < 0.9


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"rates": {"nobody": 1}}, "no group, type or instance"),
        ({"rates": {"in": -1}}, "is negative"),
        ({"rates": {"in": 500}}, "at most 100"),
        ({"rates": 0.001}, "too low to tune"),
        ({"rates": {"all": 0}}, "nothing to balance"),
        ({"rates": pd.DataFrame({"id": [1], "rate": [-2]})}, "not a resting rate"),
        ({"noise": -1}, "is negative"),
        ({"profile": {"drive": {"in": 5}}}, "without any stimulus"),
    ],
)
def test_wrong_input_is_refused_before_any_work(fly, tmp_path, asked, said):
    with pytest.raises(drosim.InputError, match=said):
        drosim.balance(fly, out=tmp_path / "rest", **asked)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_brain_that_does_not_settle_names_its_cells_and_gets_no_profile(cli, fly):
    # These fire by themselves, and may not be given a current.
    Path("start.toml").write_text('[[cells]]\nneurons = "idle"\nv_threshold = -60\n')
    flags = "--profile", "start.toml", "--rate", "idle@0", "-o", "rest"
    with mock.patch.multiple(rounds, _MOST_KICKS=2, _ATTEMPTS=1):
        outcome = cli("balance", "-c", fly.name, *flags)
    assert outcome.status == 1
    assert "has not settled, so there is no profile" in outcome.out
    assert "idle (10)" in outcome.err
    assert "has not settled" in Path("rest/report.html").read_text()
    assert not Path("rest/profile.toml").exists()
    with pytest.raises(drosim.InputError, match="has not settled"):
        _ = drosim.read_analysis("rest").profile


@pytest.mark.slow
def test_validate_balances_its_shuffled_control_too(fly, profile):
    circuit = {
        "name": "Relay",
        "known": "in drives out",
        "measured": "{{ on.out[0] | f('.1f') }}, {{ off.out[0] | f('.1f') }}",
        "passes": "on.out > 10 and abs(off.out) < 1",
        "experiment": {"trials": 10},
        "readouts": {"out": "out"},
        "cases": {"on": [{"drive.in.rate": 100}], "off": [{"drive.in.rate": 0}]},
    }
    Path("relay.toml").write_text(tomli_w.dumps(circuit))
    found = drosim.validate(fly, profile=profile, circuits="relay.toml", scoreboard=False, out="v")
    rows = found.table[found.table["check"] == "Relay"].set_index("condition")
    assert rows["verdict"]["profile"] == "pass"
    # Without its own balance, the shuffled wiring would be far from rest with no stimulus.
    assert abs(float(rows["measured"]["shuffled"].split(", ")[1])) < 1
    control = drosim.read_analysis("v/shuffled-at-rest")
    assert control.record["balance"]["settled"]
    assert control.profile["wiring"] == {"shuffle": 1}
