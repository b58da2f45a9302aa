"""The ΔF/F that a calcium indicator would show, over time."""

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, seconds_at
from drosim.base.errors import warn
from drosim.results.indicators import Indicator, decayed_sums, relative
from drosim.results.run_data import RunData
from drosim.results.time_courses import Rows, bin_edges, mean_and_error
from drosim.results.timeline import Window

_LINEAR_UP_TO = 3  # ΔF/F


def dff_table(
    run: RunData,
    rows: Rows,
    indicator: Indicator,
    baseline: Window | None,
    width: str,
    stretch: tuple[int, int],
) -> pa.Table:
    """Returns ΔF/F at the end of each bin. Spikes from before the stretch count too."""
    from scipy.sparse import csr_array

    is_active = run.activity.fired | (run.responses.before.hz > 0)
    cells = np.flatnonzero((rows.of_neuron < len(rows)) & is_active)
    edges = bin_edges(run, width, stretch, max(len(cells), len(rows)), "dff")
    row = rows.of_neuron[cells]
    means = csr_array((1 / rows.sizes[row], (row, np.arange(len(cells)))), (len(rows), len(cells)))
    amplitude, *taus = indicator.exponentials()

    def of_trial(number: int) -> Doubles:
        trial = run.trial(number)
        per_ms = trial.rates_in(baseline)[cells] / 1000
        decay, rise = (
            decayed_sums(
                trial.events_of(cells, (0, edges[-1])), len(cells), edges[1:], tau / run.dt
            )
            + np.outer(np.exp(-edges[1:] * run.dt / tau), per_ms * tau)  # from before the trial
            for tau in taus
        )
        steady = indicator.saturated(per_ms * amplitude * (taus[0] - taus[1]))
        shown: Doubles = means @ relative(indicator.saturated(amplitude * (decay - rise)), steady).T
        return shown

    mean, error = mean_and_error(map(of_trial, range(len(run.trials))))
    if not indicator.saturation and mean.max(initial=0) > _LINEAR_UP_TO:
        warn(
            f"ΔF/F reaches {mean.max():.3g} as a plain sum over spikes, and a real indicator "
            "saturates. Give its largest ΔF/F as saturation."
        )
    return rows.over_time(seconds_at(edges[1:], run.dt), dff=mean, dff_sem=error)
