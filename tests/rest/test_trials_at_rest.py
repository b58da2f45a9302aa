"""[[rest]]: each cell's values, trials that begin at rest, and responses as changes from it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drosim
from support.networks import connectome

SIZE = 60


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def fly():
    rng = np.random.default_rng(0)
    edges = np.column_stack([rng.integers(0, SIZE, (400, 2)), rng.integers(1, 25, 400)])
    types = [f"T{n // 6}" for n in range(SIZE)]
    return connectome(range(SIZE), edges, sign=rng.choice([1, -1], SIZE), type=types)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    cells = np.arange(3, SIZE)
    mv, gain = rng.integers(-8, 12, len(cells)) / 4, rng.integers(4, 9, len(cells)) / 8
    return pd.DataFrame({"id": cells, "mv": mv, "gain": gain, "rate": 3.0})


def keys_with(table, **more):
    rest = {"table": table, "noise": 4, "settle": "36ms"}
    return {"rest": rest, "duration": "100ms", "storm_threshold": 1e4, **more}


def stimuli(later):
    def ms(time):
        return f"{time + later}ms"

    return {
        "drive": [
            {"neurons": "T1", "rate": 80, "start": ms(0), "stop": ms(70)},
            {"neurons": "T2", "times": [ms(0), ms(33)]},
        ],
        "silence": [{"neurons": "T3", "start": ms(0)}],
        "current": [{"neurons": "T0,T4", "mv": 3, "start": ms(20)}],
        "record": {"voltage": "T4"},
    }


def test_a_trial_is_the_plain_model_with_every_input_later_by_the_settling(fly, table, backend):
    found = drosim.run(fly, keys_with(table, **stimuli(0)), trials=2, backend=backend)
    later = stimuli(36)
    own = table.set_index("id")
    later["current"][:0] = [{"neurons": [cell], "mv": mv} for cell, mv in own["mv"].items()]
    plain = drosim.run(
        fly,
        later,
        cells={"neurons": table["id"], "noise": 4},
        gain=[{"neurons": [cell], "factor": gain} for cell, gain in own["gain"].items()],
        duration="136ms",
        trials=2,
        storm_threshold=1e4,
    )
    for ours, theirs in zip(found.trials, plain.trials, strict=True):
        kept = theirs.step >= 360
        assert 0 < (~kept).sum() < kept.sum()
        assert ours.step.tolist() == (theirs.step[kept] - 360).tolist()
        assert ours.neuron_idx.tolist() == theirs.neuron_idx[kept].tolist()
        assert ours.n_spikes == ours.counts.sum() == kept.sum()
    assert [t["n_active"] for t in found.record["trials"]] == [
        len(set(trial.neuron_idx)) for trial in found.trials
    ]
    volts = plain.voltage
    assert found.voltage["v"].tolist() == volts[volts["time"] >= 0.036]["v"].tolist()


def test_a_result_holds_the_table_and_repeats_without_its_file(fly, table):
    table.to_csv("cells.csv", index=False)
    first = drosim.run(fly, keys_with("cells.csv", **stimuli(0)), out="run")
    Path("cells.csv").unlink()
    assert drosim.verify("run", connectome=fly).passed
    stored = drosim.read_result("run")
    pd.testing.assert_frame_equal(stored.rates(by="type"), first.rates(by="type"))
    rates = stored.rates().reset_index().set_index("id").sort_index()
    assert rates["baseline"].tolist() == [0] * 3 + [3] * (SIZE - 3)
    assert (rates["change"] == rates["rate"] - rates["baseline"]).all()


def test_a_simulation_begins_at_rest_and_keeps_it_through_forks_and_checkpoints(fly, table):
    keys = keys_with(table, drive={"T1": 80})
    (whole,) = drosim.run(fly, keys, current={"neurons": "T0", "mv": 5, "start": "50ms"}).trials
    sim = drosim.Simulation(fly, keys)
    parts = [sim.advance("50ms")]
    sim.set_current("T0", 5)  # on top of what keeps them at rest
    sim = sim.fork()
    parts.append(sim.advance("20ms"))
    sim.save("checkpoint")
    sim = drosim.Simulation.resume("checkpoint", fly)
    assert sim.time == 0.07
    parts.append(sim.advance("30ms"))
    assert np.concatenate([part.step for part in parts]).tolist() == whole.step.tolist()


def test_a_relabelled_brain_takes_its_rest_along(fly, table):
    own = table.assign(rate=table["id"].astype(float), mv=np.where(table["id"] == 9, 30, -30))
    result = drosim.run(fly, keys_with(own), wiring={"relabel": 2}, out="run")
    for each in (result, drosim.read_result("run")):
        busiest = each.rates().reset_index().iloc[0]
        assert busiest["id"] != 9
        assert busiest["baseline"] == 9


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda t: t.drop(columns="rate"), "has no column rate"),
        (lambda t: pd.concat([t, t[:1]]), "neuron 3 more than once"),
        (lambda t: t.assign(id=t["id"] + 5), "IDs are not in test"),
        (lambda t: t.assign(gain=-1.0), "column gain: -1.0 is not from 0"),
        (lambda t: t.assign(mv=np.nan), "column mv: an empty cell is not a number"),
        (lambda t: t[:0], "no cells"),
        (lambda t: "gone.parquet", "move or copy the whole folder"),
        (lambda t: 3, "neither a file nor a data frame"),
    ],
)
def test_a_wrong_table_is_refused(fly, table, change, said):
    with pytest.raises(drosim.InputError, match=said):
        drosim.run(fly, keys_with(change(table)))


def test_a_second_rest_is_refused(fly, table):
    with pytest.raises(drosim.InputError, match=r"one \[\[rest\]\]"):
        drosim.run(fly, keys_with(table), profile={"rest": {"table": table}})


def test_dff_and_change_are_from_the_time_before_a_later_stimulus():
    fly = connectome([1, 2], [(1, 2, 60)], sign=[-1, 1], type=["brake", "tonic"])
    drive = {"neurons": "brake", "rate": 300, "start": "1s"}
    result = drosim.run(fly, current={"tonic": 12}, drive=drive, duration="3s")
    before = result.rates("tonic", start="50ms", stop="1s")["rate"].item()
    late = {"start": "2.5s"}
    assert result.measure("tonic", measure="change", **late)["value"].item() == -before < -40
    trace = result.dff("tonic", indicator="GCaMP6f", bin="100ms").set_index("time")["dff"]
    assert trace[:1.0].abs().max() < 0.06
    assert -0.8 < trace[3.0] < -0.5
    mean = result.measure("tonic", measure="dff", **late)["value"].item()
    assert mean == pytest.approx(trace[2.5:].mean(), abs=0.002)
