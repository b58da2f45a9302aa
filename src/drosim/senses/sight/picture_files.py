"""Decodes picture and video files, and turns each frame as a viewer shows it."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.errors import InputError
from drosim.base.extras import require
from drosim.base.files import check_media_file

# sRGB pixels, and the ms at which they end.
PixelFrame = tuple[NDArray[Any], float]
_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP", "PPM")


def frames_of_file(path: Path, fps: float) -> Iterator[PixelFrame]:
    from PIL import Image, ImageOps, UnidentifiedImageError

    check_media_file(path)
    try:
        # Given a path, Pillow maps a plain TIFF into memory with the width of the turned picture.
        with path.open("rb") as file:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of size, which is checked below, and of metadata
                image = Image.open(file, formats=_FORMATS)
            # A camera's JPEG may hold a preview as a second frame.
            count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
            end = 0.0
            for number in range(count):
                image.seek(number)
                limits.refuse_above(limits.PIXELS, image.width * image.height, "pixels", str(path))
                upright = ImageOps.exif_transpose(image)
                pixels = np.asarray(upright if upright.mode[0] in "IF" else upright.convert("RGBA"))
                if upright.mode == "I" and pixels.min() >= 0 and pixels.max() < 2**16:
                    pixels = pixels.astype(np.uint16)
                end += image.info.get("duration") or 1000 / fps
                yield pixels, end if count > 1 else math.inf
    except UnidentifiedImageError:
        yield from _frames_of_video(path, fps)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than {limits.PIXELS:,} pixels. Scale it down.") from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, TypeError) as error:
        raise InputError(
            f"{path} is cut short or damaged ({error}). Get or save it again."
        ) from error


def _frames_of_video(path: Path, fps: float) -> Iterator[PixelFrame]:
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
            shown: NDArray[Any] | None = None
            first = None
            begins = -interval
            lasts = interval
            for frame in video.decode(stream):
                limits.refuse_above(limits.PIXELS, frame.width * frame.height, "pixels", str(path))
                first = frame.time if first is None else first
                untimed = frame.time is None or first is None
                begins = begins + interval if untimed else 1000 * (frame.time - first)
                if shown is not None:
                    yield shown, begins
                shown = _upright(frame)
                lasts = 1000 * float((frame.duration or 0) * (frame.time_base or 0)) or interval
            whole = (video.duration or 0) / 1000 if len(video.streams) == 1 else 0
            stated = (
                1000 * float(stream.duration * (stream.time_base or 0))
                if stream.duration
                else whole
            )
            if shown is None or begins + lasts + 2 * interval < 0.95 * stated - 1000 * (first or 0):
                raise InputError(
                    f"{path} is cut short: its frames end early. Get or save it again."
                )
            yield shown, begins + lasts
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"{path} is not a picture or a video, or is cut short or damaged ({error.strerror})."
        ) from error


def _upright(frame: Any) -> NDArray[Any]:
    """Returns a video frame's pixels, turned as a player shows them.

    The display matrix takes a pixel at (x, y) to (a·x + c·y, b·x + d·y).
    """
    pixels: NDArray[Any] = frame.to_ndarray(format="rgb24")
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels
    (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        pixels = pixels.swapaxes(0, 1)
        a = c
        d = b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
