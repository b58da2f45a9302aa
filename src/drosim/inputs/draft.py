"""The plan of a run while its sections fill it in. Times here are whole steps."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import NOBODY, Floats, Ints, Longs, Mask
from drosim.base.errors import Remark
from drosim.base.units import step_at
from drosim.connectome.connectome import Connectome
from drosim.models.parameters import Parameters

_FOR_EVER = 2**31  # steps


@dataclass(frozen=True)
class Pulses:
    """A train of pulses. Pulse k begins steps(k · period) after the first."""

    period: float  # in steps, and seldom whole
    width: int

    def start_of(self, pulse: Any) -> Any:
        return np.floor(pulse * self.period + 0.5 + 1e-6)

    def are_on(self, steps: Longs) -> Mask:
        starts = self.start_of(steps // self.period + np.array([[0], [1]]))
        on: Mask = ((starts <= steps) & (steps < starts + self.width)).any(axis=0)
        return on

    def next_edge(self, step: int) -> int:
        """Returns the first later step at which a pulse begins or ends."""
        starts = self.start_of(step // self.period + np.arange(3))
        edges = np.concatenate([starts, starts + self.width])
        return int(edges[edges > step].min(initial=step + math.ceil(self.period)))


@dataclass(frozen=True)
class Source:
    """A drive or a current in whole steps. A steady one is a table of one cell, held throughout."""

    neurons: Ints
    column: Ints  # for each of the neurons
    values: NDArray[Any]
    first: int
    stop: int
    hold: int | None  # steps that a row lasts; None if it is steady
    pulses: Pulses | None = None

    @property
    def varies(self) -> bool:
        return len(self.values) > 1 or self.pulses is not None

    def next_change(self, step: int) -> int:
        """Returns the first later step at which its table or its pulses may change."""
        since = step - self.first
        if self.pulses:
            return self.first + self.pulses.next_edge(since)
        return step + (self.hold or 1) - since % (self.hold or 1)


@dataclass(frozen=True)
class Resting:
    """What keeps a brain at rest. The arrays other than `neurons` have an item for every neuron."""

    neurons: Ints  # those with a current
    mv: Floats
    gain: Floats
    rate: Floats  # Hz
    seconds: float  # over which the rates were measured
    settling_steps: int

    @property
    def current(self) -> Source:
        """A table of one row, which never ends."""
        columns = np.arange(len(self.neurons), dtype=np.int32)
        row = self.mv[np.newaxis, self.neurons]
        return Source(self.neurons, columns, row, 0, _FOR_EVER, _FOR_EVER)


@dataclass(frozen=True)
class Silence:
    neurons: Ints
    first: int
    stop: int
    holds: bool = False  # at rest; otherwise its output is cut


@dataclass(frozen=True)
class KickList:
    neurons: Ints
    steps: Ints  # ascending


@dataclass(frozen=True)
class Scaling:
    """A change in strength of the edges from some neurons to others."""

    senders: Ints
    targets: Ints
    factor: float


@dataclass(frozen=True)
class Coupling:
    place: str
    senders: Ints
    receivers: Ints
    coupling: float
    spikelet: float
    both_ways: bool


@dataclass(frozen=True)
class LearningRule:
    place: str
    senders: Ints
    targets: Ints
    teachers: Ints
    rate: float
    recovery: float
    tau_eligibility: float
    first_factors: Floats | None  # rows of sender, target and factor


class Draft:
    """A plan in the making, to which each entry adds.

    `remarks` has each time that had to be moved, or that has no effect.
    """

    def __init__(
        self, fly: Connectome, parameters: Parameters, duration: float, place: str
    ) -> None:
        self.fly = fly
        self.parameters = parameters
        self.place = place
        self.remarks: list[Remark] = []
        self.steps = self.step_at(duration, place, "duration")
        self.delay = self.step_at(parameters.delay, place, "delay")
        self.refractory = self.step_at(parameters.refractory, place, "refractory")
        # The schedule.
        self.drives: list[Source] = []
        self.kick_lists: list[KickList] = []
        self.never_refractory: list[Ints] = []  # the cells of each drive that takes that period
        self.has_keeping_drive = False
        self.currents: list[Source] = []
        self.silences: list[Silence] = []
        # The wiring.
        self.sign = fly.graph.sign
        self.min_synapses = 1
        self.shuffle: int | None = None
        self.resample: int | None = None
        self.relabel: int | None = None
        self.new_label: Ints | None = None  # by neuron, once the draft has been relabelled
        self.scalings: list[Scaling] = []
        # The neurons.
        self.gains: list[tuple[Ints, float]] = []
        self.isolated: list[Ints] = []  # driven cells whose synaptic input is cut
        self.inside: Mask | None = None  # if only a part of the brain is simulated
        self.traced = NOBODY
        self.rest: Resting | None = None
        # Model 2.
        self.own_values: list[tuple[Ints, Mapping[str, float], str]] = []  # with their place
        self.couplings: list[Coupling] = []
        self.learning_rules: list[LearningRule] = []
        self.noise_stops = self.steps

    def are_simulated(self, neurons: Ints) -> Mask:
        return np.ones(len(neurons), bool) if self.inside is None else self.inside[neurons]

    def with_own_drives(self) -> "Draft":
        twin = copy.copy(self)
        twin.drives = [*self.drives]
        twin.never_refractory = [*self.never_refractory]
        twin.remarks = []
        return twin

    def step_at(self, ms: float, place: str, name: str) -> int:
        return step_at(ms, self.parameters.dt, f"{place}: {name}", self.remarks.append)

    def interval(self, start: float, stop: float | None, place: str) -> tuple[int, int]:
        first = min(self.step_at(start, place, "start"), self.steps)
        end = self.steps if stop is None else min(self.step_at(stop, place, "stop"), self.steps)
        if first >= end:
            self.remarks.append(f"{place} is on in no step of the run. Check its times.")
        return first, end
