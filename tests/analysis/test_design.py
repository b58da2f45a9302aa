"""Designs: planted sets among decoys, exhaustive searches, the null, and bad input."""

import itertools

import numpy as np
import pytest

import drosim
from drosim.analysis.kinds.design import search
from support.networks import connectome, planted
from support.oracle import interrupting_after
from support.planted_designs import Planting, needing_release, only_together, standing_in

ACTIVATING = {"activate_each": "type", "among": "class:candidate", "duration": "300ms"}
SMALL = {"drive": {"in": 100}, "duration": "200ms", "storm_threshold": 1e4}


def best_of(found):
    return found.table["members"].iloc[0]


@pytest.mark.parametrize("seed", [0, 3, 4])
@pytest.mark.parametrize("through", [None, "gate", "relays"])
def test_three_inputs_that_work_only_together(seed, through):
    fly = only_together(seed, through=through)
    found = drosim.design(fly, increase="goal", **ACTIVATING)
    assert best_of(found) == "A + B + C"
    assert found.record["design"]["best_single"] is None


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_three_routes_that_stand_in_for_each_other(seed):
    asked = {"silence_each": "type", "among": "class:candidate", "duration": "300ms"}
    found = drosim.design(
        standing_in(seed), drive={"source": 100}, decrease="goal", storm_threshold=1e3, **asked
    )
    row = found.table.iloc[0]
    assert (row["members"], row["rate"]) == ("A + B + C", 0)
    assert row["low"] < row["effect"] < row["high"] < 0


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_an_input_that_needs_its_inhibitor_silenced_beside_one_that_does_harm(seed):
    fly = needing_release(seed, beside_harmful=True)
    found = drosim.design(fly, increase="goal", spare="spared", silence_each="type", **ACTIVATING)
    table = found.table
    assert table.loc[0, ["activated", "silenced", "spares"]].tolist() == ["A", "I", True]
    strong = table.set_index("members").loc["strong"]
    assert (strong["effect"] > table["effect"][0], strong["spares"]) == (True, False)
    assert (table["best_single"] == "strong").all()
    assert {"A", "I, silenced", "goal"} == {t.get_text().split("\n")[0] for t in boxes(found)}


def boxes(found):
    return [text for text in found.plot.circuit().texts if "\n" in text.get_text()]


@pytest.mark.parametrize("seed", [3, 4])
def test_inputs_that_work_only_together_come_before_a_stronger_one_that_does_harm(seed):
    fly = only_together(seed, beside_harmful=True)
    assert best_of(drosim.design(fly, increase="goal", spare="spared", **ACTIVATING)) == "A + B + C"
    assert "strong" in best_of(drosim.design(fly, increase="goal", **ACTIVATING))


def random_pool(seed, size=9):
    """Candidates that excite or inhibit the goal and each other, by chance."""
    net = Planting(seed)
    names = [net.add(f"c{n}", 3, net.random.choice([1, 1, -1])) for n in range(size)]
    for name in names:
        net.link(name, "goal", net.random.integers(20, 120))
        for other in net.random.choice(names, 2):
            if other != name:
                net.link(name, other, net.random.integers(30, 150))
    return net.build(), names


@pytest.mark.parametrize("is_exhaustive", [True, False])
@pytest.mark.parametrize("seed", [0, 3, 4, 5])
def test_on_a_small_pool_it_matches_a_search_of_every_set(seed, is_exhaustive, monkeypatch):
    if not is_exhaustive:
        effort = search.USUAL_EFFORT._replace(exhaustive=0)
        monkeypatch.setattr("drosim.analysis.kinds.design.designing.USUAL_EFFORT", effort)
    fly, names = random_pool(seed)
    sets = [own for size in (1, 2, 3) for own in itertools.combinations(names, size)]
    asked = {"activate_each": {" + ".join(own): ",".join(own) for own in sets}, "rate": 100}
    every = drosim.screen(fly, readout="goal", duration="300ms", trials=10, **asked).table
    found = drosim.design(fly, increase="goal", **ACTIVATING)
    assert found.record["design"]["is_exhaustive"] == is_exhaustive
    effects = every.set_index("candidate")["effect"]
    assert effects[best_of(found)] == pytest.approx(found.table["effect"][0])
    assert effects[best_of(found)] >= 0.95 * effects.max()


def without_effect():
    """Each candidate moves the goal's two cells alike, so their difference changes by chance."""
    net = Planting(0)
    for name in ("left", "right"):
        net.add(name, 1, is_candidate=False)
        net.link(net.add(f"own {name}", 4, is_candidate=False), name, 100)
    for number in range(8):
        for name in ("left", "right"):
            net.link(net.add(f"c{number}", 2), name, 40)
    return net.build()


@pytest.mark.parametrize("runs", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_under_the_null_nothing_works_and_the_intervals_hold_zero(runs):
    fly, holds, works = without_effect(), [], []
    asked = ACTIVATING | {"drive": {'"own left","own right"': 100}, "duration": "100ms", "most": 2}
    for seed in range(runs):
        found = drosim.design(fly, increase="left - right", seed=seed, trials=5, **asked)
        assert len(found.finalists) or not len(found.table)
        holds.append(((found.finalists["low"] <= 0) & (found.finalists["high"] >= 0)).all())
        works.append(len(found.table) > 0)
    slack = 2 / np.sqrt(runs) * np.sqrt(0.05)
    assert np.mean(holds) >= 0.95 - slack
    assert np.mean(works) <= 0.025 + slack


def test_if_nothing_works_it_says_so_and_ranks_no_zeros(tmp_path):
    asked = {"silence_each": "type", "among": "type:bystander*", **SMALL}
    found = drosim.design(planted(), increase="out", out=tmp_path / "d", **asked)
    assert found.table.empty
    assert found.hits.empty
    assert {"members", "effect", "low", "high"} <= set(drosim.read_analysis(tmp_path / "d").table)
    assert "Nothing works" in drosim.report(tmp_path / "d").read_text("utf-8")
    with pytest.raises(drosim.InputError, match="no finding"):
        drosim.robust(found)


def test_a_member_that_adds_nothing_is_dropped_and_the_goal_is_no_candidate():
    found = drosim.design(planted(), increase="out", silence_each="type", **SMALL)
    assert found.table["members"].tolist() == ["brake"]
    driven = drosim.design(planted(), increase="out", activate_each=["out", "back"], **SMALL)
    assert driven.table["members"].tolist() == ["back"]


def test_several_goals_must_all_be_met():
    edges = [(1, 4, 300), (2, 5, 300), (3, 4, 600)]
    fly = connectome(range(1, 400), edges, type=["a", "b", "c", "x", "y", *[None] * 394])
    found = drosim.design(fly, increase=["x", "y"], activate_each="type", most=2, duration="200ms")
    assert set(found.table["members"]) == {"a + b", "b + c"}
    spared = drosim.design(fly, increase="x", spare="x,y", activate_each="type", most=1)
    assert best_of(spared) == "c"
    assert spared.table["spares"].all()


def test_it_resumes_to_the_same_answer_and_can_be_given_to_robust(tmp_path):
    fly = needing_release(0, decoys=40, beside_harmful=True)
    asked = {"increase": "goal", "spare": "spared", "silence_each": "type", **ACTIVATING}
    with interrupting_after(25), pytest.raises(KeyboardInterrupt):
        drosim.design(fly, **asked, out=tmp_path / "d", threads=1)
    resumed, whole = (drosim.design(fly, **asked, out=out) for out in (tmp_path / "d", None))
    assert 0 < resumed.record["resumed_trials"] < resumed.record["simulated_trials"]
    assert resumed.table.equals(whole.table)
    assert resumed.trials.equals(whole.trials)
    again = drosim.robust(fly, tmp_path / "d", wirings=3)
    assert again.table["original"].tolist() == whole.table["effect"].tolist()
    assert again.table["share"].tolist() == [1, 1]
    plain = drosim.run(
        fly, drive={"A": 100}, silence="I", wiring={"resample": 2}, duration="300ms", trials=10
    )
    value = again.trials.query("members == 'A + I' and wiring == 2")["value"].item()
    assert value == pytest.approx(plain.rates("goal")["rate"].item())
    assert "spares what it spared" in drosim.report(again, tmp_path / "r.html").read_text("utf-8")


def test_the_lines_of_the_best_set_are_simulated_whole_and_together(tmp_path):
    fly = only_together(0, decoys=6, beside_harmful=True)
    (stocks := tmp_path / "stocks.csv").write_text(
        'Line,Cells\nSS1,A\nSS2,"B,strong"\nSS3,"B,C"\nSS4,decoy1\n'
    )
    found = drosim.design(fly, increase="goal", spare="spared", lines=stocks, **ACTIVATING)
    lines = found.lines.query("members == 'A + B + C'").set_index("line")
    clean, dirty = (lines.loc[[n for n in lines.index if ("SS2" in n) == own]] for own in (0, 1))
    assert clean[["effect", "other_cells", "spares"]].to_numpy().tolist() == [
        [found.table["effect"][0], 0, True]
    ]
    assert dirty[["other_cells", "spares"]].to_numpy().tolist() == [[6, False]]
    assert set(found.hits.set_index("candidate")["lines"]["B"].split(", ")) == {"SS2", "SS3"}


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"increase": None}, "needs a goal"),
        ({"increase": None, "spare": "out"}, "needs a goal"),
        ({"decrease": "type:out"}, "contradict"),
        ({"spare": "out"}, "contradict"),
        ({"increase": "out,relay", "spare": "out"}, "contradict"),
        ({"increase": ["out - relay", "relay - out"]}, "contradict"),
        ({"increase": "out - out"}, "always 0"),
        ({"increase": "body.speed"}, "needs a body"),
        ({"lines": {"SS1": "nobody"}}, "lines: .*nobody"),
        ({"lines": 3}, "neither a table"),
        ({"most": 9}, "most = 9"),
        ({"most": 0}, "most = 0"),
        ({"shortlist": 10**6}, "shortlist"),
        ({"trials": 10**4}, "limit of 1,000"),
        ({"activate_each": None}, "needs candidates"),
        ({"activate_each": ["out"]}, "goal itself"),
        ({"rate": 0}, "activate nothing"),
        ({"method": "hold"}, "goes with --silence-each"),
        ({"tolerance": 1}, "--spare too"),
    ],
)
def test_bad_input_is_refused_before_any_work(asked, message, tmp_path):
    options = {"increase": "out", "activate_each": "type", "out": tmp_path / "d"} | asked
    with interrupting_after(0), pytest.raises(drosim.InputError, match=message):
        drosim.design(planted(), **options)
    assert not (tmp_path / "d").exists()
