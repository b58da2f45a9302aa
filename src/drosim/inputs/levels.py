"""What drives and currents share: a level for some cells, steady or from a table."""

from dataclasses import dataclass, field

import numpy as np

from drosim.base.errors import InputError, warn
from drosim.base.units import format_time
from drosim.inputs.draft import Draft, Source
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.inputs.pulses import PULSE_KEYS, Train
from drosim.inputs.section import Recorder, Timed
from drosim.inputs.time_tables import TimeTable

LEVEL_KEYS = ("table", "every", "channels", *PULSE_KEYS, "start", "stop")


@dataclass(frozen=True)
class Levelled(Timed):
    level: float | TimeTable
    train: Train | None = field(default=None, kw_only=True)

    @property
    def steady_level(self) -> float | None:
        return None if isinstance(self.level, TimeTable) else self.level

    def record(self, recorder: Recorder) -> Keys:
        if not isinstance(table := self.level, TimeTable):
            level = {} if self.train and not self.train.width else {str(self.level_key): self.level}
            return {
                **level,
                **(self.train.record() if self.train else {}),
                **super().record(recorder),
            }
        return {
            "table": recorder.table(table.values),
            "every": format_time(table.every),
            "channels": recorder.channels(self.cells.indices, table.column, table.values.shape[1]),
            **super().record(recorder),
        }

    def source_in(self, draft: Draft) -> Source:
        neurons = self.cells.indices
        table = self.level
        first, stop = self.steps_in(draft)
        if not isinstance(table, TimeTable):
            column = np.zeros(len(neurons), np.int32)
            pulses, length = self.train.in_steps(draft, self.place) if self.train else (None, stop)
            level = np.array([[table]], np.float64)
            return Source(neurons, column, level, first, min(stop, first + length), None, pulses)
        hold = min(draft.step_at(table.every, self.place, "every"), draft.steps)
        stop = min(stop, first + hold * len(table.values))
        return Source(neurons, table.column, table.values, first, stop, hold)


def interval_of(entry: Entry, level: object) -> tuple[float, float | None]:
    """Reads an entry's start and stop. A table's own times count from `start`."""
    start, stop = entry.interval()
    if not isinstance(level, TimeTable) or not level.first_ms:
        return start, stop
    if start:
        warn(
            f"{entry.place}: the table's times count from start = {start:g} ms, so its first row "
            f"comes at {start + level.first_ms:g} ms. If they are times of the run, remove start."
        )
    start += level.first_ms
    return start, None if stop is None else max(start, stop)


def chosen_key(entry: Entry, choices: tuple[str, ...]) -> str:
    given = [key for key in choices if key in entry]
    if len(given) != 1:
        raise InputError(
            f"{entry.place}: give exactly one of {', '.join(choices)}; "
            f"it has {' and '.join(given) or 'none'}."
        )
    for key in ("every", "channels"):
        if key in entry and "table" not in entry:
            raise entry.fault(key, "belongs to a table, and there is none. Remove it.")
    return given[0]
