"""Named sets of neurons: candidates, read-outs, and the rows of a table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs, Mask, runs_of, sparse_rows, to_numpy
from drosim.base.errors import InputError, Remark
from drosim.base.ids import is_list
from drosim.base.words import as_part, neuron_name
from drosim.connectome.annotations import coded
from drosim.connectome.connectome import Selection, select_indices
from drosim.connectome.grouping import By, Grouping, columns_named
from drosim.connectome.neuropils import with_neuropils
from drosim.connectome.selectors import Selecting

# Several sets of cells as users give them: one, a list of selectors, or a dict of them by name.
NamedCells = Selection | Mapping[str, Selection]


@dataclass(frozen=True)
class Groups:
    """Sets of neurons. Group i is `members[starts[i]:starts[i + 1]]`, ascending."""

    names: list[str]
    members: Ints
    starts: Longs
    columns: tuple[str, ...] = ()  # if several have made the groups
    wholes: Longs | None = None  # if some are parts of a type or a set: the size of each whole

    @classmethod
    def by_code(cls, cells: Ints | Longs, codes: Ints | Longs, names: list[str]) -> "Groups":
        """Returns a group for each name, of those ascending `cells` that have its place as code."""
        starts = np.append(0, np.cumsum(np.bincount(codes, minlength=len(names))))
        return cls(names, cells[np.argsort(codes, kind="stable")].astype(np.int32), starts)

    @classmethod
    def of(cls, sets: Mapping[str, Ints]) -> "Groups":
        starts = np.cumsum([0, *map(len, sets.values())], dtype=np.int64)
        return cls(list(sets), np.concatenate(list(sets.values())).astype(np.int32), starts)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Ints:
        return self.members[self.starts[index] : self.starts[index + 1]]

    def __iter__(self) -> Iterator[Ints]:
        return (self[index] for index in range(len(self)))

    def take(self, indices: NDArray[Any]) -> "Groups":
        members = self.members[runs_of(self.starts[indices], self.starts[indices + 1])]
        starts = np.append(0, np.cumsum(self.sizes[indices]))
        wholes = None if self.wholes is None else self.wholes[indices]
        return Groups(
            [self.names[index] for index in indices], members, starts, self.columns, wholes
        )

    def narrowed(self, is_kept: Mask) -> "Groups":
        """Returns the parts that remain with only some of the `members`."""
        sizes = np.add.reduceat(is_kept.astype(np.int64), self.starts[:-1])
        wholes = None if is_kept.all() else self.sizes
        starts = np.append(0, np.cumsum(sizes))
        parts = Groups(self.names, self.members[is_kept], starts, self.columns, wholes)
        return parts.take(np.flatnonzero(sizes))

    def of_neurons(self, neurons: int) -> Longs:
        """Returns each neuron's group, or the place after the last. The groups must not overlap."""
        group = np.full(neurons, len(self))
        group[self.members] = np.repeat(np.arange(len(self)), self.sizes)
        return group

    @property
    def sizes(self) -> Longs:
        return np.diff(self.starts)

    def reduce(self, operation: np.ufunc, by_neuron: NDArray[Any]) -> NDArray[Any]:
        return operation.reduceat(by_neuron[self.members], self.starts[:-1])

    def averaging(self) -> tuple[Ints, Any]:
        """Returns the distinct members, and a SciPy array that averages them by group."""
        cells, places = np.unique(self.members, return_inverse=True)
        shares = np.repeat(1 / self.sizes, self.sizes)
        return cells, sparse_rows(shares, places.astype(np.int32), self.starts, len(cells))

    def overlap(self, neurons: Ints) -> Mask:
        return np.logical_or.reduceat(np.isin(self.members, neurons), self.starts[:-1])

    def details(self, annotations: pa.Table) -> pa.Table:
        """Returns each group's values in `columns`, or the type and side that its ID names."""
        first = np.append(self.members, 0)[self.starts[:-1]]  # a read-out may have no cells
        if self.wholes is not None:
            others = replace(self, wholes=None).details(annotations)
            return pa.table({**others.to_pydict(), "n_whole": self.wholes})
        if self.columns:
            return with_neuropils(annotations, self.columns).select(self.columns).take(first)
        is_neuron = to_numpy(annotations["id"])[first].astype(str) == np.array(self.names, object)
        is_neuron &= self.sizes == 1
        columns = ["type", "side"] if is_neuron.any() else []
        return annotations.select(columns).take(pa.array(first, mask=~is_neuron))

    def shown_names(self, annotations: pa.Table) -> list[str]:
        if self.wholes is not None:
            sizes = zip(self.names, self.sizes.tolist(), self.wholes.tolist(), strict=True)
            return [as_part(name, size, whole) for name, size, whole in sizes]
        if self.columns or not (details := self.details(annotations)).num_columns:
            return self.names
        return list(map(neuron_name, self.names, *details.to_pydict().values()))


def named_sets(
    selecting: Selecting, given: Any, place: str, remarks: list[Remark] | None = None
) -> Groups:
    """Returns sets of neurons from a selector, a list of selectors, a list of IDs, or a dict of
    those by name.
    """
    if not isinstance(given, Mapping):
        items = list(given) if is_list(given) else [given]
        if all(isinstance(item, str) for item in items):
            given = dict(zip(items, items, strict=True))
        else:
            given = {place: items}
    if not given:
        raise InputError(f"{place} names no neuron. Give a selector, such as MN9.")
    sets = {}
    for name, neurons in given.items():
        try:
            sets[str(name)] = select_indices(selecting, neurons, remarks)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return Groups.of(sets)


def by_columns(annotations: pa.Table, by: By, among: Ints) -> Groups:
    """Returns a group for each value, or set of values.

    Neurons without the first one are left out.
    """
    columns = columns_named(annotations, by)
    columns = ["id"] if "id" in columns else columns
    annotations = with_neuropils(annotations, columns)
    codes, labels = coded(annotations[columns[0]])
    members = among[codes[among] < len(labels)]
    if not len(members):
        raise InputError(f"None of these neurons has a {columns[0]}. Group them by id instead.")
    grouping = Grouping(annotations, columns) if columns[1:] else None
    group = codes if grouping is None else grouping.group
    members = members[np.argsort(group[members], kind="stable")]
    present, starts = np.unique(group[members], return_index=True)
    starts = np.append(starts, len(members))
    if grouping is None:
        return Groups([labels[code] for code in present], members, starts)
    return Groups(grouping.names(present.astype(np.int64)), members, starts, tuple(columns))
