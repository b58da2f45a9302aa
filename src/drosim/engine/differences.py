"""Compares two runs of one trial, bit for bit."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs
from drosim.engine.result import Trial
from drosim.plan.plan import Plan

_Kept = dict[str, NDArray[Any] | None]
_SELDOM_KEPT = ("voltage", "factors", "h", "z", "p")


class Form(TypedDict):
    dtype: str
    shape: list[int]


class ArrayCheck(TypedDict):
    equal: bool | None
    expected: Form | None
    actual: Form | None


class SideRecord(TypedDict):
    source: str
    seconds: float


class Difference(TypedDict):
    what: str
    step: int | None
    neuron_idx: int
    id: str | None


class TrialCheck(TypedDict):
    experiment: str
    trial: int
    equal: bool
    expected: SideRecord
    actual: SideRecord
    arrays: dict[str, ArrayCheck]
    digests_equal: dict[str, bool]
    first_difference: Difference | None


@dataclass(frozen=True)
class Side:
    name: str
    trial: Trial
    has_release: bool = True  # an earlier drosim did not keep it


def compare_trials(plan: Plan, number: int, expected: Side, actual: Side) -> TrialCheck:
    ids = plan.network.ids
    traced = plan.network.traced
    left = _arrays(expected.trial)
    right = _arrays(actual.trial)
    if expected.has_release and len(expected.trial.release) + len(actual.trial.release):
        left["release"] = expected.trial.release
        right["release"] = actual.trial.release
    arrays = {name: _compare(left[name], right[name]) for name in left}
    for name in _SELDOM_KEPT:
        if left[name] is None and right[name] is None:
            del arrays[name]
    digests = {
        name: getattr(expected.trial, name) == getattr(actual.trial, name)
        for name in ("n_spikes", "spikes_sha256", "state_sha256")
    }
    differing = [name for name, check in arrays.items() if check["equal"] is False]
    return {
        "experiment": plan.experiment.place,
        "trial": number,
        "equal": not differing and all(digests.values()),
        "expected": {"source": expected.name, "seconds": expected.trial.seconds},
        "actual": {"source": actual.name, "seconds": actual.trial.seconds},
        "arrays": arrays,
        "digests_equal": digests,
        "first_difference": _first_difference(left, right, differing, ids, traced),
    }


def _arrays(trial: Trial) -> _Kept:
    names = ("step", "neuron_idx", "counts", "v", "g", "voltage", "factors")
    state = trial.state
    return {name: getattr(trial, name) for name in names} | {n: state.get(n) for n in "hzp"}


def _compare(left: NDArray[Any] | None, right: NDArray[Any] | None) -> ArrayCheck:
    """Compares an array of two runs. `equal` is None for an array that neither side has kept."""
    forms: list[Form | None] = [
        None if a is None else {"dtype": a.dtype.name, "shape": list(a.shape)}
        for a in (left, right)
    ]
    if left is None or right is None:
        equal = None if left is right else False
    else:
        equal = forms[0] == forms[1] and left.tobytes() == right.tobytes()
    return {"equal": equal, "expected": forms[0], "actual": forms[1]}


def _first_difference(
    left: _Kept, right: _Kept, differing: list[str], ids: Longs, traced: Ints
) -> Difference | None:
    """Finds where two runs first differ. `step` is None where only the final state differs."""

    def place(what: str, step: int | None, neuron: int) -> Difference:
        known = str(ids[neuron]) if 0 <= neuron < len(ids) else None
        return {"what": what, "step": step, "neuron_idx": neuron, "id": known}

    if {"step", "neuron_idx"} & set(differing):
        spikes = [
            np.column_stack([np.asarray(s["step"]), np.asarray(s["neuron_idx"])])
            for s in (left, right)
        ]
        at = _first_unequal(*spikes) // 2
        candidates = [
            (int(rows[at, 0]), int(rows[at, 1]), side)
            for rows, side in zip(spikes, ("expected", "actual"), strict=True)
            if at < len(rows)
        ]
        if candidates:
            step, neuron, side = min(candidates)
            return place(f"a spike on the {side} side only", step, neuron)
    for name in ("voltage", "v", "g", "h", "z", "p"):
        one = left[name]
        other = right[name]
        if name in differing and one is not None and other is not None:
            at = _first_unequal(*(a.astype(np.float32).view(np.int32) for a in (one, other)))
            if name == "voltage":
                return place("the voltage trace", at // len(traced), int(traced[at % len(traced)]))
            return place(f"the final {name}", None, at)
    return None


def _first_unequal(one: NDArray[Any], other: NDArray[Any]) -> int:
    """Returns the first flat position where they differ, or where the shorter ends."""
    shared = min(one.size, other.size)
    unequal = one.ravel()[:shared] != other.ravel()[:shared]
    return int(unequal.argmax()) if unequal.any() else shared
