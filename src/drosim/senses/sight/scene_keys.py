"""The keys that describe what an eye is shown."""

import math
from dataclasses import replace
from pathlib import Path

from drosim.base import limits
from drosim.inputs.fields import Fields
from drosim.senses.keys import keys_of, number_within, parse_settings, parse_source, refuse_others
from drosim.senses.sight.eye import Scene
from drosim.senses.sight.lobe.keys import LOBE_KEYS
from drosim.senses.sight.optics import View
from drosim.senses.sight.patterns import PATTERNS, Shape
from drosim.senses.sight.photoreceptor import LEVELS

_RANGES = {
    "photons": (0, limits.PHOTONS), "field": (1, 360), "azimuth": (-360, 360), "background": (0, 1),
    "hz_per_mv": (0, 1000), "fps": (0.001, 1000), "period": (2, 720), "speed": (-1e5, 1e5),
    "direction": (-360, 360), "contrast": (0, 1), "width": (0, 360), "height": (0, 360),
    "elevation": (-90, 90),
}  # fmt: skip
VIEW_KEYS = keys_of(View())
_SHAPE_KEYS = (
    "height",
    "elevation",
    "polarity",
)  # last, since a drive's origin lists keys in order
_OWN_KEYS = keys_of(*(pattern() for pattern in PATTERNS.values()))
_PATTERN_KEYS = (
    *(k for k in _OWN_KEYS if k not in (*_SHAPE_KEYS, "brightness", "background")),
    *_SHAPE_KEYS,
)
_GROUNDS = {"black": 0.0, "grey": 0.5, "gray": 0.5, "white": 1.0}
SCENE_KEYS = ("source", "level", "fps", *VIEW_KEYS, *_PATTERN_KEYS, *LOBE_KEYS)


def parse_view(fields: Fields) -> View:
    return View(**parse_settings(_with_ground(fields), View(), _RANGES))


def parse_scene(fields: Fields, folder: Path) -> Scene:
    source = parse_source(fields, folder, list(PATTERNS))
    own_keys: tuple[str, ...] = ("fps", "field", "background", "speed", "direction")
    if isinstance(source, str):
        own_keys = keys_of(usual := PATTERNS[source]())
        if isinstance(usual, Shape):
            own_keys += ("polarity",)
            if fields.choice("polarity", ("dark", "bright")) == "bright":
                usual = replace(usual, brightness=1, background=0)
        source = PATTERNS[source](**parse_settings(_with_ground(fields), usual, _RANGES))
        if isinstance(source, Shape) and source.brightness == source.background:
            raise fields.fault("background", "is as bright as the shape, which nobody could see.")
    refuse_others(fields, ("fps", "field", "background", *_PATTERN_KEYS), own_keys)
    if (level := fields.get("level", "fast")) not in LEVELS:
        raise fields.fault("level", f"is not one of {', '.join(LEVELS)}.")
    fps, speed, direction = (
        number_within(fields, key, usual, *_RANGES[key])
        for key, usual in (("fps", 30), ("speed", 0), ("direction", 0))
    )
    pan = (
        round(speed * math.cos(math.radians(direction)), 9),
        round(speed * math.sin(math.radians(direction)), 9),
    )
    return Scene(source, parse_view(fields), fps, level, pan)


def _with_ground(fields: Fields) -> Fields:
    """Returns the fields with a `background` that is a word turned into its value."""
    if not isinstance(word := fields.get("background", 0), str):
        return fields
    keys = {key: fields.get(key) for key in SCENE_KEYS if key in fields}
    return Fields(
        keys | {"background": _GROUNDS.get(word.casefold(), word)}, fields.place, SCENE_KEYS
    )
