import contextlib
import dataclasses
import itertools
import platform

import numpy as np
import pytest

import drosim
from drosim import _core
from drosim.backends.settings import tunable_values
from support.networks import chain, connectome
from support.random_cases import plan_of, random_experiment, random_network, random_plan
from support.stepping import (
    INSTRUCTION_SETS,
    advance,
    assert_same_bytes,
    by_reference,
    cpu,
    every_cpu,
    outcome,
    reference,
    simulate,
)

SEEDS = range(120)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_instruction_set_thread_count_and_cutting_gives_the_references_bytes(seed):
    rng = np.random.default_rng(seed)
    plan, trial = random_plan(rng), int(rng.choice([0, 1, 2**24 - 1]))
    expected = by_reference(plan, trial)
    for name in INSTRUCTION_SETS:
        for threads in (1, 2, 3, 4):
            settings = {
                setting: rng.choice(values).item() for setting, values in tunable_values().items()
            }
            del settings["team_work"]
            settings |= {
                "instruction_set": name,
                "threads": threads,
                "wide_sums": bool(rng.random() < 0.3),
                "tile_bytes": int(rng.choice([64, 256, 2**14])),
                "replay_steps": int(rng.choice([0, 2**25])),
            }
            backend = cpu(plan, **settings)
            cuts = rng.integers(0, plan.steps, rng.choice([0, 3, 60]))
            assert_same_bytes(simulate(backend, plan, trial, cuts), expected)


@pytest.mark.parametrize("cells", [(), {"neurons": [0], "adaptation": 1}], ids=["1", "2"])
@pytest.mark.parametrize(
    "model", [{}, {"kick": 3}, {"v_reset": -60}, {"v_threshold": -53}], ids=str
)
def test_cells_whose_input_is_cut_and_that_are_mostly_at_0_hz(model, cells):
    """As an eye drives them. A few among them do hear their synapses."""
    rng, ids = np.random.default_rng(0), np.arange(400)
    fly = connectome(ids, np.column_stack([rng.choice(ids, (8000, 2)), np.full(8000, 9)]))
    rates = rng.uniform(0, 400, (6, 300)) * (rng.random((6, 300)) < 0.1)
    plan = plan_of(
        fly,
        drive={"neurons": ids[:300], "table": rates, "every": "6ms"},
        gain={"neurons": np.setdiff1d(ids[:300], [70, 141, 255]), "factor": 0},
        model=model,
        cells=cells,
        duration="50ms",
    )
    expected = by_reference(plan)
    for backend in every_cpu(plan):
        assert_same_bytes(simulate(backend, plan), expected)


def test_the_random_cases_mostly_have_spikes_that_came_through_synapses():
    def propagates(plan):
        fired = simulate(cpu(plan), plan)["neuron"]
        return len(np.setdiff1d(fired, [*plan.network.driven, *plan.network.injected])) > 0

    assert sum(propagates(random_plan(np.random.default_rng(s))) for s in SEEDS) > len(SEEDS) / 3


@pytest.mark.parametrize("seed", range(1000, 1030))
def test_a_snapshot_passes_between_back_ends_at_any_step(seed):
    rng = np.random.default_rng(seed)
    plan = random_plan(rng)
    backends = [
        reference(plan.network),
        cpu(plan, awake_share=1),
        cpu(plan, "baseline", 3, True),
    ]
    backends[0].start(5)
    snapshot, activities = backends[0].snapshot(), []
    for stop in sorted({*rng.integers(1, plan.steps, 8).tolist(), plan.steps}):
        backend = backends[rng.integers(3)]
        backend.restore(snapshot)
        activities += advance(backend, plan, snapshot.step, stop)
        snapshot = backend.snapshot()
    assert_same_bytes(outcome(activities, snapshot), by_reference(plan, 5))


@pytest.mark.parametrize("seed", range(2000, 2020))
def test_a_trial_does_not_depend_on_those_run_before_it(seed):
    plan = random_plan(np.random.default_rng(seed))
    backend = cpu(plan, threads=2)
    simulate(backend, plan, 1)
    backend.start(2)
    advance(backend, plan, 0, 77)
    assert_same_bytes(simulate(backend, plan, 0), by_reference(plan))


@pytest.mark.parametrize("seed", range(2100, 2130))
def test_a_network_does_not_depend_on_those_that_the_batch_had_before(seed):
    rng = np.random.default_rng(seed)
    fly = random_network(rng)
    plans = [plan_of(fly, **random_experiment(rng, fly)) for _ in range(4)]
    backend = cpu(plans[0], threads=1 + seed % 2, awake_share=1, tile_bytes=128)
    for plan in plans:
        backend.network = plan.network
        assert_same_bytes(simulate(backend, plan), by_reference(plan))
        backend.start(1)
        advance(backend, plan, 0, 50)


@pytest.mark.parametrize("make", [cpu, lambda plan: reference(plan.network)])
def test_a_snapshot_with_a_spike_in_flight_can_be_restored_twice(make):
    plan = plan_of(chain(), drive={"neurons": "A", "times": ["1ms"]}, duration="40ms")
    backend = make(plan)
    before = advance(backend, plan, 0, 21)
    snapshot = backend.snapshot()
    assert (snapshot.flight_step.tolist(), snapshot.flight_neuron.tolist()) == ([11], [0])
    for _ in range(2):
        backend.restore(snapshot)
        resumed = outcome(before + advance(backend, plan, 21, plan.steps), backend.snapshot())
        assert resumed["neuron"].tolist() == [0, 1, 2]
        assert_same_bytes(resumed, by_reference(plan))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("senders", "synapses"),
    [(7, 4681), (8, 4096), (300, 127), (300, 128), (40, 2591), (600, 8_000_000), (3, 5_592_407)],
)
@pytest.mark.parametrize("factor", [1, 255 / 256])
def test_a_hubs_input_is_exact_at_and_past_16_and_32_bits(senders, synapses, sign, factor):
    ids = np.arange(senders + 1)
    fly = connectome(ids, [(pre, 0, synapses) for pre in ids[1:]], np.full(len(ids), sign))
    plan = plan_of(
        fly,
        drive={"neurons": ids[1:], "times": ["0ms"]},
        pathway={"from": "all", "to": "all", "factor": factor},
        model={"w_syn": 1},
        duration="2ms",
    )
    expected = by_reference(plan)
    assert expected["g"][0] == np.float32(sign * senders * synapses * factor)
    for wide_sums in (False, True):
        assert_same_bytes(simulate(cpu(plan, threads=2, wide_sums=wide_sums), plan), expected)


@pytest.mark.parametrize("size", [0, 1, 40])
def test_a_graph_without_edges_or_neurons_runs(size):
    drive = {"all": 500} if size else {}
    plan = plan_of(connectome(range(size)), drive=drive, duration="20ms")
    expected = by_reference(plan)
    assert (len(expected["step"]) > 0) == (size > 0)
    for backend in every_cpu(plan):
        assert_same_bytes(simulate(backend, plan), expected)


def test_a_network_large_enough_for_many_tiles():
    rng = np.random.default_rng(0)
    fly = connectome(
        range(70_000),
        np.column_stack(
            [np.arange(70_000) % 50, rng.permutation(70_000), rng.integers(1, 260, 70_000)]
        ),
    )
    plan = plan_of(fly, drive={"neurons": range(50), "rate": 900}, duration="15ms")
    expected = by_reference(plan)
    assert expected["neuron"].max() > 60_000
    for tile_bytes, awake_share in itertools.product((64, 2**13, 2**17), (0, 1)):
        backend = cpu(plan, threads=2, tile_bytes=tile_bytes, awake_share=awake_share)
        assert_same_bytes(simulate(backend, plan), expected)


@contextlib.contextmanager
def hostile_float_mode(kind):
    x86 = platform.machine() in ("x86_64", "AMD64")
    bits = {"flush": 0x8040 if x86 else 1 << 24, "round up": 0x4000 if x86 else 1 << 22}[kind]
    _core.set_float_mode(_core.IEEE_FLOAT_MODE | bits)
    try:
        yield
        assert _core.float_mode() & bits == bits, "the host's mode was not put back"
    finally:
        _core.set_float_mode(_core.IEEE_FLOAT_MODE)


@pytest.mark.parametrize("kind", ["flush", "round up"])
def test_the_hosts_float_mode_changes_nothing_and_is_put_back(kind):
    fly = connectome(range(100), [(0, post, post) for post in range(1, 100)])
    keys = {
        "drive": {"neurons": [0], "times": ["0ms"]},
        "model": {"w_syn": 1e-42},
        "current": {"neurons": [5], "mv": 1e-39},
        "duration": "3ms",
    }
    plan = plan_of(fly, **keys)
    expected = by_reference(plan)
    assert 0 < expected["g"][1:].min() < np.finfo(np.float32).tiny
    digest = drosim.run(fly, keys, state=True).trials[0].state_sha256
    with hostile_float_mode(kind):
        assert (expected["g"][1] * np.float32(1) == 0) == (kind == "flush")
        for backend in (reference(plan.network), *every_cpu(plan)):
            assert_same_bytes(simulate(backend, plan), expected)
        for name in ("reference", "cpu"):
            result = drosim.run(fly, keys, state=True, backend=name, trials=2)
            assert [trial.state_sha256 for trial in result.trials] == [digest] * 2


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "damage",
    [
        {"targets": np.int32([3, 2])},
        {"targets": np.int32([-1, 2])},
        {"row_start": np.int64([0, 9, 2, 2])},
    ],
)
def test_the_kernel_refuses_an_edge_that_points_outside_the_network(damage, threads):
    plan = plan_of(chain(), drive={"A": 1000}, duration="20ms")
    wiring = dataclasses.replace(plan.network.wiring, **damage)
    plan = dataclasses.replace(plan, network=dataclasses.replace(plan.network, wiring=wiring))
    for awake_share in (0, 1):
        with pytest.raises(IndexError):
            simulate(cpu(plan, threads=threads, awake_share=awake_share), plan)
