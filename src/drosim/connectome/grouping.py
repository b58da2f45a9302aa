"""Neurons in groups, by the values of some columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs, Row, to_arrow
from drosim.base.errors import InputError, shown
from drosim.base.words import neuron_name, with_side
from drosim.connectome.annotations import coded, column_named
from drosim.connectome.neuropils import with_neuropils

By = str | Sequence[str]  # a column, several with commas between them, or "neuron"


class Grouping:
    """Puts every neuron into one group.

    Neurons that lack a value are a group too. Single neurons are shown with type and side.
    """

    def __init__(self, annotations: pa.Table, by: By) -> None:
        self.columns = columns_named(annotations, by)
        annotations = with_neuropils(annotations, self.columns)
        self.is_by_id = "id" in self.columns
        self.group: Longs = np.zeros(len(annotations), np.int64)
        self.is_complete = np.ones(len(annotations), bool)  # by neuron: it has every value
        if self.is_by_id:
            self.columns = list(dict.fromkeys(["id", "type", "side", *self.columns]))
            self.group = self._example = np.arange(len(annotations))
        for column in () if self.is_by_id else self.columns:
            codes, labels = coded(annotations[column])
            self.is_complete &= codes < len(labels)
            keys = self.group * (len(labels) + 1) + codes
            _, self._example, self.group = np.unique(keys, return_index=True, return_inverse=True)
        self._labels = annotations.select(self.columns)

    def __len__(self) -> int:
        return len(self._example)

    def totals(self, by_neuron: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.group, by_neuron, len(self))

    def labels(self, groups: Ints | Longs) -> pa.Table:
        return self._labels.take(to_arrow(self._example[groups]))

    def names(self, groups: Ints | Longs) -> list[str]:
        return [self._name(row) for row in self.labels(groups).to_pylist()]

    def _name(self, row: Row) -> str:
        if self.is_by_id:
            return neuron_name(row["id"], row["type"], row["side"])
        parts = [
            f"no {column}"
            if value is None
            else str(value).removesuffix(".0" if isinstance(value, float) else "")
            for column, value in row.items()
            if column != "side" or len(row) == 1
        ]
        return with_side(", ".join(parts), row.get("side") if len(row) > 1 else None)


def beside(labels: pa.Table, columns: Mapping[str, NDArray[Any]]) -> pa.Table:
    """Returns the labels and these columns, which replace any of the same name.

    NaN becomes null.
    """
    kept = {name: labels[name] for name in labels.column_names if name not in columns}
    return pa.table(kept | {name: pa.array(c, from_pandas=True) for name, c in columns.items()})


def columns_named(annotations: pa.Table, by: By) -> list[str]:
    if isinstance(by, str):
        by = [by] if by in annotations.column_names else by.split(",")
    if not isinstance(by, Sequence) or not by or not all(isinstance(name, str) for name in by):
        raise InputError(f"by = {shown(by)} names no column. Name one, such as type.")
    annotations = with_neuropils(annotations, by)
    names = ("id" if name.strip().casefold() == "neuron" else name.strip() for name in by)
    return list(dict.fromkeys(column_named(annotations, name) for name in names))
