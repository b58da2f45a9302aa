"""`drosim.paths`: the strongest routes through the wiring."""

import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from drosim.base import limits
from drosim.base.arrays import Doubles, Ints, Longs, Mask, marking
from drosim.base.errors import warn
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import Connectome, Selection, select_indices, to_frame
from drosim.connectome.grouping import By, Grouping
from drosim.connectome.loading import opened
from drosim.inputs.fields import Fields
from drosim.queries.partners import least_of

if TYPE_CHECKING:
    import pandas as pd

_BEAM = 1000  # beginnings that are followed at each hop, besides `top`
_SCHEMA = pa.schema(
    {
        "path": pa.string(),
        "hops": pa.int64(),
        "strength": pa.float64(),
        "sign": pa.int64(),
        "synapses": pa.list_(pa.int64()),
        "nodes": pa.list_(pa.string()),
    }
)


class _Beginnings(NamedTuple):
    """Paths so far, and what each brings to every neuron of its last group."""

    groups: Longs  # a row for each path
    path: Longs
    neuron: Ints
    amount: Doubles

    def strongest(self, worth: Doubles, count: int) -> tuple["_Beginnings", Doubles]:
        """Keeps the strongest beginnings, by what a unit in each neuron is worth."""
        totals: Any = np.bincount(self.path, self.amount * worth[self.neuron], len(self.groups))
        best = np.argsort(-totals, kind="stable")[: min(count, np.count_nonzero(totals))]
        place = np.full(len(totals), -1)
        place[best] = np.arange(len(best))
        kept = (place[self.path] >= 0) & (worth[self.neuron] > 0)
        parts = place[self.path[kept]], self.neuron[kept], self.amount[kept]
        return _Beginnings(self.groups[best], *parts), totals[best]


@explaining_keywords()
def paths(
    connectome: Connectome | str,
    source: Selection,
    target: Selection,
    *,
    by: By = "type",
    hops: int = 3,
    top: int = 10,
    min_synapses: int = 1,
) -> "pd.DataFrame":
    """Find the strongest routes from some neurons to others, from the wiring alone.

    A chain of neurons has the product of each connection's share of its target's input synapses. A
    path's strength is the sum over its chains, as a mean over the target's neurons.

    Args:
        connectome: A `Connectome`, or its name in the store.
        source: Where they start: a selector, or a list of IDs.
        target: Where they end, likewise.
        by: The columns that group the neurons, such as "type", "type,side" or "id".
        hops: The most connections in one path.
        top: How many paths to give.
        min_synapses: Leave out connections with fewer synapses than this.

    Returns:
        A row for each `path`, with its `hops`, `strength` and `sign`, and lists of its `synapses`
        and `nodes`.

    Examples:
        >>> len(drosim.paths("flywire", "sugar", "MN9", hops=4, top=3))
        3
    """
    fly = opened(connectome)
    return to_frame(path_table(fly, source, target, by, hops, top, min_synapses), fly.synthetic)


def path_table(
    fly: Connectome, source: Selection, target: Selection, by: By, hops: int, top: int, least: int
) -> pa.Table:
    asked = Fields({"hops": hops, "top": top}, "paths", ["hops", "top"])
    hops = asked.integer("hops", 3, 1, limits.HOPS)
    top = asked.integer("top", 10, 1, limits.PATHS)
    ends = (marking(fly.n_neurons, select_indices(fly.selecting, n)) for n in (source, target))
    search = _Search(fly, Grouping(fly.annotations, by), least_of(least), *ends)
    found = sorted(search.candidates(hops, top), key=lambda each: -each[0])[:top]
    if not found and search.has_repeats and by not in ("id", "neuron"):
        warn(
            "No path meets a group twice, and every chain that was found here does. To follow "
            "single neurons, give --by id."
        )
    return pa.Table.from_pylist([search.row(*each) for each in found], _SCHEMA)


class _Search:
    def __init__(
        self, fly: Connectome, grouping: Grouping, least: int, is_source: Mask, is_target: Mask
    ) -> None:
        self._grouping = grouping
        self._sign = fly.graph.sign
        self._is_source = is_source
        self._is_target = is_target
        self._is_between = ~(is_source | is_target)
        self.has_repeats = False  # a chain was left out because it met a group twice
        self._matrix = fly.graph.matrix(least)
        self._share = 1 / np.maximum(np.ones(fly.n_neurons) @ self._matrix, 1)  # of one synapse
        # A neuron without a label stands alone, or all such would be the hub of every path.
        alone = len(grouping) + np.arange(fly.n_neurons)
        self._group = np.where(grouping.is_complete, grouping.group, alone)
        self._by_id = Grouping(fly.annotations, "id")

    def candidates(self, hops: int, top: int) -> list[tuple[float, Longs]]:
        """Returns the routes that may be the strongest.

        A beginning is ranked by all the ways in which it could end, which bounds the best.
        """
        arrival = self._is_target / self._is_target.sum()
        ahead = [np.zeros(len(arrival))]  # by the hops that are left
        for _ in range(hops - 1):
            ahead.append(self._is_between * (self._matrix @ (self._share * (arrival + ahead[-1]))))
        cells = np.flatnonzero(self._is_source).astype(np.int32)
        groups, path = np.unique(self._group[cells], return_inverse=True)
        begun = _Beginnings(groups[:, np.newaxis], path, cells, np.ones(len(cells)))
        found: list[tuple[float, Longs]] = []
        if len(groups) > _BEAM:
            worth = self._matrix @ (self._share * (arrival + ahead[-1]))
            begun = begun.strongest(worth, _BEAM + top)[0]
        for worth in reversed(ahead):
            longer = self._extended(begun, arrival + worth > 0)
            is_new = (longer.groups[:, :-1] != longer.groups[:, -1:]).all(axis=1)
            is_repeat = ~is_new[longer.path]
            self.has_repeats |= bool((is_repeat & (longer.amount > 0)).any())
            longer.amount[is_repeat] = 0
            ended, strengths = longer.strongest(arrival, top)
            found += zip(strengths.tolist(), ended.groups, strict=True)
            begun = longer.strongest(worth, _BEAM + top)[0]
        return found

    def _extended(self, begun: _Beginnings, leads_on: Mask) -> _Beginnings:
        from scipy.sparse import csr_array

        places = begun.path.astype(np.int32), begun.neuron
        shape = len(begun.groups), len(leads_on)
        sent = (csr_array((begun.amount, places), shape) @ self._matrix).tocoo()
        path, neuron, amount = (
            part[leads_on[sent.col]] for part in (sent.row, sent.col, sent.data)
        )
        keys, longer = np.unique(
            path.astype(np.int64) << 32 | self._group[neuron], return_inverse=True
        )
        groups = np.column_stack([begun.groups[keys >> 32], keys & 0xFFFFFFFF])
        return _Beginnings(groups, longer, neuron, amount * self._share[neuron])

    def row(self, strength: float, groups: Longs) -> dict[str, Any]:
        roles = self._is_source, *[self._is_between] * (len(groups) - 2), self._is_target
        cells = [np.flatnonzero((self._group == g) & r) for g, r in zip(groups, roles, strict=True)]
        links = [self._matrix[a][:, b] for a, b in itertools.pairwise(cells)]
        signed = np.ones(len(cells[0]))
        for link, senders, targets in zip(links, cells, cells[1:], strict=False):
            signed = (signed * self._sign[senders]) @ link * self._share[targets]
        nodes = [self._name(members[:1]) for members in cells]
        return {
            "path": " → ".join(nodes),
            "hops": len(links),
            "strength": strength,
            "sign": int(np.sign(signed.sum())),
            "synapses": [int(link.sum()) for link in links],
            "nodes": nodes,
        }

    def _name(self, cell: Longs) -> str:
        grouping = self._grouping if self._grouping.is_complete[cell[0]] else self._by_id
        return grouping.names(grouping.group[cell])[0]
