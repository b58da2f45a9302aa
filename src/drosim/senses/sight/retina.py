"""Where each photoreceptor looks. Angles are in degrees; azimuth grows to the fly's right."""

from dataclasses import dataclass, replace

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs, Mask
from drosim.base.errors import InputError, Note, Remark
from drosim.connectome.annotations import coded, side_signs
from drosim.connectome.connectome import Connectome

PHOTORECEPTORS = ("type:R1-R6", "type:R1-6")  # in MaleCNS, and in FlyWire
APPROXIMATE = Note("Viewing directions are derived from hex coordinates, and are approximate.")
_COLUMNS_AN_EYE = 886
_CELLS_A_COLUMN = 6


@dataclass(frozen=True)
class Lattice:
    """The sum of a column's two coordinates grows upwards, and their difference along the body."""

    centre_1: float
    centre_2: float
    forwards: float  # 1 if the first minus the second grows forwards, and −1 if backwards
    spacing: float  # between neighbours, which are at ±(1, 0), (0, 1) and (1, 1)
    axis: float  # the azimuth of the right eye's centre


# Spacing and axis fit two columns of the Reiser lab's eye map: (26, 11) looks 4° to the left of
# straight ahead, and (10, 28) 151° to the right.
MALECNS = Lattice(18, 19, 1, 5.42, 71)
FLYWIRE = Lattice(0, 0, -1, MALECNS.spacing, MALECNS.axis)
MODEL_EYE = Lattice(18, 19, 1, 5, 65)
_COORDINATES = {MALECNS: ("assignedOlHex1", "assignedOlHex2"), FLYWIRE: ("p", "q")}


@dataclass(frozen=True)
class Retina:
    ids: Longs  # of the cells
    column: Ints  # for each cell, a row of `columns`
    columns: Longs  # side (−1 left, 1 right), and the two coordinates
    lattice: Lattice
    remarks: tuple[Remark, ...] = ()

    @classmethod
    def of(cls, ids: Longs, places: Longs, lattice: Lattice, *remarks: Remark) -> "Retina":
        columns, column = np.unique(places, axis=0, return_inverse=True)
        return cls(ids, column.ravel().astype(np.int32), columns, lattice, remarks)

    def directions(self) -> tuple[Doubles, Doubles]:
        """Returns each column's azimuth and elevation.

        The lattice is wrapped around its eye's axis.
        """
        lattice = self.lattice
        first, second = (self.columns[:, 1:] - [lattice.centre_1, lattice.centre_2]).T
        back = np.radians(lattice.spacing * np.sqrt(3) / 2 * (lattice.forwards * (second - first)))
        up = np.radians(lattice.spacing / 2 * (first + second))
        angle = np.hypot(back, up)
        scale = np.sinc(angle / np.pi)
        outwards = lattice.axis + np.degrees(np.arctan2(back * scale, np.cos(angle)))
        return self.columns[:, 0] * outwards, np.degrees(np.arcsin(up * scale))

    def sides(self) -> dict[str, dict[str, int]]:
        return {
            name: {
                "cells": int((self.columns[self.column, 0] == side).sum()),
                "columns": int((self.columns[:, 0] == side).sum()),
            }
            for name, side in (("L", -1), ("R", 1))
        }


def describe_sides(sides: dict[str, dict[str, int]]) -> str:
    return " and ".join(
        f"{sides[side]['cells']:,} in {sides[side]['columns']:,} columns on the {word}"
        for side, word in (("L", "left"), ("R", "right"))
    )


def whole_retina() -> Retina:
    """Returns two complete eyes, for use without a connectome."""
    places = np.concatenate([_even_lattice(side) for side in (-1, 1)])
    places = np.repeat(places, _CELLS_A_COLUMN, axis=0)
    return Retina.of(np.arange(len(places), dtype=np.int64), places, MODEL_EYE)


def retina_of(fly: Connectome, neurons: Ints) -> Retina:
    """Returns the retina of these cells.

    Cells that cannot be placed are left out, with a remark.
    """
    lattice, hexes = eye_columns(fly)
    side = eye_sides(fly, lattice)
    if hexes is None:
        return _with_sides(_spread_evenly(fly, neurons, side))
    has_column = np.isfinite(hexes.sum(axis=1))
    source = np.array([_column_source(fly, neuron, has_column) for neuron in neurons.tolist()])
    eye = np.where(side[source] != 0, side[source], side[neurons])
    placed = (source >= 0) & (eye != 0)
    if not placed.any():
        raise InputError(
            f"None of these neurons of {fly.name} has a target with a column and a side."
        )
    places = np.column_stack([eye[placed], hexes[source[placed]].astype(np.int64)])
    remarks: list[Remark] = [APPROXIMATE]
    if not placed.all():
        remarks.append(
            Note(
                f"{int((~placed).sum()):,} of the {len(neurons):,} photoreceptors have no target "
                "with a column, and get no light."
            )
        )
    return _with_sides(Retina.of(fly.graph.ids[neurons[placed]], places, lattice, *remarks))


def eye_sides(fly: Connectome, lattice: Lattice) -> Longs:
    """Returns each neuron's eye: −1 left, 1 right, or 0."""
    side = side_signs(fly.annotations["side"])
    if lattice is FLYWIRE and "hemisphere" in fly.annotations.column_names:
        eye = side_signs(fly.annotations["hemisphere"])
        side = np.where(eye != 0, eye, side)
    return side.astype(np.int64)


def _with_sides(retina: Retina) -> Retina:
    remark = Note(f"The photoreceptors are {describe_sides(retina.sides())}.")
    return replace(retina, remarks=(*retina.remarks, remark))


def eye_columns(fly: Connectome) -> tuple[Lattice, Doubles | None]:
    """Returns each neuron's two coordinates, NaN without a column; None if no neuron has one."""
    for lattice, names in _COORDINATES.items():
        if set(names) <= set(fly.annotations.column_names):
            try:
                columns = (coded(fly.annotations[name]) for name in names)
                hexes = np.array([np.array([*all_, None], float)[at] for at, all_ in columns]).T
            except ValueError:
                raise InputError(f"{fly.name}: {' and '.join(names)} must hold numbers.") from None
            if not np.isnan(hexes).all():
                return lattice, hexes
    return MODEL_EYE, None


def _column_source(fly: Connectome, neuron: int, has_column: Mask) -> int:
    """Returns the neuron itself if it has a column, else its strongest target that has one, or −1
    without any.
    """
    if has_column[neuron]:
        return neuron
    edges = slice(*fly.graph.row_start[neuron : neuron + 2])
    targets = fly.graph.targets[edges]
    strength = fly.graph.synapses[edges] * has_column[targets]
    return int(targets[strength.argmax()]) if strength.any() else -1


def _spread_evenly(fly: Connectome, neurons: Ints, side: Longs) -> Retina:
    from drosim.connectome.datasets.known import traits_of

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
        MODEL_EYE,
        f"{fly.name} has no eye columns. Each side's photoreceptors are spread evenly over a model "
        "eye in order of ID, so where one looks has nothing to do with its wiring."
        + traits_of(fly.origin.dataset).eye_advice,
    )


def usual_photoreceptors(fly: Connectome) -> Ints:
    return fly.selecting.first_match(PHOTORECEPTORS)


def _even_lattice(side: int) -> Longs:
    """Returns the columns nearest the eye's axis, in order of their coordinates."""
    hexes = np.indices((41, 41)).reshape(2, -1).T - 20
    first, second = hexes.T
    nearest = np.argsort(first**2 + second**2 - first * second, kind="stable")[:_COLUMNS_AN_EYE]
    centre = np.array([MODEL_EYE.centre_1, MODEL_EYE.centre_2], np.int64)
    return np.column_stack([np.full(_COLUMNS_AN_EYE, side), hexes[np.sort(nearest), ::-1] + centre])


def lit_cells(fly: Connectome, chosen: Ints | None, place: str) -> tuple[Ints, Retina]:
    neurons = usual_photoreceptors(fly) if chosen is None else chosen
    if not len(neurons):
        raise InputError(
            f"{place}: {fly.name} has no R1-R6 cells. Name the cells that see with `neurons`."
        )
    retina = retina_of(fly, neurons)
    return fly.selecting.indices_of(retina.ids), retina
