"""The edges of a network. They hold no input, so runs, candidates and sweep points share them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs, runs_of


@dataclass(frozen=True, eq=False)
class Wiring:
    """An edge from j is worth `sign[j] · weight · unit` synapses."""

    ids: Longs
    row_start: Longs
    targets: Ints
    weights: Ints
    sign: NDArray[np.int8]
    unit: float  # 1, or 1/256 where a pathway has left fractions
    total_weight: int  # of all |weights|
    has_cut_edges: bool = True  # whether a weight may be 0
    synapses: Ints | None = None  # each edge's count before any cut or pathway, if not `weights`
    identity: object = field(default_factory=object)  # a key that does not keep the edges alive

    def degree(self, senders: Ints) -> Longs:
        return self.row_start[senders + 1] - self.row_start[senders]

    def edges_of(self, senders: Ints) -> Longs:
        """Returns the places of these senders' edges, row after row."""
        return runs_of(self.row_start[senders], self.row_start[senders + 1])
