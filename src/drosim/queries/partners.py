"""`drosim.partners` and `drosim.edges`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from drosim.base import limits
from drosim.base.arrays import Ints, Longs, marking, runs_of
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import Connectome, Selection, select_indices, to_frame
from drosim.connectome.grouping import By, Grouping, beside
from drosim.connectome.loading import opened
from drosim.inputs.fields import Fields

if TYPE_CHECKING:
    import pandas as pd


@explaining_keywords()
def partners(
    connectome: Connectome | str,
    neurons: Selection,
    *,
    direction: str = "in",
    by: By = "type",
    min_synapses: int = 1,
) -> "pd.DataFrame":
    """List who has synapses onto some neurons, or from them.

    Args:
        connectome: A `Connectome`, or its name in the store.
        neurons: A selector, or a list of IDs.
        direction: "in" for their inputs, or "out" for their targets.
        by: The columns that group the neurons, such as "type", "type,side" or "id".
        min_synapses: Leave out connections with fewer synapses than this.

    Returns:
        A row for each group of partners, the strongest first: its `synapses`, their `share` of all
        in that direction, their mean `sign`, and its `n_neurons`.

    Examples:
        >>> sorted(drosim.partners("flywire", "DNp01")["type"][:2])
        ['LC4', 'LPLC2']
    """
    fly = opened(connectome)
    return to_frame(partner_table(fly, neurons, direction, by, min_synapses), fly.synthetic)


@explaining_keywords()
def edges(
    connectome: Connectome | str,
    pre: Selection = "all",
    post: Selection = "all",
    *,
    by: By = "id",
    min_synapses: int = 1,
) -> "pd.DataFrame":
    """List the connections from some neurons to others, or between their groups.

    Args:
        connectome: A `Connectome`, or its name in the store.
        pre: The senders: a selector, or a list of IDs.
        post: The targets, likewise.
        by: The columns that group the neurons, such as "type", "type,side" or "id".
        min_synapses: Leave out connections with fewer synapses than this.

    Returns:
        A row for each connection, the strongest first: `pre`, `post`, `synapses` and `sign`.

    Examples:
        >>> sorted(drosim.edges("flywire", "looming", "DNp01", by="type")["pre"])
        ['LC4', 'LPLC2']
    """
    fly = opened(connectome)
    return to_frame(edge_table(fly, pre, post, by, min_synapses), fly.synthetic)


def partner_table(
    fly: Connectome, neurons: Selection, direction: str, by: By, min_synapses: int
) -> pa.Table:
    asked = Fields({"direction": direction}, "partners", ["direction"])
    is_upstream = asked.choice("direction", ("in", "out")) == "in"
    least = least_of(min_synapses)
    grouping = Grouping(fly.annotations, by)
    graph = fly.graph
    cells = marking(fly.n_neurons, select_indices(fly.selecting, neurons))
    matrix = graph.matrix(least)
    if is_upstream:
        synapses = matrix @ cells
        signed = synapses * graph.sign
    else:
        synapses = cells @ matrix
        signed = (cells * graph.sign) @ matrix
    totals = grouping.totals(synapses)
    rows = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    columns = {
        "synapses": totals[rows].astype(np.int64),
        "share": totals[rows] / totals.sum(),
        "sign": grouping.totals(signed)[rows] / totals[rows],
        "n_neurons": grouping.totals(synapses > 0)[rows].astype(np.int64),
    }
    return beside(grouping.labels(rows), columns)


def edge_table(
    fly: Connectome, pre: Selection, post: Selection, by: By, min_synapses: int
) -> pa.Table:
    grouping = Grouping(fly.annotations, by)
    senders, targets = (select_indices(fly.selecting, neurons) for neurons in (pre, post))
    *ends, columns = grouped_edges(fly, senders, targets, grouping, least_of(min_synapses))
    labels = {}
    for end, groups in zip(("pre", "post"), ends, strict=True):
        table = grouping.labels(groups)
        for place, name in enumerate(table.column_names):
            labels[f"{end}_{name}" if place else end] = table[name]
    return beside(pa.table(labels), columns)


def grouped_edges(
    fly: Connectome, senders: Ints, targets: Ints, grouping: Grouping, least: int
) -> tuple[Longs, Longs, dict[str, Any]]:
    """Returns the groups at both ends, and columns of what joins them."""
    graph = fly.graph
    is_target = marking(fly.n_neurons, targets)
    if len(senders) == fly.n_neurons:
        places = np.flatnonzero(is_target[graph.targets])
    else:
        places = runs_of(graph.row_start[senders], graph.row_start[senders + 1])
        places = places[is_target[graph.targets[places]]]
    places = places[graph.synapses[places] >= least]
    pre = np.searchsorted(graph.row_start, places, "right") - 1
    pairs = grouping.group[pre] * len(grouping) + grouping.group[graph.targets[places]]
    synapses = graph.synapses[places].astype(np.int64)
    sign = graph.sign[pre]
    columns: dict[str, Any] = {"synapses": synapses, "sign": sign}
    if not grouping.is_by_id:
        pairs, row, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        totals, signed = (
            np.bincount(row, each, len(pairs)) for each in (synapses, synapses * sign)
        )
        columns = {"synapses": totals.astype(np.int64), "sign": signed / totals, "n_edges": counts}
    order = np.argsort(-columns["synapses"], kind="stable")
    return *np.divmod(pairs[order], len(grouping)), {n: c[order] for n, c in columns.items()}


def least_of(min_synapses: int) -> int:
    asked = Fields({"min_synapses": min_synapses}, "query", ["min_synapses"])
    return max(1, asked.integer("min_synapses", 1, 0, limits.SYNAPSES_PER_EDGE))
