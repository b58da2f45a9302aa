"""What it takes to do a stored run, screen or design again."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drosim.analysis.analysis import Analysis, analysis_data, read_analysis
from drosim.analysis.candidates import stored_sets
from drosim.analysis.stored_points import read_points
from drosim.analysis.stored_readouts import stored_readouts
from drosim.base.arrays import Row
from drosim.base.errors import InputError
from drosim.base.folders import ANALYSIS_RECORD, RECORD
from drosim.connectome.connectome import Connectome
from drosim.connectome.groups import Groups, named_sets
from drosim.connectome.loading import same_connectome
from drosim.engine.result import Result, run_data
from drosim.experiment.sources import Request
from drosim.results.analysis_data import CELLS, AnalysisData


class Repeat(NamedTuple):
    fly: Connectome
    request: Request
    points: list[tuple[Row, Request]]  # if it varied something
    options: dict[str, Any]  # those of `screen`, if it is one
    design: AnalysisData | None = None


def is_stored(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return any(Path(source, name).expanduser().is_file() for name in (RECORD, ANALYSIS_RECORD))
    return isinstance(source, Result | Analysis)


def repeat_of(source: Any, connectome: Connectome | str | None) -> Repeat:
    if isinstance(source, str | os.PathLike) and Path(source, RECORD).expanduser().is_file():
        source = Result(run_data(source))
    if isinstance(source, Result):
        return Repeat(run_data(source).connectome(connectome), run_data(source).request, [], {})
    stored = analysis_data(source if isinstance(source, Analysis) else read_analysis(source))
    record = stored.record
    question = stored.record["question"]
    if stored.kind not in ("screen", "design"):
        raise InputError(
            f"Only a run, a screen or a design can be repeated, and this is a {stored.kind}."
        )
    if not len(stored.table):
        raise InputError("No set of this design works, so there is no finding to repeat.")
    fly = same_connectome(record["connectome"], connectome, f"This {stored.kind}")
    if stored.kind == "design":
        own = {"start": question["start"], "stop": question["stop"]}
        measured = {"readout": stored_readouts(fly, stored), **own}
        return Repeat(fly, next(read_points(stored))[1], [], measured, stored)
    options: dict[str, Any] = {
        "method": question.get("method", "output"),
        "rate": question["rates"],
        "pairs": question.get("pairs", False),
        "start": question["start"],
        "stop": question["stop"],
    }
    each = f"{question['action']}_each"
    if CELLS not in stored.parts:
        raise InputError(
            "An earlier drosim made this screen, and did not keep which neurons its names stood "
            "for. Give the experiment and the screen's own flags instead."
        )
    (_, request), *points = read_points(stored)
    options |= {
        each: _candidates(fly, stored),
        "readout": stored_readouts(fly, stored),
    }
    return Repeat(fly, request, points if question["vary"] else [], options)


def _candidates(fly: Connectome, stored: AnalysisData) -> Groups:
    groups = named_sets(fly.selecting, stored_sets(stored.parts[CELLS], "candidate"), "candidates")
    if "n_whole" not in stored.table.column_names:
        return groups
    wholes = dict(
        zip(*stored.table.select(["candidate", "n_whole"]).to_pydict().values(), strict=True)
    )
    return replace(groups, wholes=np.array([wholes[name] for name in groups.names]))
