"""Firing rates, with their mean and spread over trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles


class Tally:
    """Sums spike counts trial by trial, so that no trial has to be kept."""

    def __init__(self, size: int) -> None:
        self.trials = 0
        self.spikes = np.zeros(size, np.int64)
        self._squares = np.zeros(size)

    def add(self, counts: NDArray[Any]) -> None:
        self.trials += 1
        fired = np.flatnonzero(counts)
        self.spikes[fired] += counts[fired]
        self._squares[fired] += counts[fired].astype(np.float64) ** 2

    def rates(self, seconds: float | Doubles) -> tuple[Doubles, Doubles]:
        """Mean Hz and its sample standard deviation, which is NaN after one trial."""
        mean = self.spikes / self.trials
        if self.trials == 1:
            return mean / seconds, np.full(len(mean), np.nan)
        scatter = np.maximum(self.trials * self._squares - self.spikes.astype(np.float64) ** 2, 0)
        return mean / seconds, np.sqrt(scatter / (self.trials * (self.trials - 1))) / seconds
