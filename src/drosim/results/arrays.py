"""Where a result's arrays are kept: in memory here, or in a folder (see folder_reader.py)."""

from typing import Protocol

from drosim.base.arrays import Floats, Ints
from drosim.results.recording import Recording


class TrialArrays(Protocol):
    """By trial. What these return may be shared, so it must not be written to."""

    def spikes(self, trial: int) -> tuple[Ints, Ints]:
        """Steps and neuron indices."""

    def state(self, trial: int) -> tuple[Floats, Floats] | None:
        """Final v and g, if they were kept."""

    def voltage(self, trial: int) -> Floats:
        """The traces, flat: step by step, and within a step by neuron."""


class ArraysInMemory:
    def __init__(self) -> None:
        self._spikes: list[tuple[Ints, Ints]] = []
        self._states: list[tuple[Floats, Floats] | None] = []
        self._voltages: list[Floats] = []

    def add(self, recording: Recording) -> None:
        self._spikes.append((recording.step.whole(), recording.neuron.whole()))
        self._states.append(recording.state)
        self._voltages.append(recording.voltage.whole())

    def spikes(self, trial: int) -> tuple[Ints, Ints]:
        return self._spikes[trial]

    def state(self, trial: int) -> tuple[Floats, Floats] | None:
        return self._states[trial]

    def voltage(self, trial: int) -> Floats:
        return self._voltages[trial]
