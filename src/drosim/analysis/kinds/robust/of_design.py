"""Tries a design's confirmed sets on redrawn wirings."""

from dataclasses import replace

import numpy as np

from drosim.analysis.analysis import Analysis
from drosim.analysis.candidates import stored_sets
from drosim.analysis.grid import Point
from drosim.analysis.kinds.design.bench import Bench
from drosim.analysis.kinds.design.goals import Goals
from drosim.analysis.kinds.design.pool import Treatment
from drosim.analysis.kinds.robust.findings import TABLE, Findings, conclude
from drosim.analysis.study import Study
from drosim.base.errors import InputError
from drosim.connectome.connectome import select_indices
from drosim.results.analysis_data import CELLS, AnalysisData
from drosim.results.readouts import Readouts, Span
from drosim.results.records import Question


def of_design(
    study: Study, design: AnalysisData, points: list[Point], readouts: Readouts, question: Question
) -> Analysis:
    """A set holds where it meets every goal, and still spares what it spared."""
    asked = design.record["question"]
    if readouts.names != [entry["name"] for entry in design.record["readouts"]]:
        raise InputError("A design is repeated with its own read-outs. Leave --readout out.")
    if points[0].experiment.trials < 2:
        raise InputError("A design's sets cannot be tested in one trial. Leave --trials out.")
    goals = Goals.stored(readouts, asked)
    if holds := asked["method"] == "hold":
        points = [replace(p, experiment=replace(p.experiment, least_model=2)) for p in points]
    span = Span(question["start"], question["stop"])
    setups = study.setups.add_points(points, readouts, span, may_be_idle=True)
    rows = design.table.to_pylist()
    cells = {role: stored_sets(design.parts[CELLS], role) for role in ("activated", "silenced")}
    treatments = [
        Treatment.of(
            (
                (select_indices(study.fly.selecting, own[row[role]]), role == "activated")
                for role, own in cells.items()
                if row[role]
            ),
            (asked["rates"] or [0])[0],
        )
        for row in rows
    ]
    study.fingerprint.add([treatment.key.hex() for treatment in treatments])
    with study.open(points[0].experiment, asked | question, [TABLE], readouts) as finished:
        if finished:
            return finished
        effects, agrees, stormed = np.zeros((3, len(setups), len(rows)))
        for wiring, setup in enumerate(setups):
            bench = Bench(study, replace(setup, holds=holds), goals, "Repeating")
            found = zip(rows, bench.verdicts(treatments), bench.outcomes(treatments), strict=True)
            for place, (row, verdict, outcome) in enumerate(found):
                effects[wiring, place] = verdict.effects[readouts.names.index(row["readout"])]
                agrees[wiring, place] = verdict.works and not (
                    row["spares"] and verdict.harmed.any()
                )
                stormed[wiring, place] = outcome.stormed or bench.control.stormed
        labels = design.table.select(["members", "readout"])
        details = design.table.select(["activated", "silenced", "n_neurons"])
        return conclude(study, Findings(labels, details, effects, agrees > 0, stormed > 0))
