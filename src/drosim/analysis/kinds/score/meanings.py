"""Writes out what a table's labels and names mean, as further columns of that table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from drosim.analysis.kinds.score.folding import HEADING
from drosim.analysis.kinds.score.labels import Label, Named
from drosim.analysis.kinds.score.layout import ALIASES, FLY, as_key
from drosim.analysis.kinds.score.reading import Reading
from drosim.base.errors import InputError, shown
from drosim.tables.table import Column, from_columns
from drosim.tables.values import NUMBER, is_missing

PART = "sheet"  # the column that has the name of a sheet or a file
_NO_VALUE = "NA"  # an empty cell might be taken for one that should have been filled down
_Cells = list[str | None]


class Explained(NamedTuple):
    columns: list[Column]
    labelled: list[str]  # the headings of the lab's columns that have been written out
    labels: list[list[Label]]  # by row


def with_meanings(columns: list[Column], part: str, reading: Reading) -> Explained:
    """Returns the columns with those that their labels stand for.

    `part` is the name of the sheet or the file, if that tells it from others in its set.
    """
    table = _Filling(columns, reading)
    of_rows: list[list[Label]] = [[] for _ in table.rows]
    labelled = []
    for column in columns:
        if found := _labels_in(column, table, reading):
            labelled.append(column.name)
            for own, label in zip(of_rows, found, strict=True):
                own += [label] if label else []
    names: list[list[Named]] = [[] for _ in table.rows]
    headings = table.cells_of([HEADING])
    if any(headings):
        may_count = bool(reading.neurons) or any(table.cells_of(ALIASES["neurons"]))
        known = {text: reading.named(text, may_count) for text in set(filter(None, headings))}
        names = [[known[text]] if text else [] for text in headings]
    if part:
        table.put(PART, [part] * len(names))
        named = reading.named(part)
        names = [[named, *own] for own in names]
    for own, of_names in zip(of_rows, names, strict=True):
        own += (label for named in of_names for label in named.labels)
    for key in reading.labels.keys_beside(label for own in of_rows for label in own):
        table.set_from_labels(key, of_rows)
    if table.has("value"):
        table.fill("neurons", [_first(named.neurons for named in own[::-1]) for own in names])
        table.fill("neurons", [reading.neurons] * len(names))
        _require_cells(table, headings)
    _name_repeats(table, part, headings, names)
    return Explained(table.columns, [*labelled, HEADING, PART], of_rows)


class _Filling:
    """A table whose columns can be filled in."""

    def __init__(self, columns: list[Column], reading: Reading) -> None:
        self.columns = list(columns)
        self.rows = columns[0].rows
        self.source = columns[0].source
        self._reading = reading

    def has(self, key: str) -> bool:
        return self.place_of(key) is not None

    def place_of(self, key: str) -> int | None:
        table = from_columns(self.columns)
        if key in ALIASES:
            return table.find([*ALIASES[key], *(FLY if key == "repeat" else ())])
        keys = [as_key(self._reading.locator, name) or name for name in table.names]
        return keys.index(key) if key in keys else None

    def cells_of(self, names: Sequence[str]) -> _Cells:
        place = from_columns(self.columns).find(names)
        return self._cells_at(place)

    def put(self, key: str, cells: _Cells) -> None:
        values = pa.array(cells, pa.string())
        if (place := self.place_of(key)) is None:
            self.columns.append(replace(self.columns[0], name=key, values=values))
        else:
            self.columns[place] = replace(self.columns[place], values=values)

    def fill(self, key: str, cells: _Cells, replaces: bool = False) -> None:
        """Fills the empty cells of a column; if it `replaces`, all for which there is a new one."""
        if any(cells):
            pairs = zip(self._cells_at(self.place_of(key)), cells, strict=True)
            self.put(key, [new or old if replaces else old or new for old, new in pairs])

    def set_from_labels(self, key: str, of_rows: list[list[Label]]) -> None:
        # A label in the column of cells stands in place of a selector.
        own = self._cells_at(self.place_of(key))
        cells: _Cells = []
        for row, (cell, labels) in enumerate(zip(own, of_rows, strict=True)):
            meant = {value for label in labels if (value := label.meaning.get(key)) is not None}
            is_label = key == "neurons" and meant and self._reading.labels.find(cell or "")
            if len(values := meant | ({cell} if cell and not is_label else set())) > 1:
                raise InputError(
                    f"{self.source}, row {self.rows[row]}: {key} would be both "
                    f"{' and '.join(map(shown, sorted(values)))}.\nGive each its own entry, as in "
                    "silence.LC4.method and silence.LPLC2.method."
                )
            cells.append(values.pop() if values else None if key == "neurons" else _NO_VALUE)
        if any(cells):
            self.put(key, cells)

    def _cells_at(self, place: int | None) -> _Cells:
        if place is None:
            return [None] * len(self.rows)
        return [None if is_missing(c) else c for c in self.columns[place].values.to_pylist()]


def _labels_in(column: Column, table: _Filling, reading: Reading) -> list[Label | None]:
    """Returns the label in each row of a column, or nothing if it has none."""
    labels = reading.labels
    if not labels or column.name in ("", HEADING) or as_key(reading.locator, column.name):
        return []
    place = table.columns.index(column)
    own = next((key for key in ALIASES if table.place_of(key) == place), None)
    if own not in (None, "neurons"):
        return []
    texts = column.values.to_pylist()
    found = {text: labels.find(text, column.name) for text in set(filter(None, texts))}
    if own:
        return [found.get(text) for text in texts] if any(found.values()) else []
    # A number that is some label too does not make a column of measurements one of labels.
    has_words = any(label and not re.fullmatch(NUMBER, text) for text, label in found.items())
    is_whole = bool(found) and all(found.values())
    if not (labels.are_of(column.name) or has_words or is_whole):
        return []
    for row, text in enumerate(texts):
        if text is None:
            raise column.fault(row, "must have a label. If it is the one above, fill it down.")
        if not found[text]:
            place_of_cell = f"{column.source}, row {column.rows[row]}, column {column.name}"
            raise labels.without_meaning(text, place_of_cell)
    return [found[text] for text in texts]


def _require_cells(table: _Filling, headings: _Cells) -> None:
    cells = table.cells_of(ALIASES["neurons"])
    if any(headings) and None in cells:
        raise InputError(
            f"{table.source}: nothing says which cells {shown(headings[cells.index(None)])} is "
            "of. Name the column for them, or give --neurons."
        )


def _name_repeats(table: _Filling, part: str, headings: _Cells, names: list[list[Named]]) -> None:
    """Names each row's fly. Regions and trials of one fly are not as many flies."""
    table.fill("repeat", [_first(named.fly for named in own) for own in names], replaces=True)
    if part and not (names[0][0].labels or names[0][0].neurons):
        table.fill("repeat", [part] * len(names))


def _first(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, texts), None)
