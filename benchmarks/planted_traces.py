"""From traces to the next experiment, with planted values: FLYWIRE [PART ...]

All recordings are simulated with other seeds than any fit or prediction has.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tomli_w

import drosim
import imaging_lab
import planted_fits
from measuring import peak_bytes, timed

ONSET_MS = 300
CELLS = ["DNp01", "DNp04", "DNp69"]  # the last fires steadily, and looming cells inhibit it
STIMULI = [{"drive.LC4.rate": a, "drive.LPLC2.rate": b} for a, b in planted_fits.DRIVES]
FREE = {
    "lc4.factor": (0.1, 10),
    "gain.DNp04.factor": (0.1, 10),
    "indicator.saturation": (0.3, 30),
    "indicator.half_decay": ("80ms", "800ms"),
}
UNSEEN = ["LC4", "LPLC2", "LC4 and side:L", "PVLP010"]
DRIVEN = {"drive.LC4.rate": 30, "drive.LPLC2.rate": 40}
FITS = 20


def experiment(lc4=1.0, gain=1.0, rates=(0, 0)):
    when = {"start": f"{ONSET_MS}ms", "stop": "600ms"}
    return {
        "duration": "900ms",
        "drive": [
            {"neurons": n, "rate": hz, **when}
            for n, hz in zip(("LC4", "LPLC2"), rates, strict=True)
        ],
        "current": {"DNp69": 12},
        "pathway": [{"label": "lc4", "from": "LC4", "to": "DNp01", "factor": lc4}],
        "gain": {"DNp04": gain},
    }


def traces_fit(fly, seed):
    """A fit to traces of flies whose own values scatter by a tenth about the `truth`."""
    random = np.random.default_rng(seed)
    truth = np.exp(random.uniform(np.log([0.4, 0.4, 1.5, 120]), np.log([2.5, 2.5, 5, 300])))
    own = truth[:2] * np.exp(random.normal(0, 0.1, (5, 2)))
    table = imaging_lab.recorded(
        fly,
        lambda number, condition: experiment(*own[number].tolist(), condition.values()),
        STIMULI,
        CELLS,
        ONSET_MS,
        random,
        saturation=truth[2],
        half_decay=truth[3],
    )
    found = drosim.fit(
        fly, experiment(), recordings=table, free=FREE, measure="dff", control=False, seed=seed
    )
    return found, found.parameters.assign(truth=truth)


def values(fly, fits=8):
    found = pd.concat(traces_fit(fly, seed)[1] for seed in range(10, 10 + fits))
    for key, own in found.groupby("key", sort=False):
        print(
            f"{key}: {own['truth'].between(own['low'], own['high']).sum()} of {fits} intervals "
            f"hold the truth, {own['determined'].sum()} are determined, and the median error is "
            f"{np.median(np.abs(own['value'] / own['truth'] - 1)):.0%}",
            flush=True,
        )


def small_fit(fly, seed, more=None):
    """A fit of three values to rates, its truth, and its recordings.

    With an odd seed LC4 and LPLC2 are only ever driven alike, so their factors trade off. With
    every other even one LPLC2 is never driven, and its factor is open.
    """
    random = np.random.default_rng(seed)
    truth = planted_fits.experiment(np.exp(random.uniform(np.log(0.3), np.log(3), 3)).tolist())
    drives = [(10, 0), (20, 0), (40, 0), (0, 30), (0, 60), (15, 30)]
    if seed % 4:
        drives = [(hz, 2 * hz * (seed % 2)) for hz in (8, 14, 20, 30, 45)]
    conditions = [{"drive.LC4.rate": a, "drive.LPLC2.rate": b} for a, b in drives]
    lab, short = (4, 6, 0, "rate"), {"duration": "200ms"}
    table = planted_fits.recordings(fly, truth | short, conditions, CELLS[:2], lab, random)
    table["held_out"] = table["drive.LC4.rate"] == 20
    if more:
        added = planted_fits.recordings(fly, truth | short, [more], CELLS[:2], lab, random)
        table = pd.concat([table, added.assign(held_out=False)])
    start = planted_fits.experiment([1, 1, 1]) | short
    options = {"free": planted_fits.FREE, "rounds": 6, "control": False, "seed": seed}
    return drosim.fit(fly, start, recordings=table, **options), truth | short


def held(fly, seed):
    """Predictions for unseen silencings, each with its `truth`: the mean of 200 trials."""
    found, truth = small_fit(fly, seed)
    asked = pd.DataFrame([{**DRIVEN, "silence.neurons": name} for name in UNSEEN])
    table = drosim.predict(found, asked).table
    rows = table[[*asked, "neurons"]].assign(value=0)
    true = drosim.score(fly, truth, recordings=rows, trials=200, seed=10**6, control=False).table
    return table.assign(truth=true["predicted"], determined=found.parameters["determined"].all())


def intervals(fly, fits=FITS):
    found = pd.concat(held(fly, seed) for seed in range(fits))
    found = found[found["truth"] > 0]
    for determined, own in found.groupby("determined"):
        holds = own["truth"].between(own["low"], own["high"])
        print(
            f"With {'every value determined' if determined else 'a value undetermined'}: "
            f"{holds.sum()} of {len(own)} intervals ({holds.mean():.0%}) hold the truth, and the "
            f"median one spans {np.median((own['high'] - own['low']) / own['truth']):.0%} of it",
            flush=True,
        )


def width_after(fly, seed):
    """The values' widths, in octaves: before, with the top-ranked experiment, and with a random
    one.
    """
    found, _ = small_fit(fly, seed)
    base = {"drive.LC4.rate": 30, "drive.LPLC2.rate": 60}
    names = ["LC4", "LPLC2", "PVLP010", "PVLP011", "PVLP069", "DNp04", "LC6", "AVLP080", "PVLP024"]
    choices = [{**base, "silence.neurons": name} for name in names]
    table = drosim.predict(found, pd.DataFrame(choices), sets=40).table
    top = choices[names.index(table["silence.neurons"][table["rank"].idxmin()])]
    chance = choices[np.random.default_rng([seed, 1]).integers(len(choices))]
    fits = (found, *(small_fit(fly, seed, more)[0] for more in (top, chance)))
    return [np.log2(f.parameters["high"] / f.parameters["low"]).mean() for f in fits]


def choice(fly, fits=8):
    widths = np.array([width_after(fly, seed) for seed in range(101, 101 + 2 * fits, 2)])
    before, top, chance = np.median(widths, axis=0)
    print(
        f"The median interval spans {before:.2f} octaves; with the top-ranked silencing {top:.2f}, "
        f"and with a random one {chance:.2f}. The top one was better in "
        f"{(widths[:, 1] < widths[:, 2]).sum()} of {fits} fits, and worse in "
        f"{(widths[:, 1] > widths[:, 2]).sum()}."
    )


def from_the_shell(*words):
    """The seconds and the peak bytes of a command."""
    return timed(lambda: peak_bytes(sys.executable, "-m", "drosim", *words))


def twenty(fly):
    for profile in (None, "adult-2"):
        keys = planted_fits.experiment([1, 1, 1]) | {"profile": profile}
        truth = planted_fits.experiment([2, 0.5, 1.5]) | {"profile": profile}
        random = np.random.default_rng(0)
        table = planted_fits.recordings(
            fly, truth, STIMULI, planted_fits.CELLS, (4, 8, 0, "rate"), random
        )
        with tempfile.TemporaryDirectory() as folder:
            drosim.fit(fly, keys, recordings=table, free=planted_fits.FREE, out=f"{folder}/fit")
            asked = [{**s, "silence.neurons": n} for s in STIMULI[3:] for n in UNSEEN]
            pd.DataFrame(asked).to_csv(f"{folder}/next.csv", index=False)
            command = (
                "predict",
                f"{folder}/fit",
                "--conditions",
                f"{folder}/next.csv",
                "--threads",
                2,
            )
            seconds, peak = from_the_shell(*command)
        print(
            f"20 conditions, with the profile {profile}: {seconds:.0f} s and {peak / 1e6:.0f} MB",
            flush=True,
        )


def large(fly):
    """Scores 100 types in 20 conditions, with frames of 2 ms."""
    fired = (
        drosim.run(fly, drive={"looming": 50}).rates(by="type").reset_index().dropna(subset="type")
    )
    cells = [f'type:"{name}"' for name in fired.nlargest(100, "rate")["type"]]
    drive = {"neurons": "looming", "rate": 1, "start": "500ms", "stop": "1500ms"}
    for frames, layout in ((1250, "wide"), (5000, "wide"), (5000, "long"), (5000, "across")):
        noise = np.random.default_rng(0).normal(0, 0.1, (20 * frames, 100)).round(4)
        labels = {
            "drive.rate": np.repeat(np.arange(1, 21) * 2, frames),
            "time_ms": np.tile(np.arange(frames) * 2, 20),
        }
        table = pd.concat([pd.DataFrame(labels), pd.DataFrame(noise, columns=cells)], axis=1)
        if layout != "wide":
            table = table.melt(list(labels), var_name="neurons")
        if layout == "across":
            table = (
                table.pivot_table("value", ["drive.rate", "neurons"], "time_ms")
                .add_suffix("ms")
                .reset_index()
            )
        with tempfile.TemporaryDirectory() as folder:
            pyarrow.csv.write_csv(pa.Table.from_pandas(table), f"{folder}/x.csv")
            Path(folder, "x.toml").write_text(
                tomli_w.dumps({"connectome": fly.name, "drive": [drive]})
            )
            command = (
                "score",
                f"{folder}/x.toml",
                "--recordings",
                f"{folder}/x.csv",
                "-o",
                f"{folder}/out",
            )
            seconds, peak = from_the_shell(*command, "--measure", "dff")
        print(f"{frames:,} frames, {layout}: {seconds:.0f} s and {peak / 1e6:.0f} MB", flush=True)


PARTS = {part.__name__: part for part in (values, intervals, choice, twenty, large)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](drosim.load(sys.argv[1]))
