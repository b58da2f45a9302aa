"""Files that each format version wrote. They must open for ever, so never regenerate them."""

from pathlib import Path

import pytest

import drosim


@pytest.fixture(params=["v1"])
def folder(request, monkeypatch):
    path = Path(__file__).parent / request.param
    monkeypatch.setenv("DROSIM_HOME", str(path / "home"))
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


def test_the_experiment_still_gives_its_result(folder):
    now, then = (
        drosim.run(experiment=folder / "experiment.toml"),
        drosim.read_result(folder / "result"),
    )
    for new, old in zip(now.trials, then.trials, strict=True):
        assert (new.spikes_sha256, new.state_sha256) == (old.spikes_sha256, old.state_sha256)
