import json
import shutil

import numpy as np
import pandas as pd
import pytest

import drosim
from drosim.backends.cpu import CpuBatch
from drosim.connectome import store
from drosim.models import constants
from drosim.models.stimulus import Activity
from support.networks import chain, toy_connectome
from support.random_cases import random_experiment, random_network

ARRAYS = ["step", "neuron_idx", "counts", "v", "g"]


@pytest.fixture
def saved(toy, tmp_path):
    keys = {"duration": "200ms", "trials": 2, "state": True, "out": tmp_path / "out"}
    drosim.run(toy, "sugar-200hz", **keys)
    return tmp_path / "out"


@pytest.mark.parametrize("seed", range(25))
def test_any_result_repeats_from_its_record_alone(seed, tmp_path):
    rng = np.random.default_rng(seed)
    fly = random_network(rng)
    result = drosim.run(fly, random_experiment(rng, fly), out=tmp_path / "out")
    assert drosim.verify(tmp_path / "out", connectome=fly).passed
    assert drosim.read_result(tmp_path / "out").record == result.record


def test_it_shows_each_array_on_both_sides(cli, saved):
    text, document = cli("verify", saved), cli("verify", saved, "--json")
    assert (text.status, document.status, document.json["passed"]) == (0, 0, True)
    assert text.out.count("float32[411]") == 8
    assert text.out.count("wall seconds") == 2
    for trial in document.json["trials"]:
        assert list(trial["arrays"]) == ARRAYS
        form = {"dtype": "int32", "shape": [411]}
        assert trial["arrays"]["counts"] == {"equal": True, "expected": form, "actual": form}
        assert min(trial["expected"]["seconds"], trial["actual"]["seconds"]) > 0


def test_state_that_was_not_kept_is_not_called_equal(cli, toy):
    cli("run", "sugar-100hz", "-c", "toy", "-o", "out")
    assert cli("verify", "out", "--json").json["trials"][0]["arrays"]["v"]["equal"] is None
    assert "not kept" in cli("verify", "out").out


@pytest.mark.parametrize("row", [0, 30, -1])
def test_a_missing_spike_is_named_by_step_and_neuron(cli, saved, row):
    spikes = pd.read_parquet(saved / "spikes.parquet")
    trial, step, neuron = (int(spikes[name].iloc[row]) for name in ("trial", "step", "id"))
    spikes.drop(spikes.index[row]).to_parquet(saved / "spikes.parquet", index=False)
    outcome = cli("verify", saved)
    assert outcome.status == 1
    assert f"First difference in step {step}, neuron {neuron} " in outcome.out
    trials = cli("verify", saved, "--json").json["trials"]
    assert [entry["equal"] for entry in trials] == [number != trial for number in range(2)]


def test_one_bit_of_the_final_state_is_noticed(saved):
    state = pd.read_parquet(saved / "state.parquet")
    state.loc[3, "v"] = np.nextafter(state.loc[3, "v"], np.float32(0))
    state.to_parquet(saved / "state.parquet", index=False)
    first = drosim.verify(saved).trials[0]["first_difference"]
    assert (first["what"], first["id"]) == ("the final v", "30")


def test_a_changed_digest_or_table_of_rates_fails(saved):
    shutil.copytree(saved, other := saved.with_name("other"))
    record = json.loads((saved / "run.json").read_text())
    record["trials"][1]["spikes_sha256"] = "0" * 64
    (saved / "run.json").write_text(json.dumps(record))
    assert not drosim.verify(saved)
    (other / "rates.parquet").write_bytes(b"")
    outcome = drosim.verify(other)
    assert (outcome.passed, outcome.changed_files) == (False, ["rates.parquet"])


def test_a_faulty_back_end_is_caught_against_the_reference(cli, toy, monkeypatch):
    assert cli("verify", "sugar-100hz", "-c", "toy").status == 0
    advance = CpuBatch.advance

    def a_step_late(self, stimuli):
        activity = advance(self, stimuli)[0]
        return {0: Activity(activity.step + 1, activity.neuron, activity.trace)}

    monkeypatch.setattr(CpuBatch, "advance", a_step_late)
    outcome = cli("verify", "sugar-100hz", "-c", "toy")
    assert outcome.status == 1
    assert "a spike on the expected side only" in outcome.out


def test_a_repeat_uses_the_stored_constants_and_not_its_own_exp(saved, monkeypatch):
    exp = constants.rounded_exp
    monkeypatch.setattr(constants, "rounded_exp", lambda power: exp(power) * (1 - 1e-6))
    assert drosim.verify(saved, backend="reference").passed


def test_the_connectome_is_found_by_content_not_by_name(saved, empty_home):
    impostor, renamed = chain(), toy_connectome()
    impostor.name, renamed.name = "toy", "renamed"
    store.save(impostor)
    with pytest.raises(drosim.InputError, match="content hash"):
        drosim.verify(saved)
    store.save(renamed)
    assert drosim.verify(saved).connectome == "renamed"


def test_nothing_compared_is_never_a_pass(cli, toy):
    assert "none of the groups" in cli("verify", "-c", "toy").err
    assert cli("verify", "sugar-100hz", "-c", "toy", "--backend", "reference").status == 2


@pytest.mark.slow
def test_the_five_sensory_trials_pass_on_the_standin(cli, standin):
    outcome = cli("verify", "-c", "standin", "--json")
    assert (outcome.status, outcome.json["synthetic"], len(outcome.json["trials"])) == (0, True, 5)
    for trial in outcome.json["trials"]:
        assert [trial["arrays"][name]["equal"] for name in ARRAYS] == [True] * 5


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_result_itself_can_be_verified(tmp_path, in_folder):
    result = drosim.run(chain(), drive={"A": 100}, out=tmp_path / "r" if in_folder else None)
    assert drosim.verify(result).passed
    with pytest.raises(drosim.InputError, match="is not an experiment"):
        drosim.verify(result.trials)
