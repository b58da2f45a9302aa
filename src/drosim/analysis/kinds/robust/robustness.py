"""`drosim.robust`: whether findings hold on other wirings that the same data allow."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import table_of, with_columns
from drosim.analysis.grid import Point
from drosim.analysis.kinds.robust.findings import TABLE, Findings, conclude
from drosim.analysis.kinds.robust.of_design import of_design
from drosim.analysis.kinds.robust.repeating import is_stored, repeat_of
from drosim.analysis.kinds.screen.pairs import Pairs
from drosim.analysis.kinds.screen.responders import responding_types
from drosim.analysis.kinds.screen.screening import Candidacy, Screening
from drosim.analysis.running import Options
from drosim.analysis.statistics import size_of_effects
from drosim.analysis.study import Study
from drosim.base import limits
from drosim.base.arrays import Doubles, Longs, Row
from drosim.base.errors import InputError, Note
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome, Selection
from drosim.connectome.groups import NamedCells
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import Request, read_request
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.rewiring import Rewiring, why_signs_cannot_be_redrawn
from drosim.results.analysis_data import SIGNIFICANT
from drosim.results.difference import with_measure
from drosim.results.measures.registry import chosen_measure, usual_measure
from drosim.results.readouts import Readouts, Span, named_readouts
from drosim.results.records import Question
from drosim.results.setting import Setting
from drosim.results.storms import has_stormed

_KEYS = {"both": ("resample", "redraw_signs"), "counts": ("resample",), "signs": ("redraw_signs",)}
_ONLY_COUNTS = Note("These transmitters have no confidence, so only synapse counts are redrawn.")
_INSTEAD = 10  # effects that are followed where none is significant


def robust(
    connectome: Connectome | str | None = None,
    experiment: Any = None,
    *,
    wirings: int = 20,
    redraw: str | None = None,
    readout: NamedCells | None = None,
    measure: str | None = None,
    indicator: str | Keys | None = None,
    silence_each: NamedCells | os.PathLike[str] | None = None,
    activate_each: NamedCells | os.PathLike[str] | None = None,
    method: str = "output",
    rate: float | Iterable[float] | None = None,
    among: Selection | None = None,
    top: int | None = None,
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
    """Repeat a run, a screen or a design on other wirings that the same data allow.

    A run's finding holds on a wiring by its measure's rule: a rate, where it keeps half its size.
    A screen's findings are its significant effects, and one holds where it has the same direction
    and p < 0.05. A design's set holds where it still meets its goals, and spares what it spared.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: As in `run`; or a finished run, screen or design, or its folder.
        wirings: How many to draw.
        redraw: The synapses' "counts", their "signs" or "both". By default both, where transmitters
            have a confidence.
        readout: What to measure: a selector or a behaviour such as "body.turning"; a list of those;
            or a dict of them, or of lists of IDs, by name.
        measure: What is measured in the cells: "rate" or "release" in Hz, "voltage" in mV, "dff",
            "latency" in ms, or the "share" of them that fires.
        indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`. By default
            GCaMP6f.
        silence_each: The candidates to silence: each value of columns such as "type" or
            "type,side"; each "neuron"; each neuron of a selector; or named sets, as a dict, a list
            of selectors or a table file.
        activate_each: The candidates to drive instead, in the same forms.
        method: How to silence: "output" cuts what a cell sends, and "hold" keeps it at rest.
        rate: The Hz at which to drive a candidate, or a list of rates.
        among: A selector that chooses the candidates, as in `screen`.
        top: Keep only this many candidates, or types of a run: those that respond most.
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
        An analysis whose `table` has, for each finding, the `share` of the wirings in which it
        holds.

    Examples:
        >>> loom = drosim.run("flywire", drive={"looming": 20}, trials=3)
        >>> found = drosim.robust(experiment=loom, readout="DNp01", wirings=3, redraw="counts")
        >>> found.table["share"].tolist()
        [1.0]
    """
    if experiment is None and is_stored(connectome):
        connectome, experiment = None, connectome
    asked: dict[str, Any] = {
        "silence_each": silence_each,
        "activate_each": activate_each,
        "rate": rate,
        "among": among,
        "method": None if method == "output" else method,
        "readout": readout,
        "start": start,
        "stop": stop,
    }
    varied: list[tuple[Row, Request]] = []
    has_pairs = False
    designed = None
    if is_stored(experiment):
        connectome, experiment, varied, stored, designed = repeat_of(experiment, connectome)
        has_pairs = stored.pop("pairs", False)
        asked |= {name: value for name, value in stored.items() if asked[name] is None}
    readout, start, stop = (asked.pop(name) for name in ("readout", "start", "stop"))
    candidacy = None
    if any(value is not None for value in asked.values()):
        asked["method"] = asked["method"] or method
        candidacy = Candidacy(**asked, top=top)
        if readout is None:
            raise InputError("A screen needs a --readout, such as MN9.")
    own = Fields(
        {"wirings": wirings, "redraw": redraw, "top": top}, "robust", ["wirings", "redraw", "top"]
    )
    wirings = own.integer("wirings", None, 1, limits.WIRINGS)
    top = None if top is None else own.integer("top", None, 1, limits.NEURONS)
    request = read_request(experiment).override(**keys)
    options = Options(backend, threads, scheduler, out, force)
    with showing_progress(progress):
        fly, base = parse(request, connectome, threads)
        why_not = why_signs_cannot_be_redrawn(fly)
        is_certain = redraw is None and why_not
        redraw = "counts" if is_certain else own.choice("redraw", tuple(_KEYS))
        if why_not and redraw != "counts":
            raise own.fault("redraw", why_not)
        originals = [
            Point(values, parse(each.override(**keys), fly, threads)[1]) for values, each in varied
        ]
        points = _on_each_wiring(originals or [Point({}, base)], _KEYS[redraw], wirings)
        # A screen's effects are differences already.
        chosen = chosen_measure(measure, indicator, "rate" if candidacy else usual_measure(base))
        if readout is None:
            readouts = Readouts.alike(responding_types(fly, base, top, options), chosen)
        elif isinstance(readout, Readouts) and (measure or indicator):
            own_measures = [
                with_measure(each, chosen) if each.needs_cells else each
                for each in readout.measures
            ]
            readouts = replace(readout, measures=own_measures)
        else:
            readouts = named_readouts(fly.selecting, readout, chosen)
        study = Study("robust", fly, options)
        if is_certain:
            study.remarks.hold([_ONLY_COUNTS])
        if not readouts.are_rates:
            study.fingerprint.changed_in(2)
        question: Question = {"wirings": wirings, "redraw": redraw, "start": start, "stop": stop}
        if designed and not candidacy:
            return of_design(study, designed, points, readouts, question)
        if not candidacy:
            return _of_run(study, base, points, readouts, question)
        work = Screening(study, base, points, candidacy, readouts, Span(start, stop))
        return _of_screen(work, question, len(points) // (wirings + 1), has_pairs)


def _on_each_wiring(originals: list[Point], keys: tuple[str, ...], wirings: int) -> list[Point]:
    """Returns the original points, and then the same again for each seed's wiring."""

    def redrawn(point: Point, seed: int) -> Point:
        seeds: Any = dict.fromkeys(keys, seed)
        return replace(
            point, experiment=point.experiment.changing(Rewiring, lambda r: replace(r, **seeds))
        )

    return [
        *originals,
        *(redrawn(point, seed) for seed in range(1, wirings + 1) for point in originals),
    ]


def _of_run(
    study: Study, base: Experiment, points: list[Point], readouts: Readouts, question: Question
) -> Analysis:
    count = len(points) * base.trials * len(readouts)
    limits.refuse_above(limits.SCREEN_TRIALS, count, "wirings × trials × read-outs", "robust")
    setups = study.setups.add_points(points, readouts, Span(question["start"], question["stop"]))
    with study.open(base, question, [TABLE], readouts) as finished:
        if finished:
            return finished
        measured = study.runner.run_controls("Repeating", setups)
        values = np.array([setups[0].typical(trials) for trials in measured])
        agrees = np.empty(values.shape, bool)
        setting = Setting.of(base, study.fly)
        for measure, _, places, *_ in readouts.batches:
            agrees[:, places] = measure.holds(values[0, places], values[:, places], setting)
        stormed = np.array([[any(map(has_stormed, trials))] for trials in measured])
        findings = Findings(
            pa.table({"readout": readouts.names}),
            pa.table({"n_neurons": readouts.groups.sizes}),
            values,
            agrees,
            np.broadcast_to(stormed, values.shape),
        )
        return conclude(study, findings)


def _of_screen(work: Screening, question: Question, points: int, has_pairs: bool) -> Analysis:
    """Returns how far a screen's findings hold on the redrawn wirings.

    `points` is the count on each wiring.
    """
    study = work.study
    singles = work.candidates
    candidates = singles
    if has_pairs:
        candidates = Pairs(singles, singles.shown_names(study.fly.annotations)).groups
        work.with_pairs()
    work.refuse_if_too_large(candidates, points)
    with study.open(work.base, work.question | question, [TABLE], work.readouts) as finished:
        if finished:
            return finished
        original = work.effects(arms := work.run(candidates, slice(points)))
        rows = _rows_to_follow(study, size_of_effects(original), original["q"])
        part, whose = np.divmod(rows, len(candidates))
        followed, place = np.unique(whose, return_inverse=True)
        work.refuse_if_too_large(candidates.take(followed), points * question["wirings"])
        others = work.effects(work.run(candidates.take(followed), slice(points, None)))

        def by_wiring(name: str) -> Any:
            later = others[name].reshape(question["wirings"], -1)[:, part * len(followed) + place]
            return np.vstack([original[name][rows], later])

        of_arms = (arms[arm].labels for arm in part // len(work.readouts))
        labels = [
            {"candidate": original["candidate"][row], **of_arm, "readout": original["readout"][row]}
            for row, of_arm in zip(rows, of_arms, strict=True)
        ]
        details = candidates.details(study.fly.annotations).take(whose)
        effects = by_wiring("effect")
        agrees = (effects * effects[0] > 0) & ~(by_wiring("p") >= SIGNIFICANT)
        # Where a response vanished or appeared, it must do just that again.
        is_missing = np.isnan([by_wiring("control_rate"), by_wiring("rate")])
        agrees |= np.isnan(effects[0]) & (is_missing == is_missing[:, :1]).all(axis=0)
        findings = Findings(
            table_of(labels),
            with_columns(pa.table({"n_neurons": candidates.sizes[whose]}), details),
            effects,
            agrees,
            by_wiring("stormed"),
        )
        return conclude(study, findings, candidates=len(singles))


def _rows_to_follow(study: Study, size: Doubles, q: Doubles) -> Longs:
    """Returns them, the largest first. An effect without a test counts: it is all that is known."""
    rows = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
    if not len(rows):
        raise InputError("No candidate changes a read-out, so there is no finding to repeat.")
    if (q[rows] >= SIGNIFICANT).all():
        study.remarks.tell(
            "No effect is significant, so the largest are followed. Use more trials."
        )
        return rows[:_INSTEAD]
    return rows[~(q[rows] >= SIGNIFICANT)]
