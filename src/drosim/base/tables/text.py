"""CSV and its relatives: any usual separator and encoding, gzipped or not."""

import contextlib
import csv
import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drosim.base.arrays import Longs
from drosim.base.encoding import decode
from drosim.base.errors import InputError, shown
from drosim.base.tables.table import FindLayout, Table

HEAD_ROWS = 200
_SAMPLE_BYTES = 2**22
# In order of preference: a file with decimal commas splits evenly at commas too.
_SEPARATORS = "\t;,| "

Opener = Callable[[], IO[bytes]]


def open_text(opener: Opener, source: str, find_layout: FindLayout) -> Table | None:
    with opener() as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES and b"\0" not in sample:
        sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1]  # whole characters
    text, encoding = decode(sample, source)
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEAD_ROWS))
    separator = _separator(lines)
    head = [_split(line, separator) for line in lines]
    layout = find_layout([[cell.strip() for cell in row] for row in head])
    if layout is None:
        return None
    header, first = layout
    records = _records(lines, first, separator)
    widths = [len(row) for row in records.values()]
    names = [] if header is None else [cell.strip() for cell in head[header]]
    width = Counter(widths).most_common(1)[0][0] if widths else len(names)
    for number, row in records.items():
        if names and (any(row[len(names) :]) or any(names[len(row) :])):
            raise _ragged(source, number, lines[number - 1], len(row), len(names))
    names = (names + [""] * width)[:width]

    def read(columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        if widths or len(lines) == HEAD_ROWS:
            with opener() as file:
                yield from _parse(file, source, encoding, separator, first, width, columns)

    return Table(source, names, read, decimal_comma=separator == ";")


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("# ") or line.strip() == "#"


def _split(line: str, separator: str) -> list[str]:
    if _is_comment(line) or not line.strip():
        return []
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:
        return [line]


def _records(lines: list[str], first: int, separator: str) -> dict[int, list[str]]:
    """The rows that have anything in them, by line number. A quoted cell may span lines."""
    reader = csv.reader(
        ("" if _is_comment(line) else line for line in lines[first:]), delimiter=separator
    )
    records = {}
    with contextlib.suppress(csv.Error):
        for row in reader:
            may_be_cut = first + reader.line_num == HEAD_ROWS
            if any(map(str.strip, row)) and not may_be_cut:
                records[first + reader.line_num] = [cell.strip() for cell in row]
    return records


def _separator(lines: list[str]) -> str:
    """The one that splits most lines, and into the same number of cells."""

    def evenly_split(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines)
        del widths[0]
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return count if width > 1 else 0

    best = max(_SEPARATORS[:-1], key=evenly_split)
    return best if evenly_split(best) else max(_SEPARATORS, key=evenly_split)


def _ragged(source: str, number: int, line: str, cells: int, expected: int) -> InputError:
    return InputError(
        f"{source}, row {number}: {shown(line.strip())} has {cells} cells, not {expected}.\n"
        "Mend or remove that row; a cell that holds the separator needs quotes."
    )


def _parse(
    file: IO[bytes],
    source: str,
    encoding: str,
    separator: str,
    skip: int,
    width: int,
    columns: Sequence[int],
) -> Iterator[tuple[list[pa.Array], Longs]]:
    skipped: list[int] = []
    faults: list[InputError] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if _is_comment(row.text) or not row.text.strip(f" \t\x1a\xa0{separator}"):
            skipped.append(row.number)
            return "skip"
        faults.append(_ragged(source, row.number, row.text, row.actual_columns, width))
        return "error"

    names = [str(index) for index in range(width)]
    try:
        reader = pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=skip,
                encoding="utf8" if encoding in ("utf_8", "ascii") else encoding,
                use_threads=False,  # or ragged rows have no number
                block_size=_SAMPLE_BYTES,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            # All as text, so that no ID passes through a float.
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[index] for index in columns],
            ),
        )
        done = skip
        for batch in reader:
            numbers = np.arange(done + 1, done + 1 + len(batch) + len(skipped))
            rows = np.setdiff1d(numbers, skipped, assume_unique=True)[: len(batch)]
            done = rows[-1] if len(rows) else done
            yield batch.columns, rows
    except pa.ArrowInvalid:
        if faults:
            raise faults[0] from None
        raise
