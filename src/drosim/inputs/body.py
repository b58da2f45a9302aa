"""[body]: what the brain moves, which makes a run a closed loop."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from drosim.base.units import format_time
from drosim.inputs.decoder import Command, parse_decoder
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.inputs.own_class import OWN_KEYS, OwnClass, plain_keys
from drosim.inputs.section import Context, Recorder, Section

BUILT_IN = ("point", "flygym")
_ORGANS = ("eye", "nose")


@dataclass(frozen=True)
class BodyKeys(Section):
    name = "body"
    repeats = False
    keys = (
        *OWN_KEYS,
        "tethered",
        "loop",
        "walk",
        "smoothing",
        "antennae",
        "decoder",
        *_ORGANS,
        "organ_files",
    )

    kind: str | OwnClass | None = None  # None without a body
    is_tethered: bool = False
    is_open_loop: bool = False
    walk: float = 0  # mm a second, without any command
    smoothing: float | None = None  # ms, in place of each command's own
    antennae: float = 0  # mm between them
    decoder: tuple[Command, ...] = ()
    organs: Keys = field(default_factory=dict)  # the keys of each; False for one that is off
    organ_files: Keys = field(default_factory=dict)  # a hash of the files that each has read

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "BodyKeys":
        if not entry.is_given:
            return cls(entry.place)
        kind = entry.get("kind", BUILT_IN[0])
        if kind not in BUILT_IN:
            kind = OwnClass.parse(entry, '"point", "flygym", ')
        elif "options" in entry:
            raise entry.fault("options", "are for a class of your own.")
        if entry.flag("tethered") and kind != "point":
            raise entry.fault("tethered", 'applies to kind = "point".')
        given = {
            name: entry.get(name)
            for name in _ORGANS
            if name in entry and entry.get(name) is not True
        }
        return cls(
            entry.place,
            kind,
            entry.flag("tethered"),
            entry.choice("loop", ("closed", "open")) == "open",
            entry.amount("walk", 10, 100),
            entry.time("smoothing") if "smoothing" in entry else None,
            entry.amount("antennae", 0.3, 1000),
            tuple(parse_decoder(entry)),
            {name: keys is not False and plain_keys(entry, name) for name, keys in given.items()},
            plain_keys(entry, "organ_files"),
        )

    def record(self, recorder: Recorder) -> Keys:
        if self.kind is None:
            return {}
        return {
            **({"kind": self.kind} if isinstance(self.kind, str) else self.kind.record()),
            "tethered": self.is_tethered,
            "loop": "open" if self.is_open_loop else "closed",
            "walk": self.walk,
            **({} if self.smoothing is None else {"smoothing": format_time(self.smoothing)}),
            "antennae": self.antennae,
            "decoder": [command.record(recorder) for command in self.decoder],
            **self.organs,
            **({"organ_files": self.organ_files} if self.organ_files else {}),
        }

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        kind = ("tethered " if recorded["tethered"] else "") + recorded["kind"].rpartition(":")[2]
        yield f"moved the {kind} body" + (" in an open loop" if recorded["loop"] == "open" else "")

    def add_to(self, draft: Draft) -> None:
        """Adds nothing to the plan.

        Its senses are drives of their own, and the engine closes the loop.
        """
