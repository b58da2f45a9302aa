"""Typical values, intervals and tests of a measure over trials.

Counts are whole numbers, so a few trials often differ by just the same few spikes. A plain t-test
takes that for certainty. Here the variance is never taken to be less than counting allows. Every
measure comes from spikes, and says what one of them can do to it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Arrays, Doubles, Mask
from drosim.results.changes import false_discovery_rates
from drosim.results.measures.measure import Measure

COPIES = (
    "Some trials are copies of one another, as they are without random input. Their effects are "
    "exact, and have no interval or p-value. Add a drive for trials that differ."
)
_FEW_TRIALS = 5
_NO_VARIANCE = 1e-18  # of a measure that no spike can change


class Test(NamedTuple):
    """A test of the mean difference in each row. NaN stands for no answer."""

    mean: Doubles
    margin: Doubles  # half of its 95% interval
    p: Doubles
    q: Doubles


@dataclass
class PairedSums:
    """Sums over the trials of each row's raw values, which is all that its test needs."""

    trials: Doubles  # those that have a value on both sides
    difference: Doubles
    squared: Doubles
    absolute: Doubles

    @classmethod
    def zeros(cls, rows: int, trials: int) -> "PairedSums":
        return cls(np.full(rows, float(trials)), *np.zeros((3, rows)))

    def add_differences(self, rows: NDArray[Any], differences: Doubles) -> None:
        """Adds trials' differences to these rows.

        A row may repeat, for several trials. A trial that is never added differs by 0.
        """
        values = np.nan_to_num(differences.astype(np.float64))
        np.subtract.at(self.trials, rows, np.isnan(differences).astype(np.float64))
        np.add.at(self.difference, rows, values)
        np.add.at(self.squared, rows, values**2)
        np.add.at(self.absolute, rows, np.abs(values))


def paired_test(
    sums: PairedSums, one_spike: float | Doubles, tested: Mask, copies: Mask | bool = False
) -> Test:
    """Returns the paired t-test of each row. The rows that get a `p` are one family for `q`.

    A row that is not `tested` is exactly 0. One whose trials are `copies` has no interval.
    """
    n = np.where(sums.trials > 0, sums.trials, np.nan)
    mean = sums.difference / n
    variance = (sums.squared - n * mean**2) / np.maximum(n - 1, 1)
    # If each spike of difference had come or gone at random, the variance would be the mean size of
    # a difference. One spike in one trial is the least that can be seen.
    least = np.maximum(one_spike * np.maximum(sums.absolute, one_spike) / n, _NO_VARIANCE)
    error = np.sqrt(np.maximum(variance, least) / n)
    test = _t_test(mean, error, n - 1, tested & ~np.asarray(copies) & (n > 1))
    test.margin[~tested & (n > 1)] = 0
    return test


def unpaired_test(before: Doubles, after: Doubles, one_spike: Doubles) -> Test:
    """Returns Welch's test. Both are by row and trial, and `one_spike` is by side and row."""
    counts, means, variances = np.moveaxis(np.array([_moments(before), _moments(after)]), 1, 0)
    counts = np.where(counts > 1, counts, np.nan)
    variances = np.maximum(variances, np.maximum(one_spike**2, _NO_VARIANCE) / counts) / counts
    freedom = variances.sum(axis=0) ** 2 / (variances**2 / (counts - 1)).sum(axis=0)
    return _t_test(means[1] - means[0], np.sqrt(variances.sum(axis=0)), freedom, ~np.isnan(freedom))


def effect_columns(
    test: Test, before: Doubles, after: Doubles, divisor: float | Doubles
) -> dict[str, Doubles]:
    """Returns the columns of an effects table in its unit, from typical raw values.

    The test is of mean differences. Where a median is typical, the interval grows to hold that.
    """
    effect = np.where(np.isclose(after - before, test.mean, 1e-9, 1e-9), test.mean, after - before)
    return {
        "effect": effect / divisor,
        "ci_low": (np.minimum(effect, test.mean) - test.margin) / divisor,
        "ci_high": (np.maximum(effect, test.mean) + test.margin) / divisor,
        "p": test.p,
        "q": test.q,
        "ratio": np.divide(after, before, out=np.full(len(effect), np.nan), where=before != 0),
        "rate": after / divisor,
        "control_rate": before / divisor,
    }


def size_of_effects(columns: Arrays) -> Doubles:
    """Returns what ranks effects. A response that has vanished or appeared comes first."""
    is_one_sided = np.isnan(columns["rate"]) != np.isnan(columns["control_rate"])
    is_one_sided &= columns.get("tested", True)
    return np.where(is_one_sided, np.inf, np.nan_to_num(np.abs(columns["effect"])).round(9))


def share_with_a_value(raw: Doubles) -> Doubles:
    """Returns the share of the trials, which are along the last axis, that have a value."""
    return np.asarray(1 - np.isnan(raw).mean(axis=-1))


def interval_of_trials(
    raw: Doubles, measure: Measure, one_spike: float, shared_variance: float = 0
) -> tuple[float, float]:
    """Returns the 95% interval of the typical raw value, or NaN where the trials are too few.

    `shared_variance` is that of an error in all trials alike, as a share of one trial's.
    """
    values = np.sort(raw[~np.isnan(raw)])
    if (n := len(values)) < 2:
        return np.nan, np.nan
    if measure.may_be_missing:  # that of a median lies between two of the values
        from scipy.special import bdtr

        outside = int(np.count_nonzero(bdtr(np.arange(n), n, 0.5) <= 0.025))
        return (values[outside - 1], values[-outside]) if outside else (np.nan, np.nan)
    error = np.sqrt(max(spread(values) ** 2, one_spike**2 / n) * (1 + n * shared_variance) / n)
    margin = float(t_quantile(n - 1) * error)
    return float(values.mean()) - margin, float(values.mean()) + margin


def _t_test(mean: Doubles, error: Doubles, freedom: Doubles, family: Mask) -> Test:
    margin, p, q = np.full((3, len(mean)), np.nan)
    if not family.any():  # a screen of one trial then needs no SciPy, which is slow to import
        return Test(mean, margin, p, q)
    distinct, place = np.unique(freedom[family], return_inverse=True)  # a quantile takes time
    margin[family] = t_quantile(distinct)[place] * error[family]
    p[family] = _two_sided_p(mean[family] / error[family], freedom[family])
    q[family] = false_discovery_rates(p[family])
    return Test(mean, margin, p, q)


def _moments(values: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Returns each row's count of values, their mean and their variance."""
    count = (~np.isnan(values)).sum(axis=1)
    mean = np.nansum(values, axis=1) / np.where(count, count, np.nan)
    scatter = np.nansum((values - mean[:, np.newaxis]) ** 2, axis=1)
    return count.astype(np.float64), mean, scatter / np.maximum(count - 1, 1)


# scipy.stats has these three, but takes longer to import than a small screen takes to run.
def t_quantile(freedom: object, together: int = 1) -> Any:
    """Returns Student's t for a 95% interval, or for so many that all hold `together`."""
    from scipy.special import stdtrit

    return stdtrit(freedom, 1 - 0.025 / together)


def _two_sided_p(t: Doubles, freedom: object) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -np.abs(t))


def are_copies(digests: list[str]) -> bool:
    return len(digests) > 1 and len(set(digests)) == 1


def too_few_trials(trials: int) -> list[str]:
    if trials == 1:
        return ["One trial gives no interval and no p-value. Use --trials 10 or more."]
    if trials < _FEW_TRIALS:
        return [f"With {trials} trials, intervals and p-values are rough. Use --trials 10 or more."]
    return []


def spread(values: Doubles) -> float:
    """Returns the sample standard deviation of the values that there are; NaN for only one."""
    values = values[~np.isnan(values)]
    # From the first, so that it is exactly 0 if all are equal.
    return float((values - values[0]).std(ddof=1)) if len(values) > 1 else np.nan
