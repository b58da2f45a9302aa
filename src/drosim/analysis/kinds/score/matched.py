"""Measured and predicted values side by side, with each trace summed up in a few numbers."""

from typing import NamedTuple

import numpy as np

from drosim.base.arrays import Doubles, Longs


class Matched(NamedTuple):
    """An item for each target. A single measurement has a size of 1, and its three sums are 0.

    Every score follows from these, so scores need no array with an item for each frame.
    """

    measured: Doubles  # the mean over its frames
    predicted: Doubles
    sizes: Doubles
    # Over its frames, the sums of the products of deviations from those means.
    measured_squares: Doubles
    predicted_squares: Doubles
    products: Doubles

    @classmethod
    def of_values(cls, measured: Doubles, predicted: Doubles) -> "Matched":
        return cls(measured, predicted, np.ones(len(measured)), *np.zeros((3, len(measured))))

    @staticmethod
    def of_trace(measured: Doubles, predicted: Doubles) -> Doubles:
        """Returns the six numbers of one trace. Its frames, along the last axis, may be NaN."""
        is_there = ~np.isnan(measured + predicted)
        size = is_there.sum(axis=-1)
        means, deviations = [], []
        for values in (measured, predicted):
            mean = np.sum(values, axis=-1, where=is_there) / np.where(size, size, np.nan)
            means.append(mean)
            deviations.append(np.where(is_there, values - mean[..., np.newaxis], 0))
        x, y = deviations
        return np.array([*means, size, *(each.sum(axis=-1) for each in (x * x, y * y, x * y))])

    def take(self, places: Longs) -> "Matched":
        return Matched(*(each[places] for each in self))

    def times(self, factors: Doubles) -> "Matched":
        """Returns them with each prediction multiplied."""
        return self._replace(
            predicted=self.predicted * factors,
            predicted_squares=self.predicted_squares * factors**2,
            products=self.products * factors,
        )

    def against(self, levels: Doubles) -> "Matched":
        """Returns them with a flat prediction for each target."""
        nothing = np.zeros(len(levels))
        return self._replace(predicted=levels, predicted_squares=nothing, products=nothing)

    def squared_errors(self) -> Doubles:
        within = np.maximum(self.measured_squares - 2 * self.products + self.predicted_squares, 0)
        errors: Doubles = self.sizes * (self.measured - self.predicted) ** 2 + within
        return errors

    def sums(self, measured_zero: float = 0, predicted_zero: float = 0) -> Doubles:
        """Returns each target's sums of 1, x, y, x², y² and xy, where y is predicted."""
        x = self.measured - measured_zero
        y = self.predicted - predicted_zero
        sums = self.sizes * np.array([np.ones(len(x)), x, y, x * x, y * y, x * y])
        sums[3:] += self[3:]
        return sums
