import os
import re
import signal
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest

import drosim
from drosim.backends import choice
from drosim.engine.runs import execute
from measuring import peak_bytes
from support.networks import chain, connectome
from support.processes import DROSIM, succeed
from support.random_cases import plan_of
from support.stepping import Single


def digests(result):
    return [trial.spikes_sha256 for trial in result.trials]


@pytest.mark.parametrize("threads", [2, 3, 16])
def test_trials_side_by_side_equal_trials_in_turn(toy, threads, monkeypatch):
    monkeypatch.setattr("drosim.base.threads.usable_cores", lambda: 16)
    keys = {"drive": {"sugar": 200}, "trials": 7, "duration": "100ms"}
    result = drosim.run(toy, **keys, threads=threads)
    assert result.record["engine"]["concurrent_trials"] == min(threads, 7)
    assert digests(result) == digests(drosim.run(toy, **keys, backend="reference"))
    assert len(set(digests(result))) == 7


def test_fewer_trials_run_at_once_when_memory_is_short(toy, monkeypatch):
    monkeypatch.setattr("drosim.base.threads.usable_cores", lambda: 8)
    monkeypatch.setattr(choice, "free_memory", lambda: 1000)
    chosen = choice.choose("auto", 8, plan_of(toy, trials=30))
    assert (chosen.name, chosen.concurrent_trials, chosen.settings.threads) == ("cpu", 1, 8)


def test_without_the_kernel_auto_says_so_and_cpu_is_refused(toy, monkeypatch):
    expected = digests(drosim.run(toy, "sugar-100hz", duration="50ms"))
    monkeypatch.setitem(sys.modules, "drosim._core", None)
    with pytest.warns(drosim.DrosimWarning, match="Running on the reference.*did not load"):
        result = drosim.run(toy, "sugar-100hz", duration="50ms", model={"w_syn": 0.275})
    assert (result.record["backend"], digests(result)) == ("reference", expected)
    with pytest.raises(drosim.InputError, match="C\\+\\+ compiler"):
        drosim.run(toy, "sugar-100hz", backend="cpu")


def test_importing_is_silent_light_and_leaves_logging_alone():
    code = (
        "import sys, logging, drosim\n"
        "assert not {'numpy', 'pandas', 'pyarrow'} & set(sys.modules)\n"
        "[getattr(drosim, name) for name in drosim.__all__]\n"
        "assert not logging.root.handlers"
    )
    outcome = succeed(sys.executable, "-c", code)
    assert outcome.out == outcome.err == ""


def test_a_run_from_the_shell_does_not_pay_for_importing_pandas(toy):
    command = ["-X", "importtime", "-m", "drosim", "run", "sugar-100hz", "-c", "toy", "--state"]
    imported = succeed(sys.executable, *command).err
    assert "pyarrow" in imported
    assert "pandas" not in imported


def test_a_mapped_read_only_table_is_used_without_a_copy(tmp_path):
    np.save(tmp_path / "rates.npy", np.full((100_000, 200), 50, np.float32))
    table = np.load(tmp_path / "rates.npy", mmap_mode="r")
    drive = {"neurons": "all", "table": table, "every": "0.1ms"}
    fly = connectome(range(200))
    tracemalloc.start()
    result = drosim.run(fly, drive=drive, duration="100ms")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 2
    assert digests(result) == digests(drosim.run(fly, drive={"all": 50}, duration="100ms"))


def test_other_threads_run_while_the_kernel_does(standin):
    plan = plan_of(standin, drive={"olfactory": 50}, duration="200ms")
    backend = Single(choice.choose("cpu", 1, plan).create_batch(1), plan.network)
    (stimulus,) = plan.schedule.stimuli(0, plan.steps, plan.steps)
    worker = threading.Thread(target=backend.advance, args=(stimulus,))
    worker.start()
    turns = 0
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 20


@pytest.fixture
def interruptible():
    """A process started in the background inherits an order to ignore Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("trials", [1, 4])
def test_ctrl_c_stops_a_long_run_and_leaves_nothing(standin, tmp_path, trials):
    plan = plan_of(standin, drive={"olfactory": 50}, duration="60s", trials=trials)
    threads_before = threading.active_count()
    alarm = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    alarm.start()
    with pytest.raises(KeyboardInterrupt):
        execute(plan, choice.choose("cpu", None, plan), tmp_path / "out")
    alarm.join()
    assert list(tmp_path.iterdir()) == []
    assert threading.active_count() == threads_before


@pytest.mark.slow
def test_a_storm_on_the_standin_peaks_under_600_mb(standin, tmp_path):
    command = [*DROSIM, "run", "olfactory-50hz", "-c", "standin", "--threads", 2]
    assert peak_bytes(*command, "-o", tmp_path / "out") < 600e6


@pytest.mark.slow
def test_memory_does_not_grow_with_a_runs_length(toy, tmp_path):
    command = [*DROSIM, "run", "-c", "toy", "--drive", "all@10000", "--duration"]
    short, long = (peak_bytes(*command, t, "-o", tmp_path / t) for t in ("3s", "20s"))
    assert drosim.read_result(tmp_path / "20s").trials[0].n_spikes > 40e6
    assert long < short + 100e6  # the extra spikes alone are 280 MB


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"drive": {"DNp02": 10}}, "1 of its 1 neurons have no output"),
        ({"drive": {"GNG232": 10}}, "No driven neuron is excitatory"),
        ({}, "nothing is driven"),
        ({"duration": "1.04ms"}, r"duration = 1\.04 ms was moved to 1 ms"),
        ({"model": {"delay": 1.85}}, r"delay = 1\.85 ms was moved to 1\.9 ms"),
        (
            {"drive": {"neurons": "sugar", "times": ["0.26ms", "0.31ms"]}},
            r"0\.3 ms.*So were 1 more",
        ),
        ({"drive": {"neurons": "sugar", "times": ["1s"]}}, "1 of its kick times lie outside"),
        ({"silence": {"neurons": "MN9", "start": "2s"}}, "silence 1 is on in no step"),
        ({"drive": {"sugar": 500}, "storm_threshold": 0}, "stormed in 1 of 1 trials"),
    ],
)
def test_a_run_warns_and_records_the_warning(toy, keys, warning):
    with pytest.warns(drosim.DrosimWarning) as caught:
        result = drosim.run(toy, **{"duration": "20ms", **keys})
    told = [str(item.message) for item in caught]
    assert told == result.record["warnings"]
    assert len([text for text in told if re.search(warning, text)]) == 1


def test_a_sound_experiment_has_no_warning():
    result = drosim.run(chain(1), drive={"A": 10}, model={"w_syn": 0.2}, duration="0.0123s")
    assert result.record["warnings"] == []


@pytest.mark.filterwarnings("error::drosim.DrosimWarning")
@pytest.mark.parametrize("note", ["1 of its 2 neurons have no output", "fitted to FlyWire"])
def test_what_is_merely_good_to_know_is_a_note_and_no_warning(toy, note, tmp_path):
    result = drosim.run(toy, drive={"sugar": 10}, wiring={"min_synapses": 61}, duration="20ms")
    assert sum(note in text for text in result.record["notes"]) == 1
    assert note in drosim.report(result, tmp_path / "r.html").read_text("utf-8")


def test_a_plain_run_loads_nothing_that_only_tables_and_pictures_need(toy, tmp_path):
    command = ["run", "sugar-100hz", "-c", toy.name, "--trials", "1", "-o", str(tmp_path / "out")]
    code = (
        "import sys\n"
        "from drosim.cli.main import main\n"
        f"assert main({command}) == 0\n"
        "loaded = {'pandas', 'scipy', 'matplotlib', 'drosim.anatomy'} & set(sys.modules)\n"
        "assert not loaded, loaded"
    )
    succeed(sys.executable, "-c", code)


def test_no_command_loads_matplotlib_before_it_draws():
    code = (
        "import sys, drosim\n"
        "from drosim.cli.arguments import build_parser\n"
        "build_parser()\n"
        "[getattr(drosim, name) for name in drosim.__all__]\n"
        "assert 'drosim.plots.figures' in sys.modules\n"
        "assert 'matplotlib' not in sys.modules"
    )
    succeed(sys.executable, "-c", code)
