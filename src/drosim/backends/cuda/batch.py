"""Steps several trials or conditions of one network side by side on a GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drosim.backends.cuda.device import Device, GpuMemoryError, Memory
from drosim.backends.cuda.layout import JOB, LANE, MAX_WINDOW_STEPS
from drosim.backends.cuda.sizes import Sizes, network_arrays
from drosim.backends.protocol import Activity, Snapshot, check_continues, check_fits, stride_for
from drosim.backends.settings import CudaSettings
from drosim.base.arrays import Floats, Ints, Mask
from drosim.plan.network import Network
from drosim.plan.schedule import Stimulus

_STATE = ("u", "g", "wake")
# The rest is for the stimulus, the driver and other programs.
_MEMORY_SHARE = 0.8


def check_room(device: Device, network: Network, settings: CudaSettings) -> int:
    """The lanes that are likely to fit. It raises if not even one does."""
    shared = 8 * len(network.wiring.targets) + 33 * network.size
    each, free = sum(Sizes(network, settings).lane_bytes().values()), device.free_memory()
    if shared + each > free:
        raise GpuMemoryError(
            f"One trial needs {(shared + each) / 1e6:,.0f} MB of GPU memory, and {device.name} has "
            f"{free / 1e6:,.0f} MB free.\nClose other programs on it, or use --backend cpu."
        )
    return max(1, int(_MEMORY_SHARE * free - shared) // each)


def largest_batch(
    device: Device, network: Network, settings: CudaSettings, most: int
) -> "CudaBatch":
    lanes = min(most, check_room(device, network, settings))
    while lanes > 1:
        try:
            return CudaBatch(device, network, settings, lanes)
        except GpuMemoryError:  # another program may have taken some meanwhile
            lanes //= 2
    return CudaBatch(device, network, settings, 1)


class CudaBatch:
    """kernels/cuda/job.cuh describes the arrays and the four kernels."""

    def __init__(
        self, device: Device, network: Network, settings: CudaSettings, lanes: int
    ) -> None:
        sizes = Sizes(network, settings)
        self.lanes = lanes
        self.stride = stride_for(network, 2e10 / max(lanes, 4))
        self._device = device
        self._network = network
        self._job = sizes.job()
        self._memory: dict[str, Memory] = {}
        for name, size in sizes.lane_bytes().items():
            self._make_room(name, lanes * size)
        for name, values in network_arrays(network).items():
            self._upload(name, values)
        self._job_memory = device.allocate(JOB.itemsize)
        window = sizes.window(lanes)
        self._replays = [
            (count, device.record(window * count, self._job_memory))
            for count in (settings.graph_windows, 1)
        ]
        self.start([0])

    def start(self, trials: Sequence[int]) -> None:
        self._trials, self.step = list(trials), 0
        self._silenced: NDArray[Any] | None = None
        for name in (*_STATE, "kicks", "input", "sent_count"):
            self._memory[name].zero()

    def advance(self, stimulus: Stimulus, also_silenced: Sequence[Ints] = ()) -> list[Activity]:
        check_continues(stimulus, self.step)
        self._upload_stimulus(stimulus)
        self._upload_silenced(stimulus.silenced, also_silenced)
        used, stop = len(self._trials), self.step + stimulus.steps
        clocks = np.zeros(self.lanes, LANE)
        clocks["trial"][:used] = self._trials
        clocks["step"] = stop  # so a spare lane has nothing to do
        clocks["step"][:used] = self.step
        logs: list[list[Ints]] = [[np.empty(0, np.int32)] for _ in self._trials]
        # A lane whose log fills waits. This drains the logs and goes on until all have finished.
        while (earliest := int(clocks["step"].min())) < stop:
            clocks["logged"] = 0
            self._memory["lanes"].upload(clocks)
            self._queue_windows(earliest, stop)
            self._memory["lanes"].download(clocks)
            for lane, log in enumerate(logs):
                first = lane * int(self._job["log_capacity"])
                log.append(self._download("log", np.int32, clocks["logged"][lane], first))
        steps = np.arange(self.step, stop, dtype=np.int32)
        counts = self._download("spikes_in_step", np.int32, (used, len(steps)))
        traces = self._download("trace", np.float32, (used, len(steps), len(self._network.traced)))
        self.step = stop
        return [
            Activity(np.repeat(steps, count), np.concatenate(log), trace)
            for count, log, trace in zip(counts, logs, traces, strict=True)
        ]

    def read(self, lane: int, neurons: Ints) -> tuple[Floats, Floats]:
        u, g = (self._of_lane(name, np.float32, lane) for name in "ug")
        return u[neurons], g[neurons]

    def snapshot(self, lane: int) -> Snapshot:
        size, delay = self._network.size, self._network.delay
        counts = self._download("sent_count", np.int32, delay, lane * delay)
        steps = np.arange(max(0, self.step - delay), self.step, dtype=np.int32)
        rows = [
            self._download("sent", np.int32, counts[row], (lane * delay + row) * size)
            for row in (steps % delay).tolist()
        ]
        step = np.repeat(steps, counts[steps % delay])
        neuron = np.concatenate([np.empty(0, np.int32), *rows])
        return Snapshot.of(
            self._trials[lane],
            self.step,
            self._of_lane("u", np.float32, lane),
            self._of_lane("g", np.float32, lane),
            self._of_lane("wake", np.int32, lane),
            (step[neuron >= 0], neuron[neuron >= 0]),
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from it in the first lane, with the others spare."""
        check_fits(snapshot, self._network)
        self.start([snapshot.trial])
        self.step = snapshot.step
        for name in _STATE:
            self._memory[name].upload(np.ascontiguousarray(getattr(snapshot, name)))
        rows = snapshot.flight_step % self._network.delay
        for row in np.unique(rows).tolist():
            senders = snapshot.flight_neuron[rows == row]
            self._memory["sent"].upload(senders, 4 * row * self._network.size)
            self._memory["sent_count"].upload(np.array([len(senders)], np.int32), 4 * row)

    def _upload_stimulus(self, stimulus: Stimulus) -> None:
        for name in ("chance", "current"):
            table = getattr(stimulus, name)
            self._upload(name, table)
            self._job[f"{name}_stride"] = table.shape[1] if len(table) > 1 else 0
        bounds = stimulus.first_step + np.arange(stimulus.steps + 1)
        self._upload("kick_start", np.searchsorted(stimulus.kick_step, bounds).astype(np.int64))
        self._upload("kick_neuron", stimulus.kick_neuron)
        self._make_room("spikes_in_step", 4 * self.lanes * stimulus.steps)
        self._make_room("trace", 4 * self.lanes * stimulus.steps * len(self._network.traced))
        self._job["first_step"], self._job["steps"] = stimulus.first_step, stimulus.steps
        self._job_memory.upload(self._job)

    def _upload_silenced(self, in_all: Mask, in_each: Sequence[Ints]) -> None:
        silenced = np.tile(in_all, (len(self._trials), 1))
        for lane, neurons in enumerate(in_each):
            silenced[lane, neurons] = True
        if self._silenced is None or not np.array_equal(silenced, self._silenced):
            self._memory["silenced"].upload(silenced)
            self._silenced = silenced

    def _queue_windows(self, first: int, stop: int) -> None:
        delay = self._network.delay
        cuts = np.unique([first, *range(first - first % delay + delay, stop, delay), stop])
        windows = int((-(-np.diff(cuts) // MAX_WINDOW_STEPS)).sum())
        for count, replay in self._replays:
            times, windows = divmod(windows, count)
            for _ in range(times):
                replay()

    def _make_room(self, name: str, size: int) -> None:
        if name not in self._memory or self._memory[name].size < size:
            self._memory.pop(name, None)
            self._memory[name] = self._device.allocate(size)
            self._job[name] = self._memory[name].address

    def _upload(self, name: str, values: NDArray[Any]) -> None:
        self._make_room(name, values.nbytes)
        self._memory[name].upload(np.ascontiguousarray(values))

    def _download(self, name: str, dtype: DTypeLike, shape: Any, first: int = 0) -> NDArray[Any]:
        values = np.empty(shape, dtype)
        self._memory[name].download(values, first * values.itemsize)
        return values

    def _of_lane(self, name: str, dtype: DTypeLike, lane: int) -> NDArray[Any]:
        return self._download(name, dtype, self._network.size, lane * self._network.size)


class CudaBackend:
    """A batch of one, as a `Backend`."""

    def __init__(self, device: Device, network: Network, settings: CudaSettings) -> None:
        self._batch = largest_batch(device, network, settings, 1)
        self.stride = self._batch.stride

    @property
    def step(self) -> int:
        return self._batch.step

    def start(self, trial: int) -> None:
        self._batch.start([trial])

    def advance(self, stimulus: Stimulus) -> Activity:
        return self._batch.advance(stimulus)[0]

    def read(self, neurons: Ints) -> tuple[Floats, Floats]:
        return self._batch.read(0, neurons)

    def snapshot(self) -> Snapshot:
        return self._batch.snapshot(0)

    def restore(self, snapshot: Snapshot) -> None:
        self._batch.restore(snapshot)
