"""The wiring of a connectome as compressed sparse rows, and how it is built from edge lists."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Doubles, Ints, Longs, Mask, sparse_rows
from drosim.base.errors import InputError


@dataclass(frozen=True)
class Graph:
    """A connectome's edges.

    Neuron j's edges are `row_start[j]:row_start[j + 1]`, in ascending order of target.
    """

    ids: Longs  # ascending
    sign: NDArray[np.int8]
    row_start: Longs
    targets: Ints
    synapses: Ints

    def matrix(self, min_synapses: int = 1) -> Any:
        """Returns the synapses as a SciPy array of senders × targets."""
        values = self.synapses.astype(np.float64)
        if min_synapses > 1:
            values *= self.synapses >= min_synapses
        return sparse_rows(values, self.targets, self.row_start, len(self.ids))

    def synapses_with(self, cells: Mask, is_upstream: bool, min_synapses: int = 1) -> Longs:
        """Returns each neuron's synapses onto these cells, or else from them."""
        matrix = self.matrix(min_synapses)
        counts: Doubles = matrix @ cells if is_upstream else cells @ matrix
        return counts.astype(np.int64)

    def input_synapses(self) -> Longs:
        total = np.zeros(len(self.ids))
        block = 2**22
        for first in range(0, len(self.targets), block):
            part = slice(first, first + block)
            total += np.bincount(self.targets[part], self.synapses[part], len(self.ids))
        return total.astype(np.int64)


class EdgeCollector:
    """Gathers batches of edges between neuron indices, at 12 bytes an edge."""

    def __init__(self, ids: Longs, source: str) -> None:
        limits.refuse_above(limits.NEURONS, len(ids), "neurons", source)
        self._repeats = self._empty = 0
        self._ids = ids
        self._source = source
        self.count = 0
        self._excites, self._inhibits = np.zeros((2, len(ids)), bool)
        self._pairs = [np.empty(0, np.int64)]
        self._synapses = [np.empty(0, np.int32)]

    def add(self, pre: NDArray[np.integer], post: NDArray[np.integer], synapses: Ints) -> None:
        if not (filled := synapses != 0).all():
            self._empty += len(filled) - int(filled.sum())
            pre = pre[filled]
            post = post[filled]
            synapses = synapses[filled]
        self.count += len(pre)
        limits.refuse_above(limits.EDGES, self.count, "edges", self._source)
        self._pairs.append(pre.astype(np.int64) << 32 | post)
        self._synapses.append(synapses)
        self._excites[pre[synapses > 0]] = self._inhibits[pre[synapses < 0]] = True

    def given_signs(self) -> NDArray[np.int8]:
        """Returns the sign of each neuron's weights; 0 if it has no edges."""
        if (mixed := self._ids[self._excites & self._inhibits]).size:
            raise InputError(
                f"{self._source}: neuron {mixed[0]} has both positive and negative edges, as "
                f"{len(mixed):,} neurons do in all.\nA neuron has one sign. To give each that of "
                "most of its synapses, import with --mixed-signs majority, which keeps the other "
                "edges, or drop. A [[pathway]] with factor = -1 can flip some back."
            )
        return self._excites.astype(np.int8) - self._inhibits.astype(np.int8)

    def settle_signs(self, drops: bool) -> tuple[int, int]:
        """Gives each neuron the sign of most of its synapses; a tie excites.

        Returns the counts of the neurons that had both signs, and of their edges that lost.
        """
        mixed = int((self._excites & self._inhibits).sum())
        net = np.zeros(len(self._ids))
        lost = 0
        for pairs, synapses in zip(self._pairs, self._synapses, strict=True):
            np.add.at(net, pairs >> 32, synapses)
        self._excites &= net >= 0
        self._inhibits &= net < 0
        for part, pairs in enumerate(self._pairs):
            agrees = (self._synapses[part] < 0) == self._inhibits[pairs >> 32]
            lost += len(agrees) - int(agrees.sum())
            if drops:
                self._pairs[part] = pairs[agrees]
                self._synapses[part] = self._synapses[part][agrees]
        return mixed, lost

    def build(self, sign: NDArray[np.int8]) -> Graph:
        """Sorts the edges and sums repeated pairs. This uses the collector up."""
        pairs = np.concatenate(self._pairs)
        self._pairs = []
        synapses = np.concatenate(self._synapses)
        self._synapses = []
        synapses = np.abs(synapses, out=synapses)[np.argsort(pairs)]
        pairs.sort()
        is_first = np.ones(len(pairs), bool)
        np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
        self._repeats = len(pairs) - int(is_first.sum())
        if self._repeats:
            pairs = pairs[is_first]
            sums = np.add.reduceat(synapses, np.flatnonzero(is_first), dtype=np.int64)
            self._check_heaviest(pairs, sums)
            synapses = sums.astype(np.int32)
        row_start = np.searchsorted(pairs, np.arange(len(self._ids) + 1, dtype=np.int64) << 32)
        return Graph(self._ids, sign, row_start.astype(np.int64), pairs.astype(np.int32), synapses)

    def notes(self, dropped: int = 0, reason: str = "") -> tuple[str, ...]:
        """Returns notes on what was merged by `build`, and why the caller has dropped rows."""
        counts = {
            f"Dropped {dropped:,} edge rows that {reason}.": dropped,
            f"Dropped {self._empty:,} edge rows that have no synapses.": self._empty,
            f"Summed {self._repeats:,} edge rows that repeat a pair.": self._repeats,
        }
        return tuple(note for note, count in counts.items() if count)

    def _check_heaviest(self, pairs: Longs, sums: Longs) -> None:
        heaviest = int(sums.argmax())
        if sums[heaviest] > limits.SYNAPSES_PER_EDGE:
            pre, post = self._ids[list(divmod(int(pairs[heaviest]), 2**32))]
            raise InputError(
                f"{self._source}: the rows from {pre} to {post} add up to {sums[heaviest]:,} "
                f"synapses, more than drosim's limit of {limits.SYNAPSES_PER_EDGE:,} on one edge."
            )
