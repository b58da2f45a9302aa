"""What a small change in each neuron's output would do to some cells, without simulating it.

The network is taken as linear about its present rates. That is rough, and serves only to choose
what is worth a trial.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from drosim.analysis.study import Study
from drosim.analysis.tasks import Setup
from drosim.base.arrays import NOBODY, Doubles, Ints, Longs, marking, sparse_rows
from drosim.connectome.connectome import Connectome
from drosim.inputs.body import BodyKeys
from drosim.inputs.cells import by_neuron
from drosim.plan.plan import Plan
from drosim.results.difference import Difference
from drosim.results.measures.behaviour import Behaviour
from drosim.results.measures.rate import Rate
from drosim.results.readouts import Readout, Readouts, Span

_HOPS = 6
_MOST_GROWTH = 0.9  # from one hop to the next, since a real loop saturates
# A cell's Hz for each mV of mean input grows with its rate, and levels off.
_STEEPEST = 5
_HALF_AS_STEEP_HZ = 7
_LEAST_HZ = 0.5  # a cell with noise may be freed from inhibition, however silent it is

_HOPED_SLOPE = 2  # of a silent cell, which other input might bring to its threshold


Silent = Literal["none", "helpful", "all"]


class Reach:
    def __init__(self, plan: Plan) -> None:
        network = plan.network
        wiring = network.wiring
        own = [(neurons, values) for neurons, values, _ in plan.schedule.draft.own_values]
        tau = by_neuron(network.size, "tau_synapse", plan.experiment.parameters.tau_synapse, own)
        self._least_hz = np.where(by_neuron(network.size, "noise", 0, own) > 0, _LEAST_HZ, 0)
        self._mv_each = network.w * tau / 1000  # of one synapse at 1 Hz, by target
        self._sign = wiring.sign * wiring.unit
        weights = wiring.weights.astype(np.float32)
        self._synapses = sparse_rows(weights, wiring.targets, wiring.row_start, network.size)

    def onto(
        self, weights: Doubles, hz: Doubles, silenced: Ints = NOBODY, silent: Silent = "none"
    ) -> Doubles:
        """Returns what 1 Hz more from each neuron would add to a weighted sum of their rates `hz`.

        `silent` says which routes through silent cells count: those whose firing would add to
        the sum are the "helpful" ones.
        """
        hz = np.maximum(hz, self._least_hz)
        slope = _STEEPEST * hz / (hz + _HALF_AS_STEEP_HZ)
        helping = slope if silent == "none" else np.maximum(slope, _HOPED_SLOPE)
        hindering = helping if silent == "all" else slope
        sign = self._sign * ~marking(len(hz), silenced)
        total = np.zeros(len(hz))
        # Even if they are silent now, what moves their voltage is worth a trial.
        wanted = weights * np.maximum(slope, _STEEPEST / 10)
        largest = np.inf
        for _ in range(_HOPS):
            passed = sign * (self._synapses @ (wanted * self._mv_each).astype(np.float32))
            if (size := np.abs(passed).max()) > largest:
                passed *= largest / size
            largest = _MOST_GROWTH * min(size, largest)
            total += passed
            wanted = passed * np.where(passed > 0, helping, hindering)
        return total


def weights_of(fly: Connectome, setup: Setup, place: int) -> Doubles:
    """Returns how much each neuron's rate counts in a read-out."""
    weights = np.zeros(fly.n_neurons)
    measure = setup.readouts.measures[place]
    if isinstance(measure, Behaviour):
        body = setup.experiment.only(BodyKeys)
        for command in body.decoder:
            sign = measure.rises_with.get(command.does, 0)
            cells, own = command.weights(fly)
            weights[cells] += sign * own * (body.walk if command.does == "stop" else 1)
    elif isinstance(measure, Difference):
        for sign, cells in zip((1, -1), measure.sides, strict=True):
            weights[cells] += sign / len(cells)
    elif len(cells := setup.readouts.groups[place]):
        weights[cells] = 1 / len(cells)
    return weights


def counting_all(study: Study, name: str, setup: Setup, trials: range, span: Span) -> Setup:
    """Returns a setup that counts every neuron's spikes in these trials."""
    everyone = np.arange(study.fly.n_neurons, dtype=np.int32)
    readouts = Readouts.of([Readout("all", everyone, Rate(), by_cell=True)])
    experiment = replace(setup.experiment, trials=len(trials))
    counting = study.setups.setup(name, experiment, readouts, span)
    return replace(counting, first_trial=trials.start, tested_trials=0, holds=setup.holds)


def best_of_each(sizes: Doubles, most: int) -> Longs:
    """Returns so many candidates, which are along the last axis: the best of each list in turn."""
    lists = sizes.reshape(-1, sizes.shape[-1])
    ranks = np.argsort(np.argsort(-lists, kind="stable"), kind="stable")
    return np.argsort(np.where(lists > 0, ranks, lists.size).min(axis=0), kind="stable")[:most]
