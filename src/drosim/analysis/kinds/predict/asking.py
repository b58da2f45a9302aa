"""The rows that are to be predicted: from a table, or from a selector of types."""

import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from drosim.analysis.candidates import find_candidates
from drosim.analysis.columns import column_of
from drosim.analysis.kinds.score.labels import Labels
from drosim.analysis.kinds.score.layout import ALIASES, is_added
from drosim.analysis.kinds.score.reading import Reading
from drosim.analysis.kinds.score.recordings import Recordings, add_parts, typed_cells
from drosim.analysis.kinds.score.scoring import Scoring
from drosim.analysis.kinds.score.sources import opened, read_parts
from drosim.analysis.kinds.score.subjects import Trace
from drosim.analysis.kinds.score.targets import Targets
from drosim.base import limits
from drosim.base.errors import InputError, Note, shown
from drosim.base.units import format_time
from drosim.tables.reader import first_sheet
from drosim.tables.table import (
    Column,
    Layout,
    as_texts,
    from_columns,
    likely_header,
    listed,
    plain_name,
)

_WANTED = "header with keys such as silence.neurons, or with a column of labels"
_OF_RECORDINGS_ONLY = {*map(plain_name, (*ALIASES["value"], "held_out", "input", "weight"))}
_NONE = "NA"


class Like(NamedTuple):
    """A target of the fit that is measured as a row is."""

    target: int
    has_same_cells: bool


class Asked(NamedTuple):
    table: pa.Table  # as it was given, with a row for each prediction
    recordings: Recordings  # whose values are the numbers of those rows
    like: list[Like | None]  # by row of the recordings
    whole_traces: list[int]  # those of them that are one row of the table


def of_table(given: object, fit: Scoring, reading: Reading) -> Asked:
    """Reads a table like the recordings. Without a column of cells, it is of the recorded ones."""
    is_file = isinstance(given, str | os.PathLike)
    path = Path(str(given)).expanduser() if is_file else Path()
    with opened(given, _header, _WANTED, "conditions") as sheets:
        table = first_sheet(path, sheets) if is_file else sheets[""]
        assert table
        # In a file an empty row is only a gap, and in a data frame it is the plain experiment.
        columns = as_texts(table, limits.RECORDED_CELLS, keeps_empty=not is_file)
    if not columns:
        raise InputError(f"{table.source} has a header and no conditions.")
    columns = [
        column
        for column in columns
        if column.name
        and plain_name(column.name) not in _OF_RECORDINGS_ONLY
        and not is_added(column.name)
    ]
    if not columns:
        raise InputError(f"{table.source} has no {_WANTED}.")
    asked = _read(columns, fit.targets, reading, path.parent)
    _refuse_idle_columns(asked.recordings, columns)
    return asked


def of_types(selector: str, rate: float, fit: Scoring, reading: Reading) -> Asked:
    """Returns the recorded condition with the strongest response, with each type silenced or
    driven.
    """
    fly = fit.study.fly
    types, remarks = find_candidates(fly, "type", selector)
    target = _strongest(fit.targets)
    subject = fit.targets.subjects[target]
    timing = fit.alignment.timing_of(subject) if fit.alignment.timings else None
    drive = {"rate": f"{rate:g}"}
    if timing and timing.stimulus:
        drive["start"], drive["stop"] = (format_time(step * timing.dt) for step in timing.stimulus)
    rows: list[dict[str, Any]] = []
    for name, cells in zip(types.names, types, strict=True):
        ids = ",".join(map(str, fly.graph.ids[cells].tolist()))
        rows.append({"action": "silence", "candidate": name, "silence.candidate.neurons": ids})
        if not np.isin(cells, fit.study.setups.undrivable).any():
            keys = {
                f"drive.candidate.{key}": value for key, value in {"neurons": ids, **drive}.items()
            }
            rows.append({"action": "activate", "candidate": name, **keys})
    rows = [{**row, **dict(subject.condition)} for row in rows]
    numbers = np.arange(1, len(rows) + 1)
    columns = [
        Column(
            pa.array([_NONE if r.get(n) is None else str(r[n]) for r in rows]),
            n,
            numbers,
            "the types",
        )
        for n in dict.fromkeys(name for row in rows for name in row)
    ]
    asked = _read(columns, fit.targets, replace(reading, labels=Labels()), Path())
    table = asked.table.select([n for n in asked.table.column_names if ".candidate." not in n])
    recordings = asked.recordings
    titles = [
        f"{action} {name}"
        for action, name in zip(
            *(table[n].to_pylist() for n in ("action", "candidate")), strict=True
        )
    ]
    recordings.titles[:] = (titles[int(row)] for row in recordings.values)
    base = fit.targets.recordings.titles[fit.targets.first_rows[target]]
    said = (
        f"Each type is silenced, or driven at {rate:g} Hz, in the recorded condition with the "
        f"strongest response: {base}."
    )
    recordings.remarks[:] = [*remarks, Note(said)]
    return asked._replace(table=table)


def _header(rows: list[list[str]]) -> Layout | None:
    """Finds the first of the widest rows, since a title is narrower."""
    return (at := rows.index(likely_header(rows)), at + 1) if any(map(any, rows)) else None


def _strongest(fitted: Targets) -> int:
    """Returns a target of the condition whose recordings are largest within their sets."""
    squares = fitted.pairs(fitted.points).sums()[3] / fitted.sizes
    shares = squares / np.maximum(np.bincount(fitted.set, squares), 1e-300)[fitted.set]
    return int(np.bincount(fitted.condition, shares)[fitted.condition].argmax())


def _read(given: list[Column], fitted: Targets, reading: Reading, folder: Path) -> Asked:
    columns = given
    if from_columns(columns).find(ALIASES["neurons"]) is None:
        columns = _for_each_group(columns, fitted)
    table = pa.table({column.name: column_of(typed_cells(column)) for column in columns})
    numbers = pa.array(np.arange(len(table)).astype(str))
    columns = [*columns, replace(columns[0], name="value", values=numbers)]
    usual = next((s.measure.name for s in fitted.subjects if s.measure.needs_cells), None)
    reading = replace(reading, measure=usual, has_values=False)
    recordings = Recordings(has_values=False)
    parts = read_parts(from_columns(_with_measures(columns, fitted)), reading, recordings.remarks)
    add_parts([part._replace(folder=folder) for part in parts], reading, recordings)
    asked = Asked(table, recordings, [], [])
    like = functools.cache(functools.partial(_like, fitted))
    for row, subject in enumerate(recordings.subjects):
        asked.like.append(found := like(subject.set, subject.neurons, subject.measure.name))
        own = fitted.subjects[found.target] if found else subject
        has_stretch = (subject.start, subject.stop) != (reading.start, reading.stop)
        if not (recordings.traces[row] or has_stretch):
            subject = subject._replace(start=own.start, stop=own.stop)
            if found and (trace := fitted.recordings.traces[fitted.first_rows[found.target]]):
                values = np.full(trace.frames.size, recordings.values[row])
                recordings.traces[row] = Trace(trace.frames, values)
                asked.whole_traces.append(row)
        # Rows with weights of their own are never averaged as repeats.
        recordings.subjects[row] = subject._replace(weight=row + 1)
    return asked


def _for_each_group(columns: list[Column], fitted: Targets) -> list[Column]:
    """Returns each row once for each group of cells that heads an empty column, or was recorded."""
    recorded = list(dict.fromkeys(s.neurons for s in fitted.subjects))
    named = [c.name for c in columns if c.name in recorded]
    groups = named or recorded
    columns = [column for column in columns if column.name not in named] or columns[:1]
    rows = np.repeat(np.arange(len(columns[0].rows)), len(groups))
    limits.refuse_above(limits.RECORDED_CELLS, len(rows), "rows", columns[0].source)
    repeated = [replace(c, values=c.values.take(rows), rows=c.rows[rows]) for c in columns]
    cells = pa.array(groups * len(columns[0].rows))
    return [*repeated, replace(repeated[0], name="neurons", values=cells)]


def _with_measures(columns: list[Column], fitted: Targets) -> list[Column]:
    """Adds a column that measures each group of cells as it was recorded, unless there is one."""
    table = from_columns(columns)
    if table.find(["measure"]) is not None:
        return columns
    recorded = {s.neurons: s.measure.name for s in reversed(fitted.subjects)}
    usual = next((s.measure.name for s in fitted.subjects if s.measure.needs_cells), "rate")
    cells = columns[table.require(ALIASES["neurons"])].values.to_pylist()
    measures = pa.array([recorded.get(name, usual) for name in cells])
    return [*columns, replace(columns[0], name="measure", values=measures)]


def _like(fitted: Targets, set_name: str, neurons: str, measure: str) -> Like | None:
    """Returns the fit's target with this measure that is most like a row: by its set, and its
    cells.
    """
    if set_name and set_name not in fitted.sets:
        raise InputError(
            f"The fit has no set {shown(set_name)}. Its sets are: {listed(fitted.sets) or 'none'}."
        )
    alike = [
        Like(target, subject.neurons == neurons)
        for target, subject in enumerate(fitted.subjects)
        if subject.measure.name == measure
        and not subject.versus
        and set_name in ("", fitted.sets[fitted.set[target]])
    ]
    return max(alike, key=lambda like: like.has_same_cells, default=None)


def _refuse_idle_columns(recordings: Recordings, columns: list[Column]) -> None:
    """Refuses a table in which only notes tell the conditions apart."""
    if not any(subject.condition for subject in recordings.subjects) and recordings.note_columns:
        raise InputError(
            f"{columns[0].source}: no column sets a condition. Name "
            f"{listed(recordings.note_columns)} for keys such as silence.neurons, or say what "
            "their labels do with --label."
        )
