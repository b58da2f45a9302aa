"""Reads a lab's recordings: single measurements or traces, each of some cells in a condition."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.columns import column_of
from drosim.analysis.kinds.score.accounting import (
    how_it_was_read,
    on_averaged_rows,
    on_weights,
    refuse_keys_of_blocks,
    refuse_open_stretches,
)
from drosim.analysis.kinds.score.labels import Label
from drosim.analysis.kinds.score.layout import (
    VERSUS,
    looks_like_cells,
    sort_columns,
)
from drosim.analysis.kinds.score.meanings import with_meanings
from drosim.analysis.kinds.score.reading import Reading
from drosim.analysis.kinds.score.sources import read_parts
from drosim.analysis.kinds.score.subjects import SCALES, Condition, Subject, Trace, numbered
from drosim.analysis.kinds.score.trace_layout import is_raw_name
from drosim.base import limits
from drosim.base.arrays import Doubles, Ints
from drosim.base.errors import InputError, Note, Remark
from drosim.base.words import counted
from drosim.results.analysis_data import Part
from drosim.results.difference import Difference
from drosim.results.measures.measure import Measure
from drosim.results.measures.rate import Rate
from drosim.results.measures.registry import measure_named, measure_without_cells
from drosim.results.measures.yes_or_no import YesOrNo
from drosim.results.readouts import readout_of
from drosim.tables.table import Column, from_columns, listed
from drosim.tables.values import NUMBER, is_missing, number_in, to_numbers_or_nan

_ANSWERS = {
    "true": True,
    "yes": True,
    "y": True,
    "t": True,
    "false": False,
    "no": False,
    "n": False,
    "f": False,
}
_SHOWN = ("start", "stop", "scale", "weight")
_FILLED_DOWN = ("repeat", "measure", "set", "scale", "start", "stop")


@dataclass
class Recordings:
    has_values: bool = True  # else they are rows to be predicted, and their values number them
    sources: list[str] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)  # these seven have an item for each row
    places: list[str] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    repeats: list[str | None] = field(default_factory=list)
    inputs: list[float] = field(default_factory=list)
    traces: list[Trace | None] = field(default_factory=list)  # where a row is a whole trace
    titles: list[str] = field(default_factory=list)  # the condition, in the lab's own words
    cells: dict[str, Ints] = field(default_factory=dict)  # by selector
    differences: dict[str, Difference] = field(default_factory=dict)  # of those, if they are such
    tables: list[dict[str, list[Any]]] = field(default_factory=list)  # the rows, to be shown
    note_columns: list[str] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def table(self) -> pa.Table:
        names = dict.fromkeys(name for table in self.tables for name in table)
        columns = {
            name: [
                cell
                for table in self.tables
                for cell in table.get(name, [None] * len(table["value"]))
            ]
            for name in names
        }
        return pa.table({name: column_of(cells) for name, cells in columns.items()})


def read_recordings(given: object, reading: Reading) -> Recordings:
    """Reads recordings from a file or a data frame, or from a list or a dict of those."""
    recordings = Recordings()
    add_parts(read_parts(given, reading, recordings.remarks), reading, recordings)
    return recordings


def add_parts(parts: Iterable[Part], reading: Reading, recordings: Recordings) -> None:
    part_of: dict[Subject, Part] = {}
    for part in parts:
        first = len(recordings.subjects)
        _Sheet(part, reading, recordings).add(part.set)
        for subject in dict.fromkeys(recordings.subjects[first:]) if part.name else ():
            if (other := part_of.setdefault(subject, part)) is not part:
                _refuse_to_average(reading, other, part)


def _refuse_to_average(reading: Reading, *parts: Part) -> None:
    """Refuses sheets with the same measurements, unless their names say that they are repeats."""
    unknown = [reading.named(part.name).unknown for part in parts]
    if len(set(unknown)) > 1:
        word, part = next(pair for pair in zip(unknown, parts, strict=True) if pair[0])
        error = reading.labels.without_meaning(str(word), part.content.columns[0].source)
        raise InputError(f"{error} If each sheet is a fly, name them like fly 1.")


class _Sheet:
    """One table, in memory."""

    def __init__(self, part: Part, reading: Reading, into: Recordings) -> None:
        self._folder = part.folder
        self._reading = reading
        self._into = into
        self._traces = part.content.traces
        into.remarks += part.content.remarks
        columns, self._labelled, self._labels = with_meanings(
            part.content.columns, part.name, reading
        )
        table, self._kinds = sort_columns(from_columns(columns), reading.locator)
        self._source = table.source
        self._columns = [replace(c, name=n) for c, n in zip(columns, table.names, strict=True)]
        self._rows = self._columns[0].rows

    def add(self, name: str) -> None:
        kinds = self._kinds
        into = self._into
        size = len(self._rows)
        of_cells = [index for index in kinds.others if kinds.is_wide and self._is_of_cells(index)]
        if kinds.is_wide and not of_cells:
            names = [
                column.name if self._has_values(index) else f"{column.name} (empty)"
                for index, column in enumerate(self._columns)
            ]
            raise InputError(
                f"{self._source} has no columns neurons and value, nor one that is named for "
                f"cells and has values. Its columns are: {listed(names)}. Letter case counts in "
                "the names of cells, since DM6 is not Dm6."
            )
        of_values = {
            index: [index, *filter(self._has_values, kinds.replicates.get(index, ()))]
            for index in of_cells or [kinds.own["value"]]
        }
        notes = self._notes(set(itertools.chain(*of_values.values())))
        refuse_keys_of_blocks(
            [self._columns[index] for index in kinds.keys.values()],
            [self._columns[kinds.own[own]] for own in _FILLED_DOWN if own in kinds.own],
        )
        keys = {key: self._parsed(index, _parser_of(key)) for key, index in kinds.keys.items()}
        versus = {key: self._parsed(index, _parser_of(key)) for key, index in kinds.versus.items()}
        subjects = self._subjects(name, keys, versus)
        repeats = self._own("repeat", str)
        inputs = (
            self._numbers(kinds.own["input"]) if "input" in kinds.own else np.full(size, np.nan)
        )
        shown_columns: dict[str, list[Any]] = {
            **(
                {"set": [subject.set for subject in subjects]} if name or "set" in kinds.own else {}
            ),
            **keys,
            **{VERSUS + key: cells for key, cells in versus.items()},
            **{n: [getattr(s, n) for s in subjects] for n in _SHOWN if n in kinds.own},
            **{self._columns[index].name: self._parsed(index, str) for index in notes},
        }
        first = len(into.subjects)
        rows = list[int]()
        has_replicates = max(map(len, of_values.values())) > 1
        for origin, indices in of_values.items():
            heading = self._columns[origin].name
            named = [heading] * size if of_cells else self._own("neurons", self._selector)
            for number, index in enumerate(indices, 1):
                own = self._add_values(index, subjects, named)
                suffix = str(number) if has_replicates else None
                into.repeats += ("/".join(filter(None, (repeats[r], suffix))) or None for r in own)
                rows += own
        if not rows:
            raise InputError(f"{self._source} has no row with a value.")
        into.places += (f"{self._source}, row {self._rows[row]}" for row in rows)
        into.inputs += inputs[rows].tolist()
        into.titles += (_title(self._labels[row], subjects[row].condition) for row in rows)
        into.traces += (self._traces[row] if self._traces else None for row in rows)
        added = into.subjects[first:]
        table = {name: [cells[row] for row in rows] for name, cells in shown_columns.items()}
        if has_replicates or "repeat" in kinds.own:
            table["repeat"] = into.repeats[first:]
        table["neurons"] = [subject.neurons for subject in added]
        table["value"] = into.values[first:]
        into.tables.append(table)
        into.sources.append(self._source)
        others = [self._columns[index] for index in notes]
        unused = [column for column in others if column.name not in self._labelled]
        into.note_columns += (each.name for each in others if each.name not in into.note_columns)
        names = [column.name for column in self._columns]
        refuse_open_stretches(self._source, added, kinds.own)
        into.remarks += how_it_was_read(
            self._source, names, kinds, of_values, [c.name for c in unused]
        )
        into.remarks += on_averaged_rows(numbered(added)[0], np.array(rows), unused, repeats)
        if "weight" in kinds.own:
            into.remarks += on_weights(self._source, added)
        if empty := size * sum(map(len, of_values.values())) - len(rows):
            into.remarks.append(
                Note(f"{self._source} has {counted(empty, 'empty value')}, left out.")
            )

    def _add_values(
        self, index: int, subjects: list[Subject], named: list[str | None]
    ) -> list[int]:
        """Adds one column's measurements of the `named` cells, and returns their rows."""
        into = self._into
        values, is_yes_or_no = self._values(index)
        rows: list[int] = np.flatnonzero(~np.isnan(values)).tolist()
        for row in rows:
            if (neurons := named[row]) is None:
                raise self._columns[self._kinds.own["neurons"]].fault(row, "must name the cells.")
            into.subjects.append(self._completed(subjects[row], neurons, is_yes_or_no))
            measure = into.subjects[-1].measure
            if self._traces and not measure.has_time_course:
                raise InputError(
                    f"{self._source} has traces, and the {measure.title} has no value in a single "
                    "frame. Give one row for each stretch, with its start and stop."
                )
            is_answer = values[row] in (0, 1) or not self._reading.has_values
            if isinstance(measure, YesOrNo) and not is_answer:
                raise self._columns[index].fault(row, "is neither yes nor no.")
            into.values.append(float(values[row]))
        return rows

    def _notes(self, of_values: set[int]) -> list[int]:
        """Returns the columns that are not used. One without a heading gets its number as one."""
        notes = [index for index in self._kinds.others if index not in of_values]
        for index in notes:
            column = self._columns[index]
            # The first is the index that pandas, R and ImageJ write.
            if index and not column.name and column.values.null_count < len(column.values):
                self._columns[index] = replace(column, name=f"column {index + 1}")
        return [index for index in notes if self._columns[index].name]

    def _subjects(
        self, name: str, keys: dict[str, list[Any]], versus: dict[str, list[Any]]
    ) -> list[Any]:
        """Returns the rows' subjects without their cells, and with a measure and a scale only where
        the row gives them.
        """
        reading = self._reading
        own = self._kinds.own
        size = len(self._rows)
        weights = self._numbers(own["weight"]) if "weight" in own else np.ones(size)
        if (weights <= 0).any():
            raise self._columns[own["weight"]].fault(
                int((weights <= 0).argmax()), "must be above 0."
            )
        held_out = self._own("held_out", _answer)
        measures = self._own(
            "measure",
            lambda t: measure_without_cells(t) or measure_named(t, "measure", reading.indicator),
        )
        sets = self._own("set", str)
        scales = self._own("scale", _scale)
        starts, stops = (
            self._own(end, functools.partial(self._time, end)) for end in ("start", "stop")
        )
        subjects = []
        for row in range(size):
            condition = {key: cells[row] for key, cells in keys.items()}
            other = {key: cells[row] for key, cells in versus.items() if cells[row] is not None}
            subjects.append(
                Subject(
                    ": ".join(filter(None, (name, sets[row]))),
                    tuple(condition.items()),
                    tuple((condition | other).items()) if other else None,
                    "",
                    measures[row],
                    starts[row] or reading.start,
                    stops[row] or reading.stop,
                    bool(held_out[row]) if "held_out" in own else None,
                    scales[row],
                    float(np.nan_to_num(weights[row], nan=1)),
                )
            )
        return subjects

    def _completed(self, subject: Any, neurons: str, is_yes_or_no: bool) -> Subject:
        measure = (
            measure_without_cells(neurons) or subject.measure or self._usual_measures[is_yes_or_no]
        )
        is_unitless = subject.versus or isinstance(measure, YesOrNo)
        scale = subject.scale or (
            "none" if is_unitless else self._reading.scale or measure.usual_scale
        )
        completed: Subject = subject._replace(neurons=neurons, measure=measure, scale=scale)
        return completed

    @functools.cached_property
    def _usual_measures(self) -> list[Measure]:
        given = None if self._traces else self._reading.measure  # a trace has its own
        if given and is_raw_name(given):
            raise InputError(
                f"{self._source} has no traces, so its fluorescence has no baseline. Give it a "
                "column time_s, or give ΔF/F."
            )
        indicator = self._reading.indicator
        usual = "dff" if indicator else "rate"
        return [
            measure_named(given or name, "measure =", indicator) for name in (usual, YesOrNo.name)
        ]

    def _own(self, name: str, parse: Callable[[str], Any]) -> list[Any]:
        index = self._kinds.own.get(name)
        return [None] * len(self._rows) if index is None else self._parsed(index, parse)

    def _parsed(self, index: int, parse: Callable[[str], Any]) -> list[Any]:
        """Returns a column's parsed cells. Each distinct text is parsed once."""
        column = self._columns[index]
        known = dict[str | None, Any]({None: None})
        for row, text in enumerate(texts := column.values.to_pylist()):
            if text not in known:
                try:
                    known[text] = None if is_missing(text) else parse(text)
                except InputError as error:
                    raise InputError(f"{column.source}, row {column.rows[row]}: {error}") from None
                except ValueError as problem:
                    raise column.fault(row, str(problem)) from None
        return [known[text] for text in texts]

    def _numbers(self, index: int) -> Doubles:
        """Returns a column's numbers, and NaN where there is none."""
        numbers = to_numbers_or_nan(column := self._columns[index])
        if (is_huge := np.abs(numbers) > limits.RECORDED_VALUE).any():
            problem = f"is beyond drosim's limit of ±{limits.RECORDED_VALUE:g}."
            raise column.fault(int(is_huge.argmax()), problem)
        return numbers

    def _values(self, index: int) -> tuple[Doubles, bool]:
        """Returns a column's values, and whether they are written as yes and no."""
        answers = self._parsed(index, lambda text: _ANSWERS.get(text.casefold(), text))
        is_answer = np.array([isinstance(answer, bool) for answer in answers])
        column = self._columns[index]
        texts = [str(int(a)) if isinstance(a, bool) else a for a in answers]
        self._columns[index] = replace(column, values=pa.array(texts, pa.string()))
        return self._numbers(index), bool(
            is_answer.any() and all(a is None or isinstance(a, bool) for a in answers)
        )

    def _has_values(self, index: int) -> bool:
        texts = filter(None, self._parsed(index, str))
        return any(
            re.fullmatch(f"−?{NUMBER}", text) or text.casefold() in _ANSWERS for text in texts
        )

    def _is_of_cells(self, index: int) -> bool:
        name = self._columns[index].name
        replicates = self._kinds.replicates.get(index, ())
        if not name or not any(map(self._has_values, (index, *replicates))):
            return False
        try:
            self._selector(name)
        except InputError as error:
            selecting = self._reading.selecting
            if looks_like_cells(name) or selecting.lexicon.relatives_of(name, selecting.names):
                raise InputError(
                    f"{self._source}, column {name}: {error}\nIf that column is a note, name it "
                    "in small letters."
                ) from None
            return False
        return True

    def _selector(self, text: str) -> str:
        into = self._into
        selecting = self._reading.selecting
        if text not in into.cells:
            select = functools.partial(
                selecting.select, place="neurons", folder=self._folder, remarks=into.remarks
            )
            readout = readout_of(text, text, Rate(), select)
            into.cells[text] = readout.cells
            if isinstance(readout.measure, Difference):
                into.differences[text] = readout.measure
        return text

    def _time(self, end: str, text: str) -> str:
        """Returns a cell's time with its unit.

        A bare number has the unit of its heading, as in start_ms.
        """
        unit = re.search(r"[\W_](m?s)\W*$", self._columns[self._kinds.own[end]].name.lower())
        if isinstance(number := _typed(text), str):
            return text
        if number and not unit:
            raise ValueError(f"has no unit. Write it like 100ms, or name the column {end}_ms.")
        return f"{number}{unit[1] if unit else 'ms'}"


def _title(labels: list[Label], condition: Condition) -> str:
    """Returns a condition in words: its labels, and then the keys that those do not set."""
    of_conditions = [label for label in labels if not label.meaning.get("neurons")]
    meant = {key for label in of_conditions for key in label.meaning}
    keys = (
        f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}"
        for key, value in condition
        if value is not None and key not in meant
    )
    return ", ".join([*(label.text for label in of_conditions), *keys]) or "as it is"


def typed_cells(column: Column) -> list[Any]:
    """Returns a column's cells as numbers, flags or texts, as those of a key are read."""
    parse = _parser_of(column.name)
    cells = []
    for text in column.values.to_pylist():
        try:
            cells.append(None if is_missing(text) else parse(text))
        except ValueError:
            cells.append(text)
    return cells


def _parser_of(key: str) -> Callable[[str], Any]:
    """Returns the parser for a key's cells.

    A list of two IDs must not be read as a number with a decimal comma.
    """
    return (
        str
        if key.rpartition(".")[2] in ("neurons", "from", "to", "by", "name", "source")
        else _typed
    )


def _typed(text: str) -> str | float:
    """Returns a key's value: a number, true or false, or else the text."""
    number = number_in(text)
    return {"true": True, "false": False}.get(text.casefold(), text) if number is None else number


def _answer(text: str) -> bool:
    if (answer := _ANSWERS.get(text.casefold(), _typed(text))) not in (0, 1):
        raise ValueError("is neither true nor false.")
    return bool(answer)


def _scale(text: str) -> str:
    if text.casefold() not in SCALES:
        raise ValueError(f"is not one of {', '.join(SCALES)}.")
    return text.casefold()
