"""Square matrices, whose rows are presynaptic, as tables of edges."""

import itertools
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base import limits
from drosim.base.errors import InputError
from drosim.tables.reader import from_arrow, reading
from drosim.tables.table import Column, Table, plain_name
from drosim.tables.values import to_numbers


def is_array(edges: object) -> bool:
    return hasattr(edges, "tocoo") or (isinstance(edges, np.ndarray) and edges.ndim == 2)


def load_array(path: Path) -> Any | None:
    """Loads what NumPy's save or SciPy's save_npz wrote; None for any other file."""
    with reading(path), path.open("rb") as file:
        if is_packed := zipfile.is_zipfile(file):
            members = zipfile.ZipFile(file).infolist()
            if not members or not all(member.filename.endswith(".npy") for member in members):
                return None
            size = sum(member.file_size for member in members)
            limits.refuse_above(limits.UNPACKED_BYTES, size, "unpacked bytes", str(path))
        file.seek(0)
        if not is_packed and file.read(6) != b"\x93NUMPY":
            return None
        from scipy import sparse

        try:
            if not is_packed:
                matrix = np.load(path, mmap_mode="r")
            elif len(members) > 1:
                matrix = sparse.load_npz(path)
            else:
                with np.load(path) as arrays:
                    matrix = arrays[arrays.files[0]]
            if hasattr(matrix, "check_format"):
                matrix.check_format()  # SciPy trusts the indices in a file
            if is_array(matrix):
                return matrix
        except (ValueError, KeyError):
            pass
    raise InputError(
        f"{path} does not hold one matrix of numbers. Write it with scipy.sparse.save_npz or "
        "numpy.save."
    )


def array_edges(matrix: Any, labels: pa.Array, source: str) -> Table:
    if matrix.shape != (len(labels), len(labels)):
        raise InputError(
            f"{source}: the matrix is {' × '.join(map(str, matrix.shape))}, and must have a row "
            f"and a column for each of the {len(labels):,} neurons. For a list of edges, use a "
            "table with the columns pre, post and weight."
        )
    if hasattr(matrix, "tocoo"):
        entries = matrix.tocoo()
        pre = entries.row
        post = entries.col
        weight = entries.data
    else:
        pre, post = np.nonzero(matrix)
        weight = np.asarray(matrix)[pre, post]
    return _edge_table(labels.take(pre), labels.take(post), weight, source)


def has_matrix_header(rows: list[list[str]]) -> bool:
    """Returns whether these first rows of a table are labelled as its columns are."""
    names = rows[0][1:]
    labels = [row[0] for row in rows[1:] if any(row)]
    spellings = set(map(plain_name, names))
    fitting = sum(bool({plain_name(x), "x" + plain_name(x)} & spellings) for x in labels)
    return 2 * fitting > len(labels)


def labelled_edges(table: Table) -> tuple[Table, pa.Array] | None:
    """Returns the edges and neurons of a matrix whose first column labels the rows; else None."""
    parts = [column.values.cast(pa.string()) for (column,) in table.batches([0])]
    rows = list(itertools.chain.from_iterable(part.to_pylist() for part in parts))
    if not has_matrix_header([table.names, *([row] for row in rows)]):
        return None
    # R turns a column's name 101 into X101, and R1-6 into R1.6.
    spelling = {mark + plain_name(row): row for mark in ("x", "") for row in rows}
    exact = set(rows)
    used = [index for index, name in enumerate(table.names) if index and name]
    names = [table.names[index] for index in used]
    names = [name if name in exact else spelling.get(plain_name(name), name) for name in names]
    if len(exact) < len(rows) or len(set(names)) < len(names):
        raise InputError(f"{table.source}: the matrix lists a neuron twice. Keep one of the two.")
    entries = list(_entries(table, used))
    pre = pa.concat_arrays([labels.cast(pa.string()) for labels, _, _ in entries])
    post = pa.array(names).take(np.concatenate([columns for _, columns, _ in entries]))
    weight = np.concatenate([weights for _, _, weights in entries])
    return _edge_table(pre, post, weight, table.source), pa.array(list(dict.fromkeys(rows + names)))


def _entries(table: Table, used: Sequence[int]) -> Iterator[tuple[pa.Array, Any, Any]]:
    for labels, *columns in table.batches([0, *used]):
        weights = np.column_stack([to_numbers(_empty_as_zero(column)) for column in columns])
        pre, post = np.nonzero(weights)
        yield labels.values.take(pre), post, weights[pre, post]


def _empty_as_zero(column: Column) -> Column:
    zero = pa.array([0]).cast(column.values.type)[0]
    values = column.values.fill_null(zero)
    return Column(values, column.name, column.rows, column.source, column.decimal_comma)


def _edge_table(pre: pa.Array, post: pa.Array, weight: object, source: str) -> Table:
    return from_arrow(pa.table({"pre": pre, "post": post, "weight": weight}), source)
