"""The frames of a trace."""

from typing import NamedTuple

import numpy as np

from drosim.base.arrays import Doubles, Longs


class Frames(NamedTuple):
    """Evenly spaced stretches of time, in ms. Each lasts until the next begins."""

    first: float
    period: float
    size: int

    @property
    def stop(self) -> float:
        return self.first + self.size * self.period

    def starts(self) -> Doubles:
        return self.first + np.arange(self.size) * self.period

    def edges(self, dt: float) -> Longs:
        """Returns the step at which each begins, and that at which the last ends."""
        ms = np.append(self.starts(), self.stop)
        steps: Longs = np.floor(ms / dt + 0.5 + 1e-6).astype(np.int64)
        return steps
