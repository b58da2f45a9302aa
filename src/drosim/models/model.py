"""What a model consists of, and the network that it steps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from drosim.base.arrays import NOBODY, Arrays, Floats, Ints, Longs, Mask, find_sorted
from drosim.models.constants import Constants
from drosim.models.parameters import Parameters
from drosim.models.physiology.tables import Physiology
from drosim.models.stimulus import Settling
from drosim.models.wiring import Wiring


@dataclass(frozen=True)
class StateArray:
    """One array of a model's state.

    Snapshots, checkpoints, results and the GPU's memory are laid out from these.
    """

    name: str
    dtype: type[np.float32 | np.int32]
    column: str | None = None  # its name in a result's final state, if it is there
    is_voltage: bool = False  # held above rest, and reported in mV
    is_step: bool = False  # a step to wait for, which cannot matter once it has passed
    first: Callable[[Physiology], Floats] | None = None  # its start, unless that is a 0 a neuron


@dataclass(frozen=True)
class Shortcuts:
    """Ways to save work. Each is allowed only where it is proved to change nothing."""

    lazy_stepping: bool  # a neuron that cannot fire yet need not be stepped
    forking: bool  # a silencing changes nothing before the first spike that it cuts
    skipping_silent: bool  # so one that cuts no spike changes nothing at all


class Releases(NamedTuple):
    neuron: Ints  # ascending
    amount: Ints  # in 256ths of a spike in model 2, and 1 in model 1


@dataclass(frozen=True)
class Moment:
    """What reaches a network in one step."""

    trial: int
    step: int
    arriving: Releases
    current: Floats  # the model's d, for each neuron
    kicked: Mask
    silenced: Mask
    held: Ints
    is_noisy: bool


@dataclass(frozen=True)
class Model:
    name: str
    version: int
    parameters: type[Parameters]
    state: tuple[StateArray, ...]
    # Changes the state in place. It returns who spiked, and what is sent.
    step: Callable[["Network", Arrays, Moment], tuple[Ints, Releases]]
    shortcuts: Shortcuts
    has_amounts: bool = False

    def at_rest(self, network: "Network", only: tuple[str, ...] | None = None) -> Arrays:
        physiology = network.physiology
        return {
            a.name: a.first(physiology)
            if a.first and physiology
            else np.zeros(network.size, a.dtype)
            for a in self.state
            if only is None or a.name in only
        }

    def of_neurons(self, state: Arrays, neurons: Ints) -> Arrays:
        return {a.name: state[a.name][neurons] for a in self.state if not a.first}

    def reported(self, network: "Network", state: Arrays) -> Arrays:
        """Returns the columns of a result. Adding 0 makes −0 into +0."""
        return {
            array.column: state[array.name] + (network.constants.v_rest if array.is_voltage else 0)
            for array in self.state
            if array.column
        }


@dataclass(frozen=True, eq=False)
class Network:
    """All that stays the same throughout a trial. Sets of neurons are ascending indices."""

    model: Model
    wiring: Wiring
    w: Floats  # mV per synapse, for each neuron
    constants: Constants
    delay: int  # steps
    refractory: int  # steps
    seed: int
    driven: Ints
    drive_channel: Ints  # each driven neuron's column in a stimulus's `chance`
    injected: Ints
    current_channel: Ints  # each injected neuron's column in a stimulus's `current`
    traced: Ints
    physiology: Physiology | None = None  # in model 2
    settling: Settling | None = None  # of a brain at rest
    # Of the driven neurons. The others have no refractory period.
    keeping_refractory: Ints = field(default_factory=lambda: NOBODY)

    def have_refractory_period(self, neurons: Ints) -> Mask:
        is_driven = find_sorted(self.driven, neurons)[1]
        return ~is_driven | find_sorted(self.keeping_refractory, neurons)[1]

    @property
    def ids(self) -> Longs:
        return self.wiring.ids

    @property
    def size(self) -> int:
        return len(self.ids)
