"""`drosim.heatmap`: several runs side by side."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from drosim.base.arrays import marking
from drosim.base.errors import InputError
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import Selection, select_indices
from drosim.connectome.grouping import By, Grouping
from drosim.engine.result import Result, run_data
from drosim.plots.figures import mark_origin, row_count
from drosim.plots.heatmaps import draw_heatmap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Run = Result | str | os.PathLike[str]


@explaining_keywords()
def heatmap(
    results: Mapping[str, _Run] | Sequence[_Run],
    neurons: Selection | None = None,
    *,
    by: By = "type",
    top: int = 25,
    start: str | None = None,
    stop: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the mean rates of cell types in several runs.

    Args:
        results: Runs or their folders, in a list, or in a dict by the name of their condition.
        neurons: A selector, or a list of IDs. By default, the groups that no run has stimulated.
        by: The columns that group the neurons, such as "type", "type,side" or "id".
        top: How many groups to show: the most active.
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        ax: Matplotlib axes to draw on. By default a new figure's.

    Returns:
        The axes.

    Examples:
        >>> runs = {name: drosim.run("flywire", drive={name: 100}) for name in ("sugar", "bitter")}
        >>> drosim.heatmap(runs, top=10).figure.savefig("tastes.svg")
    """
    names, sources = _named(results)
    columns = []
    stimulated = set[str]()
    synthetic = False
    stormed = False
    for run in map(run_data, sources):
        grouping = Grouping(run.neurons, by)
        hz = run.activity.mean_rates(run.stretch(start, stop, "heatmap"))
        if neurons is None:
            chosen = grouping.is_complete
            stimulated.update(grouping.names(np.unique(grouping.group[run.protocol.stimulated])))
        else:
            chosen = marking(len(hz), select_indices(run.selecting, neurons))
        groups, sizes = np.unique(grouping.group[chosen], return_counts=True)
        means = grouping.totals(hz * chosen)[groups] / sizes
        columns.append(dict(zip(grouping.names(groups), means.tolist(), strict=True)))
        synthetic = synthetic or run.synthetic
        stormed = stormed or run.stormed
    rows = dict.fromkeys(
        name
        for rates in columns
        for name, hz in rates.items()
        if name not in stimulated and (hz or neurons is not None)
    )
    if not rows:
        raise InputError("No unstimulated group fired in these runs. Name the neurons to show.")
    table = np.array([[rates.get(name, np.nan) for rates in columns] for name in rows])
    ax = draw_heatmap(ax, table, list(rows), names, row_count(top), is_change=False)
    return mark_origin(ax, synthetic, stormed)


def _named(results: Mapping[str, _Run] | Sequence[_Run]) -> tuple[list[str], list[_Run]]:
    if isinstance(results, str) or not isinstance(results, Mapping | Sequence) or not results:
        raise InputError("heatmap takes a list of runs or their folders, or a dict of them.")
    if isinstance(results, Mapping):
        return list(map(str, results)), list(results.values())
    names = [
        Path(each).resolve().name if isinstance(each, str | os.PathLike) else f"run {number}"
        for number, each in enumerate(results, 1)
    ]
    return names if len(set(names)) == len(names) else list(map(str, results)), list(results)
