"""drosim against itself: longer runs, a larger network, a busy machine, and a bare scatter loop."""

import argparse
import contextlib
import ctypes
import functools
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa

import drosim
from drosim.base.machine import usable_cores
from drosim.cli.output import say_table
from drosim.connectome import store
from drosim.connectome.connectome import assemble
from drosim.connectome.datasets import catalogue
from drosim.connectome.graph import Graph
from measuring import compiled, peak_bytes, scratch_store, timed
from workloads import QUIET, STORM, Workload, from_the_shell, stored_standin

SAMPLES = 3


def disjoint_copies(fly: drosim.Connectome, copies: int) -> str:
    graph, offsets = fly.graph, np.arange(copies)[:, np.newaxis]
    tiled = Graph(
        ids=(graph.ids + offsets * 10**12).ravel(),
        sign=np.tile(graph.sign, copies),
        row_start=np.append(graph.row_start[:-1] + offsets * fly.n_edges, copies * fly.n_edges),
        targets=(graph.targets + (offsets * fly.n_neurons).astype(np.int32)).ravel(),
        synapses=np.tile(graph.synapses, copies),
    )
    annotations = pa.concat_tables([fly.annotations] * copies).set_column(
        0, "id", pa.array(tiled.ids)
    )
    store.save(assemble("copies", tiled, annotations, fly.origin))
    return "copies"


def engine_seconds(command: list[str]) -> float:
    return float(from_the_shell(command)[1][0]["seconds"])


def growth(name: str, workload: Workload, one: str, ten: str) -> list[tuple[object, ...]]:
    cases = {
        name: workload.command(one, 2),
        f"{name}, 10 s": workload.command(one, 2, "--duration", "10s"),
        f"{name}, 10 copies": workload.command(ten, 2),
    }
    rounds = [[engine_seconds(command) for command in cases.values()] for _ in range(SAMPLES)]
    seconds = [median(samples) for samples in zip(*rounds, strict=True)]
    return [
        (case, f"{own:.3g}", own / seconds[0], peak_bytes(*command) // 10**6)
        for (case, command), own in zip(cases.items(), seconds, strict=True)
    ]


@contextlib.contextmanager
def every_core_busy() -> Iterator[None]:
    spin = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(usable_cores())]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def crowding(name: str) -> None:
    def storm(threads: int) -> float:
        return median(engine_seconds(STORM.command(name, threads)) for _ in range(SAMPLES))

    idle = storm(2)
    print(
        f"Storm, against 2 threads on an idle machine: --threads 64 takes {storm(64) / idle:.2f}×"
    )
    # Two trials share nothing, so this shows how far the machine's cores really are two.
    pair = median(engine_seconds(STORM.command(name, 2, "--trials", 2)) for _ in range(SAMPLES))
    print(f"One thread takes {storm(1) / idle:.2f}×, and {pair / idle:.2f}× beside another trial")
    with every_core_busy():
        print(
            f"With every core busy: {storm(2) / idle:.2f}× on 2 threads, "
            f"{storm(1) / idle:.2f}× on 1"
        )


def cost_of_an_event(fly: drosim.Connectome, folder: Path) -> None:
    library = compiled(Path(__file__).with_name("scatter.cpp"), folder, "-funroll-loops")
    graph = fly.graph
    edges = (graph.targets << 8 | graph.synapses & 0x7F).view(np.uint32)
    sums, ours, bare = np.zeros(fly.n_neurons, np.int16), [], []
    for _ in range(SAMPLES):
        trial = drosim.run(fly, drive={STORM.group: STORM.rate}, threads=1).trials[0]
        senders = trial.neuron_idx[graph.sign[trial.neuron_idx] != 0]
        first, *rest = (
            ctypes.c_void_p(a.ctypes.data) for a in (senders, graph.row_start, edges, sums)
        )
        call = functools.partial(library.scatter, first, ctypes.c_int64(len(senders)), *rest)
        ours.append(trial.seconds)
        bare.append(timed(call)[0])
    events = int(np.diff(graph.row_start)[senders].sum())
    print(
        f"Storm's {events:,} synaptic events, 1 thread: {median(ours) / events * 1e9:.2f} ns "
        f"each for the whole engine, {median(bare) / events * 1e9:.2f} ns for a bare scatter loop"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--larva", type=Path, metavar="DIR", help="the folder with the larval release"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    with scratch_store() as folder:
        if arguments.larva:
            result = drosim.run(
                catalogue.get("larva", arguments.larva), "olfactory-100hz", trials=30, threads=1
            )
            print(
                "Real larva, 1 s, 1 thread: "
                f"{median(t.seconds for t in result.trials) * 1000:.1f} ms"
            )
        fly = stored_standin(0)
        short = QUIET.command(fly.name, 2, "--duration", "10ms")
        print(
            "10 ms from the shell to disk: "
            f"{median(from_the_shell(short)[0] for _ in range(5)):.2f} s"
        )
        cost_of_an_event(fly, folder)
        crowding(fly.name)
        copies = disjoint_copies(fly, 10)
        rows = growth("Quiet", QUIET, fly.name, copies) + growth("Storm", STORM, fly.name, copies)
        say_table(("2 threads", "seconds", "times the first", "peak MB"), rows)


if __name__ == "__main__":
    main()
