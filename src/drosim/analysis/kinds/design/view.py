"""A design in words, tables and plots."""

import functools
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from drosim.analysis.hits_view import hit_listings
from drosim.analysis.view import Figure, Listing, View, interval_text, number_text
from drosim.base.arrays import Row
from drosim.base.errors import InputError
from drosim.base.words import counted
from drosim.experiment.stored import describe_experiment
from drosim.plots import analyses, figures
from drosim.plots.circuits import draw_circuit, height_of
from drosim.results.analysis_data import AnalysisData
from drosim.results.circuit import Circuit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CIRCUIT = "circuit.json"
_LISTED_HITS = 15
_TOGETHER = (
    "Effects are from fresh trials, and their 95% intervals hold for all the finalists together."
)


class DesignPlots(analyses.AnalysisPlots):
    names = ("sets", "circuit")

    def sets(self, *, top: int = 10, ax: "Axes | None" = None) -> "Axes":
        """Draws the best sets' effects on each read-out, with their 95% intervals."""
        data = self.data
        best = data.table.slice(0, figures.row_count(top)).to_pylist()
        ax = figures.axes_or_new(ax)
        if not best:
            ax.text(0.5, 0.5, "No set works.", ha="center", transform=ax.transAxes)
            ax.set_axis_off()
            return analyses.marked(data, ax)
        rows = data.parts["finalists.parquet"].to_pylist()
        found = {(row["members"], row["activated"], row["readout"]): row for row in rows}
        readouts = [entry["name"] for entry in data.record["readouts"]][: len(figures.LINES)]
        entries = []
        for number, (readout, colour) in enumerate(zip(readouts, figures.LINES, strict=False)):
            own = [found[row["members"], row["activated"], readout] for row in best]
            y = [place + 0.6 * ((number + 0.5) / len(readouts) - 0.5) for place in range(len(own))]
            ax.hlines(y, [row["low"] for row in own], [row["high"] for row in own], color=colour)
            marker = "s" if own[0]["goal"] == "spare" else "o"
            (dots,) = ax.plot([row["effect"] for row in own], y, marker, color=colour, ms=5)
            unit = f", {data.unit_of(readout)}" if data.unit is None else ""
            entries.append((dots, f"{own[0]['goal']} {data.with_paper_name(readout)}{unit}"))
        ax.axvline(0, color=figures.FAINT, zorder=0)
        names = ("\n".join(map(figures.as_text, _lines_of(data, row))) for row in best)
        figures.label_rows(ax, list(names))
        ax.set_xlabel(analyses.axis_label(data, "Change in", None), wrap=True)
        figures.add_legend(ax, entries)
        return analyses.marked(data, ax, best)

    def circuit(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the circuit through which the best set acts."""
        if not (circuit := _circuit(self.data)):
            raise InputError("No set works, so there is no circuit.")
        return draw_circuit(circuit, ax=ax)


class DesignView(View):
    title = "Design"
    plots_type = DesignPlots
    json_parts = ("finalists", "hits")

    def question(self) -> str:
        return f"Looked for sets of up to {self.asked['most']} that {describe_goals(self)}"

    def answer(self) -> str:
        design = self.record["design"]
        count = design["sets_tried"]
        tried = (
            f"All {count:,} sets were"
            if design["is_exhaustive"]
            else f"{counted(count, 'set')} were"
        )
        search = (
            f"{tried} tried, and {design['finalists']:,} got "
            f"{counted(self.record['experiment']['trials'], 'fresh trial')}."
        )
        if not design["is_exhaustive"]:
            search += " A better set may be among those that were not tried."
        rows = self.table.to_pylist()
        if not rows:
            return f"Nothing works: no set meets the goal beyond chance. {search}"
        best = f"The best set is {self._result(rows[0])}."
        if rows[0]["stormed"]:
            best += " The network stormed, so that is no plain response."
        elif not rows[0]["spares"]:
            best += f" It changes {rows[0]['changes']}, and no set was found that spares that."
        single = next((row for row in rows if row["size"] == 1), None)
        if single is None:
            best += " No single candidate works."
        elif single is not rows[0]:
            harm = "" if single["spares"] else f", but changes {single['changes']}"
            best += f" The best single candidate is {self._result(single)}{harm}."
        return f"{best} {search}"

    def _result(self, row: Row) -> str:
        unit = self.data.unit_of(row["readout"])
        change = f"{row['effect']:+.3g} {unit}".strip()
        name = ", ".join(_lines_of(self.data, row, has_remarks=False))
        return (
            f"{name}, with {change} in {self.data.shown(row, 'readout')} "
            f"({interval_text(row, 'low', 'high')})"
        )

    def listings(self) -> list[Listing]:
        def numbers(row: Row) -> Sequence[object]:
            values = number_text(row["control_rate"]), number_text(row["effect"], "+.3g")
            return *values, interval_text(row, "low", "high")

        if not len(self.table):
            return []
        headings = self.in_unit("control"), self.in_unit("effect"), "95% interval"
        sets = self.listing(self.table.to_pylist(), headings, numbers)
        return [sets, *hit_listings(self, _LISTED_HITS, False)]

    def further_listings(self) -> list[Listing]:
        return hit_listings(self, _LISTED_HITS, True)

    def own_remarks(self, row: Row) -> dict[str, object]:
        return {
            f"changes {row['changes']}": row["changes"],
            f"silencing {row.get('silenced')}": row.get("silenced") and self.asked["activated"],
            f"no line for {row.get('lacking')}": row.get("lacking"),
        }

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings = {"effect": self.in_unit("Effect", ","), "low": "95% from", "high": "to"}
        return headings | {"control_rate": self.in_unit("Control", ","), "n_neurons": "Cells"}, (
            f"{_TOGETHER} With several goals, a row has the one that its set meets least."
        )

    def experiments(self) -> list[str]:
        return [
            "The experiment: "
            f"{describe_experiment(self.record['experiment'], 'gave no other input')}"
        ]

    def figures(self) -> list[Figure]:
        if not (circuit := _circuit(self.data)):
            return []
        caption = (
            "A number is the change that the set makes to the mean depolarisation, in mV, that one "
            "node gives a cell of the other. Rates are with the set. It is of one trial."
        )
        height = functools.partial(height_of, circuit)
        return [
            Figure("The best sets", _TOGETHER, self.plots.sets, 1.6 + 0.42 * len(self.table)),
            Figure("How the best set acts", caption, self.plots.circuit, height),
        ]


VIEW = DesignView


def describe_goals(view: View) -> str:
    """Returns a sentence's end such as "increase DNp09, by driving any of 8 candidates."."""
    asked = view.asked
    names = {"increase": asked["increase"], "decrease": asked["decrease"], "spare": asked["spare"]}
    goals = " and ".join(
        f"{word} {', '.join(map(view.data.with_paper_name, own))}"
        for word, own in names.items()
        if own
    )
    quantity = view.data.quantity(next(iter([*names["increase"], *names["decrease"]])))
    ways = []
    if asked["activated"]:
        hz = (asked["rates"] or [0])[0]
        ways.append(f"driving any of {counted(asked['activated'], 'candidate')} at {hz:g} Hz")
    if asked["silenced"]:
        verb = "holding at rest" if asked["method"] == "hold" else "silencing"
        ways.append(f"{verb} any of {counted(asked['silenced'], 'candidate')}")
    measured = "" if quantity == "rate" else f", in their {quantity}"
    return f"{goals}{measured}{view.stretch}, by {' or '.join(ways)}."


def _lines_of(data: AnalysisData, row: Row, has_remarks: bool = True) -> list[str]:
    """Returns a set's name in parts: what is driven, what is silenced, and any remark."""
    question = data.record["question"]
    is_mixed = question["activated"] and question["silenced"]
    parts = [
        f"{data.shown({'members': row[action]}, 'members')}{f' {action}' if is_mixed else ''}"
        for action in ("activated", "silenced")
        if row[action]
    ]
    return [*parts, *(["(stormed)"] if row["stormed"] and has_remarks else [])]


def _circuit(data: AnalysisData) -> Circuit | None:
    stored = json.loads(data.parts[CIRCUIT])
    return Circuit(**stored) if stored else None
