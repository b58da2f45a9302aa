"""When, by what and from which data something was made. Every stored record begins with this."""

import datetime
import platform
from typing import TypedDict

import numpy as np

from drosim.base.version import VERSION
from drosim.connectome.connectome import Connectome


class Versions(TypedDict):
    drosim: str
    model: int
    python: str
    numpy: str


# Of what a record's keys mean within its format. `upgrade` brings an earlier one up to date.
REVISION = 2


class Creation(TypedDict):
    revision: int
    created: str
    versions: Versions


class ConnectomeIdentity(TypedDict):
    name: str
    content_hash: str


class ConnectomeRecord(ConnectomeIdentity):
    dataset: str
    citation: str
    synthetic: bool
    neurons: int
    edges: int
    groups: dict[str, str]


class Provenance(Creation):
    connectome: ConnectomeRecord


def describe_creation(model: int = 1) -> Creation:
    return {
        "revision": REVISION,
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {
            "drosim": VERSION,
            "model": model,
            "python": platform.python_version(),
            "numpy": np.__version__,
        },
    }


def describe_origin(fly: Connectome, model: int = 1) -> Provenance:
    return {
        **describe_creation(model),
        "connectome": {
            "name": fly.name,
            "dataset": fly.origin.dataset,
            "content_hash": fly.content_hash,
            "citation": fly.citation,
            "synthetic": fly.synthetic,
            "neurons": fly.n_neurons,
            "edges": fly.n_edges,
            "groups": fly.groups,
        },
    }
