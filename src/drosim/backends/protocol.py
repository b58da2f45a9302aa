"""What every back end offers. All give the same bytes."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from drosim.base.arrays import Arrays, Floats, Ints
from drosim.base.cancelling import stop_if_cancelled
from drosim.models.model import Network
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity, Stimulus


class Lane(NamedTuple):
    network: Network
    trial: int


class Batch(Protocol):
    """Steps trials side by side, each in a lane with its own network, input and clock.

    Lanes that run together share a model and a graph, though not its weights. A batch keeps what it
    has prepared from a wiring for as long as it is given the same one. Use it from one thread at a
    time.
    """

    lanes: int  # only a GPU has more than one
    counts_spikes: bool  # on a device, to spare the host

    @property
    def stride(self) -> int:
        """Steps that take well under a second even if the whole network storms.

        A caller that advances by no more than this stays responsive, and holds few spikes at once.
        """

    @property
    def is_lazy(self) -> bool:
        """Whether it knows only part of the state, so that a snapshot costs more than a rerun."""

    def step(self, lane: int) -> int:
        """Returns the next step that a lane will take."""

    def start(self, lanes: Sequence[Lane]) -> None:
        """Puts the first lanes at rest, before step 0."""

    def advance(self, stimuli: Mapping[int, Stimulus]) -> dict[int, Activity]:
        """Runs each lane that is given a stimulus, while the others wait.

        How a trial is cut into stimuli changes nothing.
        """

    def counts(self, lane: int) -> Ints | None:
        """Returns each neuron's spikes since the start, if it `counts_spikes`."""

    def read(self, lane: int, neurons: Ints) -> Arrays:
        """Returns these neurons' values in the model's state arrays."""

    def factors(self, lane: int) -> Floats:
        """Returns the factors of the plastic edges, in model 2."""

    def in_flight(self, lane: int) -> Sequence[Ints]:
        """Returns the steps, neurons and amounts of what was released within the last delay."""

    def snapshot(self, lane: int) -> Snapshot: ...

    def restore(self, network: Network, snapshot: Snapshot) -> None:
        """Goes on in the first lane from a snapshot of any back end, which is left as it is."""


def activities(
    batch: Batch, streams: Mapping[int, Iterable[Stimulus]]
) -> Iterator[dict[int, Activity]]:
    """Takes each of these lanes through its stimuli."""
    for stimuli in itertools.zip_longest(*streams.values()):
        stop_if_cancelled()
        yield batch.advance({lane: s for lane, s in zip(streams, stimuli, strict=True) if s})


def stride_for(network: Network, operations: float) -> int:
    """Returns the steps that need at most so many updates and deliveries, in whole delays if it
    can.
    """
    driven_edges = int(network.wiring.degree(network.driven).sum())
    per_step = (
        network.size + driven_edges + len(network.wiring.targets) / max(1, network.refractory)
    )
    traced = 100 * len(network.traced)  # stepped singly, and each value is kept
    steps = int(min(max(1, operations / (1 + per_step + traced)), 10_000))
    return steps - steps % network.delay or steps


def check_continues(stimulus: Stimulus, step: int) -> None:
    if stimulus.first_step != step:
        raise ValueError(f"the stimulus begins at step {stimulus.first_step}, not at {step}")
