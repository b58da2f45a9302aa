"""Each public data set through `score`, for the plain model and for profiles."""

import warnings
from typing import TypedDict

from drosim.analysis.analysis import analysis_data
from drosim.analysis.kinds.score.scoring import score
from drosim.analysis.running import Options
from drosim.base.errors import DrosimWarning
from drosim.connectome.connectome import Connectome
from drosim.experiment.profile import with_profile
from drosim.experiment.sources import Request
from drosim.results.analysis_data import AnalysisData
from drosim.validation.data_sets import DataSet
from drosim.validation.figures import Scored

PLAIN = "plain"


class ScoreRow(TypedDict):
    """One figure of one model."""

    data_set: str
    title: str
    figure: str
    source: str
    model: str
    score: str | None  # over all conditions; these five are in words, and None if there is none
    held_out: str | None
    input: str | None
    control: str | None
    ceiling: str | None
    skipped: str | None  # the reason
    numbers: dict[str, float | None]  # those of `score`, over all conditions


def scored(
    fly: Connectome, data_set: DataSet, table: object, profile: object, options: Options
) -> AnalysisData:
    keys = data_set.keys(with_profile(Request({"profile": profile})).sense_defaults("light"))
    with warnings.catch_warnings():  # a model's storms and limits are what is being scored
        warnings.simplefilter("ignore", DrosimWarning)
        return analysis_data(score(fly, keys, recordings=table, profile=profile, **vars(options)))


def score_rows(data_set: DataSet, model: str, found: AnalysisData | str) -> list[ScoreRow]:
    """Returns a row for each figure of the data set. `found` may be why it was skipped."""
    rows = []
    for figure in data_set.figures:
        row: ScoreRow = {
            "data_set": data_set.name,
            "title": f"{data_set.title}: {figure.title}",
            "figure": figure.title,
            "source": data_set.source,
            "model": model,
            "score": None,
            "held_out": None,
            "input": None,
            "control": None,
            "ceiling": None,
            "skipped": found if isinstance(found, str) else None,
            "numbers": {},
        }
        if not isinstance(found, str):
            whole = Scored.of(found, "all")
            held_out = Scored.of(found, "held_out")
            row["numbers"] = {k: v for k, v in whole.scores.items() if not isinstance(v, str)}
            row["score"] = figure.text(whole, "predicted")
            row["held_out"] = figure.text(held_out, "predicted") if held_out.scores else None
            row["control"] = figure.text(whole, "control")
            if "input" in whole.targets.column_names:
                row["input"] = figure.text(whole, "input")
            if figure.has_ceiling and whole.scores["ceiling_r"] is not None:
                row["ceiling"] = f"{whole.scores['ceiling_r']:.2f}"
        rows.append(row)
    return rows
