"""Made-up places for a connectome without any: a ball for each class, on each side."""

import math

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, Longs
from drosim.connectome.annotations import coded, side_signs

_MOST_BALLS = 12
_SMALLEST = 0.35  # of the largest ball's radius
_APART = 2.5  # radii


def schematic(neurons: pa.Table, random: np.random.Generator) -> tuple[Doubles, dict[str, Doubles]]:
    """Returns each neuron's place, and a place for each ball's label. Like types lie together."""
    ball, names = _balls(neurons)
    counts = np.bincount(ball, minlength=len(names))
    radii = np.maximum(np.cbrt(counts / counts.max()), _SMALLEST)
    sides = side_signs(neurons["side"]).astype(np.float64)
    has_sides = np.mean(sides != 0) > 0.5
    columns = math.ceil(math.sqrt(len(names) * (0.75 if has_sides else 1.6)))
    row, column = np.divmod(np.arange(len(names)), columns)
    centres = _APART * np.column_stack([column + 0.6 * has_sides, row, 0 * row])
    types, labels = coded(neurons["type"])
    within = _in_a_ball(len(neurons), random)
    is_typed = (types < len(labels))[:, np.newaxis]
    # A large type takes much of its ball, and a small one a spot.
    spread = np.cbrt(np.minimum(np.bincount(types)[types] / counts[ball], 1))[:, np.newaxis]
    of_type = _in_a_ball(len(labels) + 1, random)[types] * (1 - spread) + within * spread
    points = centres[ball] + np.where(is_typed, of_type, within) * radii[ball, np.newaxis]
    if has_sides:  # the left mirrors the right, and cells of neither side are between them
        points[:, 0] *= np.where(
            sides != 0, sides, 0.1 * within[:, 0] / np.maximum(points[:, 0], 1)
        )
    return points, dict(zip(names, centres + np.outer(radii + 0.2, [0, -1, 0]), strict=True))


def _balls(neurons: pa.Table) -> tuple[Longs, list[str]]:
    """Returns each neuron's ball, and their names: the largest classes, and then all others."""
    codings = [coded(neurons[name]) for name in ("superclass", "class", "type")]
    codes, labels = next((own for own in codings if len(own[1]) > 1), codings[0])
    counts = np.bincount(codes, minlength=len(labels) + 1)[:-1]
    largest = np.argsort(-counts, kind="stable")[: _MOST_BALLS - 1]
    ball = np.full(len(labels) + 1, len(largest))
    ball[largest] = np.arange(len(largest))
    names = [labels[code].replace("_", " ") for code in largest.tolist()]
    has_others = (ball[codes] == len(largest)).any()
    return ball[codes], [*names, *(["all others" if names else "all"] if has_others else [])]


def _in_a_ball(count: int, random: np.random.Generator) -> Doubles:
    directions = random.normal(size=(count, 3))
    lengths = np.cbrt(random.random(count)) / np.linalg.norm(directions, axis=1)
    points: Doubles = directions * lengths[:, np.newaxis]
    return points
