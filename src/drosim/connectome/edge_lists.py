"""Reads the columns that tables of edges and of neurons have in common."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from drosim.base import limits
from drosim.base.arrays import Ints, Longs, find_sorted
from drosim.base.errors import InputError
from drosim.base.ids import ROUNDED, look_rounded
from drosim.base.progress import progress_bar
from drosim.connectome.graph import EdgeCollector
from drosim.tables.reader import open_table
from drosim.tables.table import Column, Table, header_with
from drosim.tables.values import to_ids, to_numbers


@contextlib.contextmanager
def open_columns(path: Path, *names: str) -> Iterator[tuple[Table, list[int]]]:
    """Yields a table that must have these columns, and their positions."""
    header = header_with(*([name] for name in names))
    with open_table(path, header, f"header with the columns {', '.join(names)}") as table:
        yield table, [table.require([name]) for name in names]


def to_synapses(column: Column, *, signed: bool = False, scale: float | None = None) -> Ints:
    """Converts a column to synapse counts. With a `scale`, its products are rounded."""
    counts = to_numbers(column) if scale is None else np.rint(to_numbers(column) * scale)
    for wrong, problem in (
        (
            counts != np.rint(counts),
            "is not a whole number of synapses.\nImport with --scale-weights FACTOR, which "
            "multiplies each weight and rounds it; 1 only rounds.",
        ),
        (
            np.abs(counts) > limits.SYNAPSES_PER_EDGE,
            f"is more than drosim's limit of {limits.SYNAPSES_PER_EDGE:,} synapses on one edge.",
        ),
        ((counts < 0) & (not signed), "is a negative count of synapses."),
    ):
        if wrong.any():
            raise column.fault(int(wrong.argmax()), problem)
    return counts.astype(np.int32)


def edge_batches(table: Table, columns: Sequence[int]) -> Iterator[tuple[Longs, Longs, Ints]]:
    """Yields presynaptic IDs, postsynaptic IDs and synapse counts."""
    with progress_bar("Reading edges", table.row_count, " rows") as advance:
        for pre, post, weight in table.batches(columns):
            synapses = to_synapses(weight)
            yield to_ids(pre), to_ids(post), synapses
            advance(len(synapses))


def collect(
    batches: Iterable[tuple[Longs, Longs, Ints]], ids: Longs, source: str
) -> tuple[EdgeCollector, int]:
    """Returns the edges between `ids`, and the count of rows that touch anything else."""
    import pandas as pd

    index = pd.Index(ids)
    collector = EdgeCollector(ids, source)
    dropped = 0
    for pre_ids, post_ids, synapses in batches:
        pre = index.get_indexer(pd.Index(pre_ids))
        post = index.get_indexer(pd.Index(post_ids))
        known = (pre >= 0) & (post >= 0)
        dropped += len(known) - int(known.sum())
        collector.add(pre[known], post[known], synapses[known])
    return collector, dropped


def check_not_rounded(ids: Longs, source: str) -> None:
    """Raises if a spreadsheet has rounded the IDs.

    `ids` are distinct. One ID can end in zeros by chance, but not every one of many.
    """
    if look_rounded(ids):
        raise InputError(f"{source}: every long ID, such as {ids.max()}, ends as if it {ROUNDED}")


def read_by_id(
    table: Table,
    id_column: int,
    columns: Sequence[int],
    ids_of: Callable[[Column], Longs] = to_ids,
) -> tuple[Longs, dict[str, pa.Array]]:
    """Returns the table's ascending IDs, which may not repeat, and its `columns` in that order."""
    id_parts = [np.empty(0, np.int64)]
    row_parts = [np.empty(0, np.int64)]
    parts: list[list[pa.Array]] = [[] for _ in columns]
    for id_batch, *others in table.batches([id_column, *columns]):
        id_parts.append(ids_of(id_batch))
        row_parts.append(id_batch.rows)
        limits.refuse_above(limits.NEURONS, sum(map(len, id_parts)), "rows", table.source)
        for part, column in zip(parts, others, strict=True):
            part.append(column.values)
    ids = np.concatenate(id_parts)
    check_not_rounded(np.unique(ids), table.source)
    order = np.argsort(ids, kind="stable")
    ids = ids[order]
    rows = np.concatenate(row_parts)[order]
    if len(wrong := np.flatnonzero(ids[1:] == ids[:-1])):
        repeat = wrong[0]
        raise InputError(
            f"{table.source}, rows {rows[repeat]} and {rows[repeat + 1]}: "
            f"the ID {ids[repeat]} is listed twice. Keep one row for each neuron."
        )
    return ids, {
        table.names[index]: pa.concat_arrays(part or [pa.array([], pa.string())]).take(order)
        for index, part in zip(columns, parts, strict=True)
    }


def aligned(values: pa.Array, their_ids: Longs, ids: Longs) -> pa.Array:
    """Returns `values`, which follow the ascending `their_ids`, for each of `ids`, or null."""
    places, found = find_sorted(their_ids, ids)
    return values.take(pa.array(places, mask=~found))
