"""Opens a user's table by its content, not its file name."""

import contextlib
import gzip
import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drosim.base import limits
from drosim.base.arrays import Longs
from drosim.base.atomic import scratch_folder
from drosim.base.errors import InputError, raise_if_out_of_memory, warn
from drosim.base.folders import check_if_stored
from drosim.tables.table import BATCH_ROWS, FindLayout, Layout, Table, likely_header, listed
from drosim.tables.text import HEAD_ROWS, open_text

_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
_FEATHER = b"ARROW1"
_R_DATA = (b"X\n\0\0\0", b"RDX2\n", b"RDX3\n")
_DAMAGE = (pa.ArrowException, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile)
# Excel keeps 15 digits of a number.
_EXCEL_EXACT = 1e15
_Ranges = Sequence[tuple[tuple[int, int], tuple[int, int]]]  # first and last row and column


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the failures of reading a user's file into wrong input that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except (*_DAMAGE, OSError) as error:
        raise_if_out_of_memory(error)
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{path} cannot be read: {cause}.\nIf it is cut short or damaged, get or save it again."
        ) from error


@contextlib.contextmanager
def open_table(path: Path, find_layout: FindLayout, wanted: str) -> Iterator[Table]:
    """Opens a table: CSV, TSV, Parquet, Feather or Excel, gzipped or not.

    `find_layout` finds the header among any titles, and `wanted` describes it for a message.
    """
    with open_sheets(path, find_layout, wanted) as sheets:
        yield first_sheet(path, sheets)


def first_sheet(path: Path, sheets: Mapping[str, Table | None]) -> Table:
    """Returns the first sheet that has the wanted table, with a warning if others have it too."""
    (first, table), *others = ((name, table) for name, table in sheets.items() if table)
    if others:
        warn(
            f"{path}: only the sheet {first} was read, not {', '.join(dict(others))}. "
            "Put the sheet that you mean first."
        )
    return replace(table, source=str(path))


@contextlib.contextmanager
def open_sheets(
    path: Path, find_layout: FindLayout, wanted: str
) -> Iterator[dict[str, Table | None]]:
    """Opens a file as `open_table` does, and yields each of its sheets that is not empty.

    A sheet is None if it lacks the wanted header. A file that is no workbook is one, without a
    name.
    """
    seen: list[str] = []

    def noting(rows: list[list[str]]) -> Layout | None:
        seen[:] = seen or likely_header(rows)
        return find_layout(rows)

    with reading(path), contextlib.ExitStack() as stack:
        check_if_stored(path)
        with open_unpacked(path) as file:
            start = file.read(8)
        if start.startswith(_R_DATA):
            raise InputError(f"{path} is in R's own format. Save the table with write.csv instead.")
        if start.startswith((_PARQUET, _FEATHER, _ZIP, _OLD_EXCEL)):
            sheets = _open_binary(stack, path, start, noting)
        else:
            sheets = {"": open_text(stack, lambda: open_unpacked(path), str(path), noting)}
        if not any(sheets.values()):
            problem = f"has no {wanted}" if start else "is empty"
            raise InputError(
                f"{path} {problem}." + (f"\nIts columns are: {listed(seen)}." if any(seen) else "")
            )
        yield sheets


def open_unpacked(path: Path) -> IO[bytes]:
    if not _is_gzipped(path):
        return path.open("rb")
    return cast(IO[bytes], _LimitedGzip(path))


def from_arrow(table: pa.Table, source: str) -> Table:
    def read(columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        return _numbered(iter(table.select(list(columns)).to_batches(BATCH_ROWS)))

    return Table(source, table.column_names, read, table.num_rows)


class _LimitedGzip(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:  # in blocks, so that the limit comes before memory ends
            return b"".join(iter(lambda: self.read(2**24), b""))
        data = super().read(size)
        limits.refuse_above(limits.UNPACKED_BYTES, self.tell(), "unpacked bytes", self.name)
        return data


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP


def _open_binary(
    stack: contextlib.ExitStack, path: Path, start: bytes, find_layout: FindLayout
) -> dict[str, Table | None]:
    source = str(path)
    if _is_gzipped(path):  # these formats are read from their end
        unpacked = stack.enter_context(scratch_folder()) / "table"
        with open_unpacked(path) as packed, unpacked.open("wb") as copy:
            shutil.copyfileobj(packed, copy)
        path = unpacked
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return _open_workbook(path, source, find_layout)
    # Not mapped: every page read would count as this process's memory.
    file = stack.enter_context(pa.OSFile(os.fspath(path)))
    return {"": (_open_parquet if start.startswith(_PARQUET) else _open_feather)(file, source)}


def _numbered(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[list[pa.Array], Longs]]:
    done = 0
    for batch in batches:
        yield batch.columns, np.arange(done + 1, done + 1 + len(batch))
        done += len(batch)


def _open_parquet(file: pa.NativeFile, source: str) -> Table:
    parquet = pq.ParquetFile(file)
    names = parquet.schema_arrow.names

    def read(columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        chosen = [names[index] for index in columns]
        return _numbered(b.select(chosen) for b in parquet.iter_batches(BATCH_ROWS, columns=chosen))

    return Table(source, names, read, parquet.metadata.num_rows)


def _open_feather(file: pa.NativeFile, source: str) -> Table:
    feather = pa.ipc.open_file(file)

    def checked(index: int, columns: Sequence[int]) -> pa.RecordBatch:
        batch = feather.get_batch(index).select(list(columns))
        batch.validate(full=True)  # Arrow trusts the offsets in a file, and would read past them
        return batch

    def read(columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        return _numbered(checked(index, columns) for index in range(feather.num_record_batches))

    return Table(source, feather.schema.names, read)


def _open_workbook(path: Path, source: str, find_layout: FindLayout) -> dict[str, Table | None]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.refuse_above(limits.UNPACKED_ARCHIVE_BYTES, size, "unpacked bytes", source)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        sheets = {name: workbook.get_sheet_by_name(name) for name in workbook.sheet_names}
        cells = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
        merged = {name: sheet.merged_cell_ranges or [] for name, sheet in sheets.items()}
    except CalamineError as error:
        raise InputError(
            f"{source} cannot be read as a workbook ({error}).\n"
            "If it is a zip archive, unpack it; otherwise save it again, or as CSV."
        ) from error
    return {
        name: _from_cells(cells[name], merged[name], f"{source}, sheet {name}", find_layout)
        for name in sheets
        if cells[name]
    }


def _cell_text(cell: object) -> str:
    if not isinstance(cell, int | float) or isinstance(cell, bool):
        return str(cell).strip()
    if abs(cell) >= _EXCEL_EXACT:
        return f"{cell:.14E}"  # a form that readers of IDs know as rounded
    return repr(cell).removesuffix(".0")


def _fill(rows: list[list[str]], merged: _Ranges) -> None:
    """Gives every cell of a merged range the value that only its first one holds."""
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _from_cells(
    cells: Sequence[Sequence[object]], merged: _Ranges, source: str, find_layout: FindLayout
) -> Table | None:
    rows = [[_cell_text(cell) for cell in row] for row in cells]
    layout = find_layout(rows[:HEAD_ROWS])
    if layout is None:
        return None
    header, first = layout
    _fill(rows, merged)  # only now, or a title across the table would look like a header

    def read(columns: Sequence[int]) -> Iterator[tuple[list[pa.Array], Longs]]:
        arrays = [pa.array([row[index] for row in rows[first:]], pa.string()) for index in columns]
        yield arrays, np.arange(first + 1, len(rows) + 1)

    names = [""] * len(rows[0]) if header is None else rows[header]
    return Table(source, names, read, len(rows) - first, first_row=first + 1)
