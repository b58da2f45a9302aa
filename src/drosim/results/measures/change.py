"""The rate above the baseline: above rest, or above the time before the first stimulus."""

import math
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs
from drosim.connectome.groups import Groups
from drosim.results.measures.measure import AboveBaseline
from drosim.results.measures.rate import Rate
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Change(AboveBaseline, Rate):
    name = "change"
    title = "change in rate"
    other_names = ("rate change", "change in rate", "evoked rate", "above rest")
    bounds = (-math.inf, math.inf)
    holds_where = "keeps half its change"

    def seconds_seen(self, seconds: float) -> float:
        return seconds

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        seconds = (window[1] - window[0]) * trial.dt / 1000
        return trial.totals(window)[cells] - self.baseline_rates(trial)[cells] * seconds

    def over_frames(self, trial: TrialView, groups: Groups, edges: Longs) -> Doubles:
        before = groups.reduce(np.add, self.baseline_rates(trial)) / groups.sizes
        changes: Doubles = super().over_frames(trial, groups, edges) - before[:, np.newaxis]
        return changes
