"""Whether a neuron excites or inhibits, by its transmitter."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Ints
from drosim.base.errors import Note, Remark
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
_FAST = ("acetylcholine", "gaba", "glutamate", "histamine")
# FlyWire's columns of each transmitter's score.
SCORE_COLUMNS = {
    "ach_avg": "acetylcholine",
    "gaba_avg": "gaba",
    "glut_avg": "glutamate",
    "da_avg": "dopamine",
    "ser_avg": "serotonin",
    "oct_avg": "octopamine",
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


def dominant_transmitter(measured: Collection[str]) -> str | None:
    """Returns the one fast transmitter among those that a cell has, or else its one amine."""
    fast = [name for name in measured if name in _FAST]
    chosen = fast or [name for name in measured if SIGNS.get(name)]
    return chosen[0] if len(chosen) == 1 else None


def signs_of(transmitters: pa.Array) -> NDArray[np.int8]:
    return override_signs(np.zeros(len(transmitters), np.int8), transmitters, SIGNS)


def override_signs(
    sign: NDArray[np.int8], transmitters: pa.Array, table: Mapping[str, int]
) -> NDArray[np.int8]:
    """Returns the signs with those of the table's transmitters replaced.

    Other neurons keep their sign, which may have come with the edges. Missing is unclear.
    """
    codes, labels = coded(transmitters)
    sign = sign.copy()
    for code, label in enumerate([*labels, "unclear"]):
        if label in table:
            sign[codes == code] = table[label]
    return sign


def with_type_majority(sign: NDArray[np.int8], types: pa.Array) -> NDArray[np.int8]:
    """Gives each type's cells the sign that most of them have. A tie changes nothing."""
    codes, labels = coded(types)
    majority = np.sign(np.bincount(codes, sign, len(labels) + 1)).astype(np.int8)
    majority[len(labels)] = 0  # cells without a type
    return np.where(majority[codes] == 0, sign, majority[codes])


def mixed_types_note(
    codes: Ints,
    labels: list[str],
    sign: NDArray[np.int8],
    which: str,
    among: Ints | slice = slice(None),
) -> list[Remark]:
    """Returns a remark if a type, of those with a cell `among`, has both signs.

    It names the most divided.
    """
    exciting, inhibiting, chosen = (
        np.bincount(codes[cells], minlength=len(labels) + 1)[:-1]
        for cells in (sign > 0, sign < 0, among)
    )
    fewer = np.minimum(exciting, inhibiting) * (chosen > 0)
    if not (count := int(np.count_nonzero(fewer))):
        return []
    examples = ", ".join(
        f"{labels[code]} ({exciting[code]:,} excite, {inhibiting[code]:,} inhibit)"
        for code in np.argsort(-fewer, kind="stable")[: min(count, 3)]
    )
    return [
        Note(
            f"In {count:,} of {which} the cells disagree on the sign, as in {examples}. Under "
            "[wiring], type_majority = true gives each type the sign of most of its cells."
        )
    ]
