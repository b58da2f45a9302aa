"""What drosim knows about a published connectome before it has the files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from drosim.connectome.connectome import Origin
from drosim.connectome.graph import Graph

Parts = tuple[Graph, pa.Table, Origin]


@dataclass(frozen=True)
class ReleaseFile:
    url: str
    sha256: str | None  # None where none is published
    size: int | None
    pattern: str  # matches this file in any release of the same layout
    refreshed: bool = False  # the publisher changes it in place
    optional: bool = False

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Traits:
    """What runs and exports say of any connectome that came from a release."""

    sex: str = "U"  # as NWB writes it
    # Why the default w_syn may not suit it; None if that was fitted to it.
    w_syn_advice: str | None = "Responses may be too weak or too strong."
    eye_advice: str = ""  # for a store of it that has no eye columns
    segmentation: str | None = None  # its public source for Neuroglancer
    cell_page: str | None = None  # the address of a cell in Codex, with {} for its ID
    shapes: str | None = None  # how its files in the download "anatomy" begin
    position_is: str = "its soma"  # what its column of positions marks
    nm_a_unit: tuple[float, float, float] = (1, 1, 1)  # in that column


@dataclass(frozen=True)
class Bundle:
    """Files that are got together."""

    name: str
    title: str
    files: tuple[ReleaseFile, ...]
    disk_bytes: int  # a generous estimate of the download and the store together


@dataclass(frozen=True)
class Release(Bundle):
    totals: Mapping[str, int]  # published counts of neurons, edges and synapses
    read: Callable[..., Parts]  # takes a path for each of `files`; None for a missing optional one
    rounded_totals: tuple[str, ...] = ()  # those that are published only roughly
    groups: Sequence[tuple[str, str]] = ()  # which own data annotated in the same way get too
    traits: Traits = Traits()
