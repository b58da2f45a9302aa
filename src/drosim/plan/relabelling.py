"""A control that keeps the activity: the same brain, with each class's labels dealt again.

The wiring moves with all that describes it: signs, pathways, gains, cells' own values, gaps and
plasticity. What is driven, silenced or read goes by the label. Stored digests depend on this, so it
never changes.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Ints, runs_of
from drosim.base.memo import Cached, Memo, content_of
from drosim.connectome.annotations import coded
from drosim.connectome.graph import Graph
from drosim.inputs.cells import by_neuron
from drosim.inputs.draft import Draft
from drosim.plan.gaps import spikelet_receivers

_STREAM = 3  # beside those of connectome/variants.py
_LABELS = Cached(lambda: Memo[Ints](1))
_MOVED = Cached(lambda: Memo[Ints](2**24, lambda neurons: 1000 + neurons.nbytes))


def relabel(draft: Draft, seed: int) -> None:
    new = draft.new_label = _new_labels(draft, seed)
    dealing = content_of(new)

    def moved(neurons: Ints) -> Ints:
        return draft.fly.cache[_MOVED].get(
            (dealing, content_of(neurons)), lambda: np.sort(new[neurons])
        )

    sign = draft.sign
    draft.sign = np.empty_like(draft.sign)
    draft.sign[new] = sign
    draft.scalings = [
        replace(s, senders=moved(s.senders), targets=moved(s.targets)) for s in draft.scalings
    ]
    draft.gains = [(moved(neurons), factor) for neurons, factor in draft.gains]
    if rest := draft.rest:
        old = np.argsort(new)
        draft.rest = replace(
            rest,
            neurons=moved(rest.neurons),
            mv=rest.mv[old],
            gain=rest.gain[old],
            rate=rest.rate[old],
        )
    draft.own_values = [(moved(neurons), values, at) for neurons, values, at in draft.own_values]
    draft.couplings = [
        replace(c, senders=moved(c.senders), receivers=moved(c.receivers)) for c in draft.couplings
    ]
    for place, rule in enumerate(draft.learning_rules):
        if (first := rule.first_factors) is not None:
            first = np.column_stack([new[first[:, :2].astype(np.int32)], first[:, 2]])
        draft.learning_rules[place] = replace(
            rule,
            senders=moved(rule.senders),
            targets=moved(rule.targets),
            teachers=moved(rule.teachers),
            first_factors=None if first is None else first.astype(np.float32),
        )


def relabelled(graph: Graph, new: Ints) -> Graph:
    old = np.argsort(new)
    first = graph.row_start[old]
    stop = graph.row_start[old + 1]
    edges = runs_of(first, stop)
    targets = new[graph.targets[edges]]
    order = np.argsort(np.repeat(np.arange(len(new)), stop - first) << 32 | targets)
    row_start = np.append(0, np.cumsum(stop - first))
    return Graph(
        graph.ids, graph.sign[old], row_start, targets[order], graph.synapses[edges[order]]
    )


def _new_labels(draft: Draft, seed: int) -> Ints:
    """Shuffles the neurons' labels.

    Cells that cannot be driven stay among themselves, so that every drive is still allowed.
    """
    size = draft.fly.n_neurons
    annotations = draft.fly.annotations
    own = [(neurons, values) for neurons, values, _ in draft.own_values]
    role = (by_neuron(size, "graded", 0.0, own) > 0).astype(np.int8)
    for gap in draft.couplings:
        role[spikelet_receivers(gap)] |= 2
    return draft.fly.cache[_LABELS].get(
        (seed, content_of(role)), lambda: _dealt(annotations, role, seed)
    )


def _dealt(annotations: pa.Table, role: NDArray[np.int8], seed: int) -> Ints:
    size = len(role)
    classes = np.array([role, *(coded(annotations[name])[0] for name in ("class", "superclass"))])
    draws = np.random.PCG64([seed, _STREAM]).random_raw(size)
    new = np.empty(size, np.int32)
    new[np.lexsort(classes)] = np.lexsort(
        np.vstack([np.argsort(np.argsort(draws, kind="stable")), classes])
    )
    return new
