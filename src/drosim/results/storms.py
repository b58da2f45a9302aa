"""Notices a storm: 100 ms in which the undriven neurons average more than a threshold rate."""

import numpy as np

from drosim.base.arrays import Ints
from drosim.base.units import to_steps

WINDOW_MS = 100


class StormWatch:
    def __init__(self, size: int, driven: Ints, dt: float, threshold_hz: float) -> None:
        self.onset_ms: float | None = None
        self._undriven = np.ones(size, bool)
        self._undriven[driven] = False
        self._dt = dt
        self._window = max(1, to_steps(WINDOW_MS, dt))
        self._most = int(threshold_hz * (size - len(driven)) * self._window * dt / 1000 + 1e-9)
        self._recent = np.empty(0, np.int32)

    def add(self, step: Ints, neuron: Ints) -> None:
        """Take the next spikes of the trial."""
        if self.onset_ms is not None or not len(step):
            return
        recent = np.concatenate([self._recent, step[self._undriven[neuron]]])
        # A window has too many if a spike and the one `most` before it both lie in it.
        last = recent[self._most :]
        crowded = last[last - recent[: len(last)] < self._window]
        if len(crowded):
            self.onset_ms = round(max(0, int(crowded[0]) + 1 - self._window) * self._dt, 9)
        self._recent = recent[np.searchsorted(recent, step[-1] - self._window) :]
