"""When an experiment's inputs act, and from when a response is timed."""

from collections.abc import Callable
from typing import NamedTuple

from drosim.base.arrays import Floats
from drosim.base.units import parse_time, to_steps
from drosim.experiment.stored import ExperimentRecord, entries_of, span_of, stimulus_spans
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.inputs.section import Section
from drosim.inputs.silence import Silencing

Window = tuple[int, int]  # the steps that count: from the first to before the second
_SETTLING_MS = 50  # a network starts from rest, so its first moments are no baseline


class Onset(NamedTuple):
    step: int
    event: str  # what happens then, in words


def settled_before(step: int, dt: float) -> Window:
    """Returns the stretch that shows the background activity before a step. It may be empty."""
    return min(step // 2, to_steps(_SETTLING_MS, dt)), step


class Timeline:
    def __init__(
        self, record: ExperimentRecord, table_of: Callable[[type[Section], int], Floats]
    ) -> None:
        """`table_of` gives the table of a section's entry, by its number from 0."""
        self._dt = dt = record["model"]["dt"]
        steps = to_steps(parse_time(record["duration"], "duration"), dt)
        in_ms: dict[type[Section], list[tuple[float, float]]] = {
            Drive: stimulus_spans(record, Drive, table_of),
            Current: stimulus_spans(record, Current, table_of),
            Silencing: [span_of(entry, steps * dt) for entry in entries_of(record, Silencing)],
        }
        self.spans: dict[type[Section], list[Window]] = {
            section: [(min(to_steps(a, dt), steps), min(to_steps(b, dt), steps)) for a, b in spans]
            for section, spans in in_ms.items()
        }

    @property
    def onset(self) -> Onset:
        """The step from which latencies count."""
        for section, what in ((Drive, "a drive or a sense"), (Current, "a current")):
            if not (spans := self.spans[section]):
                continue
            # One that is on from the start, and lasts, is the background of a later one.
            later = min((start for start, _ in spans if start), default=0)
            settled = settled_before(later, self._dt)[0]
            if later and any(not start and stop > settled for start, stop in spans):
                return Onset(later, f"when {what} is added")
            return Onset(min(spans)[0], f"when {what} first acts")
        return Onset(0, "the start of the run")
