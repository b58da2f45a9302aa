"""A score in words and tables."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

from drosim.analysis.kinds.score.plots import ScorePlots, recorded_rows
from drosim.analysis.kinds.score.scoring import TRACES
from drosim.analysis.kinds.score.trace_panels import traces_in
from drosim.analysis.view import PLOTTED_READOUTS, Figure, Listing, View
from drosim.base.arrays import Row
from drosim.base.words import counted
from drosim.experiment.stored import describe_experiment
from drosim.plots.traces import MOST_GROUPS, MOST_PANELS, inches_for

_LISTED_GROUPS = 12
_REPORTED_GROUPS = 400
_SCORES = (
    "r and the error (rmse) have 95% intervals over conditions; r needs four of those for one, and "
    "the error three. Beside them: the error of always predicting the mean, a control wiring, and "
    "the ceiling, which is the r that a perfect model would have with such repeats."
)


class ScoreView(View):
    title = "Score"
    plots_type = ScorePlots
    is_ranked = False
    json_parts: ClassVar[tuple[str, ...]] = ("scores", "group_scores")

    def part(self, name: str) -> list[Any]:
        table: Any = self.data.parts[f"{name}.parquet"]
        return list(table.to_pylist())

    @property
    def data_in_words(self) -> str:
        conditions = counted(self.record["conditions"], "condition")
        sources = ", ".join(dict.fromkeys(self.record["recordings"]))
        noun = "value" if TRACES in self.data.parts else "row"
        return f"{counted(len(self.table), noun)} of {sources}, in {conditions}"

    def reported_rows(self) -> list[Row]:
        return list(recorded_rows(self.data).to_pylist())

    def question(self) -> str:
        return f"Predicted {self.data_in_words}."

    def answer(self) -> str:
        """Returns the summary of the held-out rows, or of all rows if none is held out."""
        last = {row["set"]: row for row in self.part("scores")}
        return " ".join((f"{name}: " if name else "") + _verdict(row) for name, row in last.items())

    def listings(self) -> list[Listing]:
        return self._score_listings(_LISTED_GROUPS)

    def further_listings(self) -> list[Listing]:
        return self._score_listings(_REPORTED_GROUPS)

    def label_headings(self) -> dict[str, str]:
        named = {
            "set": "Set",
            "neurons": "Cells",
            "start": "From",
            "stop": "Until",
            "repeat": "Repeat",
        }
        keys = [
            n
            for n in self.table.column_names
            if n.removeprefix("versus.") in self.record["key_columns"]
        ]
        return {key: key for key in keys} | {
            n: h for n, h in named.items() if n in self.table.column_names
        }

    def number_headings(self) -> tuple[dict[str, str], str]:
        headings = {
            "value": "Measured",
            "predicted": "Predicted",
            "control": "Control wiring",
            "split": "Split",
        }
        notes = {
            name: name for name in self.record["note_columns"] if name in self.table.column_names
        }
        of_traces = " A trace is given by its mean." if TRACES in self.data.parts else ""
        return headings | notes, f"The recordings, with the model's value for each.{of_traces}"

    def experiments(self) -> list[str]:
        done = describe_experiment(self.record["experiment"], "gave each condition its input")
        return [f"The experiment: {done}"]

    def figures(self) -> list[Figure]:
        figures = []
        traces = traces_in(self.data)
        for name in list(dict.fromkeys(row["set"] for row in self.part("scores")))[
            :PLOTTED_READOUTS
        ]:
            of = f": {name}" if name else ""
            if len(own := traces[traces["set"] == name]):
                caption = (
                    f"It shows the first {MOST_PANELS} conditions, and the {MOST_GROUPS} groups of "
                    "cells that vary most."
                )
                inches = functools.partial(inches_for, own["condition"].nunique())
                draw = functools.partial(self.plots.traces, name)
                figures.append(Figure(f"Traces{of}", caption, draw, inches))
                continue
            scatter, tuning = (
                functools.partial(plot, name)
                for plot in (self.plots.predictions, self.plots.tuning)
            )
            figures.append(
                Figure(
                    f"Measured against predicted{of}",
                    "A dot is the mean of a measurement's repeats.",
                    scatter,
                )
            )
            caption = (
                "Dots are measured, and open where held out. The line is the model. It shows six "
                "groups at most."
            )
            figures.append(Figure(f"Tuning{of}", caption, tuning, 5.5))
        return figures

    def _score_listings(self, most: int) -> list[Listing]:
        scores = self.part("scores")
        groups = self.part("group_scores")
        listings = [_listing(scores, ("set", "split"))._replace(caption=_SCORES)]
        if len(groups) > len(scores):
            shown = [
                row | {"neurons": self.data.with_paper_name(row["neurons"])}
                for row in groups[:most]
            ]
            each = _listing(shown, ("set", "neurons", "split"))
            listings.append(
                each._replace(caption="Each group of cells:", left_out=len(groups) - len(shown))
            )
        return listings


VIEW = ScoreView


def _listing(rows: Sequence[Row], labels: Sequence[str]) -> Listing:
    """Returns the rows as a listing. A column that no row has is left out."""

    def number(row: Row, name: str, form: str) -> str | None:
        if row.get(name) is None:
            return None
        low = row.get(f"{name}_low")
        high = row.get(f"{name}_high")
        return f"{row[name]:{form}}" + (
            f" ({low:{form}} to {high:{form}})" if low is not None else ""
        )

    def line(row: Row) -> dict[str, Any]:
        is_binary = row.get("yes") is not None
        return {
            **{name: row[name] or None for name in labels},
            "n": row["n"],
            "r": number(row, "r", ".2f"),
            "rmse": number(row, "rmse", ".3g"),
            "hits": f"{row['hits']:g} of {row['yes']:g}" if is_binary else None,
            "false alarms": f"{row['false_alarms']:g} of {row['no']:g}" if is_binary else None,
            "ROC area": number(row, "auc", ".2f"),
            "mean's rmse": number(row, "mean_rmse", ".3g"),
            "unfitted r": number(row, "unfitted_r", ".2f"),
            "unfitted rmse": number(row, "unfitted_rmse", ".3g"),
            "input r": number(row, "input_r", ".2f"),
            "control r": number(row, "control_r", ".2f"),
            "control rmse": number(row, "control_rmse", ".3g"),
            "ceiling r": number(row, "ceiling_r", ".2f"),
            "": "never fired" if row.get("silent") else None,
        }

    lines = list(map(line, rows))
    headings = [
        name for name in lines[0] if name == "r" or any(each[name] is not None for each in lines)
    ]
    return Listing(
        headings,
        [[each[name] or "" if not name else each[name] for name in headings] for each in lines],
    )


def _verdict(row: Row) -> str:
    rows = "held-out rows" if row["split"] == "held_out" else "rows"
    if row.get("yes") is not None:
        area = "" if row["auc"] is None else f", and an area under the ROC of {row['auc']:.2f}"
        return (
            f"On the {rows} there are {row['hits']:g} hits of {row['yes']:g} and "
            f"{row['false_alarms']:g} false alarms of {row['no']:g}{area}."
        )
    r = "r is undefined" if row["r"] is None else f"r = {row['r']:.2f}"
    if "unfitted_r" in row:
        before = "undefined" if row["unfitted_r"] is None else f"{row['unfitted_r']:.2f}"
        r += f" (before the fit, {before})"
    if row["mean_rmse"] is None:
        return f"On the {rows} {r}, and the error is {row['rmse']:.3g}."
    than = "not clearly better than" if row["rmse"] < row["mean_rmse"] else "no better than"
    if row.get("beats_mean"):
        than = "better than"
    return (
        f"On the {rows} {r}, and the error of {row['rmse']:.3g} is {than} the mean's "
        f"{row['mean_rmse']:.3g}."
    )
