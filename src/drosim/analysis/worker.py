"""Carries out tasks. Each thread keeps its batch, and with it what that has prepared."""

import contextlib
import functools
import itertools
import threading
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from drosim.analysis.meter import Meter
from drosim.analysis.tasks import Measurement, Run, Task
from drosim.backends.choice import choose
from drosim.backends.protocol import Batch, Lane
from drosim.backends.settling import settling_steps
from drosim.base.cancelling import cancelled_by, stop_if_cancelled
from drosim.connectome.connectome import Connectome
from drosim.engine.closed_loop import ClosedLoop, lanes_to
from drosim.engine.self_sustain import (
    AgainstControl,
    EveryOrNone,
    InTurn,
    StormTestBudget,
    judge_trials,
)
from drosim.engine.spike_writers import SpikeWriters
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells
from drosim.kernels.native import ieee_floats
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity
from drosim.plan.plan import Plan, make_plan

# A fork costs a snapshot and a restore, which is about what this many steps cost.
_FORK_STEPS = 100
_SHARED_SPIKES = 2**23  # of the control, kept in memory for its forks


class Worker:
    def __init__(self, fly: Connectome, backend: str, threads: int | None, runs: int) -> None:
        """`runs` is the count in all, which decides how cores are shared."""
        self.cancelled = threading.Event()
        self._fly = fly
        self._runs = runs
        self._choose = functools.partial(choose, backend, threads, runs=runs)
        self._own = threading.local()

    def __call__(self, task: Task) -> list[Measurement]:
        with ieee_floats(), cancelled_by(self.cancelled):
            own: _ThreadBatch | None = vars(self._own).pop("own", None)  # a failed one is dropped
            if own is None:
                plans = _Plans(self._fly)
                choice = self._choose(plans.of(task.runs[0]))
                own = _ThreadBatch(plans, choice.create_batch(self._runs), choice.name)
            measurements = own.run(task.runs)
            if own.batch.is_lazy or not task.runs[0].control_was_lazy:
                self._own.own = own  # else one ignition would slow all that follow
        return measurements


class _Plans:
    """Makes plans, and keeps the latest, since a back end knows a network again only as the same
    object.
    """

    def __init__(self, fly: Connectome) -> None:
        self._fly = fly
        self._latest: tuple[str, Plan] | None = None

    def control(self, run: Run) -> Plan:
        if self._latest is None or self._latest[0] != run.setup.token:
            self._latest = run.setup.token, make_plan(self._fly, run.setup.experiment)
        return self._latest[1]

    def of(self, run: Run) -> Plan:
        plan = self.control(run)
        if run.cells is None:
            return plan
        if run.rate is None:
            return plan.also_silencing(run.cells, run.setup.holds)
        if run.also_silenced is not None:
            plan = plan.also_silencing(run.also_silenced, run.setup.holds)
        return plan.also_driving(Drive("activation", Cells(run.cells), 0.0, None, run.rate))


@dataclass(frozen=True)
class _Fork:
    """The control of one trial as far as the latest fork."""

    token: str
    step: int
    snapshot: Snapshot
    activities: list[Activity]


class _ThreadBatch:
    """One thread's batch, which serves for every candidate and point."""

    def __init__(self, plans: _Plans, batch: Batch, backend: str) -> None:
        self.batch = batch
        self._plans = plans
        self._backend = backend
        self._fork: _Fork | None = None

    def run(self, runs: list[Run]) -> list[Measurement]:
        measurements: list[Measurement] = []
        for _, alike in itertools.groupby(self._planned(runs), lambda p: _sharing_key(p[1])):
            while lanes := list(itertools.islice(alike, self.batch.lanes)):
                measurements += self._run_side_by_side(lanes)
        return measurements

    def _planned(self, runs: list[Run]) -> Iterator[tuple[Run, Plan, StormTestBudget]]:
        for _, group in itertools.groupby(
            runs, lambda run: (run.setup.token, run.candidate, run.rate)
        ):
            trials = list(group)
            plan = self._plans.of(trials[0])
            in_turn = InTurn(plan, [run.trial for run in trials if _is_in_turn(run)])
            for run in trials:
                yield run, plan, in_turn if _is_in_turn(run) else _budget(run, plan)

    def _run_side_by_side(
        self, lanes: list[tuple[Run, Plan, StormTestBudget]]
    ) -> list[Measurement]:
        began = time.perf_counter()
        batch = self.batch
        with contextlib.ExitStack() as stack:
            meters = [
                stack.enter_context(Meter(run, plan, batch.counts_spikes)) for run, plan, _ in lanes
            ]
            if self._should_fork(*lanes[0][:2]):
                self._start_at_fork(lanes[0][0], meters[0])
            else:
                batch.start([Lane(plan.network, run.trial) for run, plan, _ in lanes])
            plans = [plan for _, plan, _ in lanes]
            loops = [
                ClosedLoop(plan, meter.log.trial, meter.log.behaviour)
                if meter.log.behaviour
                else None
                for plan, meter in zip(plans, meters, strict=True)
            ]
            writers = stack.enter_context(SpikeWriters(batch))
            for _, done in lanes_to(batch, plans, loops):
                for lane, activity in done.items():
                    writers.hand(lane, meters[lane].add, activity)
            seconds = (time.perf_counter() - began) / len(lanes)
            is_lazy = batch.is_lazy
            for lane, meter in enumerate(meters):
                writers.hand(lane, meter.finish, seconds, batch.counts(lane))
            writers.wait()
            judge_trials(batch, [meter.log for meter in meters], [budget for *_, budget in lanes])
            return [meter.measurement(self._backend, is_lazy) for meter in meters]

    def _should_fork(self, run: Run, plan: Plan) -> bool:
        spared = run.same_until + settling_steps(plan.network)
        is_silencing = run.cells is not None and run.rate is None
        pays = is_silencing and spared >= _FORK_STEPS and not run.control_was_lazy
        pays = pays and self._backend != "cuda"
        return pays and plan.network.model.shortcuts.forking and not plan.experiment.has_body

    def _start_at_fork(self, run: Run, meter: Meter) -> int:
        """Runs come in order of `same_until`, so the control is run just once for all of them."""
        batch = self.batch
        plan = self._plans.control(run)
        fork = self._fork
        is_same_trial = fork and (fork.token, fork.snapshot.trial) == (run.setup.token, run.trial)
        if fork and is_same_trial and fork.step <= run.same_until:
            batch.restore(plan.network, fork.snapshot)
            shared = fork.activities
        else:
            batch.start([Lane(plan.network, run.trial)])
            shared = []
        spikes = sum(map(_size_of, shared))
        for stimulus in plan.schedule.stimuli(batch.step(0), run.same_until, batch.stride):
            stop_if_cancelled()
            if spikes > _SHARED_SPIKES:
                break
            shared.append(batch.advance({0: stimulus})[0])
            spikes += _size_of(shared[-1])
        self._fork = _Fork(run.setup.token, batch.step(0), batch.snapshot(0), shared)
        for activity in shared:
            meter.add(activity)
        return batch.step(0)


def _size_of(activity: Activity) -> int:
    return len(activity.step) + len(activity.released.step) + activity.trace.size


def _sharing_key(plan: Plan) -> Hashable:
    """Returns a key that is equal for plans that can be in one batch."""
    return id(plan.network.wiring.targets), plan.network.model.version


def _is_in_turn(run: Run) -> bool:
    """Returns whether a run's trials are tested for storms in turn, as those of a plain run are.

    An activation's are.
    """
    is_activation = run.rate is not None and not run.control_was_sustained
    return is_activation and not run.setup.readouts.need_storm_tests


def _budget(run: Run, plan: Plan) -> StormTestBudget:
    if run.setup.readouts.need_storm_tests:
        return EveryOrNone(True)
    if run.candidate is None:
        return EveryOrNone(run.trial < run.setup.first_trial + run.setup.tested_trials)
    turn = run.candidate + run.trial
    return AgainstControl(plan, turn, run.control_response, run.control_was_sustained)
