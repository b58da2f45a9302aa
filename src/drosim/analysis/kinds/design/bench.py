"""Runs treatments in a block of trials, and says how they meet the goals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from drosim.analysis.kinds.design.goals import Goals
from drosim.analysis.kinds.design.pool import CONTROL, Treatment
from drosim.analysis.statistics import PairedSums, are_copies, paired_test, t_quantile
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Run, Setup
from drosim.analysis.trial_table import TrialTable
from drosim.base.arrays import Doubles, Mask
from drosim.results.storms import has_stormed

SPARES, HARMS, STORMS = 0, 1, 2  # the tiers of a ranking
_TOLERATED = 0.1  # of a spared read-out's own value
_AT_ONCE = 2048  # treatments, whose measurements are in memory together


@dataclass(frozen=True, slots=True)
class Outcome:
    values: Doubles  # by read-out and trial, in their units
    stormed: bool
    are_copies: bool


class Verdict(NamedTuple):
    """A treatment against the control. The arrays are by read-out."""

    effects: Doubles
    margins: Doubles  # half of each interval
    harmed: Mask  # it was to be spared, and has changed
    tier: int
    weakest: int  # the place of the goal that is met least
    gain: float  # how far that one has moved the wanted way
    progress: float  # the same, with some credit for the other goals
    works: bool  # every goal is met, beyond its margin

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Sorts the best first."""
        return self.gain <= 0, self.tier, -round(self.gain, 9)


def block_of(setup: Setup, name: str, first: int, trials: int) -> Setup:
    experiment = replace(setup.experiment, trials=trials)
    return replace(setup, name=name, experiment=experiment, first_trial=first)


class Bench:
    """One block of trials, which all its treatments share. It runs each only once."""

    def __init__(self, study: Study, setup: Setup, goals: Goals, title: str) -> None:
        self.setup = setup
        self.goals = goals
        self._study = study
        self._title = title
        self._numbers: dict[bytes, int] = {}  # by first use, which a resumed search repeats
        self._outcomes: dict[bytes, Outcome] = {}
        measuring = setup.measuring
        self.one_spike = measuring.one_spike / measuring.divisors
        measures = goals.readouts.measures
        # Goals in different units are weighed by what one spike does to each.
        is_alike = len({measures[aim].unit for aim in goals.aims}) == 1
        self._scale = np.ones(len(measures)) if is_alike else np.maximum(self.one_spike, 1e-9)
        # Without a response, a latency counts as its whole stretch.
        stretches = np.diff(measuring.windows).ravel() * setup.experiment.parameters.dt
        self._missing = stretches * [measure.bounds[0] >= 0 for measure in measures]
        (self.control_trials,) = study.runner.run_controls("Control", [setup])
        self.control = self._outcomes[CONTROL.key] = self._outcome_of(self.control_trials)
        is_relative = np.array([measure.is_zero_in_silence for measure in measures])
        usual = _TOLERATED * np.abs(self.control.values.mean(axis=1)) * is_relative
        self._tolerated = np.maximum(usual, self.one_spike)
        if goals.tolerance is not None:
            self._tolerated[:] = goals.tolerance

    def measure(self, treatments: Sequence[Treatment]) -> list[list[Measurement]]:
        """Runs distinct treatments, and returns their trials."""
        found = self._study.runner.run_each(self._title, list(map(self._runs, treatments)))
        for treatment, trials in zip(treatments, found, strict=True):
            self._outcomes[treatment.key] = self._outcome_of(trials)
        return found

    def outcomes(self, treatments: Sequence[Treatment]) -> list[Outcome]:
        keys = [treatment.key for treatment in treatments]
        pairs = zip(keys, treatments, strict=True)
        new = list({key: each for key, each in pairs if key not in self._outcomes}.values())
        for first in range(0, len(new), _AT_ONCE):
            self.measure(new[first : first + _AT_ONCE])
        return [self._outcomes[key] for key in keys]

    def verdicts(self, treatments: Sequence[Treatment], together: int = 1) -> list[Verdict]:
        """Tests treatments. The goals' intervals hold for so many `together`."""
        return [
            self.verdict(outcome, self.margins(self.control, outcome, together))
            for outcome in self.outcomes(treatments)
        ]

    def margins(self, before: Outcome, after: Outcome, together: int) -> Doubles:
        """Returns half the interval of each difference. Only the goals' allow for `together`."""
        differences = after.values - before.values
        rows, trials = differences.shape
        if before.are_copies and after.are_copies:
            return np.zeros(rows)
        sums = PairedSums.zeros(rows, trials)
        sums.add_differences(np.arange(rows).repeat(trials), differences.ravel())
        margins = paired_test(sums, self.one_spike, np.ones(rows, bool)).margin
        aims = self.goals.aims
        margins[aims] *= t_quantile(trials - 1, together * len(aims)) / t_quantile(trials - 1)
        return margins

    def verdict(self, outcome: Outcome, margins: Doubles) -> Verdict:
        goals = self.goals
        aims = goals.aims
        effects = (outcome.values - self.control.values).mean(axis=1).round(9) + 0.0
        harmed = (goals.signs == 0) & (np.abs(effects) > np.maximum(self._tolerated, margins))
        is_new_storm = outcome.stormed and not self.control.stormed
        wanted = (goals.signs * effects)[aims]
        gains = wanted / self._scale[aims]
        return Verdict(
            effects=effects,
            margins=margins,
            harmed=harmed,
            tier=STORMS if is_new_storm else HARMS if harmed.any() else SPARES,
            weakest=int(aims[gains.argmin()]),
            gain=float(gains.min()),
            progress=float(gains.min() + (gains.mean() - gains.min()) / 4),
            works=bool((wanted > margins[aims]).all()),
        )

    def trials_table(self, trials: list[Measurement]) -> pa.Table:
        return TrialTable.of(trials).to_arrow(self.setup)

    def _runs(self, treatment: Treatment) -> list[Run]:
        number = self._numbers.setdefault(treatment.key, len(self._numbers))
        return [
            run_of(self.setup, trial, number, treatment, control)
            for trial, control in zip(self.setup.trials, self.control_trials, strict=True)
        ]

    def _outcome_of(self, trials: list[Measurement]) -> Outcome:
        values = np.array([each["counts"] for each in trials], np.float64)
        values /= self.setup.measuring.divisors
        return Outcome(
            np.where(np.isnan(values), self._missing, values).T,
            any(map(has_stormed, trials)),
            are_copies([each["spikes_sha256"] for each in trials]),
        )


def run_of(
    setup: Setup, trial: int, number: int, treatment: Treatment, control: Measurement
) -> Run:
    driven, silenced, rate = treatment
    return Run(
        setup,
        trial,
        number,
        driven if len(driven) else silenced,
        rate if len(driven) else None,
        control_was_lazy=control["lazy"] and not len(driven),
        control_response=control.get("response_spikes"),
        control_was_sustained=bool(control["self_sustained"]),
        also_silenced=silenced if len(driven) and len(silenced) else None,
    )
