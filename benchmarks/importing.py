"""How import grows with the edge list, and what the notebook drop-in adds to a call."""

import statistics
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import drosim
from drosim import shiu
from drosim.cli.output import say_table
from measuring import peak_bytes, scratch_store, timed
from peers import edge_list

LARVA_ROWS, CODEX_ROWS = 110_677, 2_700_000
FIRST_ID = 720575940600000001
NOTEBOOK_ROWS, NOTEBOOK_FILES = 15_000_000, 300


def import_cost(folder: Path, rows: int) -> tuple[int, float, int]:
    rng = np.random.default_rng(0)
    pre, post = FIRST_ID + 7 * rng.integers(0, rows // 30, (2, rows))
    edges = pa.table({"pre": pre, "post": post, "weight": rng.geometric(0.2, rows)})
    pyarrow.csv.write_csv(edges, folder / "edges.csv")
    command = [
        "-m",
        "drosim",
        "data",
        "import",
        f"rows-{rows}",
        "--edges",
        str(folder / "edges.csv"),
    ]
    seconds, peak = timed(lambda: peak_bytes(sys.executable, *command))
    return rows, seconds, peak // 10**6


def notebook_cost(folder: Path) -> None:
    fly = drosim.load("standin")
    edges = edge_list(fly)
    kept = np.linspace(0, fly.n_edges - 1, NOTEBOOK_ROWS).astype(int)
    names = {
        "pre": "Presynaptic_Index",
        "post": "Postsynaptic_Index",
        "value": "Excitatory x Connectivity",
    }
    files = folder / "neurons.csv", folder / "edges.parquet"
    pd.DataFrame({"Completed": True}, fly.ids).to_csv(files[0])
    pd.DataFrame({name: edges[key][kept] for key, name in names.items()}).to_parquet(files[1])

    def call(number: int, **params: float) -> float:
        arguments = (str(number), fly.select("sugar"), folder / "out", *files, params)
        return timed(lambda: shiu.run_exp(*arguments))[0]

    first, *later = (call(number, t_run=0.1 * shiu.ms) for number in range(21))
    print(
        f"run_exp, 30 trials of one step: {first:.1f} s at first, then "
        f"{statistics.median(later) * 1000:.0f} ms"
    )
    call(99)
    spikes = pd.read_parquet(folder / "out/99.parquet")
    paths = [folder / f"{number}.parquet" for number in range(NOTEBOOK_FILES)]
    for path in paths:
        spikes.assign(exp_name=path.stem).to_parquet(path)
    loading, frame = timed(lambda: shiu.load_exps(paths))
    rating, _ = timed(lambda: shiu.get_rate(frame, 1, 30))
    print(
        f"{len(paths)} files, {len(frame):,} spikes: load_exps {loading:.1f} s, get_rate "
        f"{rating:.1f} s"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    with scratch_store() as scratch:
        sizes = (LARVA_ROWS, 10 * LARVA_ROWS, CODEX_ROWS, 10 * CODEX_ROWS)
        say_table(
            ("CSV rows", "seconds", "peak MB"), [import_cost(scratch, rows) for rows in sizes]
        )
        notebook_cost(scratch)
