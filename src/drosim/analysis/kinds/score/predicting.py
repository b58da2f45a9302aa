"""Runs the conditions of some recordings, and gives the model's value for each target."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from drosim.analysis.keys import Locator, Place
from drosim.analysis.kinds.score.identity import identity_of
from drosim.analysis.kinds.score.subjects import Condition, numbered
from drosim.analysis.kinds.score.targets import Targets
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Setup
from drosim.base import limits
from drosim.base.arrays import Doubles, Mask
from drosim.base.errors import InputError
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import Request
from drosim.inputs.body import BUILT_IN
from drosim.results.measures.measure import Measure
from drosim.results.measures.rate import Rate
from drosim.results.measures.registry import measure_named, usual_measure
from drosim.results.readouts import Readout, Readouts, Span
from drosim.results.storms import has_stormed

Values = Mapping[Place, Any]


class Variant(NamedTuple):
    """One run of all the conditions."""

    name: str  # the same in every process, for the journal
    values: Values = {}  # noqa: RUF012 - never written to
    block: int = 0  # of trials: the experiment's own, or as many that follow them
    change: Callable[[Experiment], Experiment] | None = None


class Prediction(NamedTuple):
    """The model's value for each target, or NaN where its condition was not run."""

    values: Doubles
    ranking: Doubles  # the rate for a yes or no, which tells a strong yes from a weak one
    stormed: Mask
    has_fired: Mask
    storms: int  # conditions
    runs: list[tuple[Setup, list[Measurement]]]  # by condition


class Predictor:
    """Predicts recordings. It checks every condition at once, and runs them in an open study."""

    def __init__(self, study: Study, request: Request, targets: Targets) -> None:
        self.study = study
        self.targets = targets
        self._locator = Locator(request, "the recordings", may_add=True)
        subjects = targets.subjects
        codes, self.conditions = numbered(
            c for s in subjects for c in (s.condition, s.versus or s.condition)
        )
        limits.refuse_above(
            limits.GRID_POINTS, len(self.conditions), "conditions", "the recordings"
        )
        self._own, self._other = codes.reshape(-1, 2).T
        self._is_correlation = np.array([subject.versus is not None for subject in subjects])
        self._has_no_cells = np.array([not subject.measure.needs_cells for subject in subjects])
        self._is_yes_or_no = targets.is_yes_or_no
        self._locators = [
            self._locator.under({key: value for key, value in condition if value is not None})
            for condition in self.conditions
        ]
        self._own_code = _code_named_in(self._locator.with_values({}))
        self.settings = list(map(_settings, self._locators, self.conditions))
        self._identities: list[str] = []
        self._setups: list[Setup] = []
        # For each target: its place among its condition's read-outs, the other's, and its spikes'.
        self._places = np.zeros((3, len(subjects)), np.int64)
        users: list[list[tuple[int, int]]] = [[] for _ in self.conditions]
        for (target, side), condition in np.ndenumerate(codes.reshape(-1, 2)):
            users[condition].append((target, side))
        for number, own in enumerate(users):
            try:
                self._add(number, own)
            except InputError as error:
                where = targets.recordings.places[targets.first_rows[own[0][0]]]
                raise InputError(f"{where}: {error}") from None
        same = numbered(self._identities)[0]
        targets.identify(same[self._own], same[self._other])
        self.trials = max(setup.experiment.trials for setup in self._setups)
        self._firsts = np.cumsum([0, *(len(setup.readouts) for setup in self._setups)])

    def needed_by(self, chosen: Mask) -> list[int]:
        """Returns the conditions of these targets."""
        return list(map(int, np.union1d(self._own[chosen], self._other[chosen])))

    def request(self, condition: int, values: Values) -> Request:
        """Returns a condition's request with the free values set.

        A value applies where the condition has its entry.
        """
        own, left_out = self.settings[condition]
        chosen = {**own, **self.applying(condition, values)}
        return self._locators[condition].with_values(chosen, left_out)

    def applying(self, condition: int, values: Values) -> Values:
        own, left_out = self.settings[condition]
        added = {place.of_entry for place in own}
        return {
            place: value
            for place, value in values.items()
            if place.of_entry not in left_out
            and (not isinstance(place.entry, str) or place.of_entry in added)
        }

    def experiment(self, condition: int, values: Values) -> Experiment:
        return parse(self.request(condition, values), self.study.fly, self.study.options.threads)[1]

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
        runs = iter(zip(setups, self.study.runner.run_controls(title, setups), strict=True))
        found = {key: self._prediction({c: next(runs) for c in conditions}) for key in distinct}
        return [found[variant.name, variant.block] for variant in variants]

    def _add(self, condition: int, users: list[tuple[int, int]]) -> None:
        if code := _code_named_in(self.request(condition, {})) - self._own_code:
            raise InputError(
                f"this row would run the code {min(code)}, and a table never does. Name a class of "
                "your own in the experiment, and set its options from the table."
            )
        experiment = self.experiment(condition, {})
        recordings = self.targets.recordings
        places: dict[tuple[str, Measure, Span, bool], int] = {}
        for target, side in users:
            subject = self.targets.subjects[target]
            span = Span(subject.start, subject.stop)
            key = subject.neurons, subject.measure, span, subject.versus is not None
            self._places[side, target] = places.setdefault(key, len(places))
            if self._is_yes_or_no[target]:
                ranked_by = measure_named(usual_measure(experiment), "")
                key = subject.neurons, ranked_by, span, False
            elif not subject.measure.is_zero_in_silence and subject.measure.needs_cells:
                key = subject.neurons, Rate(), Span(), False
            if side == 0:
                self._places[2, target] = places.setdefault(key, len(places))
        readouts = Readouts.of(
            [Readout(key[0], recordings.cells[key[0]], *key[1:]) for key in places]
        )
        design = self.study.design
        self._setups.append(setup := design.setup(str(condition), experiment, readouts, Span()))
        # Among several conditions, one without input is a control.
        may_be_idle = len(self.conditions) > 1
        self.study.remarks.hold(design.add(setup, dict(self.conditions[condition]), may_be_idle))
        self._identities.append(identity_of(experiment, self.study.fly))

    def _setup(self, variant: Variant, condition: int) -> Setup:
        plain = self._setups[condition]
        experiment = (
            self.experiment(condition, variant.values) if variant.values else plain.experiment
        )
        experiment = variant.change(experiment) if variant.change else experiment
        name = f"{variant.name}-{condition}"
        setup = self.study.design.setup(name, experiment, plain.readouts, plain.span)
        # One test for a self-sustained storm is enough, and each takes as long as a short trial.
        return dataclasses.replace(
            setup, first_trial=variant.block * experiment.trials, tested_trials=1
        )

    def _prediction(self, runs: Mapping[int, tuple[Setup, list[Measurement]]]) -> Prediction:
        typical = np.full(self._firsts[-1], np.nan)
        stormed = np.zeros(len(self.conditions), bool)
        by_cell = {}
        for condition, (setup, trials) in runs.items():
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
        return Prediction(
            values=values,
            ranking=np.where(self._is_yes_or_no, activity, values),
            stormed=stormed[self._own] | stormed[self._other],
            has_fired=(activity != 0) | self._has_no_cells,
            storms=int(stormed.sum()),
            runs=list(runs.values()),
        )


def _settings(locator: Locator, condition: Condition) -> tuple[Values, set[Place]]:
    """Returns a condition's values, and the entries that it leaves out."""
    given: dict[Place, object] = {}
    for key, value in condition:
        for place in locator.places(key):
            if place in given:
                raise InputError(
                    f"the recordings: {key} names a value that another column sets too."
                )
            given[place] = value
    filled = {place.of_entry for place, value in given.items() if value is not None}
    left_out = {
        place.of_entry
        for place, value in given.items()
        if value is None
        and place.entry is not None
        and (place.is_main or place.of_entry not in filled)
    }
    return {
        p: v for p, v in given.items() if v is not None and p.of_entry not in left_out
    }, left_out


def _code_named_in(request: Request) -> set[str]:
    """Returns the classes that a lab's own body and arena would be loaded from."""
    sections = (request.keys.get(name) for name in ("body", "arena"))
    kinds = {
        str(keys["kind"]) for keys in sections if isinstance(keys, Mapping) and keys.get("kind")
    }
    return kinds - set(BUILT_IN)


def _correlation(first: Doubles, second: Doubles) -> float:
    """Returns r over the cells that have a value in both; 0 where either is flat."""
    first, second = np.array([first, second])[:, ~np.isnan(first + second)]
    is_defined = len(first) and np.ptp(first) and np.ptp(second)
    return float(np.corrcoef(first, second)[0, 1]) if is_defined else 0.0
