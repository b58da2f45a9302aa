"""The vectorised, threaded C++ engine in kernels/cpu."""

from dataclasses import dataclass

import numpy as np

from drosim import _core
from drosim.backends.protocol import Activity, Snapshot, check_continues, check_fits, stride_for
from drosim.base.arrays import Floats, Ints
from drosim.plan.network import Network
from drosim.plan.schedule import Stimulus

# With more input than this in the average neuron, too many would overflow a 16-bit sum and be
# stepped singly. The engine proves each sum safe by itself, so this is only about speed.
_NARROW_MEAN_INPUT = 4096


@dataclass(frozen=True)
class CpuSettings:
    """These change the speed and never the result."""

    instruction_set: str
    threads: int = 1
    wide_sums: bool | None = None  # None: by the weights
    team_work: int = 200_000  # neuron-steps in a window from which threads share it


class CpuBackend:
    def __init__(self, network: Network, settings: CpuSettings) -> None:
        self.stride = stride_for(network, 6e8)
        self._network = network
        self._trial = 0
        wide_sums = settings.wide_sums
        if wide_sums is None:
            wide_sums = network.wiring.total_weight > _NARROW_MEAN_INPUT * network.size
        self._engine = _core.Engine(
            network, settings.instruction_set, settings.threads, wide_sums, settings.team_work
        )

    def start(self, trial: int) -> None:
        self._trial = trial
        self._engine.start(trial)

    def advance(self, stimulus: Stimulus) -> Activity:
        check_continues(stimulus, self._engine.step)
        trace = np.empty((stimulus.steps, len(self._network.traced)), np.float32)
        spikes = self._engine.advance(
            stimulus.steps,
            stimulus.chance,
            stimulus.current,
            stimulus.kick_step,
            stimulus.kick_neuron,
            stimulus.silenced.view(np.uint8),
            trace,
        )
        return Activity(*spikes, trace)

    def read(self, neurons: Ints) -> tuple[Floats, Floats]:
        return self._state_of(neurons)[:2]

    def snapshot(self) -> Snapshot:
        state = self._state_of(np.arange(self._network.size, dtype=np.int32))
        return Snapshot.of(self._trial, self._engine.step, *state, self._engine.in_flight())

    def restore(self, snapshot: Snapshot) -> None:
        check_fits(snapshot, self._network)
        u, g, wake = snapshot.u, snapshot.g, snapshot.wake
        stirred = np.flatnonzero(u.view(np.int32) | g.view(np.int32) | wake).astype(np.int32)
        self._trial = snapshot.trial
        self._engine.restore(
            snapshot.trial,
            snapshot.step,
            stirred,
            u[stirred],
            g[stirred],
            wake[stirred],
            snapshot.flight_step,
            snapshot.flight_neuron,
        )

    def _state_of(self, neurons: Ints) -> tuple[Floats, Floats, Ints]:
        u, g = np.empty(len(neurons), np.float32), np.empty(len(neurons), np.float32)
        wake = np.empty(len(neurons), np.int32)
        self._engine.read(neurons, u, g, wake)
        return u, g, wake
