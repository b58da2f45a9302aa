"""The figures that the scoreboard shows. Each is read from what `score` has found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis.view import number_text
from drosim.base.arrays import Doubles, Row
from drosim.results.analysis_data import AnalysisData

_TUNED_R = 0.6
_ANSWERING_HZ = 5


@dataclass(frozen=True)
class Scored:
    """One split of a score that has one set. A predictor is "predicted", "control" or "input"."""

    scores: Row  # empty if it has no such split
    groups: list[Row]
    targets: pa.Table  # a row for each

    @classmethod
    def of(cls, found: AnalysisData, split: str) -> "Scored":
        names = ["pooled_scores"] if split == "all" else ["scores", "group_scores"]
        every = (row for name in names for row in found.parts[f"{name}.parquet"].to_pylist())
        rows = [row for row in every if row["split"] == split]
        targets = found.table.take(
            np.unique(found.table["target"].to_numpy(), return_index=True)[1]
        )
        if split != "all":
            targets = targets.filter(pc.equal(targets["split"], split))
        return cls(rows[0] if rows else {}, rows[1:], targets)

    def values(self, predictor: str) -> Doubles:
        return np.asarray(self.targets[predictor].to_numpy(), np.float64)

    def number(self, name: str, predictor: str) -> float | None:
        found: float | None = self.scores[_column(name, predictor)]
        return found


class BoardFigure(NamedTuple):
    title: str
    text: Callable[[Scored, str], str | None]  # of a predictor
    has_ceiling: bool = False


def _column(name: str, predictor: str) -> str:
    return name if predictor == "predicted" else f"{predictor}_{name}"


def _r(scored: Scored, predictor: str) -> str:
    if (r := scored.number("r", predictor)) is None:
        return "flat" if scored.values(predictor).any() else "silent"
    return f"{r:.2f}".replace("-", "−")


def _area(scored: Scored, predictor: str) -> str | None:
    return number_text(scored.number("auc", predictor), ".2f")


def _count(name: str, out_of: str) -> Callable[[Scored, str], str]:
    return lambda scored, predictor: (
        f"{scored.number(name, predictor):g} of {scored.scores[out_of]:g}"
    )


def _tuned_types(scored: Scored, predictor: str) -> str:
    tuned = sum((row[_column("r", predictor)] or 0) >= _TUNED_R for row in scored.groups)
    return f"{tuned} of {len(scored.groups)}"


def _answering(scored: Scored, predictor: str) -> str:
    groups = np.array(scored.targets["neurons"].to_pylist())
    answering = set(groups[scored.values(f"{predictor}_rate") >= _ANSWERING_HZ])
    return f"{len(answering)} of {len(set(groups))}"


CORRELATION = BoardFigure("r", _r, has_ceiling=True)
ERROR = BoardFigure("error in Hz", lambda scored, p: number_text(scored.number("rmse", p), ".0f"))
MEAN = BoardFigure("mean (flies: 0.12)", lambda scored, p: f"{scored.values(p).mean():.2f}")
MEDIAN = BoardFigure("median (flies: 7.6%)", lambda scored, p: f"{np.median(scored.values(p)):.1%}")
ANSWERING = BoardFigure(f"at {_ANSWERING_HZ} Hz or more (flies: 16 of 17)", _answering)
TUNED_TYPES = BoardFigure(f"types with r ≥ {_TUNED_R}", _tuned_types)
OF_YES_OR_NO = (
    BoardFigure("ROC area", _area),
    BoardFigure("hits", _count("hits", "yes")),
    BoardFigure("false alarms", _count("false_alarms", "no")),
)
