"""The share of a group's cells that fire."""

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

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        return (trial.totals(window)[cells] > 0).astype(np.float64)
