"""[[silence]]: cuts the output of cells, which still fire, or holds them at rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from drosim.inputs.draft import Draft, Silence
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Timed, describe_cells, describe_interval

METHODS = ("output", "hold")


@dataclass(frozen=True)
class Silencing(Timed):
    name = "silence"
    keys = ("neurons", "method", "start", "stop")

    holds: bool = False

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Silencing":
        holds = entry.choice("method", METHODS) == "hold"
        return cls(entry.place, entry.cells("neurons"), *entry.interval(), holds)

    def record(self, recorder: Recorder) -> Keys:
        return {**({"method": "hold"} if self.holds else {}), **super().record(recorder)}

    @property
    def model_version(self) -> int:
        return 2 if self.holds else 1

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        done = "held {} at rest" if "method" in recorded else "silenced {}"
        yield done.format(describe_cells(recorded)) + describe_interval(recorded)

    def add_to(self, draft: Draft) -> None:
        draft.silences.append(Silence(self.cells.indices, *self.steps_in(draft), self.holds))
