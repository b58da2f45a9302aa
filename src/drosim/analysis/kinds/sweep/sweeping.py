"""`drosim.sweep`: read-outs over a grid of experiment values."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import labelled, table_of
from drosim.analysis.grid import grid_points
from drosim.analysis.running import Options
from drosim.analysis.statistics import (
    are_copies,
    interval_of_trials,
    share_with_a_value,
    spread,
    too_few_trials,
)
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Setup
from drosim.analysis.trial_table import TrialTable
from drosim.base.arrays import Row
from drosim.base.errors import InputError
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome
from drosim.engine.runs import parse
from drosim.experiment.sources import ExperimentSource, read_request
from drosim.inputs.fields import Keys
from drosim.results.measures.registry import chosen_measure, usual_measure
from drosim.results.readouts import Span, named_readouts
from drosim.results.records import Question
from drosim.results.storms import has_stormed

SWEEP_TABLE = "sweep.parquet"


def sweep(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    vary: Mapping[str, Any],
    readout: Any = "all",
    measure: str | None = None,
    indicator: str | Keys | None = None,
    start: str | None = None,
    stop: str | None = None,
    backend: str = "auto",
    threads: int | None = None,
    scheduler: object = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
    **keys: Any,
) -> Analysis:
    """Run an experiment at every combination of some of its values, and measure the read-outs.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: A TOML file, a preset such as "sugar-100hz", or a dict with the keys of such a
            file.
        vary: A list of values for each key. A key is a parameter such as "w_syn", "seed" or
            "shuffle", or a section's value such as "drive.sugar.rate".
        readout: What to measure: a selector or a behaviour such as "body.turning"; a list of those;
            or a dict of them, or of lists of IDs, by name.
        measure: What is measured in the cells: "rate" or "release" in Hz, "voltage" in mV, "dff",
            "latency" in ms, or the "share" of them that fires.
        indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`. By default
            GCaMP6f.
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        scheduler: A Dask cluster to run on: its address, or a `Client`.
        out: A folder for the answer. The same call resumes there after an interruption.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.
        **keys: Keys of the experiment, as in `run`, such as `trials=10`.

    Returns:
        An analysis whose `table` has a row for each point and read-out. The column `rate` holds the
        measure's mean over trials, between `ci_low` and `ci_high`.

    Examples:
        >>> dose = drosim.sweep("standin", "sugar-100hz", vary={"rate": [0, 100]}, readout="sugar")
        >>> dose.table["rate"].round(-1).tolist()
        [0.0, 100.0]
    """
    if not vary:
        raise InputError("There is nothing to sweep. Name values to vary, as in w_syn=0.1,0.2.")
    request = read_request(experiment).override(**keys)
    with showing_progress(progress):
        fly, base = parse(request, connectome, threads)
        points = grid_points(request, fly, vary, threads)
    usual = usual_measure(*(point.experiment for point in points))
    readouts = named_readouts(fly.selecting, readout, chosen_measure(measure, indicator, usual))
    study = Study("sweep", fly, Options(backend, threads, scheduler, out, force))
    setups = study.setups.add_points(points, readouts, Span(start, stop))
    study.remarks.hold(too_few_trials(base.trials))
    question: Question = {"vary": list(points[0].values), "start": start, "stop": stop}
    with (
        showing_progress(progress),
        study.open(base, question, [SWEEP_TABLE], readouts) as finished,
    ):
        if finished:
            return finished
        measurements = study.runner.run_controls("Sweeping", setups)
        table, trials = tabulate(setups, [point.values for point in points], measurements)
        study.tell_of_storms()
        return study.finish(table, trials)


def tabulate(
    setups: Sequence[Setup],
    labels: Sequence[Row],
    measurements: Sequence[list[Measurement]],
) -> tuple[pa.Table, pa.Table]:
    """Returns a row for each setup and read-out, and one for each of their trials."""
    rows = []
    trials = []
    for setup, values, of_setup in zip(setups, labels, measurements, strict=True):
        storms = sum(map(has_stormed, of_setup))
        for index, name in enumerate(setup.readouts.names):
            rate = over_trials(setup, of_setup, index)
            rows.append(
                {**values, "readout": name, **rate, "stormed": storms > 0, "storm_trials": storms}
            )
        trials.append(TrialTable.of(of_setup).to_arrow(setup))
    return table_of(rows), labelled(trials, labels, 0)


def over_trials(setup: Setup, measurements: list[Measurement], place: int) -> dict[str, float]:
    """Returns one read-out's typical value in its unit, with its SD and its interval."""
    measuring = setup.measuring
    measure = setup.readouts.measures[place]
    raw = np.array([measured["counts"][place] for measured in measurements], np.float64)
    shared = measuring.shared_variance[place]
    low, high = interval_of_trials(raw, measure, measuring.one_spike[place], shared)
    if are_copies([measured["spikes_sha256"] for measured in measurements]) and raw.any():
        low = high = np.nan
    divisor = measuring.divisors[place]
    row = {
        "rate": float(measure.typical(raw) / divisor),
        "rate_sd": float(spread(raw) / divisor),
        "ci_low": float(np.clip(low / divisor, *measure.bounds)),
        "ci_high": float(np.clip(high / divisor, *measure.bounds)),
    }
    if setup.readouts.may_be_missing:
        row["share"] = float(share_with_a_value(raw))
    return row
