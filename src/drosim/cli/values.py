"""Values as they are typed in a flag."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from drosim.base.errors import InputError, shown


def parse_values(text: str, place: str) -> list[Any]:
    """Parses a list such as 10,20,40. FIRST:LAST:COUNT stands for evenly spaced numbers."""
    values: list[Any] = []
    for word in map(str.strip, text.split(",")):
        match [parse_value(part) for part in word.split(":")]:
            case [int() | float() as first, int() | float() as last, int() as count]:
                if not 2 <= count <= 10_000:
                    raise InputError(f"{place}: the count in {word} must be from 2 to 10,000.")
                values += (
                    parse_value(f"{value:.12g}") for value in np.linspace(first, last, count)
                )
            case _:
                values.append(parse_value(word))
    return values


def parse_value(word: str) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            pass
    return {"none": None, "true": True, "false": False}.get(word.lower(), word)


def parse_pairs(texts: list[str] | None, flag: str, example: str) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"{flag} {shown(text)} is not a key and a value, like {example}.")
        yield key, value


def parse_indicator(text: str) -> str | dict[str, Any]:
    if "=" not in text:
        return text
    first, *others = text.split(",")
    named = first if "=" in first else f"name={first}"
    pairs = parse_pairs([named, *others], "--indicator", "peak=0.2")
    return {key: parse_value(value) for key, value in pairs}
