"""A control network: the same degrees, signs and input strengths, with other partners.

Stored digests depend on this, so it never changes. It draws on PCG64's raw output alone, which
NumPy promises to keep.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Longs, Mask
from drosim.connectome.graph import Graph

_REPAIR_ROUNDS = 200


def shuffled(graph: Graph, sign: NDArray[np.int8], seed: int) -> Graph:
    """Deals each edge's target, with its synapses, to another edge of the same sign."""
    random = np.random.PCG64(seed)
    pre = np.repeat(np.arange(len(graph.ids), dtype=np.int32), np.diff(graph.row_start))
    targets = np.array(graph.targets)
    synapses = np.array(graph.synapses)
    for value in (-1, 0, 1):
        edges = np.flatnonzero((sign == value)[pre]).astype(np.int32)
        # Random high bits over each edge's number: sorting those is a permutation without ties.
        keys = random.random_raw(len(edges)) >> np.uint64(31) << np.uint64(31)
        keys |= edges.astype(np.uint64)
        keys.sort()
        donors = (keys & np.uint64(2**31 - 1)).astype(np.int32)
        del keys
        _repair(pre[edges], graph.targets, donors, random)
        targets[edges] = graph.targets[donors]
        synapses[edges] = graph.synapses[donors]
    return replace(graph, targets=targets, synapses=synapses)


def _repair(
    pre: NDArray[np.int32],
    targets: NDArray[np.int32],
    donors: NDArray[np.int32],
    random: "np.random.PCG64",  # in quotes, since NumPy imports that module when it is named
) -> None:
    """Swaps donors until no pair repeats and no neuron meets itself, as far as that can be done."""

    def pairs(edges: Longs | slice, ends: Longs | slice) -> Longs:
        return pre[edges].astype(np.int64) << 32 | targets[donors[ends]]

    taken = pairs(slice(None), slice(None))
    order = np.argsort(taken, kind="stable")
    taken = taken[order]
    faulty = np.union1d(order[1:][taken[1:] == taken[:-1]], order[_is_loop(taken)])
    del order
    made = np.empty(0, np.int64)
    for _ in range(_REPAIR_ROUNDS):
        if not len(faulty):
            return
        partners = (random.random_raw(len(faulty)) % np.uint64(len(pre))).astype(np.int64)
        new = np.stack([pairs(faulty, partners), pairs(partners, faulty)])
        clashes = _is_loop(new) | _is_in(taken, new) | _is_in(made, new) | _repeats(new)
        sound = ~(clashes | _repeats(np.stack([faulty, partners]))).any(axis=0)
        one = faulty[sound]
        other = partners[sound]
        donors[one], donors[other] = donors[other], donors[one]
        made = np.sort(np.concatenate([made, new[:, sound].ravel()]))
        faulty = faulty[~sound]


def _is_loop(pairs: Longs) -> Mask:
    same: Mask = pairs >> 32 == pairs & 0xFFFFFFFF
    return same


def _is_in(ascending: Longs, values: Longs) -> Mask:
    found: Mask = np.searchsorted(ascending, values) < np.searchsorted(ascending, values, "right")
    return found


def _repeats(values: Longs) -> Mask:
    _, which, counts = np.unique(values.ravel(), return_inverse=True, return_counts=True)
    return (counts[which] > 1).reshape(values.shape)
