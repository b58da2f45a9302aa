"""A read-out that is one group of cells less another, as in "DNp09 - MDN"."""

import math
import re
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, Mask
from drosim.base.errors import InputError, shown
from drosim.connectome.groups import Groups
from drosim.results.measures.measure import Measure
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView

# Quoted text is matched too, so that a dash in it is passed over.
_MINUS = re.compile(r'"[^"]*"|\s+(-|−|–|minus|less)\s+')
_AS_ITS_MEASURE = (
    "name", "title", "unit", "needs_voltage", "counts_from_onset", "may_be_missing",
    "is_zero_in_silence", "has_time_course", "usual_scale", "falls_with_activity",
)  # fmt: skip


def sides_of(text: object) -> tuple[str, str] | None:
    """Returns the two selectors of a difference, or None if the text is none."""
    if not isinstance(text, str) or text.startswith("file:"):
        return None
    signs = [found for found in _MINUS.finditer(text) if found[1]]
    if len(signs) > 1:
        raise InputError(f"{shown(text)} has several differences. Give one group less another.")
    return (text[: signs[0].start()], text[signs[0].end() :]) if signs else None


@dataclass(frozen=True)
class Difference(Measure):
    """A measure of some cells, less the same of others. Its raw values are in its unit."""

    bounds = (-math.inf, math.inf)

    of: Measure
    added: tuple[int, ...]  # indices, which unlike an array can be hashed
    subtracted: tuple[int, ...]

    @classmethod
    def between(cls, added: Ints, subtracted: Ints, of: Measure) -> "Difference":
        if np.array_equal(added, subtracted) or of.needs_storm_test:
            raise InputError(
                "Both sides of this difference have the same value, so it is always 0."
            )
        return cls(of, tuple(added.tolist()), tuple(subtracted.tolist()))

    def __post_init__(self) -> None:
        for name in _AS_ITS_MEASURE:
            object.__setattr__(self, name, getattr(self.of, name))

    @property
    def sides(self) -> Groups:
        return Groups.of({"added": np.array(self.added), "subtracted": np.array(self.subtracted)})

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return self.of.needs_baseline(is_at_rest)

    def seconds_seen(self, seconds: float) -> float:
        return self.of.seconds_seen(seconds)

    def of_groups(self, trial: TrialView, groups: Groups, window: Window) -> Doubles:
        sides = self.sides
        seconds = (window[1] - window[0]) * trial.dt / 1000
        values = self.of.of_groups(trial, sides, window) / self.of.divisors(sides.sizes, seconds)
        return np.full(len(groups), values[0] - values[1])

    def over_frames(self, trial: TrialView, groups: Groups, edges: Longs) -> Doubles:
        added, subtracted = self.of.over_frames(trial, self.sides, edges)
        return np.tile(added - subtracted, (len(groups), 1))

    def divisors(self, sizes: Longs, seconds: float) -> Doubles:
        return np.ones(len(sizes))

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        own = self.sides.sizes
        each = self.of.one_spike(setting, own, seconds) / self.of.divisors(own, seconds)
        return np.full(len(sizes), each.max())

    def check(self, setting: Setting, graded: Mask, place: str) -> None:
        self.of.check(setting, graded, place)


def plain(measure: Measure) -> Measure:
    """Returns what a difference is of, and any other measure as it is."""
    return measure.of if isinstance(measure, Difference) else measure


def with_measure(old: Measure, new: Measure) -> Measure:
    """Returns `new` for the same cells, and as a difference if `old` is one."""
    return Difference(new, old.added, old.subtracted) if isinstance(old, Difference) else new
