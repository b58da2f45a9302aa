"""Means, intervals and tests over trials. Each row of an array is one quantity's trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, Mask

SIGNIFICANT = 0.05  # the q below which an effect counts as found
_FEW_TRIALS = 5


def mean_with_interval(samples: NDArray[Any]) -> tuple[Doubles, Doubles, Doubles]:
    """The mean and the ends of its 95% t-interval, which are NaN after one trial."""
    from scipy import stats

    mean, error = samples.mean(axis=-1), _standard_error(samples)
    margin = stats.t.ppf(0.975, samples.shape[-1] - 1) * error
    return mean, mean - margin, mean + margin


def paired_effects(control: Doubles, changed: Doubles, tested: Mask) -> dict[str, Doubles]:
    """The columns of an effects table, from rates. The `tested` rows are one family for `q`."""
    from scipy import stats

    differences = changed - control
    effect, low, high = mean_with_interval(differences)
    p, q = np.full((2, len(effect)), np.nan)
    if differences.shape[-1] > 1:
        with np.errstate(divide="ignore", invalid="ignore"):
            t = effect / _standard_error(differences)
        p = np.where(differences.any(axis=-1), 2 * stats.t.sf(abs(t), differences.shape[-1] - 1), 1)
        p[~tested] = np.nan
        q[tested] = stats.false_discovery_control(p[tested])
    before = np.broadcast_to(control.mean(axis=-1), effect.shape)
    rate = changed.mean(axis=-1)
    ratio = np.divide(rate, before, out=np.full(len(rate), np.nan), where=before > 0)
    return {
        "effect": effect,
        "ci_low": low,
        "ci_high": high,
        "p": p,
        "q": q,
        "ratio": ratio,
        "rate": rate,
        "control_rate": before,
    }


def too_few_trials(trials: int) -> list[str]:
    if trials == 1:
        return ["One trial gives no interval and no p-value. Use --trials 10 or more."]
    if trials < _FEW_TRIALS:
        return [f"With {trials} trials, intervals and p-values are rough. Use --trials 10 or more."]
    return []


def spread(samples: NDArray[Any]) -> Doubles:
    """The sample standard deviation, which is NaN after one trial."""
    if samples.shape[-1] < 2:
        return np.full(samples.shape[:-1], np.nan)
    deviation: Doubles = (samples - samples[..., :1]).std(axis=-1, ddof=1)  # exactly 0 if all equal
    return deviation


def _standard_error(samples: NDArray[Any]) -> Doubles:
    error: Doubles = spread(samples) / np.sqrt(samples.shape[-1])
    return error
