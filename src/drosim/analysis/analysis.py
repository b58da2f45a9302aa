"""The answer of a screen, sweep, calibration or comparison, as users handle it."""

import copy
import os
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from drosim.analysis.view import view_of
from drosim.base.errors import InputError
from drosim.base.notebooks import SHOWN_ROWS, notebook_html
from drosim.connectome.connectome import to_frame
from drosim.inputs.rest import COLUMNS
from drosim.results.analysis_data import PROFILE, AnalysisData, read_analysis_data
from drosim.results.records import AnalysisRecord

if TYPE_CHECKING:
    import pandas as pd


class NoSuchTableError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` and a notebook's completion work."""


class Analysis:
    """The answer of `screen`, `sweep`, `compare`, `fit`, `balance` or any other analysis.

    Attributes:
        kind: Which of those it is.
        stormed: Whether any of its trials did.
        synthetic: Whether its connectome is generated, and so says nothing about a fly.

    Examples:
        >>> dose = drosim.sweep("standin", "sugar-100hz", vary={"rate": [50, 100]}, trials=3)
        >>> len(dose.table), len(dose.trials)
        (2, 6)
    """

    def __init__(self, data: AnalysisData) -> None:
        self.kind = data.kind
        self.synthetic = data.synthetic
        self.stormed = data.stormed
        self._data = data

    def __repr__(self) -> str:
        remarks = (", synthetic" if self.synthetic else "") + (", stormed" if self.stormed else "")
        fly = self._data.record["connectome"]["name"]
        return f"<Analysis: {self.kind} on {fly}{remarks}, {len(self._data.table):,} rows>"

    def _repr_html_(self) -> str:
        data = self._data
        view = view_of(self._data)
        sentences = [view.question(), view.answer(), *data.record["warnings"]]
        return notebook_html(self, sentences, data.table.slice(0, SHOWN_ROWS).to_pylist())

    @property
    def table(self) -> "pd.DataFrame":
        """The answer: effects, a sweep's points, findings, or recordings and predictions."""
        return self._frame(self._data.table)

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each simulated trial and read-out; from `robust`, each finding and wiring."""
        return self._frame(self._data.trials)

    @property
    def scores(self) -> "pd.DataFrame":
        """Of a score or a fit: r and the error of each split, with their baselines."""
        return self._part("scores")

    @property
    def group_scores(self) -> "pd.DataFrame":
        """The scores of each group of cells."""
        return self._part("group_scores")

    @property
    def parameters(self) -> "pd.DataFrame":
        """Of a fit: each free `key`, its `value`, its interval, and whether it is `determined`."""
        return self._part("parameters")

    @property
    def hits(self) -> "pd.DataFrame":
        """Of a screen or a design: each hit's cells, transmitter, `confidence`, lines and links."""
        return self._part("hits")

    @property
    def lines(self) -> "pd.DataFrame":
        """Of a screen or a design with `lines`: what each line that covers a hit does, whole."""
        return self._part("lines")

    @property
    def finalists(self) -> "pd.DataFrame":
        """Of a design: each set that got fresh trials, `confirmed` or not, in every read-out."""
        return self._part("finalists")

    @property
    def ranking(self) -> "pd.DataFrame":
        """Of a prediction: its conditions, by how much measuring each would narrow the values."""
        return self._part("ranking")

    @property
    def sets(self) -> "pd.DataFrame":
        """Of a prediction: the sets of values that fit the data about as well."""
        return self._part("sets")

    @property
    def traces(self) -> "pd.DataFrame":
        """With traces: the scores of each in a score or a fit, and each frame of a prediction."""
        return self._part("traces")

    @property
    def fitted(self) -> dict[str, Any]:
        """Of a fit: the experiment with its fitted values, which `drosim.run` takes."""
        if (text := self._data.parts.get("fitted.toml")) is None:
            raise NoSuchTableError(f"A {self.kind} has no fitted experiment.")
        return tomllib.loads(str(text))

    @property
    def profile(self) -> dict[str, Any]:
        """Of a balance or a fit: the profile that it has made, which `drosim.run` takes."""
        if (text := self._data.parts.get(PROFILE)) is None:
            why = "this brain has not settled" if self.kind == "balance" else f"it is a {self.kind}"
            raise NoSuchTableError(f"This analysis has no profile, since {why}.")
        keys = tomllib.loads(str(text))
        for rest in keys.get("rest", ()) if self.kind == "balance" else ():
            rest["table"] = {name: self._data.table[name].to_numpy() for name in ("id", *COLUMNS)}
        return keys

    @property
    def record(self) -> AnalysisRecord:
        """The content of `analysis.json`."""
        return copy.deepcopy(self._data.record)

    @property
    def plot(self) -> Any:
        """Its plots, such as `effects`, `curves` or `predictions`. Print it to see which.

        Each draws on `ax`, or on a new figure, and returns the axes.
        """
        return view_of(self._data).plots

    def _part(self, name: str) -> "pd.DataFrame":
        if (table := self._data.parts.get(f"{name}.parquet")) is None:
            raise NoSuchTableError(f"A {self.kind} has no {name}. Its answer is its table.")
        return self._frame(table)

    def _frame(self, table: pa.Table) -> "pd.DataFrame":
        frame = to_frame(table, self.synthetic)
        frame.attrs["stormed"] = self.stormed
        return frame


def read_analysis(folder: str | os.PathLike[str]) -> Analysis:
    """Open the folder of a screen, a fit or any other analysis. It needs no connectome.

    Args:
        folder: What `out` was.

    Returns:
        The analysis.

    Examples:
        >>> _ = drosim.sweep("standin", "sugar-100hz", vary={"rate": [50, 100]}, out="runs/dose")
        >>> drosim.read_analysis("runs/dose").kind
        'sweep'
    """
    return Analysis(read_analysis_data(Path(folder).expanduser()))


def analysis_data(analysis: Analysis) -> AnalysisData:
    return analysis._data
