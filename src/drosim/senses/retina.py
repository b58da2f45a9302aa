"""Where each photoreceptor looks. Angles are in degrees; azimuth grows to the fly's right."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, Ints, Longs, Mask
from drosim.base.errors import InputError
from drosim.connectome.connectome import Connectome

PHOTORECEPTORS = ("type:R1-R6", "type:R1-6")  # in MaleCNS, and in FlyWire
_HEX_COLUMNS = ("assignedOlHex1", "assignedOlHex2")
_COLUMNS_AN_EYE, _CELLS_A_COLUMN = 886, 6
_SPACING, _EYE_AZIMUTH = 5.0, 65.0
_CENTRE = np.array([19, 20])  # the mean of MaleCNS's lattice


@dataclass(frozen=True)
class Retina:
    ids: Longs  # of the cells
    column: Ints  # for each cell, a row of `columns`
    columns: Longs  # side (−1 left, 1 right), hex 1 and hex 2
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, ids: Longs, places: Longs, *remarks: str) -> "Retina":
        columns, column = np.unique(places, axis=0, return_inverse=True)
        return cls(ids, column.ravel().astype(np.int32), columns, remarks)

    def directions(self) -> tuple[Doubles, Doubles]:
        """Each column's azimuth and elevation. The lattice is wrapped around its eye's axis."""
        back, up = np.radians(_flat(self.columns[:, 1:] - _CENTRE))
        angle = np.hypot(back, up)
        scale = np.sinc(angle / np.pi)
        outwards = _EYE_AZIMUTH + np.degrees(np.arctan2(back * scale, np.cos(angle)))
        return self.columns[:, 0] * outwards, np.degrees(np.arcsin(up * scale))


def whole_retina() -> Retina:
    """Two complete eyes, for use without a connectome."""
    places = np.concatenate([_even_lattice(side) for side in (-1, 1)])
    places = np.repeat(places, _CELLS_A_COLUMN, axis=0)
    return Retina.of(np.arange(len(places), dtype=np.int64), places)


def retina_of(fly: Connectome, neurons: Ints) -> Retina:
    """Cells that cannot be placed are left out, with a remark."""
    hexes = _hex_coordinates(fly)
    sides = np.array(fly.annotations["side"].to_pylist(), object)
    side = (sides == "R").astype(np.int64) - (sides == "L")
    if hexes is None:
        return _spread_evenly(fly, neurons, side)
    has_column = np.isfinite(hexes.sum(axis=1))
    source = np.array([_column_source(fly, neuron, has_column) for neuron in neurons.tolist()])
    eye = np.where(side[source] != 0, side[source], side[neurons])
    placed = (source >= 0) & (eye != 0)
    if not placed.any():
        raise InputError(
            f"None of these neurons of {fly.name} has a target with a column and a side."
        )
    places = np.column_stack([eye[placed], hexes[source[placed]].astype(np.int64)])
    remarks = ["Viewing directions are derived from hex coordinates, and are approximate."]
    if not placed.all():
        remarks.append(
            f"{int((~placed).sum()):,} of the {len(neurons):,} photoreceptors have no target "
            "with a column, and get no light."
        )
    return Retina.of(fly.graph.ids[neurons[placed]], places, *remarks)


def _hex_coordinates(fly: Connectome) -> Doubles | None:
    if not set(_HEX_COLUMNS) <= set(fly.annotations.column_names):
        return None
    try:
        hexes = np.array([fly.annotations[name].to_pylist() for name in _HEX_COLUMNS], float).T
    except ValueError:
        raise InputError(f"{fly.name}: {' and '.join(_HEX_COLUMNS)} must hold numbers.") from None
    return None if np.isnan(hexes).all() else hexes


def _column_source(fly: Connectome, neuron: int, has_column: Mask) -> int:
    """Itself if it has a column, else its strongest target that has one; −1 without any."""
    if has_column[neuron]:
        return neuron
    edges = slice(*fly.graph.row_start[neuron : neuron + 2])
    targets = fly.graph.targets[edges]
    strength = fly.graph.synapses[edges] * has_column[targets]
    return int(targets[strength.argmax()]) if strength.any() else -1


def _spread_evenly(fly: Connectome, neurons: Ints, side: Longs) -> Retina:
    # Among all of the connectome's photoreceptors, so that a cell's place does not depend on which
    # others are lit.
    everyone = np.union1d(neurons, usual_photoreceptors(fly))
    eye = np.where(side[everyone] != 0, side[everyone], 2 * (np.arange(len(everyone)) % 2) - 1)
    places = np.empty((len(everyone), 3), np.int64)
    for each in (-1, 1):
        count = int((eye == each).sum())
        places[eye == each] = _even_lattice(each)[
            np.arange(count) * _COLUMNS_AN_EYE // max(count, 1)
        ]
    return Retina.of(
        fly.graph.ids[neurons],
        places[np.searchsorted(everyone, neurons)],
        f"{fly.name} has no eye columns. Each side's photoreceptors are spread evenly over a model "
        "eye in order of ID, so where one looks has nothing to do with its wiring.",
    )


def usual_photoreceptors(fly: Connectome) -> Ints:
    return fly.selecting.first_match(PHOTORECEPTORS)


def _flat(hexes: NDArray[np.int64]) -> tuple[Doubles, Doubles]:
    """Degrees backwards and upwards. A column's neighbours are at ±(1, 0), (0, 1) and (1, 1)."""
    first, second = hexes.T
    return _SPACING * np.sqrt(3) / 2 * (first - second), _SPACING / 2 * (first + second)


def _even_lattice(side: int) -> Longs:
    """The columns nearest the eye's axis, in order of their coordinates."""
    hexes = np.indices((41, 41)).reshape(2, -1).T - 20
    first, second = hexes.T
    nearest = np.argsort(first**2 + second**2 - first * second, kind="stable")[:_COLUMNS_AN_EYE]
    return np.column_stack([np.full(_COLUMNS_AN_EYE, side), hexes[np.sort(nearest)] + _CENTRE])
