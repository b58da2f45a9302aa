from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import drosim
from drosim.connectome import store
from support.labs import EXPERIMENT, recorded, small_fly


@pytest.fixture(scope="module")
def fly():
    return small_fly()


@pytest.fixture(scope="module")
def table(fly):
    return recorded(fly, EXPERIMENT, flies=4, cells=["X", "Y", "Z", "mute"])


def score(fly, recordings, **options):
    return drosim.score(fly, EXPERIMENT, recordings=recordings, **options)


def test_a_prediction_is_what_a_plain_run_gives_and_an_empty_cell_leaves_its_entry_out(fly, table):
    rows = score(fly, table, trials=2, drive={"A": 500}).table
    row = rows[
        rows["drive.A.rate"].isna() & (rows["drive.B.rate"] == 110) & (rows["neurons"] == "Y")
    ]
    plain = drosim.run(fly, EXPERIMENT, drive={"B": 110}, trials=2).rates("Y")["rate"].mean()
    assert row["predicted"].tolist() == pytest.approx([plain] * 4)


def test_each_score_has_its_baselines_and_silent_cells_stay_in(fly, table):
    found = score(fly, table.assign(held_out=table["drive.A.rate"] > 65))
    means = found.table.groupby(["split", "target"])[["value", "predicted", "control"]].mean()
    for row in found.scores.itertuples():
        own = means.loc[row.split]
        assert (
            row.r_low < row.r == pytest.approx(stats.pearsonr(own["value"], own["predicted"])[0])
            or row.conditions < 4
        )
        assert row.rmse == pytest.approx(np.sqrt(((own["value"] - own["predicted"]) ** 2).mean()))
        assert row.mean_rmse == pytest.approx(
            np.sqrt(((own["value"] - means.loc["fitted", "value"].mean()) ** 2).mean())
        )
        assert row.control_rmse > 2 * row.rmse
        assert (0.9 < row.ceiling_r <= 1, row.groups, row.silent_groups) == (True, 4, 1)
    assert found.record["silent"] == ["mute"]
    assert "2 cells in 1 group never fired" in " ".join(found.record["notes"])
    assert found.group_scores.groupby("neurons")["silent"].all().to_dict() == {
        "X": 0,
        "Y": 0,
        "Z": 0,
        "mute": 1,
    }


def test_a_wide_table_and_other_ways_to_save_one_give_the_same_scores(fly, table, tmp_path):
    expected = score(fly, table).scores
    keys = ["drive.A.rate", "drive.B.rate", "repeat"]
    wide = (
        table.pivot(index=keys, columns="neurons", values="value")
        .reset_index()
        .assign(age=3, sex="f")
    )
    wide.to_excel(tmp_path / "wide.xlsx", index=False)
    text = table.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False, na_rep="NA")
    (tmp_path / "long.csv").write_text(f"My recordings\n\n{text}", "utf-16")
    for name in ("wide.xlsx", "long.csv"):
        found = score(fly, tmp_path / name)
        assert found.scores[["n", "r", "rmse"]].to_numpy() == pytest.approx(
            expected[["n", "r", "rmse"]].to_numpy()
        )
        assert found.record["note_columns"] == ["age", "sex"] * (name == "wide.xlsx")


def test_only_fitted_rows_set_a_scale(fly, table):
    held_out = table["drive.A.rate"] > 65
    gains = table["neurons"].map({"X": 3, "Y": 0.5, "Z": 1, "mute": 1})
    scaled = table.assign(value=table["value"] * gains, held_out=held_out)
    each, one = (score(fly, scaled, scale=scale) for scale in ("each", "all"))
    assert each.scores["rmse"].max() < 0.4 * one.scores["rmse"].min()
    wild = scaled.assign(value=scaled["value"].mask(held_out, 1e6))
    assert score(fly, wild, scale="each").table["predicted"].equals(each.table["predicted"])


def test_yes_or_no_has_hits_false_alarms_and_an_area(fly):
    answers = {"A": "yes", "B": "no", "X": "Yes", "Y": "no", "mute": "yes", "far": "no"}
    rows = pd.DataFrame(
        {
            "drive.neurons": list(answers),
            "drive.rate": 150,
            "neurons": "Z",
            "value": answers.values(),
        }
    )
    found = score(fly, rows)
    row, rates = found.scores.iloc[0], found.table.groupby("value")["predicted"]
    assert row[["hits", "yes", "false_alarms", "no"]].tolist() == [2, 3, 1, 3]
    assert row["auc"] == pytest.approx(
        stats.mannwhitneyu(rates.get_group(1), rates.get_group(0))[0] / 9
    )


def test_rows_have_their_own_measure_and_stretch_and_units_are_scored_apart(fly):
    rows = [
        ("rate", 0, 100),
        ("rate", 100, 300),
        ("mV", 0, 50),
        ("ΔF/F", 0, 300),
        ("latency", 0, 300),
        ("share", 0, 9),
    ]
    table = pd.DataFrame(rows, columns=["measure", "start_ms", "stop (ms)"]).assign(
        neurons="X", value=1
    )
    found = score(fly, table, drive={"A": 100}, scale="none")
    for (measure, start, stop), predicted in zip(rows, found.table["predicted"], strict=True):
        options = {"readout": "X", "measure": measure, "start": f"{start}ms", "stop": f"{stop}ms"}
        assert (
            predicted
            == drosim.sweep(fly, EXPERIMENT, vary={"rate": [100]}, drive={"A": 1}, **options)
            .table["rate"]
            .item()
        )
    assert found.scores["set"].tolist() == ["rate", "voltage", "dff", "latency", "share"]


def test_a_row_may_be_the_correlation_between_two_conditions(fly):
    row = {
        "drive.A.rate": [80],
        "versus.drive.A.rate": 0,
        "versus.drive.B.rate": 80,
        "neurons": "all",
        "value": 0,
    }
    rates = [
        drosim.run(fly, EXPERIMENT, drive=drive).rates("all").sort_index()["rate"]
        for drive in ({"A": 80}, {"A": 0, "B": 80})
    ]
    assert score(fly, pd.DataFrame(row)).table["predicted"].item() == pytest.approx(
        rates[0].corr(rates[1])
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drive.A.rat,neurons,value\n1,X,2", "unknown key 'rat'"),
        ("drve.A.rate,neurons,value\n1,X,2", "names no key.*Did you mean drive"),
        ("pathway.7.factor,neurons,value\n1,X,2", "does not pick one pathway"),
        ("drive.Q.rate,neurons,value\n1,X,2", "row 2.*Q"),
        ("drive.A.rate,neurons,value\n1,X,2\n1,Q9,2", "row 3.*Q9"),
        ("drive.A.rate,neurons,value\n1,,2", "must name the cells"),
        ("drive.A.rate,neurons,value\n1,X,high", "row 2, column value: 'high' is not a number"),
        ("drive.A.rate,neurons,value\n-1,X,2", "row 2.*rate = -1"),
        ("drive.A.rate,neurons,value,held_out\n1,X,2,perhaps", "neither true nor false"),
        ("drive.A.rate,neurons,value,start\n1,X,2,50", "has no unit"),
        ("drive.A.rate,neurons,value,stop\n1,X,2,9s", "not a stretch of this run"),
        ("drive.A.rate,neurons,value,measure\n1,X,2,yes_no", "neither yes nor no"),
        ("drive.A.rate,neurons,Hz\n1,X,2", "has no column value"),
        ("drive.A.rate,X,DNp01\n1,2,3", "column DNp01"),
        ("drive.A.rate,age\n1,2", "nor one that is named for cells"),
        ("drive.A.rate,B\n1,", "B .empty"),
        ("drive.A.rate,b\n1,2", "Letter case counts"),
        ("drive.A.rate,neurons,value", "no recordings"),
        ("drive.A.rate,drive.A.rate,neurons,value\n1,1,X,2", "two columns"),
    ],
)
def test_a_wrong_table_is_refused_before_any_work(fly, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text + "\n")
    with pytest.raises(drosim.InputError, match=message):
        score(fly, tmp_path / "t.csv", out=tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_the_command_lists_notes_and_its_folder_has_a_report_and_plots(fly, table, cli, empty_home):
    store.save(fly)
    table.assign(comment="<b>=1+1", odor="none").to_csv("t.csv", index=False)
    flags = "score", "-c", "small", "--duration", "300ms", "--recordings", "t.csv", "-o", "s"
    outcome = cli(*flags)
    assert "set nothing: comment, odor" in outcome.out
    assert "The column odor" in outcome.err
    shown = cli(*flags, "--json").json
    assert ([row["split"] for row in shown["scores"]], len(shown["table"])) == (
        ["fitted"],
        len(table),
    )
    assert "<b>=1+1" not in drosim.report("s").read_text("utf-8")
    assert [
        cli("plot", "s", kind, "-o", f"{kind}.svg").status for kind in ("tuning", "effects")
    ] == [0, 2]
    cli("export", "s", "-o", "again.csv")
    again = cli(
        "score", "-c", "small", "--duration", "300ms", "--recordings", "again.csv", "--json"
    ).json
    assert again["scores"][0]["r"] == pytest.approx(shown["scores"][0]["r"])
    assert Path("tuning.svg").stat().st_size > 1000
