import os
import sys
from pathlib import Path

import pandas as pd
import pytest

import drosim
from drosim.analysis.kinds.circuits.checking import check_circuits
from drosim.analysis.kinds.circuits.known import read_circuit
from drosim.analysis.running import Options
from drosim.analysis.worker import Worker
from drosim.connectome import store
from drosim.validation import checks, data_sets
from support.data import ROOT
from support.networks import igniting
from support.processes import succeed

OWN = """
name = "Relay"
known = "Sugar reaches MN9 only through the relay"
measured = "{{ intact.mn9[0] | f('.0f') }} Hz"
passes = "intact.mn9 > 5 and cut.mn9 == 0"
experiment = { duration = "300ms", drive = { sugar = 300 } }
readouts = { mn9 = "MN9" }
cases = { intact = [{}], cut = [{ gain.relay.factor = 0 }] }
"""


@pytest.fixture
def few(monkeypatch):
    monkeypatch.setattr(checks, "CIRCUITS", checks.CIRCUITS[3:4])
    monkeypatch.setattr(checks, "DATA_SETS", {"shiu": data_sets.DATA_SETS["shiu"]})


def test_a_failure_is_shown_as_one_and_silence_as_silence(flywire, cli, few):
    Path("deaf.toml").write_text('[[gain]]\nneurons = "DNp01"\nfactor = 0\n')
    shown = cli("validate", "-c", "fw", "--profile", "deaf.toml", "--no-scoreboard", "--json").json
    assert [row["verdict"] for row in shown["table"]] == ["pass", "FAIL", "silent"]
    assert not shown["passed"]
    assert 'class="fail"' in Path("validation.html").read_text("utf-8")
    assert sorted(path.name for path in Path().iterdir()) == ["deaf.toml", "validation.html"]


def test_a_storm_stands_beside_its_verdict_and_adult_2_is_the_default(cli):
    store.save(igniting(), force=True)
    own = (
        OWN.replace("sugar = 300", '"in" = 300')
        .replace('"MN9" }', '"loop" }')
        .replace("gain.relay", "gain.loop")
    )
    Path("own.toml").write_text(own)
    said = cli("validate", "-c", "igniting", "--circuit", "own.toml", "--no-scoreboard").out
    assert "pass (STORM)" in said
    assert "pass (STORM)" in Path("validation.html").read_text("utf-8")
    assert "the profile adult-2" in said
    assert cli("profile").out == cli("profile", "adult-2").out


def test_a_lab_adds_its_own_circuit_and_a_stopped_validation_goes_on(toy, cli, monkeypatch):
    Path("own.toml").write_text(OWN)
    flags, runs, real = (
        ("validate", "-c", "toy", "--circuit", "own.toml", "--threads", 1, "--json"),
        [],
        Worker.__call__,
    )

    def dying(worker, task):
        runs.extend(task.runs)
        if len(runs) == 5:
            raise KeyboardInterrupt
        return real(worker, task)

    monkeypatch.setattr(Worker, "__call__", dying)
    assert cli(*flags).status == 130
    rows = [row for row in cli(*flags).json["table"] if row["check"] == "Relay"]
    assert (rows[0]["verdict"], rows[0]["measured"][-3:]) == ("pass", " Hz")
    assert len(runs) < 5 + 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("intact.mn9 > 5", "intakt.mn9 > 5", "intakt is not a group of cases"),
        ("intact.mn9 > 5", "intact.mn9 >", "passes cannot be worked out"),
        ("intact.mn9 > 5", "intact.mn9.tofile('x')", "unsafe"),
        ('"MN9" }', '"MN99" }', "MN99"),
        ("gain.relay", "gaim.relay", "names no value"),
        ("known =", "knwon =", "Did you mean known"),
        ("{{ intact.mn9[0]", "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}{{ 1", "calls itself"),
        (
            "cases =",
            f"cross = {{ seed = {list(range(400))}, rate = {list(range(400))} }}\ncases =",
            "limit",
        ),
    ],
)
def test_a_wrong_circuit_is_refused(toy, tmp_path, old, new, message):
    (tmp_path / "own.toml").write_text(OWN.replace(old, new))
    with pytest.raises(drosim.InputError, match=message):
        drosim.validate(toy, circuits=tmp_path / "own.toml", scoreboard=False)


@pytest.mark.parametrize(
    ("name", "conditions", "measurements"),
    [
        ("badel", 30, 30 * 37),
        ("bhandawat", 18, 126),
        ("kenyon-correlations", 136, 136),
        ("klapoetke", 49, 490),
        ("looms", 36, 36),
        ("shiu", 101, 101),
    ],
)
def test_every_third_condition_of_a_public_data_set_is_held_out(
    flywire, door, public_recordings, name, conditions, measurements
):
    table = drosim.recordings(name, flywire)
    keys = [column for column in table if "." in column]
    assert len(table.drop_duplicates([*keys, "neurons"])) == measurements
    assert table.drop_duplicates(keys)["held_out"].tolist() == [
        n % 3 == 2 for n in range(conditions)
    ]


@pytest.mark.slow
def test_a_data_set_has_the_same_bits_in_every_process(flywire, door, public_recordings):
    """Or a validation that was stopped would not know its own folder."""
    code = "import drosim; print(drosim.recordings('kenyon-correlations', 'fw').to_csv())"
    first, second = (
        succeed(sys.executable, "-c", code, env=os.environ | {"PYTHONHASHSEED": seed}).out
        for seed in "12"
    )
    assert first.splitlines() == second.splitlines()


@pytest.mark.slow
def test_a_copied_data_set_is_scored_as_the_scoreboard_does(flywire, public_recordings, cli, few):
    assert "drosim score" in cli("recordings", "shiu", "-c", "fw", "-o", "mine").out
    scores = cli(
        "score", "mine/shiu.toml", "--recordings", "mine/shiu.csv", "--no-control", "--json"
    ).json["scores"]
    row = cli("validate", "-c", "fw", "-o", "v", "--json").json["scoreboard"][0]
    assert (row["model"], row["numbers"]["yes"], row["numbers"]["no"]) == ("plain", 13, 88)
    assert row["numbers"]["hits"] == sum(each["hits"] for each in scores) > 0
    assert drosim.read_analysis("v/shiu-plain").kind == "score"
    assert cli("recordings", "shiu", "-c", "fw", "-o", "mine").status == 2


@pytest.mark.slow
def test_the_profiles_score_and_pass_as_the_docs_say(
    flywire, flyvis, door, public_recordings, tmp_path
):
    found = drosim.validate(flywire, profile="adult-2")
    page = (ROOT / "docs/reference/validation.md").read_text("utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    in_readme = 0
    for _, rows in pd.DataFrame(found.record["further_scores"]).groupby("title"):
        cells = [*rows["score"], *rows.iloc[-1][["held_out", "control"]]]
        assert f"| {' | '.join(cells)} |" in page
    for _, rows in found.scoreboard.groupby("data_set"):
        scores, last = " | ".join(rows["score"]), rows.iloc[-1]
        assert f"| {scores} | {last['held_out']} | {last['control']} |" in page
        assert pd.isna(last["ceiling"]) or f"| {last['ceiling']} |" in page
        in_readme += f"| {scores} | {last['held_out']} |" in readme
    assert in_readme == 6
    rows = [*found.record["table"], *found.record["relabelled"]]
    for check in {row["check"] for row in rows}:
        verdicts = {row["condition"]: row["verdict"] for row in rows if row["check"] == check}
        (line,) = (line for line in page.splitlines() if line.startswith(f"| {check} |"))
        assert line.endswith(f"| {verdicts['shuffled']} | {verdicts['relabelled']} |")
        assert ("**" in line) == (verdicts["plain"] == "FAIL")
    assert found.passed
    assert "Tuning maps" in drosim.report(found, tmp_path / "all.html").read_text("utf-8")


@pytest.mark.slow
def test_adult_1_still_passes_the_known_circuits(flywire, flyvis, door):
    circuits = [(read_circuit(path), "own") for path in checks.CIRCUITS]
    options = Options("auto", None, None, None, False)
    found = check_circuits(flywire, circuits, {"own": {"profile": "adult-1"}}, options)
    assert found.table["passed"].tolist() == [True] * 8
