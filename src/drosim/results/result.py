"""The outcome of a run, as users handle it."""

import copy
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base.arrays import Floats, Ints, Longs, Mask, to_arrow, to_numpy
from drosim.base.errors import InputError, shown
from drosim.base.units import stretch_of_run, to_steps
from drosim.connectome.annotations import column_named
from drosim.connectome.connectome import Selection, select_indices, to_frame
from drosim.connectome.selectors import Selecting
from drosim.results.arrays import TrialArrays
from drosim.results.describing import stimulus_spans
from drosim.results.folder_reader import (
    ArraysInFolder,
    DamagedResultError,
    changed_files,
    read_neurons,
    read_record,
)
from drosim.results.folder_writer import seconds_at
from drosim.results.plots import RunPlots
from drosim.results.rates import Tally
from drosim.results.responses import responses

if TYPE_CHECKING:
    import pandas as pd


class Trial:
    """One trial. Each use of an array gives a new copy, which is yours to change."""

    def __init__(self, number: int, record: dict[str, Any], arrays: TrialArrays, size: int) -> None:
        summary = record["trials"][number]
        self.n_spikes: int = summary["n_spikes"]
        self.spikes_sha256: str = summary["spikes_sha256"]
        self.state_sha256: str | None = summary["state_sha256"]
        self.storm_onset_ms: float | None = summary["storm_onset_ms"]
        self.seconds: float = summary["seconds"]
        self._number = number
        self._arrays = arrays
        self._size = size
        self._steps = record["steps"]

    def __repr__(self) -> str:
        storm = "" if self.storm_onset_ms is None else f", storm from {self.storm_onset_ms:g} ms"
        return f"<Trial {self._number}: {self.n_spikes:,} spikes{storm}>"

    @property
    def step(self) -> Ints:
        """The step of each spike. Spikes are in order of step, then of neuron."""
        return self._arrays.spikes(self._number)[0].copy()

    @property
    def neuron_idx(self) -> Ints:
        """The neuron of each spike, as a position in `Result.ids`."""
        return self._arrays.spikes(self._number)[1].copy()

    @property
    def counts(self) -> Ints:
        """The spikes of each neuron."""
        neurons = self._arrays.spikes(self._number)[1]
        return np.bincount(neurons[neurons >= 0], minlength=self._size).astype(np.int32)

    @property
    def v(self) -> Floats | None:
        """Each neuron's final voltage in mV, if the run kept its state."""
        state = self._arrays.state(self._number)
        return state[0].copy() if state else None

    @property
    def g(self) -> Floats | None:
        """Each neuron's final synaptic drive in mV, if the run kept its state."""
        state = self._arrays.state(self._number)
        return state[1].copy() if state else None

    @property
    def voltage(self) -> Floats | None:
        """mV after each step, with a column for each recorded neuron, if any, in order of ID."""
        values = self._arrays.voltage(self._number)
        return values.reshape(self._steps, -1).copy() if len(values) else None


class Result:
    """Spikes and rates of a run. Get one from `drosim.run` or `drosim.read_result`."""

    def __init__(self, record: dict[str, Any], neurons: pa.Table, arrays: TrialArrays) -> None:
        self._record = record
        self._neurons = neurons
        self._arrays = arrays
        self._ids: Longs = to_numpy(neurons["id"])
        self._dt: float = record["experiment"]["model"]["dt"]
        self.trials = tuple(
            Trial(number, record, arrays, len(neurons)) for number in range(len(record["trials"]))
        )

    def __repr__(self) -> str:
        remarks = [", synthetic"] * self.synthetic + [", stormed"] * self.stormed
        return (
            f"<Result on {self._record['connectome']['name']}{''.join(remarks)}: "
            f"{len(self.trials)} × {self._record['experiment']['duration']}, "
            f"{sum(trial.n_spikes for trial in self.trials):,} spikes>"
        )

    @property
    def record(self) -> dict[str, Any]:
        """The content of `run.json`: the experiment, the digests, the warnings and the rest."""
        return copy.deepcopy(self._record)

    @property
    def synthetic(self) -> bool:
        return bool(self._record["connectome"]["synthetic"])

    @property
    def stormed(self) -> bool:
        """Whether any trial did."""
        return any(trial.storm_onset_ms is not None for trial in self.trials)

    @property
    def ids(self) -> Longs:
        """Every neuron's ID, ascending."""
        return self._ids.copy()

    @property
    def spikes(self) -> "pd.DataFrame":
        """A row for each spike: `trial`, `time` in seconds, and `id`."""
        parts = [self._arrays.spikes(number) for number in range(len(self.trials))]
        step, neuron = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        return self._frame(
            trial=np.repeat(np.arange(len(parts), dtype=np.int32), [len(p[0]) for p in parts]),
            time=seconds_at(step, self._dt),
            id=self._ids[neuron],
        )

    @property
    def voltage(self) -> "pd.DataFrame":
        """A row for each recorded neuron and step: `trial`, `time` in seconds, `id`, `v` in mV."""
        ids = np.array(self._record["experiment"]["record"].get("voltage", []), np.int64)
        if not len(ids):
            raise InputError('This run recorded no voltage. Ask with record={"voltage": SELECTOR}.')
        shape = (len(self.trials), self._record["steps"], len(ids))
        trial, step, column = (axis.ravel() for axis in np.indices(shape, np.int32))
        v = np.concatenate([self._arrays.voltage(number) for number in range(len(self.trials))])
        return self._frame(trial=trial, time=seconds_at(step, self._dt), id=ids[column], v=v)

    @property
    def plot(self) -> RunPlots:
        """`raster`, `rates`, `types`, `voltage` and `soma`, on Matplotlib axes."""
        return RunPlots(self)

    def rates(
        self,
        neurons: Selection = "all",
        *,
        by: str | Sequence[str] = "id",
        start: str | None = None,
        stop: str | None = None,
    ) -> "pd.DataFrame":
        """Rates in Hz from `start` to before `stop`, highest first, indexed by the `by` columns.

        `rate` is the mean over a group's neurons, silent ones included, and over trials. `rate_sd`
        is its sample standard deviation over trials. `driven` and `silenced` count the group's
        neurons that were so; a silenced neuron still fires, and only its output is cut.

        >>> result.rates(by="type", start="200ms")
        """
        first, end = stretch_of_run(start, stop, self._record["steps"], self._dt, "rates")
        chosen = select_indices(self._selecting, neurons)
        keys = [column_named(self._neurons, name) for name in ([by] if isinstance(by, str) else by)]
        if not keys:
            raise InputError("by = [] names no column. Name one, such as type.")
        labels = to_frame(self._neurons.select(keys).take(chosen), self.synthetic)
        grouped = labels.groupby(keys, dropna=False, observed=True)
        group, frame = grouped.ngroup().to_numpy(), grouped.size().to_frame("n_neurons")

        def total(values: NDArray[Any]) -> Longs:
            return np.bincount(group, values[chosen], len(frame)).astype(np.int64)

        tally = Tally(len(frame))
        for number in range(len(self.trials)):
            tally.add(total(self._counts(number, first, end)))
        neuron_seconds = frame["n_neurons"].to_numpy() * ((end - first) * self._dt / 1000)
        frame["rate"], frame["rate_sd"] = tally.rates(neuron_seconds)
        frame["driven"] = total(self._named_in("drive"))
        frame["silenced"] = total(self._named_in("silence"))
        frame = frame.sort_values("rate", ascending=False, kind="stable")
        frame.attrs.update(synthetic=self.synthetic, stormed=self.stormed)
        return frame

    @functools.cached_property
    def _selecting(self) -> Selecting:
        fly = self._record["connectome"]
        return Selecting(fly["name"], self._ids, self._neurons, fly["groups"])

    @functools.cached_property
    def _responses(self) -> list[dict[str, Any]]:
        spans = stimulus_spans(self._record["experiment"])
        return responses(
            self._neurons,
            self._named_in("drive"),
            self._named_in("silence"),
            map(self._arrays.spikes, range(len(self.trials))),
            self._record,
            to_steps(spans[0][0] if spans else 0, self._dt),
        )

    def _named_in(self, section: str) -> Mask:
        ids = [n for entry in self._record["experiment"][section] for n in entry["neurons"]]
        return np.isin(self._ids, np.array(ids, np.int64))

    def _counts(self, trial: int, first: int, stop: int) -> Longs:
        step, neuron = self._arrays.spikes(trial)
        within = slice(*np.searchsorted(step, [first, stop]))
        return np.bincount(neuron[within], minlength=len(self._ids))

    def _frame(self, **columns: NDArray[Any]) -> "pd.DataFrame":
        table = pa.table({name: to_arrow(values) for name, values in columns.items()})
        return to_frame(table, self.synthetic)


def read_result(folder: str | os.PathLike[str]) -> Result:
    """Open a result folder. It needs no connectome, and reads each trial when that is used."""
    folder = Path(folder).expanduser()
    record = read_record(folder)
    if changed := changed_files(folder, record):
        raise DamagedResultError(folder, f"{', '.join(changed)} is missing or has changed")
    return result_in(folder, record, read_neurons(folder))


def opened_result(result: Result | str | os.PathLike[str]) -> Result:
    if not isinstance(result, Result | str | os.PathLike):
        raise InputError(f"{shown(result)} is not a Result, or the folder of one.")
    return result if isinstance(result, Result) else read_result(result)


def result_in(folder: Path, record: dict[str, Any], neurons: pa.Table) -> Result:
    ids = to_numpy(neurons["id"])
    return Result(record, neurons, ArraysInFolder(folder, record, ids))
