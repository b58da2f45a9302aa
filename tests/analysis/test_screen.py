from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import drosim
from drosim.analysis import worker
from drosim.analysis.statistics import PairedSums, paired_test
from drosim.connectome import store
from support.networks import chain, igniting, planted

KEYS = {"drive": {"in": 100}, "duration": "300ms", "trials": 8}


@pytest.fixture(scope="module")
def fly(shared_home):
    if not store.has("planted"):
        store.save(planted())
    return planted()


def screen(fly, **options):
    return drosim.screen(fly, **{"readout": "out", "silence_each": "type", **KEYS, **options})


def digests(analysis, candidate):
    """A trial that was not simulated is the control's."""
    rows = analysis.trials.drop_duplicates(["candidate", "trial"]).set_index("trial")
    own = rows.loc[rows["candidate"] == candidate, "spikes_sha256"]
    return own.combine_first(rows.loc[rows["candidate"].isna(), "spikes_sha256"]).tolist()


@pytest.mark.parametrize("w_syn", [0.275, 0.9], ids=["quiet", "storm"])
def test_on_the_real_larva_a_screen_equals_plain_runs_spike_for_spike(larva, w_syn):
    keys = {
        "drive": {"olfactory": 100},
        "duration": "250ms",
        "trials": 2,
        "model": {"w_syn": w_syn},
    }
    analysis = drosim.screen(larva, keys, silence_each="superclass", readout="superclass:PN")
    control = drosim.run(larva, keys).rates("superclass:PN", by="superclass")["rate"].item()
    for row in analysis.table.itertuples():
        plain = drosim.run(larva, keys, silence=f'superclass:"{row.candidate}"')
        assert digests(analysis, row.candidate) == [t.spikes_sha256 for t in plain.trials]
        rate = plain.rates("superclass:PN", by="superclass")["rate"].item()
        assert row.effect == pytest.approx(rate - control, abs=1e-9)
    assert analysis.stormed == (w_syn > 0.5)


def test_forks_are_used_and_give_the_bytes_of_plain_runs(fly, backend, monkeypatch):
    forks, real = [], worker._ThreadBatch._start_at_fork
    monkeypatch.setattr(
        worker._ThreadBatch, "_start_at_fork", lambda *a: forks.append(real(*a)) or forks[-1]
    )
    # Equal time constants keep the engine dense, which is where a fork pays.
    keys = {**KEYS, "trials": 2, "duration": "50ms", "model": {"tau_synapse": 20, "w_syn": 0.1}}
    keys["silence"] = {"neurons": "brake", "start": "30ms"}
    names = ["in", "relay", "brake", "mute", "bystander03", "bystander07"]
    analysis = screen(fly, **keys, silence_each=names, backend=backend)
    for name in names:
        plain = drosim.run(fly, keys, silence=[keys["silence"], name])
        assert digests(analysis, name) == [t.spikes_sha256 for t in plain.trials]
    assert (len(set(forks)) > 2) == (backend != "cuda")


def test_it_finds_the_planted_pathway_and_nothing_else(fly):
    analysis = screen(fly, storm_threshold=1e3)
    assert "1 neurons have no type" in " ".join(analysis.record["notes"])
    table = analysis.table.set_index("candidate")
    assert set(table.index[:3]) == set(table.index[table["q"] < 0.05]) == {"in", "relay", "brake"}
    assert table.loc["brake", "ci_low"] > 0 > table.loc["relay", "ci_high"]
    assert table.loc["relay", "ratio"] == 0
    assert table.loc["bystander00", ["effect", "p"]].tolist() == [0, 1]
    assert table.loc["mute", "effect"] == 0
    assert table.loc["mute", ["p", "q"]].isna().all()
    assert "mute" not in analysis.trials["candidate"].tolist()
    assert table.index[table["in_readout"]].tolist() == ["out"]
    rates = analysis.trials.fillna({"candidate": ""}).groupby("candidate")["rate"]
    test = stats.ttest_rel(rates.get_group("brake"), rates.get_group(""))
    low, high = test.confidence_interval()
    assert table.loc["brake", "effect"] == pytest.approx((low + high) / 2)
    assert table.loc["brake", "ci_low"] <= low
    assert test.pvalue <= table.loc["brake", "p"] < 1e-4


def test_with_no_true_effect_the_false_discovery_rate_holds():
    rng = np.random.default_rng(0)

    def finds_any(shift):
        control = rng.poisson(40, 10).astype(float)
        changed = rng.poisson(40 + shift, (60, 10)).astype(float)
        sums = PairedSums.zeros(60, 10)
        sums.add_differences(np.repeat(np.arange(60), 10), (changed - control).ravel())
        return (paired_test(sums, 1, np.ones(60, bool)).q < 0.05).any()

    assert sum(finds_any(0) for _ in range(600)) <= stats.binom.ppf(0.99, 600, 0.05)
    assert sum(finds_any(15) for _ in range(50)) > 45


def test_simulated_noise_alone_is_seldom_called_a_discovery(fly):
    """Two seeds of one experiment differ in every type, and in none on average."""
    runs = [drosim.run(fly, KEYS, duration="100ms", seed=seed) for seed in range(80)]
    tables = [drosim.compare(a, b).table for a, b in zip(runs[::2], runs[1::2], strict=True)]
    assert (tables[0]["effect"] != 0).sum() > 30
    assert sum((table["q"] < 0.05).any() for table in tables) <= stats.binom.ppf(0.99, 40, 0.05)


def test_activation_runs_every_candidate_at_every_rate_and_point(fly):
    keys = {"duration": "100ms", "trials": 2}
    analysis = drosim.screen(
        fly, keys, activate_each=["back", "mute"], rate=[50, 200], readout=["out", "relay"],
        vary={"w_syn": [0.2, 0.3]},
    )  # fmt: skip
    table = analysis.table.set_index(["candidate", "w_syn", "activation_rate", "readout"])
    assert len(table) == 16
    assert table.index[0] == ("back", 0.3, 200, "out")
    plain = drosim.run(fly, keys, drive={"back": 200}, model={"w_syn": 0.3})
    assert table["effect"].iloc[0] == pytest.approx(plain.rates("out", by="type")["rate"].item())
    assert (table.query("candidate == 'mute'")["p"] == 1).all()
    assert not any("nothing is driven" in warning for warning in analysis.record["warnings"])


def test_the_read_out_can_be_a_stretch_of_the_run(fly):
    row = screen(fly, silence_each=["brake"], start="100ms", stop="220ms").table.iloc[0]
    plain = drosim.run(fly, KEYS, silence="brake")
    rates = plain.rates("out", by="type", start="100ms", stop="220ms")
    assert row["rate"] == pytest.approx(rates["rate"].item())


def test_each_kind_of_candidate(fly, tmp_path):
    def names(each, **options):
        return sorted(screen(fly, silence_each=each, trials=1, **options).table["candidate"])

    (tmp_path / "ids.csv").write_text("Name;ID\r\nboth;10\r\nboth;14\r\none;11\r\n")
    (tmp_path / "sets.csv").write_text("name,neurons\nA,relay or brake\nB,out\n")
    assert names("neuron", among="brake") == names("brake") == names([14, 15]) == ["14", "15"]
    assert names("type", among="relay or mute") == ["mute", "relay"]
    assert names(str(tmp_path / "ids.csv")) == ["both", "one"]
    assert names(tmp_path / "sets.csv") == names({"A": [10], "B": "out"}) == ["A", "B"]
    (tmp_path / "typo.csv").write_text("name,id\nsweet,10\nSweet.,11\n")
    with pytest.warns(drosim.DrosimWarning, match="are two sets"):
        assert names(tmp_path / "typo.csv") == ["Sweet.", "sweet"]
    assert names("type", among="not bystander*", top=1) == ["relay"]
    assert names("type", top=5, of=drosim.run(fly, drive={"back": 100})) == ["out"]


def test_in_a_chain_the_silenced_cell_is_marked_and_the_next_never_fires():
    table = drosim.screen(
        chain(), drive={"A": 50}, silence_each=["B"], readout=["B", "C"], trials=5
    ).table.set_index("readout")
    assert table.loc["B", ["effect", "in_readout"]].tolist() == [0, True]
    assert table.loc["C", "rate"] == 0 < table.loc["C", "control_rate"]


def test_a_storm_is_flagged_in_each_row_and_points_to_calibrate(cli):
    store.save(igniting(), force=True)
    flags = ("-c", "igniting", "--drive", "in@100", "--duration", "150ms", "--trials", 2)
    screened = cli("screen", *flags, "--silence-each", "type", "--readout", "loop", "-o", "s")
    swept = cli("sweep", *flags, "--vary", "w_syn=0.01,0.275", "--readout", "loop", "-o", "w")
    ran = cli("run", *flags, "-o", "r")
    for outcome in (screened, swept, ran):
        assert "drosim calibrate" in outcome.err
        assert "the types with the most spikes were loop (100.0%)" in outcome.err
    assert (screened.out.count("STORM"), swept.out.count("STORM")) == (2, 1)
    assert pd.read_parquet("s/effects.parquet")["stormed"].all()
    assert pd.read_parquet("w/sweep.parquet")["stormed"].tolist() == [False, True]
    assert drosim.read_result("r").record["trials"][0]["storm_types"][0]["type"] == "loop"


@pytest.mark.parametrize(("trials", "said"), [(1, "no interval and no p-value"), (3, "are rough")])
def test_with_too_few_trials_it_says_so(fly, trials, said):
    with pytest.warns(drosim.DrosimWarning, match=said):
        table = screen(fly, silence_each=["relay"], trials=trials).table
    assert table["p"].isna().all() == (trials == 1)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--silence-each", "typo"), "no group, type or instance"),
        (("--silence-each", "nothing.csv"), "does not exist"),
        (("--silence-each", "class"), "None of these neurons has a class"),
        (("--silence-each", "relay", "--among", "out"), "No candidate"),
        (("--silence-each", "type", "--rate", "5"), "go together"),
        (("--activate-each", "type"), "go together"),
        (("--activate-each", "type", "--rate", "fast"), "is not a number"),
        (("--activate-each", "type", "--rate", "1e5"), "is above 10000 Hz"),
        (("--silence-each", "type", "--top", "0"), "whole number"),
        (("--silence-each", "type", "--of", "x"), "Give --top"),
        (("--silence-each", "type", "--stop", "9s"), "not a stretch of this run"),
        (("--silence-each", "type", "--readout", "nobody"), "readout: "),
        (("--silence-each", "type", "--threads", "0"), "threads"),
        (("--silence-each", "type", "--vary", "w_syn=0.1,nan"), "is not a number"),
    ],
)
def test_wrong_input_is_explained_and_writes_nothing(cli, fly, flags, said):
    outcome = cli(
        "screen", "-c", "planted", "--drive", "in@100", "--readout", "out", "-o", "s", *flags
    )
    assert (outcome.status, list(Path().iterdir())) == (2, [])
    assert said in outcome.err
