"""The brain of a first-instar larva, from the paper's supplementary data."""

import io
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drosim.base import limits
from drosim.base.arrays import Longs
from drosim.base.errors import InputError
from drosim.base.ids import parse_ids
from drosim.connectome.annotations import annotate
from drosim.connectome.connectome import Origin
from drosim.connectome.datasets.release import Parts, Release, ReleaseFile
from drosim.connectome.edge_lists import to_synapses
from drosim.connectome.graph import EdgeCollector
from drosim.tables.reader import from_arrow, reading
from drosim.tables.table import Column

_MATRIX = "all-all_connectivity_matrix.csv"
_ANNOTATIONS = "annotations.csv"
_GROUPS = {
    "olfactory": "class:olfactory",
    "gustatory": "class:gustatory-*",
    "descending": "superclass:DN-*",
}
_SIGN_ASSUMPTION = (
    "The larval release has no transmitters. It is an assumption that local neurons (LN) "
    "inhibit and all others excite."
)


def read(archive_file: Path) -> Parts:
    with reading(archive_file), zipfile.ZipFile(archive_file) as archive:
        matrix = pyarrow.csv.read_csv(
            _member(archive, _MATRIX),
            pyarrow.csv.ReadOptions(block_size=2**26),
            convert_options=pyarrow.csv.ConvertOptions(column_types={"": pa.string()}),
        )
        pairs = pyarrow.csv.read_csv(
            _member(archive, _ANNOTATIONS),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types={"left_id": pa.string(), "right_id": pa.string()}
            ),
        )
    ids, edges = _read_matrix(matrix, f"{archive_file}, {_MATRIX}")
    columns, notes = _read_pairs(pairs, ids, f"{archive_file}, {_ANNOTATIONS}")
    sign = np.array([-1 if kind == "LN" else 1 for kind in columns["type"].to_pylist()], np.int8)
    citation = "Winding et al. 2023, Science 379:eadd9330"
    origin = Origin("larva", citation, False, _GROUPS, (_SIGN_ASSUMPTION,), notes)
    return edges.build(sign), annotate(ids, sign, columns), origin


def _member(archive: zipfile.ZipFile, name: str) -> io.BytesIO:
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if path.name == name and "__MACOSX" not in path.parts:
            place = f"{archive.filename}, {name}"
            limits.refuse_above(limits.UNPACKED_ARCHIVE_BYTES, member.file_size, "bytes", place)
            return io.BytesIO(archive.read(member))
    raise InputError(f"{archive.filename} has no {name}. Get the paper's Data S1 again.")


def _read_matrix(matrix: pa.Table, source: str) -> tuple[Longs, EdgeCollector]:
    """Reads the neurons and edges of the matrix.

    Rows are presynaptic, and neither rows nor columns are in order of ID.
    """
    pre_ids = parse_ids(matrix.column(0).to_pylist(), source)
    post_ids = parse_ids(matrix.column_names[1:], source)
    ids = np.unique(pre_ids)
    if len(ids) != len(pre_ids) or not np.array_equal(ids, np.sort(post_ids)):
        raise InputError(
            f"{source}: the rows and the columns must list the same neurons, once each."
        )
    pre = np.searchsorted(ids, pre_ids)
    rows = np.arange(len(ids)) + 2
    edges = EdgeCollector(ids, source)
    for post_id, values in zip(post_ids, matrix.columns[1:], strict=True):
        synapses = to_synapses(Column(values.combine_chunks(), str(post_id), rows, source))
        linked = np.flatnonzero(synapses)
        edges.add(
            pre[linked], np.full(len(linked), np.searchsorted(ids, post_id)), synapses[linked]
        )
    return ids, edges


def _read_pairs(
    pairs: pa.Table, ids: Longs, source: str
) -> tuple[dict[str, pa.Array], tuple[str, ...]]:
    """Reads the neurons' annotations.

    The file has a row for each pair of a left and a right neuron.
    """
    for name in ("left_id", "right_id", "celltype", "additional_annotations"):
        from_arrow(pairs, source).require([name])
    cells = {}
    for pair in pairs.to_pylist():
        sides = {"L": pair.pop("left_id"), "R": pair.pop("right_id")}
        kind = pair.pop("celltype")
        modality = pair["additional_annotations"] if kind == "sensory" else None
        for side, label in sides.items():
            if label != "no pair":
                cell = {"type": kind, "superclass": kind, "class": modality, "side": side, **pair}
                cells[int(parse_ids([label], source)[0])] = cell
    rows = [cells.pop(neuron, {}) for neuron in ids.tolist()]
    names = dict.fromkeys(["type", *(name for row in rows for name in row)])
    columns = {name: pa.array([row.get(name) for row in rows]) for name in names}
    note = (
        f"{rows.count({}):,} neurons have no annotation, and {len(cells):,} annotated ones are "
        "not in the matrix."
    )
    return columns, (note,)


RELEASE = Release(
    name="larva",
    title="Larval brain",
    files=(
        ReleaseFile(
            "https://raw.githubusercontent.com/brain-networks/larval-drosophila-connectome/"
            "15e065f5c29f08c96ccd64ea8fe0f51510629009/Supplementary-Data-S1.zip",
            "8c1f43809ed5d527ba61b154e377cc21da26383a75eda8aab85ce05607a72a4c",
            1_107_380,
            "Supplementary-Data-S1*.zip",
        ),
    ),
    totals={"neurons": 2_952, "edges": 110_677, "synapses": 352_611},
    disk_bytes=5_000_000,
    read=read,
)
