"""What a body did in a trial, and what its senses gave the brain."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, to_arrow
from drosim.base.errors import InputError
from drosim.results.spool import BLOCK_VALUES, Spool

PATH_COLUMNS = ("time", "x", "y", "heading", "distance", "commanded_speed", "commanded_turning")


class BehaviourLog:
    def __init__(self, trial: int, folder: Path | None) -> None:
        """Only a trial that goes into a folder keeps what was sensed."""
        self._trial = trial
        self._keeps_sensed = folder is not None
        self._rows = Spool(np.float64, folder)
        self._sensed = Spool(np.uint16, folder)
        self._width = self._sensed_width = 0

    def add_row(self, row: Doubles) -> None:
        """Adds a row: `PATH_COLUMNS`, and then the posture."""
        if self._width not in (0, len(row)):
            raise InputError("A body's posture must have as many numbers at every call.")
        self._width = len(row)
        self._rows.append(row)

    def add_sensed(self, hz: NDArray[np.uint16]) -> None:
        if self._keeps_sensed:
            self._sensed_width = len(hz)
            self._sensed.append(hz)

    def trajectory(self) -> Iterator[pa.Table]:
        for rows in _in_rows(self._rows, self._width):
            columns = {"trial": to_arrow(np.full(len(rows), self._trial, np.int32))}
            for name, values in zip(PATH_COLUMNS, rows.T, strict=False):
                columns[name] = to_arrow(values, missing=np.isnan(values))
            if self._width > len(PATH_COLUMNS):
                columns["posture"] = _lists(rows[:, len(PATH_COLUMNS) :].astype(np.float32))
            yield pa.table(columns)

    def sensed(self) -> Iterator[pa.Table]:
        done = 0
        for rows in _in_rows(self._sensed, self._sensed_width):
            trial = np.full(len(rows), self._trial, np.int32)
            row = np.arange(done, done := done + len(rows), dtype=np.int32)
            yield pa.table({"trial": to_arrow(trial), "row": to_arrow(row), "rates": _lists(rows)})

    def close(self) -> None:
        self._rows.close()
        self._sensed.close()


def _in_rows(spool: Spool, width: int) -> Iterator[NDArray[np.generic]]:
    blocks = spool.blocks(width * max(1, BLOCK_VALUES // width)) if width else ()
    return (block.reshape(-1, width) for block in blocks)


def _lists(rows: NDArray[np.generic]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(to_arrow(rows.ravel()), rows.shape[1])
