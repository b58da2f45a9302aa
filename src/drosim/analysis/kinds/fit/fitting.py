"""`drosim.fit`: the values that make the model predict a lab's recordings."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import table_of
from drosim.analysis.kinds.fit import refining, search
from drosim.analysis.kinds.fit.fitted_files import EXPERIMENT, fitted_files
from drosim.analysis.kinds.fit.free_values import FreeValues
from drosim.analysis.kinds.fit.objective import Objective
from drosim.analysis.kinds.score.recordings import read_recordings
from drosim.analysis.kinds.score.scoring import Scoring
from drosim.analysis.kinds.score.targets import Targets
from drosim.analysis.running import Options
from drosim.base import limits
from drosim.base.errors import InputError
from drosim.base.progress import progress_bar, showing_progress
from drosim.connectome.connectome import Connectome
from drosim.experiment.parsing import top_fields
from drosim.experiment.sources import ExperimentSource, read_request
from drosim.inputs.fields import Fields, Keys
from drosim.results.analysis_data import PROFILE

_PARAMETERS = "parameters.parquet"
_SEARCH = "search.parquet"
_WIDEST = 0.5  # of a determined value's interval, as a share of its range
_TRADE_OFF = 0.9  # the correlation from which two values trade off


_NO_BETTER = (
    "The fitted model meets the fitted rows no better than their mean does, beyond chance. So no "
    "value is determined, and none has an interval."
)
_UNKNOWN_FLIES = (
    "These recordings have no repeats, so how much flies differ is unknown. The intervals are for "
    "the fly or the mean that was recorded, and too narrow for others. Give a row for each fly."
)


def fit(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    recordings: Any,
    free: Mapping[str, Any],
    held_out: float = 0.25,
    rounds: int | None = None,
    population: int | None = None,
    pull: float = 1.0,
    labels: Any = None,
    neurons: str | None = None,
    frame_rate: float | None = None,
    measure: str | None = None,
    indicator: str | Keys | None = None,
    baseline: str | tuple[str, str] | None = None,
    scale: str | None = None,
    control: bool = True,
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
    """Change some values of an experiment until it predicts recordings.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: What all conditions share, as in `score`. Its own values are the start.
        recordings: Measurements or traces, as in `score`.
        free: The lower and upper bound of each value to change, by its key, as in
            {"pathway.1.factor": (0.1, 10)}. A time is bounded by times, such as "5ms". The
            indicator has "indicator.saturation" and "indicator.half_decay".
        held_out: The share of the conditions that the fit never sees and is judged by, unless the
            recordings have a column `held_out`.
        rounds: The most rounds of the search. By default 6, and 2 more for each value.
        population: The proposals in a round. By default from 6 to 17, by the number of values.
        pull: How strongly values are drawn to their start. 1 expects them within half their range
            of it, and 0 is no pull.
        labels: What the lab's own labels do, as in `score`.
        neurons: The cells of recordings that do not name them.
        frame_rate: The frames in a second, for traces that only count theirs.
        measure: For rows that do not say, as in `score`.
        indicator: For ΔF/F, as in `score`. Its values are the start of those that are free.
        baseline: For ΔF/F and changes, as in `score`.
        scale: Whether to fit a factor from the model to the recordings: "none", one for "all", or
            one for "each" group of cells. By default "all" for ΔF/F, and otherwise "none".
        control: Also score a control wiring, with the fitted values.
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
        An analysis like that of `score`. Its `parameters` have each value, its 95% interval, and
        whether the data have `determined` it. `run` takes its `fitted` experiment.

    Examples:
        >>> import pandas as pd
        >>> made_up = pd.DataFrame({"drive.LC4.rate": range(10, 90, 10), "DNp01": range(0, 64, 8)})
        >>> start = {"gain": {"DNp01": 1}, "duration": "300ms"}
        >>> free = {"gain.DNp01.factor": (0.1, 10)}
        >>> found = drosim.fit("flywire", start, recordings=made_up, free=free)
        >>> bool(found.parameters["value"].iloc[0] < 1)
        True
    """
    given = {"held_out": held_out, "rounds": rounds, "population": population, "pull": pull}
    own = Fields(given, "fit", list(given))
    if not 0 < own.number("held_out") < 1:
        raise own.fault(
            "held_out", "would hold out nothing or everything. It is a share, such as 0.25."
        )
    if own.number("pull") < 0:
        raise own.fault("pull", "is negative. 0 is no pull towards the start.")
    request = read_request(experiment).override(**keys)
    seed = top_fields(request).integer("seed", 0, 0, limits.SEED)
    with showing_progress(progress):
        work = Scoring(
            "fit", connectome, request, Options(backend, threads, scheduler, out, force), control
        )
        usual = {"measure": measure, "indicator": indicator, "scale": scale, "neurons": neurons}
        reading = work.reading(labels, frame_rate=frame_rate, start=start, stop=stop, **usual)
        work.take(read_recordings(recordings, reading), reading, baseline)
        _split(work.targets, held_out, seed)
        work.settle()
        predictor = work.predictor
        study = work.study
        values = FreeValues(free, predictor, work.indicator)
        rounds = own.integer("rounds", search.usual_rounds(len(values)), 0, limits.ROUNDS)
        population = own.integer(
            "population", search.usual_population(len(values)), 4, limits.ROUNDS
        )
        fitted_files(
            predictor, values.values(values.start), []
        )  # so that it cannot fail at the end
        work.question["free"] = {f.key: [f.written(f.low), f.written(f.high)] for f in values.each}
        work.question["search"] = {"rounds": rounds, "population": population, "pull": float(pull)}
        study.fingerprint.add(list(free))  # in their order
        with study.open(
            work.base, work.question, [*work.files, _PARAMETERS, _SEARCH, EXPERIMENT, PROFILE]
        ) as finished:
            if finished:
                return finished
            most = 1 + rounds * population + refining.most_evaluations(len(values))
            with progress_bar("Fitting", most, " proposals") as advance:
                objective = Objective(predictor, values, pull, advance)
                best = search.search(objective, rounds, population, seed)
                estimate = refining.refine(objective, best, objective.history[-1]["round"] + 1)
            found = values.values(estimate.position)
            study.parts |= {
                _PARAMETERS: _parameters(values, estimate),
                _SEARCH: table_of(objective.history),
            }
            study.parts |= fitted_files(predictor, found, study.parts[_PARAMETERS].to_pylist())
            if not estimate.beats_the_mean:
                study.remarks.tell(_NO_BETTER)
            elif estimate.flies is None:
                study.remarks.tell(_UNKNOWN_FLIES)
            facts = {"flies": estimate.flies, "beats_the_mean": estimate.beats_the_mean}
            return work.conclude(found, proposals=len(objective.history), **facts)


def _split(targets: Targets, share: float, seed: int) -> None:
    targets.hold_out(share, seed)
    if targets.held_out.all() or not targets.held_out.any():
        raise InputError(
            f"The column held_out is true in {'every' if targets.held_out.all() else 'no'} row. A "
            "fit needs rows to fit, and others to be judged by.\nMark some of each, or remove the "
            "column, and a share of the conditions is held out."
        )


def _parameters(values: FreeValues, estimate: refining.Estimate) -> pa.Table:
    errors = np.sqrt(np.diag(estimate.covariance))
    rows = []
    trades = np.abs(estimate.covariance) > _TRADE_OFF * np.outer(errors, errors)
    for number, free in enumerate(values.each):
        at = float(estimate.position[number])
        margin = float(estimate.margins[number])
        is_at_bound = not 0.001 < at < 0.999
        others = [
            each.key
            for each, does in zip(values.each, trades[number], strict=True)
            if does and each is not free
        ]
        rows.append(
            {
                "key": free.key,
                "value": free.value_at(at),
                "low": free.value_at(max(0, at - margin)) if estimate.beats_the_mean else None,
                "high": free.value_at(min(1, at + margin)) if estimate.beats_the_mean else None,
                "determined": estimate.beats_the_mean and 2 * margin < _WIDEST and not is_at_bound,
                "at_bound": is_at_bound,
                "trades_off_with": ", ".join(others),
                "start": free.value_at(float(values.start[number])),
                "lower_bound": free.low,
                "upper_bound": free.high,
                "logarithmic": free.is_logarithmic,
                "unit": "ms" if free.is_time else "",
            }
        )
    return table_of(rows)
