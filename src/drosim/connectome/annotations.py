"""The table of what is known about each neuron: a row per neuron, in ascending order of ID."""

import re
import types
from collections.abc import Mapping
from decimal import Decimal

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, Ints, Longs, to_arrow, to_numpy
from drosim.base.errors import InputError, shown, suggest

LABEL_COLUMNS = ("type", "instance", "superclass", "class", "subclass", "side", "transmitter")
STANDARD_COLUMNS = ("id", *LABEL_COLUMNS, "sign")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_SIDES = {
    **dict.fromkeys(("l", "left", "lhs"), "L"),
    **dict.fromkeys(("r", "right", "rhs"), "R"),
    **dict.fromkeys(("m", "middle", "midline", "c", "center", "centre"), "M"),
}


def annotate(ids: Longs, sign: NDArray[np.int8], columns: Mapping[str, pa.Array]) -> pa.Table:
    """Returns the standard columns, empty where `columns` lacks them, and then its others."""
    labels = {
        name: columns.get(name, pa.nulls(len(ids))).cast(pa.string()) for name in LABEL_COLUMNS
    }
    others = {name: values for name, values in columns.items() if name not in STANDARD_COLUMNS}
    return pa.table({"id": to_arrow(ids), **labels, "sign": to_arrow(sign), **others})


def annotations_key(annotations: pa.Table) -> str:
    """Returns a checksum of the whole table."""
    checksum = xxhash.xxh3_128()
    sink = types.SimpleNamespace(write=checksum.update, closed=False)
    with pa.ipc.new_stream(pa.PythonFile(sink, "w"), annotations.schema) as stream:
        stream.write_table(annotations)
    return checksum.hexdigest()


def standard_sides(values: pa.Array) -> pa.Array:
    """Returns the sides as L, R or M, however they were spelled. Anything else is empty."""
    codes, labels = coded(values)
    return pa.array([*(_SIDES.get(label.casefold()) for label in labels), None], pa.string()).take(
        codes
    )


def side_signs(values: pa.ChunkedArray) -> NDArray[np.int8]:
    """Returns −1 for each left and 1 for each right, however they were spelled, and else 0."""
    codes, labels = coded(values)
    sides = [_SIDES.get(label.casefold()) for label in (*labels, "")]
    return np.array([(side == "R") - (side == "L") for side in sides], np.int8)[codes]


def coded(values: pa.Array | pa.ChunkedArray) -> tuple[Ints, list[str]]:
    """Returns each row's index into the distinct values as text.

    An empty row has the index after them.
    """
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    encoded = values.dictionary_encode()
    labels = encoded.dictionary.to_pylist()
    if not pa.types.is_string(values.type):
        labels = [str(label).removesuffix(".0") for label in labels]
    empty = to_arrow(np.array([len(labels)], np.int32))[0]
    return to_numpy(encoded.indices.fill_null(empty)), labels


def coded_numbers(values: pa.ChunkedArray) -> tuple[Ints, list[Decimal | None]]:
    """Codes numbers or their text as `coded` does.

    Decimals keep an ID whole, and 0.1 as it is shown.
    """
    is_flag = pa.types.is_boolean(values.type)
    codes, labels = coded((values.cast(pa.int8()) if is_flag else values).cast(pa.string()))
    texts = (label.strip().replace(",", ".") for label in labels)
    return codes, [Decimal(text) if _NUMBER.fullmatch(text) else None for text in texts]


def numbers_in(values: pa.ChunkedArray) -> Doubles:
    """Returns the number in each row, or NaN where there is none."""
    codes, numbers = coded_numbers(values)
    return np.array([*numbers, None], np.float64)[codes]


def column_named(annotations: pa.Table, name: str, *, lists_too: bool = False) -> str:
    """Returns the column that a user means by `name`, in any letter case."""
    names: list[str] = annotations.column_names
    matches = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if not matches:
        raise InputError(
            f"there is no column {shown(name)}.{suggest(name, names)}\n"
            f"The columns are: {', '.join(names)}."
        )
    if not lists_too and pa.types.is_nested(annotations[matches[0]].type):
        raise InputError(
            f"the column {matches[0]} holds lists, so it cannot be matched or grouped."
        )
    return matches[0]
