"""What every back end offers. All give the same bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from drosim.base.arrays import Floats, Ints
from drosim.kernels.native import ieee_floats
from drosim.plan.network import Network
from drosim.plan.schedule import Stimulus


@dataclass(frozen=True)
class Activity:
    """What happened during one stimulus. Spikes are in order of step, then neuron."""

    step: Ints
    neuron: Ints
    trace: Floats  # u after each step, a column for each traced neuron


@dataclass(frozen=True)
class Snapshot:
    """All of a trial's state before `step`, in one form for every back end. Build it with `of`."""

    trial: int
    step: int
    u: Floats
    g: Floats
    wake: Ints
    flight_step: Ints  # spikes that have been sent and have not yet arrived
    flight_neuron: Ints

    @classmethod
    def of(
        cls, trial: int, step: int, u: Floats, g: Floats, wake: Ints, in_flight: tuple[Ints, Ints]
    ) -> "Snapshot":
        """Copies, without what cannot matter again: the sign of a zero, and a past waking."""
        with ieee_floats():
            return cls(trial, step, u + 0, g + 0, np.where(wake > step, wake, 0), *in_flight)


class Backend(Protocol):
    """Steps one network through one trial at a time. Use each from one thread at a time."""

    # Steps that take well under a second even if the whole network storms. A caller that
    # advances by no more than this stays responsive, and holds few spikes at once.
    stride: int

    @property
    def step(self) -> int:
        """The next one to be taken."""

    def start(self, trial: int) -> None:
        """Put every neuron at rest, before step 0."""

    def advance(self, stimulus: Stimulus) -> Activity:
        """Take the stimulus's steps. How a run is cut into stimuli changes nothing."""

    def read(self, neurons: Ints) -> tuple[Floats, Floats]:
        """Their u and g."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot of any back end, which is left as it is."""


class Batch(Protocol):
    """Steps one network through several trials or conditions at once, each in a lane."""

    lanes: int
    stride: int

    def start(self, trials: Sequence[int]) -> None:
        """Put a lane at rest for each of these, which may repeat. There may be fewer than lanes."""

    def advance(self, stimulus: Stimulus, also_silenced: Sequence[Ints] = ()) -> list[Activity]:
        """`also_silenced` has, for each lane, neurons to silence beside the stimulus's."""

    def read(self, lane: int, neurons: Ints) -> tuple[Floats, Floats]: ...


class OneLane:
    """A `Backend` as a `Batch`."""

    lanes = 1

    def __init__(self, backend: Backend) -> None:
        self.stride = backend.stride
        self.backend = backend

    def start(self, trials: Sequence[int]) -> None:
        (trial,) = trials
        self.backend.start(trial)

    def advance(self, stimulus: Stimulus, also_silenced: Sequence[Ints] = ()) -> list[Activity]:
        for neurons in also_silenced:
            stimulus = replace(stimulus, silenced=stimulus.silenced.copy())
            stimulus.silenced[neurons] = True
        return [self.backend.advance(stimulus)]

    def read(self, lane: int, neurons: Ints) -> tuple[Floats, Floats]:
        return self.backend.read(neurons)


def stride_for(network: Network, operations: float) -> int:
    """The steps that need at most so many updates and deliveries, in whole delays if it can."""
    row_start = network.wiring.row_start
    driven_edges = int((row_start[network.driven + 1] - row_start[network.driven]).sum())
    per_step = network.size + driven_edges + int(row_start[-1]) / max(1, network.refractory)
    traced = 100 * len(network.traced)  # stepped singly, and each value is kept
    steps = int(min(max(1, operations / (1 + per_step + traced)), 10_000))
    return steps - steps % network.delay or steps


def check_continues(stimulus: Stimulus, step: int) -> None:
    if stimulus.first_step != step:
        raise ValueError(f"the stimulus begins at step {stimulus.first_step}, not at {step}")


def check_fits(snapshot: Snapshot, network: Network) -> None:
    if {len(snapshot.u), len(snapshot.g), len(snapshot.wake)} != {network.size}:
        raise ValueError("the snapshot is of another network")
    step, neuron = snapshot.flight_step, snapshot.flight_neuron
    recent = (max(0, snapshot.step - network.delay) <= step) & (step < snapshot.step)
    known = (neuron >= 0) & (neuron < network.size)
    ordered = np.diff(step.astype(np.int64) * network.size + neuron) > 0
    if not (recent.all() and known.all() and ordered.all()):
        raise ValueError("the snapshot has a spike in flight that cannot be")
