"""The rate at which each cell is to rest."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.arrays import Doubles, Ints
from drosim.base.errors import InputError, Note, Remark, shown
from drosim.base.ids import ID_COLUMNS
from drosim.connectome.connectome import Connectome
from drosim.inputs.fields import Fields, is_frame
from drosim.inputs.rest import LEAST_AIM
from drosim.tables.table import Column, Table, header_with

USUAL_HZ = 1.5
KENYON_HZ = 0.1
MOST_HZ = 100
KENYON_CELLS = ("class:Kenyon_Cell", "superclass:KC")
# Most of these do not spike in a fly, and the senses stand in for them.
_LEFT_ALONE = (
    "superclass:optic",
    "superclass:ol_sensory",
    "type:R1-6",
    "type:R1-R6",
    "type:R7*",
    "type:R8*",
)
_RATE_COLUMNS = ("rate", "hz", "rate_hz", "firing_rate", "resting_rate", "aim")
_SELECTOR_COLUMNS = ("neurons", "selector", "type", "cell_type")


def usual_aims(fly: Connectome) -> Doubles:
    """Returns each neuron's Hz, where 0 leaves it alone."""
    aims = np.full(fly.n_neurons, USUAL_HZ)
    aims[fly.selecting.first_match(KENYON_CELLS)] = KENYON_HZ
    for selector in _LEFT_ALONE:
        aims[fly.selecting.first_match([selector])] = 0
    return aims


def set_aims(aims: Doubles, fly: Connectome, given: Any, remarks: list[Remark]) -> None:
    """Lays rates over `aims`: a number, a dict by selector, a table, or a list of them."""
    if isinstance(given, list | tuple):
        for each in given:
            set_aims(aims, fly, each, remarks)
    elif isinstance(given, Mapping):
        for selector, hz in given.items():
            cells = fly.selecting.select(str(selector), "rates:", Path(), remarks)
            aims[cells] = _checked(hz, f"rates, {shown(selector)}")
    elif isinstance(given, str | os.PathLike):
        from drosim.tables.reader import open_table

        path = Path(given).expanduser()
        layout = header_with((*ID_COLUMNS, *_SELECTOR_COLUMNS), _RATE_COLUMNS)
        with open_table(path, layout, "header with the columns rate, and id or type") as table:
            _set_measured(aims, fly, table, path.parent, remarks)
    elif is_frame(given):
        from drosim.tables.frames import from_frame

        _set_measured(aims, fly, from_frame(given, "rates"), Path(), remarks)
    elif given is not None:
        aims[aims == USUAL_HZ] = _checked(given, "rates")


def _checked(hz: object, place: str) -> float:
    asked = Fields({"rate": hz}, place, ["rate"])
    if 0 < (value := asked.amount("rate", None, MOST_HZ)) < LEAST_AIM:
        raise asked.fault(
            "rate", f"is too low to tune. Give {LEAST_AIM} Hz or more, or 0 for none."
        )
    return value


def _set_measured(
    aims: Doubles, fly: Connectome, table: Table, folder: Path, remarks: list[Remark]
) -> None:
    """Takes rates from a table. A cell that several rows name gets their mean."""
    from drosim.tables.id_columns import id_column
    from drosim.tables.values import to_ids, to_numbers_or_nan

    ids = id_column(table, fly.selecting.has)
    used = table.require(_SELECTOR_COLUMNS) if ids is None else ids, table.require(_RATE_COLUMNS)
    table.tell_of_unused(used, lambda text: remarks.append(Note(text)))
    sums, counts = np.zeros((2, fly.n_neurons))
    for names, rates in table.batches(used):
        hz = to_numbers_or_nan(rates)
        for row in np.flatnonzero((hz < 0) | (hz > MOST_HZ))[:1]:
            raise rates.fault(row, f"is not a resting rate from 0 to {MOST_HZ} Hz.")
        rows = np.flatnonzero(~np.isnan(hz))
        if ids is None:
            members = [_named(fly, names, row, folder, remarks) for row in rows.tolist()]
            cells = np.concatenate([np.empty(0, np.int32), *members])
            rows = np.repeat(rows, list(map(len, members)))
        else:
            cells = fly.selecting.indices_of(to_ids(names), table.source)[rows]
        np.add.at(sums, cells, hz[rows])
        np.add.at(counts, cells, 1)
    if not counts.any():
        raise InputError(f"{table.source} has a header and no rates.")
    # A cell that was seen to be silent is no cell to leave alone: it must be held down.
    aims[counts > 0] = np.maximum(sums[counts > 0] / counts[counts > 0], LEAST_AIM)


def _named(fly: Connectome, names: Column, row: int, folder: Path, remarks: list[Remark]) -> Ints:
    if (selector := names.values[row].as_py()) is None:
        raise names.fault(row, "must be filled in.")
    place = f"{names.source}, row {names.rows[row]}:"
    return fly.selecting.select(str(selector), place, folder, remarks)
