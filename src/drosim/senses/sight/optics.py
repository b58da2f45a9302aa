"""From a picture to the light in each column.

A panorama is linear brightness from 0 to 1 in every direction, at one degree a pixel. Its top row
is straight up, and its middle column straight ahead.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from drosim.base.arrays import Doubles, Floats
from drosim.base.memo import content_of
from drosim.senses.sight.sparse import Weights, kept_weights

AZIMUTH = np.arange(-179.5, 180, dtype=np.float32)[np.newaxis]
ELEVATION = np.arange(89.5, -90, -1, dtype=np.float32)[:, np.newaxis]
SHAPE = ELEVATION.size, AZIMUTH.size
_ACCEPTANCE_SD = 8 / np.sqrt(8 * np.log(2))  # 8° wide at half height


@dataclass(frozen=True)
class View:
    photons: float = 100_000  # absorbed each second by a cell that sees white
    field: float = 180  # the width of a picture, in degrees
    azimuth: float = 0  # of its centre
    background: float = 0  # the brightness around it
    hz_per_mv: float = 4  # a cell's drive, for each mV above its voltage in the dark


def degrees_from(azimuth: float, elevation: float, rows: Any = slice(None)) -> Floats:
    """Returns each pixel's distance from this direction."""
    across = np.radians(AZIMUTH - azimuth)
    up = np.radians(elevation)
    pixel_up = np.radians(ELEVATION[rows])
    cosine = np.sin(up) * np.sin(pixel_up) + np.cos(up) * np.cos(pixel_up) * np.cos(across)
    return np.degrees(np.arccos(np.clip(cosine, -1, 1))).astype(np.float32)  # type: ignore[no-any-return]


def acceptance(azimuth: Doubles, elevation: Doubles, by_azimuth: bool = False) -> Weights:
    """Returns the weights from a flat panorama, or its one row, to what each column sees."""
    make = functools.partial(_by_azimuth if by_azimuth else _acceptance, azimuth, elevation)
    return kept_weights("optics", (content_of(azimuth, elevation), by_azimuth), make)


def _by_azimuth(azimuth: Doubles, elevation: Doubles) -> Weights:
    from scipy import sparse

    whole = acceptance(azimuth, elevation)
    row = np.repeat(np.arange(len(azimuth)), np.diff(whole.row_start))
    places = row, whole.column % SHAPE[1]
    summed = sparse.csr_array((whole.weight, places), (len(azimuth), SHAPE[1]))
    return Weights(summed.indptr, summed.indices, summed.data, SHAPE[1])


def _acceptance(azimuth: Doubles, elevation: Doubles) -> Weights:
    reach = 3.5 * _ACCEPTANCE_SD
    pixels = []
    weights = []
    for across, up in zip(azimuth.tolist(), elevation.tolist(), strict=True):
        rows = np.flatnonzero(abs(ELEVATION - up) < reach)
        distance = degrees_from(across, up, rows)
        row, column = np.nonzero(distance < reach)
        solid_angle = np.cos(np.radians(ELEVATION[rows[row], 0]))
        weight = np.exp(-0.5 * (distance[row, column] / _ACCEPTANCE_SD) ** 2) * solid_angle
        pixels.append(rows[row] * SHAPE[1] + column)
        weights.append((weight / weight.sum()).astype(np.float32))
    starts = np.cumsum([0, *map(len, pixels)])
    return Weights(starts, np.concatenate(pixels), np.concatenate(weights), SHAPE[0] * SHAPE[1])


def placed(picture: Floats, view: View) -> Floats:
    """Returns a panorama with this linear picture in it. Its pixels are equal steps of angle."""
    from PIL import Image

    width = max(1, round(view.field))
    whole_height = max(1, round(width * picture.shape[0] / picture.shape[1]))
    height = min(whole_height, SHAPE[0])
    margin = picture.shape[0] * (1 - height / whole_height) / 2
    box = 0, margin, picture.shape[1], picture.shape[0] - margin
    resized = Image.fromarray(picture).resize((width, height), Image.Resampling.BOX, box)
    panorama = np.full(SHAPE, view.background, np.float32)
    top = (SHAPE[0] - height) // 2
    left = (SHAPE[1] - width) // 2
    panorama[top : top + height, left : left + width] = np.asarray(resized)
    return np.roll(panorama, round(view.azimuth), axis=1)


def turned(panorama: Floats, right: float, up: float) -> Floats:
    """Returns a turned panorama. What leaves at one edge comes in at the other."""
    for axis, pixels in ((1, right), (0, -up)):
        whole, part = divmod(float(pixels), 1)
        panorama = np.roll(panorama, int(whole), axis)
        if part:
            panorama = (1 - part) * panorama + part * np.roll(panorama, 1, axis)
    return panorama
