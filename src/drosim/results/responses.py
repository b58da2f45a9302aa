"""Who responded in a run: by type, with stimulated and silenced cells apart from the rest."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, Longs, Mask, to_numpy
from drosim.base.words import counted, with_side
from drosim.connectome.annotations import coded
from drosim.connectome.groups import Groups
from drosim.results.activity import RunActivity
from drosim.results.changes import verdicts
from drosim.results.measures.latency import Latency
from drosim.results.measures.rate import Rate
from drosim.results.rates import Tally
from drosim.results.records import Response
from drosim.results.run_protocol import RunProtocol
from drosim.results.timeline import Window, settled_before
from drosim.results.trial_views import Rates, TrialView

GRADED = "graded: its release"
VERDICTS = {1: "excited", -1: "inhibited", 0: None}
_SIDES = (None, "L", "R", "M")
# A type is split where one side responds this many times more, and by this many spikes in all.
_ONE_SIDED = 3
_LEAST_SPIKES = 5
_SECONDS_FOR_INHIBITION = 5  # of all trials
_BEYOND_CHANCE = 25  # variances


@dataclass(frozen=True)
class Baseline:
    """Stretches of steps: one with background activity alone, and the one that follows."""

    before: tuple[int, int] | None  # None stands for the rates of a brain at rest
    during: tuple[int, int]


class TypeGroups:
    """An untyped neuron stands alone, under its ID. A one-sided type is a group on each side."""

    def __init__(
        self,
        neurons: pa.Table,
        stimulated: Mask,
        silenced: Mask,
        response: Doubles,
        holds: bool = False,
        graded: Mask | None = None,
    ) -> None:
        """`response` is each neuron's spikes, or their change."""
        codes, self._types = coded(neurons["type"])
        self._ids = to_numpy(neurons["id"])
        self._how = "" if holds else " (output cut)"
        owner = np.where(codes < len(self._types), codes, len(self._types) + np.arange(len(codes)))
        whole = (4 * owner + stimulated + 2 * silenced).astype(np.int64)
        side_codes, labels = coded(neurons["side"])
        side = np.array([_SIDES.index(s) if s in _SIDES else 0 for s in (*labels, None)])[
            side_codes
        ]
        keys = 4 * whole + side * _is_shown_by_side(
            np.unique(whole, return_inverse=True)[1], side, response
        )
        self._keys, self.group, self.sizes = np.unique(
            keys, return_inverse=True, return_counts=True
        )
        self.is_graded = (
            np.bincount(self.group, np.zeros(len(keys)) if graded is None else graded) > 0
        )
        self.roles = self._keys // 4 % 4
        self.is_typed = self._keys // 16 < len(self._types)

    def as_groups(self) -> Groups:
        return Groups.by_code(np.arange(len(self.group)), self.group, [""] * len(self.sizes))

    def type_and_side(self, index: int) -> tuple[str, str | None]:
        code = int(self._keys[index]) // 16
        typed = len(self._types)
        return self._types[code] if code < typed else str(self._ids[code - typed]), _SIDES[
            self._keys[index] % 4
        ]

    def name(self, index: int) -> str:
        return with_side(*self.type_and_side(index))

    def role(self, index: int) -> str:
        parts = ["stimulated"] * (self.roles[index] % 2) + [f"silenced{self._how}"] * (
            self.roles[index] // 2
        )
        return ", ".join(parts)

    def remarks(self, index: int) -> str:
        graded = GRADED if self.is_graded[index] else ""
        return ", ".join(filter(None, [self.role(index), graded]))


def _is_shown_by_side(group: Longs, side: Longs, response: Doubles) -> Mask:
    """Returns whether each neuron is shown with its side.

    A group that has only one side is named with it.
    """
    sizes, totals = (
        np.array([np.bincount(group, each * (side == s)) for s in (1, 2)])
        for each in (1.0, response)
    )
    means = np.abs(totals) / np.maximum(sizes, 1)
    is_uneven = (means.max(axis=0) >= _ONE_SIDED * means.min(axis=0)) | (totals.prod(axis=0) < 0)
    is_split = is_uneven & (np.abs(totals).max(axis=0) >= _LEAST_SPIKES) & sizes.all(axis=0)
    shown: Mask = (is_split | (sizes.max(axis=0) == np.bincount(group)))[group]
    return shown


class Responses:
    """How a run's groups of cells answered. Each part is worked out when it is first needed."""

    def __init__(
        self,
        neurons: pa.Table,
        protocol: RunProtocol,
        activity: RunActivity,
        trials: Callable[[], Iterator[TrialView]],
    ) -> None:
        self._neurons = neurons
        self._protocol = protocol
        self._activity = activity
        self._trials = trials

    @functools.cached_property
    def baseline(self) -> Baseline | None:
        """The baseline, where cells are active before some input or silence begins."""
        timeline = self._protocol.timeline
        spans = [span for span in itertools.chain(*timeline.spans.values()) if span[0] < span[1]]
        if self.is_at_rest:
            first = timeline.before[1] if timeline.before else 0
            spans = [span for span in spans if span[0] >= first] or [(0, self._protocol.steps)]
            return Baseline(timeline.before, (min(spans)[0], max(stop for _, stop in spans)))
        if not (later := [span for span in spans if span[0]]):
            return None
        during = min(start for start, _ in later), max(stop for _, stop in later)
        before = settled_before(during[0], self._protocol.dt)
        return Baseline(before, during) if self._activity.mean_rates(before).any() else None

    @property
    def is_at_rest(self) -> bool:
        return self._protocol.rest_seconds is not None

    def rates_in(self, window: Window) -> Rates:
        """Returns each neuron's mean rate, with the seconds of all trials."""
        seconds = (window[1] - window[0]) * self._protocol.dt / 1000
        return Rates(self._activity.mean_rates(window), seconds * sum(1 for _ in self._trials()))

    @functools.cached_property
    def before(self) -> Rates:
        """Each neuron's rate in the baseline, which is 0 without one."""
        if not self.baseline:
            return Rates(np.zeros(self._protocol.size), 0)
        window = self.baseline.before
        return self.rates_in(window) if window else next(self._trials()).baseline

    @functools.cached_property
    def during(self) -> Rates:
        """Each neuron's rate after the baseline, or in the whole run."""
        return self.rates_in(self.baseline.during if self.baseline else (0, self._protocol.steps))

    @property
    def change(self) -> Doubles:
        return self.during.hz - self.before.hz

    @functools.cached_property
    def verdicts(self) -> Longs:
        """By group, 1 if it was excited and −1 if inhibited. They are judged only at rest."""
        if not self.is_at_rest:
            return np.zeros(len(self.groups.sizes), np.int64)
        return verdicts(self.groups.group, self.before, self.during)

    @functools.cached_property
    def groups(self) -> TypeGroups:
        protocol = self._protocol
        spikes = self.change * self.during.seconds
        if self.is_at_rest:  # or chance would split every second type by its sides
            spikes *= spikes**2 > _BEYOND_CHANCE * (1 + self.before.hz * self.during.seconds)
        roles = protocol.stimulated, protocol.silenced
        return TypeGroups(self._neurons, *roles, spikes.round(6), protocol.holds, protocol.graded)

    def describe_verdicts(self) -> str:
        found = self.verdicts[self.groups.roles % 2 == 0]
        said = (
            f"Beyond chance, {counted(int((found > 0).sum()), 'type')} rose above rest, and "
            f"{(found < 0).sum():,} fell below it."
        )
        is_short = self.during.seconds < _SECONDS_FOR_INHIBITION
        return said + (
            " Inhibition of a few cells shows only in more trials, such as 10." if is_short else ""
        )

    def leading(self, most: int) -> list[Response]:
        """Returns the first of those that respond. Inhibited ones get a third of the places."""
        rows = self.responding
        inhibited = [row for row in rows if row["verdict"] == VERDICTS[-1]]
        others = [row for row in rows if row["verdict"] != VERDICTS[-1]]
        others = others[: most - min(len(inhibited), most // 3)]
        return [*others, *inhibited][:most]

    @property
    def responding(self) -> list[Response]:
        """The rows of unstimulated groups; at rest, only those that were excited or inhibited."""
        unstimulated = (row for row in self.rows if not row["stimulated"])
        return [row for row in unstimulated if row["verdict"] or not self.is_at_rest]

    @functools.cached_property
    def rows(self) -> list[Response]:
        """One for each active group: types before untyped cells, and then the strongest first.

        With a baseline, `rate` is of the stretch after it.
        """
        groups = self.groups
        baseline = self.baseline
        protocol = self._protocol
        active = np.bincount(groups.group, self._activity.fired)
        present = np.flatnonzero(active + np.abs(self.verdicts))
        if not len(present):
            return []
        cells = groups.as_groups().take(present)
        during = baseline.during if baseline else (0, protocol.steps)
        from_onset = protocol.timeline.onset.step, protocol.steps
        tally = Tally(len(cells))
        latencies = []
        for trial in self._trials():
            tally.add_all(Rate().of_groups(trial, cells, during))
            latencies.append(Latency().of_groups(trial, cells, from_onset))
        seconds = (during[1] - during[0]) * protocol.dt / 1000
        rate, spread, latency, before = np.zeros((4, len(active)))
        rate[present], spread[present] = tally.rates(Rate().divisors(cells.sizes, seconds))
        latency[present] = Latency().typical(np.array(latencies).T)
        before = np.bincount(groups.group, self.before.hz) / groups.sizes
        columns = active, rate, spread, latency, before if baseline else None
        return _as_rows(groups, self.verdicts, *columns)


def _as_rows(
    groups: TypeGroups,
    verdicts: Longs,
    active: Doubles | Longs,
    rate: Doubles,
    spread: Doubles,
    latency: Doubles,
    baseline: Doubles | None,
) -> list[Response]:
    sizes = groups.sizes
    before = np.zeros(len(rate)) if baseline is None else baseline
    order = np.lexsort((-np.abs(rate - before), ~groups.is_typed, verdicts == 0))
    rows: list[Response] = []
    for index in order[(active + np.abs(verdicts))[order] > 0].tolist():
        name, side = groups.type_and_side(index)
        rows.append(
            {
                "type": name,
                "side": side,
                "group": index,
                "role": groups.role(index),
                "graded": bool(groups.is_graded[index]),
                "stimulated": bool(groups.roles[index] % 2),
                "verdict": VERDICTS[verdicts[index]],
                "n_neurons": int(sizes[index]),
                "n_active": int(active[index]),
                "rate": float(rate[index]),
                "rate_sd": None if np.isnan(spread[index]) else float(spread[index]),
                "baseline": None if baseline is None else float(before[index]),
                "change": None if baseline is None else float(rate[index] - before[index]),
                "latency": None if np.isnan(latency[index]) else float(latency[index]),
            }
        )
    return rows
