"""A finished run, as users handle it."""

import copy
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import (
    NOBODY,
    Floats,
    Ints,
    Longs,
    seconds_at,
    to_arrow,
    to_numpy,
)
from drosim.base.errors import InputError, shown, warn
from drosim.base.folders import RECORD, check_folder
from drosim.base.keywords import explaining_keywords
from drosim.base.notebooks import SHOWN_ROWS, notebook_html
from drosim.base.units import ends_of
from drosim.connectome.connectome import Selection, to_frame
from drosim.connectome.grouping import By, columns_named
from drosim.connectome.groups import Groups, NamedCells
from drosim.connectome.neuropils import with_neuropils
from drosim.experiment.stored import describe_experiment
from drosim.inputs.fields import Keys
from drosim.models.stimulus import Released
from drosim.plots.runs import RunPlots
from drosim.results.calcium import dff_table
from drosim.results.folder_reader import (
    read_neurons,
    read_record,
)
from drosim.results.indicators import indicator_of
from drosim.results.learning import NOTHING_PLASTIC
from drosim.results.measures.rate import Rate
from drosim.results.measures.registry import chosen_measure
from drosim.results.neuroglancer import neuroglancer_link
from drosim.results.rates import Tally
from drosim.results.readouts import Span, named_readouts
from drosim.results.records import RunRecord
from drosim.results.run_data import RunData
from drosim.results.storm_warnings import storm_label
from drosim.results.storms import has_stormed
from drosim.results.time_courses import USUAL_BIN, Rows, latency_table, psth_table, spike_array

if TYPE_CHECKING:
    import pandas as pd


class Trial:
    """One trial of a `Result`. Each use of an array gives a new copy, which is yours to change.

    Attributes:
        n_spikes: How many it has.
        spikes_sha256: A digest of them, which is the same on every machine.
        state_sha256: A digest of the final state, if the run kept it.
        storm_onset_ms: When its rates first made it a storm, or None.
        self_sustained: Whether its activity would go on without input; None if that was not tested.
        stormed: Whether either of those two holds.
        seconds: The wall time that it took.

    Examples:
        >>> trial = drosim.run("standin", "sugar-100hz").trials[0]
        >>> len(trial.step) == trial.n_spikes
        True
    """

    def __init__(self, run: RunData, number: int) -> None:
        summary = run.trials[number]
        self.n_spikes: int = summary["n_spikes"]
        self.spikes_sha256: str = summary["spikes_sha256"]
        self.state_sha256: str | None = summary["state_sha256"]
        self.storm_onset_ms: float | None = summary["storm_onset_ms"]
        self.self_sustained: bool | None = summary["self_sustained"]
        self.stormed = has_stormed(summary)
        self.seconds: float = summary["seconds"]
        self._run = run
        self._number = number

    def __repr__(self) -> str:
        storm = f", storm {storm_label(self._run.trials[self._number])}" if self.stormed else ""
        return f"<Trial {self._number}: {self.n_spikes:,} spikes{storm}>"

    @property
    def step(self) -> Ints:
        """The step of each spike. Spikes are in order of step, then of neuron."""
        return self._joined(0)

    @property
    def neuron_idx(self) -> Ints:
        """The neuron of each spike, as a position in `Result.ids`."""
        return self._joined(1)

    @property
    def counts(self) -> Ints:
        """The spikes of each neuron."""
        return self._run.counts([self._number]).astype(np.int32)

    @property
    def v(self) -> Floats | None:
        """Each neuron's final voltage in mV, if the run kept its state."""
        return self._final("v")

    @property
    def g(self) -> Floats | None:
        """Each neuron's final synaptic drive in mV, if the run kept its state."""
        return self._final("g")

    @property
    def state(self) -> dict[str, Floats]:
        """Every final array by name, if the run kept its state. Model 2 adds `h`, `z` and `p`."""
        return {
            name: values.copy() for name, values in self._run.arrays.state(self._number).items()
        }

    @property
    def factors(self) -> Floats | None:
        """The final factor of each plastic edge, if any, by sender and then target."""
        if not self._run.protocol.learns:
            return None
        return to_numpy(self._run.arrays.learning(self._number, self._run.steps)["factor"]).copy()

    @property
    def voltage(self) -> Floats | None:
        """mV after each step, with a column for each recorded neuron, if any, in order of ID."""
        values = np.concatenate([np.empty(0, np.float32), *self._run.arrays.voltage(self._number)])
        return values.reshape(self._run.steps, -1) if len(values) else None

    @property
    def release(self) -> Ints:
        """What graded cells released: rows of step, neuron, and amount in 256ths of a spike."""
        return np.column_stack(
            Released.joined(self._run.arrays.released(self._number, 0, self._run.steps))
        )

    def _final(self, column: str) -> Floats | None:
        state = self._run.arrays.state(self._number)
        return state[column].copy() if state else None

    def _joined(self, which: int) -> Ints:
        return np.concatenate([NOBODY, *(b[which] for b in self._run.spike_blocks(self._number))])


class Result:
    """The spikes and rates of a run. Get one from `run` or `read_result`.

    Its arrays and frames are new copies on each use, and yours to change. A frame's
    `attrs["synthetic"]` says whether it came from the stand-in.

    Attributes:
        trials: A `Trial` for each.

    Examples:
        >>> result = drosim.run("standin", "sugar-100hz", duration="200ms")
        >>> list(result.spikes)
        ['trial', 'time', 'id']
    """

    def __init__(self, run: RunData) -> None:
        self._run = run
        self.trials = tuple(Trial(run, number) for number in range(len(run.trials)))

    def __repr__(self) -> str:
        remarks = ([", synthetic"] if self.synthetic else []) + (
            [", stormed"] if self.stormed else []
        )
        return (
            f"<Result on {self._run.record['connectome']['name']}{''.join(remarks)}: "
            f"{len(self.trials)} × {self._run.record['experiment']['duration']}, "
            f"{sum(trial.n_spikes for trial in self.trials):,} spikes>"
        )

    def _repr_html_(self) -> str:
        rows = [row for row in self._run.responses.rows if not row["stimulated"]][:SHOWN_ROWS]
        keys = ("type", "side", "change", "rate", "rate_sd", "latency", "n_active", "n_neurons")
        sentences = [describe_experiment(self._run.experiment), *self._run.record["warnings"]]
        shown_rows = [{**row, "type": self._run.shown(row["type"])} for row in rows]
        return notebook_html(self, sentences, [{k: row[k] for k in keys} for row in shown_rows])

    @property
    def record(self) -> RunRecord:
        """The content of `run.json`: the experiment, the digests, the warnings and the rest."""
        return copy.deepcopy(self._run.record)

    @property
    def synthetic(self) -> bool:
        """Whether its connectome is generated, and so says nothing about a fly."""
        return self._run.synthetic

    @property
    def stormed(self) -> bool:
        """Whether any trial did, by its rates or by going on without input."""
        return self._run.stormed

    @property
    def ids(self) -> Longs:
        """Every neuron's ID, ascending."""
        return self._run.ids.copy()

    @property
    def spikes(self) -> "pd.DataFrame":
        """A row for each spike: `trial`, `time` in seconds, and `id`."""
        parts = [np.empty((3, 0), np.int32)]
        for number in range(len(self.trials)):
            parts += (
                np.array([np.full_like(s, number), s, n]) for s, n in self._run.spike_blocks(number)
            )
        numbers, step, neuron = np.hstack(parts)
        return self._frame(
            trial=numbers,
            time=seconds_at(step, self._run.dt),
            id=self._run.ids[neuron],
        )

    @property
    def voltage(self) -> "pd.DataFrame":
        """A row for each recorded neuron and step: `trial`, `time` in seconds, `id`, `v` in mV."""
        ids = np.array(self._run.protocol.require_traced_ids(), np.int64)
        shape = (len(self.trials), self._run.steps, len(ids))
        trial, step, column = (axis.ravel() for axis in np.indices(shape, np.int32))
        v = np.concatenate(
            [v for n in range(len(self.trials)) for v in self._run.arrays.voltage(n)]
        )
        return self._frame(trial=trial, time=seconds_at(step, self._run.dt), id=ids[column], v=v)

    @property
    def trajectory(self) -> "pd.DataFrame":
        """Where the body was every 10 ms: `trial`, `time` (s), `x`, `y` (mm) and `heading` (°)."""
        table = self._run.trajectory
        return to_frame(
            table.drop_columns([n for n in ("posture",) if n in table.column_names]), self.synthetic
        )

    @property
    def learned(self) -> "pd.DataFrame":
        """A row for each trial and plastic edge: `trial`, `pre`, `post`, `synapses`, final
        `factor`.
        """
        return self._learning(self._run.steps).drop(columns="time")

    @property
    def learning(self) -> "pd.DataFrame":
        """The same with `time` in seconds, as often as `learning` under [record] has asked."""
        return self._learning(0)

    def _learning(self, first: int) -> "pd.DataFrame":
        if not self._run.protocol.learns:
            raise InputError(NOTHING_PLASTIC)
        parts = [self._run.arrays.learning(trial, first) for trial in range(len(self.trials))]
        return to_frame(pa.concat_tables(parts).drop(["step"]), self.synthetic)

    @property
    def plot(self) -> RunPlots:
        """Its plots: `raster`, `rates`, `types`, `voltage` and `soma`.

        A run with a body also has `paths`, `heading` and `decoder`. Each draws on `ax`, or on a new
        figure, and returns the axes.
        """
        return RunPlots(self._run)

    @explaining_keywords()
    def rates(
        self,
        neurons: Selection = "all",
        *,
        by: str | Sequence[str] = "id",
        start: str | None = None,
        stop: str | None = None,
        each_trial: bool = False,
    ) -> "pd.DataFrame":
        """Count spikes, or a graded cell's release, as rates.

        Args:
            neurons: A selector, or a list of IDs.
            by: The columns that group the neurons, such as "type", "type,side" or "id".
            start: The time from which to measure, with its unit, as in "200ms". By default 0.
            stop: The time before which to measure. By default the end.
            each_trial: Give a row for each trial, in place of their mean.

        Returns:
            A row for each group, the highest first. `rate` is in Hz, as a mean over trials and over
            the group's `n_neurons`, silent ones included. `rate_sd` is its sample standard
            deviation over trials. `driven` and `silenced` count the neurons that were so; a
            silenced one still fires. A brain at rest also has its `baseline`, and the `change`.

        Examples:
            >>> result = drosim.run("standin", "sugar-100hz", trials=3)
            >>> result.rates("sugar", by="type", start="200ms")["rate"].round(-1).tolist()
            [100.0, 100.0]
        """
        first, end = self._run.stretch(start, stop, "rates")
        chosen = self._run.read_out(neurons)
        keys = columns_named(self._run.neurons, by if isinstance(by, str) else list(by))
        labels = to_frame(
            with_neuropils(self._run.neurons, keys).select(keys).take(chosen), self.synthetic
        )
        grouped = labels.groupby(keys, dropna=False, observed=True)
        group = grouped.ngroup().to_numpy()
        frame = grouped.size().to_frame("n_neurons")

        def total(values: NDArray[Any]) -> Longs:
            return np.bincount(group, values[chosen], len(frame)).astype(np.int64)

        groups = Groups.by_code(chosen, group.astype(np.int64), [""] * len(frame))
        divisors = Rate().divisors(groups.sizes, (end - first) * self._run.dt / 1000)
        if each_trial:
            values = len(frame) * len(self.trials)
            limits.refuse_above(limits.BINNED_VALUES, values, "groups × trials", "rates")
        tally = Tally(len(frame))
        by_trial = []
        for trial in self._run.views():
            counts = Rate().of_groups(trial, groups, (first, end))
            tally.add_all(counts)
            if each_trial:
                by_trial.append(counts / divisors)
        frame["rate"], frame["rate_sd"] = tally.rates(divisors)
        if self._run.responses.is_at_rest:
            baseline = np.bincount(group, self._run.responses.before.hz[chosen], len(frame))
            frame["baseline"] = baseline / groups.sizes
            frame["change"] = frame["rate"] - frame["baseline"]
        frame["driven"] = total(self._run.protocol.driven)
        frame["silenced"] = total(self._run.protocol.silenced)
        if self._run.protocol.graded.any():
            frame["graded"] = total(self._run.protocol.graded)
        order = np.argsort(-frame["rate"].to_numpy(), kind="stable")
        frame = frame.iloc[np.repeat(order, len(self.trials) if each_trial else 1)].copy()
        if each_trial:
            frame["rate"] = np.array(by_trial).T[order].ravel()
            frame["trial"] = np.tile(np.arange(len(self.trials)), len(order))
            if "change" in frame:
                frame["change"] = frame["rate"] - frame["baseline"]
            frame = frame.drop(columns="rate_sd").set_index("trial", append=True)
        frame.attrs.update(synthetic=self.synthetic, stormed=self.stormed)
        return frame

    @explaining_keywords()
    def measure(
        self,
        readout: NamedCells,
        *,
        measure: str | None = None,
        indicator: str | Keys | None = None,
        start: str | None = None,
        stop: str | None = None,
    ) -> "pd.DataFrame":
        """Measure read-outs in each trial, just as a sweep or a screen does.

        Args:
            readout: What to measure: a selector or a behaviour such as "body.turning"; a list of
                those; or a dict of them, or of lists of IDs, by name.
            measure: What is measured in the cells, as in `sweep`. By default their rate.
            indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`.
            start: The time from which to measure, with its unit, as in "200ms". By default 0, or
                for a latency the stimulus's onset.
            stop: The time before which to measure. By default the end.

        Returns:
            A row for each `readout` and `trial`, with its `value` and `unit`.

        Examples:
            >>> result = drosim.run("standin", "sugar-100hz", trials=2)
            >>> result.measure("sugar", measure="share")["value"].tolist()
            [1.0, 1.0]
        """
        usual = "change" if self._run.responses.is_at_rest else "rate"
        chosen = chosen_measure(measure, indicator, usual)
        readouts = named_readouts(self._run.selecting, readout, chosen)
        for remark in readouts.remarks:
            warn(remark)
        trials = len(self.trials)
        limits.refuse_above(
            limits.BINNED_VALUES, len(readouts) * trials, "read-outs × trials", "measure"
        )
        measuring = self._run.measuring(readouts, Span(start, stop), "measure")
        values = (
            np.array([measuring.raw(trial) for trial in self._run.views()]) / measuring.divisors
        )
        columns = {
            "readout": np.repeat(readouts.names, trials),
            "trial": np.tile(np.arange(trials), len(readouts)),
            "value": values.T.ravel(),
            "unit": np.repeat([each.unit for each in readouts.measures], trials),
        }
        return to_frame(pa.table(columns), self.synthetic)

    @explaining_keywords()
    def psth(
        self,
        neurons: Selection | None = None,
        *,
        by: By = "type",
        bin: str = USUAL_BIN,
        start: str | None = None,
        stop: str | None = None,
    ) -> "pd.DataFrame":
        """Count spikes in bins of time.

        Args:
            neurons: A selector, or a list of IDs. By default, the groups in which any neuron fired.
            by: The columns that group the neurons, such as "type", "type,side" or "id".
            bin: The width of a bin, with its unit, as in "10ms".
            start: The time from which to measure, with its unit, as in "200ms". By default 0.
            stop: The time before which to measure. By default the end.

        Returns:
            A row for each group and bin: its `time` in seconds, and the mean `rate` and its
            `rate_sem` over trials, in Hz.

        Examples:
            >>> result = drosim.run("standin", "sugar-100hz", trials=3)
            >>> result.psth("LB3b", bin="250ms")["time"].tolist()
            [0.0, 0.25, 0.5, 0.75]
        """
        rows = Rows.of(self._run, neurons, by)
        stretch = self._run.stretch(start, stop, "psth")
        return to_frame(psth_table(self._run, rows, bin, stretch), self.synthetic)

    @explaining_keywords()
    def latencies(
        self,
        neurons: Selection | None = None,
        *,
        by: By = "type",
        start: str | None = None,
        stop: str | None = None,
    ) -> "pd.DataFrame":
        """Find how long each group takes to fire.

        Args:
            neurons: A selector, or a list of IDs. By default, the groups in which any neuron fired.
            by: The columns that group the neurons, such as "type", "type,side" or "id".
            start: The time to count from, with its unit. By default, when the stimulus starts.
            stop: The time before which to measure. By default the end.

        Returns:
            A row for each group. `latency` is the ms to its first spike, as a median over the
            `share` of the trials in which it fired.

        Examples:
            >>> result = drosim.run("standin", "sugar-100hz", trials=3)
            >>> bool(result.latencies("LB3b")["latency"].iloc[0] < 5)
            True
        """
        first, end = self._run.stretch(start, stop, "latencies")
        zero, event = (
            self._run.protocol.timeline.onset if start is None else (first, "as was asked")
        )
        table = latency_table(self._run, Rows.of(self._run, neurons, by), (min(zero, end), end))
        frame = to_frame(table, self.synthetic)
        frame["zero"] = zero_ms = round(zero * self._run.dt, 9)
        frame.attrs["zero"] = f"{zero_ms:g} ms, {event}"
        return frame

    @explaining_keywords()
    def dff(
        self,
        neurons: Selection | None = None,
        *,
        indicator: str | Keys,
        saturation: float | None = None,
        baseline: str | tuple[str, str] | None = None,
        by: By = "type",
        bin: str = USUAL_BIN,
        start: str | None = None,
        stop: str | None = None,
    ) -> "pd.DataFrame":
        """Predict what a calcium indicator would show.

        Args:
            neurons: A selector, or a list of IDs. By default, the groups in which any neuron fired.
            indicator: A name such as "jGCaMP8m"; or a dict of one spike's `peak` ΔF/F,
                `time_to_peak` and `half_decay`, and the `saturation`. Those that it leaves out are
                of its `name`, by default GCaMP6f.
            saturation: The ΔF/F that a cell cannot pass. By default there is none.
            baseline: The stretch that gives F₀, as in "1s:2s". By default, the time before the
                first stimulus.
            by: The columns that group the neurons, such as "type", "type,side" or "id".
            bin: The width of a bin, with its unit, as in "10ms".
            start: The time from which to measure, with its unit, as in "200ms". By default 0.
            stop: The time before which to measure. By default the end.

        Returns:
            A row for each group and bin: the mean `dff` at the bin's end, and its `dff_sem` over
            trials.

        Examples:
            >>> result = drosim.run("standin", "sugar-100hz")
            >>> bool(result.dff("sugar", indicator="jGCaMP8m", saturation=5)["dff"].max() < 5)
            True
        """
        answer = indicator_of(indicator)
        if saturation is not None:
            answer = indicator_of({**asdict(answer), "saturation": saturation})
        stretch = self._run.stretch(start, stop, "dff")
        before = self._run.stretch(*ends_of(baseline, "baseline"), "baseline") if baseline else None
        table = dff_table(self._run, Rows.of(self._run, neurons, by), answer, before, bin, stretch)
        return to_frame(table, self.synthetic)

    @explaining_keywords()
    def to_xarray(
        self,
        neurons: Selection | None = None,
        *,
        bin: str = USUAL_BIN,
        start: str | None = None,
        stop: str | None = None,
    ) -> Any:
        """Give binned spike counts as a labelled array. It needs the `arrays` extra.

        Args:
            neurons: A selector, or a list of IDs. By default, those that fired.
            bin: The width of a bin, with its unit, as in "10ms".
            start: The time from which to measure, with its unit, as in "200ms". By default 0.
            stop: The time before which to measure. By default the end.

        Returns:
            A `DataArray` of trial × neuron × time, with each neuron's `type` and `side`, and each
            bin's `width` in seconds.

        Examples:
            >>> spikes = drosim.run("standin", "sugar-100hz").to_xarray("sugar", bin="20ms")
            >>> (spikes / spikes.width).mean("trial").groupby("type").mean().shape
            (2, 50)
        """
        return spike_array(self._run, neurons, bin, self._run.stretch(start, stop, "to_xarray"))

    @explaining_keywords()
    def neuroglancer(
        self, neurons: Selection | None = None, *, top: int = 100, source: str | None = None
    ) -> str:
        """Make a link that shows the most active cells in three dimensions, coloured by rate.

        Args:
            neurons: A selector, or a list of IDs. By default, those that responded.
            top: How many cells to show.
            source: The address of their shapes, for a dataset whose own drosim does not know.

        Returns:
            The link.

        Examples:
            >>> drosim.run("flywire", "sugar-100hz").neuroglancer(top=20).startswith("https://")
            True
        """
        return neuroglancer_link(self._run, neurons, top, source)

    def _frame(self, **columns: NDArray[Any]) -> "pd.DataFrame":
        table = pa.table({name: to_arrow(values) for name, values in columns.items()})
        return to_frame(table, self.synthetic)


def read_result(folder: str | os.PathLike[str]) -> Result:
    """Open a result folder. It needs no connectome, and reads spikes only as they are used.

    Args:
        folder: What `out` was in `run`.

    Returns:
        The result.

    Examples:
        >>> _ = drosim.run("standin", "sugar-100hz", trials=2, out="runs/sugar")
        >>> len(drosim.read_result("runs/sugar").trials)
        2
    """
    folder = Path(folder).expanduser()
    record = read_record(folder)
    check_folder(folder, record, RECORD)
    return Result(RunData.in_folder(folder, record, read_neurons(folder)))


def run_data(result: Result | str | os.PathLike[str]) -> RunData:
    """Returns what lies behind a result, or in its folder."""
    if not isinstance(result, Result | str | os.PathLike):
        raise InputError(f"{shown(result)} is not a Result, or the folder of one.")
    return (result if isinstance(result, Result) else read_result(result))._run
