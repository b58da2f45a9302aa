"""What a small change in each neuron's output would do to some cells, without simulating it.

The network is taken as linear about its present rates. That is rough, and serves only to choose
what is worth a trial.
"""

import numpy as np

from drosim.base.arrays import Doubles, Ints, sparse_rows
from drosim.inputs.cells import by_neuron
from drosim.plan.plan import Plan

_HOPS = 6
_MOST_GROWTH = 0.9  # from one hop to the next, since a real loop saturates
# A cell's Hz for each mV of mean input grows with its rate, and levels off.
_STEEPEST = 5
_HALF_AS_STEEP_HZ = 7
_LEAST_HZ = 0.5  # a cell with noise may be freed from inhibition, however silent it is


class Reach:
    def __init__(self, plan: Plan, hz: Doubles) -> None:
        """`hz` are the neurons' rates."""
        network = plan.network
        wiring = network.wiring
        own = [(neurons, values) for neurons, values, _ in plan.schedule.draft.own_values]
        tau = by_neuron(network.size, "tau_synapse", plan.experiment.parameters.tau_synapse, own)
        is_noisy = by_neuron(network.size, "noise", 0, own) > 0
        hz = np.maximum(hz, np.where(is_noisy, _LEAST_HZ, 0))
        self._mv_each = network.w * tau / 1000  # of one synapse at 1 Hz, by target
        self._slope = _STEEPEST * hz / (hz + _HALF_AS_STEEP_HZ)
        self._sign = wiring.sign * wiring.unit
        weights = wiring.weights.astype(np.float32)
        self._synapses = sparse_rows(weights, wiring.targets, wiring.row_start, network.size)

    def onto(self, cells: Ints) -> Doubles:
        """Returns the Hz that 1 Hz more from each neuron would add to these cells' mean."""
        total = np.zeros(len(self._sign))
        wanted = np.zeros(len(total))
        # Even if they are silent now, what moves their voltage is worth a trial.
        wanted[cells] = np.maximum(self._slope[cells], _STEEPEST / 10) / len(cells)
        largest = np.inf
        for _ in range(_HOPS):
            passed = self._sign * (self._synapses @ (wanted * self._mv_each).astype(np.float32))
            if (size := np.abs(passed).max()) > largest:
                passed *= largest / size
            largest = _MOST_GROWTH * min(size, largest)
            total += passed
            wanted = passed * self._slope
        return total
