"""A screen of each two candidates together."""

from typing import Any

import numpy as np

from drosim.analysis.statistics import PairedSums, effect_columns, paired_test
from drosim.base import limits
from drosim.base.arrays import Arrays, Mask
from drosim.base.errors import InputError
from drosim.connectome.groups import Groups

_COLUMNS = {
    "effect": "interaction",
    "ci_low": "interaction_low",
    "ci_high": "interaction_high",
    "p": "interaction_p",
    "q": "interaction_q",
}


class Pairs:
    """The pairs of candidates in a screen.

    `groups` has the single candidates, and then the pairs.
    """

    def __init__(self, singles: Groups, shown_names: list[str]) -> None:
        self._singles = singles
        count = len(singles) * (len(singles) - 1) // 2
        if not 1 <= count <= limits.SCREEN_PAIRS:
            raise InputError(
                f"screen: these candidates make {count:,} pairs, and drosim takes from 1 to "
                f"{limits.SCREEN_PAIRS:,}. Choose them with --top or --among."
            )
        members = len(singles.members) * (len(singles) - 1)
        limits.refuse_above(limits.SCREEN_VALUES, members, "neurons in all pairs", "screen")
        self._first, self._second = np.triu_indices(len(singles), 1)
        pairs = list(zip(self._first.tolist(), self._second.tolist(), strict=True))
        sets = [*singles, *(np.union1d(singles[a], singles[b]) for a, b in pairs)]
        names = [*singles.names, *(f"{shown_names[a]} + {shown_names[b]}" for a, b in pairs)]
        self.groups = Groups(names, np.concatenate(sets), np.cumsum([0, *map(len, sets)]))

    def interactions(
        self, differences: Any, divisor: float, tested: Mask, copies: Mask, one_spike: float
    ) -> Arrays:
        """Returns a pair's effect less those of its two.

        `differences` is sparse, by group and trial.
        """
        singles = len(self._singles)
        names = np.array(self._singles.names, object)
        rest = (
            differences[singles:] - differences[self._first] - differences[self._second]
        ).tocoo()
        sums = PairedSums.zeros(*rest.shape)
        sums.add_differences(rest.row, rest.data)
        test = paired_test(sums, one_spike, tested[singles:], copies[singles:])
        found = effect_columns(test, np.zeros(len(test.mean)), test.mean, divisor)
        columns = {"first": names[self._first], "second": names[self._second]}
        columns |= {name: found[key] for key, name in _COLUMNS.items()}
        return {name: np.append(np.full(singles, np.nan), each) for name, each in columns.items()}
