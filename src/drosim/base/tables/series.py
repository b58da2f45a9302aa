"""Tables of values over time: a row for each interval, a column for each channel."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Doubles, Floats, Longs
from drosim.base.errors import InputError, warn
from drosim.base.tables.reader import open_table, reading
from drosim.base.tables.table import Layout, plain_name
from drosim.base.tables.values import NUMBER, to_numbers

# Milliseconds for each unit of a time column, by its name. A plain `time` could be in either.
_TIME_COLUMNS = {"time": (1000, 1), "t": (1000, 1), "times": (1000,), "timems": (1,), "tms": (1,)}
_NUMBER = re.compile(rf"{NUMBER}|nan|[-+]?inf", re.IGNORECASE)
_LIKE_A_VALUE = re.compile(r"^(n/?a|null|none|-+|#\S+)$|^[-+]?\d|\d[.,]\d+$", re.IGNORECASE)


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
    values, row_numbers = np.concatenate(blocks), np.concatenate(rows)
    if values.shape[1] == 1 and (gaps := row_numbers[:-1][np.diff(row_numbers) > 1]).size:
        warn(
            f"{path}, row {gaps[0] + 1} is empty and was skipped. If it is a pause, write 0 there."
        )
    for index in reversed(range(len(names) if has_header else 0)):
        if units := _TIME_COLUMNS.get(plain_name(names[index])):
            _check_times(path, values[:, index], row_numbers, units, every_ms)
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
    """A mistyped first value must end up in the data, where it is an error, not in the header."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    numbers = {i: [bool(_NUMBER.fullmatch(cell)) for cell in rows[i] if cell] for i in filled}
    numeric = [i for i in filled if all(numbers[i])] or [i for i in filled if any(numbers[i])][-1:]
    if not numeric:
        return None
    width = len(numbers[numeric[0]])
    above = [i for i in filled if i < numeric[0]]
    if width == 1:
        headers = [i for i in above if not _LIKE_A_VALUE.search("".join(rows[i]))][-1:]
        first = min([*above, numeric[0]])
    else:
        headers = [i for i in above if sum(map(bool, rows[i][1:])) >= width - 1]
        first = numeric[0]
    if headers:
        return headers[0], headers[0] + 1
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
