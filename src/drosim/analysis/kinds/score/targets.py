"""Recordings with their repeats averaged: the values that the model is to predict."""

import collections
import functools
from typing import Any

import numpy as np

from drosim.analysis.kinds.score.recordings import Recordings
from drosim.analysis.kinds.score.subjects import Subject, numbered
from drosim.base.arrays import Doubles, Longs, Mask
from drosim.base.errors import InputError
from drosim.base.words import counted
from drosim.results.measures.yes_or_no import YesOrNo

_HOLD_OUT_STREAM = 21


class Targets:
    """The arrays have an item for each, but for those that say "rows"."""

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

    def __len__(self) -> int:
        return len(self.subjects)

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

    def comparable(self, raw: Doubles) -> Doubles:
        """Returns predictions for r, at their recordings' size but with no sign or slope fitted."""
        factors = np.ones(len(self))
        for kind, codes in (("all", self.set), ("each", self.group)):
            wanted, has = (np.bincount(codes, each**2)[codes] for each in (self.measured, raw))
            own = (self.scale == kind) & (has > 0)
            factors[own] = np.sqrt(wanted[own] / has[own])
        return raw * factors

    def scaled(self, raw: Doubles) -> Doubles:
        """Returns the predictions times the least-squares factor of each set, or of each group.

        Only fitted rows set it.
        """
        if (self.scale == "none").all():
            return raw
        used = ~self.held_out & (self.scale != "none")
        terms = np.where(used, self.weights * raw * np.array([self.measured, raw]), 0)

        def factors(codes: Longs, otherwise: Any) -> Any:
            above, below = (np.bincount(codes, each)[codes] for each in terms)
            return np.where(
                below > 0, np.maximum(above, 0) / np.where(below > 0, below, 1), otherwise
            )

        shared = factors(self.set, 1.0)
        chosen = np.select(
            [self.scale == "all", self.scale == "each"], [shared, factors(self.group, shared)], 1.0
        )
        scaled: Doubles = raw * chosen
        return scaled

    def fitted_means(self, family: Longs) -> Doubles:
        """Returns the mean of their fitted ones for these targets; by group, with scale "each"."""
        is_fitted = ~self.held_out[family]
        measured = self.measured[family]
        if not is_fitted.any():
            return np.full(len(family), np.nan)
        group = np.unique(self.group[family], return_inverse=True)[1]
        counts = np.bincount(group, is_fitted)[group]
        own = np.bincount(group, measured * is_fitted)[group] / np.maximum(counts, 1)
        return np.where(
            (self.scale[family] == "each") & (counts > 0), own, measured[is_fitted].mean()
        )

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
