"""The model in plain NumPy. The numbered steps are those of docs/reference/model.md."""

import numpy as np

from drosim.backends.philox import kick_words
from drosim.backends.protocol import Activity, Snapshot, check_continues, check_fits, stride_for
from drosim.base.arrays import Floats, Ints, Mask
from drosim.kernels.native import ieee_floats
from drosim.plan.network import Network
from drosim.plan.schedule import Stimulus

_NOBODY = np.empty(0, np.int32)


class ReferenceBackend:
    def __init__(self, network: Network) -> None:
        self.stride = stride_for(network, 5e7)
        self._network = network
        self._refractory = np.full(network.size, network.refractory, np.int32)
        self._refractory[network.driven] = 0
        self.start(0)

    @property
    def step(self) -> int:
        return self._step

    def start(self, trial: int) -> None:
        self._trial, self._step = trial, 0
        self._u = np.zeros(self._network.size, np.float32)
        self._g = np.zeros(self._network.size, np.float32)
        self._wake = np.zeros(self._network.size, np.int32)
        self._sent: dict[int, Ints] = {}  # by the step of the spike

    def advance(self, stimulus: Stimulus) -> Activity:
        check_continues(stimulus, self._step)
        spikes = {}
        trace = np.empty((stimulus.steps, len(self._network.traced)), np.float32)
        with ieee_floats():
            for row in range(stimulus.steps):
                spikes[self._step] = self._take_step(stimulus, row)
                trace[row] = self._u[self._network.traced]
                self._step += 1
        return Activity(*_flatten(spikes), trace)

    def _take_step(self, stimulus: Stimulus, row: int) -> Ints:
        network, k, s = self._network, self._network.constants, self._step
        d = np.zeros(network.size, np.float32)
        d[network.injected] = stimulus.current[row % len(stimulus.current), network.current_channel]

        free = s >= self._wake  # 1
        u = (k.a * self._u + k.b * self._g) + d  # 2
        g = k.c * self._g
        spiked = np.flatnonzero(free & (u > k.theta)).astype(np.int32)  # 3
        g += network.w * self._arriving(self._sent.pop(s - network.delay, _NOBODY))  # 4
        u[self._kicked(stimulus, row)] += k.kick  # 5
        np.copyto(self._u, u, where=free)
        np.copyto(self._g, g, where=free)

        self._u[spiked], self._g[spiked] = k.u_reset, 0  # 6
        self._wake[spiked] = s + self._refractory[spiked]
        self._sent[s] = spiked[~stimulus.silenced[spiked]]
        if (s + 1) % network.delay == 0:  # 7
            for values in (self._u, self._g):
                values[np.abs(values) < 2.0**-20] = 0
        return spiked

    def _arriving(self, senders: Ints) -> Floats:
        """f32(S): each neuron's exact input from these spikes, rounded once."""
        wiring = self._network.wiring
        first = wiring.row_start[senders]
        degree = wiring.row_start[senders + 1] - first
        edges = np.arange(degree.sum()) + np.repeat(first - (np.cumsum(degree) - degree), degree)
        values = wiring.weights[edges] * np.repeat(wiring.sign[senders].astype(np.int64), degree)
        total = np.zeros(self._network.size, np.int64)
        np.add.at(total, wiring.targets[edges], values)
        return total.astype(np.float32) * np.float32(wiring.unit)

    def _kicked(self, stimulus: Stimulus, row: int) -> Mask:
        network, s = self._network, self._step
        if row == 0 or s % 4 == 0:
            self._words = kick_words(network.seed, self._trial, network.ids[network.driven], s)
        chance = stimulus.chance[row % len(stimulus.chance), network.drive_channel]
        kicked = np.zeros(network.size, bool)
        kicked[network.driven] = self._words[s % 4] < chance
        kicked[stimulus.kick_neuron[stimulus.kick_step == s]] = True
        return kicked

    def read(self, neurons: Ints) -> tuple[Floats, Floats]:
        return self._u[neurons], self._g[neurons]

    def snapshot(self) -> Snapshot:
        in_flight = _flatten(self._sent)
        return Snapshot.of(self._trial, self._step, self._u, self._g, self._wake, in_flight)

    def restore(self, snapshot: Snapshot) -> None:
        check_fits(snapshot, self._network)
        self._trial, self._step = snapshot.trial, snapshot.step
        self._u, self._g, self._wake = snapshot.u.copy(), snapshot.g.copy(), snapshot.wake.copy()
        self._sent = {
            step: snapshot.flight_neuron[snapshot.flight_step == step]
            for step in np.unique(snapshot.flight_step).tolist()
        }


def _flatten(by_step: dict[int, Ints]) -> tuple[Ints, Ints]:
    steps = np.repeat(np.array(list(by_step), np.int32), [len(n) for n in by_step.values()])
    return steps, np.concatenate([_NOBODY, *by_step.values()])
