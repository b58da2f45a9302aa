"""Sets of values that fit a fit's recordings about as well as its own.

Near the fit, the residuals are summed up in a few numbers, one for each direction in which the
data depend on the values. At the true values these are noise of a known size. So sets are drawn,
within their bounds, for which a linear model gives such numbers. Then the engine runs each. A set
that a curved valley has left aside is moved back into it, and one that does not fit is dropped.
"""

from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.fit.noise import Structure
from drosim.analysis.kinds.fit.objective import PRIOR_PRECISION, Objective
from drosim.analysis.kinds.fit.refining import BLOCKS, linearise
from drosim.analysis.statistics import t_quantile
from drosim.base.arrays import Doubles, Longs, Mask

_STREAM = 22
_SWEEPS = 30
_MOVES = 3
_ROUNDS = 4
_SPARE_DRAWS = 20  # for each set that is wanted, when most are far from any that fits
_POINTS_AT_ONCE = 2**21
_LONGEST_MOVE = 0.2  # as a share of a value's range
_FLATTEST = 0.01  # the precision of what the data leave open, which is as good as none
_BY_CHANCE = 0.01
_NORMAL = 1.959964  # the 97.5% quantile
RUNS_OF_A_SET = 2  # blocks of trials, whose difference shows the model's own noise


class Plausible(NamedTuple):
    """The arrays are by set. Factors are then by target of the fit."""

    positions: Doubles
    factors: Doubles
    shared_factors: Doubles  # for cells that have none of their own
    factor_errors: Doubles  # what the noise of the recordings may have done to a factor


class _Tried(NamedTuple):
    summaries: Doubles  # by block, set and direction
    fits: Mask  # in what the summaries leave out
    factors: Doubles  # by set, own or shared, and target


def most_evaluations(sets: int, values: int) -> int:
    return BLOCKS * (1 + 4 * values) + RUNS_OF_A_SET * sets * (1 + _MOVES)


def blocks_of(number: int) -> range:
    """Returns the blocks of trials of a set. No two share any, and none is one of the fit's."""
    return range(BLOCKS + RUNS_OF_A_SET * number, BLOCKS + RUNS_OF_A_SET * (number + 1))


class Sampler:
    def __init__(self, objective: Objective, position: Doubles, seed: int) -> None:
        self._objective = objective
        self._random = np.random.default_rng([seed, _STREAM])
        self._local = local = linearise(objective, position)
        self._noise = local.noise_at(local.here)
        self.flies = self._noise.flies
        self.is_informed = local.estimate().beats_the_mean
        # The variance of a recorded point about the model, as if its neighbours were independent.
        self.variances = (
            objective.variances(local.here.residuals)[objective.sets] / objective.shares
        )
        seen = local.seen if self.is_informed else local.seen[:, :0]
        slopes = seen.T @ local.slopes
        curvature = seen.T @ local.curvature @ seen
        whitening = np.zeros((0, 0))
        if len(slopes):
            inverse = np.linalg.inv(curvature + PRIOR_PRECISION * np.eye(len(slopes)))
            whitening = _inverse_root(_widest(self._noise.structures(slopes, inverse)))
        self._summing = whitening @ slopes  # from residuals to the summaries
        self._slopes = whitening @ curvature @ seen.T  # of the summaries, by value
        self._at_fit = self._summing @ (local.here.residuals * local.units)
        self._within = np.linalg.qr(slopes.T)[0]

    def draw(self, count: int) -> Plausible:
        """Returns so many sets; or fewer, if few of those that it tries do fit."""
        drawn = self._drawn(count)
        tried = np.zeros((0, drawn.shape[1]))
        is_kept = np.zeros(0, bool)
        parts = []
        for _ in range(_ROUNDS):
            positions, factors, fits = self._checked(drawn.copy())
            parts.append((positions[fits], factors[fits]))
            tried = np.concatenate([tried, drawn])
            is_kept = np.append(is_kept, fits)
            if is_kept.sum() >= 0.9 * count or not is_kept.any():
                break
            drawn = _near_kept(self._drawn(_SPARE_DRAWS * count), tried, is_kept)[:count]
        positions, factors = (np.concatenate(each)[:count] for each in zip(*parts, strict=True))
        errors = self._factor_errors(len(positions))
        return Plausible(positions, factors[:, 0], factors[:, 1], errors)

    def _expected(self, positions: Doubles) -> Doubles:
        """Returns the summaries that the linear model gives these positions."""
        summaries: Doubles = self._at_fit + (positions - self._local.here.position) @ self._slopes.T
        return summaries

    def _drawn(self, count: int) -> Doubles:
        """Draws from the linear model's distribution within the bounds, by Gibbs's method."""
        from scipy.stats import truncnorm

        centre = self._local.here.position
        precision = self._slopes.T @ self._slopes + _FLATTEST * np.eye(len(centre))
        own_axes = np.linalg.eigh(precision)[1].T
        own_axes *= np.sign(own_axes @ np.sqrt(np.arange(2, len(centre) + 2)))[:, np.newaxis]
        positions = np.tile(centre, (count, 1))
        # Along its own axes a narrow valley is crossed at once, and along the values' a corner.
        for direction in np.tile([*own_axes, *np.eye(len(centre))], (_SWEEPS, 1)):
            curvature = direction @ precision @ direction
            slope = (
                positions - centre
            ) @ precision @ direction + self._at_fit @ self._slopes @ direction
            moves = np.abs(direction) > 1e-9
            ends = (np.array([0.0, 1.0])[:, None, None] - positions[:, moves]) / direction[moves]
            low = ends.min(axis=0).max(axis=1)
            high = np.maximum(ends.max(axis=0).min(axis=1), low + 1e-9)
            mean = -slope / curvature
            spread = curvature**-0.5
            within = (low - mean) / spread, (high - mean) / spread
            steps = mean + spread * truncnorm.ppf(self._random.random(count), *within)
            positions = np.clip(positions + np.outer(steps, direction), 0, 1)
        return positions.round(4)

    def _checked(self, positions: Doubles) -> tuple[Doubles, Doubles, Mask]:
        """Returns the positions, some of them moved; their factors; and which of them fit."""
        wanted = self._expected(positions)
        tried = self._try(positions, np.arange(len(positions)))
        apart = (tried.summaries[0] - tried.summaries[1]) / 2
        # The fit's own summaries have noise too. And half an SD is too little to move a set for.
        noise = apart.T @ apart / len(apart) * (1 + RUNS_OF_A_SET / BLOCKS)
        tolerance = noise + np.eye(len(noise)) / 4
        for _ in range(_MOVES):
            off = tried.summaries.mean(axis=0) - wanted
            if not len(astray := np.flatnonzero(_exceeds(off, tolerance))):
                break
            curvature = self._slopes.T @ self._slopes + PRIOR_PRECISION * np.eye(positions.shape[1])
            steps = -np.linalg.solve(curvature, self._slopes.T @ off[astray].T).T
            steps *= _LONGEST_MOVE / np.maximum(
                np.abs(steps).max(axis=1, keepdims=True), _LONGEST_MOVE
            )
            positions[astray] = np.clip(positions[astray] + steps, 0, 1).round(4)
            again = self._try(positions[astray], astray)
            tried.summaries[:, astray] = again.summaries
            tried.fits[astray] = again.fits
            tried.factors[astray] = again.factors
        summaries = tried.summaries.mean(axis=0)
        is_astray = _exceeds(summaries - wanted, tolerance)
        is_unlikely = _exceeds(summaries, noise + np.eye(len(noise)))
        return positions, tried.factors, tried.fits & ~(is_astray & is_unlikely)

    def _try(self, positions: Doubles, numbers: Longs) -> _Tried:
        objective = self._objective
        targets = objective.targets
        units = self._local.units
        allowed = 2 * np.sum(self._unexplained(self._local.here.residuals * units) ** 2) + 10
        summaries, fits, factors = [], [], []
        at_once = max(1, _POINTS_AT_ONCE // len(targets.points))
        for first in range(0, len(positions), at_once):
            own = slice(first, first + at_once)
            blocks = [block for number in numbers[own].tolist() for block in blocks_of(number)]
            outcomes = objective.outcomes(
                list(positions[own].repeat(RUNS_OF_A_SET, axis=0)), blocks
            )
            for pair in zip(outcomes[::2], outcomes[1::2], strict=True):
                residuals = np.array([objective.residuals(each.raw) for each in pair]) * units
                summaries.append(residuals @ self._summing.T)
                # The product of two blocks' residuals leaves out the noise of either.
                one, other = map(self._unexplained, residuals)
                misfit = one @ other - np.sum((one - other) ** 2) / 4
                fits.append(misfit <= allowed or not self.is_informed)
                mean = targets.pairs((pair[0].raw + pair[1].raw) / 2)
                factors.append([targets.factors(mean), targets.factors(mean, is_shared=True)])
        return _Tried(np.swapaxes(summaries, 0, 1), np.array(fits), np.array(factors))

    def _unexplained(self, residuals: Doubles) -> Doubles:
        """Returns the part of some residuals that no small change of the values would alter."""
        left: Doubles = residuals - self._within @ (self._within.T @ residuals)
        return left

    def _factor_errors(self, count: int) -> Doubles:
        """Draws, for each set and target, by how much its factor is off for want of more flies."""
        objective = self._objective
        targets = objective.targets
        local = self._local
        errors = np.ones((count, len(targets)))
        predicted = (local.here.residuals + objective.measured) * local.units
        code = np.where(targets.scale == "each", targets.group, -1 - targets.set)
        for shared in np.unique(code[targets.scale != "none"]) if self._noise.freedom >= 1 else ():
            is_own = (code == shared) & (targets.scale != "none")
            slopes = (predicted * is_own[objective.target])[np.newaxis]
            if curvature := np.sum(slopes**2):
                variance = _widest(self._noise.structures(slopes, np.array([[1 / curvature]])))
                spread = min(np.sqrt(variance.item()) / curvature, 1)
                errors[:, is_own] = np.exp(spread * self._random.standard_normal((count, 1)))
        return errors


def _near_kept(drawn: Doubles, tried: Doubles, is_kept: Mask) -> Doubles:
    """Returns the draws that have a set which was kept among their three nearest tried ones.

    A value may seem open near the fit, and not be so farther off. This spares most such runs.
    """
    from scipy.spatial import KDTree

    near: Doubles = drawn[is_kept[KDTree(tried).query(drawn, 3)[1]].any(axis=1)]
    return near


def _widest(structures: list[Structure]) -> Doubles:
    """Returns a variance that has the widest interval of these along each of their axes."""
    each = np.array([own.variance * (t_quantile(own.freedom) / _NORMAL) ** 2 for own in structures])
    whitening = _inverse_root(each[0])
    axes = np.linalg.eigh(whitening @ each.sum(axis=0) @ whitening)[1]
    along = whitening @ axes
    back = np.linalg.inv(along.T)
    widest: Doubles = (
        back * np.diagonal(along.T @ each @ along, axis1=1, axis2=2).max(axis=0)
    ) @ back.T
    return widest


def _inverse_root(variance: Doubles) -> Doubles:
    sizes, directions = np.linalg.eigh(variance)
    root: Doubles = (directions / np.sqrt(np.maximum(sizes, 1e-12 * sizes.max()))) @ directions.T
    return root


def _exceeds(rows: Doubles, variance: Doubles) -> Mask:
    """Returns the rows that are too large to be noise of this variance."""
    from scipy.special import chdtri

    if not len(variance):
        return np.zeros(len(rows), bool)
    squares = np.sum(rows * np.linalg.solve(variance, rows.T).T, axis=1)
    return np.asarray(squares > chdtri(len(variance), _BY_CHANCE))
