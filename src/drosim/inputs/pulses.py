"""Pulse trains, as in optogenetics. They switch a steady drive or current on and off."""

from dataclasses import dataclass

from drosim.base import limits
from drosim.base.units import format_time, to_steps
from drosim.base.words import spoken_time
from drosim.inputs.draft import Draft, Pulses
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys

PULSE_KEYS = ("frequency", "width", "count")


@dataclass(frozen=True)
class Train:
    frequency: float  # Hz
    width: float | None  # ms; None for one kick a pulse
    count: int | None

    @classmethod
    def parse(cls, entry: Entry, dt: float, has_level: bool) -> "Train | None":
        if not any(key in entry for key in PULSE_KEYS):
            return None
        if wrong := [key for key in ("table", "times") if key in entry]:
            key = wrong[0]
            raise entry.fault(key, "does not go with pulses. Remove one of the two.")
        if (
            not 1 / limits.MAGNITUDE
            <= (frequency := entry.number("frequency", unit="Hz"))
            <= 1000 / dt
        ):
            raise entry.fault("frequency", f"must be above 0 and at most {1000 / dt:g} Hz.")
        if "width" in entry and not has_level:
            raise entry.fault(
                "width", "needs a rate, in Hz, for the pulses. Without both, a pulse is one kick."
            )
        width = entry.time("width") if has_level else None
        if width is not None and not (to_steps(width, dt) >= 1 and width <= 1000 / frequency):
            raise entry.fault(
                "width",
                f"must be from one step of {dt:g} ms to the period of {1000 / frequency:g} ms.",
            )
        return cls(
            frequency,
            width,
            entry.integer("count", None, 1, limits.STEPS) if "count" in entry else None,
        )

    def record(self) -> Keys:
        keys = {
            "frequency": self.frequency,
            "width": self.width and format_time(self.width),
            "count": self.count,
        }
        return {key: value for key, value in keys.items() if value is not None}

    def in_steps(self, draft: Draft, place: str) -> tuple[Pulses, int]:
        """Returns the pulses in steps, and the steps until the last has ended."""
        width = 1 if self.width is None else draft.step_at(self.width, place, "width")
        pulses = Pulses(1000 / self.frequency / draft.parameters.dt, width)
        return pulses, int(pulses.start_of(self.count - 1)) + width if self.count else draft.steps


def describe_train(recorded: Keys) -> str:
    if "frequency" not in recorded:
        return ""
    count = f"{recorded['count']:,} " if "count" in recorded else ""
    width = f" of {spoken_time(recorded['width'])}" if "width" in recorded else ""
    return f" in {count}pulses{width} at {recorded['frequency']:g} Hz"
