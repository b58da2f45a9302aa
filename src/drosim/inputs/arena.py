"""[arena]: what a body sees and smells. Lengths are in mm, and angles in degrees to the right."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from drosim.base import limits
from drosim.base.ids import is_list
from drosim.base.units import format_time
from drosim.base.words import counted
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.own_class import OWN_KEYS, OwnClass
from drosim.inputs.section import Context, Recorder, Section

# Each thing's keys, with their defaults. A text is a time, and None must be given.
THINGS: dict[str, dict[str, Any]] = {
    "post": {"x": None, "y": None, "radius": 2},
    "target": {"x": None, "y": None, "radius": 1, "speed": 0, "direction": 0},
    "loom": {"azimuth": 0, "elevation": 0, "approach": "40ms", "arrives": "1s"},
    "odour": {"name": None, "x": None, "y": None, "strength": 1, "reach": 20},
}
_RANGES = {
    "drum": (-1e4, 1e4), "period": (2, 360), "contrast": (0, 1), "background": (0, 1),
    "radius": (0.001, 1e4), "reach": (0.001, 1e6), "strength": (0, 1e3), "elevation": (-90, 90),
}  # fmt: skip
_DRUM = {"period": 30, "contrast": 1}


@dataclass(frozen=True)
class ArenaKeys(Section):
    name = "arena"
    repeats = False
    keys = ("drum", *_DRUM, "background", *THINGS, *OWN_KEYS)

    values: Keys = field(default_factory=dict)  # as they are recorded; empty without an arena
    own: OwnClass | None = None

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "ArenaKeys":
        has_class = "kind" in entry
        for key in (key for key in cls.keys if key in entry):
            if (key in OWN_KEYS) != has_class:
                raise entry.fault(
                    key, f"{'is not' if has_class else 'is'} for a class of your own."
                )
            if key in _DRUM and "drum" not in entry:
                raise entry.fault(
                    key, "belongs to a drum, and there is none. For a still one, add drum = 0."
                )
        if has_class:
            return cls(entry.place, own=OwnClass.parse(entry, ""))
        usual = {"drum": None, **_DRUM} if "drum" in entry else {}
        usual |= {"background": None} if "background" in entry else {}
        values: dict[str, Any] = {
            key: _value(entry, key, default) for key, default in usual.items()
        }
        return cls(
            entry.place, values | {name: _things(entry, name) for name in THINGS if name in entry}
        )

    def record(self, recorder: Recorder) -> Keys:
        return self.own.record() if self.own else self.values

    @classmethod
    def describe_settings(cls, recorded: Keys) -> Iterator[str]:
        if "kind" in recorded:
            yield f"the arena {recorded['kind'].rpartition(':')[2]}"
        if "drum" in recorded:
            yield f"a drum at {recorded['drum']:g}°/s"
        yield from (counted(len(recorded[name]), name) for name in THINGS if name in recorded)

    def add_to(self, draft: Draft) -> None:
        """Adds nothing, since an arena acts only through a body's senses."""


def _things(entry: Entry, name: str) -> list[Keys]:
    given = entry.get(name)
    listed = list(given) if is_list(given) and not isinstance(given, Mapping) else [given]
    limits.refuse_above(limits.ARENA_THINGS, len(listed), f"{name}s", entry.place)
    things = (
        Fields(keys, f"{entry.place}, {name} {n}", THINGS[name]) for n, keys in enumerate(listed, 1)
    )
    return [
        {key: _value(thing, key, usual) for key, usual in THINGS[name].items()} for thing in things
    ]


def _value(fields: Fields, key: str, usual: Any) -> Any:
    if key == "name":
        return str(fields.get(key))
    if isinstance(usual, str):
        return format_time(fields.time(key, usual))
    least, most = _RANGES.get(key, (-limits.MAGNITUDE, limits.MAGNITUDE))
    if not least <= (value := fields.number(key, usual)) <= most:
        raise fields.fault(key, f"must be from {least:,.10g} to {most:,.10g}.")
    return value
