"""The tables of scores: the model's for each set and group, beside the baselines."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.score.agreement import (
    area_interval,
    area_under_roc,
    ceiling_of,
    correlation,
    correlation_interval,
    error,
    error_interval,
    is_clearly_smaller,
)
from drosim.analysis.kinds.score.matched import Matched
from drosim.analysis.kinds.score.targets import Targets
from drosim.base.arrays import Doubles, Longs, Mask, Row

_HALVINGS = 20
_BASELINES = ("control", "input")  # which every table has columns for
_OF_YES_OR_NO = ("hits", "yes", "false_alarms", "no", "auc", "auc_low", "auc_high")


class Predicted(NamedTuple):
    """One predictor's values, by target."""

    scaled: Matched  # for the error
    comparable: Matched  # for r
    ranking: Doubles  # for the area under the ROC
    factors: Doubles

    @classmethod
    def of(cls, targets: Targets, raw: Matched, ranking: Doubles) -> "Predicted":
        given = raw._replace(predicted=np.nan_to_num(raw.predicted))
        factors = targets.factors(given)
        return cls(raw.times(factors), targets.comparable(given), ranking, factors)


class Scorer:
    def __init__(
        self,
        targets: Targets,
        model: Predicted,
        baselines: Mapping[str, Predicted],
        has_fired: Mask,
    ) -> None:
        self._targets = targets
        self._model = model
        self._baselines = baselines
        self.is_silent = np.bincount(targets.group, has_fired) == 0  # by group

    def of_sets(self, splits: list[tuple[str, Mask]]) -> list[Row]:
        """Returns a row for each set and split. In a median, an undefined r counts as 0."""
        targets = self._targets
        rows = list[Row]()
        for number, members in enumerate(_members(targets.set)):
            for split, chosen in splits:
                if not len(own := members[chosen[members]]):
                    continue
                groups = [own[places] for places in _members(targets.group[own])]
                each = [
                    correlation(self._model.comparable.take(group))
                    for group in groups
                    if targets.sizes[group].sum() > 2
                ]
                rows.append(
                    {
                        "set": targets.sets[number],
                        "split": split,
                        **self._scores(own, members),
                        "groups": len(groups),
                        "silent_groups": int(self.is_silent[np.unique(targets.group[own])].sum()),
                        "median_group_r": float(np.median(np.nan_to_num(each))) if each else np.nan,
                    }
                )
        return rows

    def of_groups(self, splits: list[tuple[str, Mask]]) -> list[Row]:
        targets = self._targets
        return [
            {
                "set": targets.sets[number],
                "neurons": name,
                "split": split,
                **self._scores(members[chosen[members]], members),
                "silent": bool(is_silent),
            }
            for (number, name), members, is_silent in zip(
                targets.groups, _members(targets.group), self.is_silent, strict=True
            )
            for split, chosen in splits
            if chosen[members].any()
        ]

    def _scores(self, own: Longs, family: Longs) -> Row:
        """Returns the scores of some targets. The fitted ones of their `family` give the mean."""
        targets = self._targets
        model = self._model
        measured = targets.measured[own]
        condition = np.unique(targets.condition[own], return_inverse=True)[1]
        row: dict[str, float | bool | None] = {
            "n": int(targets.sizes[own].sum()),
            "conditions": int(condition.max()) + 1,
        }
        if targets.is_yes_or_no.any():
            row |= dict.fromkeys(_OF_YES_OR_NO, np.nan)
        row |= self._figures(own, model)
        deviations = self._within_groups(own, model.comparable.take(own))
        scaled = model.scaled.take(own)
        means = max(1, len(np.unique(targets.group[own][targets.scale[own] == "each"])))
        row["r_low"], row["r_high"] = correlation_interval(deviations, condition, means)
        row["rmse_low"], row["rmse_high"] = error_interval(scaled, condition)
        if targets.is_yes_or_no[own].all():
            was_yes = measured >= 0.5
            row["auc_low"], row["auc_high"] = area_interval(was_yes, model.ranking[own], condition)
            row |= {"yes": int(was_yes.sum()), "no": int((~was_yes).sum())}
        names = (
            "r",
            "rmse",
            *(("auc", "hits", "false_alarms") if targets.is_yes_or_no.any() else ()),
        )
        for name in dict.fromkeys((*_BASELINES, *self._baselines)):
            figures = self._figures(own, self._baselines[name]) if name in self._baselines else {}
            row |= {f"{name}_{figure}": figures.get(figure, np.nan) for figure in names}
        mean = targets.fitted_means(family)[np.searchsorted(family, own)]
        row["mean_rmse"] = error(scaled.against(mean))
        is_better = is_clearly_smaller(scaled, scaled.against(mean), condition)
        row["beats_mean"] = None if np.isnan(mean).any() else is_better
        row["ceiling_r"], row["ceiling_rmse"] = self._ceiling(own)
        return row

    def _figures(self, own: Longs, predicted: Predicted) -> dict[str, float]:
        scaled = predicted.scaled.take(own)
        if np.isnan(scaled.predicted).any():
            return {}
        deviations = self._within_groups(own, predicted.comparable.take(own))
        figures = {"r": correlation(deviations), "rmse": error(scaled)}
        if self._targets.is_yes_or_no[own].all():
            was_yes = scaled.measured >= 0.5
            says_yes = scaled.predicted > 0
            figures["auc"] = area_under_roc(was_yes, predicted.ranking[own])
            figures["hits"] = int((was_yes & says_yes).sum())
            figures["false_alarms"] = int((~was_yes & says_yes).sum())
        return figures

    def _within_groups(self, own: Longs, pairs: Matched) -> Matched:
        """Returns the values less their group's mean, where each group has a factor of its own.

        Such factors match the groups' levels whatever the model says, so those must not count in r.
        """
        if not (has_own_factor := self._targets.scale[own] == "each").any():
            return pairs
        group = np.unique(
            np.where(has_own_factor, self._targets.group[own], -1), return_inverse=True
        )[1]

        def less_mean(values: Doubles) -> Doubles:
            means = np.bincount(group, values * pairs.sizes) / np.bincount(group, pairs.sizes)
            deviations = values - means[group]
            return np.where(np.abs(deviations) > 1e-12 * np.abs(values), deviations, 0)

        return pairs._replace(
            measured=less_mean(pairs.measured), predicted=less_mean(pairs.predicted)
        )

    def _ceiling(self, own: Longs) -> tuple[float, float]:
        """Returns the r and the error that a perfect model would have, given how repeats differ."""
        correlations = []
        errors = []
        for halves in self._halves:
            both = own[~np.isnan(halves.measured[own] + halves.predicted[own])]
            if halves.sizes[both].sum() > 1:
                errors.append(error(halves.take(both)) / 2)
                r = correlation(self._within_groups(both, halves.take(both)))
                correlations += [] if np.isnan(r) else [r]
        return (
            ceiling_of(float(np.mean(correlations))) if correlations else np.nan,
            float(np.mean(errors)) if errors else np.nan,
        )

    @functools.cached_property
    def _halves(self) -> list[Matched]:
        """Each target's mean in two halves of the repeats, for several seeded halvings."""
        targets = self._targets
        if targets.rows.max() == 1:
            return []
        random = np.random.default_rng(0)
        repeats = targets.row_repeats
        set_of_repeat = np.zeros(repeats.max() + 1, np.int64)
        set_of_repeat[repeats] = targets.set[targets.of_rows]
        sides = np.zeros((_HALVINGS, len(repeats)), np.int64)
        halves = np.zeros((_HALVINGS, len(Matched._fields), len(targets)))
        for number in range(_HALVINGS):
            side = np.argsort(np.lexsort((random.random(len(set_of_repeat)), set_of_repeat))) % 2
            sides[number] = side[repeats]
            places = 2 * targets.of_rows + side[repeats]
            size = 2 * len(targets)
            counts = np.bincount(places, minlength=size)
            means = np.bincount(places, targets.row_values, size) / np.where(counts, counts, np.nan)
            halves[number] = Matched.of_values(*means.reshape(-1, 2).T)
        for target, rows in targets.rows_of_traces.items():
            traces = targets.repeats_of(target)
            members = np.array([sides[:, rows], 1 - sides[:, rows]], np.float64)
            present = members @ ~np.isnan(traces)
            means = members @ np.nan_to_num(traces) / np.where(present, present, np.nan)
            halves[:, :, target] = Matched.of_trace(*means).T
        return [Matched(*each) for each in halves]


def _members(codes: Longs) -> list[Longs]:
    """Returns the places of each distinct code, in ascending order of codes."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
