"""How predictions vary with the values, apart from the noise of their trials.

Arrays of predictions are by set, by its two blocks of trials, and by point.
"""

import itertools
from typing import NamedTuple

import numpy as np

from drosim.base.arrays import Doubles

_SETS_A_TERM = 6  # the least, for a smooth function that does not follow the noise


class Lesson(NamedTuple):
    """What measuring one condition is expected to do to the values' intervals."""

    narrowing: float  # the share by which it shrinks them, as a geometric mean over directions
    by_value: Doubles  # the same for each value alone


def noise_of(predictions: Doubles) -> Doubles:
    """Returns the variance of one block of trials at each point."""
    return np.asarray(np.mean((predictions[:, 0] - predictions[:, 1]) ** 2, axis=0) / 2)


def without_noise(positions: Doubles, predictions: Doubles) -> Doubles:
    """Returns each set's predictions, drawn in towards a smooth function of its values.

    They are drawn in just so far that their scatter about it loses the variance of the trials.
    """
    means = predictions.mean(axis=1)
    basis = np.linalg.qr(_terms(_whitened(positions)[0]))[0]
    smooth = basis @ (basis.T @ means)
    scatter = np.sum((means - smooth) ** 2, axis=0) / max(len(means) - basis.shape[1], 1)
    beyond_noise = np.maximum(scatter - noise_of(predictions) / 2, 0)
    kept = np.sqrt(beyond_noise / np.where(scatter > 0, scatter, 1))
    # No set's own value is then beyond all that were simulated.
    return np.asarray(
        np.clip(smooth + (means - smooth) * kept, means.min(axis=0), means.max(axis=0))
    )


def interval(values: Doubles) -> Doubles:
    """Returns the median, and the ends between which 95% of further sets would lie."""
    return np.asarray(np.quantile(values, [0.5, 0.025, 0.975], axis=0, method="weibull"))


def lesson_of(positions: Doubles, predictions: Doubles, variances: Doubles) -> Lesson:
    """Returns what would be learnt from measuring these points, with noise of these variances."""
    whitened, back = _whitened(positions)
    one, other = (whitened.T @ own / len(positions) for own in np.swapaxes(predictions, 0, 1))
    # Noise looks like a slope. Only what the two blocks agree on counts as one.
    information = (one / variances) @ other.T
    sizes, directions = np.linalg.eigh((information + information.T) / 2)
    left = 1 / (1 + np.maximum(sizes, 0))
    before = np.sum(back**2, axis=1)
    after = (back @ directions) ** 2 @ left
    by_value = 1 - np.sqrt(after / np.where(before > 0, before, 1))
    return Lesson(float(1 - np.exp(np.log(left).mean() / 2)), np.where(before > 0, by_value, 0))


def _whitened(positions: Doubles) -> tuple[Doubles, Doubles]:
    """Returns the positions in uncorrelated coordinates with an SD of 1, and the way back."""
    deviations = positions - positions.mean(axis=0)
    variances, directions = np.linalg.eigh(deviations.T @ deviations / len(positions))
    lengths = np.sqrt(np.maximum(variances, 1e-12))
    return deviations @ directions / lengths, directions * lengths


def _terms(coordinates: Doubles) -> Doubles:
    """Returns the terms of a quadratic function; of a plainer one if there are too few sets."""
    linear = list(coordinates.T)
    products = [a * b for a, b in itertools.combinations_with_replacement(linear, 2)]
    choices: tuple[list[Doubles], ...] = ([*linear, *products], linear, [])
    chosen = next(own for own in choices if _SETS_A_TERM * len(own) <= len(coordinates))
    return np.transpose([np.ones(len(coordinates)), *chosen])
