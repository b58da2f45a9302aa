"""Reads pictures, sequences of them and videos, a frame at a time."""

import glob
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Floats
from drosim.base.errors import InputError
from drosim.base.extras import require
from drosim.base.files import check_media_file

# A linear picture, and the ms at which it ends.
Frame = tuple[Floats, float]
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def read_frames(
    source: Path | list[Any] | NDArray[Any], fps: float, background: float
) -> Iterator[Frame]:
    """A single picture never ends. `fps` is for sequences that have no times of their own."""
    if (
        isinstance(source, Path)
        and not source.is_dir()
        and (source.exists() or "*" not in source.name)
    ):
        yield from _frames_of_file(source, fps, background)
        return
    if isinstance(source, Path):
        pictures: Any = _files_of_sequence(source)
    elif isinstance(source, np.ndarray) and (source.ndim < 3 or _has_colour(source)):
        yield linear(source, background), math.inf
        return
    else:
        pictures = source
    if not len(pictures):
        raise InputError("The sequence of pictures is empty.")
    for number, picture in enumerate(pictures, 1):
        yield one_picture(picture, background), number * 1000 / fps


def one_picture(source: Any, background: float) -> Floats:
    if isinstance(source, str | Path):
        return next(_frames_of_file(Path(source).expanduser(), 1, background))[0]
    return linear(np.asarray(source), background)


def linear(pixels: NDArray[Any], background: float) -> Floats:
    """The luminance of sRGB pixels. What is transparent shows the background."""
    if not (pixels.ndim == 2 or _has_colour(pixels)) or not pixels.size:
        raise InputError(
            f"A picture is rows × columns, with or without 3 or 4 colours; not {pixels.shape}."
        )
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        white = np.iinfo(pixels.dtype).max
        decoded: Floats = _decoded(np.arange(white + 1, dtype=np.float32) / white)[pixels]
    elif pixels.dtype.kind in "fiub" and pixels.min() >= 0 and pixels.max() <= 1:
        white, decoded = 1, _decoded(pixels.astype(np.float32))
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
    """In the order that a person would give: frame2 comes before frame10."""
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


def _frames_of_file(path: Path, fps: float, background: float) -> Iterator[Frame]:
    from PIL import Image, ImageOps, UnidentifiedImageError

    check_media_file(path)
    formats = ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP", "PPM")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of size, which is checked below, and of metadata
            image = Image.open(path, formats=formats)
        with image:
            # A camera's JPEG may hold a preview as a second frame.
            count, end = 1 if image.format == "MPO" else getattr(image, "n_frames", 1), 0.0
            for number in range(count):
                image.seek(number)
                limits.refuse_above(limits.PIXELS, image.width * image.height, "pixels", str(path))
                upright = ImageOps.exif_transpose(image)
                pixels = np.asarray(upright if upright.mode[0] in "IF" else upright.convert("RGBA"))
                if upright.mode == "I" and pixels.min() >= 0 and pixels.max() < 2**16:
                    pixels = pixels.astype(np.uint16)
                end += image.info.get("duration") or 1000 / fps
                yield linear(pixels, background), end if count > 1 else math.inf
    except UnidentifiedImageError:
        yield from _frames_of_video(path, fps)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than {limits.PIXELS:,} pixels. Scale it down.") from None
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, TypeError) as error:
        raise InputError(
            f"{path} is cut short or damaged ({error}). Get or save it again."
        ) from error


def _frames_of_video(path: Path, fps: float) -> Iterator[Frame]:
    require("av", "video", f"{path} is not a picture that drosim can read. A video")
    import av

    try:
        # No protocol is allowed, so that a playlist cannot make it open other files or addresses.
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as video,
        ):
            if not video.streams.video:
                raise InputError(f"{path} holds no video.")
            stream = video.streams.video[0]
            interval = 1000 / float(stream.average_rate or fps)
            shown: Floats | None = None
            first, begins = None, -interval
            for frame in video.decode(stream):
                limits.refuse_above(limits.PIXELS, frame.width * frame.height, "pixels", str(path))
                first = frame.time if first is None else first
                untimed = frame.time is None or first is None
                begins = begins + interval if untimed else 1000 * (frame.time - first)
                if shown is not None:
                    yield shown, begins
                shown = linear(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90), 0)
            whole = (video.duration or 0) / 1000 if len(video.streams) == 1 else 0
            stated = (
                1000 * float(stream.duration * (stream.time_base or 0))
                if stream.duration
                else whole
            )
            if shown is None or begins + 3 * interval < 0.95 * stated - 1000 * (first or 0):
                raise InputError(
                    f"{path} is cut short: its frames end early. Get or save it again."
                )
            yield shown, begins + interval
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"{path} is not a picture or a video, or is cut short or damaged ({error.strerror})."
        ) from error
