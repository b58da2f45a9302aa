"""Reads a result folder, a block at a time."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from drosim.base.arrays import Arrays, Doubles, Floats, Ints, find_sorted, to_numpy
from drosim.base.errors import DrosimError, InputError, raise_if_out_of_memory
from drosim.base.files import read_versioned
from drosim.base.folders import (
    ANALYSIS_RECORD,
    LEARNING,
    NEURONS,
    RATES,
    RECORD,
    RELEASE,
    SENSED,
    SPIKES,
    STATE,
    TRAJECTORY,
    VOLTAGE,
    DamagedResultError,
)
from drosim.base.units import parse_time, to_steps
from drosim.models.registry import MODELS
from drosim.models.stimulus import Released
from drosim.results.arrays import Spikes
from drosim.results.folder_writer import FORMAT
from drosim.results.records import RunRecord
from drosim.results.upgrading import upgrade

_TRIAL_KEYS = {"n_spikes", "spikes_sha256", "state_sha256", "storm_onset_ms", "seconds"}
_ANY = 0, 2**31 - 1
_SPAN_ROWS = 2**17  # row groups of short trials are read together up to this size


@contextlib.contextmanager
def reading(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise_if_out_of_memory(error)
        raise DamagedResultError(folder, f"{name} is missing or cannot be read") from error


def read_record(folder: Path) -> RunRecord:
    if (folder / ANALYSIS_RECORD).is_file() and not (folder / RECORD).is_file():
        raise InputError(
            f"{folder} holds an analysis, such as a screen or a sweep, and this needs the spikes "
            "of a run.\nSee it with `drosim report`, or open it with drosim.read_analysis."
        )
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} is not a drosim result: it has no {RECORD}.")
    with reading(folder, RECORD):
        record: RunRecord = read_versioned(folder / RECORD, FORMAT)
        fly = record["connectome"]
        experiment = record["experiment"]
        k = record["constants"]
        sound = (
            isinstance(fly["name"], str)
            and isinstance(fly["content_hash"], str)
            and isinstance(fly["synthetic"], bool)
            and isinstance(record["files"], dict)
            and all(Path(name).name == name for name in record["files"])
            and record["versions"]["model"] in MODELS
            and isinstance(record["steps"], int)
            and isinstance(record["backend"], str)
            and experiment["model"]["dt"] > 0
            and len(record["trials"]) == experiment["trials"]
            and all(_TRIAL_KEYS.issubset(trial) for trial in record["trials"])
            and all(0 <= int(bits, 16) < 2**32 for bits in (k["a"], k["b"], k["c"]))
            and 0 <= k["A"] <= 1
        )
        upgrade(record)  # an old record that cannot be brought up to date is damaged
        if not sound:
            raise ValueError(RECORD)
        duration = parse_time(experiment["duration"], "duration")
    if record["steps"] != to_steps(duration, experiment["model"]["dt"]):
        raise DamagedResultError(folder, f"{RECORD} has steps that do not fit its duration")
    return record


def read_neurons(folder: Path) -> pa.Table:
    with reading(folder, NEURONS), pq.ParquetFile(folder / NEURONS) as file:
        return file.read(use_threads=False).combine_chunks()


class ArraysInFolder:
    def __init__(self, folder: Path, record: RunRecord, ids: NDArray[np.int64]) -> None:
        self._folder = folder.resolve()
        self._names = record["files"]
        self._model = MODELS[record["versions"]["model"]]
        self._ids = ids
        self._identities = {name: self._identify(name) for name in self._names}
        self._files: dict[str, _TrialFile] = {}
        self._resting_rates: Doubles | None = None

    def spikes(self, trial: int, first: int, stop: int) -> Iterator[Spikes]:
        for step, neuron in self._read(SPIKES, ("step", "id"), trial, first, stop):
            within = slice(*np.searchsorted(step, np.array([first, stop], step.dtype)))
            yield step[within], neuron[within]

    def released(self, trial: int, first: int, stop: int) -> Iterator[Released]:
        columns = ("step", "id", "amount")
        for block in (
            self._read(RELEASE, columns, trial, first, stop) if RELEASE in self._names else ()
        ):
            within = slice(*np.searchsorted(block[0], np.array([first, stop], block[0].dtype)))
            yield Released(*(column[within] for column in block))

    def state(self, trial: int) -> Arrays:
        if STATE not in self._names:
            return {}
        columns = tuple(array.column for array in self._model.state if array.column)
        blocks: list[Any] = [
            np.empty((len(columns), 0), np.float32),
            *self._read(STATE, columns, trial),
        ]
        return dict(zip(columns, np.hstack(blocks), strict=True))

    def voltage(self, trial: int) -> Iterator[Floats]:
        if VOLTAGE in self._names:
            yield from (v for (v,) in self._read(VOLTAGE, ("v",), trial))

    def learning(self, trial: int, first: int) -> pa.Table:
        self._check_unchanged(LEARNING)
        with reading(self._folder, LEARNING):
            return pq.read_table(
                self._folder / LEARNING, filters=[("trial", "=", trial), ("step", ">=", first)]
            )

    def trajectory(self) -> pa.Table:
        self._check_unchanged(TRAJECTORY)
        # Not by read_table, which imports pandas.
        with reading(self._folder, TRAJECTORY), pq.ParquetFile(self._folder / TRAJECTORY) as file:
            return file.read()

    def resting_rates(self) -> Doubles:
        self._check_unchanged(RATES)
        if self._resting_rates is None:
            with reading(self._folder, RATES), pq.ParquetFile(self._folder / RATES) as file:
                self._resting_rates = to_numpy(file.read(["rest"])["rest"])
        return self._resting_rates

    def sensed(self) -> Callable[[int], Iterator[NDArray[np.uint16]]] | None:
        return self._sensed_in if TRAJECTORY in self._names else None

    def _sensed_in(self, trial: int) -> Iterator[NDArray[np.uint16]]:
        if SENSED not in self._names:  # a body without senses
            return
        self._check_unchanged(SENSED)
        with reading(self._folder, SENSED), pq.ParquetFile(self._folder / SENSED) as file:
            for group in range(file.num_row_groups):
                if _extremes(file.metadata.row_group(group).column(0))[0] == trial:
                    rows = file.read_row_group(group, ["rates"])["rates"].combine_chunks()
                    yield from to_numpy(rows.flatten()).reshape(len(rows), -1)

    def _identify(self, name: str) -> tuple[int, int] | None:
        path = self._folder / name
        return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None

    def _check_unchanged(self, name: str) -> None:
        """Raises if a file has changed since the folder was opened, which is when its checksum was
        checked.
        """
        if self._identify(name) != self._identities.get(name):
            raise DrosimError(
                f"{self._folder} has been replaced or changed since it was opened. Open it again "
                "with drosim.read_result."
            )

    def _read(
        self, name: str, columns: tuple[str, ...], trial: int, first: int = 0, stop: int = 2**31
    ) -> Iterator[list[NDArray[Any]]]:
        self._check_unchanged(name)
        with reading(self._folder, name):
            if name not in self._files:
                self._files[name] = _TrialFile(self._folder / name, columns, self._ids)
            yield from self._files[name].blocks(trial, first, stop)


class _TrialFile:
    """A Parquet file in order of trial, of which only the row groups that are needed are read."""

    def __init__(self, path: Path, columns: tuple[str, ...], ids: NDArray[np.int64]) -> None:
        self._path = path
        self._columns = columns
        self._ids = ids
        self._metadata = pq.read_metadata(path)
        self._spans: list[list[int]] = []
        bounds: list[list[int]] = []  # of each span: least and most trial, least and most step
        rows = _SPAN_ROWS
        for index in range(self._metadata.num_row_groups):
            group = self._metadata.row_group(index)
            trials, steps = (_extremes(group.column(column)) for column in (0, 1))
            rows += group.num_rows
            if rows > _SPAN_ROWS or not bounds:
                self._spans.append([index])
                bounds.append([*trials, *steps])
                rows = group.num_rows
            else:
                self._spans[-1].append(index)
                bounds[-1][1:] = trials[1], *_ANY
        self._bounds = np.array(bounds, np.int64).reshape(-1, 4).T.copy()
        self._latest: tuple[int, list[NDArray[Any]]] | None = None

    def blocks(self, trial: int, first: int, stop: int) -> Iterator[list[NDArray[Any]]]:
        least_trial, most_trial, least_step, most_step = self._bounds
        ends = np.searchsorted(most_trial, trial), np.searchsorted(least_trial, trial, "right")
        for span in range(*ends):
            if least_step[span] < stop and most_step[span] >= first:
                trials, *arrays = self._span(span)
                rows = slice(*np.searchsorted(trials, np.array([trial, trial + 1], trials.dtype)))
                yield [array[rows] for array in arrays]

    def _span(self, span: int) -> list[NDArray[Any]]:
        latest = self._latest
        if latest is None or latest[0] != span:
            names = ["trial", *self._columns]
            with pq.ParquetFile(self._path, metadata=self._metadata) as file:
                table = file.read_row_groups(self._spans[span], names, use_threads=False)
            arrays = [self._indices(table[n]) if n == "id" else to_numpy(table[n]) for n in names]
            latest = self._latest = span, arrays
        return latest[1]

    def _indices(self, ids: pa.ChunkedArray) -> Ints:
        """Returns each ID's index, or −1 for an unknown one."""
        encoded = ids.combine_chunks().dictionary_encode()
        indices, found = find_sorted(self._ids, to_numpy(encoded.dictionary))
        return np.where(found, indices, -1).take(to_numpy(encoded.indices))


def _extremes(column: pq.ColumnChunkMetaData) -> tuple[int, int]:
    known = column.statistics
    has_them = known is not None and known.has_min_max and column.path_in_schema != "id"
    return (known.min, known.max) if has_them else _ANY
