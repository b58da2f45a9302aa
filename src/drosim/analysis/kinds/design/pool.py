"""The candidates of a design, and what a set of them does to the brain."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from drosim.analysis.candidates import find_candidates, usable
from drosim.analysis.study import Study
from drosim.base.arrays import NOBODY, Ints, Mask
from drosim.base.errors import InputError, Note
from drosim.base.words import counted
from drosim.connectome.connectome import Selection
from drosim.connectome.groups import Groups

Members = tuple[int, ...]  # ascending places in the pool


class Treatment(NamedTuple):
    driven: Ints
    silenced: Ints
    rate: float

    @classmethod
    def of(cls, parts: Iterable[tuple[Ints, bool]], rate: float) -> "Treatment":
        """`parts` are cells, each with whether they are driven."""
        by_action: dict[bool, list[Ints]] = {True: [NOBODY], False: [NOBODY]}
        for cells, is_driven in parts:
            by_action[is_driven].append(cells)
        driven, silenced = (np.unique(np.concatenate(own)) for own in by_action.values())
        return cls(driven, silenced, rate)

    @property
    def key(self) -> bytes:
        parts = self.driven.tobytes(), self.silenced.tobytes(), f"{len(self.driven)} {self.rate}"
        return hashlib.sha256(repr(parts).encode()).digest()


CONTROL = Treatment(NOBODY, NOBODY, 0)


@dataclass(frozen=True)
class Pool:
    """A candidate that may be activated and also silenced is in it twice."""

    groups: Groups
    labels: list[str]
    is_driven: Mask
    rate: float

    def __len__(self) -> int:
        return len(self.groups)

    def treatment(self, members: Members, rate: float | None = None) -> Treatment:
        parts = ((self.groups[m], bool(self.is_driven[m])) for m in members)
        return Treatment.of(parts, rate or self.rate)

    def cells(self, members: Iterable[int]) -> Ints:
        return np.unique(np.concatenate([self.groups[member] for member in members]))

    def name(self, members: Iterable[int]) -> str:
        return " + ".join(sorted(self.groups.names[member] for member in members))

    def allows(self, members: Members) -> bool:
        """Returns False for a set that would both activate and silence a candidate."""
        return len({self.groups.names[member] for member in members}) == len(members)


def pool_of(
    study: Study, each: dict[bool, Any], among: Selection | None, aimed: Ints, rate: float
) -> Pool:
    """Finds the candidates. `each` has what users gave, by whether those are to be driven."""
    parts: list[tuple[Groups, bool]] = []
    for is_driven, given in each.items():
        if given is None:
            continue
        groups, notes = find_candidates(study.fly, given, among)
        groups = usable(groups, study.setups, is_driven, notes)
        if (is_goal := groups.overlap(aimed)).all():
            raise InputError("Every candidate has cells of the goal itself. Name others.")
        if is_goal.any():
            count = counted(int(is_goal.sum()), "candidate")
            notes.append(Note(f"Left out as a part of the goal itself: {count}."))
        study.remarks.hold(notes)
        parts.append((groups.take(np.flatnonzero(~is_goal)), is_driven))
        study.fingerprint.add_groups(parts[-1][0])
    sizes = np.concatenate([groups.sizes for groups, _ in parts])
    joined = replace(
        parts[0][0],
        names=[name for groups, _ in parts for name in groups.names],
        members=np.concatenate([groups.members for groups, _ in parts]),
        starts=np.append(0, np.cumsum(sizes)),
        wholes=None,
    )
    labels = [label for groups, _ in parts for label in groups.shown_names(study.fly.annotations)]
    actions = np.concatenate([np.full(len(groups), is_driven) for groups, is_driven in parts])
    return Pool(joined, labels, actions, rate)
