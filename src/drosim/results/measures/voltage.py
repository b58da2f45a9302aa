"""The mean voltage."""

import math
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs
from drosim.connectome.groups import Groups
from drosim.results.measures.measure import Measure
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Voltage(Measure):
    name = "voltage"
    title = "voltage"
    unit = "mV"
    other_names = ("mv", "v", "vm")
    needs_voltage = True
    has_time_course = True
    bounds = (-math.inf, math.inf)
    is_zero_in_silence = False
    holds_where = "keeps half its distance from rest"

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        return trial.mean_voltage(cells, np.array(window))[:, 0]

    def over_frames(self, trial: TrialView, groups: Groups, edges: Longs) -> Doubles:
        cells, means = groups.averaging()
        values: Doubles = means @ trial.mean_voltage(cells, edges)
        return values

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        """Returns the area of an input that just fails to fire each cell, spread over the time."""
        model = setting.parameters
        return sizes * abs(model.threshold_mv) * min(1.0, model.tau_membrane / 1000 / seconds)

    def strength(self, values: Doubles, setting: Setting) -> Doubles:
        # Rounded, since traces have float32's digits and rest may have more.
        return (values - setting.parameters.v_rest).round(4)
