"""Tables of values over time: a row for each interval, a column for each channel."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Doubles, Floats, Longs
from drosim.base.errors import InputError
from drosim.base.tables.reader import open_table, reading
from drosim.base.tables.table import Layout, plain_name
from drosim.base.tables.values import NUMBER, to_numbers

# Milliseconds for each unit of a time column, by its name. A plain `time` could be in either.
_TIME_COLUMNS = {"time": (1000, 1), "t": (1000, 1), "times": (1000,), "timems": (1,), "tms": (1,)}
_NUMBER = re.compile(rf"{NUMBER}|nan|[-+]?inf", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    values: Floats
    names: list[str] | None  # None without a header


def read_series(path: Path, every_ms: float, *, numbered_header: bool) -> Series:
    """`numbered_header` says that a table of several columns must have a header, if only of IDs."""
    if path.suffix.lower() == ".npy":
        return Series(_read_npy(path), None)
    with open_table(path, lambda rows: _find_layout(rows, numbered_header), "numbers") as table:
        has_header = any(table.names)
        # Under a header, a nameless column is an exported index or a trailing separator.
        used = [i for i, name in enumerate(table.names) if _is_channel(name) or not has_header]
        blocks, rows = [], []
        for columns in table.batches(used):
            if not has_header:
                columns = [c for c in columns if c.values.null_count < len(c.values)]
            blocks.append(np.column_stack([to_numbers(column) for column in columns]))
            rows.append(columns[0].rows)
            limits.refuse_above(limits.TABLE_VALUES, sum(map(np.size, blocks)), "values", str(path))
        names = [table.names[index] for index in used]
    if not blocks:
        raise InputError(f"{path} has no rows of numbers.")
    values = np.concatenate(blocks)
    for index in reversed(range(len(names) if has_header else 0)):
        if units := _TIME_COLUMNS.get(plain_name(names[index])):
            _check_times(path, values[:, index], np.concatenate(rows), units, every_ms)
            values = np.delete(values, index, axis=1)
            del names[index]
    with np.errstate(over="ignore"):  # the caller refuses the infinity, with its row
        return Series(values.astype(np.float32), names if has_header else None)


def _is_channel(name: str) -> bool:
    return bool(name) and not name.startswith(("Unnamed: ", "__index_level_"))


def _read_npy(path: Path) -> Floats:
    with reading(path):
        try:
            values: Floats = np.load(path, mmap_mode="r", allow_pickle=False)
        except ValueError as error:
            raise InputError(f"{path} is not a NumPy array of numbers, or is cut short.") from error
    return values


def _find_layout(rows: list[list[str]], numbered_header: bool) -> Layout | None:
    filled = [index for index, row in enumerate(rows) if any(row)]
    numeric = [i for i in filled if all(_NUMBER.fullmatch(cell) for cell in rows[i] if cell)]
    if not numeric:
        return None
    first = numeric[0]
    width = sum(map(bool, rows[first]))
    # The header is the first row as wide as the data, so that a mistyped first value is an error
    # and not a header. Only a one-column table cannot tell its title from its header that way.
    wide = [i for i in filled if i < first and sum(map(bool, rows[i][1:])) >= width - 1]
    if width == 1:
        wide = [i for i in wide if not re.match(r"[-+]?\d", "".join(rows[i]))][-1:]
        first = min([first, *(i for i in filled if i < first and i > max(wide, default=-1))])
    if wide:
        return wide[0], wide[0] + 1
    return (first, first + 1) if numbered_header and width > 1 else (None, first)


def _check_times(
    path: Path, times: Doubles, rows: Longs, units: tuple[int, ...], every_ms: float
) -> None:
    """A time column changes nothing, but one that disagrees with `every` is a mistake."""
    expected = np.arange(len(times)) * every_ms
    wrong = [np.abs((times - times[0]) * unit - expected) > every_ms / 4 for unit in units]
    if all(flags.any() for flags in wrong):
        first = max(int(flags.argmax()) for flags in wrong)
        raise InputError(
            f"{path}, row {rows[first]}: the time {times[first]:g} does not fit rows that are "
            f"{every_ms:g} ms apart.\nSet `every` to the table's interval, and leave no row out."
        )
