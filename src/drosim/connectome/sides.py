"""Notices a connectome whose two sides are hardly connected."""

import numpy as np

from drosim.base.arrays import runs_of
from drosim.base.errors import Remark, StandingNote
from drosim.base.memo import Cached, Memo
from drosim.connectome.annotations import side_signs
from drosim.connectome.connectome import Connectome

_SAMPLED_EDGES = 100_000
_LEAST_EDGES = 1000
_HARDLY = 0.01  # in whole releases, a tenth of the edges or more cross the midline


_IS_SPLIT = Cached(lambda: Memo[bool](1))


def sides_note(fly: Connectome) -> list[Remark]:
    if fly.synthetic or not fly.cache[_IS_SPLIT].get(None, lambda: _is_split(fly)):
        return []
    return [
        StandingNote(
            f"The two sides of {fly.name} are hardly connected: under {_HARDLY:.0%} of its edges "
            "cross the midline. A circuit that needs such edges is silent here."
        )
    ]


def _is_split(fly: Connectome) -> bool:
    graph = fly.graph
    side = side_signs(fly.annotations["side"])
    senders = np.flatnonzero(side)[:: 1 + fly.n_edges // _SAMPLED_EDGES]
    first = graph.row_start[senders]
    stop = graph.row_start[senders + 1]
    own = np.repeat(side[senders], stop - first)
    products = own * side[graph.targets[runs_of(first, stop)]]
    has_both = min((own < 0).sum(), (own > 0).sum()) >= max(_LEAST_EDGES, len(own) // 10)
    return bool(has_both and (products < 0).sum() < _HARDLY * np.count_nonzero(products))
