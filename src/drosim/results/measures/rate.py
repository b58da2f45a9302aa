"""The rate of firing. A graded cell's is its release."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, Mask
from drosim.base.errors import InputError
from drosim.connectome.groups import Groups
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
    has_time_course = True

    def by_cell(self, trial: TrialView, cells: Ints, window: Window) -> Doubles:
        return trial.totals(window)[cells]

    def over_frames(self, trial: TrialView, groups: Groups, edges: Longs) -> Doubles:
        from scipy.sparse import csr_array

        cells, means = groups.averaging()
        spikes = np.zeros((len(groups), len(edges) - 1))
        for step, cell, weight in trial.events_of(cells, (edges[0], edges[-1])):
            places = cell, np.searchsorted(edges, step, "right") - 1
            weights = np.ones(len(step)) if weight is None else weight
            found = (means @ csr_array((weights, places), (len(cells), len(edges) - 1))).tocoo()
            spikes[found.row, found.col] += found.data
        return spikes / (np.diff(edges) * trial.dt / 1000)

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
