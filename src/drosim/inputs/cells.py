"""[[cells]]: values of their own for some cells, and with them noise, adaptation and the rest."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Doubles, Ints
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Section, describe_cells
from drosim.models.parameters import Parameters
from drosim.models.physiology.values import CellValues

_NAMES = tuple(field.name for field in fields(CellValues))


@dataclass(frozen=True)
class OwnValues(Section):
    name = "cells"
    keys = ("neurons", *_NAMES)

    cells: Cells
    values: Mapping[str, float]

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "OwnValues":
        values = {key: _value(entry, key, context.parameters) for key in _NAMES if key in entry}
        return cls(entry.place, entry.cells("neurons"), values)

    def record(self, recorder: Recorder) -> Keys:
        return {**self.values, **recorder.cells("neurons", self.cells)}

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        if values := [f"{key} = {recorded[key]:g}" for key in _NAMES if key in recorded]:
            yield f"gave {describe_cells(recorded)} {', '.join(values)}"

    def add_to(self, draft: Draft) -> None:
        draft.own_values.append((self.cells.indices, self.values, self.place))

    @property
    def model_version(self) -> int:
        return 2


def by_neuron(size: int, key: str, usual: float, entries: Iterable[tuple[Ints, Keys]]) -> Doubles:
    """Returns each neuron's value of a key. The last entry that gives a neuron this key wins."""
    values = np.full(size, usual)
    for neurons, given in entries:
        if key in given:
            values[neurons] = given[key]
    return values


def _value(entry: Entry, key: str, parameters: Parameters) -> float:
    if key.startswith("v_"):
        return entry.number(key, unit="mV")
    if key.startswith("tau_"):
        return entry.time_constant(key, None, parameters.dt)
    if key == "refractory":
        return entry.milliseconds(key, None, limits.PAUSE_STEPS * parameters.dt)
    most = {"depression": 1, "max_release": parameters.top_rate}.get(key, limits.MAGNITUDE)
    return entry.amount(key, None, most)
