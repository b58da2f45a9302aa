"""The rate of firing. A graded cell's is its release."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, Mask
from drosim.base.errors import InputError
from drosim.results.measures.measure import Measure
from drosim.results.setting import Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


@dataclass(frozen=True)
class Rate(Measure):
    name: ClassVar[str] = "rate"
    title: ClassVar[str] = "rate"
    unit = "Hz"
    other_names: ClassVar[tuple[str, ...]] = ("hz", "firing rate", "spikes/s")
    holds_where = "keeps half its rate"

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        return trial.totals(window)[cells]

    def divisors(self, sizes: Longs, seconds: float) -> Doubles:
        return np.multiply(sizes, seconds, dtype=np.float64)


@dataclass(frozen=True)
class Release(Rate):
    """The same, for cells that must be graded."""

    name = "release"
    title = "release"
    other_names = ()

    def check(self, setting: Setting, graded: Mask, place: str) -> None:
        if not graded.all():
            raise InputError(
                f"{place}: release is measured in graded cells, and some of these spike. Measure "
                "their rate, or set graded under [[cells]]."
            )
