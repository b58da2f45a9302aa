"""The direct test of a storm: run on without input, and see whether the activity does too.

A short look ends as soon as the activity has died out or levelled off. Following it from there to
a verdict costs far more. Both are rationed, by rules that look at spikes and never at a clock, so
every machine and back end tests the same trials.
"""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from drosim.backends.protocol import Batch, activities
from drosim.base.cancelling import stop_if_cancelled
from drosim.models.stimulus import Stimulus
from drosim.plan.plan import Plan
from drosim.results.storms import SustainWatch
from drosim.results.trial_log import TrialLog

# Of the trials' own steps, the shares for routine looks and for following.
_LOOK_SHARE = 0.07
_FOLLOW_SHARE = 0.05
_PAUSES_IN_A_LOOK = 2.5
WithoutInput = Callable[[int, int, int, int], Iterable[Stimulus]]  # as `Schedule.without_input`


class StormTestBudget(Protocol):
    """Decides which trials are tested for lasting activity.

    It is asked about each trial in the order of these methods. `allows_verdict` is asked only where
    the activity has levelled off.
    """

    def allows_look(self, log: TrialLog) -> bool: ...
    def allows_verdict(self, log: TrialLog) -> bool: ...
    def note(self, log: TrialLog) -> None: ...


class EveryOrNone:
    """Every trial is tested, or none."""

    def __init__(self, tests: bool) -> None:
        self._tests = tests

    def allows_look(self, log: TrialLog) -> bool:
        return self._tests

    def allows_verdict(self, log: TrialLog) -> bool:
        return self._tests

    def note(self, log: TrialLog) -> None:
        pass


class AgainstControl(EveryOrNone):
    """The budget for a variation of a trial that was tested.

    A storm is followed only where it is new.
    """

    def __init__(self, plan: Plan, turn: int, response: int | None, control_stormed: bool) -> None:
        super().__init__(not control_stormed)
        self._plan = plan
        self._turn = turn
        self._response = response

    def allows_look(self, log: TrialLog) -> bool:
        is_due = self._turn % _periods(self._plan, log.sustain)[0] == 0
        return is_due or self._response is None or _is_busier(log, self._response)


class InTurn:
    """The budget for ascending trials of one experiment, which other threads may be running.

    It tests the first, some at even intervals, any that is much busier than the first, and any
    whose activity levels off until one has been found self-sustained.
    """

    def __init__(self, plan: Plan, trials: Sequence[int]) -> None:
        self._plan = plan
        self._waiting = iter(trials)
        self._first = self._unnoted = next(self._waiting, -1)
        self._changed = threading.Condition()
        self._first_response: int | None = None
        self._noted_later: set[int] = set()
        self._first_sustained = math.inf

    def allows_look(self, log: TrialLog) -> bool:
        if log.trial == self._first:
            self._note_response(log)
        if (log.trial - self._first) % _periods(self._plan, log.sustain)[0] == 0:
            return True
        self._wait_until(lambda: self._first_response is not None)
        return _is_busier(log, self._first_response or 0)

    def allows_verdict(self, log: TrialLog) -> bool:
        trial = log.trial
        if (trial - self._first) % _periods(self._plan, log.sustain)[1] == 0:
            return True
        self._wait_until(lambda: self._first_sustained < trial or self._unnoted == trial)
        return self._first_sustained > trial

    def note(self, log: TrialLog) -> None:
        if log.trial == self._first:
            self._note_response(log)
        with self._changed:
            if log.summary["self_sustained"]:
                self._first_sustained = min(self._first_sustained, log.trial)
            self._noted_later.add(log.trial)
            while self._unnoted in self._noted_later:
                self._noted_later.remove(self._unnoted)
                self._unnoted = next(self._waiting, -1)
            self._changed.notify_all()

    def _note_response(self, log: TrialLog) -> None:
        with self._changed:
            self._first_response = log.response_spikes
            self._changed.notify_all()

    def _wait_until(self, is_known: Callable[[], bool]) -> None:
        """Waits for a verdict. It is always of an earlier trial, which has begun already."""
        with self._changed:
            while not self._changed.wait_for(is_known, 0.05):
                stop_if_cancelled()


class Aftermath:
    """Runs the lanes of a batch on without input, a pause at a time, for a watch in each."""

    def __init__(
        self, batch: Batch, watches: Sequence[SustainWatch], without_input: Sequence[WithoutInput]
    ) -> None:
        self._batch = batch
        self._watches = watches
        self._without_input = without_input
        self._last_with_input = [max(0, batch.step(lane) - 1) for lane in range(len(watches))]

    def extend(self) -> None:
        """Runs on each lane that has no verdict, since a GPU takes no longer for all of them."""
        batch = self._batch
        streams = {}
        for lane, watch in enumerate(self._watches):
            if watch.verdict is None and watch.can_be_tested:
                first = batch.step(lane)
                like = self._last_with_input[lane]
                stop = min(first + watch.pause, watch.end)
                streams[lane] = self._without_input[lane](first, stop, batch.stride, like)
        for done in activities(batch, streams):
            for lane, activity in done.items():
                self._watches[lane].add(activity.step, activity.neuron)
        for lane in streams:
            self._watches[lane].end_pause(batch.step(lane))


def judge_trials(
    batch: Batch, logs: Sequence[TrialLog], budgets: Sequence[StormTestBudget]
) -> None:
    """Gives a verdict to those finished trials of the batch that their budgets pick."""
    watches = [log.sustain for log in logs]
    aftermath = Aftermath(batch, watches, [r.plan.schedule.without_input for r in logs])
    for log, watch, budget in zip(logs, watches, budgets, strict=True):
        is_open = log.summary["self_sustained"] is None and watch.can_be_tested
        if is_open and (budget.allows_look(log) or log.needs_verdict):
            while watch.verdict is None and not watch.has_levelled:
                aftermath.extend()
            if not watch.has_levelled or budget.allows_verdict(log):
                while watch.verdict is None:
                    aftermath.extend()
                log.note_verdict(watch.verdict)
        budget.note(log)


def _periods(plan: Plan, watch: SustainWatch) -> tuple[int, int]:
    """Returns how often a trial is looked at, and how often one is followed, in trials."""
    look = _PAUSES_IN_A_LOOK * watch.pause
    looks = math.ceil(look / (_LOOK_SHARE * plan.steps))
    rest = max(1, watch.end - plan.steps - look)
    return looks, looks * math.ceil(rest / (_FOLLOW_SHARE * plan.steps * looks))


def _is_busier(log: TrialLog, usual_response: int) -> bool:
    return log.response_spikes > 1.5 * usual_response + 10
