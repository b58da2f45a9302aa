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
_OTHER_NAMES = {
    "acetylcholine": ("ach", "cholinergic"),
    "dopamine": ("da", "dopaminergic"),
    "octopamine": ("oct", "oa", "octopaminergic"),
    "serotonin": ("ser", "5ht", "5-ht", "serotonergic"),
    "gaba": ("gabaergic",),
    "glutamate": ("glut", "glu", "glutamatergic"),
    "histamine": ("his", "hist", "ha", "histaminergic"),
    "unclear": ("unknown", "unk", "none", "nan", "na", "n/a", "null"),
}
_BY_ANY_NAME = {other: name for name, others in _OTHER_NAMES.items() for other in (name, *others)}


def transmitter_named(label: str) -> str | None:
    return _BY_ANY_NAME.get(label.casefold())


def signs_of(transmitters: pa.Array) -> NDArray[np.int8]:
    return override_signs(np.zeros(len(transmitters), np.int8), transmitters, SIGNS)


def override_signs(
    sign: NDArray[np.int8], transmitters: pa.Array, table: Mapping[str, int]
) -> NDArray[np.int8]:
    """Other neurons keep their sign, which may have come with the edges. Missing is unclear."""
    codes, labels = coded(transmitters)
    sign = sign.copy()
    for code, label in enumerate([*labels, "unclear"]):
        if label in table:
            sign[codes == code] = table[label]
    return sign
