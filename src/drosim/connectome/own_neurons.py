"""A user's table of neurons: IDs, transmitters and any annotations."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Longs
from drosim.base.errors import InputError, warn
from drosim.base.ids import ID_COLUMNS
from drosim.base.tables.table import Table, is_text
from drosim.connectome.annotations import STANDARD_COLUMNS, coded, standard_sides
from drosim.connectome.edge_lists import read_by_id
from drosim.connectome.signs import transmitter_named

# What neuPrint, Codex, CAVE and MaleCNS exports call the standard columns.
_USUAL_NAMES = {
    "type": ("type", "cell_type", "primary_type"),
    "instance": ("instance",),
    "superclass": ("superclass",),
    "class": ("class", "cell_class"),
    "subclass": ("subclass", "cell_sub_class"),
    "side": ("side", "somaSide", "rootSide"),
    "transmitter": (
        "transmitter", "neurotransmitter", "consensus_nt", "nt_type", "top_nt",
        "predicted_nt", "nt",
    ),
    "sign": ("sign",),
}  # fmt: skip
_SIGNS = {"1": 1, "+1": 1, "0": 0, "-1": -1}


@dataclass(frozen=True)
class OwnNeurons:
    ids: Longs  # ascending
    columns: dict[str, pa.Array]
    sign: NDArray[np.int8] | None = None  # from a column of signs


def read_neurons(table: Table) -> OwnNeurons:
    id_column = table.require(ID_COLUMNS)
    others = [i for i, name in enumerate(table.names) if name and i != id_column]
    for index in others:
        table.find([table.names[index]])  # refuses a name that two columns have
    ids, read = read_by_id(table, id_column, others)
    if not len(ids):
        raise InputError(f"{table.source} lists no neurons.")
    columns = {}
    for standard, names in _USUAL_NAMES.items():
        if (found := table.find(names)) is not None:
            columns[standard] = _as_text(read[table.names[found]])
    # Such as CAVE's `id`, which numbers annotations, beside the neurons' `pt_root_id`.
    if "id" in read:
        read["id_in_source"] = read.pop("id")
    columns |= {
        name: values for name, values in read.items() if name.casefold() not in STANDARD_COLUMNS
    }
    if "side" in columns:
        columns["side"] = standard_sides(columns["side"])
    if "transmitter" in columns:
        columns["transmitter"] = _standard_transmitters(columns["transmitter"], table.source)
    sign = _read_signs(columns.pop("sign"), ids, table.source) if "sign" in columns else None
    return OwnNeurons(ids, columns, sign)


def _as_text(values: pa.Array) -> pa.Array:
    if is_text(values):
        return values
    texts = [
        None if value is None else str(value).removesuffix(".0") for value in values.to_pylist()
    ]
    return pa.array(texts, pa.string())


def _standard_transmitters(values: pa.Array, source: str) -> pa.Array:
    codes, labels = coded(values)
    names = [transmitter_named(label) for label in labels]
    if unknown := sorted(label for label, name in zip(labels, names, strict=True) if not name):
        warn(
            f"{source}: drosim has no sign for the transmitters {', '.join(unknown[:10])}. "
            "They count "
            "as unclear, and those neurons have no output. Rename them, or add a column `sign`."
        )
    return pa.array([*(name or "unclear" for name in names), None], pa.string()).take(codes)


def _read_signs(values: pa.Array, ids: Longs, source: str) -> NDArray[np.int8]:
    codes, labels = coded(values)
    signs = [_SIGNS.get(label.removesuffix(".0")) for label in labels]
    for code in (code for code, sign in enumerate(signs) if sign is None):
        raise InputError(
            f"{source}: neuron {ids[(codes == code).argmax()]} has the sign {labels[code]!r}, "
            "which is not -1, 0 or 1."
        )
    return np.array([*signs, 0], np.int8)[codes]
