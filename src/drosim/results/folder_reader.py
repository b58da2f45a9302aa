"""Reads a result folder, one trial at a time."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from drosim.base.arrays import Floats, Ints, find_sorted, to_numpy
from drosim.base.errors import DrosimError, InputError
from drosim.base.files import checksum_of, read_versioned
from drosim.results.folder_writer import NEURONS, RECORD, SPIKES, STATE, VOLTAGE
from drosim.results.provenance import FORMAT

_TRIAL_KEYS = {"n_spikes", "spikes_sha256", "state_sha256", "storm_onset_ms", "seconds"}


class DamagedResultError(DrosimError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"The result in {folder} is damaged: {cause}.\nRestore it from a copy, or run it again."
        )


@contextlib.contextmanager
def reading(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise DamagedResultError(folder, f"{name} is missing or cannot be read") from error


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} is not a drosim result: it has no {RECORD}.")
    with reading(folder, RECORD):
        record = read_versioned(folder / RECORD, FORMAT)
        fly, experiment = record["connectome"], record["experiment"]
        sound = (
            isinstance(fly["name"], str)
            and isinstance(fly["content_hash"], str)
            and isinstance(fly["synthetic"], bool)
            and isinstance(record["files"], dict)
            and all(Path(name).name == name for name in record["files"])
            and isinstance(record["steps"], int)
            and isinstance(record["backend"], str)
            and experiment["model"]["dt"] > 0
            and len(record["trials"]) == experiment["trials"]
            and all(_TRIAL_KEYS.issubset(trial) for trial in record["trials"])
            and all(0 <= int(record["constants"][name], 16) < 2**32 for name in "abc")
            and 0 <= record["constants"]["A"] <= 1
        )
        if not sound:
            raise ValueError(RECORD)
    return record


def changed_files(folder: Path, record: dict[str, Any]) -> list[str]:
    """Those that are missing, or not as the run wrote them."""
    return [
        name
        for name, checksum in record["files"].items()
        if not (folder / name).is_file() or checksum_of(folder / name) != checksum
    ]


def read_neurons(folder: Path) -> pa.Table:
    with reading(folder, NEURONS), pq.ParquetFile(folder / NEURONS) as file:
        return file.read().combine_chunks()


class ArraysInFolder:
    def __init__(self, folder: Path, record: dict[str, Any], ids: NDArray[np.int64]) -> None:
        self._folder = folder.resolve()
        self._names = record["files"]
        self._ids = ids
        self._identity = self._identify()
        self._latest: tuple[int, tuple[Ints, Ints]] | None = None

    def spikes(self, trial: int) -> tuple[Ints, Ints]:
        self._check_unchanged()
        latest = self._latest  # a trial's arrays are mostly asked for one after another
        if latest is None or latest[0] != trial:
            step, ids = self._read(SPIKES, trial, "step", "id")
            indices, found = find_sorted(self._ids, ids)
            latest = self._latest = trial, (step, np.where(found, indices, -1))
        return latest[1]

    def state(self, trial: int) -> tuple[Floats, Floats] | None:
        if STATE not in self._names:
            return None
        v, g = self._read(STATE, trial, "v", "g")
        return v, g

    def voltage(self, trial: int) -> Floats:
        if VOLTAGE not in self._names:
            return np.empty(0, np.float32)
        return self._read(VOLTAGE, trial, "v")[0]

    def _identify(self) -> tuple[int, int]:
        with reading(self._folder, SPIKES):
            status = (self._folder / SPIKES).stat()
        return status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        if self._identify() != self._identity:
            raise DrosimError(
                f"{self._folder} has been replaced since it was opened. Open it again with "
                "drosim.read_result."
            )

    def _read(self, name: str, trial: int, *columns: str) -> list[NDArray[Any]]:
        self._check_unchanged()
        with reading(self._folder, name), pq.ParquetFile(self._folder / name) as file:
            groups = [i for i in range(file.num_row_groups) if _may_hold(file, i, trial)]
            table = file.read_row_groups(groups, ["trial", *columns])
            trials, *arrays = map(to_numpy, table.columns)
        return [array[trials == trial] for array in arrays]


def _may_hold(file: pq.ParquetFile, group: int, trial: int) -> bool:
    extremes = file.metadata.row_group(group).column(0).statistics
    return extremes is None or not extremes.has_min_max or extremes.min <= trial <= extremes.max
