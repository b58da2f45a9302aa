"""Each analysis in a few plain lines, and a check that drosim's gives the same."""

import contextlib
import itertools
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import tomli_w
from scipy import stats

import drosim
from drosim.analysis.analysis import analysis_data
from drosim.analysis.kinds.balance import balancing, rounds
from drosim.analysis.kinds.circuits.checking import check_circuits
from drosim.analysis.kinds.circuits.known import read_circuit
from drosim.analysis.kinds.predict import predicting
from drosim.analysis.running import Options
from drosim.analysis.worker import Worker
from support.plain_measures import Plain


def assert_same(found, expected):
    found, expected = (np.array(each, float) for each in (found, expected))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def interrupting_after(count):
    """A context in which Ctrl-C comes after so many tasks."""
    tasks, real = itertools.count(), Worker.__call__

    def interrupted(worker, task):
        if next(tasks) == count:
            raise KeyboardInterrupt
        return real(worker, task)

    return mock.patch.object(Worker, "__call__", interrupted)


def answer_of(case, analysis, *arguments, **options):
    """With a folder, it is interrupted, resumed, and then read from there."""
    if not case.folder:
        return analysis(*arguments, **options)
    with interrupting_after(3), contextlib.suppress(KeyboardInterrupt):
        analysis(*arguments, **options, out=case.folder, threads=1)
    analysis(*arguments, **options, out=case.folder)
    return drosim.read_analysis(case.folder)


def points(case):
    return [
        dict(zip(case.vary, each, strict=True)) for each in itertools.product(*case.vary.values())
    ]


def rows_of(table, **labels):
    return table[(table[list(labels)] == pd.Series(labels, dtype=object)).all(axis=1)]


def assert_effect(row, readout, before, after):
    control, changed = before.typical(readout), after.typical(readout)
    assert_same(row[["control_rate", "rate", "effect"]], [control, changed, changed - control])
    differences = pd.Series(after.values(readout) - before.values(readout)).dropna()
    if pd.notna(row["p"]) and differences.std() > 1e-4:
        t = differences.mean() / differences.sem()
        assert (
            row["p"] >= 2 * stats.t.sf(abs(t), len(differences) - 1) * 0.999
        )  # floors only raise it


def check_result(case):
    plain = Plain(case, case.keys())
    drosim.run(case.fly, case.experiment, record={"voltage": "out,edge"}, out="run")
    result, stretch = (
        drosim.read_result("run"),
        {k: v for k, v in case.options.items() if k in ("start", "stop")},
    )
    for readout in case.readouts:
        assert_same(result.measure(readout, **case.options)["value"], plain.values(readout))
        if case.measure in ("rate", "release"):
            assert_same(result.rates(readout, by="type", **stretch)["rate"], plain.typical(readout))
        if case.measure == "latency":
            assert_same(result.latencies(readout, **stretch)["latency"], plain.typical(readout))


def check_sweep(case):
    asked = {"vary": case.vary, "readout": case.readouts, **case.options}
    found = answer_of(case, drosim.sweep, case.fly, case.experiment, **asked)
    for point in points(case):
        plain = Plain(case, case.keys(point))
        for readout in case.readouts:
            assert_same(
                rows_of(found.trials, **point, readout=readout)["rate"], plain.values(readout)
            )
            assert_same(
                rows_of(found.table, **point, readout=readout)["rate"], [plain.typical(readout)]
            )


def check_screen(case):
    asked = {"vary": case.vary, "readout": case.readouts, "pairs": True, **case.options}
    table = answer_of(
        case,
        drosim.screen,
        case.fly,
        case.experiment,
        silence_each=["brake", "edge", "mute"],
        **asked,
    ).table
    keys = case.keys(point := points(case)[-1])
    control = Plain(case, keys)
    for name in ("brake", "edge", "mute", "brake + edge"):
        changed = Plain(case, {**keys, "silence": name.split(" + ")})
        for readout in case.readouts:
            row = rows_of(table, **point, candidate=name, readout=readout).iloc[0]
            assert_effect(row, readout, control, changed)


def check_activation(case):
    if (
        case.measure == "latency"
    ):  # or the candidate's own drive is background, and not the stimulus
        case.options["start"] = "0ms"
    asked = {
        "activate_each": ["mute", "edge"],
        "rate": 40,
        "readout": case.readouts,
        **case.options,
    }
    table = answer_of(case, drosim.screen, case.fly, case.experiment, **asked).table
    control = Plain(case, keys := case.keys())
    for name in ("mute", "edge"):
        changed = Plain(case, {**keys, "drive": [*keys["drive"], {"neurons": name, "rate": 40}]})
        for readout in case.readouts:
            assert_effect(
                rows_of(table, candidate=name, readout=readout).iloc[0], readout, control, changed
            )


def check_design(case):
    goal, *spared = case.readouts
    keys = {**case.keys(), "trials": 5}
    if case.measure == "latency":
        case.options["start"] = "0ms"
    asked = {"activate_each": ["mute"], "silence_each": ["brake", "relay"], "rate": 40, "most": 2}
    asked |= {"spare": spared, "trials": 5, **case.options}
    control = Plain(case, keys)

    def values(plain, readout):
        return np.nan_to_num(plain.values(readout), nan=plain.stop - plain.start)

    tried = 0
    for word in ("increase", "decrease"):
        case.folder = case.folder and Path(word)
        found = answer_of(case, drosim.design, case.fly, case.experiment, **{word: goal}, **asked)
        assert set(found.table["members"]) == set(found.finalists.query("confirmed")["members"])
        for (driven, silenced), rows in found.finalists.groupby(["activated", "silenced"]):
            drive = [{"neurons": driven, "rate": 40}] if driven else []
            silence = silenced.split(" + ") if silenced else []
            changed = Plain(case, {**keys, "drive": keys["drive"] + drive, "silence": silence})
            for row in rows.itertuples():
                before, after = (values(each, row.readout).mean() for each in (control, changed))
                assert_same(
                    [row.control_rate, row.rate, row.effect], [before, after, after - before]
                )
            tried += 1
    # These may be at their ceiling, or the same whatever is done.
    assert tried or case.measure in ("share", "yes_no", "lasting", "doublets")


def check_agreement(case):
    asked = {"silence_each": ["brake", "relay"], "readout": case.readouts, **case.options}
    both = [case.keys(point) for point in points(case)[:2]]
    screens = [drosim.screen(case.fly, keys, **asked) for keys in both]
    table = drosim.compare(*screens, out=case.folder).table
    for side, keys in zip(("first", "second"), both, strict=True):
        control, changed = (Plain(case, {**keys, "silence": own}) for own in ([], ["brake"]))
        for readout in case.readouts:
            row = rows_of(table, candidate="brake", readout=readout)
            assert_same(
                row[f"{side}_effect"], [changed.typical(readout) - control.typical(readout)]
            )


def check_compare(case):
    before, after = (Plain(case, case.keys(point)) for point in points(case)[:2])
    asked = {"readout": case.readouts, "out": case.folder, **case.options}
    table = drosim.compare(before.result, after.result, **asked).table
    for readout in case.readouts:
        assert_effect(rows_of(table, readout=readout).iloc[0], readout, before, after)


def check_calibrate(case):
    readout = case.readouts[0]
    target = Plain(case, case.keys({"w_syn": 0.4})).typical(readout)
    asked = {"readout": readout, "target": target, "tolerance": 0.3, **case.options}
    found = answer_of(case, drosim.calibrate, case.fly, case.experiment, **asked)
    answer = found.record["calibration"]
    assert_same(answer["rate"], Plain(case, case.keys({"w_syn": answer["w_syn"]})).typical(readout))
    for w_syn, value in found.table[["w_syn", "rate"]].to_numpy()[[0, -1]]:
        assert_same(value, Plain(case, case.keys({"w_syn": w_syn})).typical(readout))


def check_robust(case):
    asked = {"readout": case.readouts, "wirings": 5, **case.options}
    found = answer_of(case, drosim.robust, case.fly, case.experiment, **asked)
    original = Plain(case, keys := case.keys())
    others = [
        Plain(case, {**keys, "wiring": {**keys["wiring"], "resample": n}}) for n in range(1, 6)
    ]
    for readout in case.readouts:
        rows = rows_of(found.trials, readout=readout)
        assert_same(rows["value"], [other.typical(readout) for other in others])
        assert_same(rows_of(found.table, readout=readout)["original"], [original.typical(readout)])
        if case.measure.removeprefix("body.") in vars(Plain):
            is_new_storm = (
                rows["stormed"] & ~rows_of(found.table, readout=readout)["stormed"].item()
            )
            holds = np.array([original.holds(readout, other) for other in others]) & ~is_new_storm
            assert rows["holds"].tolist() == holds.tolist()


def recordings_of(case, conditions):
    rows = [{**point, "neurons": readout} for point in conditions for readout in case.readouts]
    return pd.DataFrame(rows).assign(value=np.arange(len(rows)) % 3 // 2)


def assert_predicted(case, table, column, more=None):
    for _, row in table.iterrows():
        point = {key: row[key] for key in case.vary}
        plain = Plain(case, case.keys(point | (more or {})))
        expected = plain.typical(row["neurons"])
        if np.isnan(expected):  # a latency that is missing counts as all of its stretch
            zero = plain.start or float(plain.keys["drive"][0]["start"].removesuffix("ms"))
            expected = plain.stop - zero
        assert_same(row[column], expected)


def check_score(case):
    asked = {"recordings": recordings_of(case, points(case)), "scale": "none", **case.options}
    found = answer_of(case, drosim.score, case.fly, case.experiment, control=False, **asked)
    assert_predicted(case, table := found.table, "predicted")
    assert_same(
        found.scores["rmse"], [np.sqrt(((table["value"] - table["predicted"]) ** 2).mean())]
    )


def check_fit(case):
    free = "gain.1.factor" if "last.factor" in case.vary else "last.factor"
    case.vary = dict([next(item for item in case.vary.items() if item[0] != free)])
    asked = {"recordings": recordings_of(case, points(case)), "scale": "none", **case.options}
    search = {"free": {free: (0.5, 2)}, "rounds": 0, "control": False}
    case.experiment["trials"] = 1
    found = answer_of(case, drosim.fit, case.fly, case.experiment, **asked, **search)
    fitted = {free: found.parameters["value"].item()}
    assert_predicted(case, found.table, "predicted", fitted)
    assert_predicted(case, found.table, "unfitted")
    runs = (drosim.run(case.fly, keys) for keys in (found.fitted, case.keys(fitted)))
    assert len({run.trials[0].spikes_sha256 for run in runs}) == 1


def check_predict(case):
    """Its trials are plain runs with each set's values, and its intervals lie among them."""
    free = "gain.1.factor" if "last.factor" in case.vary else "last.factor"
    case.vary = dict([next(item for item in case.vary.items() if item[0] != free)])
    asked = {"recordings": recordings_of(case, points(case)), "scale": "none", **case.options}
    case.experiment["trials"] = 1
    fit = drosim.fit(
        case.fly, case.experiment, **asked, free={free: (0.5, 2)}, rounds=0, control=False
    )
    point = points(case)[0]
    rows = pd.DataFrame([{**point, "silence.neurons": "brake"}])
    with mock.patch.object(predicting, "_LEAST_SETS", 4):
        found = answer_of(case, drosim.predict, fit, rows, sets=4, connectome=case.fly)
    assert found.table["neurons"].tolist() == case.readouts
    values = []
    for number, value in enumerate(found.sets[free]):
        trials = rows_of(found.trials, set=number).drop_duplicates("trial")
        keys = case.keys({**point, free: value}) | {
            "silence": "brake",
            "trials": trials["trial"].max() + 1,
        }
        plain = Plain(case, keys)
        plain.trials = trials["trial"].tolist()
        digests = [plain.result.trials[trial].spikes_sha256 for trial in plain.trials]
        assert trials["spikes_sha256"].tolist() == digests
        assert_same(trials["rate"], own := plain.values(case.readouts[0])[-2:])
        values.append(own.mean())
    row = found.table.iloc[0]
    if not np.isnan(values).any():
        assert (
            min(values) - 1e-5
            <= row["low"]
            <= row["predicted"]
            <= row["high"]
            <= max(values) + 1e-5
        )


def check_known_circuits(case):
    if case.options.pop("indicator", None):  # a circuit's file has no such key
        case.options["measure"] = "dff"
    circuit = {
        "name": "own",
        "known": "nothing",
        "experiment": case.experiment,
        "cases": {"every": points(case)},
        "readouts": {"it": {"neurons": case.readouts[0], **case.options}},
        "measured": "{% for value in every.it %}{{ value }} {% endfor %}",
        "passes": "true",
    }
    Path("circuit.toml").write_text(tomli_w.dumps(circuit))
    checks, options = (
        [(read_circuit("circuit.toml"), "plain")],
        Options("auto", None, None, case.folder, False),
    )
    measured = check_circuits(case.fly, checks, {"plain": {}}, options).table["measured"].item()
    expected = [Plain(case, case.keys(point)).typical(case.readouts[0]) for point in points(case)]
    assert_same(measured.split(), expected)


def check_balance(case):
    """Its rates are those of plain trials of its profile. It takes no measure."""
    with (
        mock.patch.multiple(rounds, _FIRST_TRIAL=0, _MEASURING=(2000, 4)),
        mock.patch.object(balancing, "MEASURED_MS", 8000),
        mock.patch.object(rounds, "MEASURED_MS", 8000),
    ):
        found = answer_of(case, drosim.balance, case.fly, rates=5, seed=case.experiment["seed"])
    history = analysis_data(found).parts["rounds.parquet"].to_pandas()
    last = history[history["stage"] == "measuring"]["round"].max()
    trials = rows_of(found.trials, round=last)
    keys = {"duration": "2s", "trials": int(trials["trial"].max()) + 1}
    result = drosim.run(case.fly, profile=found.profile, seed=case.experiment["seed"], **keys)
    own = [result.trials[number] for number in trials["trial"]]
    assert [trial.spikes_sha256 for trial in own] == trials["spikes_sha256"].tolist()
    table = found.table.sort_values("id")
    assert_same(table["rate"], sum(trial.counts for trial in own) / 8)


WITHOUT_MEASURES = {"balance": check_balance}
CHECKS = {
    "result": check_result,
    "sweep": check_sweep,
    "screen": check_screen,
    "activation": check_activation,
    "compare": check_compare,
    "design": check_design,
    "agreement": check_agreement,
    "calibrate": check_calibrate,
    "robust": check_robust,
    "score": check_score,
    "fit": check_fit,
    "predict": check_predict,
    "circuits": check_known_circuits,
}
