"""FlyWire 783, the brain of a female fly, as Codex publishes it."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, Longs, find_sorted
from drosim.connectome.annotations import annotate, standard_sides
from drosim.connectome.connectome import Origin
from drosim.connectome.datasets import malecns
from drosim.connectome.datasets.release import Parts, Release, ReleaseFile, Traits
from drosim.connectome.edge_lists import (
    aligned,
    collect,
    edge_batches,
    open_columns,
    read_by_id,
    to_synapses,
)
from drosim.connectome.neuropils import End, NeuropilCounts
from drosim.connectome.signs import SCORE_COLUMNS, signs_of, transmitter_named
from drosim.tables.table import Column
from drosim.tables.values import to_ids, to_numbers

CITATION = "Dorkenwald et al. 2024 and Schlegel et al. 2024, Nature 634; terms at flywire.ai"
GROUPS = {
    **malecns.GROUPS,
    "sugar": "subclass:sugar/water",
    "bitter": "subclass:bitter",
    "descending": "superclass:descending",
    "motor": "superclass:motor",
}
_URL = "https://storage.googleapis.com/flywire-data/codex/data/fafb/783/"
CELL_PAGE = "https://codex.flywire.ai/app/cell_details?root_id={}&data_version=783"
SEGMENTATION = "precomputed://gs://flywire_v141_m783"
_EYE_COLUMNS = ("hemisphere", "column_id", "p", "q")
_STANDARD_NAMES = {"super_class": "superclass", "sub_class": "subclass", "primary_type": "type"}


def read(
    neuron_file: Path,
    class_file: Path,
    type_file: Path,
    edge_file: Path,
    column_file: Path | None = None,
    coordinate_file: Path | None = None,
) -> Parts:
    ids, columns = read_annotations(neuron_file, class_file, type_file, column_file)
    sign = signs_of(columns["transmitter"])
    with open_columns(edge_file, "pre_root_id", "post_root_id", "syn_count") as (table, chosen):
        edges, dropped = collect(edge_batches(table, chosen), ids, table.source)
    graph = edges.build(sign)
    columns |= _top_neuropils(edge_file, ids)
    if coordinate_file:
        columns["position"] = _first_positions(coordinate_file, ids)
    notes = edges.notes(dropped, f"touch a neuron that {neuron_file.name} does not list")
    return (
        graph,
        annotate(ids, sign, columns),
        Origin("flywire", CITATION, groups=GROUPS, import_notes=notes),
    )


def _top_neuropils(edge_file: Path, ids: Longs) -> dict[str, pa.Array]:
    """Returns where each cell has most synapses, if the edges name their neuropil."""
    counts = NeuropilCounts(len(ids))
    with open_columns(edge_file, "pre_root_id", "post_root_id", "syn_count") as (table, chosen):
        if (place := table.find(["neuropil"])) is None:
            return {}
        for pre, post, weight, neuropil in table.batches([*chosen, place]):
            for end, cells in (("output", pre), ("input", post)):
                indices, is_known = find_sorted(ids, to_ids(cells))
                own = np.where(is_known, indices, -1)
                counts.add(cast(End, end), own, neuropil.values, to_synapses(weight))
    return counts.columns()


def _first_positions(path: Path, ids: Longs) -> pa.Array:
    """Returns the first position that is listed for each cell, as its text."""
    with open_columns(path, "root_id", "position") as (table, chosen):
        rows = [(to_ids(root), position.values) for root, position in table.batches(chosen)]
    if not rows:
        return pa.nulls(len(ids), pa.string())
    listed, first = np.unique(np.concatenate([own for own, _ in rows]), return_index=True)
    return aligned(pa.concat_arrays([texts for _, texts in rows]).take(first), listed, ids)


def read_annotations(
    neuron_file: Path, class_file: Path, type_file: Path, column_file: Path | None = None
) -> tuple[Longs, dict[str, pa.Array]]:
    ids, columns = _read_all(neuron_file, "nt_type")
    for path, required in (
        (class_file, ("super_class", "class", "sub_class", "side")),
        (type_file, ("primary_type",)),
    ):
        their_ids, theirs = _read_all(path, *required)
        for name, values in theirs.items():
            columns[_STANDARD_NAMES.get(name, name)] = aligned(values, their_ids, ids)
    columns["side"] = standard_sides(columns["side"])
    if column_file:
        their_ids, theirs = _read_all(column_file, *_EYE_COLUMNS)
        columns |= {name: aligned(theirs[name], their_ids, ids) for name in _EYE_COLUMNS}
    scores = {}
    for name in SCORE_COLUMNS:
        if name in columns:
            rows = np.arange(len(ids)) + 2  # Codex lists the neurons in order of ID
            scores[name] = to_numbers(
                Column(columns[name].fill_null("0"), name, rows, str(neuron_file))
            )
    columns["transmitter"], columns["transmitter_rule"] = _label_transmitters(columns, scores)
    return ids, columns


def _read_all(path: Path, *required: str) -> tuple[Longs, dict[str, pa.Array]]:
    with open_columns(path, "root_id", *required) as (table, (root, *found)):
        ids, columns = read_by_id(table, root, [i for i in range(len(table.names)) if i != root])
    spelling = {table.names[index]: name for index, name in zip(found, required, strict=True)}
    return ids, {spelling.get(name, name): values for name, values in columns.items()}


def _label_transmitters(
    columns: dict[str, pa.Array], scores: dict[str, Doubles]
) -> tuple[pa.Array, pa.Array]:
    """Returns each neuron's transmitter, and the first of these rules that gave it one."""

    def text(name: str) -> NDArray[np.object_]:
        return np.array(columns[name].to_pylist(), object)

    size = len(columns["nt_type"])
    predicted = np.array([label and transmitter_named(label) for label in text("nt_type")], object)
    # The column of zeros keeps a score of 0 from winning.
    table = np.column_stack([np.zeros(size), *scores.values()])
    has_winner = (table == table.max(axis=1, keepdims=True)).sum(axis=1) == 1
    names = np.array([None, *(SCORE_COLUMNS[name] for name in scores)], object)
    is_sensory = (text("superclass") == "sensory") | (text("superclass") == "sensory_ascending")
    rules = {
        "photoreceptor": (text("subclass") == "photo_receptor", "histamine"),
        "nt_type": (predicted.astype(bool), predicted),
        "largest score": (has_winner & (table.argmax(axis=1) > 0), names[table.argmax(axis=1)]),
        "sensory": (is_sensory, "acetylcholine"),
        "none": (np.ones(size, bool), "unclear"),
    }
    label, rule = np.empty((2, size), object)
    for name, (applies, value) in reversed(rules.items()):
        label[:] = np.where(applies, value, label)
        rule[applies] = name
    return pa.array(label, pa.string()), pa.array(rule, pa.string())


def _file(name: str, sha256: str | None) -> ReleaseFile:
    # Browsers on macOS unpack a download, which drops the .gz.
    return ReleaseFile(f"{_URL}{name}.csv.gz", sha256, None, f"{name}.csv*", refreshed=True)


ANNOTATION_FILES = (
    _file("neurons", "6a6b3759e635f0f35a677d169052362131ec61d95f55919298b55c43fce4e719"),
    _file("classification", "e946b552f4056dfc977707be0674609832c3f64332a22d69dc0d9615e7aae663"),
    _file(
        "consolidated_cell_types",
        "8aba246d71dc40361677493629972ce3883048c3d02010adc42bda22962a1a2d",
    ),
)
COLUMN_FILE = replace(
    _file("column_assignment", "bdf4ce7f62cc63493d53eefad3816ff2dfd08b190e97b35a492e0e453df2f0f6"),
    optional=True,
)
RELEASE = Release(
    name="flywire",
    title="FlyWire 783 (Codex): adult female brain, edges of 5 synapses or more",
    files=(
        *ANNOTATION_FILES,
        _file("connections", "d49dd692e59e153aa3c83f5257bfc0eff51247b86d7bb183386c6d1622c70fc9"),
        COLUMN_FILE,
        replace(_file("coordinates", None), optional=True),
    ),
    totals={"neurons": 139_255, "edges": 2_700_000},
    rounded_totals=("edges",),
    disk_bytes=200_000_000,
    read=read,
    groups=tuple(GROUPS.items()),
    traits=Traits(
        "F",
        "These files lack its edges of under 5 synapses, which shiu-783 has.",
        " Get or import it again with column_assignment.csv.gz, which has them.",
        SEGMENTATION,
        CELL_PAGE,
        shapes="JFRC2NP.surf.fw.zip",
        position_is="one marked point of it, which need not be its soma",
    ),
)
