"""Turns a table with a row for each trace into one with a row for each frame."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from drosim.analysis.kinds.score.agreement import correlation, error
from drosim.analysis.kinds.score.matched import Matched
from drosim.analysis.kinds.score.targets import Targets
from drosim.analysis.kinds.score.timing import Alignment
from drosim.base.arrays import Doubles, Mask, Row
from drosim.results.frames import Frames

TIME = "time_s"
RECORDING = "recording"  # the column that numbers the traces
_SMALL = 2**20  # rows, up to which a table is made plain


def by_frame(rows: pa.Table, targets: Targets, by_point: Mapping[str, Doubles]) -> pa.Table:
    """Returns `rows` with each trace's frames in its place. `by_point` has their other numbers.

    A table may have ten million frames. So its columns are views of those arrays, and all rows
    with the same label share it.
    """
    traces = targets.recordings.traces
    count = pa.int16() if len(rows) < 2**15 else pa.int32()
    rows = rows.set_column(rows.column_names.index("target"), "target", rows["target"].cast(count))
    rows = rows.append_column(RECORDING, pa.array(np.arange(len(rows)), count))
    rows = rows.add_column(
        rows.column_names.index("value"), TIME, pa.nulls(len(rows), pa.float64())
    )
    is_small = sum(trace.frames.size if trace else 1 for trace in traces) <= _SMALL
    labels = {
        name: column.dictionary_encode()
        if pa.types.is_string(column.type) and not is_small
        else column
        for name, column in zip(
            rows.column_names, (c.combine_chunks() for c in rows.columns), strict=True
        )
    }
    cells = rows.to_pydict()
    repeated: dict[tuple[str, object, int], pa.Array] = {}
    times: dict[Frames, Doubles] = {}

    def batches() -> Iterator[pa.RecordBatch]:
        for is_trace, alike in itertools.groupby(range(len(rows)), lambda row: bool(traces[row])):
            own = list(alike)
            if is_trace:
                yield from map(of_trace, own)
            else:
                yield pa.record_batch({n: c[own[0] : own[-1] + 1] for n, c in labels.items()})

    def of_trace(row: int) -> pa.RecordBatch:
        trace = traces[row]
        assert trace
        target = int(targets.of_rows[row])
        if trace.frames not in times:
            times[trace.frames] = (trace.frames.starts() / 1000).round(9)
        is_there = ~np.isnan(trace.values)
        of_target = is_there[targets.frames_with_values[target]]
        numbers = {
            TIME: _where(times[trace.frames], is_there),
            "value": _where(trace.values, is_there),
            **{n: _where(own[targets.points_of(target)], of_target) for n, own in by_point.items()},
        }
        size = len(numbers["value"])
        for name in labels.keys() - numbers.keys():
            if (key := (name, cells[name][row], size)) not in repeated:
                repeated[key] = labels[name].take(np.full(size, row))
            numbers[name] = repeated[key]
        return pa.record_batch({name: numbers[name] for name in labels})

    table = pa.Table.from_batches(list(batches()))
    return table.combine_chunks() if is_small else table


def _where(values: Doubles, is_kept: Mask) -> pa.Array:
    return pa.array(values if is_kept.all() else values[is_kept])


def trace_rows(targets: Targets, alignment: Alignment, scaled: Matched) -> Iterator[Row]:
    """Yields a row for each trace with its repeats averaged: its scores and its stimulus."""
    for target, rows in targets.rows_of_traces.items():
        subject = targets.subjects[target]
        own = scaled.take(np.array([target]))
        start, stop = alignment.stimulus_of(rows[0]) or (None, None)
        yield {
            "target": target,
            "set": targets.sets[targets.set[target]],
            "condition": targets.recordings.titles[rows[0]],
            "neurons": subject.neurons,
            "split": "held_out" if targets.held_out[target] else "fitted",
            "repeats": len(rows),
            "frames": int(targets.sizes[target]),
            "sd": float(np.sqrt(own.measured_squares[0] / own.sizes[0])),
            "r": correlation(own),
            "rmse": error(own),
            "stimulus_start_s": start,
            "stimulus_stop_s": stop,
        }
