"""The C++ kernel in kernels/cpu."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from drosim import _core
from drosim.backends.protocol import Lane, check_continues, stride_for
from drosim.backends.settings import CpuSettings
from drosim.base.arrays import Arrays, Floats, Ints
from drosim.base.cancelling import stop_if_cancelled
from drosim.models.model import Network
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity, Released, Stimulus

# With more input than this in the average neuron, too many would overflow a 16-bit sum and be
# stepped singly. The kernel proves each sum safe by itself, so this is only about speed.
_NARROW_MEAN_INPUT = 4096
_CELL = np.dtype(
    [
        (name, "i4" if name in ("wake", "echo") else "f4")
        for name in ("u", "g", "wake", "h", "z", "p", "echo")
    ]
)  # CellState in network.hpp
_LEARNING = ("e", "f", "fired", "sent")  # these arrays stay ours, and the kernel changes them


class CpuBatch:
    lanes = 1
    counts_spikes = False

    def __init__(self, settings: CpuSettings) -> None:
        self._settings = settings
        self._made_for: tuple[int, bool, bool] | None = None
        self._prepared: Network | None = None

    @property
    def is_lazy(self) -> bool:
        return self._kernel.is_lazy

    def step(self, lane: int) -> int:
        return self._kernel.step

    def start(self, lanes: Sequence[Lane]) -> None:
        ((network, self._trial),) = lanes
        if network is not self._prepared:
            self._prepare(network)
        for name, values in self._learning.items():
            values[:] = (
                network.physiology.first_factors if name == "f" and network.physiology else 0
            )
        self._kernel.start(self._trial)

    def advance(self, stimuli: Mapping[int, Stimulus]) -> dict[int, Activity]:
        stimulus = stimuli[0]
        check_continues(stimulus, self._kernel.step)
        trace = np.empty((stimulus.steps, len(self._network.traced)), np.float32)
        advance = functools.partial(
            self._kernel.advance,
            stimulus.first_step,
            stimulus.steps,
            stimulus.chance,
            stimulus.current,
            stimulus.kick_step,
            stimulus.kick_neuron,
            stimulus.silenced.view(np.uint8),
            stimulus.held,
            stimulus.is_noisy,
            trace,
        )
        while not (spikes := advance()):
            stop_if_cancelled()
        return {0: Activity(*spikes[:2], trace, Released(*spikes[2:]))}

    def counts(self, lane: int) -> None:
        return None

    def read(self, lane: int, neurons: Ints) -> Arrays:
        stop_if_cancelled()
        while not self._kernel.catch_up():
            stop_if_cancelled()
        cells = np.empty(len(neurons), _CELL)
        self._kernel.read(neurons, _words(cells))
        state = self._network.model.state
        return {
            a.name: self._learning[a.name][neurons] if a.name in _LEARNING else cells[a.name].copy()
            for a in state
            if not a.first
        }

    def factors(self, lane: int) -> Floats:
        return self._learning["f"].copy()

    def in_flight(self, lane: int) -> Sequence[Ints]:
        return self._kernel.in_flight()

    def snapshot(self, lane: int) -> Snapshot:
        state = self.read(lane, np.arange(self._network.size, dtype=np.int32)) | self._learning
        return Snapshot.of(self._network, self._trial, self.step(0), state, self.in_flight(lane))

    def restore(self, network: Network, snapshot: Snapshot) -> None:
        snapshot.check_fits(network)
        self.start([Lane(network, snapshot.trial)])
        cells = np.zeros(network.size, _CELL)
        for name, values in snapshot.state.items():
            (self._learning[name] if name in _LEARNING else cells[name])[:] = values
        stirred = np.flatnonzero(functools.reduce(np.bitwise_or, _words(cells).T)).astype(np.int32)
        in_flight = snapshot.flight_step, snapshot.flight_neuron, snapshot.flight_amount
        self._kernel.restore(
            snapshot.trial, snapshot.step, stirred, _words(cells[stirred]), *in_flight
        )

    def _prepare(self, network: Network) -> None:
        self._prepared = None
        wiring = network.wiring
        settings = self._settings
        is_heavy = wiring.total_weight > _NARROW_MEAN_INPUT * network.size
        has_physiology = network.physiology is not None
        wants_wide = is_heavy if settings.wide_sums is None else settings.wide_sums
        is_wide = has_physiology or wiring.unit != 1 or wants_wide
        if self._made_for != (network.size, has_physiology, is_wide):
            self._kernel = _core.Kernel(
                network.size, has_physiology, replace(settings, wide_sums=is_wide)
            )
            self._made_for = network.size, has_physiology, is_wide
        self._learning: Arrays = network.model.at_rest(network, _LEARNING)
        may_be_lazy = settings.awake_share > 0 and network.model.shortcuts.lazy_stepping
        self._kernel.prepare(network, self._learning, may_be_lazy)
        self._prepared = self._network = network
        self.stride = stride_for(network, 1.2e9)


def _words(cells: NDArray[np.void]) -> Ints:
    return cells.view(np.int32).reshape(len(cells), _CELL.itemsize // 4)
