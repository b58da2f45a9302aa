"""A user's table of edges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs, find_sorted
from drosim.base.progress import progress_bar
from drosim.connectome.edge_lists import to_synapses
from drosim.connectome.own import columns
from drosim.connectome.signs import SIGNS
from drosim.tables.table import Column, Table, plain_name
from drosim.tables.values import to_numbers

_TRANSMITTERS = pa.array([name for name in SIGNS if name != "unclear"])


@dataclass(frozen=True)
class EdgeBatch:
    pre: Longs
    post: Longs
    synapses: Ints  # negative where the edge inhibits
    transmitter: NDArray[np.int8] | None  # −1 where it is not known


class OwnEdges:
    def __init__(self, table: Table, named: columns.Named, scale: float | None) -> None:
        self.table = table
        self._scale = scale
        self.notes: list[str] = []
        if not (ends := columns.edge_ends(table.names, named)):
            has_pre = bool(columns.columns_for(table, "pre", named))
            raise columns.missing(table, "post" if has_pre else "pre", named)
        self.ends = ends
        for index in ends:
            table.find([table.names[index]])  # refuses a name that two columns have
        self._from_cave = plain_name(table.names[ends[0]]) == plain_name("pre_pt_root_id")
        self._transmitter = columns.transmitter_columns(table, named)
        self._sign = columns.columns_for(table, "sign", named)[:1]
        self._weight = columns.columns_for(table, "weight", named)[:1]
        if not self._weight:
            known = len(ends) + len(self._transmitter) + len(self._sign)
            if "weight" in named or not (self._from_cave or sum(map(bool, table.names)) == known):
                raise columns.missing(table, "weight", named)
            self.notes.append("The edges have no weight column, so each row counts as one synapse.")
        if scale is not None:
            self.notes.append(f"Each weight was multiplied by {scale:g} and rounded.")

    def batches(self, ids_of: Callable[[Column], Longs]) -> Iterator[EdgeBatch]:
        wanted = [*self.ends, *self._weight, *self._sign, *self._transmitter]
        unassigned = 0
        with progress_bar("Reading edges", self.table.row_count, " rows") as advance:
            for first, second, *rest in self.table.batches(wanted):
                pre = ids_of(first)
                post = ids_of(second)
                synapses = np.ones(len(pre), np.int32)
                if self._weight:
                    synapses = to_synapses(rest.pop(0), signed=True, scale=self._scale)
                if self._sign:
                    synapses = np.abs(synapses) * _signs(rest.pop(0))
                real = (pre != 0) & (post != 0) if self._from_cave else slice(None)
                codes = _transmitter_codes(rest)[real] if rest else None
                batch = EdgeBatch(pre[real], post[real], synapses[real], codes)
                unassigned += len(pre) - len(batch.pre)
                yield batch
                advance(len(pre))
        if unassigned:
            note = f"Dropped {unassigned:,} edge rows with the ID 0, which in CAVE is no neuron."
            self.notes.append(note)


class TransmitterVotes:
    """Gives each sender the transmitter of most of its synapses."""

    def __init__(self, ids: Longs) -> None:
        self._ids = ids
        self._synapses: Longs | None = None

    def add(self, batch: EdgeBatch) -> None:
        if batch.transmitter is None:
            return
        if self._synapses is None:
            self._synapses = np.zeros((len(self._ids), len(_TRANSMITTERS)), np.int64)
        senders, found = find_sorted(self._ids, batch.pre)
        found &= batch.transmitter >= 0
        places = senders[found], batch.transmitter[found]
        np.add.at(self._synapses, places, np.abs(batch.synapses[found]))

    def winners(self) -> pa.Array | None:
        if self._synapses is None:
            return None
        best = pa.array(self._synapses.argmax(axis=1), mask=~self._synapses.any(axis=1))
        return _TRANSMITTERS.take(best)


def _transmitter_codes(read: list[Column]) -> NDArray[np.int8]:
    codes = pc.index_in(columns.transmitter_labels(read), _TRANSMITTERS)
    return np.asarray(codes.fill_null(-1), np.int8)


def _signs(column: Column) -> Ints:
    signs = to_numbers(column)
    if (wrong := ~np.isin(signs, (-1, 0, 1))).any():
        raise column.fault(int(wrong.argmax()), "is not a sign, which is -1, 0 or 1.")
    return signs.astype(np.int32)
