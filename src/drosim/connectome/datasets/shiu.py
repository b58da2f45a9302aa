"""The two FlyWire graphs that Shiu et al. 2024 published with their model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Longs
from drosim.base.errors import InputError
from drosim.connectome.annotations import annotate
from drosim.connectome.connectome import Origin
from drosim.connectome.datasets import flywire
from drosim.connectome.datasets.release import Parts, Release, ReleaseFile, Traits
from drosim.connectome.edge_lists import aligned, check_not_rounded, open_columns, to_synapses
from drosim.connectome.graph import EdgeCollector
from drosim.tables.id_lists import read_id_list
from drosim.tables.table import Column
from drosim.tables.values import to_ids

CITATION = "Shiu et al. 2024, Nature 634:210, from FlyWire; terms at flywire.ai"
_URL = (
    "https://raw.githubusercontent.com/philshiu/Drosophila_brain_model/"
    "91bdd1e7dcf193f3e7ca5a8933497fcef63b7960/"
)
# The paper's cells, by the last nine digits of their IDs in version 630.
_CELLS = {
    "sugar": (
        "624963786 630233916 637568838 638202345 617000768 630797113 632889389 621754367 "
        "621502051 640649691 639332736 616885538 639198653 620900446 617937543 632425919 "
        "633143833 612670570 628853239 629176663 611875570"
    ),
    "bitter": (
        "621778381 602353632 617094208 619197093 626287336 618600651 627692048 630195909 "
        "646212996 610483162 645743412 627578156 622298631 621008895 629146711 610259370 "
        "610481370 619028208 614281266 613061118 604027168"
    ),
    "water": (
        "612950568 631898285 606002609 612579053 622902535 616177458 660292225 622486922 "
        "613786774 629852866 625861168 613996959 617857694 644965399 625203504 630553415 "
        "635172191 634796536"
    ),
    "MN9": "660219265 645521262",
    "aBN1": "630907434",
    "aDN1": "616185531",
    "aDN2": "629806974",
}
CELLS = {name: [f"720575940{end}" for end in ends.split()] for name, ends in _CELLS.items()}


def read_630(neuron_file: Path, edge_file: Path) -> Parts:
    """Reads the columns that the published code reads, so edited files act as they do there."""
    listed = read_id_list(neuron_file)
    ids, index_of_row, repeats = np.unique(listed, return_inverse=True, return_counts=True)
    if (repeats > 1).any():
        raise InputError(f"{neuron_file} lists the ID {ids[repeats.argmax()]} more than once.")
    check_not_rounded(ids, str(neuron_file))
    edges = EdgeCollector(ids, str(edge_file))
    names = ("Presynaptic_Index", "Postsynaptic_Index", "Excitatory x Connectivity")
    with open_columns(edge_file, *names) as (table, chosen):
        labels = [table.find([name]) for name in ("Presynaptic_ID", "Postsynaptic_ID")]
        for pre, post, weight, *known in table.batches(
            [*chosen, *(i for i in labels if i is not None)]
        ):
            pre_label, post_label = known if len(known) == 2 else (None, None)
            edges.add(
                index_of_row[_rows(pre, pre_label, listed, neuron_file)],
                index_of_row[_rows(post, post_label, listed, neuron_file)],
                to_synapses(weight, signed=True),
            )
    sign = edges.given_signs()
    graph = edges.build(sign)
    groups = {name: "id:" + ",".join(cells) for name, cells in CELLS.items()}
    origin = Origin("shiu-630", CITATION, groups=groups, import_notes=edges.notes())
    return graph, annotate(ids, sign, {}), origin


def _rows(column: Column, label: Column | None, listed: Longs, neuron_file: Path) -> Longs:
    """Returns rows of the neuron list, checked against the edge file's IDs where it has them."""
    rows = to_ids(column)
    wrong = rows >= len(listed)
    if label and not wrong.any():
        wrong = listed[rows] != to_ids(label)
    if wrong.any():
        problem = f"is not that neuron's place in {neuron_file.name}. Are both of one version?"
        raise column.fault(int(wrong.argmax()), problem)
    return rows


def read_783(neuron_file: Path, edge_file: Path, *annotation_files: Path) -> Parts:
    graph, _, origin = read_630(neuron_file, edge_file)
    their_ids, theirs = flywire.read_annotations(*annotation_files)
    columns: dict[str, pa.Array] = {
        name: aligned(values, their_ids, graph.ids) for name, values in theirs.items()
    }
    origin = replace(origin, dataset="shiu-783", groups=flywire.GROUPS)
    return graph, annotate(graph.ids, graph.sign, columns), origin


RELEASE_630 = Release(
    name="shiu-630",
    title="FlyWire 630 as in Shiu et al. 2024",
    files=(
        ReleaseFile(
            _URL + "2023_03_23_completeness_630_final.csv",
            "e6b71e17671a9bdb05f55e4bc6774640a1418cb7a05125e0fc994ad40f9bfdfb",
            3_057_611,
            "*completeness_630*.csv",
        ),
        ReleaseFile(
            _URL + "2023_03_23_connectivity_630_final.parquet",
            "94db8c650533bc36ffa3223f2e62325d5648b8d6bd31c3a4e1c804628c7557b3",
            None,
            "*connectivity_630*.parquet",
        ),
    ),
    totals={"neurons": 127_400, "edges": 14_687_178, "synapses": 52_793_639},
    disk_bytes=300_000_000,
    read=read_630,
    traits=Traits("F", w_syn_advice=None),
)
RELEASE_783 = Release(
    name="shiu-783",
    title="FlyWire 783 as in Shiu et al.'s code, with Codex's annotations",
    files=(
        ReleaseFile(
            _URL + "Completeness_783.csv",
            "bbb847a4cc2caaa7a16349722d220c087317b946d148d4d592d94d250617a311",
            None,
            "Completeness_783*.csv",
        ),
        ReleaseFile(
            _URL + "Connectivity_783.parquet",
            "efeb23fb99098e9c390f6869969b2a121a2ee92c833cfc45ecb2c1d8e1af0347",
            100_804_642,
            "Connectivity_783*.parquet",
        ),
        *flywire.ANNOTATION_FILES,
        flywire.COLUMN_FILE,
    ),
    totals={"neurons": 138_639, "edges": 15_091_983, "synapses": 54_492_922},
    disk_bytes=350_000_000,
    read=read_783,
    traits=replace(flywire.RELEASE.traits, w_syn_advice=None, segmentation=flywire.SEGMENTATION),
)
