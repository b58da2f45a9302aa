"""Times as users write them, and as steps."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

from drosim.base.errors import InputError, shown, warn

_MS_PER_UNIT = {"us": "0.001", "µs": "0.001", "μs": "0.001", "ms": "1", "s": "1000", "min": "60000"}
_TIME = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([^\d\s]+)\s*")
_LONGEST_MS = 1e15


def parse_time(value: object, place: str) -> float:
    """Returns the milliseconds of a text such as "250ms" or "1.5s".

    `place` ends with the value's name.
    """
    match = _TIME.fullmatch(value) if isinstance(value, str) else None
    if not match or match[2] not in _MS_PER_UNIT:
        raise InputError(
            f"{place} = {shown(value)} is not a time with a unit.\n"
            'Write it like "250ms" or "1.5s"; the units are us, ms, s and min.'
        )
    # In decimal, so that "0.0011s" and "1.1ms" are the same float.
    ms = float(Decimal(match[1]) * Decimal(_MS_PER_UNIT[match[2]]))
    if not 0 <= ms <= _LONGEST_MS:
        raise InputError(f"{place} = {shown(value)} must lie between 0 and {_LONGEST_MS:g} ms.")
    return ms + 0.0


def format_time(ms: float) -> str:
    """Returns the text that `parse_time` turns back into exactly `ms`."""
    return f"{float(ms)!r}".removesuffix(".0") + "ms"


def to_steps(ms: float, dt: float) -> int:
    return math.floor(ms / dt + 0.5 + 1e-6)


def step_at(ms: float, dt: float, place: str, tell: Callable[[str], None]) -> int:
    """Returns the nearest step. `tell` hears if that moved the time. `place` ends with its name."""
    step = to_steps(ms, dt)
    if not is_on_a_step(ms, dt):
        tell(
            f"{place} = {ms:.12g} ms was moved to {step * dt:.12g} ms, the nearest step of "
            f"{dt:g} ms."
        )
    return step


def stretch_of_run(
    start: str | None, stop: str | None, steps: int, dt: float, place: str
) -> tuple[int, int]:
    """Returns the steps from `start` to before `stop`, which by default are the run's."""
    first, end = (
        usual if time is None else step_at(parse_time(time, name), dt, name, warn)
        for time, name, usual in ((start, f"{place}: start", 0), (stop, f"{place}: stop", steps))
    )
    if not first < end <= steps:
        raise InputError(
            f"{place}: {first * dt:g} to {end * dt:g} ms is not a stretch of this run, which "
            f"lasts {steps * dt:g} ms."
        )
    return first, end


def is_on_a_step(ms: float, dt: float) -> bool:
    return math.isclose(ms / dt, to_steps(ms, dt), rel_tol=1e-14, abs_tol=1e-6)


def ends_of(given: object, place: str) -> tuple[str, str]:
    """Returns the start and the stop of a stretch such as "1s:2s" or ("1s", "2s")."""
    ends = given.split(":") if isinstance(given, str) else given
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise InputError(f"{place} = {shown(given)} is not a start and a stop, like 1s:2s.")
    return ends[0], ends[1]
