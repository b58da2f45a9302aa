"""What all analyses share: set-up, running, resuming and the record."""

import collections
import contextlib
import hashlib
import itertools
import logging
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis import pools
from drosim.analysis.analysis import Analysis
from drosim.analysis.grid import Point
from drosim.analysis.groups import Groups
from drosim.analysis.journal import Journal
from drosim.analysis.measures.measure import Window, recorded_measure
from drosim.analysis.measures.rate import Rate
from drosim.analysis.readouts import Readouts
from drosim.analysis.statistics import METHOD
from drosim.analysis.tasks import Measurement, Run, Setup, Task, in_tasks, parts_of
from drosim.analysis.view import warnings_of
from drosim.analysis.worker import Worker
from drosim.backends.choice import MOST_LANES, Choice, choose
from drosim.base import limits
from drosim.base.arrays import NOBODY, Row, little_endian, marking
from drosim.base.errors import sorted_remarks, warn
from drosim.base.files import json_pieces
from drosim.base.progress import progress_bar
from drosim.base.units import stretch_of_run, to_steps
from drosim.connectome.connectome import Connectome
from drosim.connectome.provenance import ConnectomeIdentity, describe_origin
from drosim.experiment.experiment import Experiment
from drosim.experiment.profile_limits import profile_limits
from drosim.experiment.stored import to_record
from drosim.inputs.cells import OwnValues
from drosim.inputs.entry import Cells
from drosim.inputs.probes import Probes
from drosim.inputs.rewiring import Rewiring
from drosim.plan.caveats import NOISE_AND_DELAY, uses_of
from drosim.plan.physiology import undrivable
from drosim.plan.plan import Plan, make_plan
from drosim.results.analysis_data import (
    FORMAT,
    TRIALS,
    AnalysisData,
    Part,
    read_analysis_data,
    write_analysis,
)
from drosim.results.records import AnalysisRecord, Question, Readout
from drosim.results.storm_warnings import StormTally

logger = logging.getLogger(__name__)

# Long enough to hide the cost of a task, and short enough that a kill loses little.
_TASK_SECONDS, _TASK_RUNS = 0.5, 64
_CHECKED_READOUTS = 200  # against a profile's limits


@dataclass(frozen=True)
class Options:
    """These say where and how an analysis runs, and never change its answer."""

    backend: str
    threads: int | None
    scheduler: Any
    out: str | os.PathLike[str] | None
    force: bool


class Study:
    """Check it with `add_points`, then `open` it, `run` tasks and `finish`."""

    def __init__(
        self, kind: str, fly: Connectome, readouts: Readouts | None, options: Options
    ) -> None:
        """Without `readouts`, each point brings its own."""
        self.fly, self.options, self._kind = fly, options, kind
        self.warnings: dict[str, None] = {}  # and notes
        self.undrivable = NOBODY  # at any point
        self.parts: dict[str, Part] = {}  # further files of its folder
        self._folder = None if options.out is None else Path(options.out).expanduser()
        self._fingerprint = hashlib.sha256(f"{kind} {fly.content_hash}".encode())
        self._graded = np.zeros(fly.n_neurons, bool)
        self._controls: dict[str, Measurement] = {}
        self._unread: Iterator[tuple[str, Measurement]] = iter(())
        self._storms, self._backends = StormTally(), set[str]()
        self._plan: Plan | None = None
        self._journal: Journal | None = None
        self._client: Any = None
        self._threads: dict[Hashable, Callable[[Iterable[Task], pools.Keep], None]] = {}
        self._simulated = self._resumed = 0
        self._has_readouts = readouts is not None
        if readouts is not None:
            self.readouts = readouts
            self.depends_on(readouts)

    def setup(
        self, name: str, experiment: Experiment, window: Window, readouts: Readouts | None = None
    ) -> Setup:
        readouts = readouts or self.readouts
        traced = Cells(readouts.traced) if len(readouts.traced) else None
        probed = experiment.changing(Probes, lambda probes: Probes(probes.place, traced))
        identity: ConnectomeIdentity = {
            "name": self.fly.name,
            "content_hash": self.fly.content_hash,
        }
        return Setup(name, identity, probed, readouts, window)

    def add_points(self, points: list[Point], start: str | None, stop: str | None) -> list[Setup]:
        """Every point is checked before any work is done."""
        setups = []
        for number, point in enumerate(points):
            experiment, dt = point.experiment, point.experiment.parameters.dt
            window = stretch_of_run(start, stop, to_steps(experiment.duration, dt), dt, "read-out")
            setups.append(self.setup(str(number), experiment, window))
            self.add(setups[-1], point.values)
        timings = {(s.experiment.parameters.delay, s.experiment.parameters.dt) for s in setups}
        entries = (entry for setup in setups for entry in setup.experiment.each(OwnValues))
        if len(timings) > 1 and any(entry.values.get("noise") for entry in entries):
            self.warnings[NOISE_AND_DELAY] = None
        return setups

    def add(self, setup: Setup, values: Row) -> None:
        """Checks a setup, and makes the folder depend on it."""
        self.check(setup)
        record, tables = to_record(setup.experiment, self.fly)
        self.depends_on([{**record, "connectome": None}, values, setup.window])
        for table in tables.values():
            for first in range(0, len(table), 4096):
                rows = np.asarray(table[first : first + 4096], np.float32)
                self._fingerprint.update(little_endian(rows))
        if not self._has_readouts:
            self.depends_on(setup.readouts)
        if self._graded[setup.readouts.groups.members].any():
            self.depends_on("release")  # an earlier drosim took that for 0

    def check(self, setup: Setup) -> None:
        experiment, readouts = setup.experiment, setup.readouts
        # Drawing a wiring takes seconds, and can raise nothing of its own.
        self._plan = plan = make_plan(
            self.fly, experiment.changing(Rewiring, Rewiring.without_draws)
        )
        remarks = [*plan.warnings, *experiment.only(Rewiring).caveats(), *readouts.remarks]
        graded = np.zeros(self.fly.n_neurons, bool)
        if cells := plan.network.physiology:
            graded[cells.tables["graded"]] = self._graded[cells.tables["graded"]] = True
            barred = marking(len(graded), undrivable(plan.schedule.draft, cells))
            barred[self.undrivable] = True
            self.undrivable = np.flatnonzero(barred).astype(np.int32)
        for measure, _, _, groups in readouts.batches:
            measure.check(experiment, graded[groups.members], f"The read-out {groups.names[0]}")
        values = len(readouts.traced) * plan.steps
        limits.refuse_above(limits.TRACE_VALUES, values, "voltage values a trial", "read-out")
        uses = uses_of(experiment)
        for members in itertools.islice(filter(len, readouts.groups), _CHECKED_READOUTS):
            remarks += profile_limits(experiment.profile, self.fly.selecting, uses, members)
        self.warnings |= dict.fromkeys(remarks)

    def depends_on(self, fact: Any) -> None:
        """A folder is resumed only if all these are the same."""
        if isinstance(fact, Readouts):
            if not fact.are_rates or any(fact.windows) or any(fact.by_cell):
                self.depends_on([list(map(repr, fact.measures)), fact.windows, fact.by_cell])
            fact = fact.groups
        if isinstance(fact, Groups):
            self._fingerprint.update(little_endian(fact.members))
            fact = [fact.names, fact.starts.tolist()]
        for piece in json_pieces(fact, sort_keys=True):
            self._fingerprint.update(piece.encode())

    @contextlib.contextmanager
    def open(
        self, experiment: Experiment, question: Question, files: Sequence[str]
    ) -> Iterator[Analysis | None]:
        """Yields the analysis if its folder has it already. The first of `files` is its table."""
        # The candidates count, however they were chosen.
        self.depends_on({key: value for key, value in question.items() if key != "among"})
        self._record: AnalysisRecord = {
            "format": FORMAT,
            "kind": self._kind,
            "finished": False,
            "fingerprint": self._fingerprint.hexdigest(),
            **describe_origin(self.fly, experiment.model.version),  # type: ignore[typeddict-item]
            "question": question,
            "statistics": METHOD,
            "readouts": self._recorded_readouts() if self._has_readouts else [],
            "experiment": to_record(experiment, self.fly)[0],
            "stormed": False,
            "warnings": [],
            "table_file": files[0],
            "files": dict.fromkeys((*files, TRIALS, *self.parts)),
        }
        options = self.options
        with contextlib.ExitStack() as self._stack:
            if options.scheduler is None:
                self._choose(options.backend, 1)
            else:  # the workers' machines decide what can run
                self._choose("reference" if options.backend == "cuda" else options.backend, 1)
                self._client = self._stack.enter_context(pools.connected(options.scheduler))
            if self._folder:
                journal = Journal(self._folder, self._record, options.force)
                self._journal = self._stack.enter_context(journal)
                if journal.is_finished:
                    yield told(read_analysis_data(self._folder))
                    return
                self._unread = self._stack.enter_context(contextlib.closing(journal.read()))
            for warning in self.warnings:
                warn(warning)
            try:
                yield None
            except KeyboardInterrupt as interrupt:
                if self._folder:
                    interrupt.add_note(f"The same command goes on from what {self._folder} holds.")
                raise

    def recall(self, keep: Callable[[str, Measurement], bool]) -> None:
        """Offers `keep` each run that the folder holds. It says whether it has taken it."""
        for key, measured in self._journal.read() if self._journal else ():
            if keep(key, measured):
                self._note(measured)
                self._resumed += 1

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
        choice = None if self._client else self._choose(self.options.backend, total)
        backend = choice.name if choice else self.options.backend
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
                    self.tell(warning)
                self._threads_for(choice, total)(waiting, keep_task)
            else:
                pools.run_on_cluster(self._client, backend, total, waiting, keep_task)

    def run_controls(self, title: str, setups: Sequence[Setup]) -> list[list[Measurement]]:
        """Every trial of each setup as it is. The study keeps none of them."""
        runs = [[Run(setup, trial) for trial in setup.trials] for setup in setups]
        missing = {run.key for each in runs for run in each} - self._controls.keys()
        # Only as far as need be, so that the journal of a long fit is never in memory whole.
        while missing and (entry := next(self._unread, None)):
            if self._keep_control(*entry):
                missing.discard(entry[0])
                self._note(entry[1])
                self._resumed += 1
        ordered = sorted(runs, key=lambda each: wiring_order(each[0].setup))
        undone = [[run] for each in ordered for run in each if run.key in missing]
        self.run(title, len(undone), undone, self._keep_control)
        return [[self._controls.pop(run.key) for run in each] for each in runs]

    def tell(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings[warning] = None
            warn(warning)

    def tell_of_storms(self) -> None:
        for warning in self._storms.warnings(self._record["experiment"].get("expanded_profile")):
            self.tell(f"{warning} The column stormed marks the rows.")

    def tell_of_storms_in(self, measurements: Iterable[Measurement]) -> None:
        """Where the other runs were only tries."""
        self._storms = StormTally(measurements)
        self.tell_of_storms()

    def finish(self, table: pa.Table, trials: pa.Table, **more: Any) -> Analysis:
        warnings, notes = sorted_remarks(self.warnings)
        record: AnalysisRecord = {
            **self._record,
            "finished": True,
            "backends": sorted(self._backends),
            "simulated_trials": self._simulated,
            "resumed_trials": self._resumed,
            "stormed": any(table["stormed"].to_pylist()),
            "warnings": warnings,
            "notes": notes,
            "paper_names": self.fly.selecting.lexicon.paper_names,
        }
        if self._has_readouts and not self.readouts.are_rates and "readout" in table.column_names:
            units = pa.array([measure.unit for measure in self.readouts.measures])
            whose = pc.index_in(table["readout"], pa.array(self.readouts.names))
            table = table.append_column("unit", units.take(whose))
        parts = {self._record["table_file"]: table, TRIALS: trials, **self.parts}
        analysis = AnalysisData(cast(AnalysisRecord, {**record, **more}), parts)
        if self._folder and self._journal:
            write_analysis(self._folder, analysis)
            self._journal.discard()
        return Analysis(analysis)

    def _keep_control(self, key: str, measured: Measurement) -> bool:
        if parts_of(key)[1] is not None or key in self._controls:
            return False
        if "first_spikes" in measured:  # as lists they would take ten times the memory
            measured = {**measured, "first_spikes": np.array(measured["first_spikes"], np.int32)}
        self._controls[key] = measured
        return True

    def _note(self, measured: Measurement) -> None:
        self._simulated += 1
        self._storms.add(measured)
        self._backends.add(measured["backend"])

    def _choose(self, backend: str, runs: int) -> Choice:
        assert self._plan, "a setup is added first"
        return choose(backend, self.options.threads, self._plan, runs)

    def _threads_for(
        self, choice: Choice, runs: int
    ) -> Callable[[Iterable[Task], pools.Keep], None]:
        key = choice.name, choice.concurrent_trials, min(runs, MOST_LANES) * bool(choice.gpu)
        if key not in self._threads:
            worker = Worker(self.fly, choice.name, self.options.threads, runs)
            threads = pools.threads_for(worker, choice.concurrent_trials)
            self._threads[key] = self._stack.enter_context(threads)
        return self._threads[key]

    def _recorded_readouts(self) -> list[Readout]:
        groups, recorded = self.readouts.groups, list[Readout]()
        labels = groups.shown_names(self.fly.annotations)
        for name, label, cells, measure in zip(
            groups.names, labels, groups, self.readouts.measures, strict=True
        ):
            optional = {
                "label": label != name and label,
                "graded": bool(self._graded[cells].any()),
                **asdict(measure),
            }
            used = {key: value for key, value in optional.items() if value}
            if measure.name != Rate.name:
                used |= recorded_measure(measure)
            recorded.append(cast(Readout, {"name": name, "n_neurons": len(cells), **used}))
        return recorded


def told(analysis: AnalysisData) -> Analysis:
    for warning in warnings_of(analysis.record):
        warn(warning)
    return Analysis(analysis)


def wiring_order(setup: Setup) -> str:
    """Drawing one takes seconds, and a worker keeps only the latest."""
    return str(setup.experiment.only(Rewiring).seeds)
