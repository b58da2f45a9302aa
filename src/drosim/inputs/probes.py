"""[record]: what a run keeps beside its spikes."""

from dataclasses import dataclass

from drosim.base import limits
from drosim.base.units import format_time, to_steps
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Section


@dataclass(frozen=True)
class Probes(Section):
    name = "record"
    keys = ("voltage", "state", "learning")
    repeats = False

    traced: Cells | None = None
    keeps_state: bool = False
    learning_every: float | None = None  # ms

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Probes":
        traced = entry.cells("voltage") if "voltage" in entry else None
        if traced:
            values = len(traced.indices) * to_steps(context.duration, context.parameters.dt)
            limits.refuse_above(limits.TRACE_VALUES, values, "voltage values a trial", entry.place)
        every = entry.time("learning") if "learning" in entry else None
        if every is not None and to_steps(every, context.parameters.dt) < 1:
            raise entry.fault("learning", "is less than one step.")
        return cls(entry.place, traced, entry.flag("state"), every)

    def record(self, recorder: Recorder) -> Keys:
        traced = recorder.cells("voltage", self.traced) if self.traced else {}
        every = {"learning": format_time(self.learning_every)} if self.learning_every else {}
        return {"state": self.keeps_state, **traced, **every}

    def add_to(self, draft: Draft) -> None:
        if self.traced:
            draft.traced = self.traced.indices
