"""When an experiment's inputs act, and from when a response is timed."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

from drosim.base.arrays import Floats
from drosim.base.units import parse_time, to_steps
from drosim.experiment.stored import ExperimentRecord, entries_of, span_of, stimulus_spans
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.inputs.rest import Rest
from drosim.inputs.section import Section
from drosim.inputs.silence import Silencing

Window = tuple[int, int]  # the steps that count: from the first to before the second
_SETTLING_MS = 50  # a network starts from rest, so its first moments are no baseline
_SHORTEST_BASELINE_MS = 50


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
        self._rest = next(iter(entries_of(record, Rest)), None)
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
    def before(self) -> Window | None:
        """The stretch before the first stimulus, which is a trial's baseline; or None.

        What is on from the start and lasts is the background of a later stimulus. A brain at rest
        that nothing has changed needs no such stretch, since its rates are known better.
        """
        spans = [span for span in itertools.chain(*self.spans.values()) if span[0] < span[1]]
        first = min((start for start, _ in spans if start), default=0)
        earlier = [stop for start, stop in spans if not start]
        if not first or any(stop < first for stop in earlier):
            return None
        if self._rest and not (earlier or self._rest.get("is_disturbed")):
            return None
        start, stop = settled_before(first, self._dt)
        return (start, stop) if stop - start >= to_steps(_SHORTEST_BASELINE_MS, self._dt) else None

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
