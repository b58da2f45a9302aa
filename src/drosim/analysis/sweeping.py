"""`drosim.sweep`: read-outs over a grid of experiment values."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from drosim.analysis.grid import grid_points
from drosim.analysis.groups import named_sets
from drosim.analysis.outcome import Analysis
from drosim.analysis.statistics import mean_with_interval, spread, too_few_trials
from drosim.analysis.study import Options, Study, table_of
from drosim.analysis.tasks import Outcome, Setup
from drosim.base.errors import InputError
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome
from drosim.engine.running import parse
from drosim.experiment.sources import ExperimentSource, read_request

Rows = list[dict[str, Any]]


def sweep(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    vary: Mapping[str, Any],
    readout: Any = "all",
    start: str | None = None,
    stop: str | None = None,
    backend: str = "auto",
    threads: int | None = None,
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
    **keys: Any,
) -> Analysis:
    """Run an experiment at every combination of some of its values, and measure the read-outs.

    A key of `vary` is a parameter such as "w_syn", "seed", "shuffle", or a section's value such as
    "drive.sugar.rate". The other options are those of `drosim.screen`.

    >>> drosim.sweep("malecns", "sugar-100hz", vary={"rate": [50, 100]}, readout="MN9").table
    """
    if not vary:
        raise InputError("There is nothing to sweep. Name values to vary, as in w_syn=0.1,0.2.")
    request = read_request(experiment).override(**keys)
    with showing_progress(progress):
        fly, base = parse(request, connectome, threads)
        points = grid_points(request, fly, vary, threads)
    options = Options(backend, threads, scheduler, out, force)
    study = Study("sweep", fly, named_sets(fly.selecting, readout, "readout"), options)
    setups = study.add_points(points, start, stop)
    study.warnings |= dict.fromkeys(too_few_trials(base.trials))
    question = {"vary": list(points[0].values), "start": start, "stop": stop}
    with showing_progress(progress), study.open(base, question) as finished:
        if finished:
            return finished
        outcomes = study.run_controls("Sweeping", setups)
        rows, trials = tabulate(study, setups, [point.values for point in points], outcomes)
        study.tell_of_storms()
        return study.finish(table_of(rows), trials)


def tabulate(
    study: Study,
    setups: Sequence[Setup],
    labels: Sequence[dict[str, Any]],
    outcomes: Sequence[list[Outcome]],
) -> tuple[Rows, Rows]:
    """A row for each setup and read-out, and one for each of their trials."""
    rows: Rows = []
    trials: Rows = []
    for setup, values, of_setup in zip(setups, labels, outcomes, strict=True):
        storms = sum(outcome["storm_onset_ms"] is not None for outcome in of_setup)
        for name, rates in zip(study.readouts.names, study.rates(setup, of_setup), strict=True):
            mean, low, high = map(float, mean_with_interval(rates))
            rows.append(
                {
                    **values,
                    "readout": name,
                    "rate": mean,
                    "rate_sd": float(spread(rates)),
                    "ci_low": low,
                    "ci_high": high,
                    "stormed": storms > 0,
                    "storm_trials": storms,
                }
            )
        for outcome in of_setup:
            trials += study.trial_rows(setup, values, outcome)
    return rows, trials
