"""[[rest]]: a current and a gain for each cell, at which the brain rests, and its rates there."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from drosim.base import limits
from drosim.base.arrays import Doubles, Floats, Ints
from drosim.base.errors import InputError, shown
from drosim.base.files import checksum_of
from drosim.base.ids import ID_COLUMNS
from drosim.base.memo import Cached, Memo
from drosim.base.units import format_time, to_steps
from drosim.inputs.cells import OwnValues
from drosim.inputs.draft import Draft, Resting
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.factors import stored_table
from drosim.inputs.fields import Keys, is_frame
from drosim.inputs.section import Context, Recorder, Section, describe_cells

if TYPE_CHECKING:
    from drosim.tables.table import Table

# A cell with an aim of 0 was not tuned, and has no noise.
COLUMNS = ("mv", "gain", "rate", "aim")
LEAST_AIM = 0.05  # Hz; a lower rate could not be measured
USUAL_SETTLING = "200ms"
_MOST_SETTLING_MS = 60_000
_READ = Cached(lambda: Memo[tuple[Ints, Floats]](2))


@dataclass(frozen=True)
class Rest(Section):
    name = "rest"
    keys = (
        "table", "noise", "settle", "measured_for", "connectome", "brain",
        "neurons", "is_disturbed",  # in a stored result
    )  # fmt: skip

    cells: Cells
    values: Floats  # a row for each of the cells, with `COLUMNS`
    settle: float  # ms that each trial runs before its time 0
    measured_for: float  # ms over which the rates were measured
    brain: str | None = None  # a digest of the rest of the experiment, as it was then
    noise: float | None = None  # mV, which the parser turns into a [[cells]] before all others

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Rest":
        fly = entry.fly
        if entry.get("connectome", fly.content_hash) != fly.content_hash:
            raise InputError(
                f"{entry.place} was balanced on another connectome than {fly.name}, and holds only "
                f"there.\nMake one for this: drosim balance -c {fly.name} -o DIR"
            )
        if (settle := entry.time("settle", USUAL_SETTLING)) > _MOST_SETTLING_MS:
            raise entry.fault("settle", f"is more than {_MOST_SETTLING_MS / 1000:g} s.")
        if not (measured_for := entry.time("measured_for", "20s")):
            raise entry.fault("measured_for", "is the time over which the rates were measured.")
        if "neurons" in entry:  # as a result stores it
            cells = entry.cells("neurons")
            values = stored_table(entry, len(COLUMNS), "Give a table of id, mv and rate alone.")
            if len(values) != len(cells.indices):
                raise entry.fault("table", "has not a row for each of the neurons.")
        else:
            indices, values = _read(entry)
            cells = Cells(indices)
        noise = entry.amount("noise", None) if "noise" in entry else None
        brain = str(entry.get("brain", "")) or None
        return cls(entry.place, cells, values, settle, measured_for, brain, noise)

    def as_cells(self) -> list[OwnValues]:
        """Returns the entry that gives its cells their noise, if it names any."""
        tuned = Cells(self.cells.indices[self.column("aim") > 0])
        if self.noise is None or not len(tuned.indices):
            return []
        values = {"noise": self.noise}
        return [OwnValues(self.place, tuned, values, is_of_profile=self.is_of_profile)]

    def column(self, name: str) -> Floats:
        return self.values[:, COLUMNS.index(name)]

    def with_columns(self, **columns: Floats | Doubles) -> "Rest":
        values = np.column_stack([columns.get(name, self.column(name)) for name in COLUMNS])
        return replace(self, values=values.astype(np.float32))

    def record(self, recorder: Recorder) -> Keys:
        return {
            "table": recorder.table(self.values),
            "settle": format_time(self.settle),
            "measured_for": format_time(self.measured_for),
            **({"brain": self.brain} if self.brain else {}),
            **recorder.cells("neurons", self.cells),
        }

    @classmethod
    def describe_settings(cls, recorded: Keys) -> Iterator[str]:
        yield f"{describe_cells(recorded)} at rest"

    def add_to(self, draft: Draft) -> None:
        if draft.rest:
            raise InputError(
                f"{self.place}: a brain has one [[rest]], and this is the second. Remove it, or "
                "leave out the profile that has the first."
            )
        mv, gain, rate = np.zeros((3, draft.fly.n_neurons), np.float32)
        gain[:] = 1
        for by_neuron, name in zip((mv, gain, rate), COLUMNS, strict=False):
            by_neuron[self.cells.indices] = self.column(name)
        # In whole delays, so that the trial's windows are the model's.
        delays = -(-to_steps(self.settle, draft.parameters.dt) // draft.delay)
        seconds = self.measured_for / 1000
        injected = np.flatnonzero(mv).astype(np.int32)
        draft.rest = Resting(injected, mv, gain, rate, seconds, delays * draft.delay)

    @property
    def model_version(self) -> int:
        return 2


def _read(entry: Entry) -> tuple[Ints, Floats]:
    """Reads a table by ID. A file's is kept, since a fit reads it thousands of times."""
    from drosim.tables.frames import from_frame
    from drosim.tables.reader import from_arrow, open_table, reading
    from drosim.tables.table import header_with

    given = entry.get("table")
    if is_frame(given):
        return _rows(entry, from_frame(given, f"{entry.place}: table"))
    if isinstance(given, Mapping):
        try:
            columns = pa.table(dict(given))
        except (pa.ArrowException, TypeError):
            raise entry.fault("table", "must have columns of one length, by name.") from None
        return _rows(entry, from_arrow(columns, f"{entry.place}: table"))
    if not isinstance(given, str | os.PathLike):
        raise entry.fault("table", "is neither a file nor a data frame of id, mv and rate.")
    path = entry.folder / Path(given).expanduser()
    if not path.is_file():
        raise InputError(
            f"{entry.place}: its table {shown(str(path))} is not there. A balanced profile needs "
            "the table that is beside it, so move or copy the whole folder."
        )

    def rows() -> tuple[Ints, Floats]:
        wanted = "header with the columns id, mv and rate"
        with open_table(path, header_with(ID_COLUMNS, ["mv"], ["rate"]), wanted) as table:
            return _rows(entry, table)

    with reading(path):
        return entry.fly.cache[_READ].get(checksum_of(path), rows)


def _rows(entry: Entry, table: "Table") -> tuple[Ints, Floats]:
    from drosim.tables.values import to_ids, to_numbers

    names = [n for n in COLUMNS if n in ("mv", "rate") or table.find([n]) is not None]
    used = [table.require(ID_COLUMNS), *(table.require([name]) for name in names)]
    indices = []
    parts = []
    for ids, *columns in table.batches(used):
        indices.append(entry.fly.selecting.indices_of(to_ids(ids), ids.source))
        found = {"gain": np.ones(len(ids.rows))}
        for name, column in zip(names, columns, strict=True):
            values = found[name] = to_numbers(column)
            least = -limits.MAGNITUDE if name == "mv" else 0
            for row in np.flatnonzero((values < least) | (values > limits.MAGNITUDE))[:1]:
                raise column.fault(row, f"is not from {least:,g} to {limits.MAGNITUDE:,g}.")
        found.setdefault("aim", np.maximum(found["rate"], LEAST_AIM))
        parts.append(np.column_stack([found[name] for name in COLUMNS]))
    if not parts:
        raise InputError(f"{table.source} has a header and no cells.")
    cells, first, counts = np.unique(np.concatenate(indices), return_index=True, return_counts=True)
    for neuron in entry.fly.graph.ids[cells[counts > 1]][:1]:
        raise InputError(f"{table.source} has the neuron {neuron} more than once. Keep one row.")
    return cells, np.concatenate(parts)[first].astype(np.float32)
