"""Measures the read-outs of one run."""

import base64
import contextlib
from typing import Any, cast

import numpy as np

from drosim.analysis.tasks import Measurement, Run
from drosim.base.arrays import Ints, little_endian
from drosim.engine.background import background_of
from drosim.models.stimulus import Activity, Released
from drosim.plan.plan import Plan
from drosim.results.trial_log import TrialLog
from drosim.results.trial_views import LiveTrial

_WAITING_SPIKES = 2**15


class Meter(contextlib.ExitStack):
    def __init__(self, run: Run, plan: Plan, is_counted: bool) -> None:
        super().__init__()
        self._setup = setup = run.setup
        self.log = self.enter_context(
            contextlib.closing(TrialLog(plan, run.trial, None, is_counted, background_of(plan)))
        )
        size = plan.network.size
        self._is_control = run.cells is None
        notes_first = setup.notes_first_spikes and self._is_control
        self._first_spike = np.full(size, plan.steps, np.int32) if notes_first else None
        self._waiting: list[Activity] = []
        self._waiting_spikes = 0

    def add(self, activity: Activity) -> None:
        """Logs a quiet trial in one call, since each call to NumPy holds up the other threads."""
        self._waiting.append(activity)
        self._waiting_spikes += (
            len(activity.step) + len(activity.released.step) + activity.trace.size + 100
        )
        if self._waiting_spikes > _WAITING_SPIKES:
            self._log_waiting()

    def _log_waiting(self) -> None:
        if not self._waiting:
            return
        parts = self._waiting
        self._waiting = []
        self._waiting_spikes = 0
        activity = Activity(
            np.concatenate([part.step for part in parts]),
            np.concatenate([part.neuron for part in parts]),
            np.concatenate([part.trace for part in parts]),
            Released.joined(part.released for part in parts),
        )
        self.log.add(activity)
        if self._first_spike is not None:
            np.minimum.at(self._first_spike, activity.neuron, activity.step)

    def finish(self, seconds: float, counts: Ints | None) -> None:
        self._log_waiting()
        self.log.finish(seconds, {}, counts)
        self.log.seal()

    def measurement(self, backend: str, lazy: bool) -> Measurement:
        log = self.log
        measuring = self._setup.measuring
        readouts = self._setup.readouts
        trial = LiveTrial(log, measuring.before)
        facts = {"counts": measuring.raw(trial).tolist(), "backend": backend, "lazy": lazy}
        measured = cast(Measurement, {**log.summary, **facts})
        for place in np.flatnonzero(readouts.by_cell).tolist():
            window = measuring.window_of(place)
            own = readouts.measures[place].by_cell(trial, readouts.groups[place], window)
            sparse: list[Any] = [np.flatnonzero(own).tolist(), own[own != 0].tolist()]
            measured.setdefault("by_cell", []).append(sparse)
        if readouts.first_frames[-1]:
            measured["frames"] = base64.b64encode(little_endian(measuring.frames(trial))).decode()
        if self._first_spike is not None:
            fired = np.flatnonzero(log.counts)
            measured["first_spikes"] = [fired.tolist(), self._first_spike[fired].tolist()]
        if self._is_control:
            measured["response_spikes"] = log.response_spikes
        return measured
