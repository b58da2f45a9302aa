"""`drosim.predict`: what a fit predicts for new conditions, and which of them would teach most."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.candidates import names_a_table
from drosim.analysis.columns import column_of, labelled, table_of
from drosim.analysis.kinds.fit.objective import Objective
from drosim.analysis.kinds.predict import asking, spread
from drosim.analysis.kinds.predict.plausible import (
    RUNS_OF_A_SET,
    Plausible,
    Sampler,
    blocks_of,
    most_evaluations,
)
from drosim.analysis.kinds.predict.stored_fit import StoredFit
from drosim.analysis.kinds.score.frame_table import TIME
from drosim.analysis.kinds.score.labels import Labels
from drosim.analysis.kinds.score.predicting import Prediction, Predictor, Variant
from drosim.analysis.kinds.score.scoring import TRACES
from drosim.analysis.kinds.score.sources import read_labels
from drosim.analysis.kinds.score.subjects import numbered
from drosim.analysis.kinds.score.targets import Targets
from drosim.analysis.kinds.score.timing import Alignment
from drosim.analysis.running import Options
from drosim.analysis.trial_table import TrialTable
from drosim.base import limits
from drosim.base.arrays import Doubles, Longs, Mask, Row, marking
from drosim.base.errors import DrosimError
from drosim.base.keywords import explaining_keywords
from drosim.base.progress import progress_bar, showing_progress
from drosim.connectome.connectome import Connectome
from drosim.inputs.fields import Fields
from drosim.results.measures.measure import AboveBaseline
from drosim.results.records import Question

_FILES = ("predictions.parquet", "ranking.parquet", "sets.parquet")
_LEAST_SETS = 40  # for the ends of a 95% interval
_SETS_AT_ONCE = 8
_STORMY = 0.025  # of a row's runs, from which storms reach its interval
_UNINFORMED = (
    "This fit meets its rows no better than their mean does, so every value ranges over its bounds."
)
_UNKNOWN_FLIES = (
    "The fit's recordings have no repeats, so how much flies differ is unknown. The intervals are "
    "for the fly or the mean that was recorded, and too narrow for others."
)


@explaining_keywords()
def predict(
    fit: Analysis | str | os.PathLike[str],
    conditions: Any,
    *,
    labels: Any = None,
    rate: float = 100,
    sets: int = 80,
    connectome: Connectome | str | None = None,
    backend: str = "auto",
    threads: int | None = None,
    scheduler: object = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
) -> Analysis:
    """Predict new conditions with a fit's uncertainty, and rank them by what they would teach.

    Args:
        fit: What `fit` returned, or its folder.
        conditions: A table like the recordings, without values, as a file or a data frame. Without
            a column `neurons`, each row is predicted for each group that was recorded. Or a
            selector, for silencing and activating each of its types.
        labels: What further labels do, as in `score`. Those of the fit still hold.
        rate: The Hz at which a selector's types are activated.
        sets: How many sets of values are run. More give steadier intervals.
        connectome: The fit's connectome, if that is not in the store.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        scheduler: A Dask cluster to run on: its address, or a `Client`.
        out: A folder for the answer. The same call resumes there after an interruption.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.

    Returns:
        An analysis whose `table` has the rows in their order, with the `predicted` mean over many
        flies and its 95% interval from `low` to `high`. Its `ranking` has the conditions, by their
        expected `narrowing` of the fitted values.

    Examples:
        >>> import pandas as pd
        >>> made_up = pd.DataFrame({"drive.LC4.rate": range(10, 90, 10), "DNp01": range(0, 64, 8)})
        >>> start = {"gain": {"DNp01": 1}, "duration": "100ms"}
        >>> free = {"gain.DNp01.factor": (0.1, 10)}
        >>> found = drosim.fit("flywire", start, recordings=made_up, free=free, control=False)
        >>> row = drosim.predict(found, pd.DataFrame({"drive.LPLC2.rate": [80]})).table.iloc[0]
        >>> bool(row["low"] <= row["predicted"] <= row["high"])
        True
    """
    own = Fields({"rate": rate, "sets": sets}, "predict", ["rate", "sets"])
    count = own.integer("sets", None, _LEAST_SETS, limits.ROUNDS)
    if own.number("rate", unit="Hz") <= 0:
        raise own.fault("rate", "would activate nothing. It is in Hz, such as 100.")
    with showing_progress(progress):
        stored = StoredFit(fit, connectome, Options(backend, threads, scheduler, out, force))
        work = stored.work
        known = Labels([*stored.labels, *read_labels(labels, stored.reading.locator)])
        reading = replace(stored.reading, labels=known)
        if isinstance(conditions, str) and not names_a_table(conditions):
            asked = asking.of_types(conditions, own.number("rate"), work, reading)
        else:
            asked = asking.of_table(conditions, work, reading)
        forecast = _Forecast(stored, asked, count)
        question: Question = {"free": stored.bounds, "sets": count, "start": None, "stop": None}
        with work.study.open(work.base, question, forecast.files) as finished:
            return finished or forecast.conclude()


class _Forecast:
    """Checks the asked rows at once, and runs them in an open study."""

    def __init__(self, stored: StoredFit, asked: asking.Asked, count: int) -> None:
        self._stored = stored
        self._asked = asked
        self._count = count
        work = stored.work
        self._study = study = work.study
        recordings = asked.recordings
        has_baseline = any(isinstance(s.measure, AboveBaseline) for s in recordings.subjects)
        baseline = stored.baseline if has_baseline else None
        # A row's times are on the clock of the recordings that it is like.
        from_onset = [
            row
            for row, like in enumerate(asked.like)
            if work.alignment.from_onset
            and (not like or work.targets.first_rows[like.target] in work.alignment.from_onset)
        ]
        self._alignment = Alignment(
            study, work.request, recordings, baseline, work.alignment.timings, from_onset
        )
        self._targets = targets = Targets(recordings)
        runs = count * RUNS_OF_A_SET
        limits.refuse_above(
            limits.PREDICTED_VALUES, runs * len(targets.points), "values", "predict"
        )
        trials = runs * len(self._alignment.conditions) * work.predictor.trials
        limits.refuse_above(limits.PREDICTION_TRIALS, trials, "trials", "predict")
        study.remarks.hold(recordings.remarks)
        self._predictor = Predictor(study, self._alignment.conditions, targets, "new-")
        study.fingerprint.add([asked.table.to_pydict(), recordings.titles, asked.like])
        self.files = [*_FILES, *([TRACES] if targets.rows_of_traces else [])]
        # The target of each point, and the fit's target whose factor and noise that has.
        self._target = targets.by_point(np.arange(len(targets)))
        self._like = targets.by_point(
            np.array([like.target if like else -1 for like in asked.like])
        )
        self._has_own_factor = targets.by_point(
            np.array([bool(k and k.has_same_cells) for k in asked.like])
        )

    def conclude(self) -> Analysis:
        stored = self._stored
        study = self._study
        stored.check_spikes()
        with progress_bar(
            "Drawing sets", most_evaluations(self._count, len(stored.free)), " sets"
        ) as advance:
            objective = Objective(stored.work.predictor, stored.free, 0, advance)
            sampler = Sampler(objective, stored.position, stored.work.base.seed)
            sets = sampler.draw(self._count)
        self._tell_of(sampler, len(sets.positions))
        found = self._simulated(sets)
        raw = np.reshape([each.values for each in found], (len(sets.positions), RUNS_OF_A_SET, -1))
        factors = np.where(
            self._has_own_factor, sets.factors[:, self._like], sets.shared_factors[:, self._like]
        )
        scaled = raw * np.where(self._like < 0, 1, factors)[:, np.newaxis]
        errors = np.where(self._like < 0, 1, sets.factor_errors[:, self._like])
        stormed = np.mean([each.stormed for each in found], axis=0) >= _STORMY
        ranking = self._ranking(
            sets.positions, scaled, self._variances(objective, sampler, scaled), stormed
        )
        study.parts[_FILES[1]] = table_of(ranking)
        study.parts[_FILES[2]] = table_of(
            [
                {
                    "set": number,
                    **dict(
                        zip((f.key for f in stored.free.each), stored.free.numbers(at), strict=True)
                    ),
                }
                for number, at in enumerate(sets.positions)
            ]
        )
        if self._targets.rows_of_traces:
            ends = spread.interval(spread.without_noise(sets.positions, scaled) * errors)
            study.parts[TRACES] = self._traces(ends)
        if stormed.any():
            study.tell_of_storms(m for each in found for _, trials in each.runs for m in trials)
        return study.finish(
            self._table(sets.positions, scaled, errors, stormed, ranking),
            self._trials(found),
            fit=stored.data.record.get("fingerprint", ""),
            sets=len(sets.positions),
            conditions=len(ranking),
            recordings=self._asked.recordings.sources,
            key_columns=self._asked.table.column_names,
        )

    def _tell_of(self, sampler: Sampler, kept: int) -> None:
        remarks = self._study.remarks
        if kept < _LEAST_SETS // 2:
            raise DrosimError(
                f"Only {kept} of the sets of values near this fit meet its recordings, which is "
                "too few for an interval. The model may be near a storm there. Narrow the fit's "
                "bounds."
            )
        if kept < 0.75 * _LEAST_SETS:
            remarks.tell(
                f"Only {kept} sets of values fit, so the intervals are too narrow. Raise --sets."
            )
        if not sampler.is_informed:
            remarks.tell(_UNINFORMED)
        elif sampler.flies is None:
            remarks.tell(_UNKNOWN_FLIES)

    def _simulated(self, sets: Plausible) -> list[Prediction]:
        free = self._stored.free
        variants = [
            Variant(f"set{number}", free.values(at), block)
            for number, at in enumerate(sets.positions)
            for block in blocks_of(number)
        ]
        found = []
        at_once = _SETS_AT_ONCE * RUNS_OF_A_SET
        with progress_bar("Predicting", len(variants), " runs") as advance, showing_progress(False):
            for first in range(0, len(variants), at_once):
                own = variants[first : first + at_once]
                found += self._predictor.predict("Predicting", own)
                advance(len(own))
        return found

    def _variances(self, objective: Objective, sampler: Sampler, scaled: Doubles) -> Doubles:
        """Returns the noise with which each point would be measured, by as many flies as before."""
        fitted = objective.targets
        of_sets = np.zeros(len(fitted.sets))
        of_sets[fitted.set[objective.target]] = sampler.variances
        as_recorded = np.where(self._like < 0, 0, of_sets[fitted.set[self._like]])
        # Where a response is far larger than any recorded one, its spikes are the larger noise.
        of_spikes = spread.noise_of(scaled) * objective.trials / fitted.rows.mean()
        least = 1e-4 * np.mean(scaled**2, axis=(0, 1)) + 1e-300
        return np.asarray(np.maximum.reduce([as_recorded, of_spikes, least]))

    def _ranking(
        self, positions: Doubles, scaled: Doubles, variances: Doubles, stormed: Mask
    ) -> list[Row]:
        targets = self._targets
        keys = [free.key for free in self._stored.free.each]
        # A measurement that is asked for twice is made once.
        same = numbered(
            zip(
                targets.condition.tolist(),
                (s._replace(weight=1, condition=()) for s in targets.subjects),
                strict=True,
            )
        )[0]
        is_first = marking(len(targets), np.unique(same, return_index=True)[1])
        rows = []
        for condition, first in zip(*np.unique(targets.condition, return_index=True), strict=True):
            is_own = targets.condition == condition
            points = (is_own & is_first)[self._target]
            lesson = spread.lesson_of(positions, scaled[:, :, points], variances[points])
            rows.append(
                {
                    "condition": targets.recordings.titles[first],
                    "number": int(condition),
                    "narrowing": round(lesson.narrowing, 4),
                    "narrows_most": keys[int(lesson.by_value.argmax())]
                    if lesson.narrowing >= 0.01
                    else None,
                    **{
                        f"narrowing.{key}": round(float(own), 4)
                        for key, own in zip(keys, lesson.by_value, strict=True)
                    },
                    "stormed": bool(stormed[is_own].any()),
                }
            )
        # What a storm would teach is of the model's fault, and not of the fly.
        rows.sort(key=lambda row: (row["stormed"], -row["narrowing"]))
        return [{"rank": rank, **row} for rank, row in enumerate(rows, 1)]

    def _rows_of_points(self) -> Longs:
        """Returns the asked row that each point counts in, or −1."""
        targets = self._targets
        rows = targets.points.round().astype(np.int64)
        for row in self._asked.whole_traces:  # whose value is the mean from the stimulus on
            trace = targets.recordings.traces[row]
            if trace and (stimulus := self._alignment.stimulus_of(row)):
                is_early = trace.frames.starts() + trace.frames.period <= 1000 * stimulus[0] + 1e-6
                if not is_early.all():
                    rows[targets.points_of(row)][is_early] = -1
        return rows

    def _table(
        self,
        positions: Doubles,
        scaled: Doubles,
        errors: Doubles,
        stormed: Mask,
        ranking: list[Row],
    ) -> pa.Table:
        table = self._asked.table
        rows = self._rows_of_points()
        points = np.flatnonzero(rows >= 0)
        points = points[np.argsort(rows[points], kind="stable")]
        answered, firsts, sizes = np.unique(rows[points], return_index=True, return_counts=True)
        means = np.add.reduceat(scaled[:, :, points], firsts, axis=2) / sizes
        ends = spread.interval(spread.without_noise(positions, means) * errors[:, points[firsts]])
        target = self._target[points[firsts]]
        of_conditions = {row["number"]: row for row in ranking}
        ranked = [of_conditions[number] for number in self._targets.condition[target].tolist()]
        columns = {
            "measure": [self._targets.subjects[own].measure.name for own in target.tolist()],
            **dict(zip(("predicted", "low", "high"), ends, strict=True)),
            "condition": [row["condition"] for row in ranked],
            **{name: [row[name] for row in ranked] for name in ("rank", "narrowing")},
            "stormed": stormed[target],
        }
        if TIME not in table.column_names and not np.isnan(times := self._asked_times()).all():
            columns = {TIME: times[points[firsts]], **columns}
        # A frame outside the fit's start and stop has no prediction.
        places = np.searchsorted(answered, np.arange(len(table)))
        taken = pa.array(places, mask=~marking(len(table), answered))
        for name, values in columns.items():
            if name in table.column_names and name in ("measure", "condition"):
                continue
            table = table.drop_columns([name]) if name in table.column_names else table
            table = table.append_column(name, column_of(values).take(taken))
        return table

    def _seconds(self, row: int) -> Doubles:
        """Returns when a trace's predicted frames begin, in the lab's own time."""
        trace = self._targets.recordings.traces[row]
        assert trace
        return (trace.frames.starts()[self._targets.frames_with_values[row]] / 1000).round(9)

    def _asked_times(self) -> Doubles:
        """Returns the seconds of each point that is a row of its own, and NaN for the others."""
        times = np.full(len(self._targets.points), np.nan)
        for row in self._targets.rows_of_traces.keys() - set(self._asked.whole_traces):
            times[self._targets.points_of(row)] = self._seconds(row)
        return times

    def _traces(self, ends: Doubles) -> pa.Table:
        targets = self._targets
        parts = []
        labels = []
        for row, trace in enumerate(targets.recordings.traces):
            if trace:
                seconds = self._seconds(row)
                own = ends[:, targets.points_of(row)]
                parts.append(
                    pa.table(
                        {TIME: seconds, **dict(zip(("predicted", "low", "high"), own, strict=True))}
                    )
                )
                start, stop = self._alignment.stimulus_of(row) or (None, None)
                subject = targets.subjects[row]
                labels.append(
                    {
                        "condition": targets.recordings.titles[row],
                        "neurons": subject.neurons,
                        "measure": subject.measure.name,
                        "stimulus_start_s": start,
                        "stimulus_stop_s": stop,
                    }
                )
        return labelled(parts, labels, 0)

    def _trials(self, found: list[Prediction]) -> pa.Table:
        titles = dict(
            zip(
                (s.condition for s in self._targets.subjects),
                self._targets.recordings.titles,
                strict=True,
            )
        )
        conditions = self._alignment.conditions.each
        parts = [
            TrialTable.of(trials).to_arrow(setup) for each in found for setup, trials in each.runs
        ]
        labels = [
            {"set": number // RUNS_OF_A_SET, "condition": titles.get(condition)}
            for number in range(len(found))
            for condition in conditions
        ]
        return labelled(parts, labels, 0)
