"""What is done to a live brain. Each poke is an entry of an ordinary experiment."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from drosim.base.errors import InputError, shown, warn
from drosim.base.units import format_time, to_steps
from drosim.connectome.selector_syntax import Comparison, Node, Partners, Term, parse_selector
from drosim.experiment.parsing import readers
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Entry
from drosim.inputs.section import Context
from drosim.inputs.silence import Silencing

_LONGEST_SELECTOR = 5000


@dataclass(frozen=True)
class Wish:
    """A poke as the user asks for it, without its times."""

    section: str
    keys: dict[str, Any]
    title: str  # a later wish with the same title takes its place
    seconds: float | None = None  # if it ends by itself

    @classmethod
    def drive(cls, selector: str, hz: float) -> "Wish":
        return cls("drive", {"neurons": checked(selector), "rate": hz}, f"Drive {selector}")

    @classmethod
    def silence(cls, selector: str, holds: bool) -> "Wish":
        keys = {"neurons": checked(selector), "method": "hold" if holds else "output"}
        return cls("silence", keys, f"{'Hold' if holds else 'Silence'} {selector}")

    @classmethod
    def odour(cls, name: str, strength: float) -> "Wish":
        return cls("odour", {"name": name, "strength": strength}, f"Odour {name}")

    def changed(self, key: str, value: float) -> "Wish":
        return replace(self, keys={**self.keys, key: value})


@dataclass(frozen=True)
class Poke:
    wish: Wish
    entry: Drive | Silencing
    first: int
    stop: int | None

    @classmethod
    def from_step(cls, wish: Wish, first: int, context: Context) -> "Poke":
        """Checks a wish as any experiment's entry is checked."""
        dt = context.parameters.dt
        stop = None if wish.seconds is None else first + max(1, to_steps(1000 * wish.seconds, dt))
        reader = readers()[wish.section]
        entry = Entry(written(wish, first, stop, dt), wish.title, reader.keys, context.fly, Path())
        parsed = reader.parse(entry, context)
        assert isinstance(parsed, Drive | Silencing)
        for remark in (*entry.remarks, *getattr(parsed, "remarks", ())):
            warn(remark)
        return cls(wish, parsed, first, stop)


def written(wish: Wish, first: int, stop: int | None, dt: float) -> dict[str, Any]:
    """Returns the keys of the entry that does this from one step until before another."""
    keys = {**wish.keys, "start": format_time(round(first * dt, 9))}
    if stop is not None:
        keys["stop"] = format_time(round(stop * dt, 9))
    return keys if wish.section == "silence" else {**keys, "keep_refractory": True}


def checked(selector: str) -> str:
    """Returns a selector that was typed into the page, unless it would open a file."""
    if len(selector) > _LONGEST_SELECTOR:
        raise InputError(f"A selector here has at most {_LONGEST_SELECTOR:,} characters.")
    try:
        node = parse_selector(selector)
    except InputError as error:
        raise InputError(f"{shown(selector)}: {error}") from None
    if _names_a_file(node):
        raise InputError(
            "The page opens no files. Put a list of IDs in an experiment, and start with that."
        )
    return selector


def _names_a_file(node: Node) -> bool:
    if isinstance(node, Term):
        return str(node.column).casefold() == "file"
    if isinstance(node, Partners):
        return _names_a_file(node.operand)
    return not isinstance(node, Comparison) and any(map(_names_a_file, node.operands))
