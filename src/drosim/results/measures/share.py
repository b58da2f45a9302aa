"""The share of a group's cells that fire. In a brain at rest, they must fire more than there."""

from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints
from drosim.results.measures.measure import Measure
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Share(Measure):
    name = "share"
    title = "share that fires"
    other_names = ("fraction", "active", "share that fires")
    bounds = (0, 1)

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return is_at_rest

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        return trial.answers(cells, np.arange(len(cells)), window).astype(np.float64)
