import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drosim
from drosim.analysis.kinds.predict import spread
from drosim.connectome import store
from support.labs import (
    EXPERIMENT,
    IMAGED,
    LABELS,
    imaged_fly,
    imaging,
    recorded,
    small_fly,
    with_factors,
)

TRUTH = with_factors(1.8, 0.6, 1.4) | {"duration": "150ms"}
NEXT = pd.DataFrame(
    {
        "drive.A.rate": [60, None, 60],
        "drive.B.rate": [None, 100, None],
        "neurons": ["X", "X", "far"],
    }
)


@pytest.fixture(scope="module")
def fly():
    return small_fly()


@pytest.fixture(scope="module")
def folder(fly, tmp_path_factory):
    """A fit that has never seen B driven, so that B's pathway is open."""
    table = recorded(fly, TRUTH, flies=4)
    free = dict.fromkeys(["ax.factor", "pathway.2.factor"], (0.1, 10))
    start = with_factors(1, 1, 1.4) | {"duration": "150ms"}
    out = tmp_path_factory.mktemp("fits") / "fit"
    rows = table[table["drive.B.rate"].isna()].assign(held_out=lambda t: t["neurons"] == "Y")
    drosim.fit(fly, start, recordings=rows, free=free, rounds=4, control=False, out=out)
    return out


@pytest.fixture(scope="module")
def found(fly, folder):
    return drosim.predict(folder, NEXT, connectome=fly, sets=40, threads=1)


def test_an_open_value_ranges_over_its_bounds_and_measuring_it_comes_first(fly, found):
    true = drosim.score(
        fly, TRUTH, recordings=NEXT.assign(value=0), trials=100, seed=9, control=False
    )
    table = found.table
    assert table["neurons"].tolist() == NEXT["neurons"].tolist()
    assert true.table["predicted"].between(table["low"], table["high"]).all()
    assert table["high"][0] < 1.3 * table["low"][0]
    assert (table["low"][1] < 5, table["high"][1] > 150) == (True, True)
    assert found.sets["pathway.2.factor"].quantile([0, 1]).between(0.2, 5).sum() == 0
    assert found.ranking.loc[0, ["condition", "narrows_most"]].tolist() == [
        "drive.B.rate 100",
        "pathway.2.factor",
    ]
    assert table["rank"].tolist() == [2, 1, 2]


def test_the_command_gives_the_same_and_ranks_the_types_of_a_selector(
    fly, folder, found, cli, empty_home
):
    store.save(fly)
    NEXT.to_csv("next.csv", index=False)
    said = cli("predict", folder, "--conditions", "next.csv", "--sets", 40, "-o", "p").out
    assert "Measure drive.B.rate 100 next" in said
    assert drosim.read_analysis("p").table.equals(found.table)
    assert "What each condition would teach" in drosim.report("p").read_text("utf-8")
    ranking = cli("predict", folder, "--conditions", "B,mute", "--sets", 40, "--json").json[
        "ranking"
    ]
    assert [row["condition"] for row in ranking[:1]] == ["activate B"]
    assert len(ranking) == 4


def test_whatever_runs_the_fitted_experiment_says_what_it_leaves_out(fly, folder):
    text = (folder / "fitted.toml").read_text()
    assert tomllib.loads(text)["fitted"] == {"undetermined": ["pathway.2.factor"]}
    assert [line.split()[1] for line in text.splitlines() if "UNDETERMINED" in line] == [
        "pathway.2.factor"
    ]
    keys = {"experiment": folder / "fitted.toml", "drive": {"A": 50}}
    for work in (
        lambda: drosim.run(fly, **keys),
        lambda: drosim.sweep(fly, **keys, vary={"rate": [9]}, readout="X"),
        lambda: drosim.screen(fly, **keys, silence_each="type", readout="X"),
        lambda: drosim.Simulation(fly, **keys).close(),
    ):
        with pytest.warns(
            drosim.DrosimWarning, match="leave out the fit's uncertainty.*pathway.2.factor"
        ):
            work()


@pytest.mark.parametrize(
    ("conditions", "options", "message"),
    [
        (NEXT, {"connectome": None}, "This fit needs its connectome, small"),
        (NEXT, {"connectome": imaged_fly()}, "content hash"),
        (NEXT, {"sets": 5}, "from 40"),
        ("B", {"rate": 0}, "activate nothing"),
        ("nobody", {}, "nobody"),
        ("missing.csv", {}, "does not exist"),
        (NEXT.iloc[:0], {}, "no conditions"),
        (NEXT.assign(set="other"), {}, "no set 'other'"),
        (pd.DataFrame({"Genotype": ["a", "b"]}), {}, "Genotype"),
        (pd.DataFrame({"Genotype": ["a", "b"]}), {"labels": {"a": {}}}, "'b' has no meaning"),
    ],
)
def test_a_wrong_prediction_is_refused_before_any_work(
    fly, folder, tmp_path, empty_home, conditions, options, message
):
    with pytest.raises(drosim.InputError, match=message):
        drosim.predict(folder, conditions, **{"connectome": fly, **options}, out=tmp_path / "p")
    assert not (tmp_path / "p").exists()


def test_a_fit_that_has_changed_since_or_is_none_is_refused(fly, folder, found, tmp_path):
    path = Path(shutil.copytree(folder, tmp_path / "fit"), "fitted.toml")
    path.write_text(path.read_text().replace("factor = 1.4", "factor = 3"))
    with pytest.raises(drosim.InputError, match="no longer give the spikes"):
        drosim.predict(path, NEXT, connectome=fly)
    with pytest.raises(drosim.InputError, match="needs a fit, and this is a predict"):
        drosim.predict(found, NEXT)


def test_the_noise_of_trials_neither_widens_an_interval_nor_seems_to_teach():
    random = np.random.default_rng(0)
    positions = random.normal(0.5, 0.05, (80, 2))
    noise = random.normal(0, 1, (80, 2, 300))
    rising = 10 * positions[:, :1, np.newaxis] + noise
    assert np.median(spread.without_noise(positions, rising).std(axis=0)) == pytest.approx(
        0.5, rel=0.25
    )
    assert spread.lesson_of(positions, noise, np.ones(300)).narrowing < 0.1
    assert spread.lesson_of(positions, rising, np.ones(300)).by_value == pytest.approx(
        [0.88, 0], abs=0.15
    )


@pytest.mark.slow
def test_from_saturating_traces_by_label_to_predicted_traces(tmp_path):
    fly = imaged_fly()
    table = imaging(fly, 0.5, saturation=1.5, half_decay=250, flies=5, noise=0.02)
    table["time_s"] = (table["time_s"] - 0.2).round(3)
    free = {
        "ax.factor": (0.1, 10),
        "indicator.saturation": (0.3, 30),
        "indicator.half_decay": ("80ms", "800ms"),
    }
    fit = drosim.fit(
        fly, IMAGED, recordings=table, labels=LABELS, free=free, measure="dff", control=False
    )
    rows = fit.parameters
    assert ((rows["low"] < [0.5, 1.5, 250]) & (rows["high"] > [0.5, 1.5, 250])).all()
    asked = pd.DataFrame({"Genotype": ["I-Kir", "control"], "Stimulus": "flash"})
    options = {"labels": {"flash": {"drive.rate": 150}}, "connectome": fly, "sets": 40}
    whole = drosim.predict(fit, asked, **options, out=tmp_path / "p")
    assert whole.table.query("neurons == 'Q'")["high"].lt(-0.02).tolist() == [False, True]
    assert "Traces" in drosim.report(tmp_path / "p").read_text("utf-8")
    frames = whole.traces.query("condition == 'control, flash' and neurons == 'X'").iloc[::-1]
    timed = frames[["neurons", "time_s"]].assign(Genotype="control", Stimulus="flash")
    again = drosim.predict(fit, timed, **options).table
    assert again["predicted"].to_numpy() == pytest.approx(frames["predicted"].to_numpy())
    # As in the recordings, 0 is the stimulus's onset, also where no earlier time is asked for.
    later = timed.query("time_s >= 0").rename(columns={"time_s": "Time (s)"})
    assert 2 < len(later) < len(timed)
    again = drosim.predict(fit, later, **options).table
    assert again["time_s"].tolist() == later["Time (s)"].tolist()
    expected = frames["predicted"][later.index].to_numpy()
    assert again["predicted"].to_numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("free", "message"),
    [
        ({"indicator.decay": (1, 2)}, "Did you mean half_decay"),
        ({"indicator.half_decay": ("10ms", "1s")}, "impossible bounds"),
        ({"indicator.saturation": (0, 5)}, "must be above 0"),
    ],
)
def test_wrong_bounds_of_the_indicator_are_refused(fly, free, message):
    rows = NEXT.assign(value=[1, 2, 3])
    with pytest.raises(drosim.InputError, match=message):
        drosim.fit(fly, EXPERIMENT, recordings=rows, free=free, measure="dff")
    with pytest.raises(drosim.InputError, match="no fitted row is ΔF/F"):
        drosim.fit(fly, EXPERIMENT, recordings=rows, free={"indicator.saturation": (1, 5)})
