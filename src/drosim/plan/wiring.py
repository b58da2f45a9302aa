"""The edges as an experiment has them: after signs, the synapse threshold and pathways."""

import functools

import numpy as np

from drosim.base.arrays import Arrays
from drosim.base.memo import Cached, Memo, content_of
from drosim.connectome.connectome import kept_for
from drosim.connectome.graph import Graph
from drosim.connectome.shuffle import shuffled
from drosim.connectome.variants import resampled
from drosim.inputs.draft import Draft
from drosim.models.wiring import Wiring
from drosim.plan.relabelling import relabelled
from drosim.plan.scaling import Scaler, bundles_of

_KEPT_EDGES = 2**23  # of changed wirings, each of which takes as much memory as the store's own
_GRAPHS = Cached(lambda: Memo[Graph](1))
_SCALERS = Cached(lambda: Memo[Scaler](1))
_WIRINGS = Cached(lambda: Memo[Wiring](_KEPT_EDGES, lambda wiring: 1 + len(wiring.targets)))


def prepared_wiring(draft: Draft) -> Wiring:
    """Returns a draft's wiring: the very same object as before, if a recent draft asked for the
    same edges.
    """
    factors = tuple(scaling.factor for scaling in draft.scalings)
    ends = content_of(*(end for s in draft.scalings for end in (s.senders, s.targets)))
    drawn = graph_key(draft)
    least = draft.min_synapses

    def bundles(graph: Graph) -> Arrays:
        make = functools.partial(bundles_of, graph, draft.scalings)
        # A redrawn graph is seldom met again.
        is_stored = graph is draft.fly.graph
        return kept_for(draft.fly, "bundles", ends, make) if is_stored and factors else make()

    def wire() -> Wiring:
        """Builds the wiring.

        An experiment that changes no edge uses the store's own arrays, without a copy.
        """
        graph = _graph_of(draft)
        wiring = functools.partial(Wiring, graph.ids, graph.row_start, graph.targets)
        if least == 1 and not factors:
            if draft.resample is None:
                return wiring(graph.synapses, draft.sign, 1.0, draft.fly.n_synapses, False)
            return wiring(graph.synapses, draft.sign, 1.0, int(graph.synapses.sum(dtype=np.int64)))
        scaler = draft.fly.cache[_SCALERS].get(
            (drawn, ends, least), lambda: Scaler(graph, least, bundles(graph))
        )
        weights, unit, total = scaler.weights(factors, draft.place)
        return wiring(weights, draft.sign, unit, total, True, graph.synapses)

    return draft.fly.cache[_WIRINGS].get(
        (drawn, content_of(draft.sign), ends, factors, least), wire
    )


def graph_key(draft: Draft) -> tuple[object, ...]:
    """Returns a key that is equal for drafts of one connectome that have the same edges and
    synapses.
    """
    signs = None if draft.shuffle is None else draft.sign
    return draft.shuffle, draft.resample, content_of(draft.new_label, signs)


def _graph_of(draft: Draft) -> Graph:
    def draw() -> Graph:
        graph = draft.fly.graph
        if draft.new_label is not None:
            graph = relabelled(graph, draft.new_label)
        if draft.resample is not None:
            graph = resampled(graph, draft.resample)
        return graph if draft.shuffle is None else shuffled(graph, draft.sign, draft.shuffle)

    return draft.fly.cache[_GRAPHS].get(graph_key(draft), draw)
