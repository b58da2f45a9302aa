"""Runs the conditions of some recordings, and gives the model's value for each target."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.score.conditions import INDICATOR, Conditions, Values
from drosim.analysis.kinds.score.identity import identity_of
from drosim.analysis.kinds.score.recordings import Recordings
from drosim.analysis.kinds.score.subjects import numbered
from drosim.analysis.kinds.score.targets import Targets
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Setup
from drosim.base.arrays import Doubles, Mask
from drosim.base.errors import InputError
from drosim.base.units import format_time
from drosim.experiment.experiment import Experiment
from drosim.results.difference import plain, with_measure
from drosim.results.frames import Frames
from drosim.results.indicators import Indicator, indicator_of
from drosim.results.measures.calcium import Calcium
from drosim.results.measures.measure import Measure
from drosim.results.measures.rate import Rate
from drosim.results.measures.registry import measure_named, usual_measure
from drosim.results.readouts import Readout, Readouts, Span
from drosim.results.storms import has_stormed

_FRAMES_AT_ONCE = 2**22  # of all the trials that are waited for together


class Variant(NamedTuple):
    """One run of all the conditions."""

    name: str  # the same in every process, for the journal
    values: Values = {}  # noqa: RUF012 - never written to
    block: int = 0  # of trials: the experiment's own, or as many that follow them
    change: Callable[[Experiment], Experiment] | None = None


class Prediction(NamedTuple):
    """The model's values, by target. They are NaN where a condition was not run."""

    values: Doubles  # by point
    ranking: Doubles  # the rate for a yes or no, which tells a strong yes from a weak one
    stormed: Mask
    has_fired: Mask
    storms: int  # conditions
    runs: list[tuple[Setup, list[Measurement]]]  # by condition


class Predictor:
    """Predicts recordings. It checks every condition at once, and runs them in an open study."""

    def __init__(
        self, study: Study, conditions: Conditions, targets: Targets, name: str = ""
    ) -> None:
        """`name` tells its runs from those of another predictor in the same study."""
        self.study = study
        self.targets = targets
        self.conditions = conditions
        self._name = name
        subjects = targets.subjects
        codes = np.array(
            [
                conditions.numbers[c]
                for s in subjects
                for c in (s.condition, s.versus or s.condition)
            ]
        )
        self._own, self._other = codes.reshape(-1, 2).T
        self._is_correlation = np.array([subject.versus is not None for subject in subjects])
        self._has_no_cells = np.array([not subject.measure.needs_cells for subject in subjects])
        self._is_yes_or_no = targets.is_yes_or_no
        self._identities: list[str] = []
        self._setups: list[Setup] = []
        # For each target: its place among its condition's read-outs, the other's, and its spikes'.
        self._places = np.zeros((3, len(subjects)), np.int64)
        users: list[list[tuple[int, int]]] = [[] for _ in conditions.each]
        for (target, side), condition in np.ndenumerate(codes.reshape(-1, 2)):
            users[condition].append((target, side))
        for number, own in enumerate(users):
            experiment = conditions.experiment(number, {})
            try:
                self._add(number, experiment, own)
            except InputError as error:
                raise InputError(f"{conditions.place_of(number)}: {error}") from None
        self._traces_of: list[list[int]] = [[] for _ in conditions.each]
        for target in targets.rows_of_traces:
            self._traces_of[self._own[target]].append(target)
        same = numbered(self._identities)[0]
        targets.identify(same[self._own], same[self._other])
        self.trials = max(setup.experiment.trials for setup in self._setups)
        self._firsts = np.cumsum([0, *(len(setup.readouts) for setup in self._setups)])

    def needed_by(self, chosen: Mask) -> list[int]:
        """Returns the conditions of these targets."""
        return list(map(int, np.union1d(self._own[chosen], self._other[chosen])))

    def predict(
        self, title: str, variants: Sequence[Variant], chosen: Mask | None = None
    ) -> list[Prediction]:
        """Simulates each variant, and returns its predictions.

        `chosen` are the targets that are wanted, by default all.
        """
        conditions = self.needed_by(np.ones(len(self.targets), bool) if chosen is None else chosen)
        distinct = {(variant.name, variant.block): variant for variant in variants}
        setups = [
            self._setup(each, condition) for each in distinct.values() for condition in conditions
        ]
        runs = self._runs(title, setups)
        found = {key: self._prediction((c, next(runs)) for c in conditions) for key in distinct}
        return [found[variant.name, variant.block] for variant in variants]

    def _runs(self, title: str, setups: list[Setup]) -> Iterator[tuple[Setup, list[Measurement]]]:
        """Yields each setup's trials. Long traces are run a few at a time, to bound memory."""
        sizes = [setup.readouts.first_frames[-1] * setup.experiment.trials for setup in setups]
        part = (np.cumsum(sizes) // _FRAMES_AT_ONCE).tolist()
        for _, alike in itertools.groupby(zip(part, setups, strict=True), lambda pair: pair[0]):
            own = [setup for _, setup in alike]
            yield from zip(own, self.study.runner.run_controls(title, own), strict=True)

    def _add(self, condition: int, experiment: Experiment, users: list[tuple[int, int]]) -> None:
        recordings = self.targets.recordings
        places: dict[tuple[str, Measure, Span, bool, Frames | None], int] = {}
        for target, side in users:
            subject = self.targets.subjects[target]
            span = Span(subject.start, subject.stop)
            if subject.frames:
                if subject.versus:
                    raise InputError("a trace cannot be a correlation between two conditions.")
                dt = experiment.parameters.dt
                span = Span(*(format_time(step * dt) for step in subject.frames.edges(dt)[[0, -1]]))
            key = subject.neurons, subject.measure, span, subject.versus is not None, subject.frames
            self._places[side, target] = places.setdefault(key, len(places))
            if self._is_yes_or_no[target]:
                ranked_by = measure_named(usual_measure(experiment), "")
                key = subject.neurons, ranked_by, span, False, None
            elif not subject.measure.is_zero_in_silence and subject.measure.needs_cells:
                key = subject.neurons, Rate(), Span(), False, None
            if side == 0:
                self._places[2, target] = places.setdefault(key, len(places))
        readouts = Readouts.of([_readout(recordings, *key) for key in places])
        setups = self.study.setups
        self._setups.append(setup := setups.setup(str(condition), experiment, readouts, Span()))
        # Among several conditions, one without input is a control.
        may_be_idle = len(self.conditions) > 1
        self.study.remarks.hold(
            setups.add(setup, dict(self.conditions.each[condition]), may_be_idle)
        )
        self._identities.append(identity_of(experiment, self.study.fly))

    def _setup(self, variant: Variant, condition: int) -> Setup:
        plain = self._setups[condition]
        experiment = self.conditions.experiment(condition, variant.values)
        experiment = variant.change(experiment) if variant.change else experiment
        name = f"{self._name}{variant.name}-{condition}"
        readouts = _with_indicator(plain.readouts, variant.values)
        setup = self.study.setups.setup(name, experiment, readouts, plain.span)
        # One test for a self-sustained storm is enough, and each takes as long as a short trial.
        return dataclasses.replace(
            setup, first_trial=variant.block * experiment.trials, tested_trials=1
        )

    def _prediction(
        self, done: Iterable[tuple[int, tuple[Setup, list[Measurement]]]]
    ) -> Prediction:
        targets = self.targets
        points = np.full(len(targets.points), np.nan)
        runs = {}
        typical = np.full(self._firsts[-1], np.nan)
        stormed = np.zeros(len(self.conditions), bool)
        by_cell = {}
        for condition, (setup, trials) in done:
            runs[condition] = setup, trials
            frames = setup.take_frames(trials)
            for target in self._traces_of[condition]:
                first, stop = setup.readouts.first_frames[self._places[0, target] :][:2]
                points[targets.points_of(target)] = frames[first:stop][
                    targets.frames_with_values[target]
                ]
            own = setup.typical(trials)
            # Silence must not score well, so a latency that is missing counts as all its stretch.
            for place in np.flatnonzero(np.isnan(own)).tolist():
                own[place] = 1000 * setup.measuring.seconds_of(place)
            typical[self._firsts[condition] : self._firsts[condition + 1]] = own
            stormed[condition] = any(map(has_stormed, trials))
            by_cell[condition] = setup.typical_by_cell(trials)
        values, activity = (typical[self._firsts[self._own] + self._places[row]] for row in (0, 2))
        for target in np.flatnonzero(self._is_correlation).tolist():
            own_condition = self._own[target]
            other = self._other[target]
            values[target] = np.nan
            if own_condition in runs and other in runs:
                first = by_cell[own_condition][self._places[0, target]]
                values[target] = _correlation(first, by_cell[other][self._places[1, target]])
        is_single = np.array([subject.frames is None for subject in targets.subjects])
        points[targets.first_points[:-1][is_single]] = values[is_single]
        return Prediction(
            values=points,
            ranking=np.where(self._is_yes_or_no, activity, values),
            stormed=stormed[self._own] | stormed[self._other],
            has_fired=(activity != 0) | self._has_no_cells,
            storms=int(stormed.sum()),
            runs=list(runs.values()),
        )


def changed_indicator(indicator: Indicator, values: Values) -> Indicator:
    """Returns an indicator with those of some free values that are its own."""
    own = {place.key: value for place, value in values.items() if place.section == INDICATOR}
    return indicator_of({**asdict(indicator), **own}) if own else indicator


def _readout(
    recordings: Recordings,
    name: str,
    measure: Measure,
    span: Span | None,
    by_cell: bool,
    frames: Frames | None,
) -> Readout:
    if difference := recordings.differences.get(name):
        if by_cell:
            raise InputError(f"{name} is a difference, and has no correlation over its cells.")
        measure = with_measure(difference, measure)
    return Readout(name, recordings.cells[name], measure, span, by_cell, frames)


def _with_indicator(readouts: Readouts, values: Values) -> Readouts:
    if not any(place.section == INDICATOR for place in values):
        return readouts
    changed: dict[Measure, Measure] = {}
    for measure in set(readouts.measures):
        if isinstance(old := plain(measure), Calcium):
            new = dataclasses.replace(old, indicator=changed_indicator(old.indicator, values))
            changed[measure] = with_measure(measure, new)
    return dataclasses.replace(readouts, measures=[changed.get(m, m) for m in readouts.measures])


def _correlation(first: Doubles, second: Doubles) -> float:
    """Returns r over the cells that have a value in both; 0 where either is flat."""
    first, second = np.array([first, second])[:, ~np.isnan(first + second)]
    is_defined = len(first) and np.ptp(first) and np.ptp(second)
    return float(np.corrcoef(first, second)[0, 1]) if is_defined else 0.0
