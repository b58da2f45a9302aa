"""What is done to the network when, handed to a back end one stretch of steps at a time."""

import bisect
import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drosim.base.arrays import NOBODY, Doubles, Floats, Ints, Longs, Mask, marking
from drosim.inputs.draft import Draft, KickList, Silence, Source
from drosim.kernels.native import ieee_floats
from drosim.models.physiology.tables import Physiology
from drosim.models.stimulus import Settling, Stimulus
from drosim.plan.channels import Channels

# Values in one stimulus's table, so that a long table is never in memory whole.
TABLE_CELLS = 2**20
# A row that would be repeated to so many values is quicker as a steady stimulus of its own.
WIDE_ROW = 2**14


class _Period(NamedTuple):
    """What holds between two changes."""

    silenced: Mask
    held: Ints
    varying: tuple[bool, bool]  # the drives, and the currents
    first_levels: tuple[Longs, Floats]


class Schedule:
    def __init__(
        self, draft: Draft, membrane_decay: float, physiology: Physiology | None = None
    ) -> None:
        self._size = draft.fly.n_neurons
        self._dt = draft.parameters.dt
        self._leak = 1 - (physiology.membrane_decay if physiology else np.array([membrane_decay]))
        self._kind = physiology.tables["kind"] if physiology and len(self._leak) > 1 else None
        is_noisy = bool(physiology and physiology.is_noisy)
        # At rest, noise is part of the brain, and not an input that ends.
        self._noise_stops = draft.noise_stops if is_noisy and not draft.rest else 0
        self._is_always_noisy = is_noisy and draft.rest is not None
        self._kick_lists = draft.kick_lists
        self._silences = draft.silences
        currents = draft.currents
        if draft.rest and len(draft.rest.neurons):
            currents = [draft.rest.current, *currents]
        self.injected = _union(currents)
        self.silenced = _union(draft.silences)
        kinds = None if self._kind is None else self._kind[self.injected]
        self.currents = Channels(currents, self.injected, kinds)
        self._in_channel = np.zeros(self.currents.count, np.int32)  # a neuron of each
        self._in_channel[self.currents.channel] = self.injected
        self.settling = None
        self._idle_current = np.zeros((1, self.currents.count), np.float32)
        if rest := draft.rest:
            everyone = np.arange(self._size, dtype=np.int32)
            current = self.step_current(rest.mv.astype(np.float64) + 0.0, everyone)
            self.settling = Settling(rest.settling_steps, current, is_noisy)
            self._idle_current[0] = current[self._in_channel]
        self._take_drives(draft)

    def with_drives_of(self, draft: Draft) -> "Schedule":
        twin = copy.copy(self)
        twin._take_drives(draft)
        return twin

    def _take_drives(self, draft: Draft) -> None:
        self.draft = draft
        sources = [*draft.drives, *draft.currents]
        self.driven = _union([*draft.drives, *draft.kick_lists])
        self.keeping_refractory = NOBODY
        if draft.has_keeping_drive:
            never = marking(self._size, np.concatenate([NOBODY, *draft.never_refractory]))
            self.keeping_refractory = self.driven[~never[self.driven]]
        self.drives = Channels(draft.drives, self.driven)
        timed: list[Source | Silence] = [*sources, *self._silences]
        self._changes = sorted(
            {self._noise_stops, *(step for item in timed for step in (item.first, item.stop))}
        )
        self._latest: tuple[int, _Period] | None = None
        self._latest_row: tuple[tuple[int, int], tuple[Longs, Floats]] | None = None
        ends = [source.stop for source in sources if source.first < source.stop]
        ends += [int(kicks.steps[-1]) + 1 for kicks in draft.kick_lists if len(kicks.steps)]
        self.input_ends = max(
            [self._noise_stops, *ends]
        )  # the step from which nothing is stimulated

    def also_silencing(self, silence: Silence) -> "Schedule":
        twin = copy.copy(self)
        twin._silences = [*self._silences, silence]
        twin._latest = None
        twin._latest_row = None
        twin._changes = sorted({*self._changes, silence.first, silence.stop})
        twin.silenced = np.union1d(self.silenced, silence.neurons)
        return twin

    def stimuli(
        self, first: int, stop: int, longest: int, widths: tuple[int, int] | None = None
    ) -> Iterator[Stimulus]:
        """Yields stimuli that cover the steps from `first` to before `stop`, `longest` at most at a
        time.

        `widths` are those of the chances and currents, if the caller will give them more channels.
        """
        widths = widths or (self.drives.count, self.currents.count)
        changes = self._changes[bisect.bisect_right(self._changes, first) :]
        for end in (*changes[: bisect.bisect_left(changes, stop)], stop):
            yield from self._between_changes(first, end, longest, widths)
            first = end

    def without_input(self, first: int, stop: int, longest: int, like: int) -> Iterator[Stimulus]:
        """Yields stimuli with the silences of step `like`, and with all input and noise off but
        what keeps a brain at rest.
        """
        levels = np.zeros((1, self.drives.count), np.int64), self._idle_current
        silenced, held, *_ = self._period_at(like)
        for start in range(first, stop, longest):
            steps = min(longest, stop - start)
            yield Stimulus(
                start, steps, *levels, NOBODY, NOBODY, silenced, held, self._is_always_noisy
            )

    def _between_changes(
        self, first: int, stop: int, longest: int, widths: tuple[int, int]
    ) -> Iterator[Stimulus]:
        is_noisy = self._is_always_noisy or first < self._noise_stops
        period = self._period_at(first)
        silenced, held, varying, _ = period
        width = max(itertools.compress(widths, varying), default=0)
        while (start := first) < stop:
            steps = min(longest, stop - start)
            same = min(self.drives.row_ends(start), self.currents.row_ends(start)) - start
            if same * width >= WIDE_ROW:
                steps = min(steps, same)
                chance, current = self._row_at(start, start + same, period)
            else:
                steps = min(steps, max(1, TABLE_CELLS // max(width, 1)))
                chance, current = self._levels(start, steps, period)
            first += steps
            yield Stimulus(
                start, steps, chance, current, *self._kicks(start, steps), silenced, held, is_noisy
            )

    def _period_at(self, step: int) -> _Period:
        """Returns the input at a step: the same arrays for as long as nothing changes, so that
        short stimuli stay cheap.
        """
        period = bisect.bisect_right(self._changes, step)
        latest = self._latest
        if latest is None or latest[0] != period:
            now = [s for s in self._silences if s.first <= step < s.stop]
            silenced = marking(self._size, _union([s for s in now if not s.holds]))
            held = _union([s for s in now if s.holds])
            varying = self.drives.varies_at(step), self.currents.varies_at(step)
            levels = self._chances(step, 1), self._currents(step, 1)
            latest = self._latest = period, _Period(silenced, held, varying, levels)
        return latest[1]

    def _row_at(self, step: int, end: int, period: _Period) -> tuple[Longs, Floats]:
        """Returns the input of one row, and keeps it, since a closed loop asks for one row many
        times.
        """
        key = (bisect.bisect_right(self._changes, step), end)
        latest = self._latest_row
        if latest is None or latest[0] != key:
            latest = self._latest_row = key, self._levels(step, 1, period)
        return latest[1]

    def _levels(self, first: int, steps: int, period: _Period) -> tuple[Longs, Floats]:
        chance, current = period.first_levels
        return (
            self._chances(first, steps) if period.varying[0] else chance,
            self._currents(first, steps) if period.varying[1] else current,
        )

    @ieee_floats()
    def _chances(self, first: int, steps: int) -> Longs:
        return self.drives.total(first, steps, self.chance_of).astype(np.int64)

    @ieee_floats()
    def _currents(self, first: int, steps: int) -> Floats:
        return self.step_current(self.currents.total(first, steps, np.asarray), self._in_channel)

    def step_current(self, millivolts: Doubles, neurons: Ints) -> Floats:
        leak = self._leak if self._kind is None else self._leak[self._kind[neurons]]
        return (leak * millivolts).astype(np.float32)

    def chance_of(self, rate: Doubles) -> Doubles:
        """Returns the chances of a kick as whole numbers up to 2³², so that their float64 sum is
        the exact integer sum.
        """
        chance = np.asarray(rate * self._dt)
        chance /= 1000
        chance *= 2**32
        return np.floor(chance, out=chance)

    def _kicks(self, first: int, steps: int) -> tuple[Ints, Ints]:
        when = [NOBODY]
        who = [NOBODY]
        if not self._kick_lists:
            return when[0], who[0]
        for kicks in self._kick_lists:
            due = kicks.steps[slice(*np.searchsorted(kicks.steps, [first, first + steps]))]
            when.append(np.repeat(due, len(kicks.neurons)))
            who.append(np.tile(kicks.neurons, len(due)))
        step = np.concatenate(when)
        neuron = np.concatenate(who)
        order = np.argsort(step)
        return step[order], neuron[order]


def _union(items: Sequence[Source | Silence | KickList]) -> Ints:
    if len(items) < 2:
        return items[0].neurons if items else NOBODY
    return np.unique(np.concatenate([NOBODY, *(item.neurons for item in items)]))
