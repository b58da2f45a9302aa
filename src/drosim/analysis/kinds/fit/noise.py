"""The ways in which the noise of recordings may be shared, and what each does to a fit."""

from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.fit.objective import Objective
from drosim.base.arrays import Doubles, Longs

_MOST_LEVERAGE = 0.9


class Structure(NamedTuple):
    """What one kind of noise does to the sum of the residuals times some slopes."""

    variance: Doubles
    freedom: float  # with which that is known


class Noise:
    """The noise that a fit's residuals show. Slopes are by value and fitted point, in `units`."""

    def __init__(
        self, objective: Objective, units: Doubles, residuals: Doubles, of_model: Doubles, rank: int
    ) -> None:
        """`of_model` is the model's own noise, by block of trials. `rank` values were fitted."""
        self._objective = objective
        self._units = units
        self._residuals = residuals * units
        self._of_model = of_model * units / np.sqrt(len(of_model) - 1)
        targets = objective.targets
        scaled = {
            (s, g if kind == "each" else -1)
            for s, g, kind in zip(targets.set, targets.group, targets.scale, strict=True)
            if kind != "none"
        }
        self.freedom = float(objective.shares.sum()) - rank - len(scaled)
        # A fly may have several rows of one measurement, such as its trials.
        pairs = np.unique(np.array([targets.of_rows, targets.row_repeats]), axis=1)
        self._flies_of_targets = np.bincount(pairs[0]) * ~targets.held_out
        self._repeated_rows = (self._flies_of_targets > 1)[targets.of_rows]
        # None where the recordings do not show how flies vary.
        self.flies = len(np.unique(targets.row_repeats[self._repeated_rows])) or None

    def structures(self, slopes: Doubles, inverse: Doubles) -> list[Structure]:
        """Returns each structure that the noise may have. `inverse` is that of the curvature."""
        objective = self._objective
        inflation = objective.shares.sum() / self.freedom
        alike = _structure((slopes * np.sqrt(objective.importance * inflation)).T, self.freedom)
        found = [alike, *self._shared_within(objective.target, slopes, inverse, 1)]
        found += self._like_the_model(slopes, inverse)
        if self.flies:
            found.append(self._between_repeats(slopes))
        elif objective.targets.rows_of_traces:
            # The traces of one condition were taken together, and no repeat shows what they share.
            condition = objective.targets.condition[objective.target]
            found += self._shared_within(condition, slopes, inverse, 0.5)
        return found

    def _shared_within(
        self, codes: Longs, slopes: Doubles, inverse: Doubles, power: float
    ) -> list[Structure]:
        """Returns the structure of noise that has its own size in each cluster of points.

        A fit takes up some of a cluster's noise, by its leverage. That is made up for, to a
        `power`.
        """
        cluster = np.unique(codes, return_inverse=True)[1]
        sums = np.array([np.bincount(cluster, own * self._residuals) for own in slopes])
        leverage = np.bincount(cluster, np.sum(slopes * (inverse @ slopes), axis=0))
        rows = (sums / (1 - np.clip(leverage, 0, _MOST_LEVERAGE)) ** power).T
        return [_structure(rows, min(self.freedom, len(rows) - 1))] if len(rows) > 1 else []

    def _like_the_model(self, slopes: Doubles, inverse: Doubles) -> list[Structure]:
        """Returns the structure of noise that is shaped like the model's.

        Cells that share their input vary together, in the fly as in the model's own trials.
        """
        objective = self._objective
        noise = self._of_model
        # The fit takes up some of any noise, so residuals are set against what it would leave.
        if not (left := np.sum((noise - noise @ slopes.T @ inverse @ slopes) ** 2)):
            return []
        ratio = np.sum(self._residuals**2) / left
        one_trial = objective.trials / objective.targets.rows.mean()
        condition = objective.targets.condition[objective.target]
        sums = [
            noise[:, own] @ slopes[:, own].T for own in condition == np.unique(condition)[:, None]
        ]
        # What is beyond the noise of one trial a row is the lab's own, and need not be shared.
        size = np.clip(ratio, 1 / len(noise), one_trial + 1 / len(noise))
        return [_structure(np.concatenate(sums) * np.sqrt(size), self.freedom)]

    def _between_repeats(self, slopes: Doubles) -> Structure:
        """Estimates the variation between flies from the repeats.

        A fly may differ from the others in all its rows at once, which residuals do not show.
        """
        objective = self._objective
        targets = objective.targets
        weights = np.zeros((len(targets.points), len(slopes)))
        weights[objective.is_fitted] = (slopes * self._units).T
        target = targets.of_rows[self._repeated_rows]
        repeats = targets.row_repeats[self._repeated_rows]
        sums = np.zeros((repeats.max() + 1, len(slopes)))
        np.add.at(sums, repeats, targets.deviations_times(weights)[self._repeated_rows])
        # Flies that never share a measurement are separate samples, each with a mean of its own.
        first_fly = np.full(len(targets), repeats.max())
        np.minimum.at(first_fly, target, repeats)
        samples = len(np.unique(first_fly[target]))
        most = int(self._flies_of_targets.max())
        return _structure(sums, max(len(np.unique(repeats)) - samples, most - 1))


def _structure(rows: Doubles, freedom: float) -> Structure:
    """Returns the structure whose variance is the sum of these rows' outer products."""
    return Structure(rows.T @ rows, freedom)
