"""The built-in visual stimuli. Each gives the panorama at a time in ms from its start."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from drosim.base.arrays import Floats
from drosim.senses.sight.optics import AZIMUTH, ELEVATION, SHAPE, degrees_from


@dataclass(frozen=True)
class Flash:
    """White all around."""

    flash_ms: float = 100

    def __call__(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        return np.full(SHAPE, ms < self.flash_ms, np.float32)


@dataclass(frozen=True)
class Grating:
    """Sinusoidal stripes. Direction 0 moves them to the right, and 90 upwards."""

    period: float = 30
    speed: float = 90
    direction: float = 0
    contrast: float = 1

    def __call__(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        # In place, since this is done for every frame. Stored results depend on each rounding.
        waves = _along(self.direction, azimuth) - self.speed * ms / 1000 % self.period
        waves *= 2 * np.pi
        waves /= self.period
        np.cos(waves, out=waves)
        waves *= self.contrast / 2
        waves += 0.5
        return waves


@functools.lru_cache(maxsize=2)
def _along(direction: float, azimuth: float) -> Floats:
    """Returns each pixel's degrees along this direction."""
    angle = np.radians(np.float32(direction))
    along: Floats = (AZIMUTH - azimuth) * np.cos(angle) + ELEVATION * np.sin(angle)
    return along


@dataclass(frozen=True)
class Shape(ABC):
    """Something on an even ground: dark on white, unless it says otherwise."""

    elevation: float = field(default=0, kw_only=True)
    brightness: float = field(default=0, kw_only=True)
    background: float = field(default=1, kw_only=True)

    def __call__(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        clear = self.uncovered(ms, length_ms, azimuth)
        if (self.brightness, self.background) != (0, 1):
            clear = self.brightness + (self.background - self.brightness) * clear
        return np.broadcast_to(clear, SHAPE)

    @abstractmethod
    def uncovered(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        """Returns the share of each pixel in which the ground shows."""


@dataclass(frozen=True)
class Bar(Shape):
    """An upright bar, which passes the azimuth halfway through."""

    width: float = 15
    speed: float = 90
    height: float = 360

    def uncovered(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        centre = azimuth + self.speed * (ms - length_ms / 2) / 1000
        beside = outside(abs((AZIMUTH - centre % 360 + 180) % 360 - 180), self.width / 2)
        above = outside(abs(ELEVATION - self.elevation), self.height / 2)
        return 1 - (1 - beside) * (1 - above) if above.any() else beside


@dataclass(frozen=True)
class Rectangle(Bar):
    height: float = 15


@dataclass(frozen=True)
class Looming(Shape):
    """A disc that comes at a steady speed, and arrives at the end."""

    approach_ms: float = 40  # its radius over its speed

    def uncovered(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        radius = float(np.degrees(np.arctan2(self.approach_ms, length_ms - ms)))
        return outside(_fixed_distances(azimuth, self.elevation), radius)


@dataclass(frozen=True)
class Receding(Looming):
    """A looming shape played backwards."""

    def uncovered(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        return super().uncovered(length_ms - ms, length_ms, azimuth)


@dataclass(frozen=True)
class Dimming(Shape):
    """A disc that fades in evenly until the end."""

    width: float = 60

    def uncovered(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        clear = outside(_fixed_distances(azimuth, self.elevation), self.width / 2)
        return 1 - ms / length_ms * (1 - clear)


@dataclass(frozen=True)
class Disc(Shape):
    """A disc that drifts to the right, and passes the azimuth halfway through."""

    width: float = 30
    speed: float = 90

    def uncovered(self, ms: float, length_ms: float, azimuth: float) -> Floats:
        centre = azimuth + self.speed * (ms - length_ms / 2) / 1000
        return outside(degrees_from(centre, self.elevation), self.width / 2)


Pattern = Flash | Grating | Shape
PATTERNS: dict[str, type[Pattern]] = {
    "flash": Flash,
    "grating": Grating,
    "bar": Bar,
    "looming": Looming,
    "receding": Receding,
    "dimming": Dimming,
    "disc": Disc,
    "rectangle": Rectangle,
}


_fixed_distances = functools.lru_cache(maxsize=2)(degrees_from)


def outside(distance: Floats, radius: float) -> Floats:
    """Returns the share of each pixel that is outside a disc.

    The edge is one pixel soft, so that it moves smoothly.
    """
    share: Floats = np.clip(distance - radius + 0.5, 0, 1)
    return share
