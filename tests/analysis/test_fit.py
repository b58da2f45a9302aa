import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import drosim
from drosim.analysis.worker import Worker
from drosim.connectome import store
from support.labs import EXPERIMENT, recorded, small_fly, with_factors

TRUTH = {"ax.factor": 1.8, "pathway.2.factor": 0.6, "gain.Y.factor": 1.4}
FREE = dict.fromkeys(TRUTH, (0.1, 10))
QUICK = {"free": {"ax.factor": (0.1, 10)}, "rounds": 2, "control": False}


@pytest.fixture(scope="module")
def fly():
    return small_fly()


@pytest.fixture(scope="module")
def table(fly):
    return recorded(fly, with_factors(*TRUTH.values()))


def fit(fly, recordings, experiment=EXPERIMENT, **options):
    return drosim.fit(
        fly, experiment, recordings=recordings, **{"free": FREE, "threads": 1, **options}
    )


def test_the_command_finds_planted_values_and_writes_files_that_run_takes(
    fly, table, cli, empty_home
):
    store.save(fly)
    table.to_csv("t.csv", index=False)
    Path("x.toml").write_text(tomli_w.dumps({"connectome": "small", **EXPERIMENT}))
    flags = [
        "fit",
        "x.toml",
        "--recordings",
        "t.csv",
        "-o",
        "f",
        *(f"--free={key}=0.1:10" for key in FREE),
    ]
    assert "The data determine 3 of 3 values" in cli(*flags).out
    shown = cli(*flags, "--json").json
    for row in shown["parameters"]:
        assert row["low"] < TRUTH[row["key"]] < row["high"] < 1.4 * row["low"]
    assert [(row["split"], row["r"] > 0.95) for row in shown["scores"]] == [
        ("fitted", True),
        ("held_out", True),
    ]
    row = next(row for row in shown["table"] if row["drive.A.rate"] == 70)
    plain = {"duration": "300ms", "profile": "f/profile.toml"}
    for experiment in ("f/fitted.toml", drosim.read_analysis("f").fitted, plain):
        rates = drosim.run(fly, experiment, drive={"A": 70}).rates(row["neurons"])
        assert rates["rate"].mean() == pytest.approx(row["predicted"])
    page = drosim.report("f").read_text("utf-8")
    assert all(
        title in page
        for title in ("Measured against predicted", "Tuning", "The search", "The fitted values")
    )


def test_a_value_that_the_data_do_not_touch_and_a_product_are_undetermined(fly, table):
    more = [{"from": "A", "to": "X", "factor": 1}, {"from": "mute", "to": "far", "factor": 1}]
    experiment = {**with_factors(1, 0.6), "pathway": [*with_factors(1, 0.6)["pathway"], *more]}
    free = {
        "ax.factor": (0.1, 10),
        "pathway.3.factor": (0.3, 5),
        "pathway.4.factor": (0.1, 10),
        "gain.Y.factor": (0.1, 10),
    }
    found = fit(fly, table, experiment, free=free, control=False).parameters
    assert found["determined"].tolist() == [False, False, False, True]
    assert found["trades_off_with"].tolist() == ["pathway.3.factor", "ax.factor", "", ""]
    assert found["value"][0] * found["value"][1] == pytest.approx(1.8, rel=0.12)


def test_a_fit_to_shuffled_recordings_does_no_better_than_the_mean(fly, table):
    order = np.random.default_rng(0).permutation(len(table) // 3)
    shuffled = table.assign(value=table["value"].to_numpy().reshape(-1, 3)[order].ravel())
    row = fit(fly, shuffled, control=False).scores.iloc[1]
    assert (row["split"], row["rmse"] > row["mean_rmse"]) == ("held_out", True)


def test_the_optimiser_never_sees_held_out_rows(fly, table):
    held_out = (table["drive.A.rate"] == 70) | (table["neurons"] == "Z")
    fits = [
        fit(
            fly,
            table.assign(held_out=held_out, value=table["value"] + shift * held_out),
            scale="all",
            **QUICK,
        )
        for shift in (0, 500)
    ]
    assert fits[0].parameters.equals(fits[1].parameters)


def test_without_a_column_whole_conditions_are_held_out_by_the_seed(fly, table):
    def held_out(**options):
        rows = fit(fly, table, **QUICK | {"rounds": 0}, **options).table
        rates = [rows[key].astype(float).fillna(0) for key in ("drive.A.rate", "drive.B.rate")]
        splits = rows.groupby(rates)["split"].unique()
        assert (splits.map(len) == 1).all()
        return {key for key, split in splits.items() if split[0] == "held_out"}

    assert len(held_out()) == 2
    assert len(held_out(held_out=0.5)) == 4
    assert held_out() != held_out(seed=1)


def test_it_is_the_same_on_any_threads_and_back_end_and_after_a_kill(
    fly, table, tmp_path, monkeypatch, emulated_gpu
):
    options = {**QUICK, "duration": "40ms", "rounds": 1}
    whole, calls, real = fit(fly, table, **options), [], Worker.__call__
    assert fit(fly, table, **options, threads=2).parameters.equals(whole.parameters)

    def dying(worker, task):
        calls.extend(task.runs)
        if len(calls) > 70 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            raise KeyboardInterrupt
        return real(worker, task)

    monkeypatch.setattr(Worker, "__call__", dying)
    with pytest.raises(KeyboardInterrupt):
        fit(fly, table, **options, out=tmp_path / "f", backend="cuda")
    resumed = fit(fly, table, **options, out=tmp_path / "f")
    assert (resumed.record["resumed_trials"] >= 6, resumed.record["backends"]) == (
        True,
        ["cpu", "cuda"],
    )
    assert resumed.parameters.equals(whole.parameters)
    assert resumed.table.equals(whole.table)


def test_a_profiles_entry_is_named_by_its_label_and_a_time_by_times(fly, tmp_path):
    def keys(factor, stop):
        profile = {"pathway": [{"label": "mine", "from": "A", "to": "Y", "factor": factor}]}
        return {**EXPERIMENT, "profile": profile, "silence": [{"neurons": "X", "stop": stop}]}

    free = {"mine.factor": (0.2, 5), "silence.X.stop": ("0ms", "300ms")}
    found = fit(
        fly, recorded(fly, keys(2, "100ms")), keys(1, "200ms"), free=free, out=tmp_path / "f"
    )
    assert found.parameters["value"].tolist() == pytest.approx([2, 100], rel=0.15)
    written = tomllib.loads((tmp_path / "f/profile.toml").read_text())
    assert written == {
        "pathway": [{**keys(1, 0)["profile"]["pathway"][0], "factor": found.parameters["value"][0]}]
    }
    assert (
        drosim.run(fly, tmp_path / "f/fitted.toml", drive={"A": 99}).rates("Y")["rate"].mean() > 0
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": {"gain.Z.factor": (0.1, 10)}}, "does not pick one gain"),
        ({"free": {"odour.strength": (0.1, 10)}}, "does not pick one odour"),
        ({"free": {"ax.factr": (0.1, 10)}}, "Did you mean factor"),
        ({"free": {"ax.factor": (2, 10)}}, "exclude its start, 1"),
        ({"free": {"tau_membrane": (1, 10)}}, "exclude its start, 20"),
        ({"free": {"ax.factor": (3, 0.1)}}, "not a lower and a higher bound"),
        ({"free": {"ax.factor": (0, 2), "pathway.1.factor": (0, 2)}}, "one value twice"),
        ({"free": {"drive.A.rate": (0, 200)}}, "a column of the recordings sets"),
        ({"free": {"seed": (0, 9)}}, "cannot be"),
        ({"free": {"tau_membrane": (-5, 50)}}, "cannot be -5"),
        ({"free": {}}, "needs values to change"),
        ({"held_out": 1}, "nothing or everything"),
        ({"column": True}, "true in every row"),
        ({"column": False}, "true in no row"),
    ],
)
def test_a_wrong_fit_is_refused_before_any_work(fly, table, tmp_path, options, message):
    rows = table.assign(held_out=options["column"]) if "column" in options else table
    with pytest.raises(drosim.InputError, match=message):
        fit(fly, rows, out=tmp_path / "f", **{k: v for k, v in options.items() if k != "column"})
    assert not (tmp_path / "f").exists()


def test_a_value_that_only_held_out_conditions_use_is_refused(fly, table):
    rows = table.assign(held_out=table["drive.B.rate"].notna())
    with pytest.raises(drosim.InputError, match="nothing uses that value"):
        fit(fly, rows, free={"drive.B.start": ("0ms", "50ms")})


@pytest.mark.slow
def test_over_many_planted_fits_intervals_hold_the_truth_about_as_often_as_they_say(fly):
    held, widths = [], []
    for seed in range(40):
        truth = np.exp(np.random.default_rng(seed).uniform(-0.3, 0.8, 3))
        rows = recorded(
            fly, with_factors(*truth.tolist()), noise=seed % 3 * 4, flies=1 + seed % 4, seed=seed
        )
        found = fit(fly, rows, seed=seed, control=False).parameters
        held += list((found["low"] <= truth) & (truth <= found["high"]))
        widths += list(found["high"] / found["low"])
    assert 0.88 <= np.mean(held) < 1
    # Few flies tell their variation only roughly, so their intervals must be wider.
    by_flies = np.median(np.reshape(widths, (-1, 4, 3)), axis=(0, 2))
    assert by_flies[3] < 1.25 < by_flies[1]
    assert np.median(widths) < 1.35
