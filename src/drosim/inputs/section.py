"""What every section of an experiment does: check, record, describe, and fill in the plan."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Arrays, Ints, Mask
from drosim.base.files import SharedList
from drosim.base.memo import Cached, Memo, content_of
from drosim.base.units import format_time
from drosim.base.words import counted, spoken_time
from drosim.connectome.connectome import Connectome
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Cells, Entry, expand
from drosim.inputs.fields import Keys
from drosim.models.parameters import Parameters

# A profile names the same cells in every run, and writing their IDs takes longer than a short one.
_MANY = 100
_LISTED = Cached(lambda: Memo[SharedList](2**20, len))
_WRITTEN = Cached(lambda: Memo[tuple[NDArray[np.object_], Mask]](1))


@dataclass(frozen=True)
class Context:
    """What is known of an experiment before its sections are read."""

    fly: Connectome
    parameters: Parameters
    duration: float  # ms
    seed: int
    threads: int | None


class Recorder:
    """Writes neurons as IDs, and gathers the tables that a record names."""

    def __init__(self, fly: Connectome) -> None:
        self.tables: Arrays = {}
        self.label = ""  # of the entry that is being recorded, such as "drive-2"
        self._fly = fly
        self._ids = fly.graph.ids

    def ids(self, indices: Ints) -> list[str]:
        def texts() -> SharedList:
            return SharedList(self._as_text(indices))

        if len(indices) < _MANY:
            return list(map(str, self._ids[indices].tolist()))
        return self._fly.cache[_LISTED].get(content_of(indices), texts)

    def channels(self, neurons: Ints, column: Ints, width: int) -> list[list[str]]:
        """Returns the IDs that follow each column of a table."""

        def texts() -> SharedList:
            order = np.argsort(column, kind="stable")
            cuts = np.searchsorted(column[order], np.arange(width + 1)).tolist()
            ids = self._as_text(neurons[order])
            return SharedList(ids[first:stop] for first, stop in itertools.pairwise(cuts))

        return self._fly.cache[_LISTED].get((content_of(neurons, column), width), texts)

    def _as_text(self, indices: Ints) -> list[str]:
        """Returns the IDs as text. Each is written once, since a profile lists most many times."""
        texts, is_written = self._fly.cache[_WRITTEN].get(
            None, lambda: (np.empty(len(self._ids), object), np.zeros(len(self._ids), bool))
        )
        new = indices[~is_written[indices]]
        texts[new] = list(map(str, self._ids[new].tolist()))
        is_written[new] = True
        listed: list[str] = texts[indices].tolist()
        return listed

    def cells(self, key: str, cells: Cells) -> Keys:
        label = {f"{key}_selector": cells.selector} if cells.selector else {}
        return {**label, key: self.ids(cells.indices)}

    def table(self, values: NDArray[Any]) -> str:
        """Keeps the values, and returns the name of the file that will hold them."""
        self.tables[name := f"{self.label}.npy"] = values
        return name


@dataclass(frozen=True)
class Section(ABC):
    """One checked entry. Its class stands for the section, and is listed in `SECTIONS`."""

    name: ClassVar[str]
    keys: ClassVar[tuple[str, ...]]
    repeats: ClassVar[bool] = True  # [[name]], as opposed to [name]
    level_key: ClassVar[str | None] = None  # the key that the short form {neurons: level} gives

    place: str
    is_of_profile: bool = field(default=False, kw_only=True)

    @classmethod
    def entries_in(cls, given: object) -> Iterator[Any]:
        return expand(given, cls.keys, cls.level_key)

    @classmethod
    @abstractmethod
    def parse(cls, entry: Entry, context: Context) -> "Section": ...

    @abstractmethod
    def record(self, recorder: Recorder) -> Keys:
        """Returns keys that `parse` turns into the same entry."""

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        """Clauses that say what was done, such as "silenced 3 neurons"."""
        return iter(())

    @classmethod
    def describe_settings(cls, recorded: Keys) -> Iterator[str]:
        """Yields the values that differ from the defaults, such as "shuffle = 1"."""
        return iter(())

    @abstractmethod
    def add_to(self, draft: Draft) -> None: ...

    @property
    def model_version(self) -> int:
        """The earliest model that can run it."""
        return 1


@dataclass(frozen=True)
class Timed(Section):
    """Something done to cells from `start` until before `stop`, in ms."""

    cells: Cells
    start: float
    stop: float | None

    def record(self, recorder: Recorder) -> Keys:
        stop = None if self.stop is None else format_time(self.stop)
        return {
            **recorder.cells("neurons", self.cells),
            "start": format_time(self.start),
            "stop": stop,
        }

    def steps_in(self, draft: Draft) -> tuple[int, int]:
        return draft.interval(self.start, self.stop, self.place)


def describe_cells(entry: Keys, key: str = "neurons") -> str:
    count = counted(len(entry[key]), "neuron")
    if label := entry.get(f"{key}_selector"):
        return f"{label if len(label) <= 80 else label[:79] + '…'} ({count})"
    return f"neuron {entry[key][0]}" if len(entry[key]) == 1 else count


def describe_interval(entry: Keys) -> str:
    start = f" from {spoken_time(entry['start'])}" if entry["start"] != "0ms" else ""
    return start + (f" until {spoken_time(entry['stop'])}" if entry["stop"] else "")
