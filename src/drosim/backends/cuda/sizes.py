"""The arrays, memory and launches that a network takes on a GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.backends.cuda.device import Launch
from drosim.backends.cuda.layout import CLOCK, JOB, MAX_WINDOW_STEPS
from drosim.backends.settings import CudaSettings
from drosim.base.arrays import Arrays, Ints
from drosim.models.model import Network
from drosim.models.wiring import Wiring

_COUNTED = {
    "graded": "graded",
    "coupled": "coupled",
    "sender": "senders",
    "target": "targets",
    "edge": "edges",
}


def needs_wide_sums(network: Network) -> bool:
    """Returns whether a sum of inputs may need 64 bits.

    An edge carries one spike a step at most, so no sum exceeds the total weight.
    """
    return network.wiring.total_weight >= 2**31 or network.physiology is not None


_KEEPS_REFRACTORY = 1 << 30  # as in job.cuh


def graph_arrays(wiring: Wiring) -> Arrays:
    # The kernels check nothing, so that a bad edge would write anywhere on the device.
    starts = wiring.row_start
    if starts[0] < 0 or starts[-1] > len(wiring.targets) or (np.diff(starts) < 0).any():
        raise IndexError("a row lies outside the edge list")
    if len(wiring.targets) and wiring.targets.view(np.uint32).max() >= len(wiring.ids):
        raise IndexError("an edge has no target")
    return {name: getattr(wiring, name) for name in ("ids", "row_start", "targets")}


def network_arrays(network: Network) -> Arrays:
    def by_neuron(neurons: Ints, values: NDArray[Any]) -> Ints:
        spread = np.full(network.size, -1, np.int32)
        spread[neurons] = values
        return spread

    drive_channel = by_neuron(network.driven, network.drive_channel)
    drive_channel[network.keeping_refractory] |= _KEEPS_REFRACTORY
    return {
        "w": network.w,
        "drive_channel": drive_channel,
        "current_channel": by_neuron(network.injected, network.current_channel),
        "trace_column": by_neuron(network.traced, np.arange(len(network.traced))),
        **_physiology_arrays(network),
    }


def _physiology_arrays(network: Network) -> Arrays:
    tables = dict(network.physiology.tables) if network.physiology else {}
    renamed = {"targets": "plastic_targets"}
    return {
        renamed.get(name, name): values
        for name, values in tables.items()
        if name not in ("restless", "edges_by_target")
    }


class Sizes:
    def __init__(self, network: Network, settings: CudaSettings, is_wide: bool = False) -> None:
        """`is_wide` says that another lane needs 64-bit sums."""
        self._network = network
        self._settings = settings
        self._window_steps = min(network.delay, MAX_WINDOW_STEPS)
        self._update_blocks = max(1, -(-network.size // settings.update_threads))
        self._sum_bits = 64 if is_wide or needs_wide_sums(network) else 32
        self.log_capacity = (self._window_steps + settings.spare_log_steps) * network.size

    def lane_bytes(self) -> dict[str, int]:
        size = self._network.size
        delay = self._network.delay
        state = self._network.model.at_rest(self._network)
        own = _physiology_arrays(self._network)
        scratch = (
            {}
            if not own
            else {
                "held": size,
                "amounts": 4 * delay * size,
                "gaps": own["coupled"].nbytes,
                "dopamine": 4 * len(own["plastic_targets"]),
            }
        )
        return {
            **{name: values.nbytes for name, values in own.items()},
            **scratch,
            "clock": CLOCK.itemsize,
            **{name: values.nbytes for name, values in state.items()},
            **dict.fromkeys(("w", "drive_channel", "current_channel", "trace_column"), 4 * size),
            **dict.fromkeys(("kicks", "spiked", "counts"), 4 * size),
            "silenced": size,
            "input": self._sum_bits // 8 * self._window_steps * size,
            "in_flight": 4 * delay * size,
            "sent_count": 4 * delay,
            "places": 4 * (self._window_steps * self._update_blocks + 1),
            "log": 4 * self.log_capacity,
        }

    def job(self) -> NDArray[Any]:
        """Returns a lane's job, but for the addresses, the trial and the stimulus."""
        network = self._network
        job = np.zeros((), JOB)
        for name in ("a", "b", "c", "theta", "u_reset", "kick"):
            job[name] = getattr(network.constants, name)
        for name in ("seed", "delay", "refractory"):
            job[name] = getattr(network, name)
        job["neurons"] = network.size
        job["traced"] = len(network.traced)
        job["unit"] = network.wiring.unit
        job["long_row"] = self._settings.long_row
        job["window_steps"] = self._window_steps
        job["update_blocks"] = self._update_blocks
        job["log_capacity"] = self.log_capacity
        if network.physiology:
            for name, table in _COUNTED.items():
                job[f"{name}_count"] = len(network.physiology.tables[table])
        return job

    def window(self, lanes: int, couples: bool, learns: bool) -> tuple[Launch, ...]:
        settings = self._settings
        by_neuron = (self._update_blocks, 1, lanes)
        by_step = (min(settings.deliver_blocks, self._update_blocks), self._window_steps, lanes)
        kind = "_cells" if self._network.physiology else self._sum_bits
        learning = ("learn_cells", "learn_edges") if learns else ()
        return (
            Launch(f"deliver{kind}", by_step, settings.deliver_threads),
            *([Launch("couple", (1, 1, lanes), settings.update_threads)] if couples else []),
            Launch(f"update{kind}", by_neuron, settings.update_threads),
            Launch("reserve", (1, 1, lanes), settings.reserve_threads),
            *(Launch(name, by_neuron, settings.update_threads) for name in ("emit", *learning)),
        )
