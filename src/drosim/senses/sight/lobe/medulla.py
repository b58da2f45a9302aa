"""Columnar types as filters of their column's light. docs/reference/senses.md has the formulas.

adult-2 was fitted behind these filters, so they never change.
"""

import functools
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Floats
from drosim.base.memo import content_of
from drosim.senses.sight.lobe.network import GREY, STEP_MS
from drosim.senses.sight.retina import Retina
from drosim.senses.sight.sparse import Weights, kept_weights

_FULL_RESPONSE = 4  # units, which are 400 Hz by default
_REACH = 2.5  # of a Gaussian, in its SDs


@dataclass(frozen=True)
class Filter:
    """One of the medulla's filters. Its signal is the light's quick low-pass, less its slow one."""

    types: tuple[str, ...]
    polarity: int  # 1 for ON, −1 for OFF, and 0 for both
    quick_ms: float  # one step is no low-pass at all
    slow_ms: float
    surround: float  # the weight of the signal's size in the columns around
    surround_degrees: float
    half: float  # the signal that gives half the full response


FILTERS = (
    Filter(("Mi1", "Tm3", "L5"), 1, STEP_MS, 14, 0.85, 31, 1.1),
    Filter(("Tm1", "Tm2", "Tm4", "L1", "L2"), -1, STEP_MS, 14, 0.85, 31, 1.1),
    Filter(("Mi4",), 1, 60, 1000, 5, 31, 0.57),
    Filter(("Mi9", "Tm9", "Tm20", "L3"), -1, 60, 1000, 5, 31, 0.57),
    Filter(("T2",), 0, STEP_MS, 250, 3.6, 21, 0.13),
    Filter(("T2a",), 0, STEP_MS, 250, 11, 27, 0.007),
    Filter(("T3",), 0, STEP_MS, 250, 1.9, 6, 0.006),
)
FILTER_OF = {name: number for number, each in enumerate(FILTERS) for name in each.types}
_TIMES_MS = sorted({ms for each in FILTERS for ms in (each.quick_ms, each.slow_ms)})


class Medulla:
    """The medulla's filters in every column.

    `output` is by filter and column. It starts adapted to grey.
    """

    def __init__(self, retina: Retina) -> None:
        self.low_passed = np.full((len(_TIMES_MS), len(retina.columns)), GREY, np.float32)
        self.output = np.zeros((len(FILTERS), len(retina.columns)), np.float32)
        self._shares = (STEP_MS / np.array(_TIMES_MS, np.float32))[:, np.newaxis]
        columns = np.column_stack([retina.columns[:, 0], *retina.directions()])
        self._surrounds = [_surround(columns, each.surround_degrees) for each in FILTERS]

    def adapt_to(self, brightness: Floats) -> None:
        self.low_passed[:] = brightness

    def step(self, brightness: Floats) -> None:
        self.low_passed += self._shares * (brightness - self.low_passed)
        low_passed = dict(zip(_TIMES_MS, self.low_passed, strict=True))
        around: dict[tuple[float, ...], Floats] = {}  # an ON and an OFF type share theirs
        for number, each in enumerate(FILTERS):
            signal = low_passed[each.quick_ms] - low_passed[each.slow_ms]
            size = np.abs(signal)
            (pool, spread) = self._surrounds[number]
            if (kind := (each.quick_ms, each.slow_ms, each.surround_degrees)) not in around:
                around[kind] = spread.times(pool.times(size))
            centre = each.polarity * signal if each.polarity else size
            drive = np.maximum(centre - each.surround * around[kind], 0)
            self.output[number] = _FULL_RESPONSE * drive / (drive + each.half)


def _surround(columns: Doubles, degrees: float) -> tuple[Weights, Weights]:
    """Returns a Gaussian mean over each eye, as two narrower ones on a coarse grid, for speed."""
    key = content_of(columns), degrees
    weights = functools.cache(lambda: _around_the_grid(columns, degrees))
    return (
        kept_weights("pool", key, lambda: _means(weights())),
        kept_weights("spread", key, lambda: _means(weights().T)),
    )


def _around_the_grid(columns: Doubles, degrees: float) -> Doubles:
    """Returns the weight of each column for each point of the coarse grid."""
    side, azimuth, elevation = columns.T
    across = np.radians(azimuth)
    up = np.radians(elevation)
    width = degrees / np.sqrt(2)
    axes = np.column_stack([np.cos(up) * np.cos(across), np.cos(up) * np.sin(across), np.sin(up)])
    rows = []
    nearest = np.full(len(axes), np.inf)
    for column, axis in enumerate(axes):
        if nearest[column] > 0.75 * width:
            angles = np.degrees(np.arccos(np.clip((axes * axis).sum(axis=1), -1, 1)))
            rows.append(np.where(side == side[column], angles, np.inf))
            nearest = np.minimum(nearest, rows[-1])
    distances = np.array(rows) / width
    weights: Doubles = np.exp(-0.5 * distances**2) * (distances < _REACH)
    return weights


def _means(weights: Doubles) -> Weights:
    shares = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    row, column = np.nonzero(shares)
    starts = np.searchsorted(row, np.arange(len(shares) + 1)).astype(np.int32)
    return Weights(starts, column.astype(np.int32), shares[row, column], shares.shape[1])
