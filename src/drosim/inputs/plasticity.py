"""[[plasticity]]: dopamine weakens the synapses that were just in use."""

from collections.abc import Iterator
from dataclasses import dataclass

from drosim.base.arrays import Floats
from drosim.inputs.draft import Draft, LearningRule
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.factors import read_factors
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Section, describe_cells


@dataclass(frozen=True)
class Plasticity(Section):
    name = "plasticity"
    keys = ("from", "to", "by", "rate", "recovery", "tau_eligibility", "factors", "table")

    senders: Cells
    targets: Cells
    teachers: Cells
    rate: float
    recovery: float
    tau_eligibility: float
    first_factors: Floats | None

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Plasticity":
        senders, targets, teachers = (entry.cells(key) for key in ("from", "to", "by"))
        shares = entry.amount("rate", None, 1), entry.amount("recovery", 0, 1)
        tau = entry.time_constant("tau_eligibility", 1000, context.parameters.dt)
        return cls(entry.place, senders, targets, teachers, *shares, tau, read_factors(entry))

    def record(self, recorder: Recorder) -> Keys:
        learned = (
            {} if self.first_factors is None else {"table": recorder.table(self.first_factors)}
        )
        return {
            "rate": self.rate,
            "recovery": self.recovery,
            "tau_eligibility": self.tau_eligibility,
            **learned,
            **recorder.cells("from", self.senders),
            **recorder.cells("to", self.targets),
            **recorder.cells("by", self.teachers),
        }

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        senders, targets, teachers = (describe_cells(recorded, key) for key in ("from", "to", "by"))
        start = ", starting from earlier factors" if "table" in recorded else ""
        yield f"let {teachers} teach the connections from {senders} to {targets}{start}"

    def add_to(self, draft: Draft) -> None:
        cells = self.senders.indices, self.targets.indices, self.teachers.indices
        values = self.rate, self.recovery, self.tau_eligibility
        draft.learning_rules.append(LearningRule(self.place, *cells, *values, self.first_factors))

    @property
    def model_version(self) -> int:
        return 2
