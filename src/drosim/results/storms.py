"""Notices a storm: 100 ms in which the undriven neurons average more than a threshold rate."""

from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints
from drosim.base.units import to_steps
from drosim.connectome.annotations import coded

WINDOW_MS = 100
STORM_ADVICE = (
    "Rates in a storm reflect the network's own runaway activity more than the stimulus. Try a "
    "lower w_syn under [model]: `drosim calibrate` finds the largest at which activity dies out."
)


class StormWatch:
    def __init__(self, size: int, driven: Ints, dt: float, threshold_hz: float) -> None:
        self.onset_ms: float | None = None
        self._undriven = np.ones(size, bool)
        self._undriven[driven] = False
        self._dt = dt
        self._window = max(1, to_steps(WINDOW_MS, dt))
        self._most = int(threshold_hz * (size - len(driven)) * self._window * dt / 1000 + 1e-9)
        # The steps and neurons of the undriven spikes in the last window, or in the storm's first.
        self.recent = np.empty((2, 0), np.int32)

    def add(self, step: Ints, neuron: Ints) -> None:
        """Take the next spikes of the trial."""
        if self.onset_ms is not None or not len(step):
            return
        undriven = self._undriven[neuron]
        self.recent = np.hstack([self.recent, [step[undriven], neuron[undriven]]])
        recent = self.recent[0]
        # A window has too many if a spike and the one `most` before it both lie in it.
        last = recent[self._most :]
        crowded = last[last - recent[: len(last)] < self._window]
        stop = int(crowded[0] if len(crowded) else step[-1]) + 1
        if len(crowded):
            self.onset_ms = round(max(0, stop - self._window) * self._dt, 9)
        kept = slice(*np.searchsorted(recent, [stop - self._window, stop]))
        self.recent = self.recent[:, kept]

    def leading_types(self, types: pa.ChunkedArray) -> list[dict[str, Any]]:
        """Those with the most spikes in the storm's first window, and their shares of them."""
        if self.onset_ms is None:
            return []
        codes, labels = coded(types)
        spikes = np.bincount(codes[self.recent[1]], minlength=len(labels))[: len(labels)]
        return [
            {"type": labels[code], "share": round(int(spikes[code]) / self.recent.shape[1], 4)}
            for code in np.argsort(-spikes, kind="stable")[:5]
            if spikes[code]
        ]


def describe_types(leading: list[dict[str, Any]]) -> str:
    """A sentence, led by a space; or nothing."""
    named = ", ".join(f"{entry['type']} ({entry['share']:.1%})" for entry in leading)
    return f" At its onset the types with the most spikes were {named}." if named else ""
