"""From the search's best proposal to an estimate, and how far the data determine it.

The best of many noisy proposals owes some of its luck to their one random input. So the last steps
are Gauss-Newton's, on the mean of several blocks of trials. Their slopes also give the intervals.
"""

from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.fit.objective import PRIOR_PRECISION, Objective, Outcome
from drosim.analysis.statistics import t_quantile
from drosim.base.arrays import Doubles

_BLOCKS = 6
_STEPS = 3
_FIRST_REACH = 0.07
_LEAST_REACH = 0.04
_MOST_REACH = 0.2  # of a slope's two points, each way


class Estimate(NamedTuple):
    position: Doubles
    covariance: Doubles
    margins: Doubles  # half of each 95% interval
    beats_the_mean: bool
    flies: int | None  # None where the recordings do not show how they vary


class _BetweenFlies(NamedTuple):
    rows: Doubles
    freedom: int
    flies: int


def most_evaluations(values: int) -> int:
    return _BLOCKS + _STEPS * (4 * values + _BLOCKS)


def refine(objective: Objective, position: Doubles, first_round: int) -> Estimate:
    here = _Spot(objective, position, first_round)
    reaches = np.eye(len(position)) * _FIRST_REACH
    for number in range(_STEPS):
        local = _Linearised(objective, here, reaches)
        estimate = local.estimate()
        variances, directions = np.linalg.eigh(estimate.covariance)
        # Far along what is hardly known, so that a valley is seen to be flat.
        reaches = (
            directions * np.clip(2 * np.sqrt(np.abs(variances)), _LEAST_REACH, _MOST_REACH)
        ).T
        step = local.step()
        step *= min(1, _MOST_REACH / max(np.abs(step).max(), 1e-9))
        there = _Spot(
            objective, np.clip(here.position + step, 0, 1).round(4), first_round + number + 1
        )
        if is_better := there.cost < here.cost:
            here = there
        if number and (not is_better or (np.abs(step) < estimate.margins / 2).all()):
            break
    return local.estimate(here)


class _Spot:
    """A position, with its outcome in each block of trials."""

    def __init__(self, objective: Objective, position: Doubles, number: int) -> None:
        outcomes = objective.outcomes([position] * _BLOCKS, range(_BLOCKS))
        mean = Outcome(
            np.mean([each.raw for each in outcomes], axis=0),
            np.mean([each.storms for each in outcomes]).item(),
        )
        self.position = position
        self.cost = objective.note("refinement", number, position, mean)
        self.residuals = objective.residuals(mean.raw)
        self.noise = np.array([objective.residuals(each.raw) for each in outcomes]) - self.residuals


class _Linearised:
    """The model as a linear function of the free values, near one position.

    Residuals and slopes are in units of their set's noise.
    """

    def __init__(self, objective: Objective, here: _Spot, reaches: Doubles) -> None:
        self._objective = objective
        self._here = here
        self._units = np.sqrt(
            objective.weights / objective.variances(here.residuals)[objective.sets]
        )
        centres = np.clip(here.position, np.abs(reaches), 1 - np.abs(reaches))
        ends = np.array([centres + reaches, centres - reaches]).round(4)
        points = list(ends.reshape(-1, len(reaches)))
        outcomes = objective.outcomes(points * 2, [0] * len(points) + [1] * len(points))
        residuals = np.array([objective.residuals(each.raw) for each in outcomes]).reshape(
            2, 2, len(reaches), -1
        )
        first, second = (
            np.linalg.solve(ends[0] - ends[1], residuals[:, 0] - residuals[:, 1]) * self._units
        )
        self._slopes = (first + second) / 2
        noise = (first - second) / 2  # by value and target
        # Noise looks like a slope. Only what two independent blocks agree on counts as one.
        sizes, directions = np.linalg.eigh(self._slopes @ self._slopes.T - noise @ noise.T)
        is_seen = sizes > 2 * np.sum((directions.T @ noise) ** 2, axis=1)
        self._slopes = (directions * is_seen) @ directions.T @ self._slopes
        self._curvature = (directions * sizes * is_seen) @ directions.T

    def step(self) -> Doubles:
        objective = self._objective
        here = self._here
        downhill = -self._slopes @ (here.residuals * self._units) - objective.pull * (
            here.position - objective.free.start
        )
        # A value that is pressed against a bound stays there.
        moves = ~np.where(downhill > 0, here.position >= 1, here.position <= 0)
        curvature = self._curvature + max(objective.pull, PRIOR_PRECISION) * np.eye(len(moves))
        step = np.zeros(len(moves))
        step[moves] = np.linalg.solve(curvature[np.ix_(moves, moves)], downhill[moves])
        return step

    def estimate(self, at: _Spot | None = None) -> Estimate:
        """Estimates the values' intervals at a position.

        The noise may have any of several structures. Each value gets the widest interval.
        """
        objective = self._objective
        at = at or self._here
        targets = objective.targets
        slopes = self._slopes
        residuals = at.residuals * self._units
        size = len(slopes)
        prior = PRIOR_PRECISION * np.eye(len(slopes))
        inverse = np.linalg.inv(self._curvature + prior)
        scaled = {
            (s, g if kind == "each" else -1)
            for s, g, kind in zip(targets.set, targets.group, targets.scale, strict=True)
            if kind != "none"
        }
        freedom = len(residuals) - np.linalg.matrix_rank(self._curvature) - len(scaled)
        beats_the_mean = objective.beats_the_mean(at.residuals)
        between = self._between_repeats()
        flies = between.flies if between else None
        if freedom < 1:
            return Estimate(
                at.position, np.eye(size) / PRIOR_PRECISION, np.ones(size), False, flies
            )
        inflation = len(residuals) / freedom
        # Each has rows whose outer products add up to the variance of the gradient.
        alike = (slopes * np.sqrt(objective.weights * inflation)).T
        leverage = np.clip(np.sum(slopes * (inverse @ slopes), axis=0), 0, 0.9)
        own_sizes = (slopes * residuals / (1 - leverage)).T
        structures = [alike, own_sizes, *self._like_the_model(at, inverse)]
        freedoms = [freedom] * len(structures)
        if between:
            structures.append(between.rows)
            freedoms.append(between.freedom)
        of_data = np.array([inverse @ rows.T @ rows @ inverse for rows in structures])
        of_prior = inverse @ prior @ inverse
        # Few flies tell their variation only roughly, and that widens their own part alone.
        squares = t_quantile(np.array(freedoms))[:, np.newaxis] ** 2 * np.diagonal(
            of_data, axis1=1, axis2=2
        )
        margins = np.sqrt(squares.max(axis=0) + t_quantile(freedom) ** 2 * np.diag(of_prior))
        covariance = of_data.mean(axis=0) + of_prior
        return Estimate(at.position, covariance, margins, beats_the_mean, flies)

    def _like_the_model(self, at: _Spot, inverse: Doubles) -> list[Doubles]:
        """Returns covariances of the values for noise that is shaped like the model's.

        Cells that share their input vary together, in the fly as in the model's own trials.
        """
        noise = at.noise * self._units / np.sqrt(_BLOCKS - 1)
        # The fit takes up some of any noise, so residuals are set against what it would leave.
        if not (left := np.sum((noise - noise @ self._slopes.T @ inverse @ self._slopes) ** 2)):
            return []
        ratio = np.sum((at.residuals * self._units) ** 2) / left
        one_trial = self._objective.trials / self._objective.targets.rows.mean()
        condition = np.unique(
            self._objective.targets.condition[self._objective.fitted], return_inverse=True
        )[1]
        sums = np.zeros((condition.max() + 1, _BLOCKS, len(self._slopes)))
        np.add.at(sums, condition, noise.T[:, :, np.newaxis] * self._slopes.T[:, np.newaxis])
        # What is beyond the noise of one trial a row is the lab's own, and need not be shared.
        return [
            sums.reshape(-1, len(self._slopes))
            * np.sqrt(np.clip(ratio, 1 / _BLOCKS, one_trial + 1 / _BLOCKS))
        ]

    def _between_repeats(self) -> _BetweenFlies | None:
        """Estimates the variation between flies from the repeats.

        A fly may differ from the others in all its rows at once, which residuals do not show.
        """
        targets = self._objective.targets
        fitted = self._objective.fitted
        rows = fitted[targets.of_rows] & (targets.rows > 1)[targets.of_rows]
        if not rows.any():
            return None
        target = targets.of_rows[rows]
        repeats = targets.row_repeats[rows]
        count = targets.rows[target]
        place = (np.cumsum(fitted) - 1)[target]
        deviations = (targets.row_values[rows] - targets.measured[target]) / np.sqrt(
            count * (count - 1)
        )
        sums = np.zeros((repeats.max() + 1, len(self._slopes)))
        np.add.at(sums, repeats, (self._slopes[:, place] * deviations * self._units[place]).T)
        # Flies that never share a measurement are separate samples, each with a mean of its own.
        first_fly = np.full(len(targets), repeats.max())
        np.minimum.at(first_fly, target, repeats)
        flies = len(np.unique(repeats))
        samples = len(np.unique(first_fly[target]))
        return _BetweenFlies(sums, max(flies - samples, int(count.max()) - 1), flies)
