"""Reading the keys of a sense, whether or not there is a connectome."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from drosim.base import limits
from drosim.base.errors import InputError, shown, suggest
from drosim.inputs.fields import Fields

Ranges = Mapping[str, tuple[float, float]]


def keys_of(*settings: Any) -> tuple[str, ...]:
    """Returns the keys that set a dataclass's fields. A field in ms is a key that takes a time."""
    return tuple(dict.fromkeys(name.removesuffix("_ms") for s in settings for name in asdict(s)))


def describe_source(fields: Fields, keys: tuple[str, ...]) -> str:
    """Describes a source and its keys. The first key is the source's."""
    source = fields.get(keys[0], "a table")
    is_named = isinstance(source, str | os.PathLike) or keys[0] == "name"
    name = str(source) if is_named else "an array"
    return ", ".join(
        [
            name,
            *(
                f"{k} = {' '.join(str(fields.get(k)).split())[:80]}"
                for k in keys[1:]
                if k in fields
            ),
        ]
    )


def parse_source(fields: Fields, folder: Path, built_in: list[str]) -> Any:
    """Returns a built-in's name, a path, or the caller's own values."""
    source = fields.get("source")
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, bytes) or not hasattr(source, "__len__") or hasattr(source, "keys"):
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


def parse_settings(fields: Fields, usual: Any, ranges: Ranges) -> dict[str, float]:
    return {
        name: positive_time(fields, name.removesuffix("_ms"), default)
        if name.endswith("_ms")
        else number_within(fields, name, default, *ranges.get(name, (0, limits.MAGNITUDE)))
        for name, default in asdict(usual).items()
    }


def number_within(fields: Fields, key: str, default: float, least: float, most: float) -> float:
    if not least <= (value := fields.number(key, default)) <= most:
        raise fields.fault(key, f"must be from {least:,.10g} to {most:,.10g}.")
    return value


def positive_time(fields: Fields, key: str, default_ms: float) -> float:
    if not (ms := fields.time(key, f"{default_ms}ms")):
        raise fields.fault(key, "must be longer than 0.")
    return ms


def refuse_others(fields: Fields, keys: tuple[str, ...], own: tuple[str, ...]) -> None:
    for key in keys:
        if key in fields and key not in own:
            raise fields.fault(key, "does not apply to this source. Remove it.")
