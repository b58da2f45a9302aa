"""Finds the column that holds neurons' IDs, where a table has several that could."""

from collections.abc import Callable, Sequence

import numpy as np

from drosim.base.arrays import Longs, Mask
from drosim.base.errors import InputError, warn
from drosim.base.ids import ID_COLUMNS
from drosim.tables.table import Table
from drosim.tables.values import to_ids

IsKnown = Callable[[Longs], Mask]


def id_column(table: Table, is_known: IsKnown | None) -> int | None:
    """Finds the first column with a usual name that has as many known IDs as any."""
    named = table.find_all(ID_COLUMNS)
    if len(named) < 2 or is_known is None:
        return named[0] if named else None
    best = best_fitting(table, named, is_known)
    if len(best) > 1:
        warn(
            f"{table.source}: the IDs are taken from {table.names[best[0]]}, though those of "
            f"{table.names[best[1]]} fit as well. Remove the column that you do not mean."
        )
    return best[0] if best else named[0]


def best_fitting(table: Table, columns: Sequence[int], is_known: IsKnown) -> list[int]:
    """Returns the columns with the most distinct known IDs, if any has one.

    A copy of another is left out.
    """
    fits: dict[bytes, tuple[int, int]] = {}
    for index in columns:
        try:
            parts = [to_ids(column) for (column,) in table.batches([index])]
        except InputError:
            continue
        ids = np.concatenate([np.empty(0, np.int64), *parts])
        fits.setdefault(ids.tobytes(), (index, int(is_known(np.unique(ids)).sum())))
    most = max((count for _, count in fits.values()), default=0)
    return [index for index, count in fits.values() if count == most > 0]
