"""The keys that describe what an ear is played."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drosim.base import limits
from drosim.base.arrays import Doubles, Floats
from drosim.base.errors import InputError, Remark
from drosim.base.units import to_steps
from drosim.inputs.fields import Fields
from drosim.senses.hearing.audio import Song, array_blocks, read_sound, resampled
from drosim.senses.hearing.ear import Ear, Hearing, listen
from drosim.senses.keys import (
    keys_of,
    number_within,
    parse_settings,
    parse_source,
    positive_time,
    refuse_others,
)

_RANGES = {"full_scale_db": (0, 200), "half_db": (0, 200), "db": (0, 200), "q": (0.1, 100)}
_SONGS = {"pulse": 250, "sine": 150}  # Hz
HEARING_KEYS = keys_of(Hearing())
_SONG_KEYS = ("frequency", "db", "interval")
CLIP_KEYS = ("source", "skip", "sample_rate", *_SONG_KEYS, *HEARING_KEYS)


@dataclass(frozen=True)
class Clip:
    source: Song | Path | Any  # else samples as an array
    sample_rate: float
    step_rate: float
    skipped: int  # steps
    hearing: Hearing
    place: str

    def sound(self, steps: int, remarks: list[Remark]) -> Iterator[Doubles]:
        """Yields the sound in blocks. `steps` is the length of a song."""
        if isinstance(self.source, Song):
            return self.source.blocks(self.step_rate, self.skipped + steps)
        if isinstance(self.source, Path):
            return read_sound(self.source, self.step_rate, remarks)
        blocks = array_blocks(self.source, self.place)
        return resampled(blocks, self.sample_rate, self.step_rate, self.place, remarks)

    def rates(self, most: int, remarks: list[Remark]) -> Iterator[Floats]:
        ear = Ear(self.hearing, self.step_rate)
        return listen(self.sound(most, remarks), ear, self.skipped, most, self.place, remarks)


def parse_hearing(fields: Fields, dt: float) -> Hearing:
    hearing = Hearing(**parse_settings(fields, Hearing(), _RANGES))
    for name in ("resonance", "a_low", "a_high", "b_low", "b_high", "top_rate"):
        if not 0 < getattr(hearing, name) < 500 / dt * (2 if name == "top_rate" else 1):
            raise InputError(
                f"{fields.place}: {name} = {getattr(hearing, name):g} Hz must be above 0, and is "
                f"limited by the step of {dt:g} ms. Change it, or lower dt."
            )
    if hearing.a_low >= hearing.a_high or hearing.b_low >= hearing.b_high:
        raise InputError(f"{fields.place}: each band's low must be below its high.")
    if hearing.resonance / hearing.q >= 500 / dt:
        raise InputError(f"{fields.place}: the resonance is too wide for the step. Raise q.")
    return hearing


def parse_clip(fields: Fields, folder: Path, dt: float) -> Clip:
    source = parse_source(fields, folder, list(_SONGS))
    hearing = parse_hearing(fields, dt)
    step_rate = 1000 / dt
    own_keys: tuple[str, ...] = () if isinstance(source, Path) else ("sample_rate",)
    if isinstance(source, str):
        own_keys = _SONG_KEYS if source == "pulse" else _SONG_KEYS[:2]
        source = Song(
            number_within(fields, "frequency", _SONGS[source], 1, step_rate / 2),
            hearing.amplitude(number_within(fields, "db", 85, *_RANGES["db"])),
            positive_time(fields, "interval", 35) if source == "pulse" else None,
        )
    refuse_others(fields, ("sample_rate", *_SONG_KEYS), own_keys)
    sample_rate = fields.number("sample_rate", unit="Hz") if "sample_rate" in own_keys else 0
    skipped = to_steps(fields.time("skip", "0ms"), dt)
    limits.refuse_above(limits.STEPS, skipped, "skipped steps", fields.place)
    return Clip(source, sample_rate, step_rate, skipped, hearing, fields.place)
