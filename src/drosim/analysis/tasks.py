"""The units of work of an analysis. They travel to other machines, so they hold no connectome."""

import base64
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Doubles, Ints
from drosim.base.version import VERSION
from drosim.connectome.provenance import ConnectomeIdentity
from drosim.experiment.experiment import Experiment
from drosim.results.readouts import Measuring, Readouts, Span
from drosim.results.records import TrialSummary


class Measurement(TrialSummary):
    """What was measured in one run. The journal holds it as JSON."""

    counts: list[float]  # the raw value of each read-out
    by_cell: NotRequired[list[list[list[float]]]]  # places and raw values, but for the zeros
    frames: NotRequired[str]  # the values in the read-outs' frames, as float32 in base 64
    backend: str
    lazy: bool
    # Of a control: neurons with the steps of their first spikes, and the unstimulated ones' spikes.
    first_spikes: NotRequired[Any]
    response_spikes: NotRequired[int]


@dataclass(frozen=True)
class Setup:
    """An experiment, and what to measure in it."""

    name: str  # unique within its analysis
    connectome: ConnectomeIdentity
    experiment: Experiment
    measuring: Measuring
    span: Span  # of the read-outs that have none of their own
    notes_first_spikes: bool = False
    holds: bool = False  # how its candidates are silenced
    first_trial: int = 0
    tested_trials: int = limits.TRIALS  # for a self-sustained storm, unless a measure needs all
    version: str = VERSION
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # a worker's cache key

    @property
    def readouts(self) -> Readouts:
        return self.measuring.readouts

    @property
    def trials(self) -> range:
        return range(self.first_trial, self.first_trial + self.experiment.trials)

    def typical(self, trials: Sequence[Measurement]) -> Doubles:
        """Returns the value of each read-out over these trials, in its unit."""
        return self.measuring.typical(np.array([each["counts"] for each in trials], np.float64).T)

    def take_frames(self, trials: Sequence[Measurement]) -> Doubles:
        """Returns the trials' mean in each frame. They lose their own, which are large."""
        sums = np.zeros(self.readouts.first_frames[-1])
        for measured in trials:
            sums += np.frombuffer(base64.b64decode(measured.pop("frames", "")), "<f4")
        return sums / len(trials)

    def typical_by_cell(self, trials: Sequence[Measurement]) -> dict[int, Doubles]:
        """Returns the same for each cell, by the place of each read-out that asks for that."""
        readouts = self.readouts
        found = {}
        for number, place in enumerate(np.flatnonzero(readouts.by_cell).tolist()):
            raw = np.zeros((readouts.groups.sizes[place], len(trials)))
            for trial, measured in enumerate(trials):
                cells, values = measured["by_cell"][number]
                raw[np.array(cells, np.int64), trial] = values
            measure = readouts.measures[place]
            of_one = measure.divisors(np.ones(1, np.int64), self.measuring.seconds_of(place))
            found[place] = measure.typical(raw) / of_one
        return found


@dataclass(frozen=True)
class Run:
    """One trial of a setup: as it is, or with `cells` silenced, or driven at `rate`."""

    setup: Setup
    trial: int
    candidate: int | None = None
    cells: Ints | None = None
    rate: float | None = None
    # For a silencing: it equals the control before this step, and whether that stayed lazy.
    same_until: int = 0
    control_was_lazy: bool = False
    # What decides whether a candidate's trial is tested for a self-sustained storm.
    control_response: int | None = None
    control_was_sustained: bool = False
    also_silenced: Ints | None = None  # beside the cells that are driven

    @property
    def key(self) -> str:
        return f"{self.setup.name}/{self.candidate}/{self.rate}/{self.trial}"


@dataclass(frozen=True)
class Task:
    """Runs that one thread does in turn, or a GPU side by side."""

    runs: list[Run]


def parts_of(key: str) -> tuple[str, int | None, str]:
    """Returns the setup's name, the candidate and the rate's text."""
    name, candidate, rate, _ = key.split("/")
    return name, None if candidate == "None" else int(candidate), rate


def in_tasks(groups: Iterable[Sequence[Run]], size: Callable[[], int]) -> Iterator[Task]:
    """Yields the runs in tasks.

    Each has whole groups, and no more than `size()` runs unless one group has.
    """
    runs: list[Run] = []
    for group in groups:
        if runs and len(runs) + len(group) > size():
            yield Task(runs)
            runs = []
        runs += group
    if runs:
        yield Task(runs)
