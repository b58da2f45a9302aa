"""Each test that takes `device` runs on the emulation, and on a real GPU where there is one."""

import collections
import dataclasses
import threading

import numpy as np
import pytest

import drosim
from drosim.backends.cuda import batch as batch_module
from drosim.backends.cuda.batch import CudaBatch, largest_batch
from drosim.backends.cuda.compiling import SOURCES
from drosim.backends.cuda.device import GpuMemoryError, Launch
from drosim.backends.cuda.lane_arrays import LaneArrays
from drosim.backends.cuda.layout import CLOCK, JOB
from drosim.backends.cuda.sizes import Sizes
from drosim.backends.protocol import Lane, activities
from drosim.backends.settings import CudaSettings
from drosim.engine import closed_loop
from drosim.engine.embodiment import Embodiment
from drosim.models.constants import Constants
from drosim.results.trial_log import TrialLog
from support import labs
from support.emulated_gpu import EmulatedGpu, EmulatedMemory
from support.networks import chain, connectome
from support.processes import succeed
from support.random_cases import plan_of, random_experiment, random_network, random_plan
from support.stepping import advance, assert_same_bytes, by_reference, cpu, cuda, outcome, simulate


def random_settings(rng):
    return CudaSettings(
        update_threads=int(rng.choice([32, 64, 256])),
        deliver_threads=int(rng.choice([32, 96])),
        deliver_blocks=int(rng.choice([1, 3])),
        long_row=int(rng.choice([0, 5, 512])),
        graph_windows=int(rng.choice([1, 3, 16])),
        reserve_threads=int(rng.choice([32, 128])),
        spare_log_steps=int(rng.choice([0, 1, 16])),
    )


@pytest.mark.parametrize("seed", range(120))
def test_every_launch_shape_and_cutting_gives_the_references_bytes(device, seed):
    rng = np.random.default_rng(seed)
    plan, trial = random_plan(rng), int(rng.choice([0, 1, 2**24 - 1]))
    backend = cuda(device, plan.network, random_settings(rng))
    cuts = rng.integers(0, plan.steps, rng.choice([0, 3, 60]))
    assert_same_bytes(simulate(backend, plan, trial, cuts), by_reference(plan, trial))
    if isinstance(device, EmulatedGpu):
        device.check_guards()


@pytest.mark.parametrize("seed", range(200, 215))
def test_lanes_of_other_trials_and_silencings_do_not_touch_each_other(device, seed):
    rng = np.random.default_rng(seed)
    plan = random_plan(rng)
    batch = CudaBatch(device, plan.network, random_settings(rng), 4)
    for trials in ([7, 0, 7, 1], [2, 3]):
        cut = [np.flatnonzero(rng.random(plan.network.size) < 0.2) for _ in trials]
        plans = [plan.also_silencing(neurons) for neurons in cut]
        batch.start([Lane(plan.network, trial) for trial in trials])
        streams = {n: p.schedule.stimuli(0, plan.steps, 130) for n, p in enumerate(plans)}
        parts = list(activities(batch, streams))
        for lane, trial in enumerate(trials):
            assert_same_bytes(
                outcome([part[lane] for part in parts if lane in part], batch.snapshot(lane)),
                by_reference(plans[lane], trial),
            )


@pytest.mark.parametrize("seed", range(300, 315))
def test_lanes_may_have_other_inputs_weights_parameters_and_lengths(device, seed):
    rng = np.random.default_rng(seed)
    fly = random_network(rng)
    plans = [plan_of(fly, **random_experiment(rng, fly) | {"wiring": {}}) for _ in range(5)]
    batch = CudaBatch(device, plans[0].network, random_settings(rng), 3)
    for some in (plans[:3], plans[3:]):
        batch.start([Lane(plan.network, 1) for plan in some])
        streams = {n: p.schedule.stimuli(0, p.steps, 90) for n, p in enumerate(some)}
        parts = list(activities(batch, streams))
        for lane, plan in enumerate(some):
            done = [part[lane] for part in parts if lane in part]
            assert_same_bytes(outcome(done, batch.snapshot(lane)), by_reference(plan, 1))


@pytest.mark.parametrize("seed", range(1000, 1020))
def test_a_snapshot_passes_between_gpu_and_cpu_at_any_step(device, seed):
    rng = np.random.default_rng(seed)
    plan = random_plan(rng)
    backends = [cuda(device, plan.network, random_settings(rng)), cpu(plan)]
    backends[0].start(5)
    snapshot, activities = backends[0].snapshot(), []
    for turn, stop in enumerate(sorted({*rng.integers(1, plan.steps, 8).tolist(), plan.steps})):
        backend = backends[turn % 2]
        backend.restore(snapshot)
        activities += advance(backend, plan, snapshot.step, stop)
        snapshot = backend.snapshot()
    assert_same_bytes(outcome(activities, snapshot), by_reference(plan, 5))


def test_no_spike_is_dropped_when_every_neuron_fires_in_every_step(device):
    plan = plan_of(
        connectome(range(70)), current={"all": 1e4}, model={"refractory": 0}, duration="30ms"
    )
    settings = CudaSettings(spare_log_steps=0)
    spikes = simulate(cuda(device, plan.network, settings), plan)
    assert len(spikes["step"]) == 70 * 300 > 10 * Sizes(plan.network, settings).log_capacity
    assert_same_bytes(spikes, by_reference(plan))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("senders", [268, 269, 600])
def test_a_hubs_input_is_exact_at_and_past_32_bits(device, senders, sign):
    ids = np.arange(senders + 1)
    fly = connectome(ids, [(pre, 0, 8_000_000) for pre in ids[1:]], np.full(len(ids), sign))
    plan = plan_of(
        fly, drive={"neurons": ids[1:], "times": ["0ms"]}, model={"w_syn": 1}, duration="2ms"
    )
    state = simulate(cuda(device, plan.network, CudaSettings()), plan)
    assert state["g"][0] == np.float32(sign * senders * 8_000_000)


@pytest.mark.parametrize("size", [0, 1])
def test_a_graph_without_edges_or_neurons_runs(device, size):
    plan = plan_of(connectome(range(size)), drive={"all": 500} if size else {}, duration="9ms")
    backend = cuda(device, plan.network, CudaSettings())
    assert_same_bytes(simulate(backend, plan), by_reference(plan))


@pytest.mark.parametrize(
    "damage",
    [
        {"targets": np.int32([3, 2])},
        {"targets": np.int32([-1, 2])},
        {"row_start": np.int64([0, 9, 2, 2])},
    ],
)
def test_an_edge_that_points_outside_never_reaches_the_gpu(device, damage):
    network = plan_of(chain(), drive={"A": 1000}).network
    network = dataclasses.replace(network, wiring=dataclasses.replace(network.wiring, **damage))
    with pytest.raises(IndexError):
        cuda(device, network, CudaSettings())


def test_the_host_waits_for_a_stimulus_and_not_for_each_window(emulated_gpu):
    plan = plan_of(chain(), drive={"A": 20}, duration="57.6ms")  # 32 windows
    advance(cuda(emulated_gpu, plan.network, CudaSettings()), plan, 0, plan.steps)
    assert emulated_gpu.replays == 2


def test_the_batch_shrinks_to_the_memory_that_is_there(emulation):
    network, settings = plan_of(connectome(range(500)), drive={"all": 9}).network, CudaSettings()
    lane = sum(Sizes(network, settings).lane_bytes().values())

    def lanes(**memory):
        return largest_batch(EmulatedGpu(emulation, **memory), network, settings, 32).lanes

    assert lanes() == 32
    assert lanes(memory=7 * lane) == 5
    assert lanes(memory=7 * lane, claimed_free=2**40) == 4
    with pytest.raises(GpuMemoryError, match="(?s)One trial needs .* use --backend cpu"):
        lanes(memory=lane // 2)


def test_trials_in_several_batches_equal_the_cpus(toy, emulated_gpu):
    emulated_gpu._memory = 500_000
    keys = {"drive": {"sugar": 200}, "duration": "30ms", "trials": 7, "record": {"voltage": "MN9"}}
    assert (
        1 < largest_batch(emulated_gpu, plan_of(toy, **keys).network, CudaSettings(), 7).lanes < 7
    )
    assert drosim.verify(keys, connectome=toy, backend="cuda").passed


def test_python_and_cuda_agree_on_every_field_of_their_structs(tmp_path):
    lines = ["#include <cstddef>", '#include "job.cuh"', "using namespace drosim;"]
    for struct, dtype in (("Job", JOB), ("Clock", CLOCK)):
        lines.append(f"static_assert(sizeof({struct}) == {dtype.itemsize});")
        for name, (kind, offset) in dtype.fields.items():
            member = f"constants.{name}" if name in Constants.__dataclass_fields__ else name
            lines.append(f"static_assert(offsetof({struct}, {member}) == {offset});")
            lines.append(f"static_assert(sizeof({struct}{{}}.{member}) == {kind.itemsize});")
    (source := tmp_path / "layout.cpp").write_text("\n".join(lines))
    succeed("c++", "-std=c++17", "-fsyntax-only", "-I", SOURCES / "cuda", source)


def test_candidates_and_sweep_points_share_a_batch_and_one_upload_of_the_wiring(
    toy, emulated_gpu, monkeypatch
):
    uploads, lanes = [], []
    start, arrays = CudaBatch.start, batch_module.graph_arrays
    monkeypatch.setattr(batch_module, "graph_arrays", lambda w: uploads.append(w) or arrays(w))
    monkeypatch.setattr(
        CudaBatch, "start", lambda b, each: lanes.append(len(each)) or start(b, each)
    )
    keys = {"drive": {"sugar": 200}, "duration": "10ms", "readout": "MN9"}
    drosim.sweep(toy, vary={"w_syn": [0.1, 0.2, 0.3]}, backend="cuda", **keys)
    assert (len(uploads), max(lanes)) == (1, 3)
    screens = [
        drosim.screen(toy, activate_each="type", rate=500, backend=name, **keys)
        for name in ("cuda", "cpu")
    ]
    assert screens[0].trials.equals(screens[1].trials)
    assert len(uploads) == 3  # one more for the control, and one for all the candidates
    assert max(lanes) == len(screens[0].table)


@pytest.mark.parametrize("cells", [(), {"neurons": "MN9", "adaptation": 1}])
def test_more_lanes_take_no_more_copies(toy, emulated_gpu, monkeypatch, cells):
    copies = collections.Counter()
    for name in ("upload", "download", "upload_rows", "download_rows"):
        real = getattr(EmulatedMemory, name)
        monkeypatch.setattr(
            EmulatedMemory, name, lambda *a, real=real, name=name: copies.update([name]) or real(*a)
        )

    def copies_for(points):
        copies.clear()
        keys = {"drive": {"sugar": 200}, "cells": cells, "duration": "10ms", "backend": "cuda"}
        pathway = {"from": "sugar", "to": "relay", "factor": 1}
        vary = {"pathway.factor": np.linspace(0.3, 1.7, points).tolist()}
        drosim.sweep(toy, pathway=pathway, vary=vary, readout="MN9", **keys)
        return copies.total()

    assert copies_for(24) <= copies_for(4) + 4


def test_a_fits_proposals_run_as_lanes_and_give_the_cpus_answer(emulated_gpu, monkeypatch):
    lanes, start, fly = [], CudaBatch.start, labs.small_fly()
    monkeypatch.setattr(CudaBatch, "start", lambda b, each: lanes.append(each) or start(b, each))
    table = labs.recorded(fly, labs.with_factors(ax=2), flies=1, cells="X").iloc[:3]
    keys = {"recordings": table, "free": {"ax.factor": (0.2, 5)}, "rounds": 1, "duration": "30ms"}
    on_gpu, on_cpu = (drosim.fit(fly, labs.EXPERIMENT, backend=b, **keys) for b in ("cuda", "cpu"))
    assert on_gpu.parameters.equals(on_cpu.parameters)
    assert max(len({lane.network.wiring for lane in each}) for each in lanes) == 6


def test_the_thread_that_drives_the_gpu_neither_logs_nor_hashes(toy, emulated_gpu, monkeypatch):
    threads = collections.defaultdict(set)

    def spy(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a: threads[name].add(threading.current_thread()) or real(*a)
        )

    for owner, name in ((CudaBatch, "advance"), (TrialLog, "add"), (TrialLog, "seal")):
        spy(owner, name)
    result = drosim.run(toy, drive={"sugar": 300}, duration="10ms", trials=3, backend="cuda")
    assert threads["add"]
    assert threads["seal"]
    assert not threads["advance"] & (threads["add"] | threads["seal"])
    assert result.record["trials"][2]["n_active"] == len(set(result.trials[2].neuron_idx))


def test_the_emulation_notices_a_missed_barrier(emulated_gpu):
    with pytest.raises(AssertionError, match="missed a barrier"):
        emulated_gpu.launch(Launch("skips_a_barrier", (1, 1, 1), 32), 0)


def test_the_emulation_notices_a_misaligned_address(emulated_gpu):
    memory = emulated_gpu.allocate(16)
    with pytest.raises(AssertionError, match="misaligned"):
        emulated_gpu.launch(Launch("adds_misaligned", (1, 1, 1), 32), memory.address)


def test_a_part_of_an_odd_size_can_be_used_again_for_wider_values(emulated_gpu):
    arrays = LaneArrays(emulated_gpu, 3)
    arrays.make_room("input", 4 * 7)
    arrays.make_room("input", 8 * 3)
    assert not (arrays.addresses()["input"] % 8).any()


@pytest.mark.filterwarnings("ignore::drosim.DrosimWarning")
def test_the_senses_of_a_gpus_bodies_run_side_by_side(toy, emulated_gpu, monkeypatch):
    monkeypatch.setattr(closed_loop, "usable_cores", lambda: 2)
    keys = {"body": {"kind": "point"}, "drive": {"sugar": 200}, "duration": "20ms", "trials": 2}
    on_cpu = drosim.run(toy, keys, backend="cpu")
    both_at_once = threading.Barrier(2, timeout=30)
    rates = Embodiment.rates

    def meeting(body, step):
        both_at_once.wait()
        return rates(body, step)

    monkeypatch.setattr(Embodiment, "rates", meeting)
    on_gpu = drosim.run(toy, keys, backend="cuda")
    assert [t.spikes_sha256 for t in on_gpu.trials] == [t.spikes_sha256 for t in on_cpu.trials]
