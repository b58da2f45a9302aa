"""Two screens side by side, in words, tables and plots."""

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING

from drosim.analysis.effects_view import LISTED_ROWS
from drosim.analysis.view import BARS, Figure, Listing, View, number_text
from drosim.base.arrays import Row
from drosim.experiment.stored import describe_experiment
from drosim.plots import analyses, figures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDES = ("first", "second")


class AgreementPlots(analyses.AnalysisPlots):
    names = ("effects",)

    def effects(
        self, readout: str | None = None, *, top: int = 15, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the hits of either screen with both effects, those that hold in both first."""
        data = self.data
        table, readout = analyses.of_readout(data, data.table, readout)
        rows = _hits(table.slice(0, figures.row_count(top)).to_pylist())
        ax = figures.axes_or_new(ax)
        flies = data.record["control_connectome"], data.record["connectome"]
        entries = []
        for side, fly, shift, colour in zip(
            _SIDES, flies, (-0.15, 0.15), figures.LINES, strict=False
        ):
            effect, low, high = (
                [float("nan") if row[f"{side}_{n}"] is None else row[f"{side}_{n}"] for row in rows]
                for n in ("effect", "low", "high")
            )
            y = [place + shift for place in range(len(rows))]
            ax.hlines(y, low, high, color=colour)
            entries.append((ax.plot(effect, y, "o", color=colour)[0], f"{side}, on {fly['name']}"))
        ax.axvline(0, color=figures.FAINT, zorder=0)
        figures.label_rows(ax, analyses.label_with_title(ax, data, rows, data.labels[:-1]))
        ax.set_xlabel(analyses.axis_label(data, "Change in", readout), wrap=True)
        figures.add_legend(ax, entries)
        return analyses.marked(data, ax, rows)


class AgreementView(View):
    title = "Two screens"
    plots_type = AgreementPlots

    def question(self) -> str:
        first, second = self.record["control_connectome"], self.record["connectome"]
        return (
            f"Compared a screen of {self.readouts} on {first['name']} with one on {second['name']}."
        )

    def answer(self) -> str:
        counts = collections.Counter(self.table["hit_in"].to_pylist())
        return (
            f"Of {len(self.table):,} matched effects, {counts['both']:,} are hits in both screens, "
            f"{counts['opposite']:,} in opposite directions, {counts['first']:,} in the first "
            f"alone and {counts['second']:,} in the second alone. A hit in one alone shows no "
            "difference, unless its row says that they differ."
        )

    def leading_rows(self, most: int) -> list[Row]:
        return _hits(super().leading_rows(most))

    def listings(self) -> list[Listing]:
        def numbers(row: Row) -> Sequence[object]:
            return row["hit_in"], *(number_text(row[f"{side}_effect"], "+.3g") for side in _SIDES)

        rows = self.leading_rows(LISTED_ROWS)
        headings = "hit in", *map(self.in_unit, _SIDES)
        return [self.listing(rows, headings, numbers)] if rows else []

    def own_remarks(self, row: Row) -> dict[str, object]:
        return {
            "they differ": row["differ"],
            f"{row['second_candidate']} in the second": row["second_candidate"] != row["candidate"],
            "not simulated in both": None in (row["first_effect"], row["second_effect"]),
        }

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings = {"hit_in": "A hit in"}
        for side in _SIDES:
            headings |= {f"{side}_effect": self.in_unit(side.title(), ","), f"{side}_q": "Its q"}
        return headings, "A hit has a false-discovery rate q below 0.05 in its own screen."

    def experiments(self) -> list[str]:
        both = {"First": self.record["control_experiment"], "Second": self.record["experiment"]}
        return [f"{name}: {describe_experiment(each)}" for name, each in both.items()]

    def digests(self) -> list[str]:
        return [f"fingerprint: {own[0]}" for own in self.record["digests"]]

    def figures(self) -> list[Figure]:
        return [Figure("The hits of both", BARS, self.plots.effects)]


VIEW = AgreementView


def _hits(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["hit_in"] != "neither"]
