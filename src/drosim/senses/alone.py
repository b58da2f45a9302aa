"""What the commands that run a sense without the network share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.errors import InputError, Remark, sorted_remarks, warn
from drosim.base.files import checksums_in, to_json
from drosim.base.folders import SENSE_RECORD
from drosim.base.units import to_steps
from drosim.connectome.connectome import SYNTHETIC_NOTE, Connectome
from drosim.connectome.loading import opened
from drosim.connectome.provenance import describe_creation, describe_origin
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Fields, Keys

FORMAT = 1


class Overview:
    """No more than twice `size` rows for a series of any length, each made of `span` of its own."""

    def __init__(self, size: int, combine: Callable[..., NDArray[Any]]) -> None:
        """`combine(rows, axis=...)` makes one row of several."""
        self.span = 1
        self._size = size
        self._combine = combine
        self._rows: list[NDArray[Any]] = []
        self._open: tuple[NDArray[Any], int] | None = None  # a row, and how many it stands for

    def add(self, block: NDArray[Any]) -> None:
        while len(block):
            row, count = self._open or (block[0], 0)
            part = block[: self.span - count]
            block = block[self.span - count :]
            row = self._combine([row, self._combine(part, axis=0)], axis=0)
            count = count + len(part)
            self._open = None if count == self.span else (row, count)
            if self._open is None:
                self._rows.append(np.array(row))
            if len(self._rows) == 2 * self._size:
                pairs = np.reshape(self._rows, (self._size, 2, -1))
                self._rows = list(self._combine(pairs, axis=1))
                self.span = 2 * self.span

    def rows(self) -> NDArray[Any]:
        return np.array([*self._rows, *(self._open or ())[:1]])


def fields_alone(
    keys: Keys, place: str, known: tuple[str, ...], connectome: Connectome | str | None
) -> tuple[Fields, Connectome | None, list[Remark]]:
    if connectome is None:
        if "neurons" in keys:
            raise InputError(f"{place}: `neurons` needs a connectome. Name one with -c.")
        return Fields(keys, place, known), None, []
    fly = opened(connectome)
    remarks: list[Remark] = [f"{fly.name} {SYNTHETIC_NOTE}"] if fly.synthetic else []
    return Entry(keys, place, (*known, "neurons"), fly, Path()), fly, remarks


def steps_of(duration: str, step_ms: float) -> int:
    fields = Fields({"duration": duration}, "options", ["duration"])
    if not 1 <= (steps := to_steps(fields.time("duration"), step_ms)) <= limits.STEPS:
        raise fields.fault("duration", f"must be 1 to {limits.STEPS:,} steps of {step_ms:g} ms.")
    return steps


def finish_alone(folder: Path, facts: Keys, fly: Connectome | None, remarks: list[Remark]) -> Keys:
    """Writes the record. Its `facts` are the sense's own."""
    for remark in remarks:
        warn(remark)
    origin = describe_origin(fly) if fly else describe_creation()
    record = {
        "format": FORMAT,
        **origin,
        **facts,
        **sorted_remarks(remarks),
        "files": checksums_in(folder),
    }
    (folder / SENSE_RECORD).write_text(to_json(record))
    return record
