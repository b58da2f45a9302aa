"""A pandas DataFrame as a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from drosim.base.arrays import Longs
from drosim.tables.reader import from_arrow
from drosim.tables.table import Table


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    """Returns a data frame as a table.

    A named index counts as a column. Only the columns that are read are converted.
    """
    unseen = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(unseen) if unseen else frame

    def read(columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        arrays = [_to_arrow(frame.iloc[:, index]) for index in columns]
        table = pa.Table.from_arrays(arrays, [str(index) for index in columns])
        return from_arrow(table, source).read(range(len(columns)))

    return Table(source, [str(name) for name in frame.columns], read, len(frame))


def _to_arrow(column: "pd.Series[Any]") -> pa.Array:
    """Converts a data frame's column.

    What Arrow cannot hold exactly, such as mixed types or neuPrint's dicts, becomes text.
    """
    try:
        values = pa.array(column, from_pandas=True)
        if not pa.types.is_struct(values.type):
            return values
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    cells = zip(column, column.isna(), strict=True)
    return pa.array([None if empty else str(cell) for cell, empty in cells], pa.string())
