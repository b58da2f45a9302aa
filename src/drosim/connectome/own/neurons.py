"""A user's tables of neurons: IDs, transmitters and any annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from drosim.base.arrays import Longs
from drosim.base.errors import InputError
from drosim.base.ids import ID_COLUMNS
from drosim.connectome.annotations import LABEL_COLUMNS, STANDARD_COLUMNS, coded, standard_sides
from drosim.connectome.edge_lists import aligned, read_by_id
from drosim.connectome.own import columns as own_columns
from drosim.connectome.own.columns import Named
from drosim.connectome.own.names import Names, are_names
from drosim.tables.id_columns import IsKnown, best_fitting
from drosim.tables.table import Column, Table, is_text
from drosim.tables.values import to_ids

_SIGNS = {"1": 1, "+1": 1, "0": 0, "-1": -1}
_NOTHING = pa.array(["NA", "<NA>", "NaN", "nan", "None", "NULL", "null", "#N/A"])


@dataclass(frozen=True)
class OwnNeurons:
    ids: Longs  # ascending
    columns: dict[str, pa.Array] = field(default_factory=dict)  # `sign` too, if a table has it
    names: Names | None = None  # where the edges go by name

    def given_signs(self) -> NDArray[np.int8] | None:
        if "sign" not in self.columns:
            return None
        codes, labels = coded(self.columns["sign"])
        signs = [_SIGNS.get(label.removesuffix(".0")) for label in labels]
        if wrong := [code for code, sign in enumerate(signs) if sign is None]:
            code = wrong[0]
            raise InputError(
                f"neurons: neuron {self.ids[(codes == code).argmax()]} has the sign "
                f"{labels[code]!r}, which is not -1, 0 or 1."
            )
        return np.array([*signs, 0], np.int8)[codes]


def read_neurons(tables: Sequence[Table], named: Named, ends: Sequence[Column]) -> OwnNeurons:
    """Reads the neurons' tables.

    The first table lists the neurons, and the others add to it. `ends` are some edges'.
    """
    if are_names(ends):
        keys = [_name_column(table, named, ends) for table in tables]
        names = _ids_by_name(tables[0], keys[0])
        parts = [_read(table, key, named, names) for table, key in zip(tables, keys, strict=True)]
    else:
        known = np.concatenate([np.empty(0, np.int64), *map(to_ids, ends)])
        keys = [id_column(t, named, lambda ids: np.isin(ids, known)) for t in tables]
        names = None
        parts = [_read(table, key, named, None) for table, key in zip(tables, keys, strict=True)]
    (ids, columns), *others = parts
    for their_ids, theirs in others:
        for name, values in theirs.items():
            values = aligned(values, their_ids, ids)
            joins = name in columns and name in LABEL_COLUMNS
            columns[name] = (
                pc.coalesce(columns[name], values) if joins else columns.get(name, values)
            )
    if names and "instance" not in columns:
        columns["instance"] = names.names.take(np.argsort(names.ids))
    return OwnNeurons(ids, columns, names)


def id_column(table: Table, named: Named, is_known: IsKnown) -> int:
    """Finds the column of IDs that fits the edges: among the usual names, and failing those among
    all.
    """
    if "id" in named and (index := table.find([named["id"]])) is not None:
        return index
    usual = table.find_all(ID_COLUMNS)
    if len(usual) == 1 and "id" not in named and best_fitting(table, usual, is_known):
        return usual[0]
    everything = [*usual, *(i for i in range(len(table.names)) if i not in usual)]
    best = best_fitting(table, usual, is_known) or best_fitting(table, everything, is_known)
    if len(best) > 1 and "id" not in named:
        raise InputError(
            f"{table.source}: the edges' IDs could be those of {table.names[best[0]]} or of "
            f"{table.names[best[1]]}.\n{own_columns.NAMING_ADVICE.format('id')}"
        )
    if "id" in named or not (best or usual):
        raise own_columns.missing(table, "id", named)
    return (best or usual)[0]


def _name_column(table: Table, named: Named, ends: Sequence[Column]) -> int:
    if "id" in named:
        return table.require([named["id"]])
    used = pa.concat_arrays([column.values.cast(pa.string()) for column in ends]).unique()
    fits = np.zeros(len(table.names), np.int64)
    for batch in table.batches(range(len(table.names))):
        fits += [is_text(c.values) and pc.is_in(used, c.values).true_count for c in batch]
    if not fits.any():
        raise InputError(
            f"{table.source}: no column has the names that the edges have, such as {used[0]}."
        )
    return int(fits.argmax())


def _ids_by_name(table: Table, key: int) -> Names:
    """Returns each named neuron's ID.

    A table that has IDs beside the names gives each neuron its own.
    """
    numbers = [
        i for i in table.find_all(ID_COLUMNS) if i != key and not are_names(table.sample([i]))
    ]
    batches = list(table.batches([key, *numbers[:1]]))
    if not numbers:
        return Names.numbered(batch[0] for batch in batches)
    names = pa.concat_arrays([names.values for names, _ in batches])
    return Names(names, np.concatenate([to_ids(ids) for _, ids in batches]))


def _read(
    table: Table, key: int, named: Named, names: Names | None
) -> tuple[Longs, dict[str, pa.Array]]:
    others = [i for i, name in enumerate(table.names) if name and i != key]
    for index in others:
        table.find([table.names[index]])  # refuses a name that two columns have
    ids, read = read_by_id(table, key, others, names.ids_of if names else to_ids)
    if not len(ids):
        raise InputError(f"{table.source} lists no neurons.")
    read = {name: _without_nothings(values) for name, values in read.items()}

    def found(indices: Sequence[int]) -> list[Column]:
        titles = [table.names[index] for index in indices if index in others]
        return [Column(read[title], title, np.arange(len(ids)), table.source) for title in titles]

    columns = {}
    for role in (*LABEL_COLUMNS, "sign"):
        if role == "transmitter":
            if chosen := found(own_columns.transmitter_columns(table, named)):
                columns[role] = own_columns.transmitter_labels(chosen)
        elif texts := [
            _as_text(c.values) for c in found(own_columns.columns_for(table, role, named))
        ]:
            # A sensory cell's soma lies outside the volume, so only its root has a side.
            columns[role] = pc.coalesce(*map(standard_sides, texts)) if role == "side" else texts[0]
    # Such as CAVE's `id`, which numbers annotations, beside the neurons' `pt_root_id`.
    if "id" in read:
        read["id_in_source"] = read.pop("id")
    return ids, columns | {n: v for n, v in read.items() if n.casefold() not in STANDARD_COLUMNS}


def _without_nothings(values: pa.Array) -> pa.Array:
    """Returns the values with null for what R, pandas and spreadsheets write for an empty cell."""
    return pc.if_else(pc.is_in(values, _NOTHING), None, values) if is_text(values) else values


def _as_text(values: pa.Array) -> pa.Array:
    if is_text(values):
        return values
    texts = [
        None if value is None else str(value).removesuffix(".0") for value in values.to_pylist()
    ]
    return pa.array(texts, pa.string())
