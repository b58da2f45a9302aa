"""The built-in arena: a drum, posts, targets, looming objects and sources of odour."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from drosim.base.arrays import Floats
from drosim.base.units import parse_time
from drosim.bodies.protocols import Arena, Pose
from drosim.inputs.arena import THINGS
from drosim.inputs.fields import Keys
from drosim.senses.sight.optics import AZIMUTH, ELEVATION, SHAPE, degrees_from
from drosim.senses.sight.patterns import outside

_VISIBLE = ("drum", "background", "post", "target", "loom")


class BuiltInArena(Arena):
    def __init__(self, values: Keys, antennae: float) -> None:
        """`antennae` is the distance between them."""
        self._values = {**dict.fromkeys(THINGS, ()), **values}
        self._antennae = antennae
        self._is_visible = any(key in values for key in _VISIBLE)

    def panorama(self, pose: Pose, seconds: float) -> Floats | None:
        """Returns what the fly sees.

        The drum and the looms are far away, so walking does not move them.
        """
        if not self._is_visible:
            return None
        values = self._values
        row = np.full(
            AZIMUTH.shape, values.get("background", 0.5 if "drum" in values else 1), np.float32
        )
        if "drum" in values:
            turned = (pose.heading - values["drum"] * seconds + 180) % 360 - 180
            row *= 1 + values["contrast"] * np.cos(
                2 * np.pi * _wrapped(AZIMUTH + turned) / values["period"]
            )
        for post in values["post"]:
            azimuth, radius = _as_seen(pose, post["x"], post["y"], post["radius"])
            row *= outside(np.abs(_wrapped(AZIMUTH - azimuth)), radius)
        discs = list(self._discs(pose, seconds))
        picture = np.repeat(np.minimum(row, 1), SHAPE[0] if discs else 1, axis=0)
        for azimuth, elevation, radius in discs:
            rows = np.flatnonzero(np.abs(ELEVATION - elevation) < radius + 1)
            picture[rows] *= outside(degrees_from(azimuth, elevation, rows), radius)
        return picture

    def odours(self, pose: Pose, seconds: float) -> Mapping[str, tuple[float, float]]:
        """Returns each odour's strength at the antennae.

        It falls by a factor of e in every `reach` from its source.
        """
        heading = math.radians(pose.heading)
        strengths = dict[str, tuple[float, float]]()
        dx = math.cos(heading) * self._antennae / 2
        dy = -math.sin(heading) * self._antennae / 2
        for source in self._values["odour"]:
            left, right = (
                before
                + source["strength"]
                * math.exp(
                    -math.dist((pose.x + side * dx, pose.y + side * dy), (source["x"], source["y"]))
                    / source["reach"]
                )
                for side, before in zip((-1, 1), strengths.get(source["name"], (0, 0)), strict=True)
            )
            strengths[source["name"]] = left, right
        return strengths

    def target(self, seconds: float) -> tuple[float, float] | None:
        things = [thing for name in ("target", "odour", "post") for thing in self._values[name]]
        return place_of(things[0], seconds) if things else None

    def _discs(self, pose: Pose, seconds: float) -> Iterator[tuple[float, float, float]]:
        """Yields the azimuth, elevation and radius of each disc."""
        for target in self._values["target"]:
            azimuth, radius = _as_seen(pose, *place_of(target, seconds), target["radius"])
            yield azimuth, 0, radius
        for loom in self._values["loom"]:
            left = max(0, parse_time(loom["arrives"], "arrives") - 1000 * seconds)
            radius = math.degrees(math.atan2(parse_time(loom["approach"], "approach"), left))
            yield (loom["azimuth"] - pose.heading) % 360, loom["elevation"], radius


def place_of(thing: Keys, seconds: float) -> tuple[float, float]:
    way = thing.get("speed", 0) * seconds
    direction = math.radians(thing.get("direction", 0))
    return thing["x"] + way * math.sin(direction), thing["y"] + way * math.cos(direction)


def _as_seen(pose: Pose, x: float, y: float, radius: float) -> tuple[float, float]:
    """Returns an object's azimuth and angular radius.

    Nothing is solid, so the fly may be inside it.
    """
    distance = math.hypot(x - pose.x, y - pose.y)
    azimuth = (math.degrees(math.atan2(x - pose.x, y - pose.y)) - pose.heading) % 360
    return azimuth, math.degrees(math.asin(radius / distance)) if distance > radius else 90


def _wrapped(degrees: Floats) -> Floats:
    wrapped: Floats = (degrees + 180) % 360 - 180
    return wrapped
