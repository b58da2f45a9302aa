"""What is measured in each trial: groups of cells, each with its measure and its stretch."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from drosim.base.arrays import NOBODY, Doubles, Floats, Ints, Longs, Mask, runs_of
from drosim.base.errors import InputError, Remark
from drosim.base.ids import is_list
from drosim.base.units import stretch_of_run
from drosim.connectome.groups import Groups, named_sets
from drosim.connectome.selectors import Selecting
from drosim.results.difference import Difference, plain, sides_of
from drosim.results.frames import Frames
from drosim.results.measures.calcium import Calcium
from drosim.results.measures.measure import Measure
from drosim.results.measures.rate import Rate
from drosim.results.measures.registry import measure_without_cells
from drosim.results.records import ReadoutRecord
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView

NOT_SIMULATED = (
    "are not in the part that `only` names. They were not simulated, and count as silent."
)


class Span(NamedTuple):
    """A stretch of time as a user gives it. None stands for the usual end."""

    start: str | None = None
    stop: str | None = None


class Readout(NamedTuple):
    name: str
    cells: Ints
    measure: Measure
    span: Span | None = None  # if not that of its analysis
    by_cell: bool = False  # each cell's own value is wanted too
    frames: Frames | None = None  # its value in each of these is wanted too


class Alike(NamedTuple):
    """Read-outs that are measured together."""

    measure: Measure
    span: Span | None
    places: Longs
    groups: Groups
    frames: Frames | None


@dataclass(frozen=True)
class Readouts:
    groups: Groups
    measures: Sequence[Measure]
    spans: Sequence[Span | None]
    by_cell: Sequence[bool]
    frames: Sequence[Frames | None]
    remarks: Sequence[Remark] = ()  # on their names

    @classmethod
    def of(cls, readouts: Sequence[Readout], remarks: Sequence[Remark] = ()) -> "Readouts":
        names, cells, measures, spans, by_cell, frames = zip(*readouts, strict=True)
        starts = np.cumsum([0, *map(len, cells)], dtype=np.int64)
        groups = Groups(list(names), np.concatenate(cells).astype(np.int32), starts)
        return cls(groups, measures, spans, by_cell, frames, remarks)

    @classmethod
    def alike(cls, groups: Groups, measure: Measure) -> "Readouts":
        size = len(groups)
        return cls(groups, [measure] * size, [None] * size, [False] * size, [None] * size)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def names(self) -> list[str]:
        return self.groups.names

    @property
    def are_rates(self) -> bool:
        return all(type(batch.measure) is Rate for batch in self.batches)

    @property
    def may_be_missing(self) -> bool:
        return any(batch.measure.may_be_missing for batch in self.batches)

    @property
    def need_storm_tests(self) -> bool:
        return any(batch.measure.needs_storm_test for batch in self.batches)

    @functools.cached_property
    def batches(self) -> list[Alike]:
        places: dict[tuple[Measure, Span | None, Frames | None], list[int]] = {}
        for place, key in enumerate(zip(self.measures, self.spans, self.frames, strict=True)):
            places.setdefault(key, []).append(place)
        return [
            Alike(measure, span, np.array(own), self.groups.take(np.array(own)), frames)
            for (measure, span, frames), own in places.items()
        ]

    @functools.cached_property
    def first_frames(self) -> Longs:
        """Where each one's frames begin among those of all, and where the last ones end."""
        return np.cumsum([0, *(frames.size if frames else 0 for frames in self.frames)])

    @functools.cached_property
    def traced(self) -> Ints:
        cells = [batch.groups.members for batch in self.batches if batch.measure.needs_voltage]
        return np.unique(np.concatenate([NOBODY, *cells]))

    def outside_of(self, simulated: Mask) -> Iterator[str]:
        """Yields a warning for each that has cells which are not simulated."""
        for name, cells in zip(self.names, self.groups, strict=True):
            if outside := np.count_nonzero(~simulated[cells]):
                yield f"{outside:,} of the {len(cells):,} neurons of {name} {NOT_SIMULATED}"

    def check(self, setting: Setting, graded: Mask) -> None:
        """Raises if one cannot be measured in such an experiment."""
        for batch in self.batches:
            place = f"The read-out {batch.groups.names[0]}"
            batch.measure.check(setting, graded[batch.groups.members], place)


class Measuring:
    """Read-outs in the steps of one experiment. The arrays have an item for each."""

    def __init__(
        self, readouts: Readouts, span: Span, setting: Setting, place: str = "read-out"
    ) -> None:
        self.readouts = readouts
        self.windows = np.zeros((len(readouts), 2), np.int64)
        self.divisors = np.empty(len(readouts))  # from raw values to their units
        self.one_spike = np.empty(len(readouts))  # in raw values
        # A baseline that all trials share has an error too: this share of one trial's variance.
        self.shared_variance = np.zeros(len(readouts))
        self._dt = setting.parameters.dt
        is_at_rest = setting.rest_seconds is not None
        needs_baseline = any(batch.measure.needs_baseline(is_at_rest) for batch in readouts.batches)
        self.before = setting.timeline().before if needs_baseline else None
        for measure, own, places, groups, _ in readouts.batches:
            start, stop = own or span
            first, end = stretch_of_run(start, stop, setting.steps, self._dt, place)
            if measure.counts_from_onset and start is None:
                first = min(setting.timeline().onset.step, end)
            seconds = (end - first) * self._dt / 1000
            self.windows[places] = first, end
            self.divisors[places] = measure.divisors(groups.sizes, seconds)
            self.one_spike[places] = measure.one_spike(setting, groups.sizes, seconds)

            if setting.rest_seconds and not self.before:
                self.shared_variance[places] = measure.seconds_seen(seconds) / setting.rest_seconds

    def window_of(self, place: int) -> Window:
        first, stop = self.windows[place].tolist()
        return first, stop

    def seconds_of(self, place: int) -> float:
        first, stop = self.window_of(place)
        return (stop - first) * self._dt / 1000

    def raw(self, trial: TrialView) -> Doubles:
        """Returns each read-out's raw value in one trial."""
        values = np.empty(len(self.readouts))
        for measure, _, places, groups, _ in self.readouts.batches:
            values[places] = measure.of_groups(trial, groups, self.window_of(places[0]))
        return values

    def frames(self, trial: TrialView) -> Floats:
        """Returns the values in all read-outs' frames, end to end and in their units."""
        firsts = self.readouts.first_frames
        values = np.empty(firsts[-1], np.float32)
        for measure, _, places, groups, frames in self.readouts.batches:
            if frames:
                own = measure.over_frames(trial, groups, frames.edges(self._dt))
                values[runs_of(firsts[places], firsts[places + 1])] = own.ravel()
        return values

    def typical(self, raw: Doubles) -> Doubles:
        """Returns each read-out's value in its unit, from raw ones by read-out and trial."""
        values = np.empty(len(self.readouts))
        for batch in self.readouts.batches:
            values[batch.places] = batch.measure.typical(raw[batch.places])
        return values / self.divisors


def named_readouts(
    selecting: Selecting, given: Any, measure: Measure, place: str = "readout"
) -> Readouts:
    """Returns read-outs from what `named_sets` takes, behaviours and differences."""
    if isinstance(given, Readouts):
        return given
    items = given if isinstance(given, Mapping) else list(given) if is_list(given) else [given]
    if not isinstance(items, Mapping):
        is_named = all(isinstance(item, str) for item in items)
        items = dict(zip(items, items, strict=True)) if is_named else {place: items}
    if not items:
        raise InputError(f"{place} names no neuron. Give a selector, such as MN9.")
    remarks: list[Remark] = []

    def select(neurons: Any) -> Ints:
        return named_sets(selecting, {"": neurons}, place, remarks)[0]

    readouts = [readout_of(str(name), item, measure, select) for name, item in items.items()]
    return Readouts.of(readouts, remarks)


def readout_of(name: str, given: Any, measure: Measure, select: Callable[[Any], Ints]) -> Readout:
    """Returns one read-out: a behaviour, a difference of two selectors, or plain cells."""
    if behaviour := measure_without_cells(given):
        return Readout(name, NOBODY, behaviour)
    if sides := sides_of(given):
        added, subtracted = map(select, sides)
        both = np.union1d(added, subtracted)
        return Readout(name, both, Difference.between(added, subtracted, measure))
    return Readout(name, select(given), measure)


def recorded_readouts(readouts: Readouts, neurons: pa.Table, graded: Mask) -> list[ReadoutRecord]:
    """Returns them as an analysis records them."""
    groups = readouts.groups
    recorded = list[ReadoutRecord]()
    labels = groups.shown_names(neurons)
    for name, label, cells, measure in zip(
        groups.names, labels, groups, readouts.measures, strict=True
    ):
        entry: ReadoutRecord = {"name": name, "n_neurons": len(cells)}
        if label != name:
            entry["label"] = label
        if graded[cells].any():
            entry["graded"] = True
        if isinstance(calcium := plain(measure), Calcium):
            entry["indicator"] = asdict(calcium.indicator)
        if isinstance(measure, Difference):
            entry["is_difference"] = True
        if type(measure) is not Rate:
            entry["measure"] = measure.name
            entry["quantity"] = measure.title
            entry["unit"] = measure.unit
            entry["holds_where"] = measure.holds_where
        recorded.append(entry)
    return recorded
