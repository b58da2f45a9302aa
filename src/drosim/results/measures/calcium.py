"""The mean ΔF/F that an indicator would show. Earlier spikes count too."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, marking
from drosim.results.indicators import INDICATORS, Indicator
from drosim.results.measures.measure import Measure
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView

USUAL_INDICATOR = "GCaMP6f"
_exponentials = functools.cache(Indicator.exponentials)


@dataclass(frozen=True)
class Calcium(Measure):
    name = "dff"
    title = "ΔF/F"
    unit = "ΔF/F"
    other_names = ("ΔF/F", "dF/F", "calcium", "delta F/F")

    bounds = (-math.inf, math.inf)  # an indicator may dim
    usual_scale = "all"

    indicator: Indicator = INDICATORS[USUAL_INDICATOR]

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        amplitude, decay, rise = _exponentials(self.indicator)
        mean = abs(amplitude) * (decay - rise) / (1000 * seconds)
        return np.full(len(sizes), min(mean, abs(self.indicator.peak)))

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        amplitude, decay, rise = _exponentials(self.indicator)
        sums = np.zeros(trial.size)
        is_wanted = marking(trial.size, cells)
        for step, neuron, weight in trial.events((0, window[1])):
            own = is_wanted[neuron]
            ages = np.maximum(np.subtract.outer(window, step[own]), 0) * trial.dt
            left = decay * np.exp(-ages / decay) - rise * np.exp(-ages / rise)  # of its integral
            np.add.at(
                sums, neuron[own], (left[0] - left[1]) * (1 if weight is None else weight[own])
            )
        return sums[cells] * amplitude / ((window[1] - window[0]) * trial.dt)
