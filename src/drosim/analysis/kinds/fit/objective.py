"""What a fit makes small. It sees only the fitted rows."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.fit.free_values import FreeValues
from drosim.analysis.kinds.score.predicting import Predictor, Variant
from drosim.base.arrays import Doubles, Longs, Row
from drosim.base.progress import Advance, showing_progress

# A pull of 1 is a belief that a value lies within about half its range of the start.
PRIOR_PRECISION = 4.0
_CHANCE = 0.05
_LEAST_BLOCKS = 4
_LEAST_ERROR = 1e-4  # as a share of the recordings' variance, so that a perfect fit is finite


class Outcome(NamedTuple):
    raw: Doubles  # by point, before any scale
    storms: float  # the share of the conditions


class Objective:
    """Its arrays have an item for each fitted point."""

    def __init__(
        self, predictor: Predictor, free: FreeValues, pull: float, advance: Advance
    ) -> None:
        self.free = free
        self.pull = pull * PRIOR_PRECISION
        self.targets = targets = predictor.targets
        self.history: list[Row] = []
        self._predictor = predictor
        self._advance = advance
        self.trials = predictor.trials
        self.is_fitted = targets.by_point(~targets.held_out)  # of all points
        self.target = targets.by_point(np.arange(len(targets)))[self.is_fitted]
        self.sets = np.unique(targets.set[self.target], return_inverse=True)[1]
        self.importance = targets.weights[self.target]
        self.measured = targets.points[self.is_fitted]
        self.learn_dependence(
            self.measured - targets.fitted_means(np.arange(len(targets)))[self.target]
        )
        spread = self._means(self.measured**2) - self._means(self.measured) ** 2
        self._floors = (
            _LEAST_ERROR * np.maximum(spread, 1e-6 * self._means(self.measured**2)) + 1e-30
        )

    def learn_dependence(self, residuals: Doubles) -> None:
        """Weighs each frame by how independent some residuals show it to be."""
        self.shares = np.ones(len(residuals))
        is_frame = np.isin(self.target, list(self.targets.rows_of_traces))
        for number in np.unique(self.sets[is_frame]):
            own = is_frame & (self.sets == number)
            self.shares[own] = 1 / _frames_as_one(residuals[own], self.target[own])
        self.weights = self.importance * self.shares
        self._counts = np.bincount(self.sets, self.weights)

    def outcomes(
        self, positions: Sequence[Doubles], blocks: Sequence[int] | None = None
    ) -> list[Outcome]:
        """Simulates each position, with the experiment's own trials unless `blocks` name later
        ones.
        """
        variants = [
            Variant(_name(self.free.numbers(at)), self.free.values(at), block)
            for at, block in zip(positions, blocks or [0] * len(positions), strict=True)
        ]
        with showing_progress(False):
            found = self._predictor.predict("Fitting", variants, ~self.targets.held_out)
        self._advance(len(variants))
        return [Outcome(np.nan_to_num(each.values), each.storms / len(each.runs)) for each in found]

    def residuals(self, raw: Doubles) -> Doubles:
        residuals: Doubles = self.targets.scaled(raw)[self.is_fitted] - self.measured
        return residuals

    def variances(self, residuals: Doubles) -> Doubles:
        """Returns the variance of the residuals in each set."""
        return self._means(residuals**2) + self._floors

    def cost(self, position: Doubles, outcome: Outcome) -> float:
        """Minus the log likelihood, where each set has noise of its own unknown size."""
        misfit = self._counts @ np.log(self.variances(self.residuals(outcome.raw))) / 2
        distance = np.sum((position - self.free.start) ** 2)
        # A storm in every condition costs as much as e times the error.
        return float(misfit + self.pull * distance / 2 + self._counts.sum() * outcome.storms)

    def beats_the_mean(self, residuals: Doubles) -> bool:
        """Returns whether some set's fitted rows are met better than by their mean, beyond chance.

        This is the F-test of a regression, in which each free value may have taken up some noise.
        """
        from scipy.special import fdtri

        values = len(self.free)
        for number in range(sets := self.sets.max() + 1):
            own = self.sets == number
            family, places = np.unique(self.target[own], return_inverse=True)
            means = self.targets.fitted_means(family)[places]
            of_mean = self.weights[own] @ (self.measured[own] - means) ** 2
            of_model = self.weights[own] @ residuals[own] ** 2
            if (freedom := self.shares[own].sum() - values - len(np.unique(means))) >= 1:
                chance = fdtri(values, freedom, 1 - _CHANCE / sets) * of_model / freedom
                if (of_mean - of_model) / values > chance:
                    return True
        return False

    def note(self, stage: str, number: int, position: Doubles, outcome: Outcome) -> float:
        """Adds a proposal to the history, and gives its cost."""
        cost = self.cost(position, outcome)
        keys = (free.key for free in self.free.each)
        row = {"stage": stage, "round": number, "cost": cost, "stormed": outcome.storms > 0}
        self.history.append(row | dict(zip(keys, self.free.numbers(position), strict=True)))
        return cost

    def _means(self, values: Doubles) -> Doubles:
        means: Doubles = np.bincount(self.sets, self.weights * values) / self._counts
        return means


def _frames_as_one(residuals: Doubles, trace: Longs) -> float:
    """Returns how many neighbouring frames tell as much as one independent measurement.

    The mean of n independent frames has 1/n of their variance. So it is the most by which any
    length of block exceeds that.
    """
    total = np.sum(residuals**2)
    frame = np.arange(len(trace)) - np.searchsorted(trace, trace)
    most = 1.0
    for length in 2 ** np.arange(1, int(frame.max()).bit_length() + 1):
        sums = np.add.reduceat(residuals, np.flatnonzero(frame % length == 0))
        if total and len(sums) >= _LEAST_BLOCKS:
            most = max(most, float(np.sum(sums**2) / total))
    return round(most, 2)  # so that a machine's last bits do not change a fit's course


def _name(numbers: list[float]) -> str:
    return hashlib.sha256(repr(numbers).encode()).hexdigest()[:16]
