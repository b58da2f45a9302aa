import contextlib
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import drosim
from drosim.analysis.journal import Journal
from drosim.analysis.worker import Worker
from drosim.connectome import store
from support.networks import planted
from support.processes import DROSIM
from support.smeller import KEYS, smeller

SCREEN = ("screen", "-c", "planted", "--drive", "in@100", "--readout", "out", "-o", "s")
QUICK = (*SCREEN, "--silence-each", "type", "--duration", "100ms", "--trials", "3")
# One task a candidate, and long enough that a kill lands midway.
SLOW = (*SCREEN, "--activate-each", "type", "--rate", "80", "--duration", "8s", "--trials", "2")


@pytest.fixture(autouse=True)
def stored(shared_home):
    if not store.has("planted"):
        store.save(planted())


def assert_same_tables(one, other):
    for name in ("effects.parquet", "trials.parquet"):
        pd.testing.assert_frame_equal(*(pd.read_parquet(Path(f, name)) for f in (one, other)))


def wait_for_lines(count, process):
    journal, deadline = Path("s/progress.jsonl"), time.monotonic() + 120
    while not journal.exists() or journal.read_bytes().count(b"\n") < count:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def interrupted(cli, monkeypatch):
    real, calls = Journal.add, []

    def add(*arguments):
        real(*arguments)
        calls.append(arguments)
        if len(calls) == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add)
        outcome = cli(*QUICK)
    assert outcome.status == 130
    assert "The same command goes on" in outcome.err
    return sum(len(outcomes) for _, outcomes in calls)


def test_after_ctrl_c_the_same_command_does_only_the_rest(cli, interrupted, monkeypatch):
    with pytest.raises(drosim.InputError, match="unfinished"):
        drosim.read_analysis("s")
    runs, real = [], Worker.__call__
    monkeypatch.setattr(Worker, "__call__", lambda w, task: runs.extend(task.runs) or real(w, task))
    record = cli(*QUICK, "--threads", 1, "--backend", "cpu", "--json").json
    assert record["resumed_trials"] == interrupted == record["simulated_trials"] - len(runs)
    runs.clear()
    assert cli(*QUICK, "--json").json == record
    assert not runs
    assert sorted(path.name for path in Path("s").iterdir()) == [
        "analysis.json",
        "cells.parquet",
        "effects.parquet",
        "hits.parquet",
        "points.json",
        "trials.parquet",
    ]
    cli(*QUICK, "-o", "whole")
    assert_same_tables("s", "whole")


def test_a_cut_or_damaged_line_is_done_again(cli, interrupted):
    journal = Path("s/progress.jsonl")
    journal.write_bytes(journal.read_bytes().replace(b'"counts":[', b'"counts":[9', 1)[:-20])
    assert cli(*QUICK, "--json").json["resumed_trials"] < interrupted - 1
    cli(*QUICK, "-o", "whole")
    assert_same_tables("s", "whole")


@pytest.mark.parametrize(
    "change",
    [
        ("--seed", 1),
        ("--trials", 4),
        ("--w-syn", 0.2),
        ("--readout", "relay"),
        ("--among", "relay"),
        ("--start", "10ms"),
        ("--vary", "kick=60"),
    ],
)
def test_a_folder_of_another_experiment_is_refused_and_left_alone(cli, interrupted, change):
    before = Path("s/progress.jsonl").read_bytes()
    outcome = cli(*QUICK, *change)
    assert (outcome.status, Path("s/progress.jsonl").read_bytes()) == (2, before)
    assert "another experiment" in outcome.err
    assert cli(*QUICK, *change, "--force", "--json").json["resumed_trials"] == 0


def test_force_spares_what_the_user_has_added_and_damage_is_noticed(cli):
    cli(*QUICK)
    Path("s/notes.txt").write_text("mine")
    assert "notes.txt" in cli(*QUICK, "--force").err
    Path("s/effects.parquet").write_bytes(b"x")
    assert "effects.parquet is missing or has changed" in cli(*QUICK).err
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("mine")
    assert cli(*QUICK, "-o", "mine", "--force").status == 2


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process by a signal")
def test_after_a_kill_it_resumes_and_two_commands_never_share_a_folder(cli):
    with subprocess.Popen([*DROSIM, *SLOW], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for_lines(6, process)
            process.send_signal(signal.SIGSTOP)
            assert "Another drosim is working" in cli(*SLOW).err
            assert "Another drosim is working" in cli(*SLOW, "--force").err
        finally:
            process.kill()
    record = cli(*SLOW, "--json").json
    assert 5 <= record["resumed_trials"] < record["simulated_trials"]
    cli(*SLOW, "-o", "whole")
    assert_same_tables("s", "whole")


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    with (
        LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as scheduler,
        contextlib.ExitStack() as stack,
    ):
        counts = itertools.count(1)

        def add_worker(**environment):
            command = [
                sys.executable,
                "-m",
                "distributed.cli.dask_worker",
                scheduler.scheduler_address,
            ]
            flags = ["--nthreads", "1", "--no-nanny", "--host", "127.0.0.1"]
            flags += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [*command, *flags], env=os.environ | environment, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            # Without one, an analysis would wait for ever.
            scheduler.wait_for_workers(next(counts), timeout=120)
            return process

        yield scheduler, add_worker


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_that_loses_a_worker_gives_the_local_table(cli, cluster):
    scheduler, add_worker = cluster
    workers = [add_worker(), add_worker()]

    command = [*DROSIM, *SLOW, "--scheduler", scheduler.scheduler_address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_lines(10, process)
            workers[0].kill()
            assert not Path("s/effects.parquet").exists()
            errors = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 0, errors
    cli(*SLOW, "-o", "local")
    assert_same_tables("s", "local")
    options = {"drive": {"in": 100}, "silence_each": "type", "readout": "out", "trials": 2}
    with scheduler.get_client() as client:
        remote = drosim.screen("planted", **options, scheduler=client)
        assert client.status == "running"
    pd.testing.assert_frame_equal(remote.table, drosim.screen("planted", **options).table)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_worker_without_the_connectome_or_a_dead_address_is_explained(cli, cluster, tmp_path):
    scheduler, add_worker = cluster
    add_worker(DROSIM_HOME=str(tmp_path / "empty"))
    address = scheduler.scheduler_address
    assert "A Dask worker lacks the connectome" in cli(*QUICK, "--scheduler", address).err
    scheduler.close()
    outcome = cli(*QUICK, "-o", "never", "--scheduler", address)
    assert (outcome.status, Path("never").exists()) == (2, False)
    assert "No Dask scheduler answers" in outcome.err


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_behaviour_a_design_and_a_fit_on_dask_give_the_local_tables(cluster):
    scheduler, add_worker = cluster
    store.save(fly := smeller(), force=True)
    add_worker()
    keys = {**KEYS, "duration": "200ms"}
    recordings = pd.DataFrame({"body.walk": [4, 8, 12, 16], "body.speed": [5, 9, 13, 17]})
    analyses = {
        drosim.screen: {"silence_each": "type", "readout": "body.turning", "trials": 2},
        drosim.design: {"activate_each": "type", "increase": "body.turning", "most": 1},
        drosim.fit: {"recordings": recordings, "free": {"w_syn": (0.1, 3)}, "rounds": 1},
    }
    with scheduler.get_client() as client:
        for analysis, options in analyses.items():
            remote = analysis(fly, keys, **options, scheduler=client)
            pd.testing.assert_frame_equal(remote.table, analysis(fly, keys, **options).table)
