"""`run_exp`."""

import contextlib
import functools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drosim.base.arrays import Longs, seconds_at
from drosim.base.atomic import AlreadyThereError, new_file
from drosim.base.errors import InputError, shown, warn
from drosim.base.files import checksum_of
from drosim.base.ids import parse_ids
from drosim.base.machine import usable_cores
from drosim.base.units import format_time
from drosim.connectome import store
from drosim.connectome.connectome import Connectome, assemble
from drosim.connectome.datasets.shiu import read_630
from drosim.engine.result import Result
from drosim.engine.runs import run
from drosim.inputs.fields import Keys
from drosim.shiu.parameters import checked, default_params, tidy, to_model, to_si
from drosim.tables.reader import reading

FORMAT = 1
SCHEMA = pa.schema(
    [
        ("t", pa.float64()),
        ("trial", pa.int64()),
        ("flywire_id", pa.int64()),
        ("exp_name", pa.string()),
    ]
)

PathLike = str | os.PathLike[str]


def run_exp(
    exp_name: str,
    neu_exc: Iterable[int],
    path_res: PathLike,
    path_comp: PathLike,
    path_con: PathLike,
    params: Mapping[str, Any] = default_params,
    neu_slnc: Iterable[int] = (),
    neu_exc2: Iterable[int] = (),
    n_proc: int | None = -1,
    force_overwrite: bool = False,
    seed: int = 0,
) -> None:
    """Run an experiment as the published `model.py` does, and write its spikes.

    Args:
        exp_name: Names the file, `path_res/<exp_name>.parquet`.
        neu_exc: The IDs to drive at `params["r_poi"]`.
        path_res: The folder for the file.
        path_comp: The published CSV file that lists the neurons.
        path_con: The published Parquet file of their connections.
        params: As `default_params`: Brian2 quantities, or numbers in SI units.
        neu_slnc: The IDs whose output is cut.
        neu_exc2: The IDs to drive at `params["r_poi2"]`.
        n_proc: How many cores to use; −1 is all.
        force_overwrite: Replace the file. Otherwise an experiment whose file exists is skipped.
        seed: Calls with one seed give each neuron the same random kicks.

    Examples:
        >>> drosim.shiu.run_exp("first", [1], "results", "neurons.csv", "connections.parquet")
    """
    exp_name = str(exp_name)
    if not exp_name or any(character in exp_name for character in "/\\\0"):
        raise InputError(
            f"exp_name = {shown(exp_name)} cannot be a file's name. Leave out slashes."
        )
    path = Path(path_res).expanduser() / f"{exp_name}.parquet"
    if path.exists() and not force_overwrite:
        warn(
            f"Experiments that already have a file in {path.parent} are skipped. To run them "
            "again, pass force_overwrite=True."
        )
        return
    params = checked(params)
    model = to_model(params)
    fly = _connectome(*(_identity(Path(file).expanduser()) for file in (path_comp, path_con)))
    lists = {"neu_exc": neu_exc, "neu_exc2": neu_exc2, "neu_slnc": neu_slnc}
    ids = {name: parse_ids(cells, name) for name, cells in lists.items()}
    fly.selecting.indices_of(np.concatenate(list(ids.values())), exp_name)
    result = run(
        fly,
        drive=[
            *_drives(ids["neu_exc"], to_si(params["r_poi"], "r_poi", "Hz")),
            *_drives(ids["neu_exc2"], to_si(params["r_poi2"], "r_poi2", "Hz")),
        ],
        silence=ids["neu_slnc"],
        model=model,
        duration=format_time(tidy(to_si(params["t_run"], "t_run", "s") * 1000)),
        trials=params["n_run"],
        seed=seed,
        threads=_threads(n_proc),
    )
    with new_file(path) as file:
        _write(result, exp_name, file)


def _drives(ids: Longs, rate: float) -> Iterator[Keys]:
    """Yields the drives of these neurons.

    A neuron that is listed twice gets two inputs, as in the published code.
    """
    distinct, repeats = np.unique(ids, return_counts=True)
    return ({"neurons": distinct[repeats > n], "rate": rate} for n in range(repeats.max(initial=0)))


def _threads(n_proc: int | None) -> int:
    """Returns the threads for `n_proc`, by joblib's convention: -1 is every core, -2 all but one,
    and None is one.
    """
    if isinstance(n_proc, int | np.integer) and n_proc < 0:
        return max(1, usable_cores() + 1 + int(n_proc))
    return 1 if n_proc is None else n_proc


def _identity(path: Path) -> tuple[Path, int, int, int]:
    with reading(path):
        status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=4)
def _connectome(
    neurons: tuple[Path, int, int, int], edges: tuple[Path, int, int, int]
) -> Connectome:
    """Returns the connectome of these files.

    It is imported once for each content, into the store, and opened once in each process.
    """
    name = "notebook"
    for path in (neurons[0], edges[0]):
        with reading(path):
            name += f"-{checksum_of(path)[:12]}"
    if not store.has(name):
        fly = assemble(name, *read_630(neurons[0], edges[0]))
        with contextlib.suppress(AlreadyThereError):  # another process was quicker
            store.save(fly)
    return store.open_stored(name)


def _write(result: Result, exp_name: str, path: Path) -> None:
    """Writes the spikes to a file.

    Rows go by trial, then neuron, then time, as in the published files.
    """
    record = result.record
    ids = result.ids
    about = {key: record.get(key) for key in ("versions", "connectome", "experiment", "trials")}
    metadata = {"drosim": json.dumps({"format": FORMAT, **about})}
    times = []
    neurons = []
    for trial in result.trials:
        neuron = trial.neuron_idx
        order = np.argsort(neuron, kind="stable")
        times.append(seconds_at(trial.step[order], record["experiment"]["model"]["dt"]))
        neurons.append(ids[neuron[order]])
    trials = np.repeat(np.arange(len(times)), list(map(len, times)))
    columns = [
        np.concatenate(times),
        trials,
        np.concatenate(neurons),
        pa.repeat(exp_name, len(trials)),
    ]
    pq.write_table(pa.table(columns, schema=SCHEMA.with_metadata(metadata)), path)
