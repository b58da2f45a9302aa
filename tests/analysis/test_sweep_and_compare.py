import hashlib

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import drosim
from drosim.connectome.shuffle import shuffled
from support.networks import chain, igniting, planted

KEYS = {"drive": {"in": 100, "brake": 0}, "duration": "200ms", "trials": 5}


def test_each_point_of_a_grid_equals_its_plain_run():
    fly = planted()
    vary = {"drive.in.rate": [40, 120], "drive.2.rate": np.array([0.0, 200.0]), "w_syn": [0.3]}
    analysis = drosim.sweep(fly, KEYS, vary=vary, readout={"motor": "out"})
    assert len(analysis.table) == 4
    for sugar, bitter, w_syn, readout, rate, spread, *_ in analysis.table.itertuples(index=False):
        plain = drosim.run(fly, KEYS, drive={"in": sugar, "brake": bitter}, model={"w_syn": w_syn})
        expected = plain.rates("out", by="type").iloc[0]
        assert (readout, rate, spread) == (
            "motor",
            *map(pytest.approx, expected[["rate", "rate_sd"]]),
        )
    assert analysis.trials["spikes_sha256"][-5:].tolist() == [t.spikes_sha256 for t in plain.trials]


def test_the_command_takes_ranges_times_selectors_and_none(cli, toy):
    rows = cli(
        "sweep", "sugar-100hz", "-c", "toy", "--vary", "rate=0:100:3", "--vary", "shuffle=none,7",
        "--vary", "duration=20ms", "--vary", "drive.neurons=LB3b,type:LB3c", "--json",
    ).json["table"]  # fmt: skip
    assert [row["drive.rate"] for row in rows[::4]] == [0, 50, 100]
    assert [row["shuffle"] for row in rows[:4]] == [None, None, 7, 7]


def test_long_ids_that_are_varied_stay_exact_in_json(cli, toy):
    ids = list(map(str, toy.select("MN9")))
    vary = f"drive.neurons={','.join(ids)}"
    rows = cli("sweep", "sugar-100hz", "-c", "toy", "--vary", vary, "--json").json["table"]
    assert [row["drive.neurons"] for row in rows] == ids


@pytest.mark.parametrize(
    ("vary", "said"),
    [
        ({}, "nothing to sweep"),
        ({"wsyn": [1]}, "Did you mean w_syn"),
        ({"trials": [1]}, "names no value of the experiment"),
        ({"rate": [1]}, "Name one of: drive.in.rate, drive.brake.rate"),
        ({"gain.factor": [1]}, r"Add a \[\[gain\]\]"),
        ({"drive.1.rat": [1]}, "unknown key 'rat'"),
        ({"drive.1.rate": [5, -1]}, "is not a rate"),
        ({"w_syn": []}, "must list different"),
        ({"w_syn": [1, 1.0]}, "must list different"),
        ({"w_syn": [1], "model.w_syn": [2]}, "twice"),
        ({"seed": range(1000), "kick": range(1000)}, "limit"),
    ],
)
def test_a_wrong_grid_is_refused_before_any_work(tmp_path, vary, said):
    with pytest.raises(drosim.InputError, match=said):
        drosim.sweep(planted(), KEYS, vary=vary, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_shuffle_keeps_degrees_signs_and_input_and_changes_partners(larva):
    graph = larva.graph
    pre = np.repeat(np.arange(larva.n_neurons), np.diff(graph.row_start))

    def by_target(wired):
        edges = pd.DataFrame({"post": wired.targets, "sign": graph.sign[pre], "n": wired.synapses})
        return edges.groupby(["post", "sign"])["n"].agg(["size", "sum"])

    control = shuffled(graph, graph.sign, 1)
    pairs = [set(zip(pre.tolist(), g.targets.tolist(), strict=True)) for g in (graph, control)]
    pd.testing.assert_frame_equal(by_target(control), by_target(graph))
    assert len(pairs[1]) == larva.n_edges
    assert not (control.targets == pre).any()
    assert len(pairs[0] & pairs[1]) < 0.1 * larva.n_edges
    assert not np.array_equal(shuffled(graph, graph.sign, 2).targets, control.targets)
    # Stored results depend on these very partners.
    assert hashlib.sha256(control.targets.tobytes()).hexdigest()[:16] == "b7ff9dcf62c26ce2"


def test_a_shuffled_run_is_recorded_and_repeats_on_any_back_end(tmp_path, backend):
    fly, keys = planted(), {**KEYS, "trials": 1, "duration": "40ms"}
    with pytest.warns(drosim.DrosimWarning, match="random control"):
        result = drosim.run(fly, keys, wiring={"shuffle": 0}, out=tmp_path / "r")
    assert result.trials[0].spikes_sha256 != drosim.run(fly, keys).trials[0].spikes_sha256
    assert drosim.verify(tmp_path / "r", connectome=fly, backend=backend)


def test_compare_gives_what_a_screen_gives(cli):
    fly = planted()
    drosim.run(fly, KEYS, out="a")
    drosim.run(fly, KEYS, silence="relay", out="b")
    outcome = cli("compare", "a", "b", "-o", "c")
    table = drosim.read_analysis("c").table.set_index("readout")
    screened = drosim.screen(fly, KEYS, silence_each=["relay"], readout="out").table.iloc[0]
    columns = ["effect", "ci_low", "ci_high", "p", "ratio"]
    assert table.index[0] == "out"
    assert table.loc["out", columns].tolist() == pytest.approx(screened[columns].tolist())
    tested = table[table["tested"]]
    assert tested["q"].tolist() == pytest.approx(stats.false_discovery_control(tested["p"]))
    assert pd.isna(table.loc["mute", "p"])
    assert table.loc["relay", "silenced"] == 4
    assert "out" in outcome.out
    assert cli("compare", "a", "b", "-o", "c").status == 2
    assert cli("compare", "a", "b", "--readout", "out", "-o", "c", "--force").status == 0


def test_compare_says_what_weakens_the_pairing_and_refuses_other_neurons():
    control = drosim.run(planted(), KEYS)
    other = drosim.run(planted(), KEYS, seed=1, trials=7, duration="100ms")
    said = " ".join(drosim.compare(control, other).record["warnings"])
    assert all(text in said for text in ("seeds differ", "first 5 trials", "durations differ"))
    with pytest.raises(drosim.InputError, match="different neurons"):
        drosim.compare(control, drosim.run(chain(), drive={"A": 9}))


@pytest.mark.parametrize("w_syn", [0.01, 0.275])
def test_calibrate_finds_where_activity_stops_dying_out_from_either_side(w_syn):
    fly, keys = igniting(), {"drive": {"in": 200}, "duration": "100ms", "trials": 3}
    answer = drosim.calibrate(fly, keys, model={"w_syn": w_syn}).record["calibration"]

    def persists(w_syn):
        drive = {"neurons": "in", "rate": 200, "stop": "100ms"}
        result = drosim.run(fly, keys, drive=drive, duration="400ms", model={"w_syn": w_syn})
        return any((trial.step >= 3000).any() for trial in result.trials)

    assert (persists(answer["w_syn"]), persists(answer["high"])) == (False, True)
    assert answer["w_syn"] < answer["high"] <= 1.01 * answer["w_syn"]
    assert answer["persistence_chance_below"] == pytest.approx(1 - 0.05 ** (1 / 3))


def test_with_a_third_of_the_synapses_calibrate_searches_upwards():
    keys = {"drive": {"in": 100}, "duration": "300ms", "trials": 6, "storm_threshold": 1e3}

    def rate(fly, **model):
        return drosim.run(fly, keys, model=model).rates("out", by="type")["rate"].item()

    target, sparse = rate(planted()), planted(scale=1 / 3)
    assert rate(sparse) < 0.05 * target
    assert "`drosim calibrate` finds one" in " ".join(drosim.run(sparse, keys).record["notes"])
    answer = drosim.calibrate(sparse, keys, readout="out", target=target).record["calibration"]
    assert answer["low"] < answer["w_syn"] < answer["high"]
    assert answer["w_syn"] == pytest.approx(3 * 0.275, rel=0.15)
    assert rate(sparse, w_syn=answer["w_syn"]) == pytest.approx(answer["rate"])
    assert answer["rate"] == pytest.approx(target, rel=0.05)


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ((), 1, "dies out even at w_syn = 70.4"),
        (("--readout", "MN9", "--target", 9000), 1, "stays short of 9000 Hz"),
        (("--readout", "sugar", "--target", 1), 1, "Is it driven itself?"),
        (("--target", 5), 2, "go together"),
        (("--readout", "MN9", "--target", 0), 2, "above 0 Hz"),
        (("--tolerance", 0), 2, "must be a share"),
        (("--w-syn", 0), 2, "w_syn above 0"),
        (("--readout", "relay", "--target", 40), 0, "gives 40 Hz"),
    ],
)
def test_the_calibrate_command(cli, toy, flags, status, said):
    outcome = cli("calibrate", "sugar-100hz", "-c", "toy", "--duration", "100ms", *flags)
    assert outcome.status == status
    assert said in outcome.err + outcome.out
