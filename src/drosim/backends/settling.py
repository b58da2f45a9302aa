"""Begins each trial of a brain at rest, and not in silence.

The model's state is 0 at its first step. So a trial at rest first runs without a stimulus, and its
own clock starts when that is over. The back ends know nothing of this.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from drosim.backends.protocol import Batch, Lane, activities
from drosim.base.arrays import NOBODY, Arrays, Floats, Ints
from drosim.models.model import Network
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity, Stimulus


class SettlingBatch:
    """A batch whose steps count from the end of settling. Snapshots keep the model's own count."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.lanes = batch.lanes
        self.counts_spikes = batch.counts_spikes
        self._settled: list[int] = []  # steps, by lane
        self._counted_before: list[Ints | None] = []

    @property
    def stride(self) -> int:
        return self._batch.stride

    @property
    def is_lazy(self) -> bool:
        # Even so, it would have to settle again, and a snapshot costs less.
        return self._batch.is_lazy and not any(self._settled)

    def step(self, lane: int) -> int:
        return self._batch.step(lane) - self._settled[lane]

    def start(self, lanes: Sequence[Lane]) -> None:
        batch = self._batch
        batch.start(lanes)
        self._settled = [settling_steps(lane.network) for lane in lanes]
        streams = {
            number: _settling(lane.network, batch.stride)
            for number, lane in enumerate(lanes)
            if lane.network.settling
        }
        for _ in activities(batch, streams):
            pass
        self._counted_before = [
            batch.counts(lane) if steps else None for lane, steps in enumerate(self._settled)
        ]

    def advance(self, stimuli: Mapping[int, Stimulus]) -> dict[int, Activity]:
        if not any(self._settled):
            return self._batch.advance(stimuli)
        later = {lane: _later(each, self._settled[lane]) for lane, each in stimuli.items()}
        done = self._batch.advance(later)
        return {lane: _earlier(each, self._settled[lane]) for lane, each in done.items()}

    def counts(self, lane: int) -> Ints | None:
        counts = self._batch.counts(lane)
        before = self._counted_before[lane]
        return counts if counts is None or before is None else counts - before

    def read(self, lane: int, neurons: Ints) -> Arrays:
        return self._batch.read(lane, neurons)

    def factors(self, lane: int) -> Floats:
        return self._batch.factors(lane)

    def in_flight(self, lane: int) -> Sequence[Ints]:
        step, *others = self._batch.in_flight(lane)
        return step - self._settled[lane], *others

    def snapshot(self, lane: int) -> Snapshot:
        return self._batch.snapshot(lane)

    def restore(self, network: Network, snapshot: Snapshot) -> None:
        self._batch.restore(network, snapshot)
        self._settled = [settling_steps(network)]
        self._counted_before = [None]


def settling_steps(network: Network) -> int:
    return network.settling.steps if network.settling else 0


def _settling(network: Network, longest: int) -> Iterator[Stimulus]:
    settling = network.settling
    assert settling
    chance = np.zeros((1, network.drive_channel.max(initial=-1) + 1), np.int64)
    current = np.zeros((1, network.current_channel.max(initial=-1) + 1), np.float32)
    current[0, network.current_channel] = settling.current[network.injected]
    silenced = np.zeros(network.size, bool)
    for first in range(0, settling.steps, longest):
        steps = min(longest, settling.steps - first)
        yield Stimulus(
            first, steps, chance, current, NOBODY, NOBODY, silenced, is_noisy=settling.is_noisy
        )


def _later(stimulus: Stimulus, steps: int) -> Stimulus:
    return replace(
        stimulus, first_step=stimulus.first_step + steps, kick_step=stimulus.kick_step + steps
    )


def _earlier(activity: Activity, steps: int) -> Activity:
    released = activity.released._replace(step=activity.released.step - steps)
    return replace(activity, step=activity.step - steps, released=released)
