"""Recordings with their repeats averaged: the values that the model is to predict."""

import collections
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.analysis.kinds.score.matched import Matched
from drosim.analysis.kinds.score.recordings import Recordings
from drosim.analysis.kinds.score.subjects import Subject, numbered
from drosim.base.arrays import Doubles, Longs, Mask
from drosim.base.errors import InputError
from drosim.base.words import counted
from drosim.results.measures.yes_or_no import YesOrNo

_HOLD_OUT_STREAM = 21


class Targets:
    """Single measurements and whole traces. A *point* is a single measurement, or one frame.

    The arrays have an item for each target, but for those that say "rows" or "points".
    """

    def __init__(self, recordings: Recordings) -> None:
        self.recordings = recordings
        self.of_rows, self.subjects = numbered(recordings.subjects)
        subjects = self.subjects
        self.rows = np.bincount(self.of_rows)
        self.row_values = np.array(recordings.values)
        self.measured = np.bincount(self.of_rows, self.row_values) / self.rows
        self.inputs = np.bincount(self.of_rows, recordings.inputs) / self.rows
        self.first_rows = np.unique(self.of_rows, return_index=True)[1]
        self.weights = np.array([subject.weight for subject in subjects])
        self.held_out = np.array([bool(subject.held_out) for subject in subjects])
        self.condition = numbered((s.condition, s.versus) for s in subjects)[0]  # until `identify`
        self.set, self.sets = numbered(_set_names(subjects))
        self.group, self.groups = numbered(
            zip(self.set.tolist(), (s.neurons for s in subjects), strict=True)
        )
        self.is_yes_or_no = np.array([isinstance(s.measure, YesOrNo) for s in subjects])
        self.scale = np.array([subject.scale for subject in subjects])
        self.rows_of_traces: dict[int, list[int]] = {}
        for row, trace in enumerate(recordings.traces):
            if trace:
                self.rows_of_traces.setdefault(int(self.of_rows[row]), []).append(row)
        self.sizes = np.ones(len(subjects), np.int64)  # in points
        self.frames_with_values: dict[int, Mask] = {}  # of each trace
        for target in self.rows_of_traces:
            self.frames_with_values[target] = np.isfinite(self.repeats_of(target)).sum(axis=0) > 0
            self.sizes[target] = self.frames_with_values[target].sum()
        self.first_points = np.append(0, np.cumsum(self.sizes))
        self.points = self.by_point(self.measured)
        for target, is_there in self.frames_with_values.items():
            mean = np.nanmean(self.repeats_of(target)[:, is_there], axis=0)
            self.points[self.points_of(target)] = mean
            self.measured[target] = mean.mean()
            (row, *others) = self.rows_of_traces[target]
            if (trace := recordings.traces[row]) and not others and is_there.all():
                # Its own copy can go, since a table may have millions of frames.
                recordings.traces[row] = trace._replace(values=self.points[self.points_of(target)])

    def __len__(self) -> int:
        return len(self.subjects)

    def points_of(self, target: int) -> slice:
        return slice(self.first_points[target], self.first_points[target + 1])

    def by_point(self, by_target: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_target, self.sizes)

    def repeats_of(self, target: int) -> Doubles:
        """Returns the recorded traces of a target, by repeat and frame."""
        traces = (self.recordings.traces[row] for row in self.rows_of_traces[target])
        return np.array([trace.values for trace in traces if trace])

    def pairs(self, predicted: Doubles) -> Matched:
        """Returns the recordings beside a prediction for each point."""
        columns = np.array(Matched.of_values(self.measured, predicted[self.first_points[:-1]]))
        for target in self.rows_of_traces:
            own = self.points_of(target)
            columns[:, target] = Matched.of_trace(self.points[own], predicted[own])
        return Matched(*columns)

    @functools.cached_property
    def row_repeats(self) -> Longs:
        """Each row's repeat.

        Without a name, a row's repeat is its place among the rows of its target.
        """
        seen = collections.Counter[int]()
        names = list[Any]()
        for target, name in zip(self.of_rows.tolist(), self.recordings.repeats, strict=True):
            seen[target] += 1
            names.append((self.set[target], name or seen[target]))
        return numbered(names)[0]

    def identify(self, own: Longs, other: Longs) -> None:
        """Takes each target's experiment, and the one it is set against, as codes of what they do.

        A condition is then one thing, however a table writes it and in whichever order of a pair.
        """
        pairs = zip(np.minimum(own, other).tolist(), np.maximum(own, other).tolist(), strict=True)
        self.condition = numbered(pairs)[0]

    def hold_out(self, share: float, seed: int) -> None:
        """Holds out a seeded share of the conditions of each set whose table does not say which."""
        is_open = np.array([subject.held_out is None for subject in self.subjects])
        is_fixed = np.isin(self.condition, self.condition[~is_open & ~self.held_out])
        self.held_out |= (
            is_open & ~is_fixed & np.isin(self.condition, self.condition[self.held_out])
        )
        draws = np.random.PCG64([seed, _HOLD_OUT_STREAM]).random_raw(self.condition.max() + 1)
        for number in np.unique(self.set[is_open]):
            own = is_open & (self.set == number)
            conditions = np.unique(self.condition[own])
            if len(conditions) < 2:
                raise InputError(
                    "These recordings have one condition, so none can be held out. Mark some rows "
                    "in a column held_out."
                )
            count = np.clip(round(share * len(conditions)), 1, len(conditions) - 1)
            # Those that another set has held out count, or the shares would add up.
            lacking = max(0, count - len(np.unique(self.condition[own & self.held_out])))
            free = np.unique(self.condition[own & ~is_fixed & ~self.held_out])
            chosen = free[np.argsort(draws[free], kind="stable")[:lacking]]
            self.held_out |= is_open & np.isin(self.condition, chosen)

    def on_leaks(self) -> list[str]:
        """Returns a warning if a table holds out measurements that are fitted too."""
        what = ((s.neurons, s.measure, s.start, s.stop) for s in self.subjects)
        same = numbered(zip(self.condition.tolist(), what, strict=True))[0]
        if not (count := len(np.intersect1d(same[self.held_out], same[~self.held_out]))):
            return []
        return [
            f"{counted(count, 'held-out measurement')} of the same cells in the same condition is "
            "fitted too, so the held-out score does not show that the model predicts new "
            "conditions. Hold out all rows of a condition."
        ]

    def comparable(self, raw: Matched) -> Matched:
        """Returns predictions for r, at their recordings' size but with no sign or slope fitted."""
        factors = np.ones(len(self))
        for kind, codes in (("all", self.set), ("each", self.group)):
            wanted, has = (np.bincount(codes, squares)[codes] for squares in raw.sums()[3:5])
            own = (self.scale == kind) & (has > 0)
            factors[own] = np.sqrt(wanted[own] / has[own])
        return raw.times(factors)

    def factors(self, raw: Matched, is_shared: bool = False) -> Doubles:
        """Returns the least-squares factor of each target's set, or of its group.

        Only fitted rows set it. If it `is_shared`, it is the set's in any case.
        """
        used = ~self.held_out & (self.scale != "none")
        terms = np.where(used, self.weights * raw.sums()[[5, 4]], 0)

        def factors(codes: Longs, otherwise: Any) -> Any:
            above, below = (np.bincount(codes, each)[codes] for each in terms)
            return np.where(
                below > 0, np.maximum(above, 0) / np.where(below > 0, below, 1), otherwise
            )

        shared = factors(self.set, 1.0)
        own = shared if is_shared else factors(self.group, shared)
        chosen: Doubles = np.select([self.scale == "all", self.scale == "each"], [shared, own], 1.0)
        return chosen

    def scaled(self, raw: Doubles) -> Doubles:
        """Returns the prediction for each point, times its factor."""
        if (self.scale == "none").all():
            return raw
        scaled: Doubles = raw * self.by_point(self.factors(self.pairs(raw)))
        return scaled

    def fitted_means(self, family: Longs) -> Doubles:
        """Returns the mean of their fitted ones for these targets; by group, with scale "each"."""
        points = self.sizes[family] * ~self.held_out[family]
        measured = self.measured[family]
        if not points.any():
            return np.full(len(family), np.nan)
        group = np.unique(self.group[family], return_inverse=True)[1]
        counts = np.bincount(group, points)[group]
        own = np.bincount(group, measured * points)[group] / np.maximum(counts, 1)
        of_all = np.average(measured, weights=points)
        return np.where((self.scale[family] == "each") & (counts > 0), own, of_all)

    def deviations_times(self, weights: Doubles) -> Doubles:
        """Returns, for each row, the sum of its deviations from its target times some weights.

        `weights` are by point, and then by anything. A deviation is scaled so that the squares of
        a point's add up to the variance of its mean.
        """
        count = self.rows[self.of_rows]
        deviations = self.row_values - self.measured[self.of_rows]
        deviations /= np.sqrt(np.maximum(count * (count - 1), 1))
        sums: Doubles = deviations[:, np.newaxis] * weights[self.first_points[self.of_rows]]
        for target, rows in self.rows_of_traces.items():
            own = self.points_of(target)
            repeats = self.repeats_of(target)[:, self.frames_with_values[target]]
            count = (~np.isnan(repeats)).sum(axis=0)
            deviations = (repeats - self.points[own]) / np.sqrt(np.maximum(count * (count - 1), 1))
            sums[rows] = np.nan_to_num(deviations) @ weights[own]
        return sums

    def splits(self) -> list[tuple[str, Mask]]:
        both = ("fitted", ~self.held_out), ("held_out", self.held_out)
        return [(name, members) for name, members in both if members.any()]


def _set_names(subjects: list[Subject]) -> list[str]:
    """Returns the name of each subject's set.

    Values in different units are never scored together.
    """
    kinds = [(s.set, "correlation" if s.versus else s.measure.name) for s in subjects]
    count = collections.Counter(name for name, _ in set(kinds))
    return [name if count[name] == 1 else f"{name}: {kind}".lstrip(": ") for name, kind in kinds]
