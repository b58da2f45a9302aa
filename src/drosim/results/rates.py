"""The mean and spread of spike counts over trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles


class Tally:
    """Sums spike counts trial by trial, so that no trial has to be kept."""

    def __init__(self, size: int) -> None:
        self.trials = 0
        self.spikes = np.zeros(size)
        self._squares = np.zeros(size)

    def add(self, fired: NDArray[Any], counts: NDArray[Any]) -> None:
        """Adds one trial: the distinct rows that fired, and their counts."""
        self.trials += 1
        self.spikes[fired] += counts
        self._squares[fired] += counts.astype(np.float64) ** 2

    def add_all(self, counts: Doubles) -> None:
        """Takes one trial, with a count for every row."""
        fired = np.flatnonzero(counts)
        self.add(fired, counts[fired])

    def rates(self, seconds: float | Doubles) -> tuple[Doubles, Doubles]:
        """Returns the mean Hz and its sample standard deviation, which is NaN after one trial."""
        mean = self.spikes / self.trials
        if self.trials == 1:
            return mean / seconds, np.full(len(mean), np.nan)
        scatter = np.maximum(self.trials * self._squares - self.spikes**2, 0)
        return mean / seconds, np.sqrt(scatter / (self.trials * (self.trials - 1))) / seconds
