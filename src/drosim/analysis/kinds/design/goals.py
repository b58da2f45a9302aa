"""What a design is to increase, decrease and spare."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.arrays import NOBODY, Ints, Longs
from drosim.base.errors import InputError, Note, Remark
from drosim.base.words import counted
from drosim.connectome.selectors import Selecting
from drosim.results.difference import Difference
from drosim.results.measures.measure import Measure
from drosim.results.readouts import Readout, Readouts, named_readouts
from drosim.results.records import Question

SIGNS = {"increase": 1, "decrease": -1, "spare": 0}


@dataclass(frozen=True)
class Goals:
    readouts: Readouts
    signs: Longs  # of the change that is wanted in each; 0 for those to be spared
    tolerance: float | None  # how far a spared one may change, in its unit, if users say

    @classmethod
    def stored(cls, readouts: Readouts, question: Question) -> "Goals":
        asked: Any = question
        signs = {name: sign for word, sign in SIGNS.items() for name in asked[word]}
        in_order = np.array([signs[name] for name in readouts.names])
        return cls(readouts, in_order, question.get("tolerance"))

    @property
    def aims(self) -> Longs:
        """The places of the read-outs that are to change."""
        return np.flatnonzero(self.signs)

    @property
    def cells(self) -> Ints:
        return self.readouts.groups.take(self.aims).members

    def question(self) -> Question:
        asked: Any = {
            word: list(itertools.compress(self.readouts.names, self.signs == sign))
            for word, sign in SIGNS.items()
        }
        question: Question = asked
        if self.tolerance is not None:
            question["tolerance"] = self.tolerance
        return question


def goals_of(
    selecting: Selecting, given: dict[str, Any], measure: Measure, tolerance: float | None
) -> Goals:
    """Checks what users ask for, which is by the words of `SIGNS`."""
    remarks: list[Remark] = []
    found: list[tuple[str, Readout]] = []
    for word, wanted in given.items():
        if wanted is not None and not (isinstance(wanted, list | tuple | dict) and not wanted):
            own = named_readouts(selecting, wanted, measure, word)
            remarks += own.remarks
            found += ((word, r) for r in map(Readout, own.names, own.groups, own.measures))
    aims = [readout for word, readout in found if SIGNS[word]]
    if not aims:
        raise InputError(
            "A design needs a goal. Say what to --increase or --decrease, such as DNp09."
        )
    limits.refuse_above(limits.DESIGN_READOUTS, len(found), "read-outs", "design")
    for (word, one), (other_word, other) in itertools.combinations(found, 2):
        _refuse_contradiction(word, one, other_word, other)
    if tolerance is not None and len(aims) == len(found):
        raise InputError("--tolerance says how far what is spared may change. Give --spare too.")
    aimed = np.concatenate([NOBODY, *(readout.cells for readout in aims)])
    readouts = [r if SIGNS[word] else _apart_from(aimed, r, remarks) for word, r in found]
    return Goals(Readouts.of(readouts, remarks), np.array([SIGNS[w] for w, _ in found]), tolerance)


def _refuse_contradiction(word: str, one: Readout, other_word: str, other: Readout) -> None:
    is_same = np.array_equal(one.cells, other.cells) and one.measure == other.measure
    first, second = one.measure, other.measure
    is_mirrored = (
        isinstance(first, Difference)
        and isinstance(second, Difference)
        and (first.added, first.subtracted) == (second.subtracted, second.added)
    )
    if (is_same and word != other_word) or (is_mirrored and SIGNS[word] != -SIGNS[other_word]):
        raise InputError(
            f"The goals contradict each other: {word} {one.name}, and {other_word} {other.name}. "
            "Leave one out."
        )
    if one.name == other.name:
        raise InputError(f"Two read-outs have the name {one.name}. Give each its own.")


def _apart_from(aimed: Ints, spared: Readout, remarks: list[Remark]) -> Readout:
    """Returns a read-out to be spared without the cells that are to change."""
    others = np.setdiff1d(spared.cells, aimed)
    if len(others) == len(spared.cells) or isinstance(spared.measure, Difference):
        return spared
    if not len(others):
        raise InputError(
            f"The goals contradict each other: all cells of {spared.name} are to be spared, and "
            "to change too. Leave one out."
        )
    shared = counted(len(spared.cells) - len(others), "cell")
    remarks.append(Note(f"{spared.name} is spared but for the {shared} of the goal."))
    return spared._replace(cells=others)
