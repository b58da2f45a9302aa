import sys
import tracemalloc

import numpy as np
import psutil
import pytest

import drosim
from drosim.backends.cpu import CpuBatch
from support.networks import chain, igniting, planted
from support.processes import succeed
from support.random_cases import random_experiment, random_network


def spikes(*stretches):
    return [
        np.concatenate([getattr(s, n) for s in stretches]).tolist() for n in ("step", "neuron_idx")
    ]


@pytest.mark.parametrize("seed", range(25))
def test_any_cutting_forking_and_saving_gives_the_bytes_of_one_run(seed, tmp_path):
    rng = np.random.default_rng(seed)
    fly = random_network(rng)
    # Under the default, a small network's onset is confirmed when it is seen, and not at the end.
    keys = random_experiment(rng, fly) | {"storm_threshold": 2.6}
    whole = drosim.run(fly, keys, trials=3)
    steps, dt = whole.record["steps"], keys["model"]["dt"]
    sim, stretches = drosim.Simulation(fly, keys, trial=2), []
    for length in np.diff(np.unique([0, *rng.integers(0, steps, 8), steps])):
        stretches.append(sim.advance(f"{length * dt}ms"))
        if (choice := rng.integers(3)) == 1:
            sim = sim.fork()
        elif choice == 2:
            sim.save(tmp_path / "saved", force=True)
            backend = rng.choice(["cpu", "reference"])
            sim = drosim.Simulation.resume(tmp_path / "saved", fly, backend=backend)
    assert spikes(*stretches) == spikes(whole.trials[2])
    assert sim.voltage("all").tobytes() == whole.trials[2].v.tobytes()
    assert sim.storm_onset_ms == whole.trials[2].storm_onset_ms


def test_what_is_set_along_the_way_equals_the_same_experiment_written_down(backend, tmp_path):
    fly = planted()
    with drosim.Simulation(fly, drive={"back": 300}, inputs="in", backend=backend) as sim:
        sim.set_rate("in", 400)
        parts = [sim.advance("10.3ms")]
        sim.set_rate([3, 1], [900, 0])
        sim.set_rate("back", 50)
        sim.set_current("mute", 30)
        sim.silence("relay")
        sim.save(tmp_path / "saved")
    sim = drosim.Simulation.resume(tmp_path / "saved", fly, backend=backend)
    parts.append(sim.advance("20ms"))
    sim.silence("relay", False)
    sim.set_rate("back", None)
    sim.set_current("mute", 0)
    parts.append(sim.advance("9.7ms"))
    between = {"start": "10.3ms", "stop": "30.3ms"}
    whole = drosim.run(
        fly,
        drive=[
            {"neurons": "in and not 1,3", "rate": 400},
            {"neurons": [1, 3], "rate": 400, "stop": "10.3ms"},
            {"neurons": [3], "rate": 900, "start": "10.3ms"},
            {"neurons": "back", "rate": 300, "stop": "10.3ms"},
            {"neurons": "back", "rate": 50, **between},
            {"neurons": "back", "rate": 300, "start": "30.3ms"},
        ],
        current={"neurons": "mute", "mv": 30, **between},
        silence={"neurons": "relay", **between},
        duration="40ms",
        state=True,
    )
    assert spikes(*parts) == spikes(whole.trials[0])
    assert sim.voltage([19, 2]).tolist() == whole.trials[0].v[[19, 2]].tolist()
    rates = whole.rates("mute or 3", **between)["rate"]
    assert parts[1].rates([19, 3]).tolist() == pytest.approx(rates[[19, 3]].tolist())
    assert parts[1].rate("mute") == rates[19] > 0
    assert parts[2].spikes["time"].min() >= 0.0303
    assert sim.time == 0.04


def test_saved_while_a_spike_is_on_its_way_two_resumes_and_two_forks_go_on_alike(backend, tmp_path):
    fly, keys = chain(), {"drive": {"neurons": "A", "times": ["1ms"]}, "duration": "42.1ms"}
    sim = drosim.Simulation(fly, keys)
    before = sim.advance("2.1ms")
    assert before.step.tolist() == [11]
    sim.save(file := tmp_path / "saved")
    content = file.read_bytes()
    twins = [drosim.Simulation.resume(file, fly, backend=backend) for _ in range(2)]
    spoiled = sim.fork()
    spoiled.silence("B")
    for twin in (*twins, sim.fork(), sim.fork(), sim):
        assert spikes(before, twin.advance("40ms")) == spikes(drosim.run(fly, keys).trials[0])
    assert spoiled.advance("40ms").neuron_idx.tolist() == [1]
    assert file.read_bytes() == content


def test_memory_stays_flat():
    sim = drosim.Simulation(planted(), inputs="in")

    def loop(turns):
        for turn in range(turns):
            sim.set_rate("in", 100 + turn % 7)
            sim.advance("20ms").rate("out")
        return tracemalloc.get_traced_memory()[0], psutil.Process().memory_info().rss

    tracemalloc.start()
    try:
        traced, resident = np.transpose([loop(turns) for turns in (100, 1000, 1000, 1000)])
    finally:
        tracemalloc.stop()
    assert traced[-1] - traced[0] < 100_000
    # A leak grows in every stretch, whereas pages that the system hands back come in one jump.
    assert np.diff(resident).min() < 1_600_000


def test_after_ctrl_c_it_goes_on_from_where_it_got_to(monkeypatch):
    sim, real = drosim.Simulation(planted(), drive={"in": 200}), CpuBatch.advance

    def interrupted(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    twin = sim.fork()
    with monkeypatch.context() as patch:
        patch.setattr(CpuBatch, "advance", interrupted)
        with pytest.raises(KeyboardInterrupt):
            sim.advance("10ms")
    twin.advance("10ms")
    assert spikes(sim.advance("20ms")) == spikes(twin.advance("20ms"))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_can_go_on_with_a_simulation_that_has_threads(standin):
    code = """
import os, drosim
sim = drosim.Simulation("standin", drive={"olfactory": 50}, threads=2)
sim.advance("30ms")
child = os.fork()
os.write(1, b"%d " % sim.advance("5ms").neuron_idx.sum())  # one write: both share the pipe
sim.close()
assert os.waitpid(child, 0)[1] == 0 if child else os._exit(0)
"""
    parent, child = succeed(sys.executable, "-c", code, timeout=60).out.split()
    assert parent == child != "0"


def test_a_storm_is_announced():
    sim = drosim.Simulation(igniting(), drive={"in": 100})
    with pytest.warns(drosim.DrosimWarning, match="stormed.*loop.*drosim calibrate"):
        sim.advance("200ms")


@pytest.mark.parametrize(
    ("act", "said"),
    [
        (lambda sim: sim.set_rate("all", 5), "not inputs"),
        (lambda sim: sim.set_rate("A", float("nan")), "not from 0 to 10,000 Hz"),
        (lambda sim: sim.set_rate("A", [1, 2]), "one for each of the 1 neurons"),
        (lambda sim: sim.set_rate([1, 1], 5), "an ID twice"),
        (lambda sim: sim.set_current("B", "5"), "one number of mV"),
        (lambda sim: sim.silence("B", "no"), "True, False or None"),
        (lambda sim: sim.advance(10), "not a time with a unit"),
        (lambda sim: sim.advance("0ms"), "0 steps"),
        (lambda sim: sim.advance("1e6s"), "Give 1 to"),
        (lambda sim: sim.fork().close() or sim.voltage("D"), "no group, type or instance"),
    ],
)
def test_wrong_input_changes_nothing(act, said):
    sim = drosim.Simulation(chain(), drive={"A": 300})
    twin = sim.fork()
    with pytest.raises(drosim.InputError, match=said):
        act(sim)
    assert spikes(sim.advance("30ms")) == spikes(twin.advance("30ms"))
    sim.close()
    with pytest.raises(drosim.InputError, match="closed"):
        sim.advance("1ms")


def test_a_checkpoint_overwrites_only_its_kind_and_damage_is_noticed(tmp_path):
    fly = chain()
    sim = drosim.Simulation(fly, drive={"A": 300})
    expected = spikes(sim.fork().advance("30ms"))
    sim.save(file := tmp_path / "saved")
    (tmp_path / "thesis").write_text("mine")
    for path, force in ((file, False), (tmp_path / "thesis", True), (tmp_path, True)):
        with pytest.raises(drosim.InputError, match="already holds|not a checkpoint"):
            sim.save(path, force=force)
    with pytest.raises(drosim.InputError, match="content hash"):
        drosim.Simulation.resume(file, chain(synapses=7))
    content = file.read_bytes()
    refused = 0
    for at in range(0, len(content), 23):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            file.write_bytes(damaged)
            try:
                assert spikes(drosim.Simulation.resume(file, fly).advance("30ms")) == expected
            except drosim.DrosimError:
                refused += 1
    assert refused > len(content) / 23
