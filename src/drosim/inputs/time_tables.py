"""Levels that change over time, for drives and currents."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs
from drosim.base.errors import InputError, warn
from drosim.base.ids import is_list
from drosim.base.units import to_steps
from drosim.inputs.entry import Cells, Entry


@dataclass(frozen=True)
class TimeTable:
    values: NDArray[Any]  # rows × columns; may be the user's own array, so it is never written to
    every: float
    column: Ints  # for each of the input's cells
    first_ms: float = 0.0  # the time that the table gave its first row, which `start` includes
    owner: object = None  # a cache finds the values again for as long as this is held


def first_outside(
    entry: Entry, values: NDArray[Any], least: float, most: float
) -> tuple[str, float] | None:
    """Returns the place and value of the first cell that is out of range or not a number."""
    rows_per_block = max(1, 2**20 // values.shape[1])
    for first in range(0, len(values), rows_per_block):
        with np.errstate(over="ignore"):
            block = values[first : first + rows_per_block].astype(np.float32).astype(np.float64)
        for row, column in np.argwhere(~((block >= least) & (block <= most)))[:1]:
            source = entry.get("table")
            name = source if isinstance(source, str | os.PathLike) else "table"
            place = f"{entry.place}: {name}, data row {first + row + 1}, channel {column + 1}"
            return f"{place}: {block[row, column]:g}", block[row, column]
    return None


def parse_table(entry: Entry, cells: Cells, dt: float) -> TimeTable:
    every = entry.time("every") if "every" in entry else None
    if every is not None and to_steps(every, dt) < 1:
        raise entry.fault("every", f"is less than one step of {dt:g} ms. Lower dt, or resample.")
    values, names, every, first_ms = _read_values(entry, every)
    if every is None or to_steps(every, dt) < 1:
        raise InputError(
            f"{entry.place}: the key every is missing. Give it, or a column time_ms or time_s "
            f"whose times are at least a step of {dt:g} ms apart."
        )
    if values.ndim == 1:
        values = values[:, np.newaxis]
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not values.size:
        raise entry.fault(
            "table", "must hold numbers: a row for each time, a column for each channel."
        )
    return TimeTable(values, every, _map_columns(entry, cells, values.shape[1], names), first_ms)


def _read_values(
    entry: Entry, every: float | None
) -> tuple[NDArray[Any], list[Any] | None, float | None, float]:
    """Reads a table's values, with the columns' names, the ms between rows, and the time of the
    first.
    """
    source = entry.get("table")
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "isna"):
        try:
            return np.asarray(source), None, every, 0.0
        except ValueError:
            raise entry.fault("table", "has rows of different lengths.") from None
    from drosim.tables.series import frame_series, read_series

    if isinstance(source, str | os.PathLike):
        path = entry.folder / Path(source).expanduser()
        series = read_series(path, every, numbered_header="channels" not in entry)
    else:
        series = frame_series(source, every, f"{entry.place}: table")
    return series.values, series.names, series.every_ms, series.first_ms


def _are_positions(names: list[Any], ids: Longs) -> bool:
    """Returns whether these are the names that pandas and R give to columns that have none."""
    counts = [[f"{mark}{n + bool(mark)}" for n in range(len(names))] for mark in ("", "V", "X")]
    return list(map(str, names)) in counts and not np.isin(ids, np.arange(len(names))).all()


def _map_columns(entry: Entry, cells: Cells, width: int, names: list[Any] | None) -> Ints:
    """Returns which column each of the cells follows."""
    if "channels" in entry:
        key = "channels"
        channels = entry.get("channels")
        if not is_list(channels) or len(channels := list(channels)) != width:
            raise entry.fault(key, f"must list a selector for each of the table's {width} columns.")
        members = [entry.listed(channel, key) for channel in channels]
    elif width == 1:
        return np.zeros(len(cells.indices), np.int32)
    elif names and not _are_positions(names, entry.fly.graph.ids[cells.indices]):
        try:
            members = [entry.listed(name, "the table's column") for name in names]
        except InputError as error:
            raise InputError(
                f"{error}\nThe table's first row is read as the neurons of its {width} columns. "
                "If it has no such header, list `channels`. If it is one column with decimal "
                "commas, put the header rate above it."
            ) from None
    else:
        listed = entry.listed(entry.get("neurons"), "neurons")
        if len(listed) != width:
            raise InputError(
                f"{entry.place}: the table has {width} columns for {len(listed):,} neurons.\n"
                "Give it one column or one for each neuron, or list selectors in `channels`."
            )
        return _one_column_each(entry, cells, listed, np.arange(width))
    members = [np.unique(member) for member in members]
    columns = np.repeat(np.arange(width), [len(member) for member in members])
    return _one_column_each(entry, cells, np.concatenate(members), columns)


def _one_column_each(entry: Entry, cells: Cells, neurons: Ints, columns: Longs) -> Ints:
    """Returns each cell's column, from pairs of a neuron and a column that claims it."""
    column = np.full(entry.fly.n_neurons, -1, np.int32)
    column[neurons] = columns
    claims = np.bincount(neurons, minlength=entry.fly.n_neurons)
    if len(wrong := cells.indices[claims[cells.indices] != 1]):
        neuron = wrong[0]
        raise InputError(
            f"{entry.place}: neuron {entry.fly.graph.ids[neuron]} is in {claims[neuron]} of the "
            "table's channels, and must be in exactly one.\nNarrow `neurons`, or change them."
        )
    column = column[cells.indices]
    if len(unused := columns[~np.isin(columns, column)]):
        warn(f"{entry.place}: none of its neurons follows the table's channel {unused[0] + 1}.")
    return column
