"""The plots of a score."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa

from drosim.analysis.columns import column_of
from drosim.analysis.kinds.score.frame_table import RECORDING, TIME
from drosim.analysis.kinds.score.scoring import TRACES
from drosim.analysis.kinds.score.trace_panels import panels_of
from drosim.base.errors import InputError, shown
from drosim.base.units import parse_time
from drosim.plots import figures
from drosim.plots.analyses import AnalysisPlots, marked
from drosim.plots.figures import add_legend, as_text, axes_or_new
from drosim.plots.traces import MOST_PANELS, draw_traces, inches_for
from drosim.results.analysis_data import AnalysisData

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_PANELS = 6
_NAMED_CONDITIONS = 12
_SPLITS = {"fitted": ("fitted", figures.RESPONSE), "held_out": ("held out", figures.DRIVEN)}


class ScorePlots(AnalysisPlots):
    names: ClassVar[tuple[str, ...]] = ("predictions", "tuning", "traces")

    def traces(
        self, readout: str | None = None, *, top: int = MOST_PANELS, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws measured and predicted traces, with a panel for each of the first `top` conditions.

        `readout` is a set or a group of cells; by default, the first set's three that vary most.
        """
        panels, quantity = panels_of(self.data, readout, figures.row_count(top))
        ax = axes_or_new(ax, (7.2, inches_for(len(panels), 7.2)))
        return marked(self.data, draw_traces(ax, panels, quantity, "± SEM of repeats"))

    def predictions(self, readout: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draws measured against predicted values.

        `readout` is a set or a group of cells; by default the first set.
        """
        rows = self._targets(readout)
        ax = axes_or_new(ax)
        entries = []
        for split, own in rows.groupby("split"):
            name, colour = _SPLITS[str(split)]
            style: dict[str, Any] = {
                "color": colour,
                "alpha": 0.7,
                "ms": 5 if len(rows) < 200 else 2.5,
            }
            entries.append((ax.plot(own["predicted"], own["value"], "o", **style)[0], name))
        ax.axline((rows["value"].mean(),) * 2, slope=1, color=figures.FAINT, zorder=0)
        ax.set(xlabel="Predicted", ylabel="Measured")
        add_legend(ax, entries)
        return marked(self.data, ax)

    def tuning(
        self, readout: str | None = None, *, x: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws measured and predicted along `x`, for each of the six groups that vary most."""
        if x in ("start", TIME):
            return self.traces(readout, ax=ax)
        rows = self._targets(readout)
        ax = axes_or_new(ax, (7, 5))
        keys = [*self.data.record["key_columns"], "start"]
        varying = [key for key in keys if key in rows and rows[key].nunique(dropna=False) > 1]
        if x is not None and x not in varying:
            raise InputError(
                f"There is no varied key {shown(x)} here. Varied: {', '.join(varying) or 'none'}."
            )
        along, label, names = _positions(rows, varying, x)
        rows = rows.assign(along=along).sort_values("along", kind="stable")
        groups = rows.groupby("neurons", sort=False)["value"].std(ddof=0).nlargest(_PANELS).index
        for name, panel in zip(groups, figures.panels(ax, len(groups)), strict=True):
            own = rows[rows["neurons"] == name]
            is_curve = names is None and not own["along"].duplicated().any()
            panel.plot(
                own["along"], own["predicted"], "-" if is_curve else "_", color=figures.RESPONSE
            )
            for split, dots in own.groupby("split"):
                panel.plot(
                    dots["along"],
                    dots["value"],
                    "ko",
                    ms=3.5,
                    mfc="k" if split == "fitted" else "w",
                )
            panel.set_title(as_text(self.data.with_paper_name(name)), size="small")
            if names is not None:
                panel.set_xticks(range(len(names)), names, rotation=40, ha="right")
        ax.figure.supxlabel(as_text(label), size="medium")
        return marked(self.data, ax)

    def _targets(self, readout: str | None) -> "pd.DataFrame":
        rows: pd.DataFrame = recorded_rows(self.data).to_pandas()
        readout = readout or rows["set"].iloc[0]
        rows = rows[rows["set" if readout in set(rows["set"]) else "neurons"] == readout]
        if rows.empty:
            raise InputError(
                f"There is no set or group of cells {shown(readout)} in these recordings."
            )
        means = rows.groupby("target")["value"].transform("mean")
        return rows.assign(value=means).drop_duplicates("target")


def recorded_rows(data: AnalysisData) -> pa.Table:
    """Returns the recordings with their predictions. A trace is one row, of its means."""
    table = data.table
    if TRACES not in data.parts:
        return table
    recording = table[RECORDING].to_numpy()
    firsts = np.flatnonzero(np.diff(recording, prepend=-1))
    sizes = np.diff(firsts, append=len(table))
    columns = {}
    for name in table.column_names:
        column = table[name]
        if name in ("value", "predicted", "control", "unfitted"):
            columns[name] = column_of(np.add.reduceat(column.to_numpy(), firsts) / sizes)
        elif name != TIME:
            is_coded = pa.types.is_dictionary(column.type)
            columns[name] = column.take(firsts).cast(pa.string() if is_coded else column.type)
    return pa.table(columns)


def _positions(
    rows: "pd.DataFrame", varying: list[str], x: str | None
) -> tuple[Any, str, list[str] | None]:
    """Returns each row's place along the axis, the axis's label, and its ticks unless it is of
    numbers.
    """
    if (x := x or (varying[0] if len(varying) == 1 else None)) == "start":
        return [parse_time(time, "start") for time in rows[x].fillna("0ms")], "Time, ms", None
    if x and rows[x].dtype.kind in "if":
        return rows[x].fillna(0), x, None
    cells = rows[[x] if x else varying].to_numpy().tolist()
    texts = [
        ", ".join(
            f"{c:g}" if isinstance(c, float) else str(c) for c in row if c == c and c is not None
        )
        for row in cells
    ]
    keys = [repr(row) for row in cells]
    place = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    names = [as_text(text)[:16] for text in dict(zip(keys, texts, strict=True)).values()]
    return (
        np.array([place[key] for key in keys]),
        x or "Condition",
        names if len(names) <= _NAMED_CONDITIONS else [],
    )
