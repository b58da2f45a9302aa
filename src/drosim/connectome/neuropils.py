"""Each cell's main neuropils of input and of output, in FlyWire's names.

They are counted from a connectome's edges if those name their neuropil. Otherwise they are from
FlyWire's column `group`, such as ME.LO, and on the side of the soma.
"""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Longs
from drosim.connectome.annotations import coded

End = Literal["input", "output"]
COUNTED: dict[End, str] = {"input": "top_input_neuropil", "output": "top_output_neuropil"}
# The columns that are derived when they are asked for. As a selector, the first has both ends.
DERIVED: dict[str, End] = {
    "neuropil": "output",
    "input_neuropil": "input",
    "output_neuropil": "output",
}
_UNPAIRED = ("EB", "FB", "GNG", "NO", "OCG", "PB", "PRW", "SAD")
_PAIRED = (
    "AL", "AME", "AMMC", "AOTU", "ATL", "AVLP", "BU", "CAN", "CRE", "EPA", "FLA", "GA", "GOR", "IB",
    "ICL", "IPS", "LA", "LAL", "LH", "LO", "LOP", "MB_CA", "MB_ML", "MB_PED", "MB_VL", "ME", "PLP",
    "PVLP", "SCL", "SIP", "SLP", "SMP", "SPS", "VES", "WED",
)  # fmt: skip
_NAMES = frozenset((*_UNPAIRED, *_PAIRED))
_UNASSIGNED = ("UNASGD", "None", "")


def sides_are_counted(annotations: pa.Table) -> bool:
    return COUNTED["output"] in annotations.column_names


def has_neuropils(annotations: pa.Table) -> bool:
    if sides_are_counted(annotations):
        return True
    if "group" not in annotations.column_names or annotations["group"].type != pa.string():
        return False
    labels = coded(annotations["group"])[1]  # in other releases they are numbers
    return 2 * sum(label.partition(".")[0] in _NAMES for label in labels) > len(labels)


def sided_neuropils(annotations: pa.Table, end: End) -> pa.Array:
    """Returns names such as AL_L and GNG. A paired one has no side if its cell has none."""
    if sides_are_counted(annotations):
        return annotations[COUNTED[end]].combine_chunks()
    groups, labels = coded(annotations["group"])
    sides, letters = coded(annotations["side"])
    names = [label.split(".")[0 if end == "input" else -1] for label in labels]
    sided = [
        f"{name}_{side}"
        if name in _PAIRED and side in ("L", "R")
        else name
        if name in _NAMES
        else None
        for name in (*names, None)
        for side in (*letters, None)
    ]
    return pa.array(sided, pa.string()).take(groups.astype(np.int64) * (len(letters) + 1) + sides)


def without_side(name: str) -> str:
    return name.removesuffix("_L").removesuffix("_R")


def with_neuropils(annotations: pa.Table, wanted: Iterable[object]) -> pa.Table:
    """Returns the table with the wanted `DERIVED` columns, if it can have them."""
    present = {name.casefold() for name in annotations.column_names}
    for name in {str(each).strip().casefold() for each in wanted} & DERIVED.keys() - present:
        if has_neuropils(annotations):
            codes, labels = coded(sided_neuropils(annotations, DERIVED[name]))
            values = pa.array([*map(without_side, labels), None], pa.string()).take(codes)
            annotations = annotations.append_column(name, values)
    return annotations


class NeuropilCounts:
    """Sums synapses by cell and neuropil, to find where each cell has most."""

    def __init__(self, neurons: int) -> None:
        self._neurons = neurons
        self._counts: dict[End, dict[str, Longs]] = {end: {} for end in COUNTED}

    def add(self, end: End, cells: Longs, neuropils: pa.Array, synapses: np.ndarray) -> None:
        """A cell of −1 is not in the connectome."""
        codes, labels = coded(neuropils)
        for code, label in enumerate(labels):
            if label not in _UNASSIGNED:
                rows = np.flatnonzero((codes == code) & (cells >= 0))
                if label not in self._counts[end]:
                    self._counts[end][label] = np.zeros(self._neurons, np.int64)
                np.add.at(self._counts[end][label], cells[rows], synapses[rows])

    def columns(self) -> dict[str, pa.Array]:
        """Returns the `COUNTED` columns. Where a cell has one end only, that stands for both."""
        tops = {}
        names = sorted({name for counts in self._counts.values() for name in counts})
        for end, counts in self._counts.items():
            most, top = np.zeros(self._neurons, np.int64), np.full(self._neurons, -1)
            for code, name in enumerate(names):
                if name in counts:
                    top[counts[name] > most] = code
                    most = np.maximum(most, counts[name])
            tops[end] = top
        either = np.maximum(*tops.values())
        filled = {end: np.where(top < 0, either, top) for end, top in tops.items()}
        labels = pa.array(names, pa.string())
        return {
            COUNTED[end]: labels.take(pa.array(own, mask=own < 0))
            for end, own in filled.items()
            if names
        }
