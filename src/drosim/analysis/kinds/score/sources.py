"""Opens the files, sheets and data frames that recordings and their labels come in."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from drosim.analysis.keys import Locator
from drosim.analysis.kinds.score.arrays import TRACE_ENDINGS, traces
from drosim.analysis.kinds.score.folding import Folded, fold
from drosim.analysis.kinds.score.labels import (
    Label,
    header_of_labels,
    labels_in_dict,
    labels_in_table,
)
from drosim.analysis.kinds.score.reading import Reading
from drosim.analysis.kinds.score.trace_layout import header_of_recordings
from drosim.base import limits
from drosim.base.errors import InputError, Remark, shown
from drosim.inputs.fields import is_frame
from drosim.tables.frames import from_frame
from drosim.tables.reader import first_sheet, from_arrow, open_sheets
from drosim.tables.summaries import summary_rows, without_rows
from drosim.tables.table import FindLayout, Table, as_texts, listed, plain_name

_WANTED = (
    "header with the columns neurons and value, or with time_s, or keys such as drive.LC4.rate"
)
_WANTED_OF_LABELS = "header with a column of labels, and keys such as silence.neurons"
_LABELS_SHEET = "labels"


class Part(NamedTuple):
    """One table of recordings, in memory."""

    content: Folded  # without traces, if its rows are single measurements
    folder: Path
    set: str
    name: str  # of its sheet or its file, if that tells it from others in its set


def read_labels(given: object, locator: Locator) -> list[Label]:
    """Reads labels from a dict, a file or a data frame, or from a list of those."""
    if given is None:
        return []
    if isinstance(given, list | tuple):
        return [label for each in given for label in read_labels(each, locator)]
    if isinstance(given, Mapping):
        return labels_in_dict(given, locator)
    with opened(given, header_of_labels(locator), _WANTED_OF_LABELS, "labels") as sheets:
        tables = filter(None, sheets.values())
        return [label for table in tables for label in labels_in_table(table, locator)]


def read_parts(given: object, reading: Reading, remarks: list[Remark]) -> list[Part]:
    """Reads a file or a data frame; or several, in a list or by their names."""
    if isinstance(given, list | tuple) and given:
        names = [Path(e).stem if isinstance(e, str | os.PathLike) else "" for e in given]
        is_named = all(names) and len(set(names)) == len(names)
        numbers = map(str, range(1, len(given) + 1))
        given = (
            dict(zip(names if is_named else numbers, given, strict=True)) if given[1:] else given[0]
        )
    parts = []
    for name, source in given.items() if isinstance(given, Mapping) and given else [("", given)]:
        for part in _parts_of(source, reading, remarks):
            named = reading.named(str(name))
            # Files that are named for flies or genotypes are one experiment, with one scale.
            if named.labels or (part.content.traces and (named.fly or named.neurons)):
                parts.append(part._replace(name=f"{name} {part.name}".strip()))
            else:
                parts.append(part._replace(set=str(name)))
    _refuse_files_without_meaning(parts, reading)
    return parts


@contextlib.contextmanager
def opened(
    source: Any, header: FindLayout, wanted: str, what: str
) -> Iterator[dict[str, Table | None]]:
    """Yields the sheets of a file, a data frame or an Arrow table."""
    if isinstance(source, str | os.PathLike):
        with open_sheets(Path(source).expanduser(), header, wanted) as sheets:
            yield sheets
    elif isinstance(source, Table):
        yield {"": source}
    elif isinstance(source, pa.Table):
        yield {"": from_arrow(source, f"the {what}")}
    elif is_frame(source):
        yield {"": from_frame(source, f"the {what}")}
    else:
        advice = " Give an array to drosim.traces first." if hasattr(source, "ndim") else ""
        raise InputError(
            f"{what} = {shown(source)} is not a file, a data frame or a list of them.{advice}"
        )


def _parts_of(source: Any, reading: Reading, remarks: list[Remark]) -> Iterator[Part]:
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else Path()
    if path.suffix.lower() in TRACE_ENDINGS:
        frame = traces(path, frame_rate=reading.frame_rate)
        source = from_frame(frame, str(path))
    with opened(source, header_of_recordings(reading), _WANTED, "recordings") as sheets:
        for name in [name for name in sheets if sheets.keys() - {name}]:
            if plain_name(name) == _LABELS_SHEET and (table := sheets.pop(name)):
                reading.labels.add(labels_in_table(table, reading.locator))
        contents = dict(_contents(path, sheets, reading, remarks))
    for name, content in contents.items():
        is_telling = len(contents) > 1 or (name and reading.named(name).labels)
        yield Part(content, path.parent, "", name if is_telling else "")


def _contents(
    path: Path, sheets: dict[str, Table | None], reading: Reading, remarks: list[Remark]
) -> Iterator[tuple[str, Folded]]:
    """Yields the sheets that have traces; else those that labels or flies name; else the first."""
    tables = {name: table for name, table in sheets.items() if table}
    if not tables:
        raise InputError(f"{path} has no {_WANTED}.")
    read = set()
    for name, table in tables.items():
        if folded := fold(table, reading):
            read.add(name)
            yield name, folded
    names = {name: reading.named(name) for name in tables if name and not read}
    is_fly = [n.fly and "sheet" not in n.fly.casefold() for n in names.values()]
    if any(named.labels for named in names.values()) or (names and all(is_fly)):
        read = set(tables)
        yield from ((name, _measurements(table)) for name, table in tables.items())
    if not read:
        yield "", _measurements(first_sheet(path, sheets) if any(sheets) else tables[""])
    elif others := [name for name in sheets if name not in read]:
        remarks.append(
            f"{path}: these sheets have no recordings like the others, and are left out: "
            f"{listed(others)}."
        )


def _measurements(table: Table) -> Folded:
    """Returns a table whose rows are single measurements, without any that sum those up."""
    remarks: list[Remark] = []
    if not (columns := as_texts(table, limits.RECORDED_CELLS)):
        raise InputError(f"{table.source} has a header and no recordings.")
    # A measure or a set may well be called "mean".
    labels = [column for column in columns if plain_name(column.name) not in ("measure", "set")]
    return Folded(
        without_rows(columns, summary_rows(labels or columns, remarks.append)), [], remarks
    )


def _refuse_files_without_meaning(parts: list[Part], reading: Reading) -> None:
    """Refuses a name that says nothing, where the names beside it have labels."""
    names = [
        (part, reading.named(part.name or part.set)) for part in parts if part.name or part.set
    ]
    if any(named.labels for _, named in names):
        for part, named in names:
            if named.unknown and not named.labels:
                raise reading.labels.without_meaning(named.unknown, part.content.columns[0].source)
