"""Quiet and Storm on drosim, Brian2's C++ standalone mode and flybrainer, in one run."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

import drosim
from drosim.cli.output import say_table
from measuring import scratch_store
from peers import edge_list, run_brian2, run_flybrainer
from workloads import QUIET, STORM, Workload, from_the_shell, stored_standin

BRIAN2_SETTINGS = ["1:float64", "2:float32", "1:float32", "2:float64"]
# drosim is sampled after each run of a peer, so that both meet the same machine.
SAMPLES = 3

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


def storm(fly: drosim.Connectome, settings: list[str]) -> list[Row]:
    job, theirs, ours = job_for(fly, STORM), {}, defaultdict(list)
    for setting in settings:
        theirs[setting] = float(brian2(job, setting)["loop_seconds"])
        for threads in (1, 2) * SAMPLES:
            ours[threads].append(from_the_shell(STORM.command(fly.name, threads))[1][0]["seconds"])
    print(f"drosim: {ours[1]=}, {ours[2]=}", file=sys.stderr)
    single = min(seconds for setting, seconds in theirs.items() if setting.startswith("1:"))
    return [
        ("Storm, 2 threads", median(ours[2]), "Brian2, best", min(theirs.values())),
        ("Storm, 1 thread", median(ours[1]), "Brian2, 1 thread", single),
    ]


def quiet(fly: drosim.Connectome, settings: list[str]) -> list[Row]:
    job, seconds = job_for(fly, QUIET), defaultdict(list)
    for setting in settings:
        peer = brian2(job, setting)
        seconds["Brian2"].append(float(peer["loop_seconds"]))
        seconds["Brian2 in all"].append(peer["total_seconds"])
        peer = run_flybrainer(job, samples=30)
        print(
            f"flybrainer: {median(peer['seconds']):.4f} s, {peer['spikes']:,} spikes",
            file=sys.stderr,
        )
        seconds["flybrainer"].extend(peer["seconds"])
        for _ in range(SAMPLES):
            trials = from_the_shell(QUIET.command(fly.name, 1, "--trials", 30))[1]
            seconds["first"].append(trials[0]["seconds"])
            seconds["mean"].append(mean(trial["seconds"] for trial in trials))
            seconds["2 threads"].append(from_the_shell(QUIET.command(fly.name, 2))[1][0]["seconds"])
            seconds["shell"].append(from_the_shell(QUIET.command(fly.name, 2, "--trials", 30))[0])
    typical = {name: median(samples) for name, samples in seconds.items()}
    return [
        ("Quiet, 2 threads", typical["2 threads"], "Brian2, best", min(seconds["Brian2"])),
        ("Quiet, 1 thread, first trial", typical["first"], "flybrainer", typical["flybrainer"]),
        ("Quiet, 1 thread, mean of 30", typical["mean"], "flybrainer", typical["flybrainer"]),
        (
            "30 Quiet trials, shell to disk",
            typical["shell"],
            "one Brian2 trial, with set-up",
            min(seconds["Brian2 in all"]),
        ),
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
        xscale="log", xlim=(0.003, 5000), xlabel="seconds (drosim in blue, on a synthetic network)"
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "drosim"}):
        axes.figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the stand-in's wiring")
    parser.add_argument("--brian2", nargs="+", default=BRIAN2_SETTINGS, metavar="THREADS:DTYPE")
    parser.add_argument("--chart", type=Path, help="also draw the table to this SVG file")
    arguments = parser.parse_args()
    with scratch_store():
        fly = stored_standin(arguments.seed)
        rows = storm(fly, arguments.brian2) + quiet(fly, arguments.brian2)
    say_table(
        (f"synthetic, seed {arguments.seed}", "drosim, s", "against", "its s", "ratio"),
        [
            (work, f"{ours:.3g}", peer, f"{theirs:.3g}", theirs / ours)
            for work, ours, peer, theirs in rows
        ],
    )
    if arguments.chart:
        draw(rows, arguments.chart)


if __name__ == "__main__":
    main()
