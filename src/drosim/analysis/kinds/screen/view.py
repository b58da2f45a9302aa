"""A screen in words, tables and plots."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from drosim.analysis.effects_view import LISTED_ROWS, EffectsView, chance_text
from drosim.analysis.hits_view import hit_listings
from drosim.analysis.lines import LINES
from drosim.analysis.view import (
    BARS,
    PLOTTED_READOUTS,
    Figure,
    Listing,
    View,
    interval_text,
    number_text,
)
from drosim.base.arrays import Row
from drosim.base.errors import InputError
from drosim.base.words import counted
from drosim.experiment.stored import describe_experiment
from drosim.plots import analyses
from drosim.results.analysis_data import SIGNIFICANT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INTERACTION = "An interaction is a pair's effect, less the effects of its two alone."


class ScreenPlots(analyses.AnalysisPlots):
    names = ("effects", "interactions", "curves", "heatmap")

    def effects(
        self, readout: str | None = None, *, top: int = 15, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the largest effects on one read-out, with their 95% intervals."""
        return analyses.draw_effects(self.data, readout, top, ax)

    def interactions(
        self, readout: str | None = None, *, top: int = 15, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the pairs whose effect differs most from the sum of the effects of their two."""
        if "interaction" not in self.data.table.column_names:
            raise InputError("This analysis has no pairs. Screen with --pairs.")
        columns = "interaction", "interaction_low", "interaction_high", "interaction_q"
        table = _interactions(self.data.table)
        return analyses.draw_ranked(
            self.data, table, columns, "Interaction in the", readout, top, ax
        )

    def curves(
        self, readout: str | None = None, *, x: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the ten largest effects along `x`, by default the first varied key."""
        return analyses.draw_curves(self.data, "effect", readout, x, ax)

    def heatmap(self, *, top: int = 25, ax: "Axes | None" = None) -> "Axes":
        """Draws a heat map of candidates × read-outs and varied values."""
        tested = self.data.table.filter(self.data.table["tested"])
        return analyses.draw_conditions(self.data, tested, "candidate", "effect", top, ax)


class ScreenView(EffectsView):
    title = "Screen"
    plots_type = ScreenPlots

    def question(self) -> str:
        return describe_screen(self)

    def answer(self) -> str:
        confirming = ""
        if "confirmed" in self.table.column_names:
            held = self.table["confirmed"].drop_null().to_pylist()
            confirming = f" Fresh trials confirm {sum(held):,} of the {len(held):,} largest."
        if not self.asked.get("pairs"):
            return super().answer() + confirming
        found = self.table["interaction_q"].drop_null().to_numpy() < SIGNIFICANT
        more = f" Of {len(found):,} interactions, {found.sum():,} have such a q."
        return super().answer() + confirming + (more if len(found) else "")

    def listings(self) -> list[Listing]:
        def numbers(row: Row) -> Sequence[object]:
            values = number_text(row["effect"], "+.3g"), f"{row['interaction']:+.3g}"
            interval = interval_text(row, "interaction_low", "interaction_high")
            return *values, interval, chance_text(row["interaction_q"])

        # A terminal has the hits only where lines were asked about.
        hits = hit_listings(self, LISTED_ROWS, False) if LINES in self.data.parts else []
        if not self.asked.get("pairs"):
            return [*super().listings(), *hits]
        rows = _interactions(self.table).slice(0, LISTED_ROWS).to_pylist()
        headings = self.in_unit("effect"), self.in_unit("interaction"), "95% interval", "q"
        pairs = self.listing(rows, headings, numbers)._replace(caption=_INTERACTION)
        return [*super().listings(), pairs, *hits]

    def further_listings(self) -> list[Listing]:
        return hit_listings(self, LISTED_ROWS, True)

    def label_headings(self) -> dict[str, str]:
        headings = super().label_headings()
        if len(self.record["readouts"]) == 1:
            del headings["readout"]  # it is named above, and would push the numbers off a phone
        return headings

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings, caption = super().number_headings()
        if "fresh_effect" in self.table.column_names:
            headings["fresh_effect"] = self.in_unit("In fresh trials", ",")
        if not self.asked.get("pairs"):
            return headings, caption
        more = {"interaction": self.in_unit("Interaction", ","), "interaction_q": "Its q"}
        return headings | more, f"{caption} {_INTERACTION}"

    def experiments(self) -> list[str]:
        return describe_background(self)

    def figures(self) -> list[Figure]:
        plots = [("The largest effects on", BARS, self.plots.effects)]
        if self.asked.get("pairs"):
            plots.append(("The largest interactions on", BARS, self.plots.interactions))
        if any(len(self.table[key].unique()) > 1 for key in analyses.varied_keys(self.data)):
            plots.append(
                ("Dose and response of", f"{BARS} It shows ten curves at most.", self.plots.curves)
            )
        return [
            Figure(
                f"{title} {self.data.shown({'readout': name}, 'readout')}",
                caption,
                functools.partial(draw, name),
            )
            for name in (entry["name"] for entry in self.record["readouts"][:PLOTTED_READOUTS])
            for title, caption, draw in plots
        ]


VIEW = ScreenView


def describe_screen(view: View) -> str:
    asked = view.asked
    whom = f"each of {counted(view.record['candidates'], 'candidate')}"
    whom += " and each two of them" if asked.get("pairs", False) else ""
    varied = f", varied {' and '.join(asked['vary'])}" if asked["vary"] else ""
    rest = f"{varied}, and measured {view.readouts}{view.stretch}."
    if asked["action"] != "silence":
        return f"Drove {whom} at {', '.join(f'{hz:g}' for hz in asked['rates'] or ())} Hz{rest}"
    how = "Silencing cuts a cell's output; it still fires."
    return f"Silenced {whom}{rest} {'Each was held at rest.' if 'method' in asked else how}"


def describe_background(view: View) -> list[str]:
    idle = "drove nothing" if view.asked["action"] == "silence" else "gave no other input"
    return [f"The experiment: {describe_experiment(view.record['experiment'], idle)}"]


def _interactions(table: pa.Table) -> pa.Table:
    """Returns the tested pairs, the largest interaction first."""
    pairs = table.filter(table["interaction"].is_valid())
    pairs = pairs.filter(pairs["tested"])
    return pairs.take(np.argsort(-np.abs(pairs["interaction"].to_numpy()), kind="stable"))
