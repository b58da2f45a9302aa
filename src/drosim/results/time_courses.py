"""A run's spikes in bins of time: arrays, PSTHs and latencies."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base import limits
from drosim.base.arrays import Doubles, Longs, seconds_at
from drosim.base.errors import InputError, warn
from drosim.base.extras import require
from drosim.base.units import parse_time, step_at
from drosim.connectome.connectome import Selection
from drosim.connectome.grouping import By, Grouping, beside
from drosim.connectome.groups import Groups
from drosim.results.measures.latency import Latency
from drosim.results.run_data import RunData
from drosim.results.timeline import Window

USUAL_BIN = "10ms"
_LABELS = ("type", "side", "superclass", "class")


@dataclass(frozen=True)
class Rows:
    """Groups of some neurons. The others are all in one more, after them."""

    of_neuron: Longs
    sizes: Longs
    labels: pa.Table
    names: list[str]
    graded: Longs | None = None  # how many of each are, in a run that has any

    @classmethod
    def of(cls, run: RunData, neurons: Selection | None, by: By) -> "Rows":
        """Returns the groups of these neurons. Without `neurons`, the groups in which any fired."""
        grouping = Grouping(run.neurons, by)
        if neurons is None:
            cells = np.flatnonzero((grouping.totals(run.activity.fired) > 0)[grouping.group])
        else:
            cells = run.read_out(neurons).astype(np.int64)
        groups, row, sizes = np.unique(
            grouping.group[cells], return_inverse=True, return_counts=True
        )
        of_neuron = np.full(len(run.ids), len(groups))
        of_neuron[cells] = row
        graded = (
            np.bincount(row[run.protocol.graded[cells]], minlength=len(sizes))
            if run.protocol.graded.any()
            else None
        )
        return cls(of_neuron, sizes, grouping.labels(groups), grouping.names(groups), graded)

    def counts_of_cells(self, row: Longs | slice = slice(None)) -> dict[str, Longs]:
        graded = {} if self.graded is None else {"graded": self.graded[row]}
        return {"n_neurons": self.sizes[row], **graded}

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def groups(self) -> Groups:
        cells = np.flatnonzero(self.of_neuron < len(self))
        return Groups.by_code(cells, self.of_neuron[cells], self.names)

    def counts(self, run: RunData, trial: int, edges: Longs) -> Doubles:
        """Counts a trial's spikes by row and bin."""
        return run.activity.binned_counts([trial], edges, self.of_neuron, len(self) + 1)[:, :-1].T

    def over_time(self, seconds: Doubles, **columns: Doubles) -> pa.Table:
        """Returns a table of columns that are by row and time."""
        row = np.repeat(np.arange(len(self)), len(seconds))
        flat = {name: values.ravel() for name, values in columns.items()}
        timed = {"time": np.tile(seconds, len(self)), **flat, **self.counts_of_cells(row)}
        return beside(self.labels.take(row), timed)


def bin_edges(run: RunData, width: str, stretch: tuple[int, int], rows: int, place: str) -> Longs:
    """Returns the bins' edges, in steps. The last bin may be shorter."""
    if (steps := step_at(parse_time(width, f"{place}: bin"), run.dt, f"{place}: bin", warn)) < 1:
        raise InputError(f"{place}: bin = {width!r} is shorter than one step, of {run.dt:g} ms.")
    values = max(1, rows) * -(-(stretch[1] - stretch[0]) // steps)
    if values > limits.BINNED_VALUES:
        raise InputError(
            f"{place}: {values:,} values is more than drosim's limit of {limits.BINNED_VALUES:,}. "
            "Choose fewer neurons, a wider bin or a shorter stretch."
        )
    return np.append(np.arange(*stretch, steps), stretch[1])


def mean_and_error(trials: Iterable[Any]) -> tuple[Doubles, Doubles]:
    """Returns the mean and its standard error, which is NaN after one trial."""
    count = 0
    mean = np.zeros(())
    scatter = np.zeros(())
    for count, values in enumerate(trials, 1):
        step = values - mean
        mean = mean + step / count
        scatter = scatter + step * (values - mean)
    return mean, np.sqrt(scatter / (count * (count - 1) or np.nan))


def rates_over_time(run: RunData, rows: Rows, edges: Longs) -> tuple[Doubles, Doubles]:
    """Returns mean Hz per neuron by row and bin, and its standard error over trials."""
    neuron_seconds = np.outer(rows.sizes, seconds_at(np.diff(edges), run.dt))
    mean, error = mean_and_error(rows.counts(run, n, edges) for n in range(len(run.trials)))
    return mean / neuron_seconds, error / neuron_seconds


def psth_table(run: RunData, rows: Rows, width: str, stretch: tuple[int, int]) -> pa.Table:
    edges = bin_edges(run, width, stretch, len(rows), "psth")
    rate, error = rates_over_time(run, rows, edges)
    return rows.over_time(seconds_at(edges[:-1], run.dt), rate=rate, rate_sem=error)


def latency_table(run: RunData, rows: Rows, window: Window) -> pa.Table:
    """Returns a row for each group, the earliest first."""
    limits.refuse_above(
        limits.BINNED_VALUES, len(rows) * len(run.trials), "groups × trials", "latencies"
    )
    groups = rows.groups
    ms = np.empty((len(rows), len(run.trials)))
    if len(rows):
        ms = np.column_stack([Latency().of_groups(trial, groups, window) for trial in run.views()])
    counts = (~np.isnan(ms)).sum(axis=1)
    mean = np.nansum(ms, axis=1) / np.maximum(counts, 1)
    scatter = np.nansum((ms - mean[:, np.newaxis]) ** 2, axis=1)
    columns = {
        "latency": Latency().typical(ms).round(9),
        "latency_sd": np.sqrt(scatter / np.where(counts > 1, counts - 1, np.nan)),
        "share": counts / len(run.trials),
        **rows.counts_of_cells(),
    }
    return beside(rows.labels, columns).take(np.argsort(columns["latency"], kind="stable"))


def spike_array(
    run: RunData, neurons: Selection | None, width: str, stretch: tuple[int, int]
) -> Any:
    require("xarray", "arrays", "A labelled array")
    import xarray

    rows = Rows.of(run, neurons, ["id", *_LABELS])
    trials = len(run.trials)
    edges = bin_edges(run, width, stretch, trials * len(rows), "to_xarray")
    is_graded = run.protocol.graded[
        rows.of_neuron < len(rows)
    ]  # its release is a fraction of a spike
    counts = np.empty((trials, len(rows), len(edges) - 1), "f8" if is_graded.any() else "i4")
    for trial in range(trials):
        counts[trial] = rows.counts(run, trial, edges)
    texts = {name: np.array(rows.labels[name].fill_null("").to_pylist(), str) for name in _LABELS}
    fly = run.record["connectome"]
    return xarray.DataArray(
        counts,
        name="spikes",
        dims=("trial", "neuron", "time"),
        coords={
            "trial": np.arange(trials),
            "neuron": (ids := run.ids[rows.of_neuron < len(rows)]),
            "id_text": ("neuron", ids.astype(str)),  # R rounds a long ID
            "time": ("time", seconds_at(edges[:-1], run.dt), {"units": "s"}),
            "width": ("time", seconds_at(np.diff(edges), run.dt), {"units": "s"}),
            **{name: ("neuron", values) for name, values in texts.items()},
            **({"graded": ("neuron", is_graded)} if is_graded.any() else {}),
        },
        # NetCDF has no true and false.
        attrs={"connectome": fly["name"], "synthetic": +run.synthetic, "stormed": +run.stormed},
    )
