"""How well predictions agree with recordings, and how sure that is.

The measurements of one condition share its input and its noise, so a condition is the unit of every
interval here. NaN stands for a figure that these data cannot give.
"""

import numpy as np

from drosim.analysis.kinds.score.matched import Matched
from drosim.analysis.statistics import t_quantile
from drosim.base.arrays import Doubles, Longs, Mask

Interval = tuple[float, float]
_NONE = np.nan, np.nan
_NORMAL = 1.959964  # the 97.5% quantile
_LEAST_FOR_R = 4  # conditions
_LEAST_FOR_ERROR = 3


def correlation(pairs: Matched) -> float:
    """Returns Pearson's r; NaN where either is flat, and for two values, which lie on a line."""
    return float(_r_of(_terms(pairs).sum(axis=1), pairs))


def correlation_interval(pairs: Matched, condition: Longs, means_removed: int = 1) -> Interval:
    """Returns Fisher's 95% interval. With several values a condition, the jackknife's if wider.

    For Fisher's, a whole trace counts as one value, since its frames are not independent.
    """
    r = correlation(pairs)
    conditions = int(condition.max()) + 1
    freedom = len(condition) - means_removed - 2
    if np.isnan(r) or conditions < _LEAST_FOR_R or freedom < 1:
        return _NONE
    margin = _NORMAL / np.sqrt(freedom)
    if pairs.sizes.sum() > conditions:
        sums = np.array([np.bincount(condition, term) for term in _terms(pairs)])
        without_each = _r_of(sums.sum(axis=1, keepdims=True) - sums, pairs)
        margin = max(margin, _jackknife_margin(_fisher(np.nan_to_num(without_each))))
    low, high = np.tanh(_fisher(np.array(r)) + np.array([-margin, margin])).tolist()
    return min(low, r), max(high, r)


def error(pairs: Matched) -> float:
    """Returns the root of the mean squared difference."""
    return float(np.sqrt(pairs.squared_errors().sum() / pairs.sizes.sum()))


def error_interval(pairs: Matched, condition: Longs) -> Interval:
    """Returns a 95% interval that holds the jackknife's, and chi-squared's over conditions."""
    from scipy.special import chdtri

    squares = np.bincount(condition, pairs.squared_errors())
    count = pairs.sizes.sum()
    if len(squares) < _LEAST_FOR_ERROR or np.count_nonzero(squares) < 2:
        return _NONE
    without_each = (squares.sum() - squares) / (count - np.bincount(condition, pairs.sizes))
    mean = squares.sum() / count
    factor = np.exp(_jackknife_margin(np.log(np.maximum(without_each, 1e-12 * mean))))
    low, high = mean * len(squares) / chdtri(len(squares), [0.025, 0.975])
    return float(np.sqrt(min(low, mean / factor))), float(np.sqrt(max(high, mean * factor)))


def is_clearly_smaller(ours: Matched, theirs: Matched, condition: Longs) -> bool:
    """Returns whether our errors are smaller than theirs by more than chance, at 5% in all.

    The t-test finds a small, steady gain. The F-test finds a large one in a few conditions.
    """
    from scipy.special import fdtri

    own, other = (np.bincount(condition, pairs.squared_errors()) for pairs in (ours, theirs))
    if (count := len(own)) < 2:
        return False
    gains = other - own
    is_steady = gains.mean() > t_quantile(count - 1) * gains.std(ddof=1) / np.sqrt(count)
    return bool(is_steady or other.sum() > fdtri(count, count, 0.975) * own.sum())


def area_under_roc(is_yes: Mask, predicted: Doubles) -> float:
    """Returns the chance that a yes has a higher prediction than a no. A tie counts as a half."""
    level = np.unique(predicted, return_inverse=True)[1]
    yes = np.bincount(level, is_yes)
    no = np.bincount(level, ~is_yes)
    pairs = yes.sum() * no.sum()
    return float((yes * (no.cumsum() - no / 2)).sum() / pairs) if pairs else np.nan


def area_interval(is_yes: Mask, predicted: Doubles, condition: Longs) -> Interval:
    """Returns the areas from which this one lies within 1.96 of Hanley and McNeil's errors."""
    area = area_under_roc(is_yes, predicted)
    yes, no = (len(np.unique(condition[kind])) for kind in (is_yes, ~is_yes))
    if min(yes, no) < 2:
        return _NONE
    true = np.append(np.linspace(0, 1, 2001), area)
    shared = ((yes + no) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * (1 + shared) / (yes * no)
    within = true[(true - area) ** 2 <= _NORMAL**2 * variance]
    return float(within.min()), float(within.max())


def ceiling_of(halves_r: float) -> float:
    """Returns the r of a perfect model with the mean of all repeats, from that between halves."""
    return float(np.sqrt(2 * halves_r / (1 + halves_r))) if halves_r > 0 else np.nan


def _terms(pairs: Matched) -> Doubles:
    x, y = (
        float(np.average(own, weights=pairs.sizes)) for own in (pairs.measured, pairs.predicted)
    )
    return pairs.sums(x, y)


def _r_of(sums: Doubles, pairs: Matched) -> Doubles:
    """Returns r from sums of `_terms`. A variance that is only rounding counts as none."""
    mean_x, mean_y, xx, yy, xy = sums[1:] / sums[0]
    of_x = xx - mean_x**2
    of_y = yy - mean_y**2
    is_defined = (
        (sums[0] > 2)
        & (of_x > 1e-12 * xx + 1e-24 * np.mean(pairs.measured**2))
        & (of_y > 1e-12 * yy + 1e-24 * np.mean(pairs.predicted**2))
    )
    spread = np.sqrt(np.where(is_defined & (of_x * of_y > 0), of_x * of_y, np.nan))
    return np.asarray(np.clip((xy - mean_x * mean_y) / spread, -1, 1))


def _fisher(r: Doubles) -> Doubles:
    return np.asarray(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)))


def _jackknife_margin(without_each: Doubles) -> float:
    count = len(without_each)
    return float(t_quantile(count - 1) * np.sqrt((count - 1) * without_each.var()))
