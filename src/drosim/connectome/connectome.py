"""A connectome: its graph, its annotations and where it came from."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Arrays, Ints, Longs, little_endian
from drosim.base.disk_cache import kept_on_disk
from drosim.base.errors import InputError, Remark
from drosim.base.ids import parse_ids
from drosim.base.memo import Cache
from drosim.base.notebooks import notebook_html
from drosim.connectome.annotations import coded
from drosim.connectome.graph import Graph
from drosim.connectome.naming.vocabulary import checked_names
from drosim.connectome.selectors import Selecting

if TYPE_CHECKING:
    import pandas as pd

Selection = str | int | Iterable[int] | Iterable[str]
SYNTHETIC_NOTE = "is synthetic: its wiring is random, so it says nothing about flies."
_WORTH_KEEPING = 1_000_000  # edges


@dataclass(frozen=True)
class Origin:
    dataset: str  # the release whose layout it has
    citation: str
    synthetic: bool = False
    groups: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()  # every run repeats these
    import_notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Facts:
    """Facts about a connectome that are worked out once, as each needs a pass over all edges."""

    content_hash: str
    synapses: int
    median_input_synapses: float


class Connectome:
    """Who is wired to whom. Get one from `load` or `import_connectome`.

    Attributes:
        name: Its name in the store.

    Examples:
        >>> fly = drosim.load("standin")
        >>> fly.name, fly.synthetic, fly.groups["sugar"]
        ('standin', True, 'type:LB3b,LB3c')
    """

    def __init__(
        self, name: str, graph: Graph, annotations: pa.Table, origin: Origin, facts: Facts
    ) -> None:
        self.name = name
        self.graph = graph
        self.annotations = annotations
        self.origin = origin
        self.facts = facts
        self.selecting = Selecting(
            name, graph.ids, annotations, origin.groups, graph, origin.dataset
        )
        self.cache = Cache()  # which its views under other names share
        self._views: dict[str | None, Connectome] = {None: self}

    def __repr__(self) -> str:
        kind = ", synthetic" if self.synthetic else ""
        return f"<Connectome {self.name}{kind}: {self.n_neurons:,} neurons, {self.n_edges:,} edges>"

    def _repr_html_(self) -> str:
        groups = [{"group": name, "selector": text} for name, text in self.groups.items()]
        return notebook_html(self, [self.citation], groups)

    @property
    def n_neurons(self) -> int:
        """How many neurons it has."""
        return len(self.graph.ids)

    @property
    def n_edges(self) -> int:
        """How many ordered pairs of neurons are connected."""
        return len(self.graph.targets)

    @property
    def n_synapses(self) -> int:
        """How many synapses all its edges have."""
        return self.facts.synapses

    @property
    def content_hash(self) -> str:
        """SHA-256 of all that can change a result: IDs, edges, signs and transmitters."""
        return self.facts.content_hash

    @property
    def citation(self) -> str:
        """What to cite when you publish results from it."""
        return self.origin.citation

    @property
    def synthetic(self) -> bool:
        """Whether it is generated, and so says nothing about a fly."""
        return self.origin.synthetic

    @property
    def groups(self) -> dict[str, str]:
        """The selector behind each group's name."""
        return dict(self.origin.groups)

    @property
    def ids(self) -> Longs:
        """Every neuron's ID, ascending. A `neuron_idx` is a position in this array."""
        return np.array(self.graph.ids)

    @property
    def has_transmitters(self) -> bool:
        """Whether its neurons have transmitters, from which signs can be assigned anew."""
        return bool(self.annotations["transmitter"].null_count < self.n_neurons)

    def select(self, neurons: Selection, *, names: str | None = None) -> Longs:
        """Find the IDs that a selector names.

        Args:
            neurons: A selector such as "sugar and side:R", or a list of IDs.
            names: The release whose names of types the selector uses, such as "flywire". By default
                the connectome's own.

        Returns:
            The IDs, ascending.

        Examples:
            >>> len(drosim.load("flywire").select("DNp01 and side:R"))
            1
        """
        return self.graph.ids[self._indices(neurons, names)]

    def _indices(self, neurons: Selection, names: str | None) -> Ints:
        return select_indices(with_names(self, checked_names(names, "names")).selecting, neurons)

    def find(self, neurons: Selection = "all", *, names: str | None = None) -> "pd.DataFrame":
        """Look up the annotations of some neurons.

        Args:
            neurons: A selector, or a list of IDs.
            names: The release whose names of types the selector uses, such as "flywire". By default
                the connectome's own.

        Returns:
            A row for each neuron: its `id`, `type`, `side` and the connectome's other columns.

        Examples:
            >>> sorted(set(drosim.load("standin").find("sugar")["type"]))
            ['LB3b', 'LB3c']
        """
        rows = self.annotations.take(self._indices(neurons, names))
        return to_frame(rows, self.synthetic)


def kept_for(fly: Connectome, kind: str, key: object, make: Callable[[], Arrays]) -> Arrays:
    """Returns what `make` works out from the graph, from disk if the graph is large."""
    if fly.n_edges < _WORTH_KEEPING:
        return make()
    return kept_on_disk(kind, (fly.content_hash, key), make)


def with_names(fly: Connectome, names: str | None) -> Connectome:
    """Returns the same connectome, whose selectors take types by the names of another release."""
    if names not in fly._views:
        view = fly._views[names] = copy.copy(fly)
        view.selecting = fly.selecting.with_names(names)
    return fly._views[names]


def to_frame(table: pa.Table, synthetic: bool) -> "pd.DataFrame":
    """Returns a frame that owns its data, and says in `attrs` whether it is synthetic."""
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True).copy()
    frame.attrs["synthetic"] = synthetic
    return frame


def select_indices(
    selecting: Selecting, neurons: Selection, remarks: list[Remark] | None = None
) -> Ints:
    if isinstance(neurons, str):
        return selecting.select(neurons, "selector", Path(), remarks)
    ids = parse_ids(neurons, "neurons")
    if not len(ids):
        raise InputError("neurons: the list of IDs is empty.")
    return np.unique(selecting.indices_of(ids, "neurons"))


def assemble(name: str, graph: Graph, annotations: pa.Table, origin: Origin) -> Connectome:
    """Returns a connectome from a newly built graph.

    Groups that name no neuron in it are left out.
    """
    inputs = graph.input_synapses()
    median = float(np.median(inputs)) if len(inputs) else 0.0
    facts = Facts(_content_hash(graph, annotations), int(inputs.sum()), median)
    groups = fitting_groups(graph.ids, annotations, origin.groups.items())
    return Connectome(name, graph, annotations, replace(origin, groups=groups), facts)


def fitting_groups(
    ids: Longs, annotations: pa.Table, choices: Iterable[tuple[str, str]]
) -> dict[str, str]:
    """Returns, for each group's name, the first of its selectors that names a neuron.

    Of parts with | between them, it takes all that name any.
    """
    trial = Selecting("", ids, annotations, {})
    groups = dict[str, str]()
    for group, selector in choices:
        parts = () if group in groups else selector.split(" | ")
        if fitting := [part for part in parts if len(trial.first_match([part]))]:
            groups[group] = " or ".join(fitting)
    return groups


def _content_hash(graph: Graph, annotations: pa.Table) -> str:
    """Returns the hash of a connectome's content.

    Stored results find their connectome by it, so it can never change.
    """
    digest = hashlib.sha256(b"drosim connectome 1\n")
    codes, labels = coded(annotations["transmitter"])  # numbered in order of first appearance
    sizes = np.array([len(graph.ids), len(graph.targets)], np.int64)
    for values in (
        sizes,
        graph.ids,
        graph.sign,
        graph.row_start,
        graph.targets,
        graph.synapses,
        codes,
    ):
        digest.update(little_endian(values))
    digest.update("\n".join(labels).encode())
    return digest.hexdigest()
