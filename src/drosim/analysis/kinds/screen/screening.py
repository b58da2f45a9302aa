"""`drosim.screen`: silence or activate each candidate, and rank the effects."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.candidates import cells_table, find_candidates, usable
from drosim.analysis.columns import column_of, labelled, with_columns
from drosim.analysis.grid import Point, grid_points
from drosim.analysis.hits import HITS, hits_table
from drosim.analysis.kinds.screen import at_rest
from drosim.analysis.kinds.screen.acting import LinesOfHits, hits_among
from drosim.analysis.kinds.screen.arms import Arm, refuse_too_many_trials
from drosim.analysis.kinds.screen.pairs import Pairs
from drosim.analysis.kinds.screen.responders import top_responders
from drosim.analysis.lines import LINES, read_lines
from drosim.analysis.reach import best_of_each
from drosim.analysis.running import Options, wiring_order
from drosim.analysis.statistics import COPIES, size_of_effects, too_few_trials
from drosim.analysis.stored_points import stored_points
from drosim.analysis.stored_readouts import readout_roles
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Setup, parts_of
from drosim.base import limits
from drosim.base.arrays import Arrays, Doubles, Mask, marking
from drosim.base.errors import InputError, Note
from drosim.base.ids import is_list
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome, Selection
from drosim.connectome.groups import Groups, NamedCells
from drosim.engine.result import Result
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import ExperimentSource, read_request
from drosim.inputs.drive import check_rate
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.rest import Rest
from drosim.inputs.silence import METHODS
from drosim.results.analysis_data import CELLS
from drosim.results.measures.registry import chosen_measure
from drosim.results.readouts import Readouts, Span, named_readouts
from drosim.results.records import Question


def screen(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    readout: NamedCells,
    measure: str | None = None,
    indicator: str | Keys | None = None,
    silence_each: NamedCells | os.PathLike[str] | None = None,
    activate_each: NamedCells | os.PathLike[str] | None = None,
    method: str = "output",
    rate: float | Iterable[float] | None = None,
    among: Selection | None = None,
    top: int | None = None,
    of: Result | str | os.PathLike[str] | None = None,
    pairs: bool = False,
    shortlist: int | None = None,
    lines: Any = None,
    vary: Mapping[str, Any] | None = None,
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
    """Silence or activate each candidate in turn, and rank them by what that changes.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: A TOML file, a preset such as "sugar-100hz", or a dict with the keys of such a
            file.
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
        among: A selector that chooses the candidates: each that has a cell in it. They stay whole,
            unless it names a side.
        top: Keep only this many candidates: those that respond most.
        of: The result, or its folder, in which `top` looks. By default, the plain experiment's.
        pairs: Also try each two candidates together, and give their interaction.
        shortlist: In a brain at rest, how many candidates to simulate: those with the largest
            predicted effects. By default 200, in 10 trials each.
        lines: The lab's driver lines: a table with a `name`, and `neurons` or an `id`; or a dict of
            cells by name. Those that cover a hit are simulated whole.
        vary: Repeat the screen at these values, as in `sweep`.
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
        An analysis whose `table` has a row for each read-out and candidate, the largest first: the
        `effect` in the measure's unit, its 95% interval, `p`, and the false-discovery rate `q`.
        Its `hits` have each hit's cells, transmitter and links.

    Examples:
        >>> each = {"silence_each": "type", "among": "not looming"}
        >>> found = drosim.screen("flywire", drive={"looming": 20}, readout="DNp01", **each)
        >>> found.table["candidate"].iloc[0]
        'PVLP010'
    """
    asked = Candidacy(silence_each, activate_each, method, rate, among, top, of, shortlist)
    has_pairs = Fields({"pairs": pairs}, "screen", ["pairs"]).flag("pairs")
    request = read_request(experiment).override(**keys)
    with showing_progress(progress):
        fly, base = parse(request, connectome, threads)
        if base.each(Rest) and "trials" not in request.keys:  # one would show little but noise
            request = request.override(trials=at_rest.USUAL_TRIALS)
            base = replace(base, trials=at_rest.USUAL_TRIALS)
        points = grid_points(request, fly, vary, threads)
        readouts = named_readouts(fly.selecting, readout, chosen_measure(measure, indicator))
        study = Study("screen", fly, Options(backend, threads, scheduler, out, force))
        work = Screening(study, base, points, asked, readouts, Span(start, stop))
        singles = work.candidates
        question = work.question
        twos = Pairs(singles, singles.shown_names(fly.annotations)) if has_pairs else None
        if twos:
            work.with_pairs()
        work.refuse_if_too_large(candidates := twos.groups if twos else singles, len(points))
        study.parts[CELLS] = cells_table(fly, candidate=singles, **readout_roles(readouts))
        study.parts |= stored_points(fly, base, points)
        stock = read_lines(study, lines)
        files = ["effects.parquet", HITS, *([LINES] if stock else [])]
        with study.open(work.base, question, files, readouts) as finished:
            return finished or _conclude(work, work.run(candidates), twos, stock)


@dataclass(frozen=True)
class Candidacy:
    """The options of `screen` that say what is done to whom."""

    silence_each: NamedCells | os.PathLike[str] | None
    activate_each: NamedCells | os.PathLike[str] | None
    method: str
    rate: float | Iterable[float] | None
    among: Selection | None
    top: int | None
    of: Result | str | os.PathLike[str] | None = None
    shortlist: int | None = None

    def __post_init__(self) -> None:
        if (self.silence_each is None) == (self.activate_each is None):
            raise InputError("A screen needs exactly one of --silence-each and --activate-each.")
        if (self.rate is None) != (self.activate_each is None):
            raise InputError(
                "--activate-each and --rate, in Hz, go together. Give both or neither."
            )
        if self.of is not None and self.top is None:
            raise InputError("--of names the run whose top responders to screen. Give --top N too.")
        if self.holds and self.silence_each is None:
            raise InputError("--method says how to silence, so it goes with --silence-each.")

    @property
    def holds(self) -> bool:
        asked = Fields({"method": self.method}, "screen", ["method"])
        return asked.choice("method", METHODS) == "hold"


class Screening:
    """One screen.

    It checks its points and finds its candidates at once, and runs them in an open study.
    """

    def __init__(
        self,
        study: Study,
        base: Experiment,
        points: list[Point],
        asked: Candidacy,
        readouts: Readouts,
        span: Span,
    ) -> None:
        fly = study.fly
        top = asked.top
        silences = asked.rate is None
        if asked.holds:
            base = replace(base, least_model=2)
            points = [replace(p, experiment=replace(p.experiment, least_model=2)) for p in points]
        each = asked.silence_each if silences else asked.activate_each
        candidates, notes = find_candidates(fly, each, asked.among)
        self.rates = _activation_rates(asked.rate, [point.experiment for point in points])
        self._setups = [
            replace(setup, notes_first_spikes=silences, holds=asked.holds)
            for setup in study.setups.add_points(points, readouts, span, may_be_idle=not silences)
        ]
        candidates = usable(candidates, study.setups, not silences, notes)
        study.remarks.hold([*notes, *too_few_trials(base.trials)])
        if top is not None:
            top = Fields({"top": top}, "screen", ["top"]).integer("top", None, 1, limits.NEURONS)
            source = base if asked.of is None else asked.of
            candidates = top_responders(fly, candidates, top, source, study.options)
        study.fingerprint.add_groups(candidates)
        self.readouts = readouts
        self.study = study
        self.base = base
        self.candidates = candidates
        self._points = points
        is_column = isinstance(each, str) and each in fly.annotations.column_names
        self.question: Question = {
            "action": "silence" if silences else "activate",
            "each": str(each) if is_column else ",".join(candidates.columns) or None,
            "top": top,
            "rates": None if silences else self.rates,
            "vary": list(points[0].values),
            "start": span.start,
            "stop": span.stop,
        }
        if asked.holds:
            self.question["method"] = asked.method
        if isinstance(asked.among, str):
            self.question["among"] = asked.among

        self.is_at_rest = any(point.experiment.each(Rest) for point in points)
        self.predicted: Doubles | None = None  # by row of the latest `run`, if it made a shortlist
        if self.is_at_rest:
            given = Fields({"shortlist": asked.shortlist}, "screen", ["shortlist"])
            usual = at_rest.USUAL_SHORTLIST
            self.question["shortlist"] = given.integer("shortlist", usual, 1, limits.NEURONS)
        elif asked.shortlist is not None:
            raise InputError(
                "--shortlist is for a brain at rest. Without one, a screen simulates every "
                "candidate that fires; --top N keeps those that respond most."
            )

    def with_pairs(self) -> None:
        """Notes that pairs are screened. An interaction needs its two, so all are simulated."""
        self.question["pairs"] = True
        self.question.pop("shortlist", None)

    def refuse_if_too_large(self, candidates: Groups, points: int) -> None:
        rows = len(candidates) * points * len(self.rates) * len(self.readouts)
        rows *= self.base.trials
        limits.refuse_above(limits.SCREEN_VALUES, rows, "candidates × trials × read-outs", "screen")
        if self.question["rates"]:
            refuse_too_many_trials(rows)

    def run(self, candidates: Groups, points: slice = slice(None)) -> list[Arm]:
        """Runs an arm for each of these points, and within it for each rate."""
        setups = self._setups[points]
        chosen = self.predicted = None
        if len(candidates) > (most := self.question.get("shortlist", len(candidates))):
            predicted = at_rest.predicted_effects(self.study, setups, candidates, self.rates)
            chosen = marking(len(candidates), best_of_each(np.abs(predicted), most))
            self.predicted = predicted.ravel()
        return self._arms(candidates, setups, self._points[points], chosen)

    def confirm(self, candidates: Groups, columns: Arrays) -> tuple[Arrays, list[Arm]]:
        """Runs the largest effects again in fresh trials, and returns further columns."""
        sizes = size_of_effects(columns).reshape(-1, len(candidates))
        hits = np.argsort(-sizes, kind="stable")[:, : at_rest.CONFIRMED]
        is_hit = np.zeros(sizes.shape, bool)
        np.put_along_axis(is_hit, hits, True, axis=1)
        is_hit &= sizes > 0
        setups = list(map(at_rest.fresh, self._setups))
        arms = self._arms(candidates, setups, self._points, np.asarray(is_hit.any(axis=0)))
        again = self.effects(arms)
        effect, low, high = (
            np.where(is_hit.ravel(), again[name], np.nan)
            for name in ("effect", "ci_low", "ci_high")
        )
        holds = np.where(columns["effect"] > 0, low > 0, high < 0)
        confirmed = np.where(np.isnan(low), np.array(None), holds.astype(object))
        more = {"fresh_effect": effect, "fresh_low": low, "fresh_high": high}
        return {**more, "confirmed": confirmed}, arms

    def of_lines(self, lines: Groups, hits: Groups) -> pa.Table:
        """Runs the lines that cover the hits, in the screen's own trials."""
        found = LinesOfHits(lines, hits, self.study.fly.n_neurons)
        if not len(found.groups):
            self.study.remarks.tell(Note("None of the lines has a cell of a hit."))
            return pa.table({"line": pa.array([], pa.string())})
        setups = [replace(setup, name=f"{setup.name}-lines") for setup in self._setups]
        is_barred = found.groups.overlap(self.study.setups.undrivable) & bool(
            self.question["rates"]
        )
        return found.table(self._arms(found.groups, setups, self._points, ~is_barred))

    def _arms(
        self, candidates: Groups, setups: list[Setup], points: list[Point], chosen: Mask | None
    ) -> list[Arm]:
        study = self.study
        controls = study.runner.run_controls("Controls", setups)
        arms = [
            Arm(candidates, setup, point.values, hz, control, study.fly.n_neurons, chosen)
            for setup, point, control in zip(setups, points, controls, strict=True)
            for hz in self.rates
        ]
        refuse_too_many_trials(sum(map(len, arms)) * len(self.readouts))
        _run_arms(study, arms)
        return arms

    def effects(self, arms: list[Arm], pairs: Pairs | None = None) -> Arrays:
        """Returns the columns of effects, with rows by arm, then read-out, then candidate."""
        parts = [arm.effects(pairs) for arm in arms]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if columns.pop("copies").any():
            self.study.remarks.tell(COPIES)
        return columns


def _run_arms(study: Study, arms: list[Arm]) -> None:
    by_key = {(arm.setup.name, str(arm.rate)): arm for arm in arms}

    def keep(key: str, measured: Measurement) -> bool:
        name, candidate, rate = parts_of(key)
        arm = by_key.get((name, rate))
        return arm is not None and candidate is not None and arm.keep(candidate, measured)

    study.runner.recall(keep)
    ordered = sorted(arms, key=lambda arm: wiring_order(arm.setup))
    groups = (group for arm in ordered for group in arm.undone_runs())
    study.runner.run("Screening", sum(arm.undone for arm in arms), groups, keep)


def _conclude(
    work: Screening, arms: list[Arm], pairs: Pairs | None, lines: Groups | None
) -> Analysis:
    study = work.study
    singles = work.candidates
    labels = [arm.labels for arm in arms]
    columns = work.effects(arms, pairs)
    tried = [arm.trials() for arm in arms]
    is_left_out = np.isnan(columns["rate"]) & ~columns["tested"]
    predicted = np.zeros(len(is_left_out))
    if work.predicted is not None:
        predicted = columns["predicted"] = work.predicted
    if work.is_at_rest:
        confirmation, fresh = work.confirm(pairs.groups if pairs else singles, columns)
        columns |= confirmation
        tried = [pa.concat_tables([t, arm.trials()]) for t, arm in zip(tried, fresh, strict=True)]
    table = pa.table({name: column_of(values) for name, values in columns.items()})
    rows = len(table) // len(arms)
    table = labelled([table.slice(n * rows, rows) for n in range(len(arms))], labels, 1)
    whose = np.arange(len(table)) % len(pairs.groups if pairs else singles)
    details = singles.details(study.fly.annotations)
    table = with_columns(table, details.take(pa.array(whose, mask=whose >= len(singles))))
    study.tell_of_storms()
    if arms[0].rate is None and work.readouts.are_rates and not columns["control_rate"].any():
        advice = "" if work.base.profile else " or w_syn; `drosim calibrate --target` finds one"
        study.remarks.tell(
            "No read-out fires in the plain experiment, so only a release from inhibition can "
            f"show. Raise the drive{advice}."
        )
    # Read-outs differ in their size and unit, so each has a ranking of its own.
    readout = np.arange(len(table)) % rows // (rows // len(work.readouts))
    among_the_rest = -np.abs(predicted) * is_left_out, ~columns["tested"]
    ranked = table.take(np.lexsort((*among_the_rest, -size_of_effects(columns), readout)))
    trials = labelled(tried, labels, 1)
    hits = hits_among(singles, ranked)
    study.parts[HITS] = hits_table(study.fly, hits, lines)
    if lines:
        study.parts[LINES] = work.of_lines(lines, hits)
    return study.finish(ranked, trials, candidates=len(singles))


def _activation_rates(given: Any, experiments: list[Experiment]) -> list[Any]:
    if given is None:
        return [None]
    coarsest = max((experiment.parameters for experiment in experiments), key=lambda p: p.dt)
    listed = given if is_list(given) else [given]
    rates = [check_rate(Fields({"rate": hz}, "activation", ["rate"]), coarsest) for hz in listed]
    if not rates:
        raise InputError("activation: the list of rates is empty.")
    return list(dict.fromkeys(rates))
