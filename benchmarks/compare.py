"""Quiet and Storm on drosim and on Brian2's C++ standalone mode, in one run: `make benchmark`."""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import drosim
from drosim.cli.output import say_table
from peers import edge_list, run_brian2

WORKLOADS = {"Quiet": ("sugar", 100), "Storm": ("olfactory", 50)}
BRIAN2_SETTINGS = list(itertools.product((1, 2), ("float64", "float32")))
THREADS = (1, 2)
SAMPLES = 3  # of drosim, after each setting of Brian2, so that both meet the same machine


def compare(fly: drosim.Connectome, workload: str, duration_ms: int) -> dict[str, Any]:
    group, rate = WORKLOADS[workload]
    driven = np.searchsorted(fly.ids, fly.select(group))
    job = {**edge_list(fly), "driven": driven, "rate": rate, "duration_ms": duration_ms}
    brian2, samples = [], {threads: [] for threads in THREADS}
    for threads, dtype in BRIAN2_SETTINGS:
        print(f"{workload}: Brian2, {threads} threads, {dtype}", file=sys.stderr)
        peer = run_brian2(job, threads=threads, dtype=dtype)
        brian2.append(
            {
                "threads": threads,
                "dtype": dtype,
                "seconds": float(peer["loop_seconds"]),
                "total_seconds": peer["total_seconds"],
                "spikes": len(peer["step"]),
            }
        )
        for _, own_threads in itertools.product(range(SAMPLES), THREADS):
            result = drosim.run(
                fly, drive={group: rate}, duration=f"{duration_ms}ms", threads=own_threads
            )
            samples[own_threads].append(result.trials[0].seconds)
    return {"brian2": brian2, "drosim": samples, "spikes": result.trials[0].n_spikes}


def short_run_from_the_shell(name: str) -> float:
    command = [
        sys.executable,
        "-m",
        "drosim",
        "run",
        "sugar-100hz",
        "-c",
        name,
        "--duration",
        "10ms",
    ]
    samples = []
    with tempfile.TemporaryDirectory() as folder:
        for sample in range(5):
            began = time.perf_counter()
            subprocess.run([*command, "-o", f"{folder}/{sample}"], check=True, capture_output=True)
            samples.append(time.perf_counter() - began)
    return statistics.median(samples)


def show(workload: str, figures: dict[str, Any]) -> None:
    best = min(run["seconds"] for run in figures["brian2"])
    rows = [
        (f"Brian2, {run['dtype']}", run["threads"], run["spikes"], f"{run['seconds']:.2f}", "")
        for run in figures["brian2"]
    ]
    for threads, samples in figures["drosim"].items():
        median = statistics.median(samples)
        seconds = f"{median:.3f} ({min(samples):.3f} to {max(samples):.3f})"
        rows.append(("drosim", threads, figures["spikes"], seconds, f"{best / median:.1f}×"))
    say_table((workload, "threads", "spikes", "seconds", "against Brian2's best"), rows)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-c", "--connectome", default="standin")
    parser.add_argument("--duration-ms", type=int, default=1000)
    parser.add_argument("--save", type=Path, help="also write every sample to this JSON file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    fly = drosim.load(arguments.connectome)
    figures = {name: compare(fly, name, arguments.duration_ms) for name in WORKLOADS}
    print(f"{fly!r}, {arguments.duration_ms} ms simulated\n")
    for name in WORKLOADS:
        show(name, figures[name])
    print(f"10 ms from the shell to files on disk: {short_run_from_the_shell(fly.name):.2f} s")
    if arguments.save:
        arguments.save.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
