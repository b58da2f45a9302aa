"""`load_exps` and `get_rate`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from drosim.base import limits
from drosim.base.errors import InputError
from drosim.inputs.fields import Fields
from drosim.shiu.experiments import SCHEMA
from drosim.shiu.parameters import to_si
from drosim.tables.frames import from_frame
from drosim.tables.reader import reading
from drosim.tables.values import to_ids

_COLUMNS: list[str] = SCHEMA.names
# In a frame's attrs: its length when loaded, and the experiments that have no row in it.
_SILENT = "drosim_silent_experiments"


def load_exps(paths: Iterable[str | os.PathLike[str]]) -> pd.DataFrame:
    """Read the spikes of some experiments.

    Args:
        paths: Files of `run_exp`, or of the published code.

    Returns:
        A row for each spike: `t` in seconds, `trial`, `flywire_id` and `exp_name`.

    Examples:
        >>> drosim.shiu.run_exp("first", [1], "results", "neurons.csv", "connections.parquet")
        >>> set(drosim.shiu.load_exps(["results/first.parquet"])["exp_name"])
        {'first'}
    """
    tables = []
    silent = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        with reading(path), pq.ParquetFile(path) as file:
            if missing := [name for name in _COLUMNS if name not in file.schema_arrow.names]:
                raise InputError(f"{path} is not a file of run_exp: it has no column {missing[0]}.")
            table = file.read(_COLUMNS).replace_schema_metadata()
            if not len(table):
                silent.append(path.stem)
            elif not pa.types.is_integer(table["flywire_id"].type):
                raise InputError(
                    f"{path}: flywire_id is not a column of integers, so it may be rounded."
                )
            tables.append(table.cast(SCHEMA) if len(table) else SCHEMA.empty_table())
    frame: pd.DataFrame = pa.concat_tables([SCHEMA.empty_table(), *tables]).to_pandas()
    if silent:
        frame.attrs[_SILENT] = {"rows": len(frame), "names": silent}
    return frame


def get_rate(
    df: pd.DataFrame, t_run: Any, n_run: int, flyid2name: Mapping[int, str] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Turn spikes into rates.

    Args:
        df: What `load_exps` gave.
        t_run: The length of a trial, in seconds.
        n_run: How many trials there were.
        flyid2name: Names by ID, for a first column `name`.

    Returns:
        Two frames, in Hz: the mean over trials, and its population standard deviation. Both have a
        row for each `flyid` that fired and a column for each experiment, which is NaN where a
        neuron never fired.

    Examples:
        >>> drosim.shiu.run_exp("first", [1], "results", "neurons.csv", "connections.parquet")
        >>> rates, _ = drosim.shiu.get_rate(drosim.shiu.load_exps(["results/first.parquet"]), 1, 30)
        >>> float(rates.loc[1, "first"].round(-1))
        150.0
    """
    seconds = to_si(t_run, "t_run", "s")
    n_run = Fields({"n_run": n_run}, "get_rate", ["n_run"]).integer("n_run", None, 1, limits.TRIALS)
    table = from_frame(df, "df")
    for name in _COLUMNS[1:]:
        table.require([name])
    trial = df["trial"].to_numpy(np.int64)
    if seconds <= 0 or (len(trial) and not 0 <= trial.min() <= trial.max() < n_run):
        raise InputError(
            f"get_rate: these spikes do not fit n_run = {n_run} trials of t_run = {seconds:g} s."
        )
    flywire_id = df["flywire_id"].to_numpy()
    if flywire_id.dtype != np.int64:
        parts = [to_ids(column) for (column,) in table.batches([table.require(["flywire_id"])])]
        flywire_id = np.concatenate([np.empty(0, np.int64), *parts])

    neuron, ids = pd.factorize(flywire_id)
    experiment, names = pd.factorize(df["exp_name"])
    pair, pairs = pd.factorize(neuron * len(names) + experiment)
    counts = np.bincount(pair * n_run + trial, minlength=len(pairs) * n_run).reshape(-1, n_run)

    silent = df.attrs.get(_SILENT, {})
    columns = sorted({*names, *(silent["names"] if silent.get("rows") == len(df) else ())})
    frames = []
    for values in (counts.mean(axis=1), counts.std(axis=1)):
        grid = np.full((len(ids), len(names)), np.nan)
        grid.flat[pairs] = values / seconds
        frame = pd.DataFrame(grid, pd.Index(ids, name="flyid"), list(names))
        frame = frame.sort_index().reindex(columns=columns).rename_axis(columns="exp_name")
        if flyid2name:
            frame.insert(0, "name", [flyid2name.get(flyid, "") for flyid in frame.index])
        frames.append(frame)
    return frames[0], frames[1]
