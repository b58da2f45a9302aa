"""`drosim.import_connectome`."""

import contextlib
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs
from drosim.base.errors import InputError, shown, warn
from drosim.base.keywords import explaining_keywords
from drosim.connectome import store
from drosim.connectome.annotations import annotate
from drosim.connectome.connectome import Connectome, Origin, assemble, fitting_groups
from drosim.connectome.datasets.known import ADULT_GROUPS
from drosim.connectome.edge_lists import check_not_rounded, collect
from drosim.connectome.graph import EdgeCollector
from drosim.connectome.own.columns import Named, checked_names, columns_for, missing
from drosim.connectome.own.edges import EdgeBatch, OwnEdges, TransmitterVotes
from drosim.connectome.own.names import Names, are_names
from drosim.connectome.own.neurons import OwnNeurons, read_neurons
from drosim.connectome.own.sources import open_sources
from drosim.connectome.signs import signs_of
from drosim.tables.table import Table
from drosim.tables.values import to_ids

MIXED_SIGNS = ("majority", "drop")
_ALL_EXCITATORY = (
    "This connectome came without signs or transmitters, so every neuron is taken as excitatory. "
    "Import it with a table of neurons that has a transmitter column, or with negative weights."
)


@explaining_keywords()
def import_connectome(
    edges: Any,
    neurons: Any = None,
    *,
    name: str | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    scale_weights: float | None = None,
    mixed_signs: str | None = None,
) -> Connectome:
    """Make a connectome from your own data.

    Args:
        edges: A file or data frame with the columns pre, post and weight, or their usual names in
            neuPrint, Codex and CAVE; the pair that neuPrint's `fetch_adjacencies` returns; or a
            square matrix whose rows are presynaptic. A weight counts synapses, and repeated pairs
            are summed.
        neurons: A file or data frame with id, transmitter and any annotations; a list of those; or
            a list of IDs. Edges to other neurons are dropped. It names the rows of a matrix without
            labels, which otherwise count from 0.
        name: Store it under this name, for `load`.
        force: Replace a stored connectome of that name.
        columns: The names of columns that are not found by themselves, as in {"pre": "sender"}.
        scale_weights: Multiply the weights by this, and round them.
        mixed_signs: For a neuron with edges of both signs: give all the "majority" sign, or "drop"
            the others.

    Returns:
        The connectome.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"pre": [1, 2], "post": [2, 3], "weight": [30, 12]})
        >>> drosim.import_connectome(table).n_synapses
        42
    """
    named = checked_names(columns)
    is_factor = isinstance(scale_weights, numbers.Real) and 0 < float(scale_weights) < math.inf
    if scale_weights is not None and not is_factor:
        raise InputError(f"scale_weights = {shown(scale_weights)} must be a number above 0.")
    if mixed_signs not in (None, *MIXED_SIGNS):
        raise InputError(f"mixed_signs = {shown(mixed_signs)} is not {' or '.join(MIXED_SIGNS)}.")
    if name is not None:
        store.check_replaceable(name, force)
    with contextlib.ExitStack() as stack:
        table, lists = open_sources(stack, edges, neurons, named)
        for role in named:
            if not any(columns_for(each, role, named) for each in (table, *lists)):
                of_edges = role in ("pre", "post", "weight") or not lists
                raise missing(table if of_edges else lists[0], role, named)
        own = OwnEdges(table, named, scale_weights)
        fly = _build(name or "own", own, *_neurons_and_edges(own, lists, named), mixed_signs)
    if name is not None:
        store.save(fly, force=force)
    return fly


def _neurons_and_edges(
    own: OwnEdges, lists: list[Table], named: Named
) -> tuple[OwnNeurons, Iterable[EdgeBatch]]:
    table = own.table
    sample = own.table.sample(own.ends)
    if lists:
        listed = read_neurons(lists, named, sample)
    elif are_names(sample):
        names = Names.numbered(column for ends in table.batches(own.ends) for column in ends)
        listed = OwnNeurons(names.ids, {"instance": names.names}, names)
    else:
        held = list(own.batches(to_ids))
        listed = OwnNeurons(_ids_in(held))
        check_not_rounded(listed.ids, table.source)
        if not len(listed.ids):
            raise InputError(f"{table.source} has no edges.")
        return listed, (held.pop() for _ in range(len(held)))  # each is freed as it is used
    return listed, own.batches(listed.names.ids_of if listed.names else to_ids)


def _build(
    name: str, own: OwnEdges, listed: OwnNeurons, batches: Iterable[EdgeBatch], mixed: str | None
) -> Connectome:
    source = own.table.source
    notes = own.notes
    votes = TransmitterVotes(listed.ids)

    def counted() -> Iterator[tuple[Longs, Longs, Ints]]:
        for batch in batches:
            votes.add(batch)
            yield batch.pre, batch.post, batch.synapses

    edges, dropped = collect(counted(), listed.ids, source)
    if dropped and not edges.count:
        raise InputError(
            f"{source}: none of its {dropped:,} edges joins two of the listed neurons.\n"
            "Check that both tables are of one release, and that no spreadsheet has rounded "
            "the IDs."
        )
    if not edges.count:
        notes.append(f"{source} has no edges.")
    if mixed and (settled := edges.settle_signs(drops=mixed == "drop"))[0]:
        fate = "dropped" if mixed == "drop" else "flipped"
        notes.append(
            f"{settled[0]:,} neurons had edges of both signs, and have that of most synapses. "
            f"Their {settled[1]:,} other edge rows were {fate}."
        )
    columns = _with_transmitters(listed.columns, votes.winners(), notes)
    sign, assumptions = _choose_signs(edges, listed, columns.get("transmitter"), notes)
    graph = edges.build(sign)
    notes += edges.notes(dropped, "touch a neuron that the table of neurons does not list")
    for warning in (*assumptions, *notes):
        warn(warning)
    annotations = annotate(listed.ids, sign, columns)
    groups = fitting_groups(listed.ids, annotations, ADULT_GROUPS)
    citation = f"Imported from {Path(source).name}"
    return assemble(
        name, graph, annotations, Origin("own", citation, False, groups, assumptions, tuple(notes))
    )


def _ids_in(batches: Iterable[EdgeBatch]) -> Longs:
    parts = [np.empty(0, np.int64)]
    for batch in batches:
        parts += [batch.pre, batch.post]
        # Merging only when the rest outweighs the distinct IDs keeps time and memory linear.
        if sum(map(len, parts)) > 4 * len(parts[0]):
            parts = [pd.unique(np.concatenate(parts))]
    return np.unique(np.concatenate(parts))


def _with_transmitters(
    columns: dict[str, pa.Array], of_edges: pa.Array | None, notes: list[str]
) -> dict[str, pa.Array]:
    """Returns the columns with each neuron's transmitter.

    A neuron's own transmitter comes before that of its edges.
    """
    if of_edges is None:
        return columns
    own = columns.get("transmitter", pa.nulls(len(of_edges), pa.string()))
    joined = pc.coalesce(own, of_edges)
    if gained := own.null_count - joined.null_count:
        notes.append(f"{gained:,} neurons have the transmitter of most of their edges' synapses.")
    if differing := pc.not_equal(joined, of_edges).true_count:
        notes.append(f"{differing:,} neurons keep a transmitter that is not that of their edges.")
    return columns | {"transmitter": joined}


def _choose_signs(
    edges: EdgeCollector, listed: OwnNeurons, transmitters: pa.Array | None, notes: list[str]
) -> tuple[NDArray[np.int8], tuple[str, ...]]:
    """Returns the signs, and what had to be assumed for them."""
    stated = listed.given_signs()
    if stated is None and transmitters is not None and transmitters.null_count < len(transmitters):
        stated = signs_of(transmitters)
    given = edges.given_signs()
    if (given < 0).any():
        if stated is not None:
            notes.append(
                "Some weights are negative, so the weights give the signs, not the neurons' table."
            )
        return given if stated is None else np.where(given == 0, stated, given), ()
    if stated is None:
        return np.ones(len(listed.ids), np.int8), (_ALL_EXCITATORY,)
    if mute := int(np.count_nonzero((stated == 0) & (given != 0))):
        notes.append(f"{mute:,} neurons with edges have no clear transmitter, and so no output.")
    return stated, ()
