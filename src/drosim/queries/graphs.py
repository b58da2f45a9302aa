"""`drosim.to_networkx`, and GraphML files."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.extras import require
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import Connectome, Selection, select_indices
from drosim.connectome.grouping import By, Grouping
from drosim.connectome.loading import opened
from drosim.queries.partners import grouped_edges, least_of

_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@explaining_keywords()
def to_networkx(
    connectome: Connectome | str,
    pre: Selection = "all",
    post: Selection | None = None,
    *,
    by: By = "id",
    min_synapses: int = 1,
) -> Any:
    """Give some of the wiring as a graph. It needs the `graphs` extra.

    Args:
        connectome: A `Connectome`, or its name in the store.
        pre: The senders: a selector, or a list of IDs.
        post: The targets, likewise. By default the same as `pre`.
        by: The columns that group the neurons, such as "type", "type,side" or "id".
        min_synapses: Leave out connections with fewer synapses than this.

    Returns:
        A `DiGraph` whose nodes are IDs, or the groups' names. An edge has `synapses`, `sign`, and
        `weight`, which is `synapses` again.

    Examples:
        >>> drosim.to_networkx("flywire", "looming or DNp01", by="type").has_edge("LC4", "DNp01")
        True
    """
    fly = opened(connectome)
    graph = new_graph()
    grouping = Grouping(fly.annotations, by)
    senders, targets = (
        select_indices(fly.selecting, n) for n in (pre, pre if post is None else post)
    )
    *ends, columns = grouped_edges(fly, senders, targets, grouping, least_of(min_synapses))
    limits.refuse_above(limits.GRAPH_EDGES, len(ends[0]), "edges", "a graph")
    groups, sizes = np.unique(grouping.group[np.union1d(senders, targets)], return_counts=True)
    labels = grouping.labels(groups).to_pylist()
    names = grouping.names(groups)
    keys: list[Any] = [row.pop("id") for row in labels] if grouping.is_by_id else [*names]
    for key, name, row, size in zip(keys, names, labels, sizes.tolist(), strict=True):
        known = {column: value for column, value in row.items() if value is not None}
        graph.add_nodes_from([(key, {**known, "label": name, "n_neurons": size})])
    values = {name: column.tolist() for name, column in columns.items()}
    values["weight"] = values["synapses"]
    pairs = zip(*(np.searchsorted(groups, end).tolist() for end in ends), strict=True)
    for row, (sender, target) in enumerate(pairs):
        graph.add_edge(keys[sender], keys[target], **{n: v[row] for n, v in values.items()})
    graph.graph.update(connectome=fly.name, citation=fly.citation, synthetic=fly.synthetic)
    return graph


def new_graph() -> Any:
    require("networkx", "graphs", "A graph")
    import networkx

    return networkx.DiGraph()


def write_graphml(graph: object, path: Path) -> None:
    """Writes a graph as GraphML.

    XML has no way to write a control character, so that becomes U+FFFD.
    """
    import networkx

    path.write_text(_NOT_XML.sub("\ufffd", "\n".join(networkx.generate_graphml(graph))), "utf-8")
