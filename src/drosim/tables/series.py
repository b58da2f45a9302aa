"""Tables of values over time: a row for each interval, a column for each channel."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Doubles, Floats, Longs
from drosim.base.errors import InputError, warn
from drosim.base.folders import check_if_stored
from drosim.tables.reader import open_table, reading
from drosim.tables.summaries import summary_rows, without_rows
from drosim.tables.table import Layout, Table, plain_name
from drosim.tables.values import NUMBER, to_numbers

_TIME_NAME = re.compile(
    r"(?=.)(?P<word>t|time|timestamp|onset|start)?(?(word)(?:in)?)"
    r"(?:(?P<ms>ms|msec|millis|milliseconds)|(?P<s>(?(word)s|sec)|secs?|seconds))?"
)
_NUMBER = re.compile(rf"{NUMBER}|nan|[-+]?inf", re.IGNORECASE)
_LIKE_A_VALUE = re.compile(r"^(n/?a|null|none|-+|#\S+)$|^[-+]?\d|\d[.,]\d+$", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    values: Floats
    names: list[str] | None  # None without a header
    every_ms: float | None
    first_ms: float = 0.0  # the time of the first row


def read_series(path: Path, every_ms: float | None, *, numbered_header: bool) -> Series:
    """Reads a time series from a file.

    `numbered_header` says that a table of several columns must have a header, if only of IDs.
    """
    if path.suffix.lower() == ".npy":
        return Series(_read_npy(path), None, every_ms)

    def find_layout(rows: list[list[str]]) -> Layout | None:
        return _pandas_header(rows, path, numbered_header) or _find_layout(rows, numbered_header)

    with open_table(path, find_layout, "numbers") as table:
        return _from_table(table, every_ms)


def frame_series(frame: Any, every_ms: float | None, source: str) -> Series:
    """Reads a time series from a DataFrame or a Series, whose named index counts as a column."""
    from drosim.tables.frames import from_frame

    frame = frame.to_frame("rate") if frame.ndim == 1 else frame
    if frame.index.dtype.kind == "m":
        frame = frame.set_axis(frame.index.total_seconds().rename("seconds"))
    elif frame.index.name is None and frame.index.dtype.kind in "iuf":
        _warn_of_nameless_times(frame.index.to_numpy(float), f"{source}: its index")
    if len(wrong := np.flatnonzero(frame.isna().any(axis=1))):
        row = wrong[0]
        raise InputError(f"{source}, data row {row + 1}: nan is not a number. Fill it in.")
    return _from_table(from_frame(frame, source), every_ms)


def _from_table(table: Table, every_ms: float | None) -> Series:
    has_header = any(table.names)
    source = table.source
    # Under a header, a nameless column is an exported index or a trailing separator.
    used = [i for i, name in enumerate(table.names) if _is_channel(name) or not has_header]
    _refuse_nameless_channels(table, used)
    blocks = []
    rows = []
    labels = [0] if 0 not in used else []  # where a program names its rows of statistics
    for columns in table.batches([*used, *labels]):
        if labels:
            columns = without_rows(columns[:-1], summary_rows(columns[-1:], warn))
            is_filled = np.any([np.asarray(c.values.is_valid()) for c in columns], axis=0)
            if not is_filled.any():
                continue
            columns = without_rows(columns, ~is_filled)
        if not has_header:
            columns = [c for c in columns if c.values.null_count < len(c.values)]
        blocks.append(np.column_stack([to_numbers(column) for column in columns]))
        rows.append(columns[0].rows)
        limits.refuse_above(limits.TABLE_VALUES, sum(map(np.size, blocks)), "values", source)
    if not blocks:
        raise InputError(f"{source} has no rows of numbers.")
    values = np.concatenate(blocks)
    row_numbers = np.concatenate(rows)
    names = [table.names[index] for index in used]
    first_ms = None
    for index in reversed(range(len(names) if has_header else 0)):
        if units := _time_units(names[index]):
            every_ms, first_ms = _timing(source, values[:, index], row_numbers, units, every_ms)
            values = np.delete(values, index, axis=1)
            del names[index]
    if first_ms is None:
        _warn_of_gaps(table, row_numbers)
        _warn_of_index(table, used)
    with np.errstate(over="ignore"):  # the caller refuses the infinity, with its row
        kept = values.astype(np.float32)
    return Series(kept, names if has_header else None, every_ms, first_ms or 0.0)


def _refuse_nameless_channels(table: Table, used: list[int]) -> None:
    """Raises for a column that has values but no name. Only the first column can be an index."""
    for index in sorted(set(range(1, len(table.names))) - set(used)):
        if not table.names[index].startswith("__index_level_") and table.sample([index]):
            raise InputError(
                f"{table.source}: the heading of column {index + 1} is empty, and it has values. "
                "Name its neurons there, or remove the column."
            )


def _is_channel(name: str) -> bool:
    return bool(name) and not name.startswith(("Unnamed: ", "__index_level_"))


def _time_units(name: str) -> tuple[int, ...]:
    """Returns the milliseconds for each unit of a time column.

    A plain `time` could be in either.
    """
    if not (match := _TIME_NAME.fullmatch(plain_name(name))):
        return ()
    return (1,) if match["ms"] else (1000,) if match["s"] else (1000, 1)


def _warn_of_gaps(table: Table, rows: Longs) -> None:
    before = np.append(table.first_row - 1, rows[:-1])
    for last in before[rows - before > 1][:1]:
        warn(
            f"{table.source}, row {last + 1} is empty and was skipped, so the rows after it come "
            "earlier. If it is a pause or a missing value, write 0 there."
        )


def _warn_of_index(table: Table, used: list[int]) -> None:
    for column in table.sample([0]) if 0 not in used else ():
        if all(_NUMBER.fullmatch(str(cell)) for cell in column.values.to_pylist()):
            _warn_of_nameless_times(to_numbers(column), f"{table.source}: its first column")


def _warn_of_nameless_times(index: Doubles, what: str) -> None:
    if len(index) and (index[0] not in (0, 1) or (np.diff(index) != 1).any()):
        warn(f"{what} has no name, and is not used. If it holds times, name it time_ms or time_s.")


def _read_npy(path: Path) -> Floats:
    with reading(path):
        check_if_stored(path)
        try:
            values: Floats = np.load(path, mmap_mode="r", allow_pickle=False)
        except ValueError as error:
            raise InputError(f"{path} is not a NumPy array of numbers, or is cut short.") from error
    return values


def _pandas_header(rows: list[list[str]], path: Path, numbered_header: bool) -> Layout | None:
    """Finds the header that pandas writes for columns without names: 0, 1 and so on, which could be
    values too.
    """
    names = [cell for cell in rows[0] if cell] if rows[1:] else []
    if not names or names != [str(number) for number in range(len(names))]:
        return None
    if not rows[0][0]:  # beside an index
        return 0, 1
    if len(names) == 1 or not numbered_header:
        warn(
            f"{path}: its first row, {', '.join(names[:5])}, is taken as values. If it is the "
            "header that pandas gives unnamed columns, they all come a row late. Put a name such "
            "as rate above each column."
        )
    return None


def _find_layout(rows: list[list[str]], numbered_header: bool) -> Layout | None:
    """Finds where a series' header and data begin.

    A mistyped first value must end up in the data, where it is an error, not in the header.
    """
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
        # A row of headings with a gap is a header still, and not a title.
        headers = headers or [i for i in above[-1:] if _has_a_gap(rows[i], len(rows[numeric[0]]))]
        first = numeric[0]
    if headers:
        return headers[0], headers[0] + 1
    return (first, first + 1) if numbered_header and width > 1 else (None, first)


def _has_a_gap(row: list[str], width: int) -> bool:
    return len(row) == width and (sum(map(bool, row)) > 1 or bool(_time_units(row[0])))


def _timing(
    source: str, times: Doubles, rows: Longs, units: tuple[int, ...], every_ms: float | None
) -> tuple[float | None, float]:
    """Returns the ms between rows, and of the first. The times must be evenly spaced."""
    if every_ms is None and len(units) == 1 and len(times) > 1 and times[1] > times[0]:
        every_ms = float(f"{(times[1] - times[0]) * units[0]:.9g}")
    if every_ms is None:
        return None, 0.0
    expected = np.arange(len(times)) * every_ms
    wrong = {unit: np.abs((times - times[0]) * unit - expected) > every_ms / 4 for unit in units}
    fitting = [unit for unit, flags in wrong.items() if not flags.any()]
    if not fitting:
        first = max(int(flags.argmax()) for flags in wrong.values())
        raise InputError(
            f"{source}, row {rows[first]}: the time {times[first]:g} does not fit rows that are "
            f"{every_ms:g} ms apart.\nSet `every` to the table's interval, and leave no row out."
        )
    if times[0] < 0 or (times[0] and len(fitting) > 1):
        raise InputError(
            f"{source}, row {rows[0]}: the first time, {times[0]:g}, is negative or has no unit.\n"
            "Count times from 0 or later, in a column named time_ms or time_s."
        )
    return every_ms, float(f"{times[0] * fitting[0]:.12g}")
