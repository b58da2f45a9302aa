"""Which groups of a brain at rest were excited or inhibited, beyond chance."""

import math

import numpy as np

from drosim.base.arrays import Doubles, Longs, Mask
from drosim.results.trial_views import Rates

FALSE_DISCOVERIES = 0.01
_LEAST_SHARE = 0.25  # of the baseline, since the cells of a large group vary together
_MEDIAN_SIZE = 0.6745  # of a standard normal value


def verdicts(group: Longs, before: Rates, during: Rates) -> Longs:
    """Returns 1 for each group that was excited, −1 for each that was inhibited, and else 0.

    Counts are compared by their square roots, whose variance is the same at any rate. Most groups
    do not respond, so their scatter shows how far spikes are from being independent.
    """
    old, new = (np.bincount(group, hz) for hz, _ in (before, during))
    offset = 3 / 8 / during.seconds  # Anscombe's, for the few spikes of a short run
    roots = [np.sqrt(hz + offset) for hz in (old, new)]
    z = 2 * (roots[1] - roots[0]) / math.sqrt(1 / before.seconds + 1 / during.seconds)
    is_active = old * before.seconds >= 10
    if np.count_nonzero(is_active) >= 100:
        z /= max(1, np.median(np.abs(z[is_active])) / _MEDIAN_SIZE)
    is_tested = old + new > 0
    is_found = _discoveries(z, is_tested) & (np.abs(new - old) >= _LEAST_SHARE * old)
    return np.where(is_found, np.sign(z), 0).astype(np.int64)


def _discoveries(z: Doubles, is_tested: Mask) -> Mask:
    """Returns those that pass Benjamini and Hochberg's rule."""
    p = np.array([math.erfc(each) for each in (np.abs(z[is_tested]) / math.sqrt(2)).tolist()])
    found = np.zeros(len(z), bool)
    found[is_tested] = false_discovery_rates(p) <= FALSE_DISCOVERIES
    return found


def false_discovery_rates(p: Doubles) -> Doubles:
    """Returns Benjamini and Hochberg's adjusted p-values."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * (len(p) / np.arange(len(p), 0, -1)))
    return q
