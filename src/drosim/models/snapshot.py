"""All of a trial's state, in one form for every back end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from drosim.base.arrays import Arrays, Ints
from drosim.kernels.native import ieee_floats
from drosim.models.model import Network

_IN_FLIGHT = ("flight_step", "flight_neuron", "flight_amount")


@dataclass(frozen=True)
class Snapshot:
    trial: int
    step: int  # the next one to be taken
    state: Arrays
    flight_step: Ints  # spikes that have been sent and have not yet arrived
    flight_neuron: Ints
    flight_amount: Ints
    has_amounts: bool

    @classmethod
    def of(
        cls, network: Network, trial: int, step: int, state: Arrays, in_flight: Sequence[Ints]
    ) -> "Snapshot":
        """Copies, without what cannot matter again: the sign of a zero, and a past waking."""
        with ieee_floats():
            kept = {
                a.name: np.where(state[a.name] > step, state[a.name], 0)
                if a.is_step
                else state[a.name] + 0
                for a in network.model.state
            }
        order = np.lexsort((in_flight[1], in_flight[0]))
        when, who, amount = (column[order] for column in in_flight)
        return cls(trial, step, kept, when, who, amount, network.model.has_amounts)

    @classmethod
    def from_arrays(cls, network: Network, trial: int, step: int, arrays: Arrays) -> "Snapshot":
        state = {
            a.name: arrays[a.name].astype(a.dtype, casting="equiv") for a in network.model.state
        }
        if not network.model.has_amounts:
            arrays = arrays | {"flight_amount": np.ones(len(arrays["flight_step"]), np.int32)}
        when, who, amount = (arrays[name].astype(np.int32, casting="equiv") for name in _IN_FLIGHT)
        snapshot = cls(trial, step, state, when, who, amount, network.model.has_amounts)
        snapshot.check_fits(network)
        return snapshot

    def to_arrays(self) -> Arrays:
        names = _IN_FLIGHT if self.has_amounts else _IN_FLIGHT[:2]
        return self.state | {name: getattr(self, name) for name in names}

    def widened(self, network: Network) -> "Snapshot":
        """Returns this snapshot for a network of model 2, which with nothing set is model 1."""
        if self.has_amounts or not network.model.has_amounts:
            return self
        state = network.model.at_rest(network) | self.state
        return replace(self, state=state, flight_amount=256 * self.flight_amount, has_amounts=True)

    def check_fits(self, network: Network) -> None:
        lengths = {name: len(values) for name, values in network.model.at_rest(network).items()}
        if {name: len(values) for name, values in self.state.items()} != lengths:
            raise ValueError("the snapshot is of another network")
        step = self.flight_step
        neuron = self.flight_neuron
        amount = self.flight_amount
        recent = (max(0, self.step - network.delay) <= step) & (step < self.step)
        known = (neuron >= 0) & (neuron < network.size) & (amount > 0)
        ordered = np.diff(step.astype(np.int64) * network.size + neuron) > 0
        if not (recent.all() and known.all() and ordered.all()):
            raise ValueError("the snapshot has a spike in flight that cannot be")
