"""Reads the times of a lab's frames."""

import re
from typing import NamedTuple

import numpy as np

from drosim.base.arrays import Doubles
from drosim.base.errors import InputError
from drosim.results.frames import Frames
from drosim.tables.table import plain_name
from drosim.tables.values import NUMBER

FRAME = "frame"  # as a unit
_MS = {"s": 1000.0, "ms": 1.0, "min": 60_000.0}
_UNITS = {"sec": "s", "secs": "s", "seconds": "s", "msec": "ms", "milliseconds": "ms"}
_TIME_COLUMN = re.compile(
    r"(?:t|times?|timestamps?)(?:in)?(s|ms|min|secs?|seconds|msec|milliseconds)?|(seconds|ms)"
)
_FRAME_COLUMN = re.compile(r"(frames?|slice)(no|nr|number|index)?")
# R puts X before a number, and calls a column without a name V1.
_ONE_FRAME = re.compile(
    rf"(?P<word>t|[Tt]ime|[Ff]rame|X|V)?[\s_=]*(?:(?P<before>m?s)[\s_]*)?"
    rf"(?P<number>−?{NUMBER})\s*(?P<after>m?s)?"
)
# Times are often rounded, as when frames at 30 Hz are written to hundredths of a second.
EVEN_WITHIN = 0.2  # of a frame
_SHORTEST_IN_MS = 5  # frames last from 5 ms to 5 s, so their length tells seconds from ms


class Clock(NamedTuple):
    """How a table gives its times."""

    unit: str  # "" if it does not say
    frame_rate: float | None

    def to_ms(self, numbers: Doubles, step: float, source: str) -> tuple[float, float, str]:
        """Returns the number that stands for time 0, the ms that each further 1 is, and the unit.

        `step` is from one frame's number to the next.
        """
        unit = self.unit or ("s" if step < _SHORTEST_IN_MS else "ms")
        if unit != FRAME:
            return 0, _MS[unit], unit
        if not self.frame_rate:
            raise InputError(
                f"{source} counts its frames, and does not say when they were taken. Give "
                "--frame-rate in Hz, or a column time_s."
            )
        return int(numbers.min() == 1), 1000 / self.frame_rate, unit


def unit_of_column(heading: str) -> str | None:
    """Returns the unit of a column of times, "" if it names none, and None for any other column."""
    name = plain_name(heading)
    if _FRAME_COLUMN.fullmatch(name):
        return FRAME
    if heading == "T" or not (found := _TIME_COLUMN.fullmatch(name)):
        return None
    unit = found[1] or found[2] or ""
    return _UNITS.get(unit, unit)


def frame_headings(headings: list[str]) -> tuple[list[int], Doubles, str]:
    """Returns the columns that are each a frame, their numbers and their unit."""
    found = {n: match for n, name in enumerate(headings) if (match := _ONE_FRAME.fullmatch(name))}
    texts = (match["number"].replace(",", ".").replace("−", "-") for match in found.values())
    numbers = np.array(list(map(float, texts)))
    units = {match["before"] or match["after"] or "" for match in found.values()} - {""}
    if len(units) > 1:
        in_seconds = [(match["before"] or match["after"]) == "s" for match in found.values()]
        return list(found), numbers * np.where(in_seconds, 1000, 1), "ms"
    is_counted = any(plain_name(match["word"] or "") == FRAME for match in found.values())
    if is_counted or (not units and (np.diff(numbers) == 1).all()):
        return list(found), numbers, FRAME
    return list(found), numbers, units.pop() if units else ""


def first_fault(times: Doubles) -> tuple[int, str] | None:
    """Returns the place of the first of these ascending times that is wrong, and what is."""
    steps = np.diff(times)
    if (steps == 0).any():
        return int((steps == 0).argmax()) + 1, (
            "is repeated within one trace.\nIf those rows are other flies or trials, tell them "
            "apart in a column fly or repeat."
        )
    period = (times[-1] - times[0]) / len(steps)
    astray = np.abs(times - times[0] - np.arange(len(times)) * period)
    if astray.max() <= EVEN_WITHIN * period:
        return None
    usual = np.median(steps)
    at = int(np.abs(steps - usual).argmax())
    return at + 1, (
        f"comes {steps[at]:.4g} after the one before, and most are {usual:.4g} apart, so the times "
        "are uneven.\nKeep a dropped frame with an empty value, or resample the trace."
    )


def frames_at(times: Doubles, zero: float, ms_each: float) -> Frames:
    """Returns the frames that begin at these ascending and even times."""
    period = (times[-1] - times[0]) / (len(times) - 1) * ms_each
    return Frames(round(float(times[0] - zero) * ms_each, 6), round(float(period), 9), len(times))
