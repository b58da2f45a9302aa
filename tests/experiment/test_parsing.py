import numpy as np
import pandas as pd
import pytest

import drosim
from support.networks import chain

EXAMPLE = """
connectome = "toy"
duration = "0.25s"
trials = 2
seed = 3

[model]
w_syn = 0.18  # µV would be too little

[wiring]
signs = { dopamine = 1 }

[[drive]]
neurons = "sugar and side:R"
rate = 100
start = "100ms"

[[drive]]
neurons = "file:ids.txt"
table = "rates.csv"
every = "10ms"

[[silence]]
neurons = [30]

[[current]]
neurons = "type:DNp0*"
mv = 8.0

[[gain]]
neurons = "MN9"
factor = 0.25

[[pathway]]
from = "sign:-1"
to = "all"
factor = 0.5

[record]
voltage = "MN9"
"""


def digest(fly, **keys):
    return drosim.run(fly, duration="100ms", **keys).trials[0].spikes_sha256


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_its_paths_from_its_own_folder_and_options_override_it(
    toy, tmp_path, encoding
):
    (tmp_path / "ids.txt").write_text("10\n11\n")
    (tmp_path / "rates.csv").write_text("side:R,10\n5,500\n7,0\n")
    (tmp_path / "x.toml").write_text(EXAMPLE, encoding, newline="\r\n")
    result = drosim.run(experiment=tmp_path / "x.toml", seed=0, model={"kick": 60})
    experiment = result.record["experiment"]
    assert (experiment["duration"], experiment["trials"], experiment["seed"]) == ("250ms", 2, 0)
    assert (experiment["model"]["w_syn"], experiment["model"]["kick"]) == (0.18, 60)
    assert experiment["drive"][0]["neurons"] == ["11"]
    assert experiment["drive"][1]["channels"][1] == ["10"]
    assert experiment["current"][0]["neurons"] == ["40", "41"]


@pytest.mark.parametrize(
    "drive",
    [
        {"sugar": 100},
        {10: 100, "LB3c": np.float32(100)},
        {(10, 11): 100},
        {"neurons": ["11", "10", "10"], "rate": 100},
        [{"neurons": np.array([10.0, 11.0]), "rate": 100}],
        {
            "neurons": pd.Series([10, 11]),
            "table": pd.DataFrame({"LB3b": [100], 11: [100]}),
            "every": "1s",
        },
        {"neurons": "sugar", "table": [[100, 100]], "channels": ["side:L", [11]], "every": "1s"},
    ],
)
def test_every_way_to_write_one_drive_gives_one_result(toy, drive):
    assert digest(toy, drive=drive) == digest(toy, experiment="sugar-100hz")


@pytest.mark.parametrize(
    "silence", [20, "20", [20], ["20"], ["relay"], np.int64([20]), {"neurons": 20}]
)
def test_every_way_to_write_one_silencing_gives_one_result(toy, silence):
    assert digest(toy, drive={"sugar": 300}, silence=silence) == digest(
        toy, drive={"sugar": 300}, silence="relay"
    )


def drive(**keys):
    return {"drive": [{"neurons": "sugar", **keys}]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"trails": 3}, "unknown key 'trails'. Did you mean trials"),
        ({"format": 2}, "newer drosim"),
        ({"duration": 100}, "duration = 100 is not a time with a unit"),
        ({"duration": "100"}, "not a time with a unit"),
        ({"duration": "1 fortnight"}, "not a time with a unit"),
        ({"duration": "-1s"}, "must lie between"),
        ({"duration": "0.01ms"}, "is 0 steps"),
        ({"duration": "1e6s"}, "1 to 2,000,000,000"),
        ({"trials": 0}, "trials = 0 must be a whole number from 1"),
        ({"trials": 2**24 + 1}, "to 16,777,216"),
        ({"trials": True}, "whole number"),
        ({"seed": -1}, "seed = -1"),
        ({"seed": 2**64}, "seed"),
        ({"seed": 1.5}, "whole number"),
        ({"storm_threshold": -1}, "negative"),
        ({"model": 3}, "model: 3 is not a table"),
        ({"model": {"wsyn": 1}}, "Did you mean w_syn"),
        ({"model": {"w_syn": float("nan")}}, "w_syn = nan is not a number"),
        ({"model": {"w_syn": float("inf")}}, "limit"),
        ({"model": {"w_syn": 10**400}}, "limit"),
        ({"model": {"dt": 0}}, "dt = 0 must lie"),
        ({"model": {"delay": 0.04}}, "delay = 0.04 ms must come to between 1"),
        ({"model": {"refractory": -1}}, "refractory = -1"),
        ({"wiring": {"signs": {"gaba": 2}}}, "from -1 to 1"),
        ({"wiring": {"signs": {"gabba": 1}}}, "Did you mean gaba"),
        ({"wiring": {"min_synapses": 1.5}}, "whole number"),
        ({"drive": "sugar"}, "drive 1: 'sugar' is not a table"),
        ({"drive": [{"rate": 1}]}, "the key neurons is missing"),
        (drive(), "exactly one of rate, times, table"),
        (drive(rate=1, times=["1ms"]), "it has rate and times"),
        (drive(rate=-1), "rate = -1 is not a rate"),
        (drive(rate="100Hz"), "without the unit"),
        (drive(rate=12000), "drive 1: rate = 12000 is above 10000 Hz"),
        (drive(rate=1, start="2ms", stop="1ms"), "stop = '1ms' is before start"),
        (drive(rate=1, every="1ms"), "belongs to a table"),
        (drive(rate=1, neurons=[]), "names no neuron"),
        (drive(rate=1, neurons=[1.5]), "1.5 is not an ID"),
        (drive(rate=1, neurons=[7.205759406274995e17]), "rounds long IDs"),
        (drive(times=[10]), "times = 10 is not a time"),
        (drive(table=[1]), "the key every is missing"),
        (drive(table=[1], every="0.01ms"), "less than one step"),
        (drive(table=[], every="1ms"), "must hold numbers"),
        (drive(table=[[1], [1, 2]], every="1ms"), "different lengths"),
        (drive(table=[1, np.nan], every="1ms"), "data row 2, channel 1: nan is not a rate"),
        (drive(table=[[1, 1e9]], every="1ms"), "channel 2: 1e\\+09 is above"),
        (drive(table=[[1, 2, 3]], every="1ms"), "3 columns for 2 neurons"),
        (drive(table=[[1, 2]], channels=["sugar", "LB3b"], every="1ms"), "neuron 10 is in 2"),
        (drive(table=[[1]], channels=["LB3b"], every="1ms"), "neuron 11 is in 0"),
        (drive(table="nowhere.csv", every="1ms"), "nowhere.csv does not exist"),
        ({"current": {"neurons": "MN9", "table": [np.inf], "every": "1ms"}}, "inf is not a number"),
        ({"gain": [{"neurons": "all", "factor": 1e6}] * 60}, "w_syn times the gains"),
        ({"pathway": [{"from": "all", "to": "all", "factor": 1e6}] * 60}, "pathways make an edge"),
        ({"pathway": {"from": "all", "factor": 1}}, "the key to is missing"),
        ({"record": {"voltage": "all"}, "duration": "1000s"}, "voltage values"),
        ({"record": {"state": "yes"}}, "true or false"),
    ],
)
def test_wrong_input_is_named_and_nothing_is_written(toy, tmp_path, keys, message):
    with pytest.raises(drosim.InputError, match=message):
        drosim.run(toy, keys, out=tmp_path / "runs/out")
    assert list(tmp_path.iterdir()) == []


def test_signs_need_transmitters():
    with pytest.raises(drosim.InputError, match="no transmitters"):
        drosim.run(chain(), wiring={"signs": {"gaba": 1}})


def test_any_value_in_any_place_runs_or_is_refused_as_wrong_input(toy):
    odd = [
        True,
        -1,
        0.5,
        "",
        "x",
        "1ms",
        [],
        [[]],
        ["x"],
        {},
        {"x": 1},
        {1: 2},
        np.zeros((2, 2)),
        b"x",
    ]
    entry = {
        "neurons": "sugar",
        "table": [[1, 2]],
        "channels": [10, 11],
        "every": "1ms",
        "start": "0ms",
    }
    sections = {
        "drive": entry,
        "silence": {"neurons": "MN9", "stop": "1ms"},
        "pathway": {"from": "all", "to": "all", "factor": 1},
        "wiring": {"signs": {}, "min_synapses": 1},
        "record": {"voltage": "MN9", "state": True},
        "model": {"dt": 0.1, "kick": 1},
    }
    outcomes = set()
    for value in odd:
        cases = [
            {key: value} for key in (*sections, "current", "gain", "format", "seed", "duration")
        ]
        cases += [{name: {**keys, key: value}} for name, keys in sections.items() for key in keys]
        for case in cases:
            try:
                outcomes.add(type(drosim.run(toy, {"duration": "1ms", **case})))
            except drosim.InputError as error:
                outcomes.add(type(error))
    assert outcomes == {drosim.Result, drosim.InputError}
