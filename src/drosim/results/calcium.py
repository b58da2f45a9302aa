"""The ΔF/F that a calcium indicator would show, over time."""

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, Longs, seconds_at
from drosim.base.errors import warn
from drosim.inputs.fields import Fields
from drosim.results.indicators import Indicator, relative
from drosim.results.run_data import RunData
from drosim.results.time_courses import Rows, bin_edges, mean_and_error

_LINEAR_UP_TO = 3  # ΔF/F


def dff_table(
    run: RunData,
    rows: Rows,
    indicator: Indicator,
    saturation: float | None,
    width: str,
    stretch: tuple[int, int],
) -> pa.Table:
    """Returns ΔF/F at the end of each bin. Spikes from before the stretch count too."""
    from scipy.sparse import csr_array

    if saturation is not None:
        asked = Fields({"saturation": saturation}, "dff", ["saturation"])
        if not asked.amount("saturation", None):
            raise asked.fault("saturation", "is the largest ΔF/F, and must be above 0.")
    is_active = run.activity.fired | (run.responses.before.hz > 0)
    cells = np.flatnonzero((rows.of_neuron < len(rows)) & is_active)
    edges = bin_edges(run, width, stretch, max(len(cells), len(rows)), "dff")
    row = rows.of_neuron[cells]
    means = csr_array((1 / rows.sizes[row], (row, np.arange(len(cells)))), (len(rows), len(cells)))
    amplitude, *taus = indicator.exponentials()

    def saturated(dff: Doubles) -> Doubles:
        return dff / (1 + np.abs(dff) / saturation) if saturation else dff

    def of_trial(trial: int) -> Doubles:
        per_ms = run.trial(trial).baseline.hz[cells, np.newaxis] / 1000
        decay, rise = (
            _filtered(run, trial, cells, edges[1:], tau)
            + per_ms * tau * np.exp(-edges[1:] * run.dt / tau)  # from before the trial
            for tau in taus
        )
        steady = per_ms * amplitude * (taus[0] - taus[1])
        shown: Doubles = means @ relative(saturated(amplitude * (decay - rise)), saturated(steady))
        return shown

    mean, error = mean_and_error(map(of_trial, range(len(run.trials))))
    if not saturation and mean.max(initial=0) > _LINEAR_UP_TO:
        warn(
            f"ΔF/F reaches {mean.max():.3g} as a plain sum over spikes, and a real indicator "
            "saturates. Give its largest ΔF/F as saturation."
        )
    return rows.over_time(seconds_at(edges[1:], run.dt), dff=mean, dff_sem=error)


def _filtered(run: RunData, trial: int, cells: Longs, ends: Longs, tau: float) -> Doubles:
    """Returns, by cell and end, the sum of exp(−age/tau) over the cell's earlier spikes."""
    column = np.full(len(run.ids), len(cells))
    sums = np.zeros((len(ends), len(cells) + 1))
    column[cells] = np.arange(len(cells))
    for step, neuron, weight in run.trial(trial).events((0, ends[-1])):
        at = np.searchsorted(ends, step, "right")
        left = np.exp((step - ends[at]) * run.dt / tau)
        np.add.at(sums, (at, column[neuron]), left if weight is None else left * weight)
    for end, kept in enumerate(np.exp(-np.diff(ends) * run.dt / tau)):
        sums[end + 1] += kept * sums[end]
    return sums[:, :-1].T
