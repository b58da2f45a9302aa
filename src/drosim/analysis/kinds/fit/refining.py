"""From the search's best proposal to an estimate, and how far the data determine it.

The best of many noisy proposals owes some of its luck to their one random input. So the last steps
are Gauss-Newton's, on the mean of several blocks of trials. Their slopes also give the intervals.
"""

from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.fit.noise import Noise
from drosim.analysis.kinds.fit.objective import PRIOR_PRECISION, Objective, Outcome
from drosim.analysis.statistics import t_quantile
from drosim.base.arrays import Doubles

BLOCKS = 6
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


def most_evaluations(values: int) -> int:
    return BLOCKS + _STEPS * (4 * values + BLOCKS) + 2 * values * BLOCKS


def refine(objective: Objective, position: Doubles, first_round: int) -> Estimate:
    here = Spot(objective, position, first_round, learns=True)
    reaches = np.eye(len(position)) * _FIRST_REACH
    for number in range(_STEPS):
        local = Linearised(objective, here, reaches)
        estimate = local.estimate()
        reaches = _reaches_for(estimate)
        step = local.step()
        step *= min(1, _MOST_REACH / max(np.abs(step).max(), 1e-9))
        there = Spot(
            objective, np.clip(here.position + step, 0, 1).round(4), first_round + number + 1
        )
        if is_better := there.cost < here.cost:
            here = there
        if number and (not is_better or (np.abs(step) < estimate.margins / 2).all()):
            break
    if local.seen.shape[1] < len(position):
        # Short steps in two blocks may lose a weak direction in the noise.
        surer = Linearised(objective, here, np.eye(len(position)) * _FIRST_REACH, BLOCKS)
        if surer.seen.shape[1] > local.seen.shape[1]:
            local = surer
    return local.estimate(here)


def linearise(objective: Objective, position: Doubles) -> "Linearised":
    """Returns the model as a linear function near a position that has been fitted."""
    here = Spot(objective, position, 0, learns=True)
    first = Linearised(objective, here, np.eye(len(position)) * _FIRST_REACH, BLOCKS)
    estimate = first.estimate()
    if (estimate.margins <= 2 * _FIRST_REACH).all():
        return first
    # Shorter steps would only be noisier, and might lose sight of a direction.
    second = Linearised(objective, here, _reaches_for(estimate, _FIRST_REACH), BLOCKS)
    return second if second.seen.shape[1] >= first.seen.shape[1] else first


def _reaches_for(estimate: Estimate, least: float = _LEAST_REACH) -> Doubles:
    """Returns steps that go far along what is hardly known, so that a valley is seen to be flat."""
    variances, directions = np.linalg.eigh(estimate.covariance)
    lengths = np.clip(2 * np.sqrt(np.abs(variances)), least, _MOST_REACH)
    reaches: Doubles = (directions * lengths).T
    return reaches


class Spot:
    """A position, with its outcome in each block of trials."""

    def __init__(
        self, objective: Objective, position: Doubles, number: int, learns: bool = False
    ) -> None:
        """If it `learns`, its residuals tell the objective how far frames are independent."""
        outcomes = objective.outcomes([position] * BLOCKS, range(BLOCKS))
        mean = Outcome(
            np.mean([each.raw for each in outcomes], axis=0),
            np.mean([each.storms for each in outcomes]).item(),
        )
        self.position = position
        self.raw = mean.raw
        self.residuals = objective.residuals(mean.raw)
        if learns:
            objective.learn_dependence(self.residuals)
        self.cost = objective.note("refinement", number, position, mean)
        self.noise = np.array([objective.residuals(each.raw) for each in outcomes]) - self.residuals


class Linearised:
    """The model as a linear function of the free values, near one position.

    Residuals and slopes are in units of their set's noise.
    """

    def __init__(self, objective: Objective, here: Spot, reaches: Doubles, blocks: int = 2) -> None:
        """Each of the `reaches` is gone both ways, in so many `blocks` of trials."""
        self._objective = objective
        self.here = here
        self.units = np.sqrt(
            objective.weights / objective.variances(here.residuals)[objective.sets]
        )
        centres = np.clip(here.position, np.abs(reaches), 1 - np.abs(reaches))
        ends = np.array([centres + reaches, centres - reaches]).round(4)
        points = list(ends.reshape(-1, len(reaches)))
        outcomes = objective.outcomes(
            points * blocks, np.arange(blocks).repeat(len(points)).tolist()
        )
        each = np.array([objective.residuals(each.raw) for each in outcomes])
        # By half of the blocks, way, reach and point.
        residuals = each.reshape(2, blocks // 2, 2, len(reaches), -1).mean(axis=1)
        first, second = (
            np.linalg.solve(ends[0] - ends[1], residuals[:, 0] - residuals[:, 1]) * self.units
        )
        self.slopes = (first + second) / 2
        noise = (first - second) / 2  # by value and point
        # Noise looks like a slope. Only what two independent blocks agree on counts as one.
        sizes, directions = np.linalg.eigh(self.slopes @ self.slopes.T - noise @ noise.T)
        is_seen = sizes > 2 * np.sum((directions.T @ noise) ** 2, axis=1)
        self.slopes = (directions * is_seen) @ directions.T @ self.slopes
        self.curvature = (directions * sizes * is_seen) @ directions.T
        self.seen = directions[:, is_seen]  # the directions in which the data depend on the values

    def step(self) -> Doubles:
        objective = self._objective
        here = self.here
        downhill = -self.slopes @ (here.residuals * self.units) - objective.pull * (
            here.position - objective.free.start
        )
        # A value that is pressed against a bound stays there.
        moves = ~np.where(downhill > 0, here.position >= 1, here.position <= 0)
        curvature = self.curvature + max(objective.pull, PRIOR_PRECISION) * np.eye(len(moves))
        step = np.zeros(len(moves))
        step[moves] = np.linalg.solve(curvature[np.ix_(moves, moves)], downhill[moves])
        return step

    def estimate(self, at: Spot | None = None) -> Estimate:
        """Estimates the values' intervals at a position.

        The noise may have any of several structures. Each value gets the widest interval.
        """
        at = at or self.here
        size = len(self.slopes)
        prior = PRIOR_PRECISION * np.eye(size)
        inverse = np.linalg.inv(self.curvature + prior)
        noise = self.noise_at(at)
        if noise.freedom < 1:
            unknown = np.eye(size) / PRIOR_PRECISION
            return Estimate(at.position, unknown, np.ones(size), False, noise.flies)
        structures = noise.structures(self.slopes, inverse)
        of_data = np.array([inverse @ own.variance @ inverse for own in structures])
        of_prior = inverse @ prior @ inverse
        # Few flies tell their variation only roughly, and that widens their own part alone.
        quantiles = t_quantile(np.array([own.freedom for own in structures]))
        squares = quantiles[:, np.newaxis] ** 2 * np.diagonal(of_data, axis1=1, axis2=2)
        margins = np.sqrt(squares.max(axis=0) + t_quantile(noise.freedom) ** 2 * np.diag(of_prior))
        covariance = of_data.mean(axis=0) + of_prior
        beats_the_mean = self._objective.beats_the_mean(at.residuals)
        return Estimate(at.position, covariance, margins, beats_the_mean, noise.flies)

    def noise_at(self, at: Spot) -> Noise:
        return Noise(self._objective, self.units, at.residuals, at.noise, self.seen.shape[1])
