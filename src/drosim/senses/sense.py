"""What every sense offers to an experiment and to a `Simulation`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from drosim.base.arrays import Arrays, Floats, Ints
from drosim.base.errors import Remark
from drosim.inputs.drive import Drive, Sensed
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context
from drosim.inputs.time_tables import TimeTable
from drosim.senses.keys import describe_source

PLACING_KEYS = ("neurons", "start", "stop", "keep_refractory")


class LiveSense(Protocol):
    """A sense organ that is fed as a simulation goes on."""

    neurons: Ints
    hold: int  # its rates change only at multiples of so many steps
    isolates: bool  # as a drive does

    def present(self, keys: Keys, remarks: list[Remark]) -> None:
        """Take in a `source` from now on."""

    def rates(self, first: int, steps: int) -> Floats:
        """Returns rates in Hz by step and neuron, from the steps last asked for or any later."""

    def pack(self) -> Arrays:
        """Returns all of its state, for a fork or a checkpoint."""


class Sense(ABC):
    """A sense. One of these is listed in `SENSES`. Its section becomes a drive with a table."""

    name: str  # of its section
    keys: tuple[str, ...]
    organ: str  # its keyword of a Simulation, and its name in a checkpoint
    organ_keys: tuple[str, ...]
    credit = ""  # for the report of a run that used it
    source_key = "source"
    profile_keys: tuple[str, ...] = ()  # those whose default a profile may set
    repeats = True

    def entries_in(self, given: Any) -> Iterator[Any]:
        """Yields the entries that are given. An entry may be its bare source."""
        is_list = isinstance(given, list | tuple) and all(
            isinstance(item, Mapping | str) for item in given
        )
        for item in given if is_list else [given]:
            yield item if isinstance(item, Mapping) else {self.source_key: item}

    @abstractmethod
    def parse(self, entry: Entry, context: Context) -> Drive: ...

    @abstractmethod
    def live(self, entry: Entry, context: Context, remarks: list[Remark]) -> LiveSense:
        """Returns the sense for a live simulation. `entry` has its `organ_keys`."""

    @abstractmethod
    def unpack(self, packed: Arrays, context: Context) -> LiveSense: ...

    def credit_for(self, keys: Keys) -> str:
        """Returns whose work an entry with these keys rests on."""
        return self.credit

    def files_of(self, keys: Keys, place: str) -> list[Path]:
        """Returns the files that an organ with these keys reads, and that may change."""
        return []

    def drive(
        self,
        entry: Entry,
        cells: Cells,
        table: TimeTable,
        remarks: Iterable[Remark],
        isolates: bool = False,
    ) -> Drive:
        asked = tuple(key for key in self.keys if key not in PLACING_KEYS)
        sensed = Sensed(
            origin=f"{self.name}: {describe_source(entry, asked)}",
            sense=self.name,
            credit=self.credit_for({key: entry.get(key) for key in asked if key in entry}),
        )
        keeps = entry.flag("keep_refractory")
        return Drive(
            entry.place,
            cells,
            *entry.interval(),
            table,
            None,
            sensed,
            tuple(remarks),
            isolates,
            keeps,
        )


def chosen_cells(entry: Entry) -> Ints | None:
    return entry.cells("neurons").indices if "neurons" in entry else None


def length_of(entry: Entry, duration: float) -> float:
    start, stop = entry.interval()
    return max(0.0, min(duration, duration if stop is None else stop) - start)
