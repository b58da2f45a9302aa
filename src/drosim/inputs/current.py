"""[[current]]: a current, in the mV that it would hold a cell above rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from drosim.base import limits
from drosim.base.errors import InputError
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.inputs.levels import LEVEL_KEYS, Levelled, chosen_key, interval_of
from drosim.inputs.pulses import Train, describe_train
from drosim.inputs.section import Context, describe_cells, describe_interval
from drosim.inputs.time_tables import TimeTable, first_outside, parse_table


@dataclass(frozen=True)
class Current(Levelled):
    name = "current"
    keys = ("neurons", "mv", *LEVEL_KEYS)
    level_key = "mv"

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Current":
        cells = entry.cells("neurons")
        most = limits.MAGNITUDE
        level: float | TimeTable
        train = Train.parse(entry, context.parameters.dt, True)
        if chosen_key(entry, ("mv", "table")) == "mv":
            level = entry.number("mv", unit="mV")
        else:
            level = parse_table(entry, cells, context.parameters.dt)
            if outlier := first_outside(entry, level.values, -most, most):
                raise InputError(f"{outlier[0]} is not a number within ±{most:,.0f} mV.")
        return cls(entry.place, cells, *interval_of(entry, level), level, train=train)

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        size = f"of {recorded['mv']:g} mV" if "mv" in recorded else "from a table"
        when = describe_train(recorded) + describe_interval(recorded)
        yield f"gave {describe_cells(recorded)} a current {size}{when}"

    def add_to(self, draft: Draft) -> None:
        draft.currents.append(self.source_in(draft))
