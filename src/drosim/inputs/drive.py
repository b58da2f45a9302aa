"""[[drive]]: random kicks at a rate in Hz, or kicks at listed times."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields

import numpy as np

from drosim.base.errors import InputError, Remark, text_of
from drosim.base.ids import is_list
from drosim.base.units import format_time, is_on_a_step, parse_time, to_steps
from drosim.base.words import counted
from drosim.inputs.draft import Draft, KickList
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.levels import LEVEL_KEYS, Levelled, chosen_key, interval_of
from drosim.inputs.pulses import Train, describe_train
from drosim.inputs.section import Context, Recorder, Timed, describe_cells, describe_interval
from drosim.inputs.time_tables import TimeTable, first_outside, parse_table
from drosim.models.parameters import Parameters


@dataclass(frozen=True)
class Sensed:
    """Where a drive's table came from, if a sense made it."""

    origin: str  # in words, for people alone
    sense: str  # the name of its section
    credit: str  # a sentence for a report
    of_body: bool = False  # an arena feeds it as the trial runs


SENSED_KEYS = tuple(each.name for each in fields(Sensed))


@dataclass(frozen=True)
class Drive(Levelled):
    name = "drive"
    keys = ("neurons", "rate", "times", *SENSED_KEYS, "isolate", "keep_refractory", *LEVEL_KEYS)
    level_key = "rate"

    times: tuple[float, ...] | None = None  # of listed kicks, in place of a level
    sensed: Sensed | None = None
    remarks: tuple[Remark, ...] = ()
    isolates: bool = False  # its cells get no synaptic input
    keeps_refractory: bool = False  # so it changes nothing until it kicks

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Drive":
        cells = entry.cells("neurons")
        sensed = None
        if "origin" in entry:
            sensed = Sensed(
                origin=str(entry.get("origin")),
                sense=str(entry.get("sense", "")),
                credit=str(entry.get("credit", "")),
                of_body=entry.flag("of_body"),
            )
        parameters = context.parameters
        times = None
        level: float | TimeTable = 0.0
        train = Train.parse(entry, parameters.dt, "rate" in entry)
        match (
            "kicks" if train and not train.width else chosen_key(entry, ("rate", "times", "table"))
        ):
            case "kicks":
                level = 2 * parameters.top_rate  # a certain kick, however its chance rounds
            case "rate":
                level = check_rate(entry, parameters)
            case "times":
                given = entry.get("times") if is_list(entry.get("times")) else [entry.get("times")]
                times = tuple(parse_time(time, f"{entry.place}: times") for time in given)
            case _:
                level = parse_table(entry, cells, parameters.dt)
                if outlier := first_outside(entry, level.values, 0, parameters.top_rate):
                    raise InputError(f"{outlier[0]} {_rate_problem(outlier[1], parameters)}")
        return cls(
            entry.place,
            cells,
            *interval_of(entry, level),
            level,
            times,
            sensed,
            (),
            entry.flag("isolate"),
            entry.flag("keep_refractory"),
            train=train,
        )

    @property
    def steady_level(self) -> float | None:
        return super().steady_level if self.times is None else None

    def record(self, recorder: Recorder) -> Keys:
        optional = {**(asdict(self.sensed) if self.sensed else {}), "isolate": self.isolates}
        optional["keep_refractory"] = self.keeps_refractory
        origin = {key: value for key, value in optional.items() if value}
        if self.times is None:
            return {**origin, **super().record(recorder)}
        return {
            **origin,
            "times": list(map(format_time, self.times)),
            **Timed.record(self, recorder),
        }

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        if "origin" in recorded:
            how = f"with {recorded['origin']}"
        elif "times" in recorded:
            how = f"with {counted(len(recorded['times']), 'kick')}"
        elif "frequency" in recorded and "rate" not in recorded:
            how = "with single kicks"
        else:
            how = f"at {recorded['rate']:g} Hz" if "rate" in recorded else "from a table"
        when = describe_train(recorded) + describe_interval(recorded)
        kept = ", leaving them their refractory period" if "keep_refractory" in recorded else ""
        yield f"drove {describe_cells(recorded)} {how}{when}{kept}"

    def add_to(self, draft: Draft) -> None:
        if self.keeps_refractory:
            draft.has_keeping_drive = True
        else:
            draft.never_refractory.append(self.cells.indices)
        if self.isolates:
            draft.isolated.append(self.cells.indices)
        if self.times is None:
            draft.drives.append(self.source_in(draft))
            return
        (first, stop) = self.steps_in(draft)
        dt = draft.parameters.dt
        if moved := [time for time in self.times if not is_on_a_step(time, dt)]:
            draft.step_at(moved[0], self.place, "a kick time")
            if moved[1:]:
                draft.remarks[-1] = f"{text_of(draft.remarks[-1])} So were {len(moved) - 1:,} more."
        steps = [to_steps(time, dt) for time in self.times]
        due = [step for step in steps if first <= step < stop]
        if len(due) < len(steps):
            draft.remarks.append(
                f"{self.place}: {len(steps) - len(due):,} of its kick times lie outside "
                "the run or its start and stop, and have no effect."
            )
        draft.kick_lists.append(KickList(self.cells.indices, np.unique(np.array(due, np.int32))))


def check_rate(fields: Fields, parameters: Parameters) -> float:
    rate = fields.number("rate", unit="Hz")
    if not 0 <= rate <= parameters.top_rate:
        raise fields.fault("rate", _rate_problem(rate, parameters))
    return rate


def _rate_problem(rate: float, parameters: Parameters) -> str:
    if rate > parameters.top_rate:
        return (
            f"is above {parameters.top_rate:g} Hz, which is one kick in every {parameters.dt:g} ms "
            "step.\nLower the rate, or set a smaller dt under [model]."
        )
    return "is not a rate, which is 0 Hz or more. To inhibit, use a negative current."
