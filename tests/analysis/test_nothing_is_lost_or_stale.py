"""Only the same request is replaced without force, and every file counts by its content."""

import shutil
from pathlib import Path

import pytest

import drosim
from drosim.base import downloads
from drosim.engine.result import run_data
from support import labs
from support.networks import small_eye
from support.smeller import KEYS, smeller

CIRCUIT = """
name = "Relay"
known = "Sugar reaches MN9"
measured = "{{ on.mn9[0] }}"
passes = "on.mn9 > 5"
experiment = { duration = "100ms", drive = { sugar = 300 } }
readouts = { mn9 = "MN9" }
cases = { on = [{}] }
"""
VALIDATE = ("validate", "-c", "toy", "--circuit", "own.toml", "--no-scoreboard")
ARENA = """
import drosim
class Stripes(drosim.Arena):
    def odours(self, pose, seconds):
        return {"response": (1, 0)}
"""


@pytest.fixture(autouse=True)
def own_circuit(cli, toy):
    Path("own.toml").write_text(CIRCUIT)


def content_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("folder", "out"), [("runs/circuits", "runs"), ("v.unfinished/circuits", "v.html")]
)
def test_validate_leaves_another_analysis_alone(cli, folder, out):
    drosim.sweep("toy", "sugar-100hz", vary={"seed": [1]}, out=folder)
    before = content_of(folder)
    outcome = cli(*VALIDATE, "-o", out)
    assert (outcome.status, "--force" in outcome.err) == (2, True)
    assert content_of(folder) == before
    assert cli(*VALIDATE, "-o", out, "--force").status == 0


def test_validate_clears_only_its_own_unfinished_work(cli):
    drosim.sweep("toy", "sugar-100hz", vary={"seed": [1]}, out="validation.unfinished/mine")
    assert cli(*VALIDATE).status == 0
    assert [path.name for path in Path("validation.unfinished").iterdir()] == ["mine"]


@pytest.mark.parametrize("out", ["validation.html", "folder"])
def test_validate_replaces_only_the_report_of_the_same_request(cli, out):
    Path("p.toml").write_text("[model]\nw_syn = 0.3\n")
    assert [cli(*VALIDATE, "-o", out, "--profile", "p.toml").status for _ in range(2)] == [0, 0]
    before = content_of(".")
    assert cli(*VALIDATE, "-o", out).status == 2
    assert content_of(".") == before
    Path("p.toml").write_text("[model]\nw_syn = 0.4\n")
    assert cli(*VALIDATE, "-o", out, "--profile", "p.toml").status == 2


@pytest.mark.parametrize("name", ["checks.parquet", "analysis.json"])
def test_force_makes_a_damaged_part_again(cli, name):
    cli(*VALIDATE, "-o", "v")
    Path("v/circuits", name).write_text("?")
    assert "damaged" in cli(*VALIDATE, "-o", "v").err
    assert cli(*VALIDATE, "-o", "v", "--force").status == 0
    assert len(drosim.read_analysis("v/circuits").table)


def test_a_report_replaces_only_one_of_the_same_source():
    first, second = (
        drosim.run("toy", "sugar-100hz", seed=seed, duration="10ms") for seed in (1, 2)
    )
    for _ in range(2):
        drosim.report(first, "r.html")
    with pytest.raises(drosim.InputError, match="--force"):
        drosim.report(second, "r.html")


def test_a_sweep_is_stale_once_its_noses_table_has_changed():
    def sweep():
        keys = {**KEYS, "duration": "50ms", "body": {**KEYS["body"], "nose": {"table": "o.csv"}}}
        return drosim.sweep(smeller(), keys, vary={"seed": [1]}, readout="body.turning", out="s")

    Path("o.csv").write_text("glomerulus,response\nDM1,1\n")
    assert sweep().table.equals(sweep().table)
    Path("o.csv").write_text("glomerulus,response\nDM1,0\n")
    with pytest.raises(drosim.InputError, match="another experiment"):
        sweep()


def test_an_eyes_checkpoint_counts_by_its_content(flyvis):
    (stored,) = (p for p in downloads.folder_of("flyvis").iterdir() if p.suffix != ".json")
    shutil.copy(stored, "mine")
    keys = {"duration": "10ms", "body": {"eye": {"checkpoint": "mine"}}, "arena": {"drum": 0}}
    result = drosim.run(small_eye(), keys, out="r")
    Path("mine").write_bytes(stored.read_bytes() + b"\0")
    with pytest.raises(drosim.InputError, match="file of its eye has changed"):
        drosim.screen(small_eye(), run_data(result).request, silence_each=["wide"], readout="wide")


def test_a_film_says_whose_code_it_runs_and_never_runs_an_edited_file():
    Path("own.py").write_text(ARENA)
    drosim.run(
        smeller(), {**KEYS, "duration": "40ms", "arena": {"kind": "own.py:Stripes"}}, out="r"
    )
    with pytest.warns(drosim.DrosimWarning, match="own.py:Stripes, which is now run"):
        drosim.film("r", "a.gif")
    Path("own.py").write_text(ARENA + "open('ran', 'w').close()")
    with pytest.raises(drosim.InputError, match="has been edited"):
        drosim.film("r", "b.gif")
    assert not Path("ran").exists()


@pytest.fixture
def fit():
    fly, start = labs.small_fly(), {**labs.with_factors(ax=2, y=0.7), "model": {"w_syn": 0.3}}
    table = labs.recorded(fly, labs.EXPERIMENT, flies=2)
    free = {"ax.factor": (0.3, 3), "gain.Y.factor": (0.3, 3), "w_syn": (0.2, 0.4)}
    return (
        fly,
        start,
        drosim.fit(fly, start, recordings=table, free=free, rounds=0, control=False, out="f"),
    )


def test_an_edited_fitted_file_is_said_and_kept(fit):
    with Path("f/fitted.toml").open("a") as file:
        file.write("# from the March flies\n")
    with pytest.warns(drosim.DrosimWarning, match="fitted.toml has been edited"):
        assert "has been edited" in drosim.report("f").read_text("utf-8")
    with pytest.raises(drosim.InputError, match="fitted.toml, which --force would destroy"):
        drosim.sweep("toy", "sugar-100hz", vary={"seed": [1]}, out="f", force=True)


def test_a_fits_profile_gives_the_fitted_values_with_any_experiment(fit):
    fly, start, found = fit
    drive = {"A": 80, "B": 50}
    wanted = drosim.run(fly, found.fitted, drive=drive).trials[0].spikes_sha256
    assert wanted != drosim.run(fly, start, drive=drive).trials[0].spikes_sha256
    for keys in (start, found.fitted, {"duration": "300ms"}):
        result = drosim.run(fly, keys, drive=drive, profile="f/profile.toml")
        assert result.trials[0].spikes_sha256 == wanted
    with pytest.warns(drosim.DrosimWarning, match="the two factors multiply"):
        drosim.run(fly, labs.with_factors(ax=1.5), drive=drive, profile="f/profile.toml")
