"""Which neurons count as stimulated, and so not as responders or as part of a storm."""

from collections.abc import Iterable

import numpy as np

from drosim.base.arrays import Doubles, Ints, Mask
from drosim.inputs.cells import by_neuron
from drosim.inputs.fields import Keys
from drosim.models.parameters import Parameters

# Neurons, and their steady level; None for a table or listed kicks.
Levels = Iterable[tuple[Ints, float | None]]


def stimulated_by(
    size: int, drives: Levels, currents: Levels, threshold_mv: float | Doubles
) -> Mask:
    """Returns the cells that their input alone could fire.

    A cell at 0 Hz, or with a weak current, cannot.
    """
    stimulated = np.zeros(size, bool)
    if currents := list(currents):
        most_mv = np.zeros(size)
        for neurons, mv in currents:
            most_mv[neurons] += np.inf if mv is None else max(mv, 0)
        stimulated = most_mv > np.maximum(threshold_mv, 0)
    for neurons, hz in drives:
        stimulated[neurons] |= hz != 0
    return stimulated


def thresholds_of(size: int, shared: Parameters, own: list[tuple[Ints, Keys]]) -> float | Doubles:
    """Returns the thresholds, in mV above rest."""
    if not own:
        return shared.threshold_mv
    return by_neuron(size, "v_threshold", shared.v_threshold, own) - shared.v_rest


def needing_no_input(size: int, shared: Parameters, own: list[tuple[Ints, Keys]]) -> Mask:
    """Returns the cells that have noise, or that fire or release at rest."""
    if not own:
        return np.full(size, shared.v_threshold < shared.v_rest)
    threshold = np.where(
        by_neuron(size, "graded", 0, own) > 0,
        by_neuron(size, "v_release", shared.v_rest, own),
        by_neuron(size, "v_threshold", shared.v_threshold, own),
    )
    return (by_neuron(size, "noise", 0, own) > 0) | (threshold < shared.v_rest)
