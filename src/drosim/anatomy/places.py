"""A place for each cell of a connectome, and a sentence on how true those are."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from drosim.anatomy.measured import measured_positions
from drosim.anatomy.meshes import points_inside, points_on, stored_shapes
from drosim.anatomy.resource import ANATOMY, NEUROPILS
from drosim.anatomy.schematic import schematic
from drosim.base.arrays import Arrays, Doubles
from drosim.base.disk_cache import kept_on_disk
from drosim.base.words import counted
from drosim.connectome.annotations import annotations_key, coded, side_signs
from drosim.connectome.datasets.known import traits_of
from drosim.connectome.neuropils import has_neuropils, sided_neuropils, sides_are_counted

_WORTH_KEEPING = 50_000  # neurons
_SURFACE_POINTS = 90_000
_LEAST_INSIDE = 0.8  # of the positions, in an outline's box, for the two to be in one space


@dataclass(frozen=True)
class Places:
    """The axes are across, down and into the usual view. The widest one spans −1 to 1."""

    points: Doubles  # by neuron; NaN for one without a place
    sentence: str
    surface: Doubles = field(default_factory=lambda: np.empty((0, 6)))  # points and their normals
    labels: dict[str, Doubles] = field(default_factory=dict)

    @property
    def is_placed(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.points[:, 0]))


def places_of(neurons: pa.Table, dataset: str) -> Places:
    """Returns the best places that the connectome and the downloads allow. They never vary."""
    if len(neurons) < _WORTH_KEEPING:
        return _worked_out(neurons, dataset)

    def as_arrays() -> Arrays:
        places = _worked_out(neurons, dataset)
        labels = np.reshape(list(places.labels.values()), (-1, 3))
        words = np.array([places.sentence, *places.labels])
        return {
            "points": places.points,
            "surface": places.surface,
            "labels": labels,
            "words": words,
        }

    kept = kept_on_disk("places", (annotations_key(neurons), dataset, ANATOMY.is_stored), as_arrays)
    sentence, *names = kept["words"].tolist()
    return Places(
        kept["points"], sentence, kept["surface"], dict(zip(names, kept["labels"], strict=True))
    )


def _worked_out(neurons: pa.Table, dataset: str) -> Places:
    random = np.random.default_rng(0)
    traits = traits_of(dataset)
    # Own data that name FlyWire's neuropils can have their shapes, unless they have positions.
    positions = measured_positions(neurons)
    prefix = traits.shapes or (NEUROPILS if positions is None and has_neuropils(neurons) else None)
    shapes = stored_shapes(prefix) if prefix else {}
    if positions is not None:
        places = _measured(positions * traits.nm_a_unit, shapes, traits.position_is, random)
    elif prefix == NEUROPILS and shapes and has_neuropils(neurons):
        places = _in_neuropils(neurons, shapes, random)
    else:
        points, labels = schematic(neurons, random)
        advice = f" `drosim data get {ANATOMY.name}` gives the brain's shape."
        sentence = "A schematic: the places are made up, by class and side."
        can_improve = prefix == NEUROPILS and has_neuropils(neurons)
        return _scaled(Places(points, sentence + advice * can_improve, labels=labels), neurons)
    if lacking := np.count_nonzero(~places.is_placed):
        more = f" It leaves out {counted(int(lacking), 'cell')} without a place."
        places = replace(places, sentence=places.sentence + more)
    return _scaled(_turned(places), neurons)


def _measured(positions: Doubles, shapes: Arrays, what: str, random: np.random.Generator) -> Places:
    positions = np.where(np.isfinite(positions.sum(axis=1, keepdims=True)), positions, np.nan)
    places = Places(positions, f"Each cell is shown at {what}.")
    if not shapes:
        return places
    triangles = np.concatenate(list(shapes.values())).astype(np.float64)
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    offsets = np.abs(positions[places.is_placed] - (low + high) / 2) / (high - low)
    if np.mean((offsets < 0.6).all(axis=1)) < _LEAST_INSIDE:
        unfit = " The positions do not fit the release's outline, which is left out."
        return replace(places, sentence=places.sentence + unfit)
    return replace(places, surface=points_on(triangles, _SURFACE_POINTS, random))


def _in_neuropils(neurons: pa.Table, shapes: Arrays, random: np.random.Generator) -> Places:
    codes, names = coded(sided_neuropils(neurons, "output"))
    points = np.full((len(neurons), 3), np.nan)
    for code, name in enumerate(names):
        if name in shapes:
            cells = np.flatnonzero(codes == code)
            points[cells] = points_inside(shapes[name].astype(np.float64), len(cells), random)
    sentence = "Places are made up: each cell is at a random point of its main output neuropil"
    if not sides_are_counted(neurons):
        sentence += (
            ", on the side of its soma, so one that crosses the midline is on the wrong side"
        )
    triangles = np.concatenate(list(shapes.values())).astype(np.float64)
    return Places(points, f"{sentence}.", points_on(triangles, _SURFACE_POINTS, random))


def _all_points(places: Places) -> Doubles:
    return np.vstack([places.points[places.is_placed], places.surface[:, :3]])


def _turned(places: Places) -> Places:
    """Returns them with their two widest axes in view."""
    order = np.argsort(-np.ptp(_all_points(places), axis=0), kind="stable")
    surface = places.surface[:, [*order, *(order + 3)]]
    return replace(places, points=places.points[:, order], surface=surface)


def _scaled(places: Places, neurons: pa.Table) -> Places:
    """Returns them about the origin, with labels for the left and the right if those lie apart."""
    every = _all_points(places)
    low, high = every.min(axis=0), every.max(axis=0)
    size = (high - low).max() / 2 or 1

    def moved(points: Doubles) -> Doubles:
        return np.asarray((points - (low + high) / 2) / size)

    points = moved(places.points)
    labels = {name: moved(point) for name, point in places.labels.items()}
    sides = side_signs(neurons["side"]) * places.is_placed
    if (sides < 0).any() and (sides > 0).any():
        apart = points[sides > 0].mean(axis=0) - points[sides < 0].mean(axis=0)
        axis = int(np.abs(apart[:2]).argmax())
        if abs(apart[axis]) > 0.1:
            edge = np.eye(3)[axis] * np.sign(apart[axis]) * (moved(high)[axis] + 0.05)
            labels |= {"L": -edge, "R": edge}
    surface = np.hstack([moved(places.surface[:, :3]), places.surface[:, 3:]])
    return replace(places, points=points, surface=surface, labels=labels)
