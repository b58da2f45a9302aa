"""The time from the stimulus to a group's first spike. A trial without a response has none.

A group with background activity counts only from where its rate rises above that.
"""

from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs
from drosim.connectome.groups import Groups
from drosim.results.measures.measure import Measure
from drosim.results.setting import Setting
from drosim.results.timeline import Window, settled_before
from drosim.results.trial_views import TrialView

_WINDOWS_MS = (10, 30, 100, 300)  # after the zero, in which a rise is looked for
_CHANCE = 1e-4  # of a rise that background activity alone would give
_LEAST_RATIO = 2


@dataclass(frozen=True)
class Latency(Measure):
    name = "latency"
    title = "latency"
    unit = "ms"
    other_names = ("first spike",)
    counts_from_onset = True
    may_be_missing = True
    falls_with_activity = True
    is_zero_in_silence = False
    holds_where = "still responds, within twice the time"
    changed_in = 2

    def needs_baseline(self, is_at_rest: bool) -> bool:
        return is_at_rest

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        alone = Groups([""] * len(cells), cells, np.arange(len(cells) + 1))
        return self.of_groups(trial, alone, window)

    def of_groups(self, trial: TrialView, groups: Groups, window: Window) -> Doubles:
        zero, stop = window
        first_spike = np.full(trial.size, stop, np.int32)
        for step, neuron, _ in trial.events(window):
            np.minimum.at(first_spike, neuron, step)
        first = groups.reduce(np.minimum, first_spike)
        has_background = groups.reduce(np.logical_or, trial.has_background(zero))
        restless = np.flatnonzero(has_background & (first < stop))
        if len(restless):
            members = groups.take(restless).members
            are_apart = len(np.unique(members)) == len(members)
            for some in [restless] if are_apart else restless[:, np.newaxis]:
                first[some] = _rises(trial, groups.take(some), window)
        return np.where(first < stop, ((first - zero) * trial.dt).round(9), np.nan)

    def divisors(self, sizes: Longs, seconds: float) -> Doubles:
        return np.ones(len(sizes))

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        return np.full(len(sizes), setting.parameters.dt)

    def strength(self, values: Doubles, setting: Setting) -> Doubles:
        return np.nan_to_num(1 / np.maximum(values, setting.parameters.dt))


def _rises(trial: TrialView, groups: Groups, window: Window) -> Longs:
    """Returns the step at which each group's response begins, or the window's end without one."""
    zero, stop = window
    quiet = settled_before(zero, trial.dt)
    rises = np.full(len(groups), stop)
    if trial.is_at_rest:
        hz, seconds = trial.baseline
        quiet_steps, spikes = 1000 * seconds / trial.dt, hz * seconds
    else:
        quiet_steps, spikes = quiet[1] - quiet[0], trial.totals(quiet)
    if quiet_steps <= 0:
        return rises
    from scipy.special import bdtrc

    row_of = groups.of_neurons(trial.size)
    rows = len(groups) + 1
    before = np.bincount(row_of, spikes, rows)
    ends = np.unique(
        [*(min(stop, zero + max(1, round(ms / trial.dt))) for ms in _WINDOWS_MS), stop]
    )
    after = np.zeros((len(ends), rows))
    for step, neuron, weight in trial.events(window):
        places = np.searchsorted(ends, step, "right"), row_of[neuron]
        np.add.at(after, places, 1.0 if weight is None else weight)
    after = np.cumsum(after, axis=0)
    steps = (ends - zero)[:, np.newaxis]
    both = (after + before).round().astype(np.int64)
    chance = bdtrc(after.round() - 1, both, steps / (steps + quiet_steps))
    chance[after / steps < _LEAST_RATIO * before / quiet_steps] = 1
    responds = chance.min(axis=0) < _CHANCE
    best = chance.argmin(axis=0)
    responds[-1] = False  # the cells of no group
    blocks = [np.empty((3, 0))]
    for step, neuron, weight in trial.events(window):
        block = np.array([row_of[neuron], step, np.ones(len(step)) if weight is None else weight])
        blocks.append(block[:, responds[row_of[neuron]]])
    events = np.hstack(blocks)
    events = events[:, np.lexsort(events[1::-1])]
    for row in np.flatnonzero(responds):
        _, when, weight = events[:, slice(*np.searchsorted(events[0], [row, row + 1]))]
        # The likeliest change from the one rate to the other is where the sum of spikes lags
        # furthest behind the rate between them.
        low = (before[row] + 0.5) / quiet_steps
        high = after[best[row], row] / steps[best[row], 0]
        between = (high - low) / np.log(high / low) if high != low else low
        lag = np.cumsum(weight) - weight - between * (when - zero)
        rises[row] = when[lag[when < ends[best[row]]].argmin()]
    return rises
