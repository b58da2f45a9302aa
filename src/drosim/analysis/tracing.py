"""Follows the active inputs of some cells back to the stimulus."""

import collections
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from drosim.analysis.influence import Influence, needs_repeating, plan_of
from drosim.base.arrays import Doubles, Ints, Longs, marking
from drosim.connectome.grouping import Grouping
from drosim.results.circuit import Circuit, CircuitEdge, CircuitNode
from drosim.results.run_data import RunData

_MOST_NODES = 14
_EXCITING = 4
_INHIBITING = 2  # inputs of an explained node
# of a node's excitation: to be followed, or just drawn
_LEAST_SHARE = 0.05
_DRAWN_SHARE = 0.25
_HOP_COST = 0.1  # so that of two sure routes the shorter wins


class Given(NamedTuple):
    """What some neurons have given the others, as in an `Influence`."""

    senders: Ints
    mv: Any
    hz: Doubles


def circuit_of(run: RunData, targets: Mapping[str, Ints]) -> tuple[Circuit, int]:
    """Returns the circuit for a report, with the trials that it is of: only the first, if they must
    be repeated.
    """
    plan = plan_of(run)
    stretch = run.responses.baseline.during if run.responses.baseline else (0, run.steps)
    trials = range(1 if needs_repeating(run, plan) else len(run.trials))
    influence = Influence(run, plan, stretch, trials)
    hz = run.activity.mean_rates(stretch)
    return trace(run, influence, targets, False, hz)[0], len(trials)


def trace(
    run: RunData,
    influence: Influence | Given,
    targets: Mapping[str, Ints],
    by_id: bool,
    hz: Doubles,
    sources: Mapping[str, Ints] | None = None,
) -> tuple[Circuit, dict[str, Ints]]:
    """Returns the circuit that leads to the targets, with all the cells of each node.

    `hz` is each neuron's firing rate. With `sources`, the influence is the change that those have
    made, and its routes begin there and may have either sign.
    """
    graph = _ActiveGraph(run, influence, targets, by_id, sources or {})
    kept = dict.fromkeys([*graph.targets.tolist(), *graph.sources])
    links = set[tuple[int, int]]()
    for own in map(graph.route_from, graph.sources):
        kept |= dict.fromkeys(own)
        links |= set(itertools.pairwise(own))
    inputs = itertools.zip_longest(*map(graph.inputs_of, graph.targets.tolist()))
    for route in filter(None, itertools.chain.from_iterable(inputs)):
        if sources and route[0] not in graph.sources:
            continue
        # A target's strongest input comes first, and is shown however long its route is.
        if len({*kept, *route}) <= _MOST_NODES or not any(b == route[-1] for _, b in links):
            kept |= dict.fromkeys(route)
            links |= set(itertools.pairwise(route))
    order = np.array(list(kept))
    mv = graph.mv[order][:, order].toarray()
    strong = np.abs(mv) >= np.maximum(_DRAWN_SHARE * graph.excitation[order], 1e-9)
    strong[:, graph.is_stimulated[order]] = False
    depths = graph.depths(list(kept), links)
    names = graph.names(order)
    links |= {(int(order[a]), int(order[b])) for a, b in np.argwhere(strong) if a != b}
    place = {node: at for at, node in enumerate(kept)}
    cells = list(map(graph.cells_of, order))
    has_released = marking(len(hz), influence.senders)
    nodes: list[CircuitNode] = []
    for node, name, members in zip(kept, names, cells, strict=True):
        is_target = node in graph.targets
        shown = members if is_target else members[has_released[members]]
        role: Any = "stimulated" if graph.is_stimulated[node] else "between"
        nodes.append(
            {
                "name": name,
                "role": "explained" if is_target else role,
                "n_neurons": len(shown),
                "rate": float(np.where(hz > 0, hz, influence.hz)[shown].mean()),
                "depth": depths[node],
            }
        )
        if run.shown(name) != name:
            nodes[-1]["label"] = run.shown(name)
    edges: list[CircuitEdge] = [
        {"pre": names[place[a]], "post": names[place[b]], "mv": float(mv[place[a], place[b]])}
        for a, b in sorted(links)
    ]
    nodes.sort(key=lambda node: node["depth"])
    is_at_rest = run.responses.is_at_rest
    circuit = Circuit(nodes, edges, run.synthetic, run.stormed, is_at_rest, bool(sources))
    return circuit, dict(zip(names, cells, strict=True))


class _ActiveGraph:
    """The graph of the cells that were active.

    Its nodes are the run's groups, or single neurons, and then any sources and the explained sets.
    """

    def __init__(
        self,
        run: RunData,
        influence: Influence | Given,
        targets: Mapping[str, Ints],
        by_id: bool,
        sources: Mapping[str, Ints],
    ) -> None:
        from scipy.sparse import csr_array

        self._run = run
        self._set_names = [*sources, *targets]
        self._by_id = by_id
        self._node = np.arange(len(run.ids)) if by_id else run.responses.groups.group.copy()
        self._first_set = self._node.max() + 1
        sets = self._first_set + np.arange(len(self._set_names))
        for node, cells in zip(sets, [*sources.values(), *targets.values()], strict=True):
            self._node[cells] = node
        # A set whose cells all belong to later ones has no node.
        self.sources: list[int] = [n for n in sets[: len(sources)].tolist() if n in self._node]
        self.targets: Longs = sets[len(sources) :]
        size = self.targets[-1] + 1
        senders = influence.senders
        counted = np.union1d(senders, np.concatenate(list(targets.values())))
        weight = 1 / np.bincount(self._node[counted])[self._node[counted]]
        sums = csr_array(
            (np.ones(len(senders)), (self._node[senders], np.arange(len(senders)))),
            (size, len(senders)),
        )
        means = csr_array((weight, (counted, self._node[counted])), (len(run.ids), size))
        self.mv: Any = (sums @ influence.mv @ means).tocsc()
        self._passing = abs(self.mv) if sources else self.mv.maximum(0)
        self.excitation: Doubles = self._passing.sum(axis=0)
        self.is_stimulated = (
            np.bincount(self._node[senders], run.protocol.stimulated[senders], size) > 0
        )
        if sources:
            self.is_stimulated = marking(size, np.array(self.sources, np.int32))
        self._before = self._predecessors(np.flatnonzero(self.is_stimulated))[1]

    def route_from(self, source: int) -> list[int]:
        """Returns the surest route from a source to any target, or nothing."""
        costs, before = self._predecessors(np.array([source]))
        route = [int(self.targets[costs[self.targets].argmin()])]
        while before[route[0]] >= 0:
            route.insert(0, int(before[route[0]]))
        return route if route[0] == source else []

    def _predecessors(self, starts: Longs) -> tuple[Doubles, Ints]:
        """Returns each node's cost and predecessor, on the route from the starts with the largest
        product of shares of excitation.
        """
        from scipy.sparse import csgraph

        costs = self._passing.tocsr()
        costs.eliminate_zeros()
        costs.data = _HOP_COST - np.log(costs.data / self.excitation[costs.indices])
        costs.indices = costs.indices.astype(np.int32)
        costs.indptr = costs.indptr.astype(np.int32)
        if not len(starts):
            return np.full(len(self.excitation), np.inf), np.full(
                len(self.excitation), -1, np.int32
            )
        found = csgraph.dijkstra(costs, indices=starts, return_predecessors=True, min_only=True)
        return found[0], found[1]

    def inputs_of(self, target: int) -> Iterator[list[int]]:
        """Yields the route to a target through each main input, strongest first."""
        mv = self.mv[:, [target]].toarray().ravel()
        mv[target] = 0
        order = np.argsort(-np.abs(mv), kind="stable")[: np.count_nonzero(mv)]
        order = order[np.abs(mv[order]) >= _LEAST_SHARE * np.abs(mv).max()]
        main = {*order[mv[order] > 0][:_EXCITING], *order[mv[order] < 0][:_INHIBITING]}
        for node in filter(main.__contains__, order.tolist()):
            route = [node]
            while route[0] != target and self._before[route[0]] >= 0:
                route.insert(0, int(self._before[route[0]]))
            yield [*route, target]

    def depths(self, nodes: list[int], links: set[tuple[int, int]]) -> dict[int, int]:
        """Returns each node's depth.

        A node comes after those that feed it, but for the links that close a loop.
        """
        from scipy.sparse import csgraph

        feeds = np.zeros((len(nodes), len(nodes)), bool)
        for a, b in sorted(links, key=lambda link: self._before[link[1]] != link[0]):
            i = nodes.index(a)
            j = nodes.index(b)
            feeds[i, j] = i not in csgraph.breadth_first_order(feeds, j, return_predecessors=False)
        depth = (~self.is_stimulated[nodes]).astype(np.int64)
        for _ in nodes:
            depth = np.maximum(depth, (feeds * (depth[:, np.newaxis] + 1)).max(axis=0))
        return dict(zip(nodes, np.unique(depth, return_inverse=True)[1].tolist(), strict=True))

    def cells_of(self, node: int) -> Ints:
        return np.flatnonzero(self._node == node).astype(np.int32)

    def names(self, nodes: Longs) -> list[str]:
        """Returns a name for each node, no two of which are the same."""
        single = Grouping(self._run.neurons, "id")
        names = []
        seen = collections.Counter[str]()
        for node in nodes.tolist():
            if node >= self._first_set:
                name = self._set_names[node - self._first_set]
            elif self._by_id:
                name = single.names(np.array([node]))[0]
            else:
                name = self._run.responses.groups.name(node)
            seen[name] += 1
            names.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
        return names
