"""What `robust` has found, in words, tables and plots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from drosim.analysis.kinds.design.view import describe_goals
from drosim.analysis.kinds.screen.view import describe_background, describe_screen
from drosim.analysis.view import Figure, Listing, View, interval_text, number_text
from drosim.base.arrays import Row
from drosim.base.words import counted
from drosim.plots import analyses, figures
from drosim.results.measures.rate import Rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LISTED_ROWS = 25
_ROBUST_SHARE = 0.9
_REDRAWN = {"counts": "synapse counts", "signs": "signs", "both": "synapse counts and signs"}


class RobustnessPlots(analyses.AnalysisPlots):
    names = ("robustness",)

    def robustness(self, *, top: int = 15, ax: "Axes | None" = None) -> "Axes":
        """Draws each finding on the original wiring and the redrawn ones, with its share."""
        data = self.data
        ax = figures.axes_or_new(ax)
        rows = data.table.slice(0, figures.row_count(top)).to_pylist()
        wirings = data.record["question"]["wirings"]
        values, holds, stormed = (
            data.trials[name].to_numpy()[: len(rows) * wirings]
            for name in ("value", "holds", "stormed")
        )
        y = np.add.outer(np.arange(len(rows)), np.linspace(-0.25, 0.25, wirings)).ravel()
        originals = np.array([row["original"] for row in rows], float)
        entries = [
            (ax.plot(originals, range(len(rows)), "k|", ms=12, mew=2, zorder=3)[0], "original")
        ]
        for name, marker, colour, chosen in (
            ("holds", "o", figures.RESPONSE, holds),
            ("does not", "o", figures.DRIVEN, ~holds & ~stormed),
            ("storms", "x", figures.STORM, ~holds & stormed),
        ):
            if chosen.any():
                dots = ax.plot(values[chosen], y[chosen], marker, ms=3.5, color=colour, alpha=0.7)
                entries.append((dots[0], name))
        ax.axvline(0, color=figures.FAINT, zorder=0)
        is_screen = data.labels[0] in ("candidate", "members")
        readout = rows[0]["readout"] if is_screen and len(data.record["readouts"]) == 1 else None
        names = analyses.label_with_title(ax, data, rows, data.labels[: -1 if readout else None])
        figures.label_rows(
            ax, [f"{name} · {row['share']:.0%}" for name, row in zip(names, rows, strict=True)]
        )
        ax.set_xlabel(
            analyses.axis_label(data, "Change in" if is_screen else "", readout), wrap=True
        )
        ax.set_ylabel(f"Finding · share of {wirings:,} wirings")
        figures.add_legend(ax, entries)
        return analyses.marked(data, ax, rows)


class RobustnessView(View):
    title = "Robustness"
    plots_type = RobustnessPlots

    @property
    def is_screen(self) -> bool:
        return "action" in self.asked

    @property
    def is_design(self) -> bool:
        return "most" in self.asked

    @property
    def has_effects(self) -> bool:
        return self.is_screen or self.is_design

    def question(self) -> str:
        rules = (entry.get("holds_where", Rate.holds_where) for entry in self.record["readouts"])
        done = f"Measured {self.readouts}{self.stretch}."
        rule = ", or ".join(dict.fromkeys(rules))
        if self.is_screen:
            done = describe_screen(self)
            rule = "has the same direction and p < 0.05"
        if self.is_design:
            done = f"Took the sets that were found to {describe_goals(self)}"
            rule = "meets its goals with p < 0.05, and spares what it spared"
        return (
            f"{done} Repeated that on {counted(self.asked['wirings'], 'wiring')} with redrawn "
            f"{_REDRAWN[self.asked['redraw']]}. A finding holds where it {rule}."
        )

    def answer(self) -> str:
        shares = self.table["share"].to_numpy()
        return (
            f"Of {counted(len(shares), 'finding')}, {(shares >= _ROBUST_SHARE).sum():,} held in at "
            f"least {_ROBUST_SHARE:.0%} of the wirings, and {(shares < 0.5).sum():,} in under half."
        )

    def listings(self) -> list[Listing]:
        def numbers(row: Row) -> Sequence[object]:
            values = number_text(row["original"]), number_text(row["median"])
            return f"{row['share']:.0%}", *values, interval_text(row, "low", "high")

        rows = self.table.slice(0, _LISTED_ROWS).to_pylist()
        what = self.in_unit("effect" if self.has_effects else "")
        listing = self.listing(rows, ("holds in", what, "median when redrawn", "range"), numbers)
        return [listing._replace(left_out=len(self.table) - len(rows))]

    def number_headings(self) -> tuple[dict[str, str], str]:
        what = "Effect" if self.has_effects else self.data.quantity().capitalize()
        headings = {"share": "Share", "original": self.in_unit(what, ","), "median": "Median"}
        return headings | {"low": "Least", "high": "Most"}, (
            f"Share is of the redrawn wirings in which the finding holds. {what} is on the "
            "original wiring, and the others are over the redrawn ones."
        )

    def experiments(self) -> list[str]:
        return describe_background(self) if self.is_screen else super().experiments()

    def own_remarks(self, row: Row) -> dict[str, object]:
        return {f"storms in {counted(row['storm_wirings'], 'wiring')}": row["storm_wirings"]}

    def figures(self) -> list[Figure]:
        return [Figure("The largest findings", "A dot is one wiring.", self.plots.robustness, 4.8)]


VIEW = RobustnessView
