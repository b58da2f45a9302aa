"""Model 2's part of a network. kernels/common/physiology.hpp has the same structs."""

import functools
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Arrays, Doubles, Floats, Ints


def _struct(**fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in fields.items() for name in names.split()])


# A graded kind has an infinite theta, and the others a cap of 0.
KIND = _struct(f4="a b c theta u_reset k_h k_z jump use sigma slope cap u_release", i4="refractory")
LINK = _struct(i4="sender", f4="y spikelet")
SENDER = _struct(i4="neuron", f4="k_e")
TARGET = _struct(
    i4="neuron", f4="share rate recovery", int32="first_teacher stop_teacher first_edge stop_edge"
)
TEACHER = _struct(i4="neuron synapses")
EDGE = _struct(i4="sender target neuron value")


@dataclass(frozen=True, eq=False)
class Physiology:
    """What model 2 adds to a network.

    `tables` are what the kernels read. Each is made of 32-bit words.

    - `kinds`, with the commonest first, and each neuron's `kind`.
    - `graded` neurons, and the `restless` ones, which must be stepped even without synaptic input.
    - The `coupled` neurons, and `is_coupled` by neuron. The `links` into each begin at its
      `link_start`, and name their sender by its place in `coupled`.
    - Of all plasticity entries together: `senders`, `targets` and their `teachers`. The `edges`
      are in order of sending neuron, from its `edge_start`, and then of target. A target's edges
      are a run of `edges_by_target`. `is_counted` marks the neurons whose spikes step 10 needs.
    """

    tables: Arrays
    membrane_decay: Doubles  # A, for each kind
    longest_tau: float  # ms, of any membrane or synapse
    first_factors: Floats
    edge_synapses: Ints

    @functools.cached_property
    def by_neuron(self) -> Arrays:
        kinds = self.tables["kinds"]
        return {name: kinds[name][self.tables["kind"]] for name in KIND.names or ()}

    @property
    def is_noisy(self) -> bool:
        return bool(self.tables["kinds"]["sigma"].any())

    @property
    def is_plastic(self) -> bool:
        return len(self.tables["senders"]) > 0

    @property
    def stirs_by_itself(self) -> bool:
        """Whether a cell may fire or release with no input at all."""
        kinds = self.tables["kinds"]
        return bool(((kinds["theta"] < 0) | (kinds["u_release"] < 0)).any())

    @property
    def edge_ends(self) -> tuple[Ints, Ints]:
        edges = self.tables["edges"]
        return self.tables["senders"]["neuron"][edges["sender"]], edges["neuron"]
