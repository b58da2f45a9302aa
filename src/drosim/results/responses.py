"""Who responded in a run: by type, with driven and silenced cells apart from the rest."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints, Mask, to_numpy
from drosim.connectome.annotations import coded
from drosim.results.rates import Tally

ROLES = ("", "driven", "silenced (output cut)", "driven, silenced (output cut)")


class TypeGroups:
    """An untyped neuron stands alone, under its ID."""

    def __init__(self, neurons: pa.Table, driven: Mask, silenced: Mask) -> None:
        codes, self._types = coded(neurons["type"])
        self._ids = to_numpy(neurons["id"])
        owner = np.where(codes < len(self._types), codes, len(self._types) + np.arange(len(codes)))
        self._keys, self.group, self.sizes = np.unique(
            len(ROLES) * owner + driven + 2 * silenced, return_inverse=True, return_counts=True
        )
        self.roles = self._keys % len(ROLES)

    def name_and_role(self, index: int) -> tuple[str, str]:
        code, typed = int(self._keys[index]) // len(ROLES), len(self._types)
        name = self._types[code] if code < typed else str(self._ids[code - typed])
        return name, ROLES[self.roles[index]]


def responses(
    neurons: pa.Table,
    driven: Mask,
    silenced: Mask,
    trials: Iterable[tuple[Ints, Ints]],
    record: dict[str, Any],
    onset: int,
) -> list[dict[str, Any]]:
    """A row for each group that fired, highest rate first.

    `latency` is the median, over the trials in which it fired, of the ms from step `onset` to the
    group's first spike from then on.
    """
    by_type = TypeGroups(neurons, driven, silenced)
    group, sizes, count = by_type.group, by_type.sizes, len(by_type.sizes)
    tally, fired, firsts = Tally(count), np.zeros(len(group), bool), []
    for step, neuron in trials:
        tally.add(np.bincount(group[neuron], minlength=count))
        fired[neuron] = True
        first, later = (
            np.full(count, np.iinfo(np.int32).max, np.int32),
            np.searchsorted(step, onset),
        )
        np.minimum.at(first, group[neuron[later:]], step[later:])
        firsts.append(np.stack([groups := np.flatnonzero(first < record["steps"]), first[groups]]))
    dt = record["experiment"]["model"]["dt"]
    rate, spread = tally.rates(sizes * record["steps"] * dt / 1000)
    whose, when = np.hstack(firsts)
    latency = (_medians(whose, when, count) - onset) * dt
    active = np.bincount(group, fired)
    rows = []
    for index in np.argsort(-rate, kind="stable")[: np.count_nonzero(rate)].tolist():
        name, role = by_type.name_and_role(index)
        numbers = {"rate": rate[index], "rate_sd": spread[index], "latency": latency[index]}
        rows.append(
            {
                "type": name,
                "role": role,
                "n_neurons": int(sizes[index]),
                "n_active": int(active[index]),
                **{name: None if np.isnan(x) else float(x) for name, x in numbers.items()},
            }
        )
    return rows


def _medians(group: Any, values: Any, groups: int) -> Any:
    ordered, counts = values[np.lexsort((values, group))], np.bincount(group, minlength=groups)
    starts, medians, has = np.cumsum(counts) - counts, np.full(groups, np.nan), counts > 0
    medians[has] = (
        ordered[(starts + (counts - 1) // 2)[has]] + ordered[(starts + counts // 2)[has]]
    ) / 2
    return medians
