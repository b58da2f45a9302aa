"""Tells a table of traces by its headings, and what each of its columns is."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from drosim.analysis.kinds.score.clock import FRAME, Clock, frame_headings, unit_of_column
from drosim.analysis.kinds.score.layout import (
    ALIASES,
    FLY,
    VERSUS,
    as_key,
    header_finder,
    is_added,
    looks_like_cells,
    with_plain_headings,
)
from drosim.analysis.kinds.score.reading import Reading
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, Note, Remark
from drosim.tables.summaries import names_a_statistic
from drosim.tables.table import NAMELESS, Column, FindLayout, Layout, Table, listed, plain_name
from drosim.tables.values import NUMBER, is_missing

_RAW = ("f", "fluorescence", "rawf", "raw", "intensity")
_DFF = ("dff", "dff0", "δff", "δff0", "deltaff", "dfoverf")
# Fiji's Multi Measure has these for each region, with its number or its name in brackets.
_FIJI = re.compile(
    r"(Area|Mean|StdDev|Mode|Min|Max|X|Y|XM|YM|IntDen|RawIntDen|Median|Perim\.)(?:(\d+)|\((.+)\))"
)
_LEAST_FRAMES = 3  # as columns


@dataclass
class TraceLayout:
    """The columns of a table of traces, by their places."""

    names: list[str]
    clock: Clock
    time: int | None = None  # the column of times, where frames are rows
    times: Doubles | None = None  # the number in each value's heading, where frames are columns
    values: list[int] = field(default_factory=list)
    headings: list[str | None] = field(default_factory=list)  # of those, if they say something
    known: list[int] = field(default_factory=list)  # which say whose trace it is
    notes: list[int] = field(default_factory=list)
    measure: str | None = None  # as far as the headings tell
    remarks: list[Remark] = field(default_factory=list)


def is_raw_name(name: str) -> bool:
    return plain_name(name) in _RAW


def header_of_recordings(reading: Reading) -> FindLayout:
    """Returns a finder of the header, of single measurements or of traces."""
    of_measurements = header_finder(reading.locator)

    def is_of_traces(row: list[str]) -> bool:
        is_timed = any(unit_of_column(cell) is not None for cell in row) or _is_of_fiji(row)
        return is_timed or _LEAST_FRAMES <= len(frame_headings(row)[0]) < len(row)

    def find(rows: list[list[str]]) -> Layout | None:
        wide = [index for index, row in enumerate(rows) if len(row) > 1 and any(row[1:])]
        own = [index for index in wide[:10] if is_of_traces(rows[index])]
        if found := of_measurements(rows):
            return found
        if reading.labels or reading.frame_rate:
            # Rows of numbers can look like a header of frames, so the first wide row counts.
            own = [index for index in wide if len(rows[index]) == len(rows[wide[-1]])]
        return (own[0], own[0] + 1) if own else None

    return find


def trace_layout(table: Table, reading: Reading) -> TraceLayout | None:
    """Returns the layout of a table that may be of traces, or else None."""
    if any(table.find(ALIASES[end]) is not None for end in ("start", "stop")):
        return None
    return _down(table, reading) or _across(table, reading)


def _across(table: Table, reading: Reading) -> TraceLayout | None:
    """Returns the layout if frames are columns."""
    values, times, unit = frame_headings(table.names)
    if len(values) < _LEAST_FRAMES or table.find(ALIASES["value"]) is not None:
        return None
    has_cells = reading.neurons or table.find(ALIASES["neurons"]) is not None
    if not has_cells and all(reading.is_selector(table.names[n]) for n in values[:_LEAST_FRAMES]):
        return None
    layout = TraceLayout(table.names, Clock(unit, reading.frame_rate), None, times, values)
    _sort_others(layout, reading)
    return layout


def _down(given: Table, reading: Reading) -> TraceLayout | None:
    """Returns the layout if frames are rows."""
    table, replicates = with_plain_headings(given)
    names = table.names
    units = {n: unit for n, name in enumerate(names) if (unit := unit_of_column(name)) is not None}
    is_fiji = _is_of_fiji(names)
    has_frame_columns = len(frame_headings(given.names)[0]) >= _LEAST_FRAMES and not is_fiji
    if not units and (has_frame_columns or not (is_fiji or reading.frame_rate)):
        return None
    sample = dict(enumerate(table.sample(range(len(names)))))
    units = {n: unit for n, unit in units.items() if n in sample and _has_numbers(sample[n])}
    time = min(units, key=lambda n: (units[n] == FRAME, not units[n]), default=None)
    if not sample or (time is None and not (is_fiji or reading.frame_rate)):
        return None
    clock = Clock(FRAME if time is None else units[time], reading.frame_rate)
    layout = TraceLayout(names, clock, time)
    ignored = set(units)
    if (value := table.find([*ALIASES["value"], *_DFF, *_RAW[:3]])) is not None:
        name = plain_name(names[value])
        layout.measure = "dff" if name in _DFF else "fluorescence" if name in _RAW else None
        origins: dict[int, str | None] = {value: None}
    else:
        numeric = [n for n in sample if names[n] and n not in ignored and _has_numbers(sample[n])]
        origins = _named_columns(
            table, [n for n in numeric if not _is_known(names[n], reading)], reading
        )
        layout.measure = "fluorescence" if is_fiji else None
        unused = [n for n in numeric if n not in origins and _is_derived(names[n])]
        if unused:
            left_out = listed([names[n] for n in unused])
            layout.remarks.append(
                Note(f"These columns are no traces, and are left out: {left_out}.")
            )
        ignored |= set(unused)
    for origin, heading in origins.items():
        own = [origin, *(n for n in replicates.get(origin, ()) if _has_numbers(sample[n]))]
        layout.values += own
        numbered = [f"{heading or ''} trace {n}".strip() for n in range(1, len(own) + 1)]
        layout.headings += numbered if own[1:] else [heading]
    _sort_others(layout, reading, ignored)
    return layout


def _named_columns(table: Table, numeric: list[int], reading: Reading) -> dict[int, str | None]:
    """Returns those of the numeric columns that are traces, each with its name."""
    may_count = bool(reading.neurons) or table.find(ALIASES["neurons"]) is not None
    found: dict[int, str | None] = {}
    for index in numeric:
        name = table.names[index]
        if _is_of_fiji(table.names) and (fiji := _FIJI.fullmatch(name)):
            if fiji[1] == "Mean":
                found[index] = fiji[3] or f"ROI {fiji[2]}"
        elif not (named := reading.named(name, may_count)).unknown:
            found[index] = name
        elif named.labels or named.fly or named.neurons:
            raise reading.labels.without_meaning(named.unknown, f"{table.source}, column {name}")
        elif looks_like_cells(name):
            reading.selecting.select(name, f"{table.source}, column {name}:", Path(), [])
    only_mean = [index for index in numeric if table.names[index] == "Mean"]
    if not found and not only_mean:
        raise InputError(
            f"{table.source} has times, and no column value, nor one that is named for cells, a "
            f"fly or a label. Its columns are: {listed(table.names)}.\nSay what a label means "
            "with --label, or in a table of labels."
        )
    return found or dict.fromkeys(only_mean)


def _sort_others(layout: TraceLayout, reading: Reading, ignored: Collection[int] = ()) -> None:
    taken = {*layout.values, *ignored}
    for index, name in enumerate(layout.names):
        if index not in taken and name and not name.startswith(NAMELESS) and not is_added(name):
            (layout.known if _is_known(name, reading) else layout.notes).append(index)


def _is_known(name: str, reading: Reading) -> bool:
    aliases = {plain_name(alias) for own in (*ALIASES.values(), FLY) for alias in own}
    is_key = as_key(reading.locator, name.removeprefix(VERSUS))
    return plain_name(name) in aliases or bool(is_key) or reading.labels.are_of(name)


def _is_of_fiji(names: list[str]) -> bool:
    return any((found := _FIJI.fullmatch(name)) and found[1] == "Mean" for name in names)


def _is_derived(name: str) -> bool:
    return names_a_statistic(name) or bool(_FIJI.fullmatch(name))


def _has_numbers(column: Column) -> bool:
    """Returns whether a column's first cell is a number or most are, if it has anything.

    So a column with a broken cell is refused for that cell, and never taken for a note.
    """
    cells = column.values.drop_null()[:100].cast(pa.string()).to_pylist()
    is_number = [bool(re.fullmatch(f"−?{NUMBER}", cell)) for cell in cells if not is_missing(cell)]
    return not is_number or is_number[0] or 2 * sum(is_number) > len(is_number)
