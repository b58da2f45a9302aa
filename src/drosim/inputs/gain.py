"""[[gain]]: scales all the synaptic input of cells."""

from collections.abc import Iterator
from dataclasses import dataclass

from drosim.inputs.draft import Draft
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Section, describe_cells


@dataclass(frozen=True)
class Gain(Section):
    name = "gain"
    keys = ("neurons", "factor")
    level_key = "factor"

    cells: Cells
    factor: float

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Gain":
        return cls(entry.place, entry.cells("neurons"), entry.number("factor"))

    def record(self, recorder: Recorder) -> Keys:
        return {"factor": self.factor, **recorder.cells("neurons", self.cells)}

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        yield f"scaled the input of {describe_cells(recorded)} by {recorded['factor']:g}"

    def add_to(self, draft: Draft) -> None:
        draft.gains.append((self.cells.indices, self.factor))
