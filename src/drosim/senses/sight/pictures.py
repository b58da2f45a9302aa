"""Pictures, sequences of them and videos as linear brightness, a frame at a time."""

import glob
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Floats
from drosim.base.errors import InputError, Remark
from drosim.senses.sight.picture_files import PixelFrame, frames_of_file

# A linear picture, and the ms at which it ends.
Frame = tuple[Floats, float]
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def read_frames(
    source: Path | list[Any] | NDArray[Any], fps: float, background: float, remarks: list[Remark]
) -> Iterator[Frame]:
    """Yields a source's frames.

    A single picture never ends. `fps` is for sequences that have no times of their own.
    """
    scale = _ScaleWatch(source, remarks)
    for pixels, end in _pixel_frames(source, fps):
        yield _linear_of(source, pixels, background, scale), end


def one_picture(source: object, background: float, remarks: list[Remark]) -> Floats:
    return _linear_of(source, _first_pixels(source), background, _ScaleWatch(source, remarks))


class _ScaleWatch:
    """Keeps a remark for as long as every frame has used a tiny part of its type's range."""

    def __init__(self, source: object, remarks: list[Remark]) -> None:
        self._name = source if isinstance(source, str | Path) else "The picture"
        self._remarks = remarks
        self._peak = 0
        self._remark = ""

    def add(self, pixels: NDArray[Any]) -> None:
        if pixels.dtype.kind != "u" or pixels.itemsize > 2:
            return
        white = np.iinfo(pixels.dtype).max
        self._peak = max(self._peak, int((pixels[..., :3] if pixels.ndim == 3 else pixels).max()))
        if self._remark:
            self._remarks.remove(self._remark)
            self._remark = ""
        # A mask of 0 and 1, or a camera's 10 to 14 bits in a file of 16.
        if 0 < self._peak < (2 if pixels.itemsize == 1 else 2**14):
            self._remark = (
                f"{self._name} reaches only {self._peak:,}, where white is {white:,}, so it is "
                "nearly black. If its scale is another, stretch it to the full range."
            )
            self._remarks.append(self._remark)


def _linear_of(
    source: object, pixels: NDArray[Any], background: float, scale: _ScaleWatch
) -> Floats:
    try:
        picture = linear(pixels, background)
    except InputError as error:
        raise (
            InputError(f"{source}: {error}") if isinstance(source, str | Path) else error
        ) from None
    scale.add(pixels)
    return picture


def _pixel_frames(source: Path | list[Any] | NDArray[Any], fps: float) -> Iterator[PixelFrame]:
    if (
        isinstance(source, Path)
        and not source.is_dir()
        and (source.exists() or "*" not in source.name)
    ):
        yield from frames_of_file(source, fps)
        return
    if isinstance(source, Path):
        pictures: Any = _files_of_sequence(source)
    elif isinstance(source, np.ndarray) and (source.ndim < 3 or _has_colour(source)):
        yield source, math.inf
        return
    else:
        pictures = source
    if not len(pictures):
        raise InputError("The sequence of pictures is empty.")
    for number, picture in enumerate(pictures, 1):
        yield _first_pixels(picture), number * 1000 / fps


def _first_pixels(source: object) -> NDArray[Any]:
    if isinstance(source, str | Path):
        return next(frames_of_file(Path(source).expanduser(), 1))[0]
    return np.asarray(source)


def linear(pixels: NDArray[Any], background: float) -> Floats:
    """Returns the luminance of sRGB pixels. What is transparent shows the background."""
    if not (pixels.ndim == 2 or _has_colour(pixels)) or not pixels.size:
        raise InputError(
            f"A picture is rows × columns, with or without 3 or 4 colours; not {pixels.shape}."
        )
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        white = np.iinfo(pixels.dtype).max
        decoded: Floats = _decoded(np.arange(white + 1, dtype=np.float32) / white)[pixels]
    elif pixels.dtype.kind in "fiub" and pixels.min() >= 0 and pixels.max() <= 1:
        white = 1
        decoded = _decoded(pixels.astype(np.float32))
    else:
        raise InputError("A picture's values must be uint8, uint16, or numbers from 0 to 1.")
    if pixels.ndim == 2:
        return decoded
    luminance: Floats = np.minimum(decoded[..., :3] @ _LUMINANCE, 1)
    if pixels.shape[2] == 4:
        luminance = (
            background + (luminance - background) * pixels[..., 3].astype(np.float32) / white
        )
    return luminance


def _decoded(values: NDArray[Any]) -> Floats:
    curve: NDArray[Any] = np.where(
        values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4
    )
    return curve.astype(np.float32)


def _has_colour(pixels: NDArray[Any]) -> bool:
    return pixels.ndim == 3 and pixels.shape[2] in (3, 4)


def _files_of_sequence(source: Path) -> list[Path]:
    """Returns a sequence's files in the order that a person would give: frame2 comes before
    frame10.
    """
    from PIL import Image

    folder, pattern = (source, "*") if source.is_dir() else (source.parent, source.name)
    readable = {
        ending for ending, kind in Image.registered_extensions().items() if kind in Image.OPEN
    }
    files = [
        path
        for path in folder.glob("*".join(map(glob.escape, re.split(r"\*+", pattern))))
        if path.suffix.lower() in readable and not path.name.startswith(".")
    ]
    if not files:
        raise InputError(
            f"{source} has no pictures. Name a folder of them, or a pattern like 'f*.png'."
        )

    def natural(path: Path) -> list[Any]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(sorted(files), key=natural)
