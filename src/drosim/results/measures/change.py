"""The rate above the baseline: above rest, or above the time before the first stimulus."""

import math
from dataclasses import dataclass

from drosim.base.arrays import Doubles, Ints
from drosim.results.measures.rate import Rate
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Change(Rate):
    name = "change"
    title = "change in rate"
    other_names = ("rate change", "change in rate", "evoked rate", "above rest")
    bounds = (-math.inf, math.inf)
    holds_where = "keeps half its change"

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return True

    def seconds_seen(self, seconds: float) -> float:
        return seconds

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        seconds = (window[1] - window[0]) * trial.dt / 1000
        return trial.totals(window)[cells] - trial.baseline.hz[cells] * seconds
