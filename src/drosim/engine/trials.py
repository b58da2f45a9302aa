"""Runs a plan's trials, side by side where there are cores for it."""

import collections
import contextlib
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from drosim.backends.choice import Choice
from drosim.base.progress import Advance, progress_bar
from drosim.kernels.native import ieee_floats
from drosim.plan.plan import Plan
from drosim.results.recording import Recording


def run_trials(
    plan: Plan, choice: Choice, scratch: Path | None, keep: Callable[[Recording], None]
) -> None:
    """Calls `keep` in this thread with each trial in turn. Long ones are spooled in `scratch`."""
    trials = range(plan.experiment.trials)
    with progress_bar(f"Simulating ({choice.name})", len(trials) * plan.steps, " steps") as advance:
        runner = _Runner(plan, choice, scratch, advance)
        if choice.concurrent_trials == 1:
            for trial in trials:
                with contextlib.closing(runner.run(trial)) as recording:
                    keep(recording)
        else:
            _run_side_by_side(runner, trials, choice.concurrent_trials, keep)


class _Runner:
    def __init__(self, plan: Plan, choice: Choice, scratch: Path | None, advance: Advance) -> None:
        self.cancelled = threading.Event()
        self._plan = plan
        self._choice = choice
        self._scratch = scratch
        self._report = advance
        # A thread keeps its back end, and with it the part of the graph already translated.
        self._own = threading.local()

    def run(self, trial: int) -> Recording:
        recording = Recording(self._plan, trial, self._scratch)
        try:
            with ieee_floats():
                self._record(recording)
        except BaseException:
            recording.close()
            raise
        return recording

    def _record(self, recording: Recording) -> None:
        plan = self._plan
        began = time.perf_counter()
        if not hasattr(self._own, "backend"):
            self._own.backend = self._choice.create()
        backend = self._own.backend
        backend.start(recording.trial)
        seconds = 0.0
        for stimulus in plan.schedule.stimuli(0, plan.steps, backend.stride):
            if self.cancelled.is_set():
                raise CancelledError
            activity = backend.advance(stimulus)
            seconds += time.perf_counter() - began
            recording.add(activity)
            self._report(stimulus.steps)
            began = time.perf_counter()
        final = None
        if plan.experiment.keeps_state:
            final = backend.read(np.arange(plan.network.size, dtype=np.int32))
        recording.finish(seconds + time.perf_counter() - began, final)


def _run_side_by_side(
    runner: _Runner, trials: range, workers: int, keep: Callable[[Recording], None]
) -> None:
    waiting = iter(trials)
    begun: collections.deque[Future[Recording]] = collections.deque()
    pool = ThreadPoolExecutor(workers, "drosim-trial")
    try:
        for _ in trials:
            # Only a few ahead, so that finished trials cannot pile up.
            more = itertools.islice(waiting, 2 * workers - len(begun))
            begun.extend(pool.submit(runner.run, trial) for trial in more)
            keep(begun[0].result())
            begun.popleft().result().close()
    finally:
        runner.cancelled.set()
        pool.shutdown(cancel_futures=True)
        for future in begun:
            if not future.cancelled() and future.exception() is None:
                future.result().close()
