"""Typed reading of one section of an experiment, with messages that name the place."""

import numbers
import os
from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from drosim.base import limits
from drosim.base.errors import InputError, shown, suggest
from drosim.base.units import parse_time

Keys = Mapping[str, Any]  # as an experiment file has them, unchecked
_REAL = (int, float, np.integer, np.floating)


# Tables within a section, whose own keys are set and merged one by one.
TABLES_WITHIN = ("signs", "eye", "nose", "options")
SELECTOR_KEYS = ("neurons", "from", "to", "by")


def is_frame(value: object) -> bool:
    """Returns whether it is a data frame, without importing pandas."""
    return hasattr(value, "isna") and getattr(value, "ndim", 0) == 2


def plain_values(value: object) -> Any:
    """Returns some keys' values as a TOML file would hold them."""
    if is_frame(value):
        return plain_values(dict(cast(Any, value).items()))
    if isinstance(value, Mapping):
        return {str(key): plain_values(each) for key, each in value.items() if each is not None}
    if isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | set):
        return list(map(plain_values, value))
    return np.asarray(value).tolist()


class Fields:
    def __init__(
        self,
        values: object,
        place: str,
        keys: Collection[str],
        elsewhere: Mapping[str, str] | None = None,
    ) -> None:
        """`elsewhere` has advice for keys that belong in another section."""
        if not isinstance(values, Mapping):
            raise InputError(f"{place}: {shown(values)} is not a table of keys and values.")
        for key in values:
            # A stored result lists IDs, and keeps each selector beside them as a label.
            if str(key).removesuffix("_selector") not in keys:
                advice = (elsewhere or {}).get(key) or suggest(str(key), keys)
                raise InputError(
                    f"{place}: unknown key {shown(key)}.{advice}\n"
                    f"The keys here are: {', '.join(keys)}."
                )
        self.place = place
        self._values = {key: value for key, value in values.items() if value is not None}

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str, default: object = None) -> Any:
        """Returns a key's value. Without a default, the key is required."""
        if key not in self and default is None:
            raise InputError(f"{self.place}: the key {key} is missing.")
        return self._values.get(key, default)

    def fault(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.place}: {key} = {shown(self._values.get(key))} {problem}")

    def number(self, key: str, default: float | None = None, *, unit: str = "") -> float:
        value = self.get(key, default)
        if isinstance(value, bool) or not isinstance(value, _REAL) or value != value:
            raise self.fault(key, f"is not a number{unit and f' (of {unit}, without the unit)'}.")
        if value < -limits.MAGNITUDE or value > limits.MAGNITUDE:
            raise self.fault(key, f"is beyond drosim's limit of ±{limits.MAGNITUDE:,.0f}.")
        return float(value) + 0.0

    def amount(self, key: str, default: float | None, most: float = limits.MAGNITUDE) -> float:
        if (value := self.number(key, default)) < 0:
            raise self.fault(key, "is negative, and must be 0 or more.")
        if value > most:
            raise self.fault(key, f"must be at most {most:,g}.")
        return value

    def milliseconds(self, key: str, default: float | None, most: float) -> float:
        """Reads a number of milliseconds, or a time with a unit."""
        if not isinstance(self.get(key, default), str):
            return self.amount(key, default, most)
        if (value := self.time(key)) > most:
            raise self.fault(key, f"must be at most {most:,g} ms.")
        return value

    def time_constant(self, key: str, default: float | None, dt: float) -> float:
        if not (value := self.milliseconds(key, default, limits.TIME_CONSTANT_STEPS * dt)):
            raise self.fault(key, "is a time constant, and must be above 0 ms.")
        return value

    def integer(self, key: str, default: int | None, least: int, most: int) -> int:
        value = self.get(key, default)
        # JSON cannot hold a large seed as a number, so results keep it as text.
        if isinstance(value, str) and value.isdecimal() and len(value) <= 20:
            value = int(value)
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if not whole or not least <= int(value) <= most:
            raise self.fault(key, f"must be a whole number from {least:,} to {most:,}.")
        return int(value)

    def time(self, key: str, default: str | None = None) -> float:
        return parse_time(self.get(key, default), f"{self.place}: {key}")

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        """Reads a key that must be one of `choices`, of which the first is the default."""
        if not isinstance(value := self.get(key, choices[0]), str) or value not in choices:
            raise self.fault(
                key, f"is not one of {', '.join(choices)}.{suggest(str(value), choices)}"
            )
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        if not isinstance(self.get(key, default), bool | np.bool_):
            raise self.fault(key, "must be true or false.")
        return bool(self.get(key, default))
