"""One view of a finished trial, whether it has just run or is stored. Every measure reads this."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, Floats, Ints, Longs, Mask, marking, runs_of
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
_BY_CHANCE = 0.01  # that a cell at rest is taken to answer


class Rates(NamedTuple):
    hz: Doubles  # by neuron
    seconds: float  # over which they were measured


class TrialView(ABC):
    def __init__(self, size: int, steps: int, dt: float, is_at_rest: bool) -> None:
        self.is_at_rest = is_at_rest
        self.size = size
        self.steps = steps
        self.dt = dt
        self._totals: dict[Window, Doubles] = {}
        self._rates: dict[Window, Doubles] = {}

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

    @abstractmethod
    def _before(self) -> Window | None:
        """Returns its timeline's stretch before the first stimulus."""

    @abstractmethod
    def _at_rest(self) -> Rates:
        """Returns the rates of a brain at rest."""

    @functools.cached_property
    def baseline(self) -> Rates:
        """The rates before the first stimulus; else those at rest; else 0, measured for no time."""
        if before := self._before():
            seconds = (before[1] - before[0]) * self.dt / 1000
            return Rates(self.totals(before) / seconds, seconds)
        return self._at_rest() if self.is_at_rest else Rates(np.zeros(self.size), 0)

    def rates_in(self, baseline: Window | None) -> Doubles:
        """Returns each neuron's Hz in a stretch that is named as the baseline, or in the usual."""
        if baseline is None:
            return self.baseline.hz
        if baseline not in self._rates:
            seconds = (baseline[1] - baseline[0]) * self.dt / 1000
            self._rates[baseline] = self.totals(baseline) / seconds
        return self._rates[baseline]

    def answers(self, cells: Ints, starts: Longs, window: Window) -> Mask:
        """Returns whether each group of these cells fired, and at rest more than by chance."""
        spikes = np.add.reduceat(self.totals(window)[cells], starts)
        if not self.is_at_rest:
            return spikes > 0
        from scipy.special import bdtrc

        hz, measured = self.baseline
        before = np.add.reduceat(hz[cells], starts) * measured
        seconds = (window[1] - window[0]) * self.dt / 1000
        # Of the spikes in both stretches, each falls into this one by its share of the time.
        both = (spikes + before).round().astype(np.int64)
        chance = bdtrc(spikes.round() - 1, both, seconds / (seconds + measured))
        is_silent_at_rest = ~np.logical_or.reduceat(self.has_background(0)[cells], starts)
        answers: Mask = (spikes > 0) & ((chance < _BY_CHANCE) | (is_silent_at_rest & (before == 0)))
        return answers

    def events(self, window: Window) -> Iterator[Events]:
        """Yields the spikes, and then what graded cells released."""
        for step, neuron in self.spikes(window):
            yield step, neuron, None
        for step, neuron, amount in self.released(window):
            yield step, neuron, amount / WHOLE_SPIKE

    def events_of(self, cells: Ints | Longs, window: Window) -> Iterator[Events]:
        """Yields the events of some distinct cells, which it gives by their places among those."""
        place = np.full(self.size, -1, np.int32)
        place[cells] = np.arange(len(cells))
        for step, neuron, weight in self.events(window):
            own = place[neuron] >= 0
            yield step[own], place[neuron[own]], None if weight is None else weight[own]

    def totals(self, window: Window) -> Doubles:
        """Returns each neuron's spikes, or a graded one's release in spikes."""
        if window not in self._totals:
            totals = np.zeros(self.size)
            for _, neuron, weight in self.events(window):
                np.add.at(totals, neuron, 1.0 if weight is None else weight)
            self._totals = {window: totals}  # a table may have a window for every frame
        return self._totals[window]

    def mean_voltage(self, cells: Ints, edges: Longs) -> Doubles:
        """Returns each cell's mean mV from each of these steps to before the next."""
        traced, blocks = self.traces()
        sums = np.zeros((len(edges) - 1, len(cells)))
        columns = np.searchsorted(traced, cells)
        done = 0
        rest = np.empty(0, np.float32)  # a block may end within a step
        for block in blocks:
            values = np.concatenate([rest, block])
            whole = len(values) - len(values) % len(traced)
            rows = values[:whole].reshape(-1, len(traced))
            rest = values[whole:]
            cuts = np.clip(edges - done, 0, len(rows))
            if len(frames := np.flatnonzero(np.diff(cuts))):
                own = rows[: cuts[-1], columns]
                sums[frames] += np.add.reduceat(own, cuts[frames], dtype=np.float64)
            done += len(rows)
        means: Doubles = sums.T / np.diff(edges)
        return means

    def has_background(self, step: int) -> Mask:
        """Returns the neurons that may be active after this step without any stimulus."""
        if self.is_at_rest:
            return (self.baseline.hz > 0) | self._roles()[0]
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

    def __init__(self, log: TrialLog, before: Window | None) -> None:
        """`before` is that of its timeline, if a measure needs the baseline."""
        plan = log.plan
        dt = plan.experiment.parameters.dt
        super().__init__(plan.network.size, plan.steps, dt, plan.rest is not None)
        self._log = log
        self._stretch_before = before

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

    def _before(self) -> Window | None:
        return self._stretch_before

    def _at_rest(self) -> Rates:
        rest = self._log.plan.rest
        assert rest
        return Rates(rest.rate.astype(np.float64), rest.seconds)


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
        is_at_rest = protocol.rest_seconds is not None
        super().__init__(protocol.size, protocol.steps, protocol.dt, is_at_rest)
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

    def _before(self) -> Window | None:
        return self._protocol.timeline.before

    def _at_rest(self) -> Rates:
        return Rates(self._arrays.resting_rates(), self._protocol.rest_seconds or 0)
