"""Opens the edges and the neurons that a user gives, in whatever form, as tables."""

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from drosim.base.errors import InputError, shown
from drosim.base.ids import ID_COLUMNS
from drosim.connectome.own import matrices
from drosim.connectome.own.columns import USUAL_NAMES, Named, edge_ends
from drosim.tables.frames import from_frame
from drosim.tables.reader import from_arrow, open_table
from drosim.tables.table import Layout, Table, header_with, likely_header


def open_sources(
    stack: contextlib.ExitStack, edges: Any, neurons: Any, named: Named
) -> tuple[Table, list[Table]]:
    if isinstance(edges, tuple) and [type(part) for part in edges] == [pd.DataFrame] * 2:
        edges, neurons = edges[1], edges[0] if neurons is None else neurons
    lists = [_open_neurons(stack, source, named) for source in _neuron_sources(neurons)]
    source = "edges"
    if isinstance(edges, str | os.PathLike):
        source = str(path := Path(edges).expanduser())
        if (edges := matrices.load_array(path)) is None:
            wanted = "header with the columns pre and post"
            table = stack.enter_context(open_table(path, lambda r: _edge_layout(r, named), wanted))
            return _as_edges(table, lists, named)
    if isinstance(edges, pd.DataFrame):
        is_labelled = not edge_ends(list(map(str, edges.columns)), named) and (
            matrices.has_matrix_header([["", *map(str, edges)], *([str(x)] for x in edges.index)])
        )
        frame = edges.rename_axis("row label") if is_labelled else edges
        return _as_edges(from_frame(frame, source), lists, named)
    if not matrices.is_array(edges):
        raise InputError(f"edges = {shown(edges)} is not a file, a DataFrame or a square matrix.")
    lists = lists or [_list_of(pa.array(np.arange(edges.shape[0])))]
    key = lists[0].find([named["id"]] if "id" in named else ID_COLUMNS) or 0
    labels = [column.values for (column,) in lists[0].batches([key])] or [pa.array([], pa.int64())]
    return matrices.array_edges(edges, pa.concat_arrays(labels), source), lists


def _as_edges(table: Table, lists: list[Table], named: Named) -> tuple[Table, list[Table]]:
    if not edge_ends(table.names, named) and (matrix := matrices.labelled_edges(table)):
        return matrix[0], lists or [_list_of(matrix[1])]
    return table, lists


def _list_of(labels: pa.Array) -> Table:
    return from_arrow(pa.table({"id": labels}), "neurons")


def _neuron_sources(neurons: Any) -> list[Any]:
    if neurons is None or isinstance(neurons, str | os.PathLike | pd.DataFrame):
        return [] if neurons is None else [neurons]
    items = list(neurons)
    if items and all(
        isinstance(item, os.PathLike | pd.DataFrame) or (isinstance(item, str) and _is_file(item))
        for item in items
    ):
        return items
    return [pd.DataFrame({"id": pd.Series(items, dtype=object)})]


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def _open_neurons(stack: contextlib.ExitStack, source: Any, named: Named) -> Table:
    if isinstance(source, pd.DataFrame):
        is_labelled = source.index.name is None and source.index.dtype.kind == "O"
        return from_frame(source.rename_axis("row label") if is_labelled else source, "neurons")
    titles = [*ID_COLUMNS, *named.values(), *(n for names in USUAL_NAMES.values() for n in names)]

    def find_layout(rows: list[list[str]]) -> Layout | None:
        return header_with(ID_COLUMNS)(rows) or header_with(titles)(rows) or _first_header(rows)

    return stack.enter_context(open_table(Path(source).expanduser(), find_layout, "header"))


def _edge_layout(rows: list[list[str]], named: Named) -> Layout | None:
    found = (index for index, row in enumerate(rows) if edge_ends(row, named))
    return _first_header(rows) if (index := next(found, None)) is None else (index, index + 1)


def _first_header(rows: list[list[str]]) -> Layout | None:
    """Takes the first row for the header, so that a refusal can list the columns.

    A row of numbers is a header only in a matrix.
    """
    if not any(header := likely_header(rows)):
        return None
    index = rows.index(header)
    has_names = any(not cell.lstrip("-").replace(".", "").isdecimal() for cell in header)
    return (index, index + 1) if has_names else None
