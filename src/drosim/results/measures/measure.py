"""What every measure is: a value for a group of cells in one trial, and how to read such values.

To add one, put a subclass in a new file of this folder. Every analysis, `Result.measure` and the
tests' oracle then have it.
"""

import itertools
import math
from abc import ABC
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, Mask
from drosim.connectome.groups import Groups
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Measure(ABC):
    """A trial gives a raw value, which is exact where it is a count. `divisors` give the unit."""

    name: ClassVar[str]
    title: ClassVar[str]  # in the middle of a sentence
    unit: ClassVar[str] = ""
    other_names: ClassVar[tuple[str, ...]] = ()

    # What it needs.
    needs_cells: ClassVar[bool] = True
    needs_voltage: ClassVar[bool] = False
    needs_storm_test: ClassVar[bool] = False  # in every trial
    counts_from_onset: ClassVar[bool] = False  # of the stimulus, unless a start is given

    # What its values are like.
    bounds: ClassVar[tuple[float, float]] = (0, math.inf)  # in its unit
    may_be_missing: ClassVar[bool] = False  # NaN in a trial; the median of the others is typical
    is_zero_in_silence: ClassVar[bool] = True
    falls_with_activity: ClassVar[bool] = False
    has_time_course: ClassVar[bool] = False  # it means something frame by frame
    usual_scale: ClassVar[str] = "none"  # between the model and a recording
    holds_where: ClassVar[str] = "keeps half its size"  # ends "A finding holds where it"
    changed_in: ClassVar[int] = 1  # the version of fingerprints in which its meaning last did

    def needs_baseline(self, is_at_rest: bool) -> bool:
        """Returns whether it reads a trial's `baseline`."""
        return False

    def seconds_seen(self, seconds: float) -> float:
        """Returns over how long it averages a rate from which it takes the baseline; else 0."""
        return 0

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        """Returns the raw value of each of these cells."""
        raise NotImplementedError

    def of_groups(self, trial: TrialView, groups: Groups, window: Window) -> Doubles:
        """Returns the raw value of each group: by default, the sum over its cells."""
        return np.add.reduceat(self.by_cell(trial, groups.members, window), groups.starts[:-1])

    def over_frames(self, trial: TrialView, groups: Groups, edges: Longs) -> Doubles:
        """Returns each group's value in its unit, from each of these steps to before the next."""
        frames = [
            self.of_groups(trial, groups, (first, stop))
            / self.divisors(groups.sizes, (stop - first) * trial.dt / 1000)
            for first, stop in itertools.pairwise(edges.tolist())
        ]
        return np.transpose(frames)

    def divisors(self, sizes: Longs, seconds: float) -> Doubles:
        """Returns what turns each group's raw value into its unit: by default, its size."""
        return sizes.astype(np.float64)

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        """Returns what one spike more or less can do to each group's raw value.

        No variance is taken to be less than that allows, however alike a few trials are.
        """
        return np.ones(len(sizes))

    def typical(self, values: Doubles) -> Doubles:
        """Returns the one value that stands for the trials, which are along the last axis."""
        return (
            median_of_present(values) if self.may_be_missing else np.asarray(values.mean(axis=-1))
        )

    def strength(self, values: Doubles, setting: Setting) -> Doubles:
        """Returns how far values in its unit are from those of a silent network, with a sign."""
        return values

    def holds(self, original: Doubles, redrawn: Doubles, setting: Setting) -> Mask:
        """Returns whether typical values on other wirings confirm the original ones."""
        before = self.strength(original, setting)
        after = self.strength(redrawn, setting)
        return np.where(before != 0, after * before >= before**2 / 2, after == 0)

    def check(self, setting: Setting, graded: Mask, place: str) -> None:  # noqa: B027
        """Raises if it cannot be measured. `graded` marks those of its cells that are."""


@dataclass(frozen=True)
class AboveBaseline(Measure):
    """A measure that is relative to the cells' baseline rates."""

    # In steps, if it is not the trial's usual one.
    baseline: Window | None = field(default=None, kw_only=True)

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return self.baseline is None

    def baseline_rates(self, trial: TrialView) -> Doubles:
        return trial.rates_in(self.baseline)


def median_of_present(values: Doubles) -> Doubles:
    """Returns the median along the last axis of the values that are not NaN; NaN without any."""
    ordered = np.sort(values)
    count = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    return np.asarray(np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1))
