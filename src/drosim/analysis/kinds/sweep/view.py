"""A sweep in words, tables and plots."""

import functools
from typing import TYPE_CHECKING

from drosim.analysis.view import (
    BARS,
    INTERVAL_HEADINGS,
    PLOTTED_READOUTS,
    Figure,
    Listing,
    View,
    interval_text,
    number_text,
)
from drosim.plots import analyses

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LISTED_ROWS = 60


class SweepPlots(analyses.AnalysisPlots):
    names = ("curves", "heatmap")

    def curves(
        self, readout: str | None = None, *, x: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws a read-out along `x`, by default the first varied key. Others get a curve each."""
        return analyses.draw_curves(self.data, "rate", readout, x, ax, self.mark())

    def heatmap(self, *, top: int = 25, ax: "Axes | None" = None) -> "Axes":
        """Draws a heat map of read-outs × points."""
        return analyses.draw_conditions(self.data, self.data.table, "readout", "rate", top, ax)

    def mark(self) -> tuple[str, float] | None:
        return None


class SweepView(View):
    title = "Sweep"
    plots_type = SweepPlots
    is_ranked = False

    def question(self) -> str:
        return (
            f"Varied {' and '.join(self.asked['vary'])}, and measured "
            f"{self.readouts}{self.stretch}."
        )

    def answer(self) -> str:
        values = self.table["rate"].drop_null().to_numpy()
        if not len(values):
            return "No read-out responded at any point."
        what = "Rates" if self.data.unit == "Hz" else "Values"
        return self.in_unit(f"{what} ranged from {values.min():.3g} to {values.max():.3g}") + "."

    def listings(self) -> list[Listing]:
        rows = self.table.slice(0, _LISTED_ROWS).to_pylist()
        headings = self.data.unit or "value", "95% interval"
        listing = self.listing(
            rows, headings, lambda row: (number_text(row["rate"]), interval_text(row))
        )
        return [listing._replace(left_out=len(self.table) - len(rows))]

    def number_headings(self) -> tuple[dict[str, str], str]:
        what = self.data.quantity()
        headings = {
            "rate": analyses.axis_label(self.data, "", None),
            **INTERVAL_HEADINGS,
            "rate_sd": "SD",
        }
        return headings, f"The read-out's {what}, with its interval and SD over trials."

    def figures(self) -> list[Figure]:
        return [
            Figure(
                f"Dose and response of {self.data.shown({'readout': name}, 'readout')}",
                f"{BARS} It shows ten curves at most.",
                functools.partial(self.plots.curves, name),
            )
            for name in (entry["name"] for entry in self.record["readouts"][:PLOTTED_READOUTS])
        ]


VIEW = SweepView
