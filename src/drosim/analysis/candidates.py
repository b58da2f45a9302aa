"""A screen's candidates, and the table in which its folder keeps them."""

import contextlib
import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis.setups import Setups
from drosim.base.arrays import Ints, Longs, marking, to_numpy
from drosim.base.errors import InputError, Note, Remark, shown, warn
from drosim.base.ids import ID_COLUMNS, is_list
from drosim.base.words import counted
from drosim.connectome.annotations import coded
from drosim.connectome.connectome import Connectome, Selection, select_indices
from drosim.connectome.groups import Groups, by_columns, named_sets
from drosim.connectome.neuropils import DERIVED
from drosim.connectome.selector_syntax import Comparison, Node, Partners, Term, parse_selector
from drosim.inputs.fields import is_frame

_NAME_COLUMNS = ("name", "candidate", "set", "group", "label", "line", "driver", "stock")
_SELECTOR_COLUMNS = ("neurons", "selector", "cells")


def names_columns(annotations: pa.Table, each: Any) -> bool:
    known = {"neuron", *DERIVED, *(name.casefold() for name in annotations.column_names)}
    if isinstance(each, str):
        return each.casefold() in known or names_columns(annotations, each.split(","))
    is_several = isinstance(each, list | tuple) and len(each) > 1
    return is_several and all(str(name).strip().casefold() in known for name in each)


def find_candidates(
    fly: Connectome, each: Any, among: Selection | None
) -> tuple[Groups, list[Remark]]:
    """Returns the candidates, and remarks on them.

    `each` is columns, "neuron", a table or dict of sets, or a selector.
    """
    allowed = select_indices(fly.selecting, "all" if among is None else among)
    remarks: list[Remark] = []
    is_file = (
        isinstance(each, str) and not names_columns(fly.annotations, each) and names_a_table(each)
    )
    if is_file or isinstance(each, os.PathLike) or is_frame(each):
        each = read_sets(fly, each, remarks)
    if isinstance(each, Groups):
        groups = each
    elif names_columns(fly.annotations, each):
        by_columns(fly.annotations, each, allowed)  # which refuses cells without that column
        groups = by_columns(fly.annotations, each, np.arange(fly.n_neurons, dtype=np.int32))
        if lacking := np.count_nonzero(~marking(fly.n_neurons, groups.members)[allowed]):
            column = (*groups.columns, each)[0]
            remarks.append(
                Note(
                    f"{lacking:,} neurons have no {column}, and are no candidates. Screen them by "
                    "neuron."
                )
            )
    elif isinstance(each, Mapping) or (is_list(each) and all(isinstance(e, str) for e in each)):
        groups = named_sets(fly.selecting, each, "candidates")
    else:
        groups = by_columns(fly.annotations, "id", select_indices(fly.selecting, each))
    if among is None:
        return groups, remarks
    if not (is_chosen := groups.overlap(allowed)).any():
        raise InputError(f"No candidate has a neuron among {shown(among)}. Widen one of the two.")
    # A driver line hits a whole type, so `among` chooses types, and cuts them only by side.
    groups = groups.take(np.flatnonzero(is_chosen))
    if isinstance(among, str) and _narrows_by_side(parse_selector(among)):
        groups = _on_sides_of(groups, allowed, fly.annotations)
    return groups, remarks


def _narrows_by_side(node: Node) -> bool:
    """Returns whether a selector names a side of its own cells, and not of their partners."""
    if isinstance(node, Term):
        return str(node.column).casefold() in ("side", "somaside", "rootside", "hemisphere")
    return not isinstance(node, Comparison | Partners) and any(map(_narrows_by_side, node.operands))


def _on_sides_of(groups: Groups, allowed: Ints, annotations: pa.Table) -> Groups:
    """Returns each group's cells on those sides on which it has an allowed one."""
    side, labels = coded(annotations["side"])
    owner = np.repeat(np.arange(len(groups)), groups.sizes)
    keys = owner * (len(labels) + 1) + side[groups.members]
    return groups.narrowed(np.isin(keys, keys[np.isin(groups.members, allowed)]))


def usable(candidates: Groups, setups: Setups, is_driven: bool, notes: list[Remark]) -> Groups:
    """Returns those that are simulated, and that can be driven if they are to be."""
    if not (is_inside := candidates.reduce(np.logical_or, setups.simulated)).all():
        if not is_inside.any():
            raise InputError("No candidate is in the part that `only` names. Widen one of the two.")
        outside = counted(int((~is_inside).sum()), "candidate")
        notes.append(Note(f"Left out are {outside} outside the part that `only` names."))
        candidates = candidates.take(np.flatnonzero(is_inside))
    if not is_driven or not (barred := candidates.overlap(setups.undrivable)).any():
        return candidates
    names = ", ".join(np.array(candidates.names)[barred][:5])
    why = f"cells that are graded or receive a spikelet, which cannot be driven: {names}"
    if barred.all():
        raise InputError(f"Every candidate has {why}. Sweep a [[current]] instead.")
    notes.append(f"Left out are {counted(int(barred.sum()), 'candidate')} with {why}.")
    return candidates.take(np.flatnonzero(~barred))


def names_a_table(text: str) -> bool:
    endings = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".feather", ".gz")
    return "file:" not in text and (text.lower().endswith(endings) or os.path.isfile(text))  # noqa: PTH113


def read_sets(fly: Connectome, source: Any, remarks: list[Remark]) -> dict[str, Longs]:
    """Reads named sets of neurons from a table, which is a file or a data frame.

    A row has a name, and an ID or a selector. Rows with one name are one set.
    """
    from drosim.tables.frames import from_frame
    from drosim.tables.id_columns import id_column
    from drosim.tables.reader import open_table
    from drosim.tables.table import header_with, plain_name
    from drosim.tables.values import to_ids

    parts: dict[str, list[Ints]] = {}
    layout = header_with(_NAME_COLUMNS, (*ID_COLUMNS, *_SELECTOR_COLUMNS))
    path = Path("the table" if is_frame(source) else source).expanduser()
    opening = (
        contextlib.nullcontext(from_frame(source, str(path)))
        if is_frame(source)
        else open_table(path, layout, "header with the columns name, and id or neurons")
    )
    with opening as table:
        ids = id_column(table, fly.selecting.has)
        has_ids = ids is not None
        wanted = (
            table.require(_NAME_COLUMNS),
            table.require(_SELECTOR_COLUMNS) if ids is None else ids,
        )
        table.tell_of_unused(wanted, lambda text: remarks.append(Note(text)))
        for names, cells in table.batches(wanted):
            indices = fly.selecting.indices_of(to_ids(cells), str(path)) if has_ids else None
            rows = zip(names.values.to_pylist(), cells.values.to_pylist(), strict=True)
            for row, (name, selector) in enumerate(rows):
                if name is None or selector is None:
                    raise (cells if name else names).fault(row, "must be filled in.")
                place = f"{path}, row {cells.rows[row]}:"
                parts.setdefault(str(name), []).append(
                    fly.selecting.select(str(selector), place, path.parent)
                    if indices is None
                    else indices[row : row + 1]
                )
    if not parts:
        raise InputError(f"{path} has a header and no rows.")
    first_spelling: dict[str, str] = {}
    for name in parts:
        plain = plain_name(unicodedata.normalize("NFKC", name))
        if (other := first_spelling.setdefault(plain, name)) != name:
            warn(
                f"{path}: {shown(other)} and {shown(name)} are two sets. If they are one, "
                "spell them alike."
            )
    return {name: fly.graph.ids[np.concatenate(cells)] for name, cells in parts.items()}


def cells_table(fly: Connectome, **roles: Groups) -> pa.Table:
    """Returns a row for each neuron of each group, as an analysis stores them."""
    parts = [
        {
            "role": pa.repeat(role, len(groups.members)),
            "name": pa.array(groups.names, pa.string()).take(
                np.repeat(np.arange(len(groups)), groups.sizes)
            ),
            "id": fly.graph.ids[groups.members],
        }
        for role, groups in roles.items()
    ]
    return pa.concat_tables(map(pa.table, parts))


def stored_sets(cells: pa.Table, role: str) -> dict[str, Longs]:
    rows = cells.filter(pc.equal(cells["role"], role))
    codes, names = coded(rows["name"])
    return dict(
        zip(names, np.split(to_numpy(rows["id"]), np.flatnonzero(np.diff(codes)) + 1), strict=False)
    )
