"""Compares two runs of one trial, bit for bit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Ints, Longs
from drosim.results.result import Trial

Arrays = dict[str, NDArray[Any] | None]


@dataclass(frozen=True)
class Side:
    name: str
    trial: Trial


def compare_trials(expected: Side, actual: Side, ids: Longs, traced: Ints) -> dict[str, Any]:
    """A trial's entry in a verification. `traced` are the indices of the recorded neurons."""
    left, right = _arrays(expected.trial), _arrays(actual.trial)
    arrays = {name: _compare(left[name], right[name]) for name in left}
    if left["voltage"] is None and right["voltage"] is None:
        del arrays["voltage"]
    digests = {
        name: getattr(expected.trial, name) == getattr(actual.trial, name)
        for name in ("n_spikes", "spikes_sha256", "state_sha256")
    }
    differing = [name for name, check in arrays.items() if check["equal"] is False]
    return {
        "equal": not differing and all(digests.values()),
        "expected": {"source": expected.name, "seconds": expected.trial.seconds},
        "actual": {"source": actual.name, "seconds": actual.trial.seconds},
        "arrays": arrays,
        "digests_equal": digests,
        "first_difference": _first_difference(left, right, differing, ids, traced),
    }


def _arrays(trial: Trial) -> Arrays:
    names = ("step", "neuron_idx", "counts", "v", "g", "voltage")
    return {name: getattr(trial, name) for name in names}


def _compare(left: NDArray[Any] | None, right: NDArray[Any] | None) -> dict[str, Any]:
    """`equal` is None for an array that neither side has kept."""
    forms = [
        a if a is None else {"dtype": a.dtype.name, "shape": list(a.shape)} for a in (left, right)
    ]
    if left is None or right is None:
        equal = None if left is right else False
    else:
        equal = forms[0] == forms[1] and left.tobytes() == right.tobytes()
    return {"equal": equal, "expected": forms[0], "actual": forms[1]}


def _first_difference(
    left: Arrays, right: Arrays, differing: list[str], ids: Longs, traced: Ints
) -> dict[str, Any] | None:
    """`step` is None where only the final state differs."""

    def place(what: str, step: int | None, neuron: int) -> dict[str, Any]:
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
    for name in ("voltage", "v", "g"):
        one, other = left[name], right[name]
        if name in differing and one is not None and other is not None:
            at = _first_unequal(*(a.astype(np.float32).view(np.int32) for a in (one, other)))
            if name == "voltage":
                return place("the voltage trace", at // len(traced), int(traced[at % len(traced)]))
            return place(f"the final {name}", None, at)
    return None


def _first_unequal(one: NDArray[Any], other: NDArray[Any]) -> int:
    """The first flat position where they differ, or where the shorter ends."""
    shared = min(one.size, other.size)
    unequal = one.ravel()[:shared] != other.ravel()[:shared]
    return int(unequal.argmax()) if unequal.any() else shared
