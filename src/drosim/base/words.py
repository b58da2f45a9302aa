"""Small pieces of sentences."""

import re
from collections.abc import Mapping

from drosim.base.units import parse_time


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spoken_time(text: str) -> str:
    ms = parse_time(text, "time")
    return f"{ms / 1000:g} s" if ms >= 1000 else f"{ms:g} ms"


def as_part(name: str, size: int, whole: int | None) -> str:
    """Returns a name such as "LLPC1 (1 of 219)" for a part, and the name itself for a whole."""
    return name if whole is None or size == whole else f"{name} ({size:,} of {whole:,})"


def with_side(name: str, side: str | None) -> str:
    return f"{name} ({side})" if side else name


def neuron_name(number: object, kind: str | None, side: str | None) -> str:
    """Returns a name such as "DNp01 (R) 10001"."""
    return f"{with_side(kind, side)} {number}" if kind else with_side(str(number), side)


def with_paper_name(name: str, paper_names: Mapping[str, str]) -> str:
    """Returns a name such as "CB0701/MN9 (L)", for one that is a type, or a type with its side or
    ID.
    """
    first = re.match(r"[^\s,]+(?=$|, | \(| \d| #)", name)
    if not first or first[0] not in paper_names:
        return name
    return f"{first[0]}/{paper_names[first[0]]}{name[first.end() :]}"
