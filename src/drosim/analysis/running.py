"""Gets an analysis's trials done: from its journal, on threads, or on a cluster."""

import collections
import contextlib
import logging
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from drosim.analysis import pools
from drosim.analysis.journal import Journal
from drosim.analysis.remarks import Remarks
from drosim.analysis.tasks import Measurement, Run, Setup, Task, in_tasks, parts_of
from drosim.analysis.worker import Worker
from drosim.backends.choice import MOST_LANES, Choice, choose
from drosim.base.progress import progress_bar
from drosim.connectome.connectome import Connectome
from drosim.inputs.rewiring import Rewiring
from drosim.plan.plan import Plan
from drosim.results.storm_warnings import StormTally

logger = logging.getLogger(__name__)

# Long enough to hide the cost of a task, and short enough that a kill loses little.
_TASK_SECONDS = 0.5
_TASK_RUNS = 64


@dataclass(frozen=True)
class Options:
    """Where and how an analysis runs. They never change its answer."""

    backend: str
    threads: int | None
    scheduler: object
    out: str | os.PathLike[str] | None
    force: bool


class Runner(contextlib.ExitStack):
    """Runs an analysis's trials.

    It holds its threads, its cluster and its journal until it is closed.
    """

    def __init__(self, fly: Connectome, plan: Plan, options: Options, remarks: Remarks) -> None:
        """`plan` is any of the analysis, by which a back end is chosen."""
        super().__init__()
        self.storms = StormTally()
        self.backends: set[str] = set()
        self.simulated = 0
        self.resumed = 0
        self._fly = fly
        self._plan = plan
        self._options = options
        self._remarks = remarks
        self._kept: dict[str, Measurement] = {}
        self._journal: Journal | None = None
        self._unread: Iterator[tuple[str, Measurement]] = iter(())
        self._threads: dict[Hashable, Callable[[Iterable[Task], pools.Keep], None]] = {}
        self._client = None
        if options.scheduler is None:
            self._choose(options.backend, 1)
        else:  # the workers' machines decide what can run
            self._choose("reference" if options.backend == "cuda" else options.backend, 1)
            self._client = self.enter_context(pools.connected(options.scheduler))

    def keep_in(self, journal: Journal) -> None:
        """Takes finished runs from this journal, and adds new ones to it."""
        self._journal = journal
        self._unread = self.enter_context(contextlib.closing(journal.read()))

    def recall(self, keep: Callable[[str, Measurement], bool]) -> None:
        """Offers `keep` each run that the folder holds. It says whether it has taken it."""
        for key, measured in self._journal.read() if self._journal else ():
            if keep(key, measured):
                self._note(measured)
                self.resumed += 1

    def run(
        self,
        title: str,
        total: int,
        groups: Iterable[Sequence[Run]],
        keep: Callable[[str, Measurement], bool],
    ) -> None:
        """Does `total` runs. Those of a group are never in different tasks."""
        if not total:
            return
        logger.info("%s: %d trials to simulate", title, total)
        choice = None if self._client else self._choose(self._options.backend, total)
        backend = choice.name if choice else self._options.backend
        latest_seconds = collections.deque[float](maxlen=_TASK_RUNS)

        def task_size() -> int:
            if backend == "cuda":
                return MOST_LANES
            each = sum(latest_seconds) / len(latest_seconds) if latest_seconds else _TASK_SECONDS
            # The last runs must not all be one thread's.
            return max(1, min(int(_TASK_SECONDS / max(each, 1e-6)), _TASK_RUNS, total // 16))

        waiting = in_tasks(groups, task_size)
        with progress_bar(title, total, " trials") as advance:

            def keep_task(task: Task, measurements: list[Measurement]) -> None:
                pairs = zip(task.runs, measurements, strict=True)
                done = {run.key: measured for run, measured in pairs}
                if self._journal:
                    self._journal.add(done)
                for key, measured in done.items():
                    keep(key, measured)
                    self._note(measured)
                    latest_seconds.append(measured["seconds"])
                advance(len(done))

            if choice:
                for warning in choice.warnings:
                    self._remarks.tell(warning)
                self._threads_for(choice, total)(waiting, keep_task)
            else:
                pools.run_on_cluster(self._client, backend, total, waiting, keep_task)

    def run_controls(self, title: str, setups: Sequence[Setup]) -> list[list[Measurement]]:
        """Runs every trial of each setup as it is. The study keeps none of them."""
        return self.run_each(title, [[Run(s, trial) for trial in s.trials] for s in setups])

    def run_each(self, title: str, runs: Sequence[Sequence[Run]]) -> list[list[Measurement]]:
        """Does these runs, which are listed by setup and candidate. The study keeps none."""
        missing = {run.key for each in runs for run in each} - self._kept.keys()
        # Only as far as need be, so that the journal of a long fit is never in memory whole.
        while missing and (entry := next(self._unread, None)):
            key, measured = entry
            if (key in missing or parts_of(key)[1] is None) and self._keep(key, measured):
                missing.discard(key)
                self._note(measured)
                self.resumed += 1
        undone: list[list[Run]] = []
        for each in sorted(runs, key=lambda each: wiring_order(each[0].setup)):
            own = [run for run in each if run.key in missing]
            # An activation's trials are tested for storms in turn, and so stay together.
            size = 1 if each[0].rate is None else MOST_LANES
            undone += (own[first : first + size] for first in range(0, len(own), size))
        self.run(title, sum(map(len, undone)), undone, self._keep)
        return [[self._kept.pop(run.key) for run in each] for each in runs]

    def _keep(self, key: str, measured: Measurement) -> bool:
        if key in self._kept:
            return False
        if "first_spikes" in measured:  # as lists they would take ten times the memory
            measured = {**measured, "first_spikes": np.array(measured["first_spikes"], np.int32)}
        self._kept[key] = measured
        return True

    def _note(self, measured: Measurement) -> None:
        self.simulated += 1
        self.storms.add(measured)
        self.backends.add(measured["backend"])

    def _choose(self, backend: str, runs: int) -> Choice:
        return choose(backend, self._options.threads, self._plan, runs)

    def _threads_for(
        self, choice: Choice, runs: int
    ) -> Callable[[Iterable[Task], pools.Keep], None]:
        lanes = min(runs, MOST_LANES) if choice.gpu else 0
        key = choice.name, choice.concurrent_trials, lanes
        if key not in self._threads:
            worker = Worker(self._fly, choice.name, self._options.threads, runs)
            threads = pools.threads_for(worker, choice.concurrent_trials)
            self._threads[key] = self.enter_context(threads)
        return self._threads[key]


def wiring_order(setup: Setup) -> str:
    """Returns a key that sorts setups by wiring, since a worker keeps only the latest one."""
    return str(setup.experiment.only(Rewiring).seeds)
