"""drosim beside an earlier commit, Brian2's C++ standalone mode and flybrainer, in turns."""

import argparse
import sys
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

import drosim
from drosim.backends.choice import Choice
from drosim.backends.cpu import CpuBatch
from drosim.backends.settings import default_settings
from drosim.cli.output import say_table
from drosim.engine.runs import execute, prepare
from drosim.experiment.sources import Request
from measuring import scratch_store
from peers import at_rest, edge_list, run_brian2, run_flybrainer
from workloads import (
    BASELINE,
    QUIET,
    SMELL,
    STORM,
    TASTE,
    TOUCH,
    Workload,
    from_the_shell,
    released,
    stored_standin,
)

BRIAN2_SETTINGS = ["1:float32", "2:float32", "1:float64", "2:float64"]
TRIALS = 30

# What was run, drosim's seconds, the peer and its seconds.
Row = tuple[str, float, str, float]


def job_for(fly: drosim.Connectome, workload: Workload) -> dict[str, Any]:
    driven = np.searchsorted(fly.ids, fly.select(workload.group))
    drive = {"driven": driven, "rate": workload.rate, "current": workload.current}
    return {**edge_list(fly), **drive, "duration_ms": 1000}


def brian2(job: dict[str, Any], setting: str) -> dict[str, Any]:
    threads, dtype = setting.split(":")
    peer = run_brian2(job, threads=int(threads), dtype=dtype)
    print(
        f"Brian2 {setting}: {peer['loop_seconds']:.2f} s, {len(peer['step']):,} spikes",
        file=sys.stderr,
    )
    return peer


def measure(
    fly: drosim.Connectome, workload: Workload, arguments: argparse.Namespace, trials: int = TRIALS
) -> dict[str, float]:
    """Everything is sampled after each run of Brian2, so that all meet the same machine."""
    job, release, samples = job_for(fly, workload), released(arguments.baseline), defaultdict(list)
    for setting in arguments.brian2:
        samples["Brian2"].append(float(brian2(job, setting)["loop_seconds"]))
        if trials == TRIALS:
            samples["flybrainer"].extend(run_flybrainer(job, samples=3)["seconds"])
        for who, environment in (("", None), ("released ", release)) * arguments.samples:
            for threads in (1, 2):
                (first,) = from_the_shell(workload.command(fly.name, threads), environment)[1]
                samples[f"{who}first on {threads}"].append(first["seconds"])
            command = workload.command(fly.name, 1, "--trials", trials)
            whole, done = from_the_shell(command, environment)
            samples[f"{who}mean"].append(mean(trial["seconds"] for trial in done))
            samples[f"{who}outside"].append(whole - sum(trial["seconds"] for trial in done))
        for name, seconds in strategies(fly, workload, min(trials, 10)).items():
            samples[name].append(seconds)
    typical = {name: median(values) for name, values in samples.items()}
    typical["forced"] = min(typical["dense"], typical["lazy"])
    return typical | {"Brian2": min(samples["Brian2"])}


def measure_rest(fly: drosim.Connectome, arguments: argparse.Namespace) -> dict[str, float]:
    """A balanced brain with sugar at 100 Hz. Neither simulator is given time to settle."""
    profile = drosim.balance(fly).profile
    profile["rest"][0]["settle"] = "0ms"
    keys = {"profile": profile, "drive": {TASTE.group: TASTE.rate}, "trials": 5}
    job = job_for(fly, TASTE) | at_rest(prepare(Request(keys), fly))
    samples = defaultdict(list)
    for setting in arguments.brian2:
        samples["Brian2"].append(float(brian2(job, setting)["loop_seconds"]))
        for _ in range(arguments.samples):
            trials = drosim.run(fly, keys, threads=1).trials
            samples["mean"].append(mean(trial.seconds for trial in trials))
            (first,) = drosim.run(fly, keys, trials=1, threads=2).trials
            samples["later on 2"].append(first.seconds)
    print(f"drosim at rest: {first.n_spikes:,} spikes", file=sys.stderr)
    typical = {name: median(values) for name, values in samples.items()}
    return typical | {"Brian2": min(samples["Brian2"]), "default": typical["mean"]}


def strategies(fly: drosim.Connectome, workload: Workload, trials: int) -> dict[str, float]:
    """A trial's mean seconds on 1 thread under each strategy, and those of a later one on 2."""
    plan = prepare(Request({"drive": {workload.group: workload.rate}, "trials": trials}), fly)

    def seconds(**changes: Any) -> list[float]:
        settings = replace(default_settings(), **{"threads": 1, **changes})
        choice = Choice("cpu", lambda _: CpuBatch(settings))
        return [trial["seconds"] for trial in execute(plan, choice, tests_storms=False).trials]

    return {
        "default": mean(seconds()),
        "dense": mean(seconds(awake_share=0.0)),
        "lazy": mean(seconds(awake_share=1.0)),
        "later on 2": mean(seconds(threads=2)[1:]),
    }


def rows_of(name: str, measured: dict[str, float], baseline: str) -> list[Row]:
    pairs = [
        ("1 thread, mean", "mean", baseline, "released mean"),
        ("1 thread, mean", "mean", "Brian2, best", "Brian2"),
        ("1 thread, mean", "mean", "flybrainer", "flybrainer"),
        ("first trial, 2 threads", "first on 2", "1 thread", "first on 1"),
        ("first trial, 2 threads", "first on 2", baseline, "released first on 2"),
        ("first trial, 2 threads", "first on 2", "Brian2, best", "Brian2"),
        ("later trial, 2 threads", "later on 2", "1 thread", "default"),
        ("later trial, 2 threads", "later on 2", "Brian2, best", "Brian2"),
        ("default strategy", "default", "best forced", "forced"),
        ("outside the engine, shell to disk", "outside", baseline, "released outside"),
    ]
    return [
        (f"{name}, {work}", measured[ours], peer, measured[theirs])
        for work, ours, peer, theirs in pairs
        if ours in measured and theirs in measured
    ]


def draw(rows: list[Row], path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    axes = Figure((7.5, 3.2), layout="constrained").subplots()
    for place, (_, ours, peer, theirs) in enumerate(rows):
        axes.plot([ours, theirs], [place] * 2, color="0.8", zorder=0)
        axes.scatter([ours, theirs], [place] * 2, c=["#0072b2", "0.4"])
        axes.annotate(
            f"{peer}: {theirs / ours:.1f}×",
            (max(ours, theirs), place),
            (7, -3),
            textcoords="offset points",
            size=8,
        )
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(
        xscale="log", xlim=(0.002, 300), xlabel="seconds for a simulated second (drosim in blue)"
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "drosim"}):
        axes.figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-c", "--connectome", help="a stored one, for Taste, Touch, Smell and Rest")
    parser.add_argument("--seed", type=int, default=0, help="of the stand-in's wiring")
    parser.add_argument("--no-standin", action="store_true", help="leave out Quiet and Storm")
    parser.add_argument("--baseline", default=BASELINE, metavar="COMMIT")
    parser.add_argument("--brian2", nargs="+", default=BRIAN2_SETTINGS, metavar="THREADS:DTYPE")
    parser.add_argument("--samples", type=int, default=2, help="after each run of Brian2")
    parser.add_argument("--chart", type=Path, help="also draw the main rows to this SVG file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    measured = {}
    if arguments.connectome:
        fly = drosim.load(arguments.connectome)
        for name, workload in (("Taste", TASTE), ("Touch", TOUCH), ("Smell", SMELL)):
            measured[name] = measure(fly, workload, arguments)
        measured["Rest"] = measure_rest(fly, arguments)
    if not arguments.no_standin:
        with scratch_store():
            fly = stored_standin(arguments.seed)
            measured["Quiet (synthetic)"] = measure(fly, QUIET, arguments)
            measured["Storm (synthetic)"] = measure(fly, STORM, arguments, trials=3)
    rows = [row for name, own in measured.items() for row in rows_of(name, own, arguments.baseline)]
    say_table(
        ("work", "drosim, s", "against", "its s", "ratio"),
        [
            (work, f"{ours:.3g}", peer, f"{theirs:.3g}", theirs / ours)
            for work, ours, peer, theirs in rows
        ],
    )
    if arguments.chart:
        main_rows = [r for r in rows if r[0].endswith("mean") and r[2] != arguments.baseline]
        draw(main_rows, arguments.chart)


if __name__ == "__main__":
    main()
