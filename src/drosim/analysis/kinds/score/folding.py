"""Folds a table of traces into one with a row for each trace, however its frames lie."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.analysis.kinds.score.clock import FRAME, Clock, first_fault, frames_at
from drosim.analysis.kinds.score.reading import Reading
from drosim.analysis.kinds.score.subjects import Trace
from drosim.analysis.kinds.score.trace_layout import TraceLayout, is_raw_name, trace_layout
from drosim.base import limits
from drosim.base.arrays import Doubles, Longs
from drosim.base.errors import InputError, Note, Remark, shown
from drosim.base.words import counted
from drosim.connectome.annotations import coded
from drosim.results.frames import Frames
from drosim.tables.summaries import summary_rows, without_rows
from drosim.tables.table import Column, Table, listed, plain_name
from drosim.tables.values import to_numbers, to_numbers_or_nan

HEADING = "trace"  # the column that has each trace's own heading, where it had one


@dataclass
class Folded:
    columns: list[Column]  # as text, with a row for each trace, and a `value` that is not used
    traces: list[Trace]
    remarks: list[Remark]


@dataclass
class _Coded:
    """A column as a small number for each row, since it may have millions."""

    name: str
    codes: dict[str | None, int] = field(default_factory=dict)
    parts: list[NDArray[Any]] = field(default_factory=list)

    def add(self, values: pa.Array) -> None:
        own, labels = coded(values.cast(pa.string()))
        known = [self.codes.setdefault(label, len(self.codes)) for label in (*labels, None)]
        self.parts.append(np.array(known, np.min_scalar_type(len(self.codes)))[own])

    def joined(self) -> NDArray[Any]:
        """Returns the codes of all rows, and lets their parts go."""
        parts, self.parts = self.parts, []
        return np.concatenate([np.zeros(0, np.uint8), *parts])


def fold(table: Table, reading: Reading) -> Folded | None:
    """Returns the traces of a table, or None if its rows are single measurements."""
    layout = trace_layout(table, reading)
    if layout is None:
        return None
    content = _Content(table, layout)
    found = list(content.across() if layout.times is not None else content.down())
    if not found:
        if len(content.rows) and content.has_single_frames:
            return None
        raise InputError(f"{table.source} has a header and no recordings.")
    limits.refuse_above(limits.TRACES, len(found), "traces", table.source)
    return content.folded(found, reading)


class _Content:
    """The cells of a table of traces, as arrays."""

    def __init__(self, table: Table, layout: TraceLayout) -> None:
        self._source = table.source
        self._layout = layout
        self._remarks = list(layout.remarks)
        self._by_frame: dict[str, None] = {}  # notes that change within a trace
        self._unit = layout.clock.unit
        self.has_single_frames = False
        labels = {n: _Coded(layout.names[n]) for n in (*layout.known, *layout.notes)}
        # These grow in place, where joining arrays would take their memory twice.
        rows, times, values = bytearray(), bytearray(), bytearray()
        for batch in self._batches(table):
            for index, column in list(labels.items()):
                column.add(batch[index].values)
                if len(column.codes) > limits.TRACES and index in layout.notes:
                    self._by_frame[labels.pop(index).name] = None
                else:
                    limits.refuse_above(limits.TRACES, len(column.codes), "traces", self._source)
            values += _numbers([batch[index] for index in layout.values]).T.tobytes()
            rows += batch[layout.values[0]].rows.astype(np.int32).tobytes()
            if layout.time is not None:
                times += to_numbers(batch[layout.time]).tobytes()
            limits.refuse_above(limits.RECORDED_FRAMES, len(values) // 8, "values", self._source)
        pa.default_memory_pool().release_unused()  # which still has the size of the text
        self.rows = np.frombuffer(rows, np.int32)
        self._times = np.frombuffer(times)
        self._values = np.frombuffer(values).reshape(-1, len(layout.values)).T  # by column and row
        self._labels = labels
        self._codes = {n: column.joined() for n, column in labels.items()}

    def across(self) -> Iterator[tuple[Longs, str | None, Trace]]:
        """Yields the rows, the heading and the trace of each row that has frames as columns."""
        numbers = self._layout.times
        assert numbers is not None
        order = np.argsort(numbers, kind="stable")
        if fault := first_fault(numbers[order]):
            heading = self._layout.names[self._layout.values[order[fault[0]]]]
            raise InputError(f"{self._source}: the time in the heading {heading} {fault[1]}")
        frames = self._frames(numbers[order], numbers)
        for row in range(len(self.rows)):
            if not np.isnan(values := self._values[order, row]).all():
                yield np.array([row]), None, Trace(frames, values)

    def down(self) -> Iterator[tuple[Longs, str | None, Trace]]:
        """Yields the same where frames are rows."""
        layout = self._layout
        groups = list(self._rows_of_traces())
        self.has_single_frames = all(len(rows) == 1 for rows in groups)
        first = self._times.min(keepdims=True) if len(self._times) else np.zeros(1)
        for rows in () if self.has_single_frames else groups:
            times = np.arange(float(len(rows))) if layout.time is None else self._times[rows]
            fault = first_fault(times) if len(rows) > 1 else (0, self._of_lone_frame(rows[0]))
            if fault:
                raise InputError(
                    f"{self._source}, row {self.rows[rows[fault[0]]]}: the time "
                    f"{times[fault[0]]:g} {fault[1]}"
                )
            frames = self._frames(times, first)
            for column, heading in enumerate(layout.headings):
                if not np.isnan(values := self._values[column, rows]).all():
                    yield rows, heading, Trace(frames, values)

    def folded(self, found: list[tuple[Longs, str | None, Trace]], reading: Reading) -> Folded:
        layout = self._layout
        firsts = np.array([rows[0] for rows, *_ in found])
        cells: dict[str, Sequence[str | None]] = {}
        for index, column in self._labels.items():
            codes = self._codes[index]
            if index in layout.notes and any(np.ptp(codes[rows]) for rows, *_ in found):
                self._by_frame[column.name] = None
            else:
                texts = list(column.codes)
                cells[column.name] = [texts[code] for code in codes[firsts].tolist()]
        if any(layout.headings):
            cells[HEADING] = [heading for _, heading, _ in found]
        traces = [trace for *_, trace in found]
        traces = self._with_measures(cells, traces, reading)
        cells["value"] = ["0.5"] * len(found)
        rows = self.rows[firsts].astype(np.int64)
        columns = [
            Column(pa.array(own, pa.string()), name, rows, self._source)
            for name, own in cells.items()
        ]
        return Folded(columns, traces, [*self._account(traces, reading), *self._remarks])

    def _with_measures(
        self, cells: dict[str, Sequence[str | None]], traces: list[Trace], reading: Reading
    ) -> list[Trace]:
        """Gives each trace its measure among the `cells`, and marks those of fluorescence."""
        name = next((name for name in cells if plain_name(name) == "measure"), "measure")
        given = cells.get(name) or [None] * len(traces)
        usual = reading.measure or self._layout.measure or ("dff" if reading.indicator else None)
        if usual is None and not all(given):
            usual = "dff" if any(np.nanmin(trace.values) < 0 for trace in traces) else "rate"
            what = "ΔF/F, since some are negative" if usual == "dff" else "rates in Hz"
            self._remarks.append(
                f"The traces of {self._source} are taken for {what}. Say what they are with "
                "--measure: dff, fluorescence, rate, change or voltage."
            )
        measures = [str(each or usual) for each in given]
        cells[name] = ["dff" if is_raw_name(each) else each for each in measures]
        pairs = zip(traces, measures, strict=True)
        return [trace._replace(is_raw=is_raw_name(measure)) for trace, measure in pairs]

    def _account(self, traces: list[Trace], reading: Reading) -> Iterator[Remark]:
        frames = traces[0].frames
        unit = "frame numbers" if self._unit == FRAME else f"times in {self._unit}"
        yield Note(
            f"{self._source} has {counted(len(traces), 'trace')}, by {unit}. The first has "
            f"{counted(frames.size, 'frame')} of {frames.period:.4g} ms."
        )
        for name in self._by_frame:
            # Beside columns that labels name, one that changes is a trace too.
            if any(reading.named(heading).labels for heading in self._layout.headings if heading):
                raise reading.labels.without_meaning(name, f"{self._source}, the headings")
        if self._by_frame:
            said = (
                f"These columns of {self._source} change from frame to frame, and are left out: "
                f"{listed(list(self._by_frame))}."
            )
            is_wide = any(self._layout.headings)
            yield (
                f"{said} If they are traces, name them for their cells." if is_wide else Note(said)
            )

    def _batches(self, table: Table) -> Iterator[dict[int, Column]]:
        layout = self._layout
        labels = [*layout.known, *layout.notes, *([] if layout.time is None else [layout.time])]
        wanted = [*labels, *layout.values]
        for batch in table.batches(wanted):
            # A measure or a set may well be called "mean".
            own = [c for c in batch[: len(labels)] if plain_name(c.name) not in ("measure", "set")]
            if own:
                batch = without_rows(batch, summary_rows(own, self._remarks.append))
            yield dict(zip(wanted, batch, strict=True))

    def _of_lone_frame(self, row: int) -> str:
        """Returns what is wrong with a trace of one frame. Mostly a label is mistyped."""
        columns = ((self._labels[index], codes[row]) for index, codes in self._codes.items())
        labels = [f"{own.name} {shown(list(own.codes)[code] or '')}" for own, code in columns]
        return f"is the only one with {', '.join(labels)}. Is a label mistyped in that row?"

    def _frames(self, times: Doubles, all_times: Doubles) -> Frames:
        clock = Clock(self._unit, self._layout.clock.frame_rate)
        zero, ms_each, self._unit = clock.to_ms(all_times, times[1] - times[0], self._source)
        return frames_at(times, zero, ms_each)

    def _rows_of_traces(self) -> Iterator[Longs]:
        """Yields the rows of each trace, in order of time."""
        layout = self._layout
        notes = [index for index in layout.notes if index in self._codes]
        every_row: Any = np.arange(len(self.rows), dtype=np.int32)
        if layout.time is None:
            yield from self._split(every_row, [*layout.known, *notes])
            return
        for rows in self._split(every_row, layout.known):
            for own in self._split(rows, self._telling_apart(rows, notes)):
                yield own[np.argsort(self._times[own], kind="stable")]

    def _telling_apart(self, rows: Longs, notes: list[int]) -> list[int]:
        """Returns the notes that tell apart traces with the same times, as `trial` may."""
        if not notes:
            return []
        _, frame, repeats = np.unique(self._times[rows], return_inverse=True, return_counts=True)
        return [
            index
            for index in notes
            if 1 < len(np.unique(codes := self._codes[index][rows])) <= repeats.max()
            and len(np.unique(frame * len(self._labels[index].codes) + codes)) > len(repeats)
        ]

    def _split(self, rows: Longs, columns: Sequence[int]) -> list[Longs]:
        """Returns the rows that are alike in these columns, in order of their first."""
        if not len(rows) or not columns:
            return [rows] if len(rows) else []
        rows = rows[np.lexsort([self._codes[index][rows] for index in columns])]
        differs = np.zeros(len(rows) - 1, bool)
        for codes in (self._codes[index][rows] for index in columns):
            differs |= codes[1:] != codes[:-1]
        limits.refuse_above(limits.RECORDED_CELLS, int(differs.sum()), "rows", self._source)
        cuts = [0, *(np.flatnonzero(differs) + 1).tolist(), len(rows)]
        return sorted((rows[a:b] for a, b in itertools.pairwise(cuts)), key=lambda own: own[0])


def _numbers(columns: list[Column]) -> Doubles:
    """Returns the values of some columns, by column and row."""
    first = columns[0]
    if len({column.values.type for column in columns}) > 1:
        columns = [replace(column, values=column.values.cast(pa.string())) for column in columns]
    values = pa.concat_arrays([column.values for column in columns])
    try:  # all at once, since there may be thousands
        numbers = to_numbers_or_nan(
            replace(first, values=values, rows=np.tile(first.rows, len(columns)))
        )
    except InputError:  # one by one, for a message that names the column
        numbers = np.concatenate([to_numbers_or_nan(column) for column in columns])
    if (is_huge := np.abs(numbers) > limits.RECORDED_VALUE).any():
        column, row = divmod(int(is_huge.argmax()), len(first.rows))
        raise columns[column].fault(row, f"is beyond drosim's limit of ±{limits.RECORDED_VALUE:g}.")
    return numbers.reshape(len(columns), -1)
