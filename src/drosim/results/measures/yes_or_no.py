"""Whether any cell of a group fires, as a behavioural screen asks: 1 or 0 in each trial.

In a brain at rest, the group must fire more than there.
"""

from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs
from drosim.connectome.groups import Groups
from drosim.results.measures.measure import Measure
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class YesOrNo(Measure):
    name = "yes_no"
    title = "share of trials with a spike"
    other_names = ("yes or no", "binary", "fires")
    bounds = (0, 1)
    holds_where = "fires in half as many trials or more"
    changed_in = 2

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return is_at_rest

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        return trial.answers(cells, np.arange(len(cells)), window).astype(np.float64)

    def of_groups(self, trial: TrialView, groups: Groups, window: Window) -> Doubles:
        return trial.answers(groups.members, groups.starts[:-1], window).astype(np.float64)

    def divisors(self, sizes: Longs, seconds: float) -> Doubles:
        return np.ones(len(sizes))
