"""Reads the cells' positions from a connectome's own columns."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles
from drosim.tables.table import plain_name

_POINT_COLUMNS = ("somalocation", "somaposition", "somaxyz", "ptposition", "position")
_AXIS_PREFIXES = ("soma", "somalocation", "somaposition", "pos", "position", "ptposition", "")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def measured_positions(neurons: pa.Table) -> Doubles | None:
    """Returns each neuron's x, y and z in the columns' own units; NaN for one without them."""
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
        if np.isfinite(positions.sum(axis=1)).any():
            return np.pad(positions, ((0, 0), (0, 3 - positions.shape[1])))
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
