"""Steps several trials or conditions of one graph side by side on a GPU."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drosim.backends.cuda.device import Device, GpuMemoryError, Launch
from drosim.backends.cuda.lane_arrays import LaneArrays
from drosim.backends.cuda.layout import CLOCK, JOB, MAX_WINDOW_STEPS
from drosim.backends.cuda.sizes import Sizes, graph_arrays, needs_wide_sums, network_arrays
from drosim.backends.protocol import Lane, check_continues, stride_for
from drosim.backends.settings import CudaSettings
from drosim.base.arrays import NOBODY, Arrays, Floats, Ints, Longs, marking
from drosim.models.model import Network
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity, Released, Stimulus
from drosim.models.wiring import Wiring

# The rest is for the stimulus, the driver and other programs.
_MEMORY_SHARE = 0.8
_OF_A_WIRING = ("weights", "sign")
_RELEASES_IN_A_STIMULUS = 2**21


def check_room(device: Device, network: Network, settings: CudaSettings) -> int:
    """Returns the lanes that are likely to fit. It raises if not even one does."""
    shared = 8 * len(network.wiring.targets) + 17 * network.size
    each = sum(Sizes(network, settings).lane_bytes().values())
    free = device.free_memory()
    if shared + each > free:
        raise GpuMemoryError(
            f"One trial needs {(shared + each) / 1e6:,.0f} MB of GPU memory, and {device.name} has "
            f"{free / 1e6:,.0f} MB free.\nClose other programs on it, or use --backend cpu."
        )
    if network.wiring.synapses is not None:  # with pathways, each lane may have its own weights
        each += network.wiring.weights.nbytes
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
    """A batch of trials on a GPU.

    kernels/cuda/job.cuh describes the arrays and the four kernels.
    """

    is_lazy = False
    counts_spikes = True

    def __init__(
        self, device: Device, example: Network, settings: CudaSettings, lanes: int
    ) -> None:
        """It takes the memory that so many lanes of the `example` need."""
        self.lanes = lanes
        self._device = device
        self._settings = settings
        self._arrays = LaneArrays(device, lanes)
        self._jobs = np.zeros(lanes, JOB)
        self._clocks = np.zeros(lanes, CLOCK)
        self._job_memory = device.allocate(self._jobs.nbytes)
        self._wirings: list[Wiring] = []
        self._lanes_in_use = self._size = 0
        self._downloaded: Arrays = {}  # of all lanes, since the last step
        self._window: tuple[Launch, ...] = ()
        self.start([Lane(example, 0)])

    def step(self, lane: int) -> int:
        return int(self._clocks["step"][lane])

    def start(self, lanes: Sequence[Lane]) -> None:
        self._networks = [lane.network for lane in lanes]
        first = self._networks[0]
        if len({(id(n.wiring.targets), n.model.version) for n in self._networks}) > 1:
            raise ValueError("lanes must share a graph and a model")
        self._share_wirings(list(dict.fromkeys(network.wiring for network in self._networks)))
        is_wide = any(map(needs_wide_sums, self._networks))
        sizes = {n: Sizes(n, self._settings, is_wide) for n in dict.fromkeys(self._networks)}
        largest = sizes[max(self._networks, key=lambda network: network.delay)]
        for each in sizes.values():
            for name, size in each.lane_bytes().items():
                self._arrays.make_room(name, size)
        cells = [network.physiology for network in self._networks if network.physiology]
        couples = any(len(p.tables["links"]) for p in cells)
        learns = any(p.is_plastic for p in cells)
        self._record_windows(largest.window(self.lanes, couples, learns))
        self.stride = min(_stride_of(network, self.lanes) for network in sizes)
        self._jobs[:] = largest.job()  # so that a spare lane is sound too
        for lane, (network, trial) in enumerate(lanes):
            self._jobs[lane] = sizes[network].job()
            self._jobs["trial"][lane] = trial
        if (len(self._networks), first.size) != (self._lanes_in_use, self._size):
            self._arrays.forget()
        self._lanes_in_use = len(self._networks)
        self._size = first.size
        self._downloaded = {}
        self._arrays.upload_changed("network", dict(enumerate(self._networks)), network_arrays)
        self._clocks[:] = 0
        for name in (
            *(array.name for array in first.model.state),
            "kicks",
            "counts",
            "input",
            "sent_count",
        ):
            self._arrays.zero(name)
        if cells:
            self._arrays.upload_lanes("f", {at: p.first_factors for at, p in enumerate(cells)})
            self._arrays.zero("amounts")

    def advance(self, stimuli: Mapping[int, Stimulus]) -> dict[int, Activity]:
        for lane, stimulus in stimuli.items():
            check_continues(stimulus, self.step(lane))
        self._upload_stimuli(stimuli)
        stops = self._jobs["first_step"] + self._jobs["steps"]
        clocks = self._clocks.copy()
        logs = {lane: [NOBODY] for lane in stimuli}
        # A lane whose log fills waits. This drains the logs and goes on until all have finished.
        while (clocks["step"] < stops).any():
            clocks["logged"] = 0
            self._arrays.upload(0, "clock", clocks)
            self._queue_windows(clocks["step"], stops)
            clocks = self._arrays.download(0, "clock", CLOCK, self.lanes)
            drained = self._download("log", np.int32, clocks["logged"].max())
            for lane, log in logs.items():
                log.append(drained[lane, : clocks["logged"][lane]])
        done = self._activities(stimuli, logs)
        self._clocks = clocks
        self._downloaded = {}
        return done

    def counts(self, lane: int) -> Ints:
        return self._of_lane(lane, "counts", np.int32, self._networks[lane].size)

    def read(self, lane: int, neurons: Ints) -> Arrays:
        return self._networks[lane].model.of_neurons(self._state(lane), neurons)

    def factors(self, lane: int) -> Floats:
        return self._of_lane(lane, "f", np.float32, self._jobs["edge_count"][lane])

    def in_flight(self, lane: int) -> Sequence[Ints]:
        network = self._networks[lane]
        now = self.step(lane)
        counts = self._arrays.download(lane, "sent_count", np.int32, network.delay)
        steps = np.arange(max(0, now - network.delay), now, dtype=np.int32)
        parts = [np.empty((3, 0), np.int32)]
        download = self._arrays.download
        for step in steps.tolist():
            row = step % network.delay
            senders = download(lane, "in_flight", np.int32, counts[row], row * network.size)
            senders = senders[senders >= 0]
            amounts = np.ones(network.size, np.int32)
            if network.physiology:
                amounts = download(lane, "amounts", np.int32, network.size, row * network.size)
                if row == network.delay - 1:
                    senders = np.append(senders, network.physiology.tables["graded"])
            senders = senders[amounts[senders] > 0]
            parts.append(np.array([np.full_like(senders, step), senders, amounts[senders]]))
        return list(np.hstack(parts))

    def snapshot(self, lane: int) -> Snapshot:
        network = self._networks[lane]
        trial = int(self._jobs["trial"][lane])
        return Snapshot.of(network, trial, self.step(lane), self._state(lane), self.in_flight(lane))

    def restore(self, network: Network, snapshot: Snapshot) -> None:
        snapshot.check_fits(network)
        self.start([Lane(network, snapshot.trial)])
        self._clocks["step"][0] = snapshot.step
        for name, values in snapshot.state.items():
            self._arrays.upload(0, name, values)
        rows = snapshot.flight_step % network.delay
        for row in np.unique(rows).tolist():
            senders = snapshot.flight_neuron[rows == row]
            if network.physiology:
                amounts = np.zeros(network.size, np.int32)
                amounts[senders] = snapshot.flight_amount[rows == row]
                self._arrays.upload(0, "amounts", amounts, row * network.size)
                senders = np.setdiff1d(senders, network.physiology.tables["graded"])
            self._arrays.upload(0, "in_flight", senders, row * network.size)
            self._arrays.upload(0, "sent_count", np.array([len(senders)], np.int32), row)

    def _state(self, lane: int) -> Arrays:
        network = self._networks[lane]
        shapes = network.model.at_rest(network).items()
        return {name: self._of_lane(lane, name, like.dtype, len(like)) for name, like in shapes}

    def _download(self, name: str, dtype: DTypeLike, count: int) -> NDArray[Any]:
        return self._arrays.download_lanes(name, dtype, self._lanes_in_use, int(count))

    def _of_lane(self, lane: int, name: str, dtype: DTypeLike, count: int) -> NDArray[Any]:
        """Callers ask for each lane in turn, and every copy waits for the device."""
        if name not in self._downloaded or self._downloaded[name].shape[1] < count:
            self._downloaded[name] = self._download(name, dtype, count)
        return self._downloaded[name][lane, :count].copy()

    def _share_wirings(self, wirings: list[Wiring]) -> None:
        """Gives each lane its wiring.

        Lanes may differ in their weights and signs, as the proposals of a fit do.
        """
        if wirings == self._wirings:
            return
        before = self._wirings
        self._wirings = []
        if not before or before[0].targets is not wirings[0].targets:
            for name, values in graph_arrays(wirings[0]).items():
                self._arrays.share(name, values)
        for name in _OF_A_WIRING:
            arrays = [getattr(wiring, name) for wiring in wirings]
            self._arrays.share(name, np.stack(arrays) if arrays[1:] else arrays[0])
        self._wirings = wirings

    def _activities(
        self, stimuli: Mapping[int, Stimulus], logs: Mapping[int, list[Ints]]
    ) -> dict[int, Activity]:
        jobs = self._jobs
        delays = self._delays_ended()
        done = {}
        counts = self._download("spikes_in_step", np.int32, jobs["steps"].max())
        traces = self._download("trace", np.float32, (jobs["steps"] * jobs["traced"]).max())
        amounts = self._download("released", np.int32, (delays * jobs["graded_count"]).max())
        for lane, stimulus in stimuli.items():
            network = self._networks[lane]
            first = stimulus.first_step
            steps = stimulus.steps
            step = np.repeat(first + np.arange(steps, dtype=np.int32), counts[lane, :steps])
            trace = traces[lane, : steps * len(network.traced)].reshape(steps, len(network.traced))
            graded = network.physiology.tables["graded"] if network.physiology else NOBODY
            table = amounts[lane, : delays[lane] * len(graded)].reshape(delays[lane], len(graded))
            row, column = np.nonzero(table)
            when = ((first // network.delay + row + 1) * network.delay - 1).astype(np.int32)
            released = Released(when, graded[column], table[row, column])
            done[lane] = Activity(step, np.concatenate(logs[lane]), trace, released)
        return done

    def _delays_ended(self) -> Longs:
        """Returns the delays that each lane has completed within its stimulus."""
        first, steps, delay = (self._jobs[name] for name in ("first_step", "steps", "delay"))
        ended: Longs = ((first + steps) // delay - first // delay).astype(np.int64)
        return ended

    def _upload_stimuli(self, stimuli: Mapping[int, Stimulus]) -> None:
        jobs = self._jobs
        arrays = self._arrays
        jobs["first_step"] = self._clocks["step"]
        jobs["steps"] = 0
        for lane, stimulus in stimuli.items():
            jobs["steps"][lane] = stimulus.steps
            for name, table in (("chance", stimulus.chance), ("current", stimulus.current)):
                jobs[f"{name}_stride"][lane] = table.shape[1] if len(table) > 1 else 0
            jobs["is_noisy"][lane] = stimulus.is_noisy
        silenced = {lane: stimulus.silenced for lane, stimulus in stimuli.items()}
        arrays.upload_changed("silenced", silenced, lambda mask: {"silenced": mask})
        if (network := self._networks[0]).physiology:
            held = {lane: stimulus.held for lane, stimulus in stimuli.items()}
            arrays.upload_changed("held", held, functools.partial(_held_array, network.size))
        arrays.make_room("released", 4 * int((self._delays_ended() * jobs["graded_count"]).max()))
        arrays.make_room("spikes_in_step", 4 * int(jobs["steps"].max()))
        arrays.make_room("trace", 4 * int((jobs["steps"] * jobs["traced"]).max()))
        for name in (addresses := arrays.addresses()).keys() & set(JOB.names or ()):
            jobs[name] = addresses[name]
        for lane, network in enumerate(self._networks):
            for name in _OF_A_WIRING:
                offset = self._wirings.index(network.wiring) * getattr(network.wiring, name).nbytes
                jobs[name][lane] += np.uint64(offset)
        for place, array in enumerate(self._networks[0].model.state):
            jobs["state"][:, place] = addresses[array.name]
        tables = {lane: _stimulus_arrays(stimulus) for lane, stimulus in stimuli.items()}
        for (lane, name), address in arrays.upload_together(tables).items():
            jobs[name][lane] = address
        self._job_memory.upload(jobs)

    def _record_windows(self, window: tuple[Launch, ...]) -> None:
        if window != self._window:
            self._replays = [
                (count, self._device.record(window * count, self._job_memory))
                for count in (self._settings.graph_windows, 1)
            ]
            self._window = window

    def _queue_windows(self, firsts: Ints, stops: Ints) -> None:
        stretches = set(
            zip(firsts.tolist(), stops.tolist(), self._jobs["delay"].tolist(), strict=True)
        )
        windows = max(itertools.starmap(_count_windows, stretches))
        for count, replay in self._replays:
            times, windows = divmod(windows, count)
            for _ in range(times):
                replay()


def _stride_of(network: Network, lanes: int) -> int:
    graded = len(network.physiology.tables["graded"]) if network.physiology else 0
    delays = max(1, _RELEASES_IN_A_STIMULUS // max(graded, 1))
    return min(stride_for(network, 2e10 / max(lanes, 4)), delays * network.delay)


def _held_array(size: int, held: Ints) -> Arrays:
    return {"held": marking(size, held)}


def _count_windows(first: int, stop: int, delay: int) -> int:
    cuts = np.unique([first, *range(first - first % delay + delay, stop, delay), stop])
    return int((-(-np.diff(cuts) // MAX_WINDOW_STEPS)).sum())


def _stimulus_arrays(stimulus: Stimulus) -> Arrays:
    bounds = stimulus.first_step + np.arange(stimulus.steps + 1)
    return {
        "chance": stimulus.chance,
        "current": stimulus.current,
        "kick_start": np.searchsorted(stimulus.kick_step, bounds).astype(np.int64),
        "kick_neuron": stimulus.kick_neuron,
    }
