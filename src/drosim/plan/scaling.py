"""Gives the edges their weights for any factors of some pathways.

Edges that the same pathways scale are a bundle. A sweep or a fit changes few factors, and only the
bundles of those are worked out again.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from drosim.base import limits
from drosim.base.arrays import NOBODY, Arrays, Ints, marking, runs_of
from drosim.base.errors import InputError
from drosim.connectome.graph import Graph
from drosim.inputs.draft import Scaling

_FRACTIONS = 256
_BLOCK_EDGES = 2**20


class _Bundle:
    def __init__(self, pathways: Sequence[int], edges: Ints, synapses: Ints) -> None:
        self.pathways = pathways
        self.edges = edges
        self.synapses = synapses
        self.factor = 1.0
        self.has_fractions = False
        self.total = _FRACTIONS * int(synapses.sum(dtype=np.int64))


class Scaler:
    """Scales a graph's edges. Use it from one thread at a time."""

    def __init__(self, graph: Graph, least: int, bundles: Arrays) -> None:
        """`bundles` is from `bundles_of`."""
        self._latest = np.multiply(graph.synapses, graph.synapses >= least, dtype=np.int32)
        pathways, edges = (
            np.split(bundles[name], bundles[f"{name}_ends"])[:-1] for name in ("pathways", "edges")
        )
        self._bundles = [
            _Bundle(numbers.tolist(), own, self._latest.take(own))
            for numbers, own in zip(pathways, edges, strict=True)
        ]
        self._latest *= _FRACTIONS
        self._unscaled = int(self._latest.sum(dtype=np.int64)) - sum(b.total for b in self._bundles)

    def weights(self, factors: Sequence[float], place: str) -> tuple[Ints, float, int]:
        """Returns a new array, with its unit and its total size."""
        for bundle in self._bundles:
            factor = math.prod((factors[number] for number in bundle.pathways), start=1.0)
            if factor != bundle.factor:
                self._scale(bundle, factor, place)
        total = self._unscaled + sum(bundle.total for bundle in self._bundles)
        if any(bundle.has_fractions for bundle in self._bundles):
            return self._latest.copy(), 1 / _FRACTIONS, total
        return self._latest >> 8, 1.0, total // _FRACTIONS  # whole synapses have a faster path

    def _scale(self, bundle: _Bundle, factor: float, place: str) -> None:
        if not abs(factor) * int(bundle.synapses.max()) <= limits.SYNAPSES_PER_EDGE:
            raise InputError(
                f"{place}: the pathways make an edge worth more than drosim's limit of "
                f"{limits.SYNAPSES_PER_EDGE:,} synapses. Lower their factors."
            )
        weights = np.rint(bundle.synapses * factor * _FRACTIONS).astype(np.int32)
        bundle.factor = math.nan  # until it is whole again, since Ctrl-C may come between
        self._latest[bundle.edges] = weights
        bundle.total = int(np.abs(weights).sum(dtype=np.int64))
        bundle.has_fractions = bool((weights & (_FRACTIONS - 1)).any())
        bundle.factor = factor


def bundles_of(graph: Graph, scalings: Sequence[Scaling]) -> Arrays:
    """Returns the bundles' pathways and edges, end to end, and where each bundle's end."""
    found = list(_bundled(graph, scalings))
    arrays = {}
    for part, name in enumerate(("pathways", "edges")):
        arrays[name] = np.concatenate([NOBODY, *(bundle[part] for bundle in found)], dtype=np.int32)
        arrays[f"{name}_ends"] = np.cumsum([len(bundle[part]) for bundle in found], dtype=np.int64)
    return arrays


def _bundled(graph: Graph, scalings: Sequence[Scaling]) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """Yields the pathways of each bundle, in the order written, and its edges."""
    pathways_of: list[tuple[int, ...]] = [()]
    joined: dict[tuple[int, int], int] = {}  # by a bundle and a further pathway
    passes = list(_passes(len(graph.ids), scalings))
    for rows, edges in _blocks(graph):
        bundle = np.zeros(edges.stop - edges.start, np.int32)
        for everyone, pathway_of in passes:
            senders = everyone[slice(*np.searchsorted(everyone, [rows.start, rows.stop]))]
            if 2 * len(senders) > rows.stop - rows.start:  # quicker from the targets' end
                own = np.flatnonzero((pathway_of >= 0)[graph.targets[edges]])
                sender = np.searchsorted(graph.row_start, own + edges.start, "right") - 1
                own = own[marking(len(graph.ids), senders)[sender]]
            else:
                own = runs_of(graph.row_start[senders], graph.row_start[senders + 1])
                own = own[pathway_of[graph.targets[own]] >= 0] - edges.start
            keys = (
                bundle[own].astype(np.int64) * len(scalings) + pathway_of[graph.targets[edges][own]]
            )
            distinct, place = np.unique(keys, return_inverse=True)
            after = np.empty(len(distinct), np.int32)
            for at, (before, number) in enumerate(
                divmod(key, len(scalings)) for key in distinct.tolist()
            ):
                after[at] = joined.setdefault((before, number), len(pathways_of))
                if after[at] == len(pathways_of):
                    pathways_of.append((*pathways_of[before], number))
            bundle[own] = after[place]
        scaled = np.flatnonzero(bundle)
        scaled = scaled[np.argsort(bundle[scaled], kind="stable")]
        for part in np.split(scaled, np.flatnonzero(np.diff(bundle[scaled])) + 1):
            if len(part):
                yield pathways_of[bundle[part[0]]], (part + edges.start).astype(np.int32)


def _passes(size: int, scalings: Sequence[Scaling]) -> Iterator[tuple[Ints, Ints]]:
    """Senders, and each target's pathway or −1. A `total` is many with one pass."""
    senders = NOBODY
    pathway_of = NOBODY
    for number, scaling in enumerate(scalings):
        if not (
            number
            and np.array_equal(scaling.senders, senders)
            and (pathway_of[scaling.targets] < 0).all()
        ):
            if number:
                yield senders, pathway_of
            senders = scaling.senders
            pathway_of = np.full(size, -1, np.int32)
        pathway_of[scaling.targets] = number
    if scalings:
        yield senders, pathway_of


def _blocks(graph: Graph) -> Iterator[tuple[slice, slice]]:
    """Runs of whole rows, and their edges."""
    cuts = np.searchsorted(graph.row_start, np.arange(0, len(graph.targets), _BLOCK_EDGES))
    for first, stop in itertools.pairwise(np.unique([*cuts, len(graph.ids)])):
        yield slice(first, stop), slice(graph.row_start[first], graph.row_start[stop])
