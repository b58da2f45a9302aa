"""`drosim.score`: how well the model predicts a lab's recordings."""

import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import column_of, labelled, table_of
from drosim.analysis.keys import Locator
from drosim.analysis.kinds.score.arrays import checked_frame_rate
from drosim.analysis.kinds.score.conditions import Values
from drosim.analysis.kinds.score.frame_table import by_frame, trace_rows
from drosim.analysis.kinds.score.labels import Labels
from drosim.analysis.kinds.score.predicting import Prediction, Predictor, Variant
from drosim.analysis.kinds.score.reading import Reading
from drosim.analysis.kinds.score.recordings import Recordings, read_recordings
from drosim.analysis.kinds.score.scores import Predicted, Scorer
from drosim.analysis.kinds.score.sources import read_labels
from drosim.analysis.kinds.score.subjects import SCALES
from drosim.analysis.kinds.score.targets import Targets
from drosim.analysis.kinds.score.timing import Alignment
from drosim.analysis.running import Options
from drosim.analysis.study import Study
from drosim.analysis.trial_table import TrialTable
from drosim.base.arrays import Doubles, sha256_of_arrays
from drosim.base.errors import InputError, Note
from drosim.base.progress import showing_progress
from drosim.base.units import ends_of
from drosim.base.words import counted
from drosim.connectome.connectome import Connectome
from drosim.engine.runs import connectome_of, parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import ExperimentSource, Request, read_request
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.rewiring import Rewiring
from drosim.results.indicators import USUAL_INDICATOR, indicator_of
from drosim.results.measures.calcium import Calcium
from drosim.results.records import Question

FILES = ("recordings.parquet", "scores.parquet", "group_scores.parquet", "pooled_scores.parquet")
TRACES = "traces.parquet"
_NAMED_SILENT = 12


def score(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    recordings: Any,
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
    """Run each condition of some recordings, and say how well the model predicts them.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: What all conditions share, as in `run`. A column of the recordings that is named
            for one of its keys, such as "drive.LC4.rate", sets that key.
        recordings: A table of conditions, cells and values or traces, as a file or a data frame; or
            several, in a list or in a dict by name.
        labels: What the lab's own labels do, as a table or a dict, as in
            {"LC4>Kir": {"silence.neurons": "LC4"}, "control": {}}.
        neurons: The cells of recordings that do not name them.
        frame_rate: The frames in a second, for traces that only count theirs.
        measure: For rows that do not say: "rate" (the default), "change" or "release" in Hz,
            "voltage" in mV, "dff", raw "fluorescence", "latency" in ms, the "share" that fires, or
            "yes_no".
        indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`. By default
            GCaMP6f.
        baseline: For ΔF/F and changes: the stretch that they are relative to, as in "1s:2s". By
            default, the time before the first stimulus.
        scale: Whether to fit a factor from the model to the recordings: "none", one for "all", or
            one for "each" group of cells. By default "all" for ΔF/F, and otherwise "none".
        control: Also score a control wiring, which doubles the runs.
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
        An analysis whose `scores` have r and the error beside their baselines, and whose `table`
        has the recordings with a column `predicted`.

    Examples:
        >>> import pandas as pd
        >>> made_up = pd.DataFrame({"drive.LC4.rate": [10, 20, 40, 80], "DNp01": [2, 20, 60, 110]})
        >>> bool(drosim.score("flywire", recordings=made_up, trials=3).scores["r"].iloc[0] > 0.9)
        True
    """
    request = read_request(experiment).override(**keys)
    options = Options(backend, threads, scheduler, out, force)
    with showing_progress(progress):
        work = Scoring("score", connectome, request, options, control)
        usual = {"measure": measure, "indicator": indicator, "scale": scale, "neurons": neurons}
        reading = work.reading(labels, frame_rate=frame_rate, start=start, stop=stop, **usual)
        work.take(read_recordings(recordings, reading), reading, baseline)
        if work.targets.held_out.all() and (work.targets.scale != "none").any():
            raise InputError(
                "Every row is held out, and only fitted rows may set a scale. Use --scale none."
            )
        work.settle()
        with work.study.open(work.base, work.question, work.files) as finished:
            return finished or work.conclude({})


class Scoring:
    """What a score and a fit share.

    It `take`s recordings. Then `settle`, open its study, and `conclude`.
    """

    def __init__(
        self,
        kind: str,
        connectome: Connectome | str | None,
        request: Request,
        options: Options,
        control: bool,
    ) -> None:
        self.request = request
        self.study = Study(kind, connectome_of(request, connectome), options)
        self._has_control = Fields({"control": control}, kind, ["control"]).flag("control")

    def reading(self, labels: object, **usual: Any) -> Reading:
        """Returns how to read recordings. `usual` holds for rows that do not say otherwise."""
        if usual.get("scale") is not None:
            Fields({"scale": usual["scale"]}, "the recordings", ["scale"]).choice("scale", SCALES)
        if usual.get("frame_rate") is not None:
            checked_frame_rate(usual["frame_rate"])
        locator = Locator(self.request, "the recordings", may_add=True)
        known = Labels(read_labels(labels, locator))
        return Reading(self.study.fly.selecting, locator, labels=known, **usual)

    def take(self, recordings: Recordings, reading: Reading, baseline: object) -> None:
        """Checks the recordings against their experiments."""
        self.alignment = Alignment(self.study, self.request, recordings, baseline)
        self.request = self.alignment.conditions.request
        self.targets = Targets(recordings)
        self.study.remarks.hold(recordings.remarks)
        self.study.fingerprint.changed_in(2)
        self.predictor = Predictor(self.study, self.alignment.conditions, self.targets)
        self.files = [*FILES, *([TRACES] if self.targets.rows_of_traces else [])]
        self.indicator = indicator_of(reading.indicator or USUAL_INDICATOR)
        self._labels = reading.labels
        self.question: Question = {
            "scale": reading.scale,
            "control": self._has_control,
            "start": reading.start,
            "stop": reading.stop,
        }
        if any(isinstance(subject.measure, Calcium) for subject in self.targets.subjects):
            self.question["indicator"] = asdict(self.indicator)
        if baseline is not None:
            self.question["baseline"] = list(ends_of(baseline, "baseline"))

    def settle(self) -> None:
        """Makes the study depend on the recordings, once it is known which are held out."""
        study = self.study
        targets = self.targets
        study.remarks.hold(targets.on_leaks())
        self.base = self._background()
        self._rows = targets.recordings.table()
        facts = targets.held_out, targets.weights, targets.scale, targets.set, targets.of_rows
        study.fingerprint.add(
            [
                self._rows.to_pydict(),
                list(map(repr, targets.inputs)),
                *(each.tolist() for each in facts),
            ]
        )
        for trace in filter(None, targets.recordings.traces):
            study.fingerprint.add([trace.frames, sha256_of_arrays(trace.values)])

    def conclude(self, values: Values, **more: object) -> Analysis:
        """Scores the model with these fitted values, which a plain score has none of."""
        study = self.study
        targets = self.targets
        (found,) = self.predictor.predict("Predicting", [Variant("predicted", values)])
        study.tell_of_storms(measured for _, trials in found.runs for measured in trials)
        model = Predicted.of(targets, targets.pairs(found.values), found.ranking)
        of_input = model.scaled.against(targets.inputs)
        baselines = {"input": Predicted.of(targets, of_input, targets.inputs)}
        points = {"predicted": _scaled_in_place(targets, found.values, model.factors)}
        variants = [Variant("control", values, change=_relabelled)] if self._has_control else []
        for variant in (*variants, *([Variant("unfitted")] if values else [])):
            (other,) = self.predictor.predict(f"Predicting ({variant.name})", [variant])
            own = Predicted.of(targets, targets.pairs(other.values), other.ranking)
            baselines[variant.name] = own
            points[variant.name] = _scaled_in_place(targets, other.values, own.factors)
        scorer = Scorer(targets, model, baselines, found.has_fired)
        splits = targets.splits()
        pooled = [("all", np.ones(len(targets), bool))]
        both = [*scorer.of_sets(pooled), *scorer.of_groups(pooled)]
        for name, rows in zip(
            FILES[1:], (scorer.of_sets(splits), scorer.of_groups(splits), both), strict=True
        ):
            study.parts[name] = table_of(rows)
        columns = {
            "predicted": model.scaled.predicted,
            "split": np.where(targets.held_out, "held_out", "fitted"),
            "set": np.array(targets.sets, object)[targets.set],
            "measure": np.array([subject.measure.name for subject in targets.subjects], object),
            "control": np.full(len(targets), np.nan),
            **{name: each.scaled.predicted for name, each in baselines.items() if name != "input"},
            **({} if np.isnan(targets.inputs).all() else {"input": targets.inputs}),
            "target": np.arange(len(targets)),
            "stormed": found.stormed,
        }
        if targets.is_yes_or_no.any():
            for name, each in {"predicted": model, "control": baselines.get("control")}.items():
                if each:
                    columns[f"{name}_rate"] = np.where(targets.is_yes_or_no, each.ranking, np.nan)
        table = self._rows.drop_columns(
            [name for name in columns if name in self._rows.column_names]
        )
        for name, by_target in columns.items():
            table = table.append_column(name, column_of(by_target[targets.of_rows]))
        if targets.rows_of_traces:
            table = by_frame(table, targets, points)
            study.parts[TRACES] = table_of(list(trace_rows(targets, self.alignment, model.scaled)))
        keys = dict.fromkeys(key for own in self.predictor.conditions.each for key, _ in own)
        first_of_set = np.unique(targets.set, return_index=True)[1].tolist()
        facts = {
            "recordings": targets.recordings.sources,
            "key_columns": list(keys),
            "keys_of_sets": {
                name: list(dict(targets.subjects[first].condition))
                for name, first in zip(targets.sets, first_of_set, strict=True)
            },
            "labels": [list(label) for label in self._labels.each],
            "note_columns": targets.recordings.note_columns,
            "silent": self._silent(scorer),
            "conditions": len(self.predictor.conditions),
        }
        return study.finish(table, trials_table(self.predictor, found), **facts, **more)

    def _background(self) -> Experiment:
        """Returns the experiment as it is written, or the first condition if it needs one."""
        try:
            return parse(self.request, self.study.fly, self.study.options.threads)[1]
        except InputError:
            return self.predictor.conditions.experiment(0, {})

    def _silent(self, scorer: Scorer) -> list[str]:
        cells = self.targets.recordings.cells
        groups = self.targets.groups
        heard = {
            name
            for (_, name), is_silent in zip(groups, scorer.is_silent, strict=True)
            if not is_silent
        }
        names = [
            n for n in dict.fromkeys(name for _, name in groups) if n not in heard and len(cells[n])
        ]
        if names:
            count = len(np.unique(np.concatenate([cells[name] for name in names])))
            rest = f" and {len(names) - _NAMED_SILENT:,} more" if len(names) > _NAMED_SILENT else ""
            said = (
                f"{counted(count, 'cell')} in {counted(len(names), 'group')} never fired, and "
                f"count in every score: {'; '.join(names[:_NAMED_SILENT])}{rest}."
            )
            self.study.remarks.tell(Note(said))
        return names


def trials_table(predictor: Predictor, found: Prediction) -> pa.Table:
    """Returns a row for each trial and read-out of all conditions, with their keys."""
    conditions = predictor.conditions.each
    keys = dict.fromkeys(key for own in conditions for key, _ in own)
    parts = [TrialTable.of(trials).to_arrow(setup) for setup, trials in found.runs]
    labels = [{"condition": n, **keys, **dict(own)} for n, own in enumerate(conditions)]
    return labelled(
        parts,
        [{("drive.rate" if k == "rate" else k): v for k, v in row.items()} for row in labels],
        0,
    )


def _scaled_in_place(targets: Targets, points: Doubles, factors: Doubles) -> Doubles:
    """Scales the points of traces, which may be too many to copy."""
    for target in targets.rows_of_traces:
        points[targets.points_of(target)] *= factors[target]
    return points


def _relabelled(experiment: Experiment) -> Experiment:
    return experiment.changing(
        Rewiring, lambda wiring: replace(wiring, relabel=(wiring.relabel or 0) + 1)
    )
