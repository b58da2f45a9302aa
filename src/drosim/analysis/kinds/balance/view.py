"""A balance in words, tables and plots."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from drosim.analysis.kinds.balance.rule import LEAST_NEAR_AIM
from drosim.analysis.view import Figure, Listing, View, number_text
from drosim.base.arrays import Row
from drosim.base.words import counted
from drosim.connectome.annotations import coded
from drosim.plots import figures
from drosim.plots.analyses import AnalysisPlots, marked
from drosim.results.records import BalanceRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROUNDS = "rounds.parquet"
_LISTED_TYPES = 12
_REPORTED_ROWS = 2000


class BalancePlots(AnalysisPlots):
    names = ("settling", "rates", "values")

    def settling(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the mean rate in each round, and after each kick."""
        table: Any = self.data.parts[ROUNDS]
        rounds, hz, stage = (table[name].to_numpy() for name in ("round", "mean_rate", "stage"))
        ax = figures.axes_or_new(ax)
        is_kick = stage == "kick"
        entries = [
            (ax.plot(rounds[~is_kick], hz[~is_kick], ".-", color=figures.RESPONSE)[0], "at rest"),
            (ax.plot(rounds[is_kick], hz[is_kick], "x", color=figures.DRIVEN)[0], "after a kick"),
            (ax.axhline(table["mean_aim"][0].as_py(), color=figures.FAINT, zorder=0), "aim"),
        ]
        ax.set(xlabel="Round", ylabel="Mean rate, Hz", ylim=(0, None))
        figures.add_legend(ax, entries)
        return marked(self.data, ax)

    def rates(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws how many cells rest at each multiple of their aim."""
        hz, aims = (self.data.table[name].to_numpy() for name in ("rate", "aim"))
        # A lower aim gives a spike or two in all, which says little.
        is_shown = aims >= min(1, aims.max())
        ratio = hz[is_shown] / aims[is_shown]
        ax = figures.axes_or_new(ax)
        bins = np.linspace(0, 4, 41) + 1e-6
        ax.hist(np.clip(ratio, bins[0], 4), bins.tolist(), color=figures.RESPONSE)
        ax.axvspan(0.5, 2, color=figures.FAINT, alpha=0.3, zorder=0)
        ax.set(xlabel="Rate over its aim (4 or more at the right)", ylabel="Cells", yscale="log")
        return marked(self.data, ax)

    def values(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws each cell's current against the gain of its input."""
        mv, gain = (self.data.table[name].to_numpy() for name in ("mv", "gain"))
        ax = figures.axes_or_new(ax)
        ax.plot(mv, gain, ".", ms=2, alpha=0.4, color=figures.RESPONSE, rasterized=True)
        ax.set(xlabel="Current, mV", ylabel="Gain", ylim=(0, max(1, gain.max()) * 1.05))
        return marked(self.data, ax)


class BalanceView(View):
    title = "Balance"
    plots_type = BalancePlots

    def question(self) -> str:
        noise = f", each with {self.asked['noise']:g} mV of noise" if self.asked["noise"] else ""
        return f"Tuned {counted(self.record['balance']['cells'], 'cell')} to rest{noise}."

    def answer(self) -> str:
        found = self.record["balance"]
        if not found["settled"]:
            return describe_failure(found, self.table)
        return (
            f"It has settled: {found['near_aim']:.1%} of the cells rest near their aim, and it "
            f"returns there after kicks. The input of {counted(found['scaled'], 'cell')} is "
            f"scaled down, and {found['extreme']:,} needed extreme values."
        )

    def experiments(self) -> list[str]:
        return []

    def listings(self) -> list[Listing]:
        kinds = {
            "Types that went on firing.": self.table["stormed"].to_numpy(),
            "Types far from their aim.": ~self.table["near_aim"].to_numpy(),
            "Types that needed extreme values: a current at its bound, or a gain of 0.1 or less.": (
                self.table["extreme"].to_numpy()
            ),
        }
        if self.record["balance"]["settled"]:  # a few are that far off by chance
            del kinds["Types far from their aim."]
        return [
            _by_type(self.table.filter(rows), caption)
            for caption, rows in kinds.items()
            if rows.any()
        ]

    def further_listings(self) -> list[Listing]:
        return self.listings()

    def reported_rows(self) -> list[Row]:
        return self.leading_rows(_REPORTED_ROWS)

    def leading_rows(self, most: int) -> list[Row]:
        return [{**row, "id": str(row["id"])} for row in super().leading_rows(most)]

    def label_headings(self) -> dict[str, str]:
        return {"id": "ID", "type": "Type", "side": "Side"}

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings = {"aim": "Aim, Hz", "rate": "Rate, Hz", "mv": "Current, mV", "gain": "Gain"}
        return headings, (
            f"The {_REPORTED_ROWS:,} cells that most need a look. Rates are of trials that no "
            f"value has seen. {self.record['table_file']} has every cell."
        )

    def remarks_on(self, row: Row) -> str:
        remarks = {
            "goes on firing": row["stormed"],
            "far from its aim": not row["near_aim"],
            "extreme": row["extreme"],
        }
        return ", ".join(text for text, applies in remarks.items() if applies)

    def figures(self) -> list[Figure]:
        return [
            Figure(
                "How the rates settled",
                "A kick drives a random fifth of the cells for a moment.",
                self.plots.settling,
            ),
            Figure(
                "Rates at rest",
                "Of the cells that aim at 1 Hz or more, or else at the highest rate. The band is "
                "within a factor of two.",
                self.plots.rates,
            ),
            Figure("The cells' values", "A dot for each cell.", self.plots.values),
        ]


VIEW = BalanceView


def describe_failure(found: BalanceRecord, table: pa.Table) -> str:
    reasons = []
    if cells := found["running_away"]:
        reasons.append(f"{counted(cells, 'cell')} fired far above the aim")
    if cells := found["lasting_after_kicks"]:
        reasons.append(f"{counted(cells, 'cell')} went on firing after a kick")
    if found["near_aim"] < LEAST_NEAR_AIM:
        reasons.append(f"only {found['near_aim']:.0%} rest near their aim")
    is_wrong = table["stormed"].to_numpy() | ~table["near_aim"].to_numpy()
    types = [f"{line[0]} ({line[1]:,})" for line in _by_type(table.filter(is_wrong), "").lines[:5]]
    return (
        f"The brain has not settled, so there is no profile: {', and '.join(reasons)}. Most are of "
        f"the types {', '.join(types)}; the table has each. Try more noise or a lower w_syn, or "
        "give those cells another rate."
    )


def _by_type(cells: pa.Table, caption: str) -> Listing:
    codes, labels = coded(cells["type"])
    sizes = np.bincount(codes)
    names = [*labels, "without a type"]
    means = [np.bincount(codes, cells[n].to_numpy()) for n in ("aim", "rate", "mv", "gain")]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    lines = [
        (names[code], int(sizes[code]), *(number_text(each[code] / sizes[code]) for each in means))
        for code in order[:_LISTED_TYPES].tolist()
    ]
    headings = "type", "cells", "aim Hz", "rate Hz", "mV", "gain"
    return Listing(headings, lines, caption, len(order) - len(lines))
