"""The keys that describe a light or a sound, whether or not there is a connectome."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from drosim.base import limits
from drosim.base.arrays import Doubles, Floats
from drosim.base.errors import InputError, shown, suggest
from drosim.base.units import to_steps
from drosim.experiment.fields import Fields
from drosim.senses.audio import Song, array_blocks, read_sound, resampled
from drosim.senses.ear import Ear, Hearing, listen
from drosim.senses.eye import Scene
from drosim.senses.optics import View
from drosim.senses.patterns import PATTERNS
from drosim.senses.photoreceptor import LEVELS

_RANGES = {
    "photons": (0, limits.PHOTONS), "field": (1, 360), "azimuth": (-360, 360), "background": (0, 1),
    "hz_per_mv": (0, 1000), "fps": (0.001, 1000), "period": (2, 720), "speed": (-1e5, 1e5),
    "direction": (-360, 360), "contrast": (0, 1), "width": (0, 360), "full_scale_db": (0, 200),
    "half_db": (0, 200), "db": (0, 200), "q": (0.1, 100),
}  # fmt: skip
_SONGS = {"pulse": 250, "sine": 150}  # Hz


def _keys_of(*settings: Any) -> tuple[str, ...]:
    """A field in ms is a key that takes a time."""
    return tuple(dict.fromkeys(name.removesuffix("_ms") for s in settings for name in asdict(s)))


VIEW_KEYS, HEARING_KEYS = _keys_of(View()), _keys_of(Hearing())
_PATTERN_KEYS = _keys_of(*(pattern() for pattern in PATTERNS.values()))
SCENE_KEYS = ("source", "level", "fps", *VIEW_KEYS, *_PATTERN_KEYS)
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

    def sound(self, steps: int, remarks: list[str]) -> Iterator[Doubles]:
        """`steps` is the length of a song."""
        if isinstance(self.source, Song):
            return self.source.blocks(self.step_rate, self.skipped + steps)
        if isinstance(self.source, Path):
            return read_sound(self.source, self.step_rate, remarks)
        blocks = array_blocks(self.source, self.place)
        return resampled(blocks, self.sample_rate, self.step_rate, self.place, remarks)

    def rates(self, most: int, remarks: list[str]) -> Iterator[Floats]:
        ear = Ear(self.hearing, self.step_rate)
        return listen(self.sound(most, remarks), ear, self.skipped, most, self.place, remarks)


def parse_view(fields: Fields) -> View:
    return View(**_settings(fields, View()))


def parse_scene(fields: Fields, folder: Path) -> Scene:
    source = _source(fields, folder, list(PATTERNS))
    own_keys: tuple[str, ...] = ("fps", "field", "background")
    if isinstance(source, str):
        own_keys = _keys_of(usual := PATTERNS[source]())
        source = PATTERNS[source](**_settings(fields, usual))
    _refuse_others(fields, ("fps", "field", "background", *_PATTERN_KEYS), own_keys)
    if (level := fields.get("level", "fast")) not in LEVELS:
        raise fields.fault("level", f"is not one of {', '.join(LEVELS)}.")
    return Scene(source, parse_view(fields), _within(fields, "fps", 30, *_RANGES["fps"]), level)


def parse_hearing(fields: Fields, dt: float) -> Hearing:
    hearing = Hearing(**_settings(fields, Hearing()))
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
    source, hearing, step_rate = (
        _source(fields, folder, list(_SONGS)),
        parse_hearing(fields, dt),
        1000 / dt,
    )
    own_keys: tuple[str, ...] = () if isinstance(source, Path) else ("sample_rate",)
    if isinstance(source, str):
        own_keys = _SONG_KEYS if source == "pulse" else _SONG_KEYS[:2]
        source = Song(
            _within(fields, "frequency", _SONGS[source], 1, step_rate / 2),
            hearing.amplitude(_within(fields, "db", 85, *_RANGES["db"])),
            _positive_time(fields, "interval", 35) if source == "pulse" else None,
        )
    _refuse_others(fields, ("sample_rate", *_SONG_KEYS), own_keys)
    sample_rate = fields.number("sample_rate", unit="Hz") if "sample_rate" in own_keys else 0
    skipped = to_steps(fields.time("skip", "0ms"), dt)
    limits.refuse_above(limits.STEPS, skipped, "skipped steps", fields.place)
    return Clip(source, sample_rate, step_rate, skipped, hearing, fields.place)


def describe_source(fields: Fields, keys: tuple[str, ...]) -> str:
    source = fields.get("source")
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "an array"
    return ", ".join([name, *(f"{k} = {fields.get(k)}" for k in keys[1:] if k in fields)])


def _source(fields: Fields, folder: Path, built_in: list[str]) -> Any:
    """A built-in's name, a path, or the caller's own values."""
    source = fields.get("source")
    if not isinstance(source, str | os.PathLike):
        if (
            isinstance(source, str | bytes)
            or not hasattr(source, "__len__")
            or hasattr(source, "keys")
        ):
            raise fields.fault(
                "source", f"is not a file, an array or one of {', '.join(built_in)}."
            )
        if isinstance(source, list):
            return [folder / Path(i).expanduser() if isinstance(i, str) else i for i in source]
        return source
    if source in built_in:
        return source
    path = folder / Path(source).expanduser()
    if not path.exists() and "*" not in path.name:
        raise InputError(
            f"{fields.place}: {shown(os.fspath(source))} is neither a file nor one of "
            f"{', '.join(built_in)}.{suggest(os.fspath(source), built_in)}"
        )
    return path


def _settings(fields: Fields, usual: Any) -> dict[str, float]:
    return {
        name: _positive_time(fields, name.removesuffix("_ms"), default)
        if name.endswith("_ms")
        else _within(fields, name, default, *_RANGES.get(name, (0, limits.MAGNITUDE)))
        for name, default in asdict(usual).items()
    }


def _within(fields: Fields, key: str, default: float, least: float, most: float) -> float:
    if not least <= (value := fields.number(key, default)) <= most:
        raise fields.fault(key, f"must be from {least:,.10g} to {most:,.10g}.")
    return value


def _positive_time(fields: Fields, key: str, default_ms: float) -> float:
    if not (ms := fields.time(key, f"{default_ms}ms")):
        raise fields.fault(key, "must be longer than 0.")
    return ms


def _refuse_others(fields: Fields, keys: tuple[str, ...], own: tuple[str, ...]) -> None:
    for key in keys:
        if key in fields and key not in own:
            raise fields.fault(key, "does not apply to this source. Remove it.")
