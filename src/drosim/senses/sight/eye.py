"""From a scene to the voltages of a retina, a millisecond a row."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Floats
from drosim.base.errors import InputError, Remark
from drosim.base.progress import progress_bar
from drosim.base.units import to_steps
from drosim.models.parameters import Parameters
from drosim.senses.sight.optics import View, acceptance, placed, turned
from drosim.senses.sight.patterns import Grating, Pattern
from drosim.senses.sight.photoreceptor import DARK_MV, Photoreceptors
from drosim.senses.sight.pictures import read_frames
from drosim.senses.sight.retina import Retina
from drosim.senses.sight.sparse import Weights

ROW_MS = 1.0
ROWS_SEEN_TOGETHER = 32
_BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class Scene:
    source: Pattern | Path | Any  # else pictures as arrays
    view: View
    fps: float
    level: str
    pan: tuple[float, float] = (0, 0)  # of pictures: degrees a second to the right, and upwards


def light_in_columns(
    scene: Scene, retina: Retina, rows: int, remarks: list[Remark], row_ms: float = ROW_MS
) -> Iterator[Floats]:
    """Yields photons a second, for each row. A sequence or a video may end sooner."""
    optics = acceptance(*retina.directions())
    view = scene.view
    if isinstance(scene.source, Grating):
        refuse_aliasing("light: the grating", scene.source.speed, scene.source.period, row_ms)
    if isinstance(scene.source, Pattern):
        shown = (scene.source(row * row_ms, rows * row_ms, view.azimuth) for row in range(rows))
        yield from _each_seen(optics, shown, view)
        return
    done = 0
    for picture, end in read_frames(scene.source, scene.fps, view.background, remarks):
        if (stop := math.ceil(min(rows, end / row_ms) - 1e-6)) > done:
            panorama = placed(picture, view)
            if any(scene.pan):
                moved = (np.multiply(scene.pan, row * row_ms / 1000) for row in range(done, stop))
                yield from _each_seen(optics, (turned(panorama, *by) for by in moved), view)
            else:
                yield from itertools.repeat(seen(optics, panorama, view), stop - done)
            done = stop
        if done == rows:
            return


def refuse_aliasing(what: str, speed: float, period: float, frame_ms: float) -> None:
    """Refuses stripes that move half a period in a frame, since they seem to go the other way."""
    if abs(speed) >= (fastest := period / 2 * 1000 / frame_ms):
        raise InputError(
            f"{what} moves at {abs(speed):g}°/s, and the eye takes a frame every {frame_ms:g} ms. "
            f"From {fastest:g}°/s, a period of {period:g}° would seem to stand or to move the "
            "other way.\nLower the speed, or widen the period."
        )


def seen(optics: Weights, panorama: Floats, view: View) -> Floats:
    return _as_photons(optics.times(panorama.ravel()), view)


def _each_seen(optics: Weights, panoramas: Iterator[Floats], view: View) -> Iterator[Floats]:
    """Yields what the columns see of each panorama."""
    while some := [each.ravel() for each in itertools.islice(panoramas, ROWS_SEEN_TOGETHER)]:
        yield from _as_photons(optics.times_each(some), view)


def _as_photons(brightness: Floats, view: View) -> Floats:
    light: Floats = np.clip(brightness, 0, 1) * np.float32(view.photons)
    return light


def watch(
    scene: Scene, retina: Retina, rows: int, seed: int, threads: int | None, remarks: list[Remark]
) -> Iterator[tuple[Floats, Floats]]:
    """Yields blocks of rows: the light in each column, and each cell's voltage at the row's end."""
    limits.refuse_above(limits.SENSE_VALUES, rows * len(retina.ids), "cell-milliseconds", "light")
    cells = Photoreceptors(retina.ids, level=scene.level, seed=seed, threads=threads)
    light = light_in_columns(scene, retina, rows, remarks)
    longest = min(max(1, _BLOCK_VALUES // len(retina.ids)), 1000)
    with progress_bar("Seeing", rows, " ms") as advance:
        while block := list(itertools.islice(light, longest)):
            photons = np.array(block)
            yield photons, cells.advance(photons[:, retina.column]).voltage
            advance(len(block))


def drive_rates(voltage: Floats, view: View, top_rate: float) -> Floats:
    rates: Floats = np.clip((voltage - DARK_MV) * view.hz_per_mv, 0, 0.999999 * top_rate)
    return rates


def row_steps(place: str, parameters: Parameters, row_ms: float = ROW_MS) -> int:
    if not np.isclose((steps := to_steps(row_ms, parameters.dt)) * parameters.dt, row_ms):
        raise InputError(
            f"{place}: the eye needs a dt that divides {row_ms:g} ms, and it is "
            f"{parameters.dt:g} ms."
        )
    return steps
