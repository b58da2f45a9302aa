"""Whether the network's activity goes on without input: 1 or 0."""

from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs
from drosim.base.errors import InputError
from drosim.results.measures.measure import Measure
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Lasting(Measure):
    name = "lasting"
    title = "share of trials that are self-sustained"
    needs_storm_test = True
    bounds = (0, 1)
    holds_where = "lasts in half as many trials or more"
    changed_in = 2

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        if (verdict := trial.is_self_sustained()) is None:
            raise InputError(
                "The measure lasting needs a test of every trial, and one had none. A run tests "
                "only some, unless its input ends 300 ms before it does. Use a sweep or a screen."
            )
        return np.full(len(cells), float(verdict))

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        return sizes.astype(np.float64)
