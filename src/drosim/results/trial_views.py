"""One view of a finished trial, whether it has just run or is stored. Every measure reads this."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, Floats, Ints, Mask, marking, runs_of
from drosim.base.errors import DrosimError
from drosim.connectome.graph import Graph
from drosim.experiment.stimulated import needing_no_input
from drosim.inputs.cells import OwnValues
from drosim.models.stimulus import WHOLE_SPIKE, Released
from drosim.results.arrays import Spikes, TrialArrays
from drosim.results.records import TrialSummary
from drosim.results.run_protocol import RunProtocol
from drosim.results.timeline import Window, settled_before
from drosim.results.trial_log import TrialLog

# Steps, neurons, and for graded cells what each released, in spikes. None stands for spikes.
Events = tuple[Ints, Ints, Doubles | None]
_BLOCK_VALUES = 2**20


class TrialView(ABC):
    def __init__(self, size: int, steps: int, dt: float) -> None:
        self.size = size
        self.steps = steps
        self.dt = dt
        self._totals: dict[Window, Doubles] = {}

    @abstractmethod
    def spikes(self, window: Window) -> Iterator[Spikes]:
        """Yields them in blocks of bounded size, in order of step."""

    @abstractmethod
    def released(self, window: Window) -> Iterator[Released]: ...

    @abstractmethod
    def traces(self) -> tuple[Ints, Iterator[Floats]]:
        """Returns the traced neurons, and their mV in flat blocks: by step, and then by neuron."""

    @abstractmethod
    def trajectory(self) -> pa.Table: ...

    @abstractmethod
    def is_self_sustained(self) -> bool | None:
        """Returns None if that was not tested."""

    @abstractmethod
    def _roles(self) -> tuple[Mask, Mask]:
        """Returns the cells that are active without input, and those that are stimulated."""

    @abstractmethod
    def _graph(self) -> Graph: ...

    def events(self, window: Window) -> Iterator[Events]:
        """Yields the spikes, and then what graded cells released."""
        for step, neuron in self.spikes(window):
            yield step, neuron, None
        for step, neuron, amount in self.released(window):
            yield step, neuron, amount / WHOLE_SPIKE

    def totals(self, window: Window) -> Doubles:
        """Returns each neuron's spikes, or a graded one's release in spikes."""
        if window not in self._totals:
            totals = np.zeros(self.size)
            for _, neuron, weight in self.events(window):
                np.add.at(totals, neuron, 1.0 if weight is None else weight)
            self._totals = {window: totals}  # a table may have a window for every frame
        return self._totals[window]

    def mean_voltage(self, cells: Ints, window: Window) -> Doubles:
        traced, blocks = self.traces()
        sums = np.zeros(len(cells))
        columns = np.searchsorted(traced, cells)
        done = 0
        rest = np.empty(0, np.float32)  # a block may end within a step
        for block in blocks:
            values = np.concatenate([rest, block])
            whole = len(values) - len(values) % len(traced)
            rows = values[:whole].reshape(-1, len(traced))
            rest = values[whole:]
            first, stop = (max(0, step - done) for step in window)
            sums += rows[first:stop, columns].sum(axis=0, dtype=np.float64)
            done += len(rows)
        return sums / (window[1] - window[0])

    def has_background(self, step: int) -> Mask:
        """Returns the neurons that may be active after this step without any stimulus."""
        return (self.totals(settled_before(step, self.dt)) > 0) | self._reached_by_background

    @functools.cached_property
    def _reached_by_background(self) -> Mask:
        """The active cells that need no input, and the active ones that such cells reach."""
        needs_no_input, stimulated = self._roles()
        if not needs_no_input.any():
            return needs_no_input
        may_count = (self.totals((0, self.steps)) > 0) & ~stimulated
        newest = reached = needs_no_input & may_count
        with contextlib.suppress(DrosimError):  # without the connectome, those alone
            while newest.any():
                graph = self._graph()
                senders = np.flatnonzero(newest)
                edges = runs_of(graph.row_start[senders], graph.row_start[senders + 1])
                newest = marking(self.size, graph.targets[edges]) & may_count & ~reached
                reached = reached | newest
        return reached


class LiveTrial(TrialView):
    """A trial whose log is still open."""

    def __init__(self, log: TrialLog) -> None:
        super().__init__(log.plan.network.size, log.plan.steps, log.plan.experiment.parameters.dt)
        self._log = log

    def spikes(self, window: Window) -> Iterator[Spikes]:
        for step, neuron in zip(self._log.step.blocks(), self._log.neuron.blocks(), strict=True):
            within = slice(*np.searchsorted(step, np.array(window, step.dtype)))
            yield step[within], neuron[within]

    def released(self, window: Window) -> Iterator[Released]:
        for columns in zip(*(spool.blocks() for spool in self._log.released), strict=True):
            within = slice(*np.searchsorted(columns[0], np.array(window, np.int32)))
            yield Released(*(column[within] for column in columns))

    def traces(self) -> tuple[Ints, Iterator[Floats]]:
        return self._log.plan.network.traced, self._log.voltage.blocks(_BLOCK_VALUES)

    def trajectory(self) -> pa.Table:
        assert self._log.behaviour, "a measure of behaviour checks that there is a body"
        return pa.concat_tables(self._log.behaviour.trajectory())

    def is_self_sustained(self) -> bool | None:
        return self._log.summary["self_sustained"]

    def _roles(self) -> tuple[Mask, Mask]:
        plan = self._log.plan
        own = [(entry.cells.indices, entry.values) for entry in plan.experiment.each(OwnValues)]
        return needing_no_input(self.size, plan.experiment.parameters, own), plan.stimulated

    def _graph(self) -> Graph:
        return self._log.plan.connectome.graph


class StoredTrial(TrialView):
    """A trial of a result, in memory or in a folder."""

    def __init__(
        self,
        protocol: RunProtocol,
        arrays: TrialArrays,
        summary: TrialSummary,
        graph: Callable[[], Graph],
        trajectory: Callable[[int], pa.Table],
    ) -> None:
        super().__init__(protocol.size, protocol.steps, protocol.dt)
        self._protocol = protocol
        self._arrays = arrays
        self._summary = summary
        self._find_graph = graph
        self._path_of = trajectory

    def spikes(self, window: Window) -> Iterator[Spikes]:
        return self._arrays.spikes(self._summary["trial"], *window)

    def released(self, window: Window) -> Iterator[Released]:
        return self._arrays.released(self._summary["trial"], *window)

    def traces(self) -> tuple[Ints, Iterator[Floats]]:
        return self._protocol.traced, self._arrays.voltage(self._summary["trial"])

    def trajectory(self) -> pa.Table:
        return self._path_of(self._summary["trial"])

    def is_self_sustained(self) -> bool | None:
        return self._summary["self_sustained"]

    def _roles(self) -> tuple[Mask, Mask]:
        return self._protocol.needs_no_input, self._protocol.stimulated

    def _graph(self) -> Graph:
        return self._find_graph()
