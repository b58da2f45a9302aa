"""Looks for good sets in a few trials each. Nothing that it finds is reported as it is.

A small pool is searched in full. Otherwise the best sets grow by one member at a time. That fails
on a plateau, where no part of a good set shows an effect, and there are three ways across: growing
the sets that the wiring favours; driving single candidates as hard as a whole set would; and
starting from a crowd, which is pruned.
"""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from drosim.analysis.kinds.design.bench import HARMS, SPARES, STORMS, Bench, Verdict
from drosim.analysis.kinds.design.guide import Guide
from drosim.analysis.kinds.design.pool import Members, Pool, Treatment
from drosim.base.arrays import Doubles, Mask

_SURPRISES = 8
_MOST_COMBINATIONS = 120
_CHUNKS = 12  # into which a crowd is cut
_KEPT_GAIN = 0.4  # by half a crowd; less than half, since every member may add a little
_SWAPS = 2


class Effort(NamedTuple):
    trials: int  # for a first look at a set
    exhaustive: int  # sets, up to which all are tried
    singles: int
    boosted: int
    crowds: tuple[int, ...]
    beam: int  # sets that grow
    width: int  # candidates that are tried beside each
    raced: int  # sets that get more trials


USUAL_EFFORT = Effort(2, 2000, 1000, 300, (24, 256), 5, 48, 32)
# For trials that take a good part of a second each.
LESSER_EFFORT = Effort(3, 130, 100, 16, (12,), 2, 12, 12)


class Search:
    def __init__(
        self, bench: Bench, guide: Guide, pool: Pool, most: int, effort: Effort, spread: Doubles
    ) -> None:
        """`spread` is the standard deviation of each read-out over the control's trials."""
        self.found: dict[Members, Verdict] = {}
        self.most = most = min(most, len(pool))
        count = sum(math.comb(len(pool), size) for size in range(1, most + 1))
        self.is_exhaustive = count <= effort.exhaustive
        self._bench = bench
        self._guide = guide
        self._pool = pool
        self._effort = effort
        self._noise = 2 * spread * math.sqrt(2 / effort.trials)

    def run(self) -> None:
        if self.is_exhaustive:
            self._look(_subsets(range(len(self._pool)), self.most))
            return
        self._try_singles()
        if self.most == 1:
            return
        self._try_surprises()
        for size in self._effort.crowds:
            self._prune(self._crowd(size))
        hoped: list[Members] = [()]
        for size in range(1, self.most):
            hoped = self._hoped_after(hoped)
            self._grow([*self._best_of_size(size), *hoped])
        for _ in range(_SWAPS):
            before = self.ranked()[:2]
            self._grow(part for members in before for part in _without_one(members) if part)
            if self.ranked()[:2] == before:
                break

    def ranked(self) -> list[Members]:
        """Returns the sets that gain something, and more than any part of them; the best first."""

        def is_worth(members: Members) -> bool:
            rank = self.found[members].rank
            parts = filter(self.found.__contains__, _subsets(members, len(members) - 1))
            return self.found[members].gain > 0 and all(rank < self.found[p].rank for p in parts)

        return sorted(filter(is_worth, self.found), key=lambda m: (self.found[m].rank, len(m)))

    def _look(self, sets: Iterable[Members]) -> None:
        new = [m for m in dict.fromkeys(sets) if m not in self.found and self._pool.allows(m)]
        self.found |= zip(new, self._verdicts(list(map(self._pool.treatment, new))), strict=True)

    def _verdicts(self, treatments: list[Treatment]) -> list[Verdict]:
        outcomes = self._bench.outcomes(treatments)
        return [self._bench.verdict(outcome, self._noise) for outcome in outcomes]

    def _allowed(self, worst: int) -> Mask:
        """Returns the candidates that have not been seen to be of a worse tier when alone."""
        allowed = np.ones(len(self._pool), bool)
        for members, verdict in self.found.items():
            if len(members) == 1 and verdict.tier > worst:
                allowed[members[0]] = False
        return allowed

    def _try_singles(self) -> None:
        can_act = self._guide.can_act()
        singles: list[int] = np.flatnonzero(can_act).tolist()
        if len(singles) > self._effort.singles:
            singles = self._guide.best((), self._effort.singles, can_act)
        self._look((member,) for member in singles)

    def _try_surprises(self) -> None:
        """Combines the candidates that do far more at several times the rate."""
        pool = self._pool
        allowed = pool.is_driven & self._allowed(SPARES)
        singles = [(m,) for m in self._guide.best((), self._effort.boosted, allowed)]
        self._look(singles)
        rate = min(pool.rate * self.most, self._bench.setup.experiment.parameters.top_rate)
        boosted = self._verdicts([pool.treatment(single, rate) for single in singles])
        surprises = {
            single[0]: verdict.progress - self.most * max(self.found[single].progress, 0)
            for single, verdict in zip(singles, boosted, strict=True)
            if verdict.tier < STORMS
        }
        best = sorted((m for m in surprises if surprises[m] > 0), key=lambda m: -surprises[m])
        del best[_SURPRISES:]
        while math.comb(len(best), min(self.most, len(best) // 2)) > _MOST_COMBINATIONS // 2:
            best.pop()
        self._look(_subsets(best, self.most))

    def _crowd(self, size: int) -> list[int]:
        """Returns the most promising candidates, and the silencings that would help those."""
        pool = self._pool
        allowed = self._allowed(SPARES)
        crowd = self._guide.best((), size, allowed)
        if pool.is_driven[crowd].any() and not pool.is_driven.all():
            crowd += self._guide.best(tuple(sorted(crowd)), size // 3, allowed & ~pool.is_driven)
        # Of a candidate that is there twice, the first action stands.
        first = {pool.groups.names[member]: member for member in reversed(crowd)}
        return list(first.values())[::-1]

    def _prune(self, crowd: list[int]) -> None:
        """Takes away the members that matter least, for as long as the rest beats the best set."""

        def score(crowds: list[list[int]]) -> list[float]:
            verdicts = self._verdicts([self._pool.treatment(tuple(each)) for each in crowds])
            return [-np.inf if v.tier == STORMS else v.progress for v in verdicts]

        best = max((v.progress for v in self.found.values() if v.tier == SPARES), default=0)
        while len(crowd) > self.most + 1:
            (gain,) = score([crowd])
            if gain <= max(best, 0):
                return
            chunks = [
                set(part.tolist()) for part in np.array_split(crowd, min(_CHUNKS, len(crowd)))
            ]
            left = score([[m for m in crowd if m not in chunk] for chunk in chunks])
            # Among equals, the less promising go first.
            idle = [chunks[n] for n in np.lexsort((-np.arange(len(left)), -np.array(left)))]
            many = set[int]().union(*idle[: min(len(idle) // 2, len(crowd) - self.most - 1)])
            half = [member for member in crowd if member not in many]
            is_enough = score([half])[0] > max(_KEPT_GAIN * gain, best)
            crowd = half if is_enough else [member for member in crowd if member not in idle[0]]
        self._look(
            itertools.combinations(sorted(crowd), min(self.most, len(crowd))) if crowd else ()
        )

    def _best_of_size(self, size: int) -> list[Members]:
        """Returns the best that spare, and a few that do harm, which another member might undo."""
        chosen: list[Members] = []
        for tier, count in ((SPARES, self._effort.beam), (HARMS, self._effort.beam // 2)):
            own = [m for m, v in self.found.items() if (len(m), v.tier) == (size, tier)]
            own = [members for members in own if self.found[members].progress > 0]
            chosen += sorted(own, key=lambda members: -self.found[members].progress)[:count]
        return chosen

    def _hoped_after(self, parents: list[Members]) -> list[Members]:
        """Returns sets with one more member that the wiring favours, though they show no gain."""
        allowed = self._allowed(SPARES)
        lists = [
            [_with(parent, m) for m in self._guide.best(parent, self._effort.width, allowed)]
            for parent in parents
        ]
        in_turn = [m for turn in itertools.zip_longest(*lists) for m in turn if m]
        self._look(in_turn)
        flat = (m for m in dict.fromkeys(in_turn) if m in self.found and self._is_flat(m))
        return list(itertools.islice(flat, self._effort.beam))

    def _is_flat(self, members: Members) -> bool:
        """Returns whether a set does no harm, and none of its members shows an effect alone."""
        alone = (self.found.get((member,)) for member in members)
        return self.found[members].tier == SPARES and not any(v and v.works for v in alone)

    def _grow(self, parents: Iterable[Members]) -> None:
        width = self._effort.width
        singles = [m[0] for m, v in self.found.items() if len(m) == 1 and v.progress > 0]
        singles.sort(key=lambda member: -self.found[member,].progress)
        sets = []
        for parent in dict.fromkeys(parents):
            self._look([parent])
            verdict = self.found[parent]
            allowed = self._allowed(min(verdict.tier, HARMS))
            added = self._guide.best(parent, width, allowed, verdict)
            added += [m for m in singles if allowed[m] and m not in parent][: width // 2]
            sets += [_with(parent, member) for member in added]
        self._look(sets)


def _with(members: Members, member: int) -> Members:
    return tuple(sorted((*members, member)))


def _without_one(members: Members) -> Iterable[Members]:
    return itertools.combinations(members, len(members) - 1)


def _subsets(members: Iterable[int], most: int) -> Iterable[Members]:
    ordered = sorted(members)
    return (part for size in range(1, most + 1) for part in itertools.combinations(ordered, size))
