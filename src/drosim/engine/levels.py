"""The rates or currents that the caller of a `Simulation` gives for some neurons."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drosim.base.arrays import Doubles, Ints
from drosim.base.errors import InputError
from drosim.base.ids import parse_ids
from drosim.connectome.connectome import Connectome, select_indices


def in_order(fly: Connectome, neurons: Any, indices: Ints, given: Any, place: str) -> Any:
    """Returns the values in the order of the neurons.

    A dict or a Series goes by its labels, which are IDs or selectors. The rest is as given.
    """
    if not isinstance(given, Mapping):
        if not (hasattr(given, "items") and getattr(given, "ndim", 0) == 1):
            return given
        # Two columns of one frame go row by row, and so does a Series that was never labelled.
        if hasattr(neurons, "items") and given.index.equals(neurons.index):
            return given
        is_unlabelled = np.array_equal(given.index, np.arange(len(given)))
        if is_unlabelled and not np.isin(fly.graph.ids[indices], given.index).all():
            return given
    labels = list(given.keys())
    values = [value for _, value in given.items()]
    if any(isinstance(label, str) and not label.isdecimal() for label in labels):
        members = [select_indices(fly.selecting, label) for label in labels]
    else:
        members = list(fly.selecting.indices_of(parse_ids(labels, place), place)[:, np.newaxis])
    named = np.concatenate([np.empty(0, np.int32), *members])
    order = np.argsort(named)
    first, stop = (np.searchsorted(named[order], indices, side) for side in ("left", "right"))
    if len(wrong := np.flatnonzero(stop - first != 1)):
        at = wrong[0]
        raise InputError(
            f"{place}: neuron {fly.graph.ids[indices[at]]} is named by {stop[at] - first[at]} of "
            "the values' labels, and needs one. To go by position instead, give a list."
        )
    label_of = np.repeat(np.arange(len(members)), [len(member) for member in members])
    return [values[label] for label in label_of[order[first]]]


def checked_levels(
    given: object, count: int, place: str, unit: str, least: float, most: float
) -> Doubles:
    """Checks the levels, and returns one for each neuron. NaN stands for None."""
    if given is None:
        return np.array(np.nan)
    try:
        values = np.asarray(given)
    except ValueError:
        values = np.array(None)
    if values.dtype.kind not in "fiu" or values.shape not in ((), (count,)):
        raise InputError(
            f"{place}: give one number of {unit}, or one for each of the {count:,} neurons."
        )
    values = values.astype(np.float64)
    if (wrong := values[~((values >= least) & (values <= most))]).size:
        raise InputError(f"{place}: {wrong[0]:g} is not from {least:,g} to {most:,g} {unit}.")
    return values
