"""What each column of a table of recordings is."""

import re
from dataclasses import dataclass, field, replace

from drosim.analysis.keys import Locator
from drosim.base.errors import InputError, shown, suggest
from drosim.experiment.parsing import readers
from drosim.results.measures.registry import MEASURES
from drosim.tables.table import FindLayout, Layout, Table, listed, plain_name

ALIASES = {
    "neurons": ("neurons", "neuron", "cells", "cell", "cell type", "type", "selector"),
    "value": ("value", "values", "response", "measured"),
    **{
        name: (name,)
        for name in ("repeat", "held_out", "measure", "set", "scale", "weight", "input")
    },
    **{name: (name, f"{name}_ms", f"{name}_s") for name in ("start", "stop")},
}
VERSUS = "versus."
# By drosim, in a table that it wrote.
_ADDED = (
    "predicted",
    "control",
    "unfitted",
    "split",
    "stormed",
    "unit",
    "target",
    "predicted_rate",
    "control_rate",
)
FLY = (
    "fly",
    "flyid",
    "animal",
    "animalid",
    "subject",
    "individual",
    "brain",
    "specimen",
    "replicate",
    "rep",
)
# What pandas and R call a column without a name, and what they add to a name that they have seen.
_NO_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+|X(\.\d+)?")
_AGAIN = re.compile(r"(.+?)(\.\d+|\.\.\.\d+)")
_LIKE_A_TYPE = re.compile(r"[A-Za-z][\w-]*\d\w*|.*[:*].*")


@dataclass
class Columns:
    """What each column of a table is taken for. Each is known by its place in the table."""

    own: dict[str, int]  # by the keys of ALIASES
    keys: dict[str, int] = field(default_factory=dict)
    versus: dict[str, int] = field(default_factory=dict)
    others: list[int] = field(default_factory=list)  # notes; and in a wide table, cells
    # Columns that go on with an earlier one, as Prism keeps replicates: by the place of that.
    replicates: dict[int, list[int]] = field(default_factory=dict)

    @property
    def is_wide(self) -> bool:
        return "neurons" not in self.own


def header_finder(locator: Locator) -> FindLayout:
    """Returns a function that finds a table's header.

    The header is the first row with several cells, of which one is a name that is known.
    """
    known = {plain_name(alias) for aliases in ALIASES.values() for alias in aliases}

    def find(rows: list[list[str]]) -> Layout | None:
        for index, row in enumerate(rows):
            cells = list(filter(None, row))
            if cells[1:] and any(plain_name(c) in known or as_key(locator, c) for c in cells):
                return index, index + 1
        return None

    return find


def with_plain_headings(table: Table) -> tuple[Table, dict[int, list[int]]]:
    """Returns the table with no name on a column that goes on with an earlier one, and those.

    Such a column has no heading, or the earlier one's, perhaps with a number that a program added.
    """
    names = list(table.names)
    replicates = dict[int, list[int]]()
    first_of: dict[str, int] = {}
    latest = None
    for index, name in enumerate(names):
        again = _AGAIN.fullmatch(name)
        stem = again[1] if again and (again[1] in first_of or "..." in again[2]) else name
        if name != "X" and stem not in first_of and _NO_NAME.fullmatch(name):
            origin = latest
            names[index] = ""
        elif stem in first_of:
            origin = first_of[stem]
            names[index] = ""
        else:
            origin = None
            names[index] = stem
            first_of[stem] = index
        latest = index if origin is None and names[index] else origin
        if origin is not None:
            replicates.setdefault(origin, []).append(index)
    return replace(table, names=names), replicates


def sort_columns(given: Table, locator: Locator) -> tuple[Table, Columns]:
    """Returns the table with the headings that count, and what each of its columns is."""
    table, replicates = with_plain_headings(given)
    is_key = [bool(as_key(locator, name.removeprefix(VERSUS))) for name in table.names]
    found = {name: table.find(aliases) for name, aliases in ALIASES.items()}
    columns = Columns({name: index for name, index in found.items() if index is not None})
    if "repeat" not in columns.own and (fly := table.find(FLY)) is not None:
        columns.own["repeat"] = fly
    columns.replicates = replicates
    if ("neurons" in columns.own) != ("value" in columns.own):
        lacking = "neurons" if columns.is_wide else "value"
        raise InputError(
            f"{table.source} has no column {lacking}. Its columns are: {listed(table.names)}.\n"
            "A table has both neurons and value, or else a column for each type of cell."
        )
    for index, name in enumerate(table.names):
        if is_key[index]:
            keys = columns.versus if name.startswith(VERSUS) else columns.keys
            if keys.setdefault(str(as_key(locator, name.removeprefix(VERSUS))), index) != index:
                raise InputError(f"{table.source} has two columns named {name}. Remove one.")
        elif index not in columns.own.values() and name not in _ADDED:
            _refuse_a_near_key(table, name)
            columns.others.append(index)
    for index, others in replicates.items():
        is_twice = any(not _NO_NAME.fullmatch(given.names[other]) for other in others)
        if is_twice and index not in columns.others and index != columns.own.get("value"):
            raise InputError(
                f"{table.source} has two columns named {table.names[index]}. Remove one."
            )
    return table, columns


def is_added(name: str) -> bool:
    """Returns whether it is a column that drosim adds to the recordings in its own table."""
    return name in _ADDED


def looks_like_cells(name: str) -> bool:
    return (bool(_LIKE_A_TYPE.fullmatch(name)) and name != name.lower()) or ":" in name


def as_key(locator: Locator, name: str) -> str | None:
    """Returns the experiment's key that a heading names, or None.

    A section and a key may be in any letter case. What is between them is a selector.
    """
    if name in MEASURES:  # such as body.turning, which a wide table may hold
        return None
    parts = name.strip().split(".")
    parts[0], parts[-1] = parts[0].lower(), parts[-1].lower()
    return next(filter(locator.is_key, (name.strip(), ".".join(parts))), None)


def _refuse_a_near_key(table: Table, name: str) -> None:
    head, dot, rest = name.removeprefix(VERSUS).lower().partition(".")
    keys = {key for reader in readers().values() for key in reader.keys}
    if (
        dot
        and name not in MEASURES
        and rest.rpartition(".")[2] in keys
        and (near := suggest(head, readers()))
    ):
        raise InputError(
            f"{table.source}: the column {shown(name)} names no key, since there is no section "
            f"{shown(head)}.{near}\nIf it is a note, name it without a dot."
        )
