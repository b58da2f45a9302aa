"""Which groups of neurons a figure shows."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints, Longs
from drosim.connectome.grouping import By, Grouping
from drosim.results.run_data import RunData
from drosim.results.time_courses import Rows

STIMULATED = 1
SILENCED = 2  # the bits of a role
ROLE_NAMES = ("responding", "stimulated", "silenced", "stimulated, silenced")


class Ranking:
    """A run's groups by their response.

    `order` has the groups that fired, as in the report's table: the strongest types first.

    Stimulated and silenced cells are groups of their own.
    """

    def __init__(self, run: RunData, chosen: Ints, by: By | None, stretch: tuple[int, int]) -> None:
        self._shown = run.shown
        self._name: Callable[[int], str]
        if by is None or by == "type":
            whole = run.responses.groups.group
            self._name = run.responses.groups.name
            is_named = run.responses.groups.is_typed[whole]
        else:
            grouping = Grouping(run.neurons, by)
            whole = grouping.group
            is_named = grouping.is_complete
            self._name = lambda group: grouping.names(np.array([group]))[0]
        roles = STIMULATED * run.protocol.stimulated + SILENCED * run.protocol.silenced
        self._keys, group, self.sizes = np.unique(
            (4 * whole + roles)[chosen], return_inverse=True, return_counts=True
        )
        self.roles = self._keys % 4
        self.is_graded = np.bincount(group, run.protocol.graded[chosen]) > 0
        self._group = np.full(len(run.ids), len(self.sizes))
        self._group[chosen] = group
        hz = response = run.activity.mean_rates(stretch)
        if run.responses.baseline:
            response = run.responses.change
        fired, named, strength = (np.bincount(group, v[chosen]) for v in (hz, is_named, response))
        # At rest, chance alone moves a single cell further than inhibition can.
        is_found = run.responses.verdicts[run.responses.groups.group] != 0
        found = np.bincount(group, is_found[chosen])
        fired += found
        order = np.lexsort((-np.abs(strength) / self.sizes, named == 0, found == 0))
        self.order: Longs = order[fired[order] > 0]

    def of_role(self, is_stimulated: bool) -> Longs:
        return np.compress(self.roles[self.order] % 2 == is_stimulated, self.order)

    def rows(self, groups: Longs) -> Rows:
        place = np.full(len(self.sizes) + 1, len(groups))
        place[groups] = np.arange(len(groups))
        names = [self._shown(self._name(key // 4)) for key in self._keys[groups].tolist()]
        return Rows(place[self._group], self.sizes[groups], pa.table({}), names)
