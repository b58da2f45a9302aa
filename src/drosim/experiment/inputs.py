"""Drives and currents: a steady level, listed kicks, or a table over time."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Ints
from drosim.base.errors import InputError, warn
from drosim.base.ids import is_list
from drosim.base.units import parse_time, to_steps
from drosim.experiment.experiment import Cells, Input, KickTimes, TimeTable
from drosim.experiment.fields import Fields
from drosim.experiment.parameters import Parameters
from drosim.experiment.sections import Entry

_SHARED_KEYS = ("table", "every", "channels", "start", "stop")
DRIVE_KEYS = ("neurons", "rate", "times", "origin", *_SHARED_KEYS)
CURRENT_KEYS = ("neurons", "mv", *_SHARED_KEYS)


def parse_drive(entry: Entry, model: Parameters) -> Input:
    cells = entry.cells("neurons")
    level: float | TimeTable | KickTimes
    match _chosen(entry, ("rate", "times", "table")):
        case "rate":
            level = check_rate(entry, model)
        case "times":
            times = entry.get("times") if is_list(entry.get("times")) else [entry.get("times")]
            level = KickTimes(tuple(parse_time(time, f"{entry.place}: times") for time in times))
        case _:
            level = _parse_table(entry, cells, model)
            if outlier := _first_outside(entry, level.values, 0, model.top_rate):
                raise InputError(f"{outlier[0]} {_rate_problem(outlier[1], model)}")
    return Input(entry.place, cells, *entry.interval(), level, str(entry.get("origin", "")) or None)


def check_rate(fields: Fields, model: Parameters) -> float:
    rate = fields.number("rate", unit="Hz")
    if not 0 <= rate <= model.top_rate:
        raise fields.fault("rate", _rate_problem(rate, model))
    return rate


def parse_current(entry: Entry, model: Parameters) -> Input:
    cells = entry.cells("neurons")
    level: float | TimeTable
    if _chosen(entry, ("mv", "table")) == "mv":
        level = entry.number("mv", unit="mV")
    else:
        level = _parse_table(entry, cells, model)
        if outlier := _first_outside(entry, level.values, -limits.MAGNITUDE, limits.MAGNITUDE):
            raise InputError(f"{outlier[0]} is not a number within ±{limits.MAGNITUDE:,.0f} mV.")
    return Input(entry.place, cells, *entry.interval(), level)


def _chosen(entry: Entry, choices: tuple[str, ...]) -> str:
    given = [key for key in choices if key in entry]
    if len(given) != 1:
        raise InputError(
            f"{entry.place}: give exactly one of {', '.join(choices)}; "
            f"it has {' and '.join(given) or 'none'}."
        )
    for key in ("every", "channels"):
        if key in entry and "table" not in entry:
            raise entry.fault(key, "belongs to a table, and there is none. Remove it.")
    return given[0]


def _rate_problem(rate: float, model: Parameters) -> str:
    if rate > model.top_rate:
        return (
            f"is above {model.top_rate:g} Hz, which is one kick in every {model.dt:g} ms step.\n"
            "Lower the rate, or set a smaller dt under [model]."
        )
    return "is not a rate, which is 0 Hz or more. To inhibit, use a negative current."


def _first_outside(
    entry: Entry, values: NDArray[Any], least: float, most: float
) -> tuple[str, float] | None:
    """The place and value of the first cell that is out of range or not a number."""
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


def _parse_table(entry: Entry, cells: Cells, model: Parameters) -> TimeTable:
    every = entry.time("every")
    if to_steps(every, model.dt) < 1:
        raise entry.fault(
            "every", f"is less than one step of {model.dt:g} ms. Lower dt, or resample."
        )
    values, names = _read_values(entry, every)
    if values.ndim == 1:
        values = values[:, np.newaxis]
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not values.size:
        raise entry.fault(
            "table", "must hold numbers: a row for each time, a column for each channel."
        )
    return TimeTable(values, every, _map_columns(entry, cells, values.shape[1], names))


def _read_values(entry: Entry, every: float) -> tuple[NDArray[Any], list[Any] | None]:
    source = entry.get("table")
    if isinstance(source, str | os.PathLike):
        from drosim.base.tables.series import read_series

        path = entry.folder / Path(source).expanduser()
        series = read_series(path, every, numbered_header="channels" not in entry)
        return series.values, series.names
    try:
        values = np.asarray(source)
    except ValueError:
        raise entry.fault("table", "has rows of different lengths.") from None
    return values, list(source.columns) if hasattr(source, "columns") else None


def _map_columns(entry: Entry, cells: Cells, width: int, names: list[Any] | None) -> Ints:
    """Which column each of the cells follows."""
    if "channels" in entry:
        key, channels = "channels", entry.get("channels")
        if not is_list(channels) or len(channels := list(channels)) != width:
            raise entry.fault(key, f"must list a selector for each of the table's {width} columns.")
        members = [entry.listed(channel, key) for channel in channels]
    elif width == 1:
        return np.zeros(len(cells.indices), np.int32)
    elif names:
        members = [entry.listed(name, "the table's column") for name in names]
    else:
        members = list(entry.listed(entry.get("neurons"), "neurons")[:, np.newaxis])
        if len(members) != width:
            raise InputError(
                f"{entry.place}: the table has {width} columns for {len(members):,} neurons.\n"
                "Give it one column or one for each neuron, or list selectors in `channels`."
            )
    column = np.full(entry.fly.n_neurons, -1, np.int32)
    claims = np.zeros(entry.fly.n_neurons, np.int32)
    for index, member in enumerate(members):
        column[member] = index
        claims[member] += 1
    for neuron in cells.indices[claims[cells.indices] != 1][:1]:
        raise InputError(
            f"{entry.place}: neuron {entry.fly.graph.ids[neuron]} is in {claims[neuron]} of the "
            "table's channels, and must be in exactly one.\nNarrow `neurons`, or change them."
        )
    column = column[cells.indices]
    if unused := sorted(
        {i for i, member in enumerate(members) if len(member)} - set(column.tolist())
    ):
        warn(f"{entry.place}: none of its neurons follows the table's channel {unused[0] + 1}.")
    return column
