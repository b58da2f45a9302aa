"""Every cell of a lab's table is used, or is named as left out."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import drosim
from drosim.connectome import store
from support.networks import pair_among_idle
from support.smeller import smeller

RATES = (20, 40, 80)
CLEAN = pd.DataFrame(
    [(hz, fly, hz + 3 * fly) for hz in RATES for fly in (1, 2, 3)],
    columns=["drive.A.rate", "repeat", "B"],
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def score(table, **options):
    if isinstance(table, str) and "," in table:
        Path("t.csv").write_text(table.replace(" / ", "\n") + "\n")
        table = "t.csv"
    return drosim.score(
        pair_among_idle(), recordings=table, duration="200ms", control=False, **options
    )


def assert_is_clean(found):
    clean, columns = score(CLEAN), ["drive.A.rate", "value", "predicted"]
    rows = (sorted(each.table[columns].to_numpy().tolist()) for each in (found, clean))
    assert next(rows) == next(rows)
    pd.testing.assert_frame_equal(found.scores, clean.scores)


def test_merged_cells_of_a_workbook_are_filled():
    CLEAN.set_index(["drive.A.rate", "repeat"]).to_excel("t.xlsx")
    assert_is_clean(score("t.xlsx"))


def test_a_heading_that_is_merged_over_replicates_is_theirs():
    book = openpyxl.Workbook()
    for row in (
        ["My experiment"],
        ["drive.A.rate", "B"],
        *([hz, hz + 3, hz + 6, hz + 9] for hz in RATES),
    ):
        book.active.append(row)
    for cells in ("A1:D1", "B2:D2"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert_is_clean(score("t.xlsx"))


@pytest.mark.parametrize("column", ["drive.A.rate", "set"])
@pytest.mark.parametrize("as_file", [False, True])
def test_a_key_on_each_blocks_first_row_gets_a_question(column, as_file):
    table = CLEAN.assign(set=CLEAN["drive.A.rate"])
    table[column] = table[column].where(table["repeat"] == 1)
    with pytest.raises(drosim.InputError, match="Is it the same as above"):
        score(table.to_csv(index=False) if as_file else table)


@pytest.mark.parametrize(
    "text",
    [
        "drive.A.rate,B / 20,20 / 40,40 / ,0",
        "drive.A.rate,B / 20,20 / NA,0 / 40,40 / NA,0",
        "drive.A.rate,drive.I.rate,B / 20,,20 / ,20,0 / 40,,40 / ,40,0",
    ],
)
def test_rows_that_really_lack_an_input_are_controls(text):
    table = score(text).table
    assert ((table["predicted"] == 0) == (table["value"] == 0)).all()


@pytest.mark.parametrize(
    "heading",
    ["B,,", "B,B,B", "B,B.1,B.2", "B...2,B...3,B...4", "B,...3,...4", "B,Unnamed: 2,Unnamed: 3"],
)
def test_replicates_side_by_side_are_flies(heading):
    rows = " / ".join(f"{hz},{hz + 3},{hz + 6},{hz + 9}" for hz in RATES)
    assert_is_clean(found := score(f"drive.A.rate,{heading} / {rows}"))
    assert "3 columns side by side are repeats" in " ".join(found.record["notes"])


def test_replicates_of_a_long_table_are_flies_too():
    rows = " / ".join(f"{hz},B,{hz + 3},{hz + 6},{hz + 9}" for hz in RATES)
    assert_is_clean(score(f"drive.A.rate,neurons,value,, / {rows}"))


@pytest.mark.parametrize("column", ["Label", "repeat", " "])
def test_rows_of_statistics_are_left_out_and_said(column):
    rows = CLEAN.rename(columns={"repeat": column})[[column, "drive.A.rate", "B"]]
    summary = "Mean,46.7,52.7\nSD,26.5,26.6\nMin,20,23\nMax,80,89"
    found = score(rows.to_csv(index=False) + summary)
    assert_is_clean(found)
    assert "Mean, SD, Min, Max are left out" in " ".join(found.record["warnings"])


def test_a_condition_that_is_called_max_is_no_summary():
    assert_is_clean(score(CLEAN.assign(light=np.repeat(["low", "mid", "max"], 3))))


@pytest.mark.parametrize(
    ("column", "way_out"), [("onset", "start_s and stop_s"), ("Genotype", "name it set")]
)
def test_rows_of_several_times_or_genotypes_are_never_averaged(column, way_out):
    with pytest.raises(drosim.InputError, match=f"(?s)differ in the column {column}.*{way_out}"):
        score(CLEAN.rename(columns={"repeat": column}))


def test_rows_that_differ_in_any_other_unused_column_are_warned_of():
    with pytest.warns(drosim.DrosimWarning, match="differ in the column temperature are averaged"):
        score(CLEAN.rename(columns={"repeat": "temperature"}))
    assert not score(CLEAN.rename(columns={"repeat": "Fly"})).record["warnings"]


@pytest.mark.parametrize("end", ["start_s", "stop_s"])
def test_frames_with_only_one_end_are_refused(end):
    with pytest.raises(drosim.InputError, match="Add the column"):
        score(CLEAN.assign(**{end: CLEAN["repeat"] / 20}))


@pytest.mark.parametrize(
    ("column", "values", "said"),
    [
        ("delay", 2, "sets the model's delay"),
        ("Duration", "100ms", "sets the duration of the run"),
        ("weight", [0.8, 0.9, 1.1] * 3, "not averaged"),
        ("silence", "I", "such as silence.neurons"),
    ],
)
def test_a_labs_own_word_that_means_something_here_is_warned_of(column, values, said):
    with pytest.warns(drosim.DrosimWarning, match=said):
        score(CLEAN.assign(**{column: values}))


def test_the_output_says_what_each_column_was_taken_for(cli):
    store.save(pair_among_idle(), force=True)
    CLEAN.assign(rig="east").to_csv("t.csv", index=False)
    said = cli("score", "-c", "net", "--recordings", "t.csv", "--duration", "100ms").out
    for part in (
        "drive.A.rate sets",
        "repeat names the flies",
        "measured in B",
        "set nothing: rig",
    ):
        assert part in said


@pytest.mark.parametrize("column", ["B", "weight", "input"])
def test_a_value_too_large_to_square_is_refused(column):
    with pytest.raises(drosim.InputError, match="beyond drosim's limit"):
        score(CLEAN.assign(**{column: 1e300}))


@pytest.mark.parametrize("column", ["arena.kind", "body.kind", "profile"])
def test_a_table_never_runs_code(column):
    Path("x.py").write_text("open('ran', 'w').close()")
    Path("p.toml").write_text('[body]\nkind = "x.py:A"')
    with pytest.raises(drosim.InputError, match="a table never does"):
        score(CLEAN.assign(**{column: "p.toml" if column == "profile" else "x.py:A"}), body={})
    assert not Path("ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_letter_at_the_end_of_a_large_table_decides_its_encoding(encoding):
    rows = [f"{n},plain-type-{n:030},acetylcholine" for n in range(80_000)]
    Path("n.csv").write_text(
        "\n".join(["id,type,transmitter", *rows, "80000,MBON-γ1pedc,gaba"]), encoding
    )
    fly = drosim.import_connectome(
        pd.DataFrame({"pre": [0], "post": [80_000], "weight": [5]}), "n.csv"
    )
    assert Path("n.csv").stat().st_size > 2**22
    assert fly.find([80_000])["type"].item() == "MBON-γ1pedc"


@pytest.mark.parametrize("missing", ["NaN", "n/a", "NA", "#N/A", ""])
def test_an_odour_table_has_the_same_words_for_missing(missing):
    Path("o.csv").write_text(f"glomerulus,a,b,remark\nDM1,1,{missing},good\nMean,1,1,\n")
    result = drosim.run(smeller(), odour={"table": "o.csv", "name": "a"}, duration="50ms")
    assert result.trials[0].n_spikes
    assert "the column remark has words, and is left out" in " ".join(result.record["notes"])


def test_other_readers_name_the_columns_that_they_leave_out():
    Path("ids.csv").write_text("id,name,keep\n0,a,no\n")
    keys = {"drive": {"file:ids.csv": 50}, "duration": "20ms"}
    assert "Left out: name, keep." in " ".join(drosim.run(pair_among_idle(), keys).record["notes"])
    found = drosim.screen(
        pair_among_idle(), drive={"A": 5}, duration="20ms", silence_each="ids.csv", readout="B"
    )
    assert "Left out: keep." in " ".join(found.record["notes"])


def test_a_table_over_time_ends_before_its_summary():
    Path("r.csv").write_text(",rate\n0,100\n1,0\nMean,50\nSD,70\n")
    with pytest.warns(drosim.DrosimWarning, match="Mean, SD are left out"):
        result = drosim.run(
            pair_among_idle(), drive={"neurons": "A", "table": "r.csv", "every": "200ms"}
        )
    assert result.spikes["time"].max() < 0.22


def test_the_shell_names_the_columns_that_a_list_of_ids_leaves_out(cli, toy, tmp_path):
    (tmp_path / "ids.csv").write_text(f"id,comment\n{toy.ids[0]},first\n")
    said = cli("find", "file:ids.csv", "-c", "toy").err
    assert said.startswith("note: ")
    assert said.endswith("ids.csv is read by its columns id. Left out: comment.\n")
