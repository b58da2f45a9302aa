"""Whether a neuron excites or inhibits, by its transmitter."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.connectome.annotations import coded

SIGNS = {
    "acetylcholine": 1,
    "dopamine": 1,
    "octopamine": 1,
    "serotonin": 1,
    "gaba": -1,
    "glutamate": -1,
    "histamine": -1,
    "unclear": 0,
}


def signs_of(
    transmitters: pa.Array, overrides: Mapping[str, int] | None = None
) -> NDArray[np.int8]:
    """A missing transmitter counts as unclear."""
    table = {**SIGNS, **(overrides or {})}
    codes, labels = coded(transmitters)
    return np.array([table.get(label, 0) for label in [*labels, "unclear"]], np.int8)[codes]
