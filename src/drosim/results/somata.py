"""Activity on a map of the cell bodies."""

from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles
from drosim.results.figures import FAINT

_POSITION_COLUMNS = [{"soma_x", "soma_y", "soma_z"}, {"pos_x", "pos_y", "pos_z"}, {"x", "y", "z"}]


def soma_positions(neurons: pa.Table) -> Doubles | None:
    """Along the two axes on which they spread most; NaN for a neuron without one."""
    names = set(neurons.column_names)
    try:
        if "somaLocation" in names:
            points = [place or [None] * 3 for place in neurons["somaLocation"].to_pylist()]
            positions = np.array(points, float)
        else:
            found = next(
                sorted(each & names) for each in _POSITION_COLUMNS if len(each & names) > 1
            )
            positions = np.array([neurons[name].to_pylist() for name in found], float).T
    except (StopIteration, ValueError, TypeError):  # no such column, or not of numbers
        return None
    if positions.ndim != 2 or not len(known := positions[np.isfinite(positions.sum(axis=1))]):
        return None
    widest: Doubles = positions[:, np.argsort(-np.ptp(known, axis=0), kind="stable")[:2]]
    return widest


def draw_somata(axes: Any, positions: Doubles, top_rate: float) -> Any:
    """All of them, faintly. Returns the dots for `show_rates`."""
    from matplotlib.colors import LogNorm

    size = float(np.clip(300 / np.sqrt(len(positions)), 1.2, 7))
    axes.plot(*positions.T, ".", color=FAINT, ms=size, mew=0, rasterized=True, zorder=0)
    scale = LogNorm(1, max(10, top_rate), clip=True)
    dots = axes.scatter(
        [], [], (1.2 * size) ** 2, [], cmap="plasma_r", norm=scale, lw=0, rasterized=True
    )
    axes.figure.colorbar(dots, label="Rate, Hz", shrink=0.7, format="{x:g}")
    axes.set_aspect("equal")
    axes.invert_yaxis()
    axes.set_axis_off()
    return dots


def show_rates(dots: Any, positions: Doubles, rates: Doubles) -> None:
    active = np.argsort(rates, kind="stable")[len(rates) - np.count_nonzero(rates) :]
    dots.set_offsets(positions[active])
    dots.set_array(rates[active])
