"""Where a result's arrays are kept: in memory here, or in a folder (see folder_reader.py)."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Arrays, Doubles, Floats, Ints, to_numpy
from drosim.models.stimulus import Released
from drosim.results.spool import BLOCK_VALUES
from drosim.results.trial_log import TrialLog

Spikes = tuple[Ints, Ints]  # steps and neuron indices


class TrialArrays(Protocol):
    """The arrays of a run, by trial.

    What these return may be shared, so it must not be written to.
    """

    def spikes(self, trial: int, first: int, stop: int) -> Iterator[Spikes]:
        """Yields the spikes from step `first` to before `stop`, in blocks of bounded size."""

    def released(self, trial: int, first: int, stop: int) -> Iterator[Released]:
        """Yields what graded cells released in those steps, in blocks of bounded size."""

    def state(self, trial: int) -> Arrays:
        """Returns the final state by column; empty unless it was kept."""

    def voltage(self, trial: int) -> Iterator[Floats]:
        """Yields the traces in flat blocks: step by step, and within a step by neuron."""

    def learning(self, trial: int, first: int) -> pa.Table:
        """Returns the factors kept from step `first` on, in a run with plasticity."""

    def trajectory(self) -> pa.Table:
        """Returns the trajectory of all trials, in a run with a body."""

    def resting_rates(self) -> Doubles:
        """Returns each neuron's Hz at rest, in a run with [[rest]]."""

    def sensed(self) -> Callable[[int], Iterator[NDArray[np.uint16]]] | None:
        """Returns what a body's senses gave the brain, by trial; None unless it was kept."""


class ArraysInMemory:
    def __init__(self) -> None:
        self._spikes: list[Spikes] = []
        self._released: list[Released] = []
        self._states: list[Arrays] = []
        self._voltages: list[Floats] = []
        self._learning: list[list[pa.Table]] = []
        self._trajectory: list[pa.Table] = []
        self._resting_rates = np.empty(0)

    def add(self, log: TrialLog) -> None:
        self._spikes.append((log.step.whole(), log.neuron.whole()))
        self._released.append(Released(*(spool.whole() for spool in log.released)))
        self._states.append(log.state)
        if rest := log.plan.rest:
            self._resting_rates = rest.rate.astype(np.float64)
        self._voltages.append(log.voltage.whole())
        self._learning.append(list(log.learning()))
        self._trajectory += log.behaviour.trajectory() if log.behaviour else ()

    def trajectory(self) -> pa.Table:
        return pa.concat_tables(self._trajectory)

    def resting_rates(self) -> Doubles:
        return self._resting_rates

    def sensed(self) -> None:
        return None

    def spikes(self, trial: int, first: int, stop: int) -> Iterator[Spikes]:
        step, neuron = self._spikes[trial]
        for block in _blocks(*np.searchsorted(step, np.array([first, stop], np.int32))):
            yield step[block], neuron[block]

    def released(self, trial: int, first: int, stop: int) -> Iterator[Released]:
        whole = self._released[trial]
        for block in _blocks(*np.searchsorted(whole.step, np.array([first, stop], np.int32))):
            yield Released(*(column[block] for column in whole))

    def learning(self, trial: int, first: int) -> pa.Table:
        table = pa.concat_tables(self._learning[trial])
        return table.slice(int(np.searchsorted(to_numpy(table["step"]), first)))

    def state(self, trial: int) -> Arrays:
        return self._states[trial]

    def voltage(self, trial: int) -> Iterator[Floats]:
        values = self._voltages[trial]
        return (values[block] for block in _blocks(0, len(values)))


def _blocks(first: int, stop: int) -> Iterator[slice]:
    return (slice(at, min(at + BLOCK_VALUES, stop)) for at in range(first, stop, BLOCK_VALUES))
