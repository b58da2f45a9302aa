"""All that a back end needs which stays the same throughout a run."""

from dataclasses import dataclass

from drosim.base.arrays import Floats, Ints, Longs
from drosim.plan.constants import Constants
from drosim.plan.wiring import Wiring


@dataclass(frozen=True)
class Network:
    """Sets of neurons are ascending indices. Times are in steps."""

    ids: Longs
    wiring: Wiring
    w: Floats  # mV per synapse, for each neuron
    constants: Constants
    delay: int
    refractory: int
    seed: int
    driven: Ints
    drive_channel: Ints  # each driven neuron's column in a stimulus's `chance`
    injected: Ints
    current_channel: Ints  # each injected neuron's column in a stimulus's `current`
    traced: Ints

    @property
    def size(self) -> int:
        return len(self.ids)
