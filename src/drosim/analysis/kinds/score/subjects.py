"""What a row of recordings measures."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from drosim.base.arrays import Doubles, Longs
from drosim.results.frames import Frames
from drosim.results.measures.measure import Measure

_Key = TypeVar("_Key", bound=Hashable)
SCALES = ("none", "all", "each")
Condition = tuple[tuple[str, str | float | None], ...]  # keys and values; None for an empty cell


class Subject(NamedTuple):
    """What a row of recordings is about. Rows with the same subject are repeats."""

    set: str
    condition: Condition
    versus: Condition | None  # the value is then the correlation between the two, over cells
    neurons: str
    measure: Measure
    start: str | None
    stop: str | None
    held_out: bool | None
    scale: str
    weight: float
    frames: Frames | None = None  # of a trace, in the simulation's time


class Trace(NamedTuple):
    """One recorded time course, in the lab's own time."""

    frames: Frames
    values: Doubles  # NaN where a frame is missing
    is_raw: bool = False  # fluorescence, and not yet ΔF/F


def numbered(keys: Iterable[_Key]) -> tuple[Longs, list[_Key]]:
    """Returns a code for each, in the order of their first coming; and the distinct ones."""
    codes: dict[_Key, int] = {}
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.int64), list(codes)
