"""A circuit diagram's content."""

from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict


class CircuitNode(TypedDict):
    name: str
    role: Literal["stimulated", "between", "explained"]
    n_neurons: int  # those that released something; of an explained node, all
    rate: float  # their mean Hz; of a graded cell, its release
    depth: int  # 0 for the stimulus
    label: NotRequired[str]  # with the name that papers use
    # Where it was silenced: the change in the explained cells' rate.
    effect: NotRequired[float]
    ratio: NotRequired[float | None]
    q: NotRequired[float | None]
    needed: NotRequired[bool]


class CircuitEdge(TypedDict):
    pre: str
    post: str
    mv: float


@dataclass(frozen=True)
class Circuit:
    nodes: list[CircuitNode]
    edges: list[CircuitEdge]
    synthetic: bool
    stormed: bool
    is_at_rest: bool  # then an edge is a change from rest, whose sign need not be the synapse's
    is_of_a_set: bool = False  # likewise a change from the control, and the set is its stimulus
