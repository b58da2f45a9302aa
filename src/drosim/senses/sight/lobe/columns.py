"""Where a connectome's columnar neurons sit, and the lattice that covers its eyes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, Ints, Longs, marking, runs_of
from drosim.base.errors import InputError
from drosim.base.memo import content_of
from drosim.connectome.annotations import coded
from drosim.connectome.connectome import Connectome, kept_for
from drosim.senses.sight.retina import Lattice, eye_columns, eye_sides

_NEIGHBOURS = np.array(
    [(0, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (0, 1, 1), (0, -1, -1)]
)
_PADDING = 2  # columns, so that the real eye's rim has neighbours
_WIDEST = 200  # a real eye spans some 40 columns
# The inputs that lie in the middle of a dendrite. Other types take all their columnar inputs.
_CENTRAL_INPUTS = {"T4": ("Mi1",), "T5": ("Tm1", "Tm2")}


def column_numbers(columns: NDArray[Any]) -> Longs:
    """Returns a number for each row of side and two coordinates, which sorts as the rows do."""
    reach = _WIDEST + _PADDING + 1
    numbers = np.ravel_multi_index((columns.astype(np.int64) + reach).T, (2 * reach + 1,) * 3)
    return np.asarray(numbers, np.int64)


def padded(columns: Longs) -> Longs:
    """Returns rows of side and two coordinates, in order."""
    for _ in range(_PADDING):
        columns = (_distinct(columns)[:, np.newaxis] + _NEIGHBOURS).reshape(-1, 3)
    return _distinct(columns)


def _distinct(columns: Longs) -> Longs:
    return columns[np.unique(column_numbers(columns), return_index=True)[1]]


def on_flyvis_lattice(columns: Longs, lattice: Lattice) -> Longs:
    first, second = (columns[:, 1:] - np.array([lattice.centre_1, lattice.centre_2], np.int64)).T
    p, q = (second, first) if lattice.forwards > 0 else (first, second)
    return np.column_stack([columns[:, 0], -q, q - p])


def known_columns(fly: Connectome, place: str) -> tuple[Lattice, Doubles]:
    """Returns each neuron's side and coordinates, or NaN."""
    lattice, hexes = eye_columns(fly)
    if hexes is None:
        from drosim.connectome.datasets.known import traits_of  # late: it imports every reader

        advice = traits_of(fly.origin.dataset).eye_advice
        raise InputError(
            f"{place}: {fly.name} has no eye columns, and the optic lobe needs them.{advice}"
        )
    side = eye_sides(fly, lattice)
    columns = np.column_stack([side, hexes])
    columns[(side == 0) | ~np.isfinite(hexes.sum(axis=1))] = np.nan
    if np.isnan(columns).all() or np.nanmax(np.abs(columns)) > _WIDEST:
        raise InputError(
            f"{place}: the columns of {fly.name} lack a side, or are not those of an eye."
        )
    return lattice, columns


def columns_from_inputs(fly: Connectome, known: Doubles, neurons: Ints) -> Doubles:
    """Returns the column nearest the mean of each one's central inputs, by synapses; NaN without
    any.
    """
    codes, labels = coded(fly.annotations["type"])
    key = content_of(known, neurons, codes), list(labels)
    return kept_for(
        fly, "columns", key, lambda: {"found": _weighed(fly, known, neurons, codes, labels)}
    )["found"]


def _weighed(
    fly: Connectome, known: Doubles, neurons: Ints, codes: Ints, labels: Sequence[str]
) -> Doubles:
    graph = fly.graph
    types = np.array([*labels, ""])
    found = np.full((len(neurons), 3), np.nan)
    has_column = ~np.isnan(known[:, 0])
    rules = [
        (np.char.startswith(types, family)[codes[neurons]], np.isin(types, inputs)[codes])
        for family, inputs in _CENTRAL_INPUTS.items()
    ]
    for applies, is_input in (*rules, (np.ones(len(neurons), bool), has_column)):
        senders = np.flatnonzero(is_input & has_column)
        first = graph.row_start[senders]
        stop = graph.row_start[senders + 1]
        edges = runs_of(first, stop)
        is_open = applies & np.isnan(found[:, 0])
        matters = marking(fly.n_neurons, neurons[is_open])[graph.targets[edges]]
        at = known[np.repeat(senders, stop - first)[matters]]
        targets = graph.targets[edges[matters]]
        synapses = graph.synapses[edges[matters]]
        sums = np.array(
            [np.bincount(targets, synapses * each, fly.n_neurons)[neurons] for each in (1, *at.T)]
        )
        new = is_open & (sums[1] != 0)
        found[new] = _nearest((sums[1:, new] / sums[0, new]).T)
    return found


def _nearest(means: Doubles) -> Doubles:
    corners = np.floor(means[:, np.newaxis, 1:]) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    first, second = (corners - means[:, np.newaxis, 1:]).T
    best = (first**2 + second**2 - first * second).argmin(axis=0)
    return np.column_stack([np.sign(means[:, 0]), corners[np.arange(len(means)), best]])
