"""What the views of a screen and a comparison share: a ranked table of tested effects."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis.view import (
    INTERVAL_HEADINGS,
    PLOTTED_READOUTS,
    Listing,
    View,
    interval_text,
    number_text,
)
from drosim.base.arrays import Row
from drosim.base.words import counted
from drosim.plots.analyses import with_an_effect
from drosim.results.analysis_data import SIGNIFICANT

LISTED_ROWS = 15


class EffectsView(View):
    def answer(self) -> str:
        table = self.table
        column = self.data.labels[0]
        tested = table.filter(table["tested"])
        left_out = len(self._not_simulated()[column].unique())
        silent = len(table[column].unique()) - len(tested[column].unique()) - left_out
        noun = "more candidate" if column == "candidate" else "more group"
        untested = f" {counted(silent, noun)} never fired." if silent else ""
        if left_out:
            untested += (
                f" {counted(left_out, noun)} had smaller predicted effects, and were not "
                "simulated: that does not show that they have none."
            )
        rates = tested["q"].drop_null().to_numpy()
        if len(tested) and not len(with_an_effect(table)):
            return f"Nothing changed in any read-out, so there is nothing to rank.{untested}"
        if len(tested) and not len(rates):
            return (
                f"One trial, or copies of it, cannot test these {len(tested):,} effects.{untested}"
            )
        return (
            f"{(rates < SIGNIFICANT).sum():,} of {len(rates):,} effects have a false-discovery "
            f"rate q below {SIGNIFICANT}.{untested}"
        )

    def _not_simulated(self) -> pa.Table:
        if "predicted" not in self.table.column_names:
            return self.table.slice(0, 0)
        untested = self.table.filter(pc.invert(self.table["tested"]))
        return untested.filter(untested["effect"].is_null())

    def leading_rows(self, most: int) -> list[Row]:
        """Returns the largest effects. In a screen, each read-out has its share of the rows."""
        table = with_an_effect(self.table)
        names = [entry["name"] for entry in self.record["readouts"]]
        if "candidate" not in self.data.labels or len(names) < 2:
            return list(table.slice(0, most).to_pylist())
        each = max(3, most // len(names))
        parts = (
            table.filter(pc.equal(table["readout"], name)) for name in names[:PLOTTED_READOUTS]
        )
        return [row for part in parts for row in part.slice(0, each).to_pylist()]

    def listings(self) -> list[Listing]:
        def numbers(row: Row) -> Sequence[object]:
            values = number_text(row["control_rate"]), number_text(row["effect"], "+.3g")
            return (
                *values,
                interval_text(row),
                row["ratio"],
                chance_text(row["p"]),
                chance_text(row["q"]),
            )

        if not (rows := self.leading_rows(LISTED_ROWS)):
            return []
        headings = (
            self.in_unit("control"),
            self.in_unit("effect"),
            "95% interval",
            "ratio",
            "p",
            "q",
        )
        return [self.listing(rows, headings, numbers)]

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings = {"effect": self.in_unit("Effect", ","), **INTERVAL_HEADINGS, "q": "q", "p": "p"}
        headings |= {"ratio": "Ratio", "control_rate": self.in_unit("Control", ",")}
        test = "Welch's t-test"
        if self.asked.get("is_paired", True):
            test = f"a {self.record['statistics']}"
        return headings, (
            f"The change in the read-out's {self.data.quantity()}. p is from {test}, and q is "
            "the false-discovery rate. Trials differ only in their random input and noise."
        )


def chance_text(value: float | None) -> str | None:
    return None if value is None else f"{value:.2g}"
