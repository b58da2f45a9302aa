"""Runs a plan's trials, side by side where there are cores for it."""

import collections
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from drosim.backends.choice import MOST_LANES, Choice
from drosim.backends.protocol import Batch, Lane
from drosim.base.cancelling import cancelled_by, stop_if_cancelled
from drosim.base.machine import usable_cores
from drosim.base.progress import Advance, progress_bar
from drosim.engine.background import background_of
from drosim.engine.closed_loop import ClosedLoop, lanes_to
from drosim.engine.self_sustain import EveryOrNone, InTurn, StormTestBudget, judge_trials
from drosim.engine.spike_writers import SpikeWriters
from drosim.kernels.native import ieee_floats
from drosim.models.stimulus import Activity
from drosim.plan.plan import Plan
from drosim.results.trial_log import TrialLog


def run_trials(
    plan: Plan,
    choice: Choice,
    scratch: Path | None,
    keep: Callable[[TrialLog], None],
    tests_storms: bool,
) -> None:
    """Calls `keep` in this thread with each trial in turn. Long ones are spooled in `scratch`."""
    trials = range(plan.experiment.trials)
    with progress_bar(f"Simulating ({choice.name})", len(trials) * plan.steps, " steps") as advance:
        budget = InTurn(plan, trials) if tests_storms else EveryOrNone(False)
        runner = _Runner(plan, choice, scratch, advance, budget)
        if choice.gpu:  # one thread drives it, while this one hashes and stores the batch before
            batches = [trials[at : at + MOST_LANES] for at in trials[::MOST_LANES]]
            with ThreadPoolExecutor(usable_cores(), "drosim-hash") as pool:
                _run_ahead(runner, batches, 1, lambda logs: _keep_all(logs, keep, pool))
            return
        singly = (range(trial, trial + 1) for trial in trials)
        if len(trials) == 1:
            _keep_all(runner.run(trials), keep)
        else:  # this thread stores each while the next runs
            workers = choice.concurrent_trials
            _run_ahead(runner, singly, workers, lambda logs: _keep_all(logs, keep))


def _keep_all(
    logs: list[TrialLog], keep: Callable[[TrialLog], None], sealers: Executor | None = None
) -> None:
    try:
        if sealers:
            list(sealers.map(TrialLog.seal, logs))
        for log in logs:
            keep(log)
    finally:
        _close_all(logs)


def _close_all(logs: list[TrialLog]) -> None:
    for log in logs:
        log.close()


class _Runner:
    def __init__(
        self,
        plan: Plan,
        choice: Choice,
        scratch: Path | None,
        advance: Advance,
        budget: StormTestBudget,
    ) -> None:
        self._budget = budget
        self.cancelled = threading.Event()
        self._plan = plan
        self._choice = choice
        self._scratch = scratch
        self._report = advance
        # A thread keeps its batch, and with it what that has prepared from the wiring.
        self._own = threading.local()

    def run(self, trials: range) -> list[TrialLog]:
        logs: list[TrialLog] = []
        try:
            with ieee_floats(), cancelled_by(self.cancelled):
                while rest := trials[len(logs) :]:
                    began = time.perf_counter()
                    if not hasattr(self._own, "batch"):
                        self._own.batch = self._choice.create_batch(len(trials))
                    batch: Batch = self._own.batch
                    now = rest[: batch.lanes]
                    batch.start([Lane(self._plan.network, trial) for trial in now])
                    seconds = time.perf_counter() - began
                    logs += (
                        TrialLog(
                            self._plan,
                            t,
                            self._scratch,
                            batch.counts_spikes,
                            background_of(self._plan),
                        )
                        for t in now
                    )
                    with SpikeWriters(batch) as writers:
                        self._record(batch, logs[-len(now) :], writers, seconds)
                    judge_trials(batch, logs[-len(now) :], [self._budget] * len(now))
                if not self._choice.gpu:
                    for log in logs:
                        log.seal()
        except BaseException:
            _close_all(logs)
            raise
        return logs

    def _record(
        self, batch: Batch, logs: list[TrialLog], writers: SpikeWriters, seconds: float
    ) -> None:
        plan = self._plan
        learns = bool(self._plan.learning_steps)
        began = time.perf_counter()
        loops = [ClosedLoop(plan, log.trial, log.behaviour) for log in logs if log.behaviour]
        for stop in plan.learning_steps or [plan.steps]:
            for steps, done in (
                lanes_to(batch, [plan] * len(loops), loops, stop)
                if loops
                else _alike_to(batch, plan, len(logs), stop)
            ):
                seconds += time.perf_counter() - began
                for lane, activity in done.items():
                    writers.hand(lane, logs[lane].add, activity)
                self._report(steps)
                began = time.perf_counter()
            for lane, log in enumerate(logs if learns else ()):
                writers.hand(lane, log.add_factors, batch.factors(lane))
        everyone = np.arange(
            plan.network.size if plan.experiment.keeps_state else 0, dtype=np.int32
        )
        for lane, log in enumerate(logs):
            began = time.perf_counter()
            final = batch.read(lane, everyone) if plan.experiment.keeps_state else {}
            own_seconds = seconds / len(logs) + time.perf_counter() - began
            writers.hand(lane, log.finish, own_seconds, final, batch.counts(lane))
        writers.wait()


def _alike_to(
    batch: Batch, plan: Plan, lanes: int, stop: int
) -> Iterator[tuple[int, dict[int, Activity]]]:
    """Advances as `lanes_to` does, for lanes that share each stimulus."""
    for stimulus in plan.schedule.stimuli(batch.step(0), stop, batch.stride):
        stop_if_cancelled()
        yield stimulus.steps * lanes, batch.advance(dict.fromkeys(range(lanes), stimulus))


def _run_ahead(
    runner: _Runner, batches: Iterable[range], workers: int, keep: Callable[[list[TrialLog]], None]
) -> None:
    waiting = iter(batches)
    begun: collections.deque[Future[list[TrialLog]]] = collections.deque()
    pool = ThreadPoolExecutor(workers, "drosim-trial")
    try:
        while True:
            # Only a few ahead, so that finished trials cannot pile up.
            more = itertools.islice(waiting, 2 * workers - len(begun))
            begun.extend(pool.submit(runner.run, trials) for trials in more)
            if not begun:
                return
            keep(begun[0].result())
            begun.popleft()
    finally:
        runner.cancelled.set()
        pool.shutdown(cancel_futures=True)
        for future in begun:
            if not future.cancelled() and future.exception() is None:
                _close_all(future.result())
