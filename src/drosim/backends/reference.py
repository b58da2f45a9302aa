"""Takes a model's NumPy step, one at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from drosim.backends.protocol import Lane, check_continues, stride_for
from drosim.base.arrays import NOBODY, Arrays, Floats, Ints, find_sorted
from drosim.kernels.native import ieee_floats
from drosim.models.model import Moment, Network, Releases
from drosim.models.philox import kick_words
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity, Released, Stimulus


class ReferenceBatch:
    lanes = 1
    is_lazy = False
    counts_spikes = False

    def step(self, lane: int) -> int:
        return self._step

    def start(self, lanes: Sequence[Lane]) -> None:
        ((self._network, self._trial),) = lanes
        self.stride = stride_for(self._network, 5e7)
        self._step = 0
        self._state = self._network.model.at_rest(self._network)
        self._sent: dict[int, Releases] = {}  # by the step in which they were made

    @ieee_floats()
    def advance(self, stimuli: Mapping[int, Stimulus]) -> dict[int, Activity]:
        network = self._network
        stimulus = stimuli[0]
        spikes = {}
        check_continues(stimulus, self._step)
        released: list[Released] = []
        trace = np.empty((stimulus.steps, len(network.traced)), np.float32)
        for row in range(stimulus.steps):
            now = self._moment(stimulus, row)
            spikes[now.step], self._sent[now.step] = network.model.step(network, self._state, now)
            trace[row] = self._state["u"][network.traced]
            self._step += 1
            if network.physiology and self._step % network.delay == 0:
                sent = self._sent[now.step]
                is_graded = find_sorted(network.physiology.tables["graded"], sent.neuron)[1]
                neuron = sent.neuron[is_graded]
                amount = sent.amount[is_graded]
                released.append(Released(np.full_like(neuron, now.step), neuron, amount))
        return {0: Activity(*_flatten(spikes), trace, Released.joined(released))}

    def _moment(self, stimulus: Stimulus, row: int) -> Moment:
        network = self._network
        s = self._step
        d = np.zeros(network.size, np.float32)
        d[network.injected] = stimulus.current[row % len(stimulus.current), network.current_channel]
        if row == 0 or s % 4 == 0:
            self._words = kick_words(network.seed, self._trial, network.ids[network.driven], s)
        chance = stimulus.chance[row % len(stimulus.chance), network.drive_channel]
        kicked = np.zeros(network.size, bool)
        kicked[network.driven] = self._words[s % 4] < chance
        kicked[stimulus.kick_neuron[stimulus.kick_step == s]] = True
        arriving = self._sent.pop(s - network.delay, Releases(NOBODY, NOBODY))
        return Moment(
            self._trial, s, arriving, d, kicked, stimulus.silenced, stimulus.held, stimulus.is_noisy
        )

    def counts(self, lane: int) -> None:
        return None

    def read(self, lane: int, neurons: Ints) -> Arrays:
        return self._network.model.of_neurons(self._state, neurons)

    def factors(self, lane: int) -> Floats:
        return self._state["f"].copy()

    def in_flight(self, lane: int) -> Sequence[Ints]:
        steps, neurons = _flatten({step: sent.neuron for step, sent in self._sent.items()})
        return steps, neurons, np.concatenate([NOBODY, *(s.amount for s in self._sent.values())])

    def snapshot(self, lane: int) -> Snapshot:
        return Snapshot.of(self._network, self._trial, self._step, self._state, self.in_flight(0))

    def restore(self, network: Network, snapshot: Snapshot) -> None:
        snapshot.check_fits(network)
        self.start([Lane(network, snapshot.trial)])
        self._step = snapshot.step
        self._state = {name: values.copy() for name, values in snapshot.state.items()}
        for step in np.unique(snapshot.flight_step).tolist():
            then = snapshot.flight_step == step
            self._sent[step] = Releases(snapshot.flight_neuron[then], snapshot.flight_amount[then])


def _flatten(by_step: dict[int, Ints]) -> tuple[Ints, Ints]:
    steps = np.repeat(np.array(list(by_step), np.int32), [len(n) for n in by_step.values()])
    return steps, np.concatenate([NOBODY, *by_step.values()])
