"""The mean ΔF/F that an indicator would show. Earlier spikes count too.

F₀ is the steady fluorescence at a cell's baseline rate, as if it had always fired at that.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from drosim.base.arrays import NOBODY, Doubles, Ints, Longs, marking
from drosim.connectome.groups import Groups
from drosim.results.indicators import INDICATORS, USUAL_INDICATOR, Indicator, decayed_sums, relative
from drosim.results.measures.measure import AboveBaseline
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import Events, TrialView

_exponentials = functools.lru_cache(256)(Indicator.exponentials)
_PIECES_A_RISE = 8  # within so short a piece, the mean saturates as each moment does
_BLOCK_VALUES = 2**20
_Events = tuple[Ints, Any, Doubles]  # steps, places among some cells, and weights


@dataclass(frozen=True)
class Calcium(AboveBaseline):
    name = "dff"
    title = "ΔF/F"
    unit = "ΔF/F"
    other_names = ("ΔF/F", "dF/F", "calcium", "delta F/F")

    bounds = (-math.inf, math.inf)  # an indicator may dim
    usual_scale = "all"
    changed_in = 3
    has_time_course = True

    indicator: Indicator = INDICATORS[USUAL_INDICATOR]

    def seconds_seen(self, seconds: float) -> float:
        return seconds + 2 * _exponentials(self.indicator)[1] / 1000

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        amplitude, decay, rise = _exponentials(self.indicator)
        mean = abs(amplitude) * (decay - rise) / (1000 * seconds)
        return np.full(len(sizes), min(mean, abs(self.indicator.peak)))

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        distinct, places = np.unique(cells, return_inverse=True)
        values = np.zeros(len(distinct))
        for own, frames in self._of_active_cells(trial, distinct, np.array(window)):
            values[own] = frames[0]
        return values[places]

    def over_frames(self, trial: TrialView, groups: Groups, edges: Longs) -> Doubles:
        cells, means = groups.averaging()
        values = np.zeros((len(groups), len(edges) - 1))
        for own, frames in self._of_active_cells(trial, cells, edges):
            values += means[:, own] @ frames.T
        return values

    def _of_active_cells(
        self, trial: TrialView, cells: Ints, edges: Longs
    ) -> Iterator[tuple[Longs, Doubles]]:
        """Yields blocks of places among the cells, and their ΔF/F by frame. The others show 0."""
        pieces = self._pieces(edges, trial.dt)
        per_ms = self.baseline_rates(trial)[cells] / 1000
        step, cell, weight = _in_order_of_cells(trial.events_of(cells, (0, edges[-1])))
        active = np.flatnonzero(marking(len(cells), cell) | (per_ms > 0))
        at_once = max(1, _BLOCK_VALUES // len(pieces))
        for first in range(0, len(active), at_once):
            own = active[first : first + at_once]
            part = slice(*np.searchsorted(cell, [own[0], own[-1] + 1]))
            events = step[part], np.searchsorted(own, cell[part]), weight[part]
            shown = self._shown(events, per_ms[own], pieces, trial.dt)
            sums = np.add.reduceat(
                shown * np.diff(pieces)[:, np.newaxis], np.searchsorted(pieces, edges[:-1])
            )
            yield own, sums / np.diff(edges)[:, np.newaxis]

    def _pieces(self, edges: Longs, dt: float) -> Longs:
        """Returns the edges, with more between them where saturation needs that."""
        if not self.indicator.saturation:
            return edges
        longest = max(1, int(self.indicator.time_to_peak / _PIECES_A_RISE / dt))
        return np.union1d(edges, np.arange(edges[0], edges[-1], longest))

    def _shown(self, events: _Events, per_ms: Doubles, edges: Longs, dt: float) -> Doubles:
        """Returns the ΔF/F between each edge and the next, by cell."""
        amplitude, decay, rise = _exponentials(self.indicator)
        step, cell, weight = events
        added = np.zeros((len(edges), len(per_ms)))
        np.add.at(added, (np.searchsorted(edges, step, "right"), cell), weight)

        def area(tau: float) -> Doubles:
            """An exponential's area in a stretch is tau times what it loses there."""
            level = decayed_sums([events], len(per_ms), edges, tau / dt)
            level += np.outer(np.exp(-edges * dt / tau), per_ms * tau)  # from before the trial
            lost: Doubles = level[:-1] + added[1:] - level[1:]
            return tau * lost

        summed = amplitude * (area(decay) - area(rise)) / (np.diff(edges) * dt)[:, np.newaxis]
        steady = per_ms * amplitude * (decay - rise)
        return relative(self.indicator.saturated(summed), self.indicator.saturated(steady))


def _in_order_of_cells(blocks: Iterable[Events]) -> _Events:
    parts = [(s, c, np.ones(len(s)) if w is None else w) for s, c, w in blocks]
    step, cell, weight = map(
        np.concatenate, zip((NOBODY, NOBODY, np.zeros(0)), *parts, strict=True)
    )
    order = np.argsort(cell, kind="stable")
    return step[order], cell[order], weight[order]
