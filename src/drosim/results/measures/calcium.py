"""The mean ΔF/F that an indicator would show. Earlier spikes count too.

F₀ is the steady fluorescence at a cell's baseline rate, as if it had always fired at that.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, marking
from drosim.results.indicators import INDICATORS, Indicator, relative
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
    changed_in = 3

    indicator: Indicator = INDICATORS[USUAL_INDICATOR]

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return True

    def seconds_seen(self, seconds: float) -> float:
        return seconds + 2 * _exponentials(self.indicator)[1] / 1000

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
        per_ms = trial.baseline.hz[cells] / 1000
        times = np.array(window) * trial.dt
        from_earlier = decay**2 * np.exp(-times / decay) - rise**2 * np.exp(-times / rise)
        area = sums[cells] + per_ms * (from_earlier[0] - from_earlier[1])
        mean = area * amplitude / ((window[1] - window[0]) * trial.dt)
        return relative(mean, per_ms * amplitude * (decay - rise))
