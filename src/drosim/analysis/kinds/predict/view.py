"""A prediction in words, tables and plots."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.analysis.kinds.score.frame_table import TIME
from drosim.analysis.kinds.score.scoring import TRACES
from drosim.analysis.kinds.score.trace_panels import quantity_of
from drosim.analysis.view import Figure, Listing, View, interval_text, number_text
from drosim.base.arrays import Row
from drosim.base.errors import InputError, shown
from drosim.base.words import counted
from drosim.experiment.stored import describe_experiment
from drosim.plots import figures
from drosim.plots.analyses import AnalysisPlots, marked
from drosim.plots.traces import MOST_GROUPS, MOST_PANELS, Course, Panel, draw_traces, inches_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LISTED = 12
_WORTH_MEASURING = 0.02  # the least narrowing


class PredictionPlots(AnalysisPlots):
    names = ("predictions", "ranking", "traces")

    def predictions(
        self, readout: str | None = None, *, top: int = 20, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the first `top` conditions with their 95% intervals, for one group or the first
        three.
        """
        rows = self._of_groups(self.data.table.to_pandas().dropna(subset="rank"), readout)
        if TIME in rows:
            return self.traces(readout, top=top, ax=ax)
        ranks = rows["rank"].unique()[: figures.row_count(top)].tolist()
        rows = rows[rows["rank"].isin(ranks)]
        ax = figures.axes_or_new(ax)
        entries = []
        groups = rows.groupby("neurons", sort=False)
        for number, (name, own) in enumerate(groups):
            places = own["rank"].map(ranks.index) + 0.2 * (number - (len(groups) - 1) / 2)
            colour = figures.LINES[number]
            ax.hlines(places, own["low"], own["high"], color=colour)
            dots = ax.plot(own["predicted"], places, "o", ms=4, color=colour)[0]
            entries.append((dots, self.data.with_paper_name(str(name))))
        titles = {row["rank"]: row["condition"] for row in self._ranking()}
        figures.label_rows(ax, [figures.as_text(titles[rank]) for rank in ranks])
        ax.set_xlabel(f"Predicted {quantity_of(rows['measure'].iloc[0])}")
        figures.add_legend(ax, entries)
        return marked(self.data, ax)

    def ranking(self, *, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """Draws by how much measuring each condition is expected to narrow the fitted values."""
        rows = self._ranking()[: figures.row_count(top)]
        ax = figures.axes_or_new(ax)
        colours = [figures.STORM if row["stormed"] else figures.RESPONSE for row in rows]
        ax.barh(range(len(rows)), [100 * row["narrowing"] for row in rows], color=colours)
        figures.label_rows(ax, [figures.as_text(row["condition"]) for row in rows])
        ax.set_xlabel("Expected narrowing of the values, %", wrap=True)
        return marked(self.data, ax, rows)

    def traces(
        self, readout: str | None = None, *, top: int = MOST_PANELS, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the predicted traces of the `top` conditions that would teach most."""
        if TRACES not in self.data.parts:
            raise InputError("These predictions have no traces. Plot their predictions or ranking.")
        rows = self._of_groups(self.data.parts[TRACES].to_pandas(), readout)
        by_condition = dict(list(rows.groupby("condition")))
        titles = dict.fromkeys(
            r["condition"] for r in self._ranking() if r["condition"] in by_condition
        )
        panels = []
        for title in list(titles)[: min(figures.row_count(top), MOST_PANELS)]:
            own = by_condition[title].drop_duplicates(["neurons", TIME])
            courses = {
                self.data.with_paper_name(name): Course(
                    each[TIME].to_numpy(),
                    each["predicted"].to_numpy(),
                    None,
                    each[["low", "high"]].to_numpy().T,
                )
                for name, each in own.groupby("neurons", sort=False)
            }
            start, stop = own[["stimulus_start_s", "stimulus_stop_s"]].to_numpy(float)[0]
            panels.append(Panel(title, courses, None if np.isnan(start) else (start, stop)))
        ax = figures.axes_or_new(ax, (7.2, inches_for(len(panels), 7.2)))
        quantity = quantity_of(rows["measure"].iloc[0])
        return marked(self.data, draw_traces(ax, panels, quantity, "95% interval"))

    def _ranking(self) -> list[Row]:
        return list(self.data.parts["ranking.parquet"].to_pylist())

    def _of_groups(self, rows: Any, readout: str | None) -> Any:
        """Returns the rows of one group of cells, or of the first few that share a measure."""
        groups = [str(name) for name in rows["neurons"].unique()]
        if readout and readout not in groups:
            raise InputError(
                f"There is no group of cells {shown(readout)}. Some are: {', '.join(groups[:9])}."
            )
        rows = rows[
            rows["neurons"].astype(str).isin([readout] if readout else groups[:MOST_GROUPS])
        ]
        return rows[rows["measure"] == rows["measure"].iloc[0]]


class PredictionView(View):
    title = "Prediction"
    plots_type = PredictionPlots
    is_ranked = False
    json_parts = ("ranking", "sets")

    @functools.cached_property
    def _ranking(self) -> list[Row]:
        return list(self.data.parts["ranking.parquet"].to_pylist())

    def question(self) -> str:
        return (
            f"Predicted {counted(len(self.table), 'row')} in "
            f"{counted(len(self._ranking), 'condition')}, from {self.record['sets']} sets of the "
            f"fit's {counted(len(self.asked['free']), 'value')}."
        )

    def answer(self) -> str:
        best = self._ranking[0]
        if best["stormed"] or best["narrowing"] < _WORTH_MEASURING:
            return "Measuring one of these conditions would hardly narrow the fitted values."
        key = best["narrows_most"]
        return (
            f"Measure {best['condition']} next. With as many flies as before, it should narrow the "
            f"values by {best['narrowing']:.0%}, and {key} by {best[f'narrowing.{key}']:.0%}."
        )

    def experiments(self) -> list[str]:
        done = describe_experiment(self.record["experiment"], "gave each condition its input")
        return [f"The fitted experiment: {done}"]

    def listings(self) -> list[Listing]:
        times = [TIME] if TIME in self.table.column_names else []
        lines = [
            (
                row["condition"],
                self.data.with_paper_name(str(row["neurons"])),
                *(row[name] for name in times),
                row["measure"],
                number_text(row["predicted"]),
                interval_text(row, "low", "high"),
                self.remarks_on(row),
            )
            for row in self.table.slice(0, 2 * _LISTED).to_pylist()
        ]
        headings = ("condition", "cells", *times, "measure", "predicted", "95% interval", "")
        return [
            Listing(headings, lines, left_out=len(self.table) - len(lines)),
            self._ranked(_LISTED),
        ]

    def further_listings(self) -> list[Listing]:
        return [self._ranked(4 * _LISTED)]

    def label_headings(self) -> dict[str, str]:
        return {name: name for name in self.record["key_columns"]} | {"measure": "Measure"}

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings = {"predicted": "Predicted", "low": "95% from", "high": "to", "rank": "Rank"}
        of_traces = TRACES in self.data.parts and TIME not in self.table.column_names
        caption = "The mean over many flies, if the model is right apart from its fitted values."
        return headings, caption + (
            " A trace is given by its mean from the stimulus on." if of_traces else ""
        )

    def figures(self) -> list[Figure]:
        inches = 1.4 + 0.25 * min(len(self._ranking), 20)
        caption = "If it is measured as the recordings were, in as many flies."
        found = [Figure("What each condition would teach", caption, self.plots.ranking, inches)]
        if TIME not in self.table.column_names:
            caption = "Bars are 95% intervals over the sets of values."
            found.append(Figure("Predictions", caption, self.plots.predictions, inches + 0.8))
        if TRACES in self.data.parts:
            height = functools.partial(inches_for, len(self._ranking))
            found.append(
                Figure(
                    "Traces", "Those that would teach most come first.", self.plots.traces, height
                )
            )
        return found

    def _ranked(self, most: int) -> Listing:
        lines = [
            (
                row["rank"],
                row["condition"],
                f"{row['narrowing']:.0%}",
                row["narrows_most"] or "",
                self.remarks_on(row),
            )
            for row in self._ranking[:most]
        ]
        headings = ("", "condition", "narrows the values by", "most of all", "")
        return Listing(headings, lines, "What to measure next:", len(self._ranking) - len(lines))


VIEW = PredictionView
