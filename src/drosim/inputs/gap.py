"""[[gap]]: electrical synapses, from each of some cells to each of some others."""

from collections.abc import Iterator
from dataclasses import dataclass

from drosim.inputs.draft import Coupling, Draft
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Section, describe_cells


@dataclass(frozen=True)
class Gap(Section):
    name = "gap"
    keys = ("from", "to", "coupling", "spikelet", "both_ways")

    senders: Cells
    receivers: Cells
    coupling: float
    spikelet: float
    both_ways: bool

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Gap":
        values = entry.amount("coupling", 0), entry.amount("spikelet", 0)
        return cls(
            entry.place,
            entry.cells("from"),
            entry.cells("to"),
            *values,
            entry.flag("both_ways", True),
        )

    def record(self, recorder: Recorder) -> Keys:
        ends = {**recorder.cells("from", self.senders), **recorder.cells("to", self.receivers)}
        return {
            "coupling": self.coupling,
            "spikelet": self.spikelet,
            "both_ways": self.both_ways,
            **ends,
        }

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        senders = describe_cells(recorded, "from")
        receivers = describe_cells(recorded, "to")
        yield (
            f"coupled {senders} {'with' if recorded['both_ways'] else 'to'} {receivers} "
            "electrically"
        )

    def add_to(self, draft: Draft) -> None:
        ends = self.senders.indices, self.receivers.indices
        draft.couplings.append(
            Coupling(self.place, *ends, self.coupling, self.spikelet, self.both_ways)
        )

    @property
    def model_version(self) -> int:
        return 2
