"""`analysis.plot`, and the drawings that several kinds of analysis share."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base.arrays import Row
from drosim.base.errors import InputError, shown
from drosim.plots import figures
from drosim.plots.figures import add_legend, as_text, axes_or_new, label_rows, row_count
from drosim.plots.heatmaps import draw_heatmap
from drosim.results.analysis_data import SIGNIFICANT, AnalysisData

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVES = 10
_COLUMNS = 100
_NAMED = ("candidate", "members", "readout")  # labels whose values speak for themselves


class AnalysisPlots:
    """The plots of an analysis.

    Each draws on `ax`, or on a new figure, and returns the axes. Calling it draws the first.
    """

    names: ClassVar[tuple[str, ...]]

    def __init__(self, data: AnalysisData) -> None:
        self.data = data

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(f'{name}()' for name in self.names)}>"

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if not self.names:
            raise InputError("This analysis has no plot. See its table.")
        return getattr(self, self.names[0])(*arguments, **options)

    def __getattr__(self, name: str) -> NoReturn:
        raise NoSuchPlotError(
            f"This analysis has no {name}. Plot its {' or '.join(self.names or ['table'])}."
        )


class NoSuchPlotError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` and a notebook's completion work."""


def marked(data: AnalysisData, ax: "Axes", rows: Iterable[Row] | None = None) -> "Axes":
    """Marks a plot as synthetic or stormed. With `rows`, only their storms count."""
    stormed = data.stormed if rows is None else any(row["stormed"] for row in rows)
    return figures.mark_origin(ax, data.synthetic, stormed)


def with_an_effect(table: pa.Table) -> pa.Table:
    """Returns the rows that can be ranked: not those that are silent on both sides."""
    before, after = (table[name].fill_null(0).to_numpy() for name in ("control_rate", "rate"))
    return table.filter(table["tested"].to_numpy() & ((before != 0) | (after != 0)))


def row_name(data: AnalysisData, row: Row, labels: Sequence[str]) -> str:
    return ", ".join(
        (f"{name} " if name not in _NAMED else "") + data.shown(row, name) for name in labels
    )


def label_with_title(
    ax: "Axes", data: AnalysisData, rows: list[Row], labels: Sequence[str]
) -> list[str]:
    """Returns the rows' names. What they all share becomes the plot's title."""
    shared = [name for name in labels[1:] if len({row[name] for row in rows}) == 1]
    if shared:
        ax.figure.suptitle(as_text(row_name(data, rows[0], shared)), size="medium")
    own = [name for name in labels if name not in shared]
    return [as_text(row_name(data, row, own)) for row in rows]


def of_readout(data: AnalysisData, table: pa.Table, readout: str | None) -> tuple[pa.Table, str]:
    """Returns a read-out's rows and its name, by default the first's."""
    asked = [entry["name"] for entry in data.record["readouts"]]
    asked = asked or data.table["readout"].to_pylist()
    if (readout := readout or asked[0]) not in asked:
        raise InputError(
            f"There is no read-out {shown(readout)}. Some are: {', '.join(asked[:9])}."
        )
    return table.filter(pc.equal(table["readout"], readout)), readout


def axis_label(data: AnalysisData, before: str, readout: str | None) -> str:
    """Returns a label such as "Change in rate of MN9, Hz"."""
    text = f"{before} {data.quantity(readout)}".strip()
    if readout and data.has_cells(readout):
        text += f" of {as_text(data.shown({'readout': readout}, 'readout'))}"
    unit = data.unit_of(readout)
    return text[0].upper() + text[1:] + (f", {unit}" if unit and unit not in text else "")


def draw_ranked(
    data: AnalysisData,
    table: pa.Table,
    columns: tuple[str, str, str, str],
    what: str,
    readout: str | None,
    top: int,
    ax: "Axes | None",
) -> "Axes":
    """Draws the largest values with their intervals.

    `columns` hold the value, its interval and its q.
    """
    labels = data.labels
    if readout or labels[1:]:
        table, readout = of_readout(data, table, readout)
        labels = labels[:-1] or labels
    rows = table.slice(0, row_count(top)).to_pylist()
    ax = axes_or_new(ax)
    entries = {}
    for place, row in enumerate(rows):
        value, low, high, q = map(row.get, columns)
        name = "no test" if q is None else "not significant"
        colour = figures.SILENCED
        if row["stormed"]:
            name = "stormed"
            colour = figures.STORM
        elif q is not None and q < SIGNIFICANT:
            name = f"q < {SIGNIFICANT}"
            colour = figures.RESPONSE
        entries[name] = ax.plot(np.nan if value is None else value, place, "o", color=colour)[0]
        if low is not None:
            ax.hlines(place, low, high, color=colour)
    ax.axvline(0, color=figures.FAINT, zorder=0)
    label_rows(ax, label_with_title(ax, data, rows, labels))
    ax.set_xlabel(axis_label(data, what, readout), wrap=True)
    ax.locator_params("x", nbins=int(figures.inches_of(ax)[0]))
    add_legend(ax, [(handle, name) for name, handle in entries.items()])
    return marked(data, ax, rows)


def draw_effects(data: AnalysisData, readout: str | None, top: int, ax: "Axes | None") -> "Axes":
    tested = with_an_effect(data.table)
    columns = "effect", "ci_low", "ci_high", "q"
    return draw_ranked(data, tested, columns, "Change in", readout, top, ax)


def draw_conditions(
    data: AnalysisData, table: pa.Table, down: str, value: str, top: int, ax: "Axes | None"
) -> "Axes":
    """Draws a heat map of the label `down` × all other labels."""
    across = [name for name in reversed(data.labels) if name != down]
    cells: dict[str, dict[tuple[Any, ...], float]] = {}
    names = {}
    for row in table.to_pylist():
        names[key := tuple(row[name] for name in across)] = row_name(data, row, across)
        cells.setdefault(data.shown(row, down), {})[key] = row[value]
    if not 1 <= len(names) <= _COLUMNS:
        raise InputError(
            f"A heat map takes 1 to {_COLUMNS} conditions with a result, not {len(names):,}."
        )

    def order(key: tuple[Any, ...]) -> list[tuple[int, float, str]]:
        return [(0, v, "") if isinstance(v, int | float) else (-1, 0, str(v)) for v in key]

    keys = sorted(names, key=order)
    is_change = value == "effect"
    values = np.array([[of_row.get(key, 0) for key in keys] for of_row in cells.values()], float)
    label = axis_label(data, "Change in" if is_change else "", None)
    ax = draw_heatmap(
        ax, values, list(cells), [names[k] for k in keys], row_count(top), is_change, label
    )
    return marked(data, ax)


def varied_keys(data: AnalysisData) -> list[str]:
    """Returns the varied keys, those with several values first."""
    varied = [name for name in data.labels if name not in _NAMED]
    return sorted(varied, key=lambda name: len(data.table[name].unique()) == 1)


def draw_curves(
    data: AnalysisData,
    y: str,
    readout: str | None,
    x: str | None,
    ax: "Axes | None",
    mark: tuple[str, float] | None = None,
) -> "Axes":
    """Draws a read-out along a varied key. `mark` is a named line across them."""
    varied = varied_keys(data)
    if not varied or (x or varied[0]) not in varied:
        raise InputError(
            f"There is no varied key {shown(x)} here. Varied: {', '.join(varied) or 'none'}."
        )
    x = x or varied[0]
    table, readout = of_readout(data, data.table, readout)
    others = [name for name in data.labels if name not in (x, "readout")]
    curves: dict[str, list[Row]] = {}
    for row in table.to_pylist():
        name = row_name(data, row, others)
        if name in curves or len(curves) < _CURVES:
            curves.setdefault(name, []).append(row)
    values = table[x].unique().to_pylist()
    is_numeric = all(isinstance(value, int | float) for value in values)
    place = {value: value if is_numeric else index for index, value in enumerate(values)}
    ax = axes_or_new(ax)
    entries = {}
    for name, rows in curves.items():
        rows.sort(key=lambda row: place[row[x]])
        points = [[place[r[x]], r[y], r["ci_low"], r["ci_high"], r["stormed"]] for r in rows]
        along, mean, low, high, stormed = np.array(points, float).T
        style: dict[str, Any] = {"marker": "o", "ms": 4, "ls": "-" if is_numeric else ""}
        entries[name] = ax.errorbar(along, mean, [mean - low, high - mean], **style)[0]
        if stormed.any():
            crosses = along[stormed > 0], mean[stormed > 0]
            entries["stormed"] = ax.plot(*crosses, "x", color=figures.STORM, ms=10, mew=2)[0]
    if mark:
        entries[mark[0]] = ax.axvline(mark[1], color=figures.DRIVEN)
    if not is_numeric:
        ax.set_xticks(range(len(values)), [as_text(value) for value in values])
    ax.set(
        xlabel=as_text(x), ylabel=axis_label(data, "Change in" if y == "effect" else "", readout)
    )
    add_legend(ax, [(handle, name) for name, handle in entries.items() if name])
    return marked(data, ax, itertools.chain(*curves.values()))
