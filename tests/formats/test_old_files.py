"""Files that each format version wrote. They must open for ever, so never regenerate them."""

import shutil
import sys
from pathlib import Path

import pytest

import drosim
from drosim.engine.result import run_data
from drosim.experiment.upgrading import with_sense_fields
from support.processes import succeed


@pytest.fixture(params=["v1"])
def folder(request, monkeypatch, tmp_path_factory):
    path = Path(__file__).parent / request.param
    # A copy, since a run writes to its store's cache.
    home = shutil.copytree(path / "home", tmp_path_factory.mktemp("old") / "home")
    monkeypatch.setenv("DROSIM_HOME", str(home))
    return path


def test_the_store_opens_whole(folder):
    fly = drosim.load("toy")
    assert (fly.n_neurons, fly.n_synapses, fly.select("sugar").tolist()) == (411, 403, [10, 11])
    assert fly.find([10])["somaLocation"][0].tolist() == [1, 2, 3]


def test_the_result_opens_whole_and_repeats(folder):
    result = drosim.read_result(folder / "result")
    assert len(result.spikes) == sum(trial.n_spikes for trial in result.trials) > 0
    assert (len(result.voltage), len(result.trials[1].v)) == (600, 411)
    assert result.rates(by="type").loc["MN9", "rate"] > 0
    assert drosim.verify(folder / "result").passed


def test_the_analysis_opens_whole_and_its_command_finds_it_finished(folder, tmp_path):
    stored = drosim.read_analysis(folder / "screen")
    assert stored.table.loc[0, ["candidate", "readout"]].tolist() == ["relay", "MN9"]
    assert stored.trials["spikes_sha256"].str.len().eq(64).all()
    options = {"silence_each": ["relay", "GNG232"], "readout": "MN9", "trials": 2}
    copy = shutil.copytree(folder / "screen", tmp_path / "screen")
    assert drosim.screen("toy", "sugar-200hz", **options, out=copy).record == stored.record


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("unfinished-screen", {"silence_each": "type"}),
        (
            "unfinished-activation",
            {
                "activate_each": ["relay", "GNG232", "DNp01"],
                "rate": [50, 150],
                "vary": {"w_syn": [0.2, 0.3]},
            },
        ),
    ],
)
def test_an_unfinished_screen_is_resumed(folder, tmp_path, name, options):
    options = options | {"readout": "MN9", "trials": 3, "duration": "200ms"}
    copy = shutil.copytree(folder / name, tmp_path / name)
    resumed = drosim.screen("toy", "sugar-200hz", **options, out=copy)
    assert 3 < resumed.record["resumed_trials"] < resumed.record["simulated_trials"]
    fresh = drosim.screen("toy", "sugar-200hz", **options)
    assert resumed.table.equals(fresh.table)
    assert resumed.trials["spikes_sha256"].equals(fresh.trials["spikes_sha256"])


def test_a_program_of_that_release_prints_what_it_printed_then(folder, tmp_path):
    printed = succeed(sys.executable, folder / "program.py", cwd=tmp_path).out
    assert printed == (folder / "program.txt").read_text("utf-8")


def test_the_checkpoint_goes_on_as_its_experiment_does(folder):
    stretch = drosim.Simulation.resume(folder / "checkpoint").advance("20ms")
    whole = drosim.Simulation(experiment=folder / "experiment.toml")
    whole.set_current("DNp01", 20)
    whole.advance("10ms")
    assert stretch.spikes.equals(whole.advance("20ms").spikes)
    assert stretch.rate("DNp01") > 0


def test_a_checkpoint_keeps_its_adapted_eye_and_the_sound_that_is_playing(folder):
    """The senses' last bits may differ between machines, so this compares rates."""
    sim = drosim.Simulation.resume(folder / "checkpoint-senses")
    assert sim._controls.organs["eye"].rates(1000, 1)[0, 0] == pytest.approx(4 * (82 - 17), rel=0.1)
    stretch = sim.advance("150ms")
    assert stretch.rate("R1-R6") > 100
    assert stretch.rate("sugar") > 30


@pytest.mark.parametrize("name", ["result", "screen"])
def test_what_was_stored_can_be_reported(folder, tmp_path, name):
    assert "MN9" in drosim.report(folder / name, tmp_path / "report.html").read_text("utf-8")


def test_the_experiment_still_gives_its_result(folder):
    now, then = (
        drosim.run(experiment=folder / "experiment.toml"),
        drosim.read_result(folder / "result"),
    )
    for new, old in zip(now.trials, then.trials, strict=True):
        assert (new.spikes_sha256, new.state_sha256) == (old.spikes_sha256, old.state_sha256)


@pytest.mark.parametrize("name", ["screen-of-sets", "sweep", "robust", "calibration", "comparison"])
def test_each_kind_of_analysis_opens_whole_and_shows_itself(folder, tmp_path, name):
    stored = drosim.read_analysis(folder / name)
    assert min(len(stored.table), len(stored.trials), len(stored.plot().lines)) > 0
    assert "MN9" in drosim.report(stored, tmp_path / "r.html").read_text("utf-8")


def test_a_result_and_a_checkpoint_of_model_2_go_on_as_their_experiment_does(folder):
    result = drosim.read_result(folder / "result-model-2")
    assert len(result.learned) > 0
    assert drosim.verify(folder / "result-model-2").passed
    with pytest.warns(drosim.DrosimWarning, match="did not keep the release"):
        result.rates("GNG232")
    sim, whole = (
        drosim.Simulation.resume(folder / "checkpoint-model-2"),
        drosim.Simulation(experiment=folder / "model-2.toml"),
    )
    whole.advance(f"{sim.time}s")
    assert sim.advance("50ms").spikes.equals(whole.advance("50ms").spikes)


ODOUR = {
    "duration": "100ms",
    "storm_threshold": 1e4,
    "odour": {"table": {"DM1": 1}},
    "gain": {"relay": 1},
}


def test_a_bodys_run_repeats_with_the_totals_and_the_smoothing_that_it_had(folder, tmp_path):
    result = drosim.read_result(folder / "result-body")
    assert drosim.verify(result).passed
    again = drosim.run(experiment=run_data(result).request)
    assert again.trajectory.equals(result.trajectory)
    assert result.trajectory["heading"].iloc[-1] != 0
    with drosim.Simulation.resume(folder / "checkpoint-body") as sim:
        sim.advance("60ms")
        assert list(sim.pose) == result.trajectory.iloc[-1][["x", "y", "heading"]].tolist()
    assert "odour: the arena" in drosim.report(result, tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "flaw"),
    [("score", "too narrow"), ("fit", "too narrow"), ("sweep-of-latency", "Its latency counts")],
)
def test_an_answer_whose_meaning_has_changed_opens_and_says_so(folder, tmp_path, name, flaw):
    stored = drosim.read_analysis(folder / name)
    assert len(stored.table)
    assert flaw in drosim.report(stored, tmp_path / "r.html").read_text("utf-8")


def test_only_a_folder_whose_meaning_is_the_same_is_gone_on_with(folder, tmp_path):
    copy = shutil.copytree(folder / "unfinished-odour-sweep", tmp_path / "a")
    asked = {"vary": {"odour.strength": [0.5, 1]}, "trials": 4, "readout": "relay"}
    resumed = drosim.sweep("smeller", ODOUR, **asked, out=copy)
    assert resumed.record["resumed_trials"] > 0
    assert resumed.table.equals(drosim.sweep("smeller", ODOUR, **asked).table)
    copy = shutil.copytree(folder / "sweep-of-latency", tmp_path / "b")
    with pytest.raises(drosim.InputError, match="--force"):
        drosim.sweep(
            "smeller", ODOUR, vary={"seed": [1, 2]}, readout="relay", measure="latency", out=copy
        )


@pytest.mark.parametrize(
    ("origin", "fields"),
    [
        (
            "light: source = a, b.png, through = medulla",
            {"sense": "light", "credit": "filters of the light"},
        ),
        ("light: the arena, through = optic-lobe", {"of_body": "True", "credit": "graded network"}),
        ("odour: name = 1-hexanol", {"sense": "odour", "credit": "DoOR"}),
    ],
)
def test_an_old_drive_gets_the_fields_that_only_its_words_told(origin, fields):
    (drive,) = with_sense_fields({"drive": [{"origin": origin}]})["drive"]
    assert all(text in str(drive[key]) for key, text in fields.items())


def test_a_balanced_profile_is_still_at_its_rest_and_its_run_and_checkpoint_go_on(folder, tmp_path):
    stored = drosim.read_result(folder / "result-at-rest")
    assert drosim.verify(stored).passed
    keys = {"profile": folder / "balance/profile.toml", "drive": {"sugar": 100}}
    again = drosim.run("toy", **keys, duration="100ms")
    assert again.rates("MN9").equals(stored.rates("MN9"))
    assert "is_disturbed" not in again.record["experiment"]["rest"][0]
    whole = drosim.Simulation("toy", **keys)
    whole.advance("40ms")
    stretch = drosim.Simulation.resume(folder / "checkpoint-at-rest").advance("60ms")
    assert stretch.spikes.equals(whole.advance("60ms").spikes)
    assert "settled" in drosim.report(folder / "balance", tmp_path / "r.html").read_text("utf-8")


def test_a_stored_fit_predicts(folder):
    fit = drosim.read_analysis(folder / "fit")
    asked = fit.table[[*fit.record["key_columns"], "neurons"]].drop_duplicates()
    found = drosim.predict(folder / "fit", asked, sets=40).table
    then = fit.table.loc[asked.index, "predicted"]
    # The stored ones are of one trial, in which a spike is 5 Hz.
    assert found["predicted"].tolist() == pytest.approx(then.tolist(), abs=10)


def test_a_design_a_prediction_and_the_run_of_a_part_open_whole(folder, tmp_path):
    design, prediction = (drosim.read_analysis(folder / name) for name in ("design", "prediction"))
    assert design.table["members"].tolist() == ["LB3b + LB3c", "LB3c", "LB3b"]
    assert set(design.hits["candidate"]) == {"LB3b", "LB3c"}
    assert (len(prediction.table), prediction.ranking["rank"].tolist()) == (2, [1, 2])
    for name, stored in (("d", design), ("p", prediction)):
        assert "relay" in drosim.report(stored, tmp_path / f"{name}.html").read_text("utf-8")
    assert drosim.verify(folder / "result-of-a-part").passed
