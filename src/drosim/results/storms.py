"""The two signs of a storm: a high mean rate, and activity that goes on without input."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints, Mask, to_arrow
from drosim.base.units import to_steps
from drosim.connectome.annotations import coded
from drosim.plan.plan import Plan
from drosim.results.records import SustainedBy, TrialSummary, TypeShare

WINDOW_MS = 100
LOOP_CELLS = 50  # fewer cells than this that go on firing are a loop, and not a storm
USUAL_THRESHOLD_HZ = 2.5
_WHOLE_BRAIN = 100_000  # the usual threshold is a mean over at least so many neurons
_WINDOWS_WITHOUT_INPUT = 3
_BACKGROUND_MARGIN = 1.5  # since one trial's may be busier than another's
_LONGEST_TEST = 1_000_000  # steps


def has_stormed(trial: TrialSummary) -> bool:
    """Returns whether either sign was seen in a trial."""
    return trial["storm_onset_ms"] is not None or bool(trial["self_sustained"])


class Background(NamedTuple):
    """What a network does without input. Each part may take a simulation, so it is a function."""

    own_firers: Callable[[], Mask | None]  # the neurons that fire even without noise
    busiest_window: Callable[[], int]  # its spikes, with the noise


class RateWatch:
    """Notices 100 ms in which the unstimulated neurons average more than a threshold rate.

    A small connectome lacks the silent cells that keep a brain's mean low, so there a plain
    response may pass the usual threshold. Such an onset `needs_confirming` by activity that goes
    on without input, unless its spikes would be a storm in a whole brain too.
    """

    def __init__(
        self, stimulated: Mask, dt: float, threshold_hz: float, background: Background | None = None
    ) -> None:
        self._background = background
        self._allowance = 0
        self.onset_ms: float | None = None
        self._dt = dt
        self._threshold_hz = threshold_hz
        self._window = max(1, to_steps(WINDOW_MS, dt))
        self._is_small = threshold_hz == USUAL_THRESHOLD_HZ and len(stimulated) < _WHOLE_BRAIN
        self._as_whole_brain: RateWatch | None = None  # it watches from the onset on
        self.leave_out(stimulated)
        # The steps and neurons of the counted spikes in the last window, or in the storm's first.
        self.recent = np.empty((2, 0), np.int32)

    @property
    def needs_confirming(self) -> bool:
        return self._as_whole_brain is not None and self._as_whole_brain.onset_ms is None

    def tolerate(self) -> None:
        """Takes the onset back, since the activity dies out. Twice its rate is looked at again."""
        self.onset_ms = self._as_whole_brain = None
        self._threshold_hz *= 2
        self.leave_out(~self._counted)

    def leave_out(self, stimulated: Mask) -> None:
        self._counted = ~stimulated
        neuron_seconds = np.count_nonzero(self._counted) * self._window * self._dt / 1000
        self._most = int(self._threshold_hz * neuron_seconds + 1e-9)

    def add(self, step: Ints, neuron: Ints) -> None:
        """Take the next spikes of the trial."""
        if self._as_whole_brain:
            self._as_whole_brain.add(step, neuron)
        if self.onset_ms is not None or not len(step):
            return
        counted = np.flatnonzero(self._counted.take(neuron))
        self.recent = np.hstack([self.recent, [step.take(counted), neuron.take(counted)]])
        recent = self.recent[0]
        crowded = self._crowded(recent)
        if len(crowded) and self._background and not self._allowance:
            self._allowance = int(_BACKGROUND_MARGIN * self._background.busiest_window())
            crowded = self._crowded(recent)
        stop = int(crowded[0] if len(crowded) else step[-1]) + 1
        if len(crowded):
            self.onset_ms = round(max(0, stop - self._window) * self._dt, 9)
            if self._is_small:
                hz = USUAL_THRESHOLD_HZ * _WHOLE_BRAIN / len(self._counted)
                self._as_whole_brain = RateWatch(~self._counted, self._dt, hz, self._background)
                self._as_whole_brain.add(recent, self.recent[1])
        kept = slice(*np.searchsorted(recent, [stop - self._window, stop]))
        self.recent = self.recent[:, kept]

    def _crowded(self, steps: Ints) -> Ints:
        """Returns the steps of the spikes that crowd a window.

        A window has too many if a spike and the one `most` before it both lie in it.
        """
        last = steps[self._most + self._allowance :]
        crowded: Ints = last[last - steps[: len(last)] < self._window]
        return crowded

    def leading_types(self, types: pa.ChunkedArray) -> list[TypeShare]:
        """Returns the types with the most spikes in the storm's first window."""
        if self.onset_ms is None:
            return []
        return _leading_types(types, *np.unique(self.recent[1], return_counts=True))


class SustainWatch:
    """Sees whether a trial's activity falls silent within 300 ms of the end of its input.

    The trial's own spikes may show it. Otherwise the caller runs on without input, a `pause` at a
    time. `verdict` is True if the activity goes on, and None while that is not known.
    """

    def __init__(
        self, plan: Plan, input_ends: int, trial_ends: int, background: Background | None = None
    ) -> None:
        self._own_firers = background.own_firers() if background else None
        parameters = plan.experiment.parameters
        network = plan.network
        window = max(1, to_steps(WINDOW_MS, parameters.dt))
        # Input has arrived and had its peak effect by then, so so long a silence is final. With
        # a threshold below rest, cells fire by themselves, and more slowly.
        slowest = max(parameters.tau_membrane, parameters.tau_synapse)
        refractory = network.refractory
        is_slow = parameters.threshold_mv < 0
        if cells := network.physiology:  # graded and coupled cells pass input on without a spike
            slowest = cells.longest_tau
            refractory = int(cells.tables["kinds"]["refractory"].max())
            is_slow = (
                cells.stirs_by_itself
                or len(cells.tables["graded"]) + len(cells.tables["links"]) > 0
            )
        rise = max(1, to_steps(slowest, parameters.dt))
        self.pause = network.delay + refractory + rise * (5 if is_slow else 1)
        self._window = max(window, self.pause)
        self.end = max(trial_ends, input_ends + _WINDOWS_WITHOUT_INPUT * self._window)
        self.can_be_tested = self.end - trial_ends <= _LONGEST_TEST
        self.verdict: bool | None = None
        self.has_levelled = False  # a pause without input had over half the spikes of the last
        self._plan = plan
        self._silent_since = input_ends
        self._late_spikes: Ints | None = None
        self._in_pause = 0
        self._in_last_pause = float("inf")

    def add(self, step: Ints, neuron: Ints) -> None:
        if self.verdict is None and self._own_firers is not None:
            step, neuron = (each[~self._own_firers[neuron]] for each in (step, neuron))
        if self.verdict is not None or not len(step):
            return
        self._silent_since = max(self._silent_since, int(step[-1]) + 1)
        self._in_pause += len(step)
        if step[-1] >= self.end - self._window:
            if self._late_spikes is None:
                self._late_spikes = np.zeros(self._plan.network.size, np.int32)
            late = neuron[np.searchsorted(step, self.end - self._window) :]
            np.add.at(self._late_spikes, late, np.int32(1))

    def end_trial(self, step: int) -> None:
        self._judge(step)
        self._in_pause = 0

    def end_pause(self, step: int) -> None:
        self._judge(step)
        self.has_levelled |= self.verdict is None and 2 * self._in_pause > self._in_last_pause
        self._in_pause, self._in_last_pause = 0, self._in_pause

    def sustained_by(self) -> SustainedBy | None:
        """Returns the cells that fired in the last window."""
        if not self.verdict or self._late_spikes is None:
            return None
        plan = self._plan
        cells = np.flatnonzero(self._late_spikes).astype(np.int32)
        spikes = self._late_spikes[cells]
        return {
            "kind": "loop" if len(cells) < LOOP_CELLS else "storm",
            "cells": len(cells),
            "driven_cells": int(np.isin(cells, plan.network.driven).sum()),
            "rate": round(
                float(spikes.mean()) * 1000 / self._window / plan.experiment.parameters.dt, 2
            ),
            "types": _leading_types(plan.connectome.annotations["type"], cells, spikes),
        }

    def _judge(self, step: int) -> None:
        if self.verdict is None and step - self._silent_since >= self.pause:
            self.verdict = False
        elif self.verdict is None and step >= self.end:
            self.verdict = True


def _leading_types(types: pa.ChunkedArray, cells: Ints, spikes: Any) -> list[TypeShare]:
    codes, labels = coded(types.take(to_arrow(cells)))
    totals, sizes = (
        np.bincount(codes, each, len(labels))[: len(labels)] for each in (spikes, None)
    )
    return [
        {
            "type": labels[code],
            "share": round(float(totals[code] / spikes.sum()), 4),
            "cells": int(sizes[code]),
        }
        for code in np.argsort(-totals, kind="stable")[:5]
    ]
