"""How an analysis shows itself: in words, in a terminal, in a report and in plots."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from drosim.analysis.kinds import KINDS
from drosim.base.arrays import Row
from drosim.base.errors import InputError, shown
from drosim.base.words import counted
from drosim.experiment.stored import describe_experiment
from drosim.plots.analyses import AnalysisPlots
from drosim.results.analysis_data import AnalysisData

BARS = "Bars are 95% intervals over trials."
INTERVAL_HEADINGS = {"ci_low": "95% from", "ci_high": "to"}
PLOTTED_READOUTS = _NAMED_READOUTS = 6
_LABEL_HEADINGS = {"candidate": "Candidate", "members": "Set", "readout": "Read-out"}


class Link(NamedTuple):
    """A cell of a report's listing that leads to another site."""

    text: str
    address: str


class Listing(NamedTuple):
    """A short table."""

    headings: Sequence[str]
    lines: Sequence[Sequence[object]]
    caption: str = ""
    left_out: int = 0


class Figure(NamedTuple):
    title: str
    caption: str
    draw: Callable[..., Any]  # takes `ax`
    inches: float | Callable[[float], float] = 4.2  # its height, which may follow its width


class View(ABC):
    """How an analysis is shown. Each kind has one, as `VIEW` in its folder's view.py."""

    title: ClassVar[str]
    plots_type: ClassVar[type[AnalysisPlots]]
    is_ranked: ClassVar[bool] = True  # so its report begins with the first rows
    json_parts: ClassVar[tuple[str, ...]] = ()  # tables that --json has beside the main one

    def __init__(self, data: AnalysisData) -> None:
        self.data = data
        self.record = data.record
        self.table = data.table
        self.asked = data.record["question"]
        self.plots: Any = self.plots_type(data)

    @abstractmethod
    def question(self) -> str: ...

    @abstractmethod
    def answer(self) -> str: ...

    @abstractmethod
    def listings(self) -> list[Listing]:
        """Returns the tables that a terminal shows."""

    @abstractmethod
    def number_headings(self) -> tuple[dict[str, str], str]:
        """Returns the headings of its report's table, by column, and that table's caption."""

    @abstractmethod
    def figures(self) -> list[Figure]: ...

    def leading_rows(self, most: int) -> list[Row]:
        """Returns the first rows of a ranked table."""
        return list(self.table.slice(0, most).to_pylist())

    def reported_rows(self) -> list[Row]:
        """Returns the rows of its report's table."""
        return list(self.table.to_pylist())

    def further_listings(self) -> list[Listing]:
        """Returns the tables that its report shows before the figures."""
        return []

    def experiments(self) -> list[str]:
        return [f"The experiment: {describe_experiment(self.record['experiment'])}"]

    def digests(self) -> list[str]:
        return [f"fingerprint: {self.record.get('fingerprint')}"]

    def label_headings(self) -> dict[str, str]:
        first, *others = self.data.labels
        is_by_neuron = self.asked.get("each") in (None, "id")
        details = [n for n in ("type", "side") if is_by_neuron and n in self.table.column_names]
        headings = {name: _LABEL_HEADINGS.get(name, name) for name in (first, *details, *others)}
        return headings | {name: name.title() for name in details}

    def remarks_on(self, row: Row) -> str:
        remarks = {
            "STORM: not a plain response": row["stormed"],
            "graded: its release": self.data.is_graded(row),
            "part of the read-out": row.get("in_readout"),
            "driven": row.get("driven"),
            "silenced (output cut)": row.get("silenced") and "members" not in row,
            "not simulated" if row.get("effect", 0) is None else "never fired": (
                row.get("tested") is False
            ),
            "confirmed": row.get("confirmed"),
            "not confirmed": row.get("confirmed") is False,
            f"responds in {row.get('share') or 0:.0%} of trials": (
                "rate" in row
                and row.get("share") not in (None, 1)
                and row.get("tested") is not False
            ),
        }
        return ", ".join(
            text for text, applies in {**remarks, **self.own_remarks(row)}.items() if applies
        )

    def own_remarks(self, row: Row) -> dict[str, object]:
        """Returns the remarks that a row may have, each with whether it applies."""
        return {}

    def listing(
        self, rows: list[Row], headings: Sequence[str], numbers: Callable[[Row], Sequence[object]]
    ) -> Listing:
        """Returns each row's labels, `numbers` and remarks."""
        data = self.data
        labels = [*data.labels, *(["unit"] if data.unit is None else [])]
        lines = [
            (*(data.shown(r, n) for n in labels), *numbers(r), self.remarks_on(r)) for r in rows
        ]
        return Listing((*labels, *headings, ""), lines)

    def in_unit(self, word: str, comma: str = "") -> str:
        """Returns a heading such as "effect Hz", where all its rows have one unit."""
        return f"{word}{comma} {self.data.unit}".strip() if self.data.unit else word

    @property
    def readouts(self) -> str:
        entries = self.record["readouts"]

        def named(entry: Any) -> str:
            name = self.data.shown({"readout": entry["name"]}, "readout")
            size = f" ({counted(entry['n_neurons'], 'neuron')})" if "label" not in entry else ""
            what = f"the {entry['quantity']} of " if "quantity" in entry else ""
            return f"{what}{name}{size}" if entry["n_neurons"] else name

        rest = len(entries) - _NAMED_READOUTS
        return ", ".join(map(named, entries[:_NAMED_READOUTS])) + (
            f" and {rest:,} more" if rest > 0 else ""
        )

    @property
    def stretch(self) -> str:
        ends = ("from", self.asked["start"]), ("until", self.asked["stop"])
        return "".join(f" {word} {time}" for word, time in ends if time)


def view_of(data: AnalysisData) -> View:
    if data.kind not in KINDS:
        raise InputError(f"This drosim knows no analysis called {shown(data.kind)}. Upgrade it.")
    view: type[View] = importlib.import_module(f"drosim.analysis.kinds.{data.kind}.view").VIEW
    return view(data)


def number_text(value: float | None, form: str = ".3g") -> str | None:
    return None if value is None else format(value, form)


def interval_text(row: Row, low: str = "ci_low", high: str = "ci_high") -> str | None:
    return None if row[low] is None else f"{row[low]:.3g} to {row[high]:.3g}"
