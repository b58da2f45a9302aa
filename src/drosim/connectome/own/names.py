"""Neurons that are known by name, as in ASHL, where others have IDs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base.arrays import Longs
from drosim.tables.table import Column, is_text
from drosim.tables.values import NUMBER

_LIKE_AN_ID = re.compile(rf"""['="]*{NUMBER}['"]*|NA|N/A|NaN|None|null""", re.IGNORECASE)


def are_names(columns: Sequence[Column]) -> bool:
    """Returns whether most of the values are names and not IDs.

    Most is enough, so that one mistyped ID stays an error.
    """
    cells = [
        cell for c in columns if is_text(c.values) for cell in c.values.drop_null().to_pylist()
    ]
    return 2 * sum(not _LIKE_AN_ID.fullmatch(cell) for cell in cells) > len(cells)


@dataclass(frozen=True)
class Names:
    names: pa.Array
    ids: Longs

    @classmethod
    def numbered(cls, columns: Iterable[Column]) -> "Names":
        """Numbers the names from 0 in alphabetical order, so that the order of rows changes
        nothing.
        """
        distinct = {name for column in columns for name in _text(column).unique().to_pylist()}
        return cls(pa.array(sorted(distinct), pa.string()), np.arange(len(distinct)))

    def ids_of(self, column: Column) -> Longs:
        """Returns each name's ID, or −1 for a name that is not known."""
        places = pc.index_in(_text(column), self.names).fill_null(len(self.ids))
        ids: Longs = np.append(self.ids, -1)[places.to_numpy()]
        return ids


def _text(column: Column) -> pa.Array:
    if column.values.null_count:
        raise column.fault(int(np.argmax(np.asarray(column.values.is_null()))), "names no neuron.")
    return column.values.cast(pa.string())
