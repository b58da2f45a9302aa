"""Sound as blocks of left and right samples, in which a full-scale sine has amplitude 1."""

import contextlib
import os
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, Remark
from drosim.base.files import check_media_file

BLOCK_FRAMES = 2**15
# Outside these, the samples are probably on another scale: 24 bits in 32, or integers as floats.
_LIKELY_PEAKS = 2**-8, 2
_CLIPPED_RUN = 4  # samples in a row at full scale
_DECODER_TROUBLE = re.compile(rb"resync|dequantization|part2_3|Illegal Audio", re.IGNORECASE)
_STDERR = threading.Lock()


@dataclass(frozen=True)
class Song:
    """Courtship song: pulses every `interval_ms`, or a hum without one."""

    frequency: float
    amplitude: float
    interval_ms: float | None

    def blocks(self, rate: float, frames: int) -> Iterator[Doubles]:
        for first in range(0, frames, BLOCK_FRAMES):
            seconds = np.arange(first, min(first + BLOCK_FRAMES, frames)) / rate
            envelope: Any = 1.0
            if self.interval_ms:
                seconds = seconds % (self.interval_ms / 1000) - self.interval_ms / 2000
                envelope = np.exp(-0.5 * (seconds * self.frequency / 0.6) ** 2)  # about two cycles
            wave = self.amplitude * envelope * np.sin(2 * np.pi * self.frequency * seconds)
            yield np.column_stack([wave, wave])


def read_sound(path: Path, rate: float, remarks: list[Remark]) -> Iterator[Doubles]:
    """Yields a file's sound, resampled to `rate`."""
    import soundfile

    class Straight(soundfile.SoundFile):  # type: ignore[misc]
        # Otherwise soundfile seeks after each read, and an MP3 then loses its decoder's state.
        def seekable(self) -> bool:
            return False

    check_media_file(path)
    with tempfile.TemporaryFile() as complaints, contextlib.ExitStack() as stack:
        try:
            with _stderr_to(complaints):
                file = stack.enter_context(Straight(os.fspath(path)))
            _check_header(path, file)
            blocks = _decoded(path, file, complaints, remarks)
            yield from resampled(blocks, file.samplerate, rate, str(path), remarks)
        except soundfile.SoundFileError as error:
            reason = getattr(error, "error_string", str(error)).removeprefix("Error : ").rstrip(".")
            raise InputError(
                f"{path} is not a WAV, FLAC, OGG or MP3 file, or is cut short or damaged "
                f"({reason})."
            ) from None


def array_blocks(samples: object, place: str) -> Iterator[Doubles]:
    """Yields blocks of sound from floats, or from integers that fill their type's range."""
    values = np.asarray(samples)
    values = values[:, np.newaxis] if values.ndim == 1 else values
    if (
        values.ndim != 2
        or values.shape[1] not in (1, 2)
        or values.dtype.str[1:] not in ("f2", "f4", "f8", "i2", "i4")
    ):
        raise InputError(
            f"{place}: samples must be floats, int16 or int32, in a list or in one or two columns."
        )
    scale = 2.0 ** (1 - 8 * values.itemsize) if values.dtype.kind == "i" else 1.0
    for first in range(0, len(values), BLOCK_FRAMES):
        yield scale * values[first : first + BLOCK_FRAMES].astype(np.float64)


def resampled(
    blocks: Iterable[Doubles], given: float, rate: float, place: str, remarks: list[Remark]
) -> Iterator[Doubles]:
    """Yields the sound at `rate`: band-limited, without delay, and exactly as long."""
    import soxr

    if not limits.SAMPLE_RATES[0] <= given <= limits.SAMPLE_RATES[1]:
        raise InputError(
            f"{place}: a sample rate of {given:g} Hz is not from {limits.SAMPLE_RATES[0]:,} to "
            f"{limits.SAMPLE_RATES[1]:,}."
        )
    stream = None if given == rate else soxr.ResampleStream(given, rate, 2, "float64", "VHQ")
    read = made = 0
    for block in _with_scale_checked(blocks, place, remarks):
        if block.shape[1] > 2 and not read:
            remarks.append(f"{place} has {block.shape[1]} channels. Only the first two are heard.")
        both = np.ascontiguousarray(block[:, [0, min(1, block.shape[1] - 1)]])
        output = stream.resample_chunk(both) if stream else both
        read = read + len(block)
        made = made + len(output)
        yield output
    steps = round(read * rate / given)
    if read < 2 or not steps:
        raise InputError(
            f"{place} is too short: it has {read} sample{'s' if read != 1 else ''} at {given:g} Hz."
        )
    if stream:
        tail = stream.resample_chunk(np.empty((0, 2)), last=True)[: steps - made]
        yield np.pad(tail, ((0, steps - made - len(tail)), (0, 0)))


def _with_scale_checked(
    blocks: Iterable[Doubles], place: str, remarks: list[Remark]
) -> Iterator[Doubles]:
    """Yields the blocks, with a remark if their scale looks wrong.

    The reader may stop at any block, so the remark is always that of the blocks so far.
    """
    peak = 0.0
    remark = ""
    for block in blocks:
        if not (largest := float(np.abs(block).max())) <= limits.MAGNITUDE:
            raise InputError(f"{place} has samples that are not numbers, or are absurdly large.")
        peak = max(peak, largest)
        if remark:
            remarks.remove(remark)
            remark = ""
        if peak and not _LIKELY_PEAKS[0] <= peak <= _LIKELY_PEAKS[1]:
            remark = (
                f"{place} has a peak of {peak:.3g} times full scale. Floats are taken to run from "
                "-1 to 1, and integers to fill their type. Rescale it, or set full_scale_db."
            )
            remarks.append(remark)
        yield block


def _check_header(path: Path, file: Any) -> None:
    # libsndfile takes a cut file for a short one, and says so only in its log. A size of 0 or of
    # about 2³¹ or more is that of a file written to a pipe.
    sizes = re.findall(r"(?m)^ *(?:data|SSND) *: *(\d+) \(should be (\d+)\)", file.extra_info)
    is_cut = any(int(real) < int(stated) < 0x7FFF0000 for stated, real in sizes)
    if is_cut or re.search("lacks an end-of-stream|ended unexpectedly", file.extra_info):
        raise InputError(f"{path} is cut short. Get or save it again.")


def _decoded(
    path: Path, file: Any, complaints: IO[bytes], remarks: list[Remark]
) -> Iterator[Doubles]:
    frames = 0
    is_clipped = False
    while True:
        with _stderr_to(complaints):
            block: Doubles = file.read(BLOCK_FRAMES, "float64", always_2d=True)
        if not len(block):
            break
        frames += len(block)
        if not is_clipped and _clips(block, file.subtype):
            is_clipped = True
            remarks.append(f"{path} is clipped, which adds overtones that were not in the sound.")
        yield block
    if frames < file.frames and (file.format != "MP3" or _states_its_length(path)):
        raise InputError(
            f"{path} is cut short or damaged: {frames / file.samplerate:.3g} s of it could be "
            "read. Get or save it again."
        )
    complaints.seek(0)
    if _DECODER_TROUBLE.search(complaints.read(2**20)):
        remarks.append(f"{path} is damaged in places, which the decoder has passed over.")


def _clips(block: Doubles, subtype: str) -> bool:
    """Returns whether a block has a flat top at full scale.

    A smooth peak has no more than two equal samples there.
    """
    full = 1 - 2.0 ** (-7 if subtype.endswith("8") else -15)
    flat: NDArray[Any] = (np.abs(block[1:]) >= full) & (block[1:] == block[:-1])
    runs = np.lib.stride_tricks.sliding_window_view(
        np.pad(flat, ((0, _CLIPPED_RUN), (0, 0))), _CLIPPED_RUN, 0
    )
    return bool(flat.any() and runs.all(axis=-1).any())


def _states_its_length(mp3: Path) -> bool:
    """Returns whether an MP3 file says how long it is.

    Without a Xing or Info frame, the length is only a guess from the bit rate.
    """
    with mp3.open("rb") as file:
        start = file.read(10)
        if start.startswith(b"ID3"):
            file.seek(sum(byte << 7 * (3 - i) for i, byte in enumerate(start[6:])), os.SEEK_CUR)
        return bool(re.search(b"Xing|Info", file.read(64)))


@contextlib.contextmanager
def _stderr_to(file: IO[bytes]) -> Iterator[None]:
    """Sends the process's error output to a file.

    The MP3 decoder writes its complaints straight to the descriptor.
    """
    with _STDERR, contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # there may be no stderr
            stack.callback(os.close, original := os.dup(2))
            stack.callback(os.dup2, original, 2)
            os.dup2(file.fileno(), 2)
        yield
