"""Builds the tables of analyses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base.arrays import Row
from drosim.results.readouts import Readouts


def labelled(parts: Sequence[pa.Table], labels: Sequence[Row], at: int) -> pa.Table:
    """Returns the parts as one table, with each part's labels as further columns from position
    `at`.
    """
    table = pa.concat_tables(parts)
    values = table_of(list(labels))
    part_of_row = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    for position, name in enumerate(values.column_names, at):
        table = table.add_column(position, name, values[name].take(part_of_row))
    return table


def with_columns(table: pa.Table, details: pa.Table) -> pa.Table:
    """Adds the columns that the table lacks."""
    for name in details.column_names:
        table = table if name in table.column_names else table.append_column(name, details[name])
    return table


def with_units(table: pa.Table, readouts: Readouts) -> pa.Table:
    """Returns the table with each row's unit, unless all its read-outs are rates."""
    if readouts.are_rates:
        return table
    units = pa.array([measure.unit for measure in readouts.measures])
    whose = pc.index_in(table["readout"], pa.array(readouts.names))
    return table.append_column("unit", units.take(whose))


def table_of(rows: Sequence[Row]) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: column_of([row.get(name) for row in rows]) for name in names})


def column_of(values: Any) -> pa.Array:
    """Returns the values as a column.

    NaN becomes null. Numbers become texts among texts, or where a double would round an ID.
    """
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    if pa.types.is_integer(column.type) and column.drop_null().to_numpy().max(initial=0) >= 2**53:
        return column.cast(pa.string())
    return column.cast(pa.float64()) if pa.types.is_null(column.type) else column
