"""A table with named columns, read in batches, whatever kind of file it came from."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base import limits
from drosim.base.arrays import Longs
from drosim.base.errors import InputError, shown

BATCH_ROWS = 2**18
NAMELESS = ("Unnamed: ", "__index_level_")  # how pandas begins the name of a column without one
_SAMPLE_ROWS = 10_000

# From a file's first rows: the index of the header (None without one) and of the first data row.
# None if the wanted table is not there.
Layout = tuple[int | None, int]
FindLayout = Callable[[list[list[str]]], Layout | None]


def plain_name(name: str) -> str:
    """Returns a column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def listed(names: Sequence[str]) -> str:
    names = [name[:40] for name in names if name]
    return ", ".join(names[:40]) + (f" and {len(names) - 40:,} more" if len(names) > 40 else "")


def likely_header(rows: list[list[str]]) -> list[str]:
    """Returns the first of the widest rows, since a title is narrower."""
    return max(rows, key=lambda row: min(2, sum(map(bool, row))) + len(row) / 1e6, default=[])


def header_with(*alias_lists: Sequence[str]) -> FindLayout:
    """Returns a finder of the header, which is the first row that has a name from each list."""

    def find(rows: list[list[str]]) -> Layout | None:
        for index, row in enumerate(rows):
            names = {plain_name(cell) for cell in row}
            if all(names & {plain_name(alias) for alias in aliases} for aliases in alias_lists):
                return index, index + 1
        return None

    return find


@dataclass(frozen=True)
class Column:
    """Part of one column, with what a message needs to point at a cell."""

    values: pa.Array
    name: str
    rows: Longs
    source: str
    decimal_comma: bool = False

    def fault(self, index: int, problem: str) -> InputError:
        value = self.values[int(index)].as_py()
        cell = "an empty cell" if value is None else shown(value)
        column = f", column {self.name}" if self.name else ""
        return InputError(f"{self.source}, row {self.rows[index]}{column}: {cell} {problem}")


@dataclass(frozen=True)
class Table:
    source: str
    names: list[str]  # empty texts where there is no header
    # Yields the chosen columns, and the number that a user would give each row.
    read: Callable[[Sequence[int]], Iterator[tuple[list[pa.Array], Longs]]]
    row_count: int | None = None
    decimal_comma: bool = False
    first_row: int = 1  # the number of the row below the header

    def find_all(self, aliases: Sequence[str]) -> list[int]:
        """Returns the columns that have these names, in the order of the names."""
        found = (self.find([alias]) for alias in aliases)
        return list(dict.fromkeys(index for index in found if index is not None))

    def sample(self, columns: Sequence[int]) -> list[Column]:
        """Returns the first rows, or no columns if there are none."""
        if not columns:
            return []
        return [
            replace(c, values=c.values[:_SAMPLE_ROWS], rows=c.rows[:_SAMPLE_ROWS])
            for c in next(self.batches(columns), [])
        ]

    def find(self, aliases: Sequence[str]) -> int | None:
        """Returns the column with the first of these names that the table has."""
        names = [plain_name(name) for name in self.names]
        for alias in map(plain_name, aliases):
            if names.count(alias) > 1:
                name = self.names[names.index(alias)]
                raise InputError(f"{self.source} has two columns named {name}. Remove one.")
            if alias in names:
                return names.index(alias)
        return None

    def tell_of_unused(self, used: Sequence[int], tell: Callable[[str], None]) -> None:
        """Names the columns that a reader has no use for, if there are any."""
        names = [name for index, name in enumerate(self.names) if index not in used]
        if unused := [name for name in names if name and not name.startswith(NAMELESS)]:
            taken = listed([self.names[index] for index in used])
            tell(f"{self.source} is read by its columns {taken}. Left out: {listed(unused)}.")

    def require(self, aliases: Sequence[str]) -> int:
        index = self.find(aliases)
        if index is None:
            others = f" (or {', '.join(aliases[1:])})" if aliases[1:] else ""
            raise InputError(
                f"{self.source} has no column {aliases[0]}{others}.\n"
                f"Its columns are: {listed(self.names)}."
            )
        return index

    def batches(self, columns: Sequence[int], keeps_empty: bool = False) -> Iterator[list[Column]]:
        """Yields these columns in batches.

        Text is trimmed, and an empty cell is null. Rows that are empty in all `columns` are left
        out, unless it `keeps_empty` ones.
        """
        for arrays, rows in self.read(columns):
            arrays = [_tidy(array) for array in arrays]
            if not keeps_empty and all(array.null_count for array in arrays):
                filled = np.logical_or.reduce(
                    [array.is_valid().to_numpy(zero_copy_only=False) for array in arrays]
                )
                arrays = [array.filter(filled) for array in arrays]
                rows = rows[filled]
            if len(rows):
                yield [
                    Column(array, self.names[index], rows, self.source, self.decimal_comma)
                    for array, index in zip(arrays, columns, strict=True)
                ]


def from_columns(columns: Sequence[Column]) -> Table:
    """Returns whole columns as a table again. Its rows keep their numbers."""
    first = columns[0]

    def read(chosen: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        yield [columns[index].values for index in chosen], first.rows

    names = [column.name for column in columns]
    return Table(first.source, names, read, len(first.rows), first.decimal_comma)


def as_texts(table: Table, most_cells: int, keeps_empty: bool = False) -> list[Column]:
    """Returns all of a table's columns whole, as text; or none if it has no rows."""
    batches = []
    cells = 0
    for batch in table.batches(range(len(table.names)), keeps_empty):
        batches.append(batch)
        cells += len(batch) * len(batch[0].rows)
        limits.refuse_above(most_cells, cells, "cells", table.source)
    if not batches:
        return []
    rows = np.concatenate([batch[0].rows for batch in batches])
    return [
        replace(
            parts[0],
            values=pa.concat_arrays([part.values.cast(pa.string()) for part in parts]),
            rows=rows,
        )
        for parts in zip(*batches, strict=True)
    ]


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def _tidy(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_string_view(values.type) or pa.types.is_null(values.type):
        values = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_nan(values), None, values)
    if not is_text(values):
        return values
    values = pc.utf8_trim(values.cast(pa.string()), " \t\r\n\xa0\u200b\ufeff")
    return pc.if_else(pc.equal(values, ""), None, values)
