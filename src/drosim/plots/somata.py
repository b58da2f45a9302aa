"""Activity on a map of the cell bodies."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles
from drosim.plots.figures import FAINT
from drosim.tables.table import plain_name

_POINT_COLUMNS = ("somalocation", "somaposition", "somaxyz", "ptposition", "position")
_AXIS_PREFIXES = ("soma", "somalocation", "somaposition", "pos", "position", "ptposition", "")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def soma_positions(neurons: pa.Table) -> Doubles | None:
    """Returns the somata's positions along the two axes on which they spread most, with NaN for a
    neuron without one.
    """
    columns = {plain_name(name): neurons[name] for name in neurons.column_names}
    layouts = [[name] for name in _POINT_COLUMNS if name in columns]
    for prefix in _AXIS_PREFIXES:
        axes = [prefix + axis for axis in "xyz" if prefix + axis in columns]
        layouts += [axes] if len(axes) > 1 else []
    for names in layouts:
        cells = [columns[name].to_pylist() for name in names]
        if len(names) == 1:
            positions = np.array([_point(cell) for cell in cells[0]])
        else:
            positions = np.array([[_coordinate(cell) for cell in axis] for axis in cells]).T
        if len(known := positions[np.isfinite(positions.sum(axis=1))]):
            widest: Doubles = positions[:, np.argsort(-np.ptp(known, axis=0), kind="stable")[:2]]
            return widest
    return None


def _point(cell: object) -> list[float]:
    """Reads a position from a list, or from its text as Python, R, neuPrint or CAVE writes it."""
    if isinstance(cell, dict):
        cell = cell.get("coordinates") or [cell.get(axis) for axis in "xyz"]
    if isinstance(cell, str):
        is_european = ";" in cell  # then a comma is a decimal mark
        text = cell.replace(",", "." if is_european else " ")
        cell = _NUMBER.findall(re.sub(r"srid\W+\d+", "", text))
    if not isinstance(cell, list) or len(cell) not in (2, 3):
        return [np.nan] * 3
    return [*map(_coordinate, cell), 0.0][:3]


def _coordinate(cell: Any) -> float:
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (ValueError, TypeError):
        return np.nan


def draw_somata(axes: Any, positions: Doubles, top_rate: float) -> Any:
    """Draws all somata, faintly. Returns the dots for `show_rates`."""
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
