"""CSV and its relatives: any usual separator and encoding, gzipped or not."""

import contextlib
import csv
import io
import itertools
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drosim.base.arrays import Longs
from drosim.base.errors import InputError, shown, warn
from drosim.tables.dialects import Dialect, check_quotes, dialect_of, is_comment
from drosim.tables.encoding import encoding_of
from drosim.tables.table import BATCH_ROWS, FindLayout, Table

HEAD_ROWS = 200
_SAMPLE_BYTES = 2**22
_RETURN_SECONDS = 5

Opener = Callable[[], IO[bytes]]
Batches = Generator[tuple[list[pa.Array], Longs], None, None]


def open_text(
    stack: contextlib.ExitStack, opener: Opener, source: str, find_layout: FindLayout
) -> Table | None:
    with opener() as file:
        encoding = encoding_of(file.read(), source)
    with io.TextIOWrapper(opener(), encoding, "replace", newline="") as decoded:
        text = decoded.read(_SAMPLE_BYTES).lstrip("\ufeff")
        text += decoded.readline()  # or the sample may end within a long row
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEAD_ROWS))
    dialect = dialect_of(lines, text)
    head = [[cell.strip() for cell in dialect.split(line)] for line in lines]
    _name_row_names(head, lines, source)
    layout = find_layout(head)
    if layout is None:
        return None
    header, first = layout
    records = _records(lines, first, dialect)
    widths = [len(row) for row in records.values()]
    names = [] if header is None else head[header]
    width = Counter(widths).most_common(1)[0][0] if widths else len(names)
    body = _Body(opener, source, encoding, dialect, first, width)
    for number, row in records.items():
        if names and (any(row[len(names) :]) or any(names[len(row) :])):
            body.check_quotes()
            raise _ragged(source, number, lines[number - 1], len(row), len(names))

    def read(columns: Sequence[int]) -> Batches:
        if widths or len(lines) == HEAD_ROWS or any(map(any, head[first:])):
            yield from stack.enter_context(contextlib.closing(body.read(columns)))

    names = (names + [""] * width)[:width]
    return Table(source, names, read, decimal_comma=dialect.separator == ";", first_row=first + 1)


def _name_row_names(head: list[list[str]], lines: list[str], source: str) -> None:
    """Adds a header for the rows' names, which R's write.table puts first and without one."""
    filled = [index for index, row in enumerate(head) if any(row)]
    if len(filled) < 2:
        return
    header = head[filled[0]]
    rows = [head[index] for index in filled[1:]]
    labels = [row[0] for row in rows]
    is_short = {len(row) for row in rows} == {len(header) + 1} and any(row[-1] for row in rows)
    if not is_short or len(set(labels)) < len(labels):
        return
    is_quoted = all(lines[index].startswith('"') for index in filled)
    is_matrix = labels == header[: len(labels)]
    counts_up = all(label.isdecimal() and len(label) < 10 for label in labels)
    if is_quoted or is_matrix or (counts_up and (len(header) > 1 or labels[0] in ("0", "1"))):
        header.insert(0, "")
        if not (is_quoted or is_matrix):
            warn(
                f"{source}: the header is one cell short, so the first column is taken for row "
                "names, as R writes them. If it is not, give every column a name."
            )


def _records(lines: list[str], first: int, dialect: Dialect) -> dict[int, list[str]]:
    """Returns the rows that have anything in them, by line number. A quoted cell may span lines."""
    reader = dialect.reader(lines[first:])
    records = {}
    with contextlib.suppress(csv.Error):
        for row in reader:
            may_be_cut = first + reader.line_num == HEAD_ROWS
            if any(map(str.strip, row)) and not may_be_cut:
                records[first + reader.line_num] = [cell.strip() for cell in row]
    return records


def _ragged(source: str, number: int, line: str, cells: int, expected: int) -> InputError:
    return InputError(
        f"{source}, row {number}: {shown(line.strip())} has {cells} cells, not {expected}.\n"
        "Mend or remove that row; a cell that holds the separator needs quotes."
    )


class _CountingLines(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._feeds = self._returns = 0
        self._is_ended = True

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if data := self._file.read(size):
            self._feeds += data.count(b"\n")
            self._returns += data.count(b"\r")
            self._is_ended = data.rstrip(b"\0").endswith((b"\n", b"\r"))
        return data

    @property
    def lines(self) -> int:
        return max(self._feeds, self._returns) + (not self._is_ended)


class _Lent:
    """A file for Arrow alone to hold. Its thread reads ahead, and aborts a Python that exits."""

    closed = False

    def __init__(self, file: IO[bytes], is_returned: threading.Event) -> None:
        self.read = file.read
        self.close = file.close
        weakref.finalize(self, is_returned.set)


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    opener: Opener
    source: str
    encoding: str
    dialect: Dialect
    skip: int
    width: int

    def read(self, columns: Sequence[int]) -> Batches:
        if self.dialect.is_aligned or self.dialect.pads_quotes:  # which Arrow cannot read
            yield from self._read_by_line(columns)
            return
        with self.opener() as file:
            counting = _CountingLines(file)
            done = self.skip
            try:
                for arrays, rows in self._parse(counting, columns):
                    done = rows[-1] if len(rows) else done
                    yield arrays, rows
            except (pa.ArrowInvalid, InputError):
                self.check_quotes()
                raise
        if counting.lines > done:  # only then can a cell have spanned lines
            self.check_quotes()

    def check_quotes(self) -> None:
        with self._lines() as lines:
            check_quotes(lines, self.skip + 1, self.dialect, self.source)

    @contextlib.contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        with io.TextIOWrapper(self.opener(), self.encoding, "replace", newline="") as file:
            yield itertools.islice(file, self.skip, None)

    def _read_by_line(self, columns: Sequence[int]) -> Batches:
        self.check_quotes()
        with self._lines() as lines:
            split = ((n, x, self.dialect.split(x)) for n, x in enumerate(lines, self.skip + 1))
            filled = (entry for entry in split if any(map(str.strip, entry[2])))
            while batch := list(itertools.islice(filled, BATCH_ROWS)):
                for number, line, row in batch:
                    if len(row) != self.width:
                        raise _ragged(self.source, number, line, len(row), self.width)
                arrays = [pa.array([row[index] for *_, row in batch]) for index in columns]
                yield arrays, np.array([number for number, *_ in batch])

    def _parse(self, file: Any, columns: Sequence[int]) -> Batches:
        skipped: list[int] = []
        faults: list[InputError] = []

        def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
            if is_comment(row.text) or not row.text.strip(f" \t\x1a\xa0{self.dialect.separator}"):
                skipped.append(row.number)
                return "skip"
            cells = row.actual_columns
            faults.append(_ragged(self.source, row.number, row.text, cells, self.width))
            return "error"

        names = [str(index) for index in range(self.width)]
        is_returned = threading.Event()
        try:
            reader = pyarrow.csv.open_csv(
                _Lent(file, is_returned),
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=self.skip,
                    encoding="utf8" if self.encoding in ("utf-8", "utf-8-sig") else self.encoding,
                    use_threads=False,  # or ragged rows have no number
                    block_size=_SAMPLE_BYTES,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.separator,
                    escape_char=self.dialect.escapes and "\\",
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
            done = self.skip
            for batch in reader:
                numbers = np.arange(done + 1, done + 1 + len(batch) + len(skipped))
                rows = np.setdiff1d(numbers, skipped, assume_unique=True)[: len(batch)]
                done = rows[-1] if len(rows) else done
                yield batch.columns, rows
        except pa.ArrowInvalid:
            if faults:
                raise faults[0] from None
            raise
        finally:
            reader = None
            is_returned.wait(_RETURN_SECONDS)
