"""An experiment's times as whole steps."""

import numpy as np

from drosim.base.units import is_on_a_step, step_at, to_steps
from drosim.experiment.experiment import Experiment, Input, KickTimes, Timed, TimeTable
from drosim.plan.channels import Source
from drosim.plan.schedule import KickList, Schedule, Silence


class Timing:
    """Converts times, and notes in `remarks` each that it had to move or that has no effect."""

    def __init__(self, experiment: Experiment) -> None:
        self.remarks: list[str] = []
        self._experiment = experiment
        self._dt = experiment.model.dt
        self.steps = self._steps(experiment.duration, experiment.place, "duration")
        self.delay = self._steps(experiment.model.delay, experiment.place, "delay")
        self.refractory = self._steps(experiment.model.refractory, experiment.place, "refractory")

    def schedule(self, size: int, membrane_decay: float) -> Schedule:
        drives, kick_lists = [], []
        for drive in self._experiment.drives:
            if isinstance(drive.level, KickTimes):
                kick_lists.append(self._kick_list(drive, drive.level))
            else:
                drives.append(self._source(drive))
        return Schedule(
            size=size,
            dt=self._dt,
            membrane_decay=membrane_decay,
            drives=drives,
            kick_lists=kick_lists,
            currents=[self._source(current) for current in self._experiment.currents],
            silences=[
                Silence(s.cells.indices, *self._interval(s)) for s in self._experiment.silences
            ],
        )

    def _steps(self, ms: float, place: str, name: str) -> int:
        return step_at(ms, self._dt, f"{place}: {name}", self.remarks.append)

    def _interval(self, entry: Timed) -> tuple[int, int]:
        first = min(self._steps(entry.start, entry.place, "start"), self.steps)
        stop = self.steps if entry.stop is None else self._steps(entry.stop, entry.place, "stop")
        stop = min(stop, self.steps)
        if first >= stop:
            self.remarks.append(f"{entry.place} is on in no step of the run. Check its times.")
        return first, stop

    def _source(self, entry: Input) -> Source:
        neurons, table = entry.cells.indices, entry.level
        first, stop = self._interval(entry)
        if not isinstance(table, TimeTable):
            column = np.zeros(len(neurons), np.int32)
            return Source(neurons, column, np.array([[table]], np.float64), first, stop, None)
        hold = min(self._steps(table.every, entry.place, "every"), self.steps)
        stop = min(stop, first + hold * len(table.values))
        return Source(neurons, table.column, table.values, first, stop, hold)

    def _kick_list(self, drive: Input, kicks: KickTimes) -> KickList:
        first, stop = self._interval(drive)
        moved = [time for time in kicks.times if not is_on_a_step(time, self._dt)]
        if moved:
            self._steps(moved[0], drive.place, "a kick time")
            if moved[1:]:
                self.remarks[-1] += f" So were {len(moved) - 1:,} more."
        steps = [to_steps(time, self._dt) for time in kicks.times]
        due = [step for step in steps if first <= step < stop]
        if len(due) < len(steps):
            self.remarks.append(
                f"{drive.place}: {len(steps) - len(due):,} of its kick times lie outside "
                "the run or its start and stop, and have no effect."
            )
        return KickList(drive.cells.indices, np.unique(np.array(due, np.int32)))
