"""A fit in words, tables and plots: a score, with the values that were found."""

from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.analysis.kinds.fit.free_values import Free
from drosim.analysis.kinds.score.plots import ScorePlots
from drosim.analysis.kinds.score.view import ScoreView
from drosim.analysis.view import Figure, Listing, interval_text
from drosim.base.arrays import Row
from drosim.base.words import counted
from drosim.plots import figures
from drosim.plots.analyses import marked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FitPlots(ScorePlots):
    names = ("parameters", "search", *ScorePlots.names)

    def parameters(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws each value and its 95% interval, between its bounds."""
        table: Any = self.data.parts["parameters.parquet"]
        rows = table.to_pylist()
        ax = figures.axes_or_new(ax)
        entries = {}
        for place, row in enumerate(rows):
            free = Free(row["key"], [], row["lower_bound"], row["upper_bound"], None, False)
            value, start = (free.position_of(row[n]) for n in ("value", "start"))
            name, colour = (
                ("determined", figures.RESPONSE)
                if row["determined"]
                else ("undetermined", figures.SILENCED)
            )
            entries["start"] = ax.plot(start, place, "|", color=figures.DRIVEN, ms=12, mew=2)[0]
            if row["low"] is not None:
                ax.hlines(
                    place, free.position_of(row["low"]), free.position_of(row["high"]), color=colour
                )
            entries[name] = ax.plot(value, place, "o", color=colour)[0]
        figures.label_rows(ax, [f"{figures.as_text(row['key'])}\n{row['value']:g}" for row in rows])
        ax.set_xticks([0, 1], ["lower bound", "upper bound"])
        ax.set_xlim(-0.05, 1.05)
        figures.add_legend(ax, [(handle, name) for name, handle in entries.items()])
        return marked(self.data, ax)

    def search(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the cost of each proposal, above the least."""
        table: Any = self.data.parts["search.parquet"]
        rounds, costs, stage = (table[name].to_numpy() for name in ("round", "cost", "stage"))
        ax = figures.axes_or_new(ax)
        costs = costs - costs.min()
        entries = []
        for name, colour in (
            ("start", figures.DRIVEN),
            ("search", figures.RESPONSE),
            ("refinement", "black"),
        ):
            entries.append(
                (ax.plot(rounds[stage == name], costs[stage == name], ".", color=colour)[0], name)
            )
        ax.plot(rounds, np.minimum.accumulate(costs), color=figures.FAINT, zorder=0)
        ax.set(xlabel="Round", ylabel="Cost above the least")
        ax.locator_params("x", integer=True)
        figures.add_legend(ax, entries)
        return marked(self.data, ax)


class FitView(ScoreView):
    title = "Fit"
    plots_type = FitPlots
    json_parts = ("parameters", *ScoreView.json_parts)

    def question(self) -> str:
        values = counted(len(self.asked["free"]), "value")
        proposals = counted(self.record["proposals"], "proposal")
        return f"Fitted {values} to {self.data_in_words}, with {proposals}."

    def answer(self) -> str:
        rows = self.part("parameters")
        known = sum(row["determined"] for row in rows)
        return f"The data determine {known} of {counted(len(rows), 'value')}. {super().answer()}"

    def listings(self) -> list[Listing]:
        return [self._parameters(), *super().listings()]

    def further_listings(self) -> list[Listing]:
        return [self._parameters(), *super().further_listings()]

    def figures(self) -> list[Figure]:
        inches = min(1.6 + 0.4 * len(self.asked["free"]), 14)
        caption = (
            "All proposals of the search had the same random input. The refinement is on "
            "more trials."
        )
        return [
            *super().figures(),
            Figure("The fitted values", "Bars are 95% intervals.", self.plots.parameters, inches),
            Figure("The search", caption, self.plots.search, 3.4),
        ]

    def _parameters(self) -> Listing:
        lines = [
            (
                row["key"],
                f"{row['start']:g}",
                f"{row['value']:g}{row['unit']}",
                interval_text(row, "low", "high"),
                _verdict(row),
            )
            for row in self.part("parameters")
        ]
        return Listing(("key", "start", "fitted", "95% interval", ""), lines)


VIEW = FitView


def _verdict(row: Row) -> str:
    verdict = (
        "determined"
        if row["determined"]
        else "undetermined" + (": at its bound" if row["at_bound"] else "")
    )
    return verdict + (
        f"; trades off with {row['trades_off_with']}" if row["trades_off_with"] else ""
    )
