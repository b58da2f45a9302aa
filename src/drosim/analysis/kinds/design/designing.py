"""`drosim.design`: which few candidates to activate or silence, to get this and spare that."""

import json
import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from drosim.analysis.analysis import Analysis
from drosim.analysis.candidates import cells_table
from drosim.analysis.grid import Point
from drosim.analysis.hits import HITS, hits_table
from drosim.analysis.kinds.design.bench import Bench, block_of
from drosim.analysis.kinds.design.circuit import circuit_of_set
from drosim.analysis.kinds.design.confirming import Confirmation
from drosim.analysis.kinds.design.finalists import pruned, race
from drosim.analysis.kinds.design.goals import Goals, goals_of
from drosim.analysis.kinds.design.guide import Guide
from drosim.analysis.kinds.design.pool import Pool, pool_of
from drosim.analysis.kinds.design.search import LESSER_EFFORT, USUAL_EFFORT, Effort, Search
from drosim.analysis.kinds.design.view import CIRCUIT
from drosim.analysis.lines import LINES, read_lines
from drosim.analysis.running import Options
from drosim.analysis.stored_points import stored_points
from drosim.analysis.stored_readouts import readout_roles
from drosim.analysis.study import Study
from drosim.analysis.tasks import Setup
from drosim.base import limits
from drosim.base.errors import InputError, Note
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome, Selection
from drosim.connectome.groups import Groups, NamedCells
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import ExperimentSource, read_request
from drosim.inputs.drive import check_rate
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.silence import METHODS
from drosim.results.analysis_data import CELLS
from drosim.results.measures.registry import chosen_measure
from drosim.results.readouts import Span
from drosim.results.records import DesignRecord, Question

_FINALISTS = "finalists.parquet"
_USUAL_RATE = 100
_USUAL_TRIALS = 10
_LEAST_TRIALS = 5
# From which a trial is costly: its spikes, or its steps × neurons with noise.
_MANY_SPIKES = 100_000
_MANY_NOISY_STEPS = 10**8


def design(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    increase: NamedCells | None = None,
    decrease: NamedCells | None = None,
    spare: NamedCells | None = None,
    activate_each: NamedCells | os.PathLike[str] | None = None,
    silence_each: NamedCells | os.PathLike[str] | None = None,
    among: Selection | None = None,
    rate: float | None = None,
    method: str = "output",
    most: int = 3,
    tolerance: float | None = None,
    lines: Any = None,
    shortlist: int | None = None,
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
    """Find the best small sets of cells to activate or silence, and confirm them in fresh trials.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: What goes on in any case, as in `run`.
        increase: The read-outs that should rise, in the forms that `screen` takes.
        decrease: Those that should fall.
        spare: Those that should not change.
        activate_each: The candidates to drive, in the forms that `screen` takes, such as "type".
        silence_each: The candidates to silence. With both, a set may have some of each.
        among: A selector that chooses the candidates, as in `screen`.
        rate: The Hz at which a candidate is driven. By default 100.
        method: How to silence: "output" cuts what a cell sends, and "hold" keeps it at rest.
        most: The largest number of candidates in a set.
        tolerance: How far what is spared may change, in its unit. By default by a tenth, or by one
            spike a trial.
        lines: The lab's driver lines, as in `screen`. The closest ones to each of the best sets are
            simulated whole, and together.
        shortlist: How many candidates are tried alone: those that the wiring favours. By default
            1,000, or 100 where trials are slow, as at rest or with a body.
        measure: What is measured in the cells, as in `screen`. By default their rate.
        indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`.
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        scheduler: A Dask cluster to run on: its address, or a `Client`.
        out: A folder for the answer. The same call resumes there after an interruption.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.
        **keys: Keys of the experiment, as in `run`. `trials` are the fresh ones, by default 10.

    Returns:
        An analysis whose `table` has the confirmed sets, the best first: their `members`, and the
        `effect` with its 95% interval from `low` to `high`. It is empty if nothing works. Its
        `hits` have the members' cells, transmitters and links.

    Examples:
        >>> each = {"activate_each": "type", "among": "type:LC4,LC6,LC11,LPLC2"}
        >>> found = drosim.design("flywire", increase="DNp01", most=2, duration="200ms", **each)
        >>> found.table["members"].iloc[0]
        'LC4 + LPLC2'
    """
    options = {"most": most, "tolerance": tolerance, "shortlist": shortlist, "method": method}
    own = Fields(options, "design", options)
    most = own.integer("most", None, 1, limits.SET_MEMBERS)
    holds = own.choice("method", METHODS) == "hold"
    _check_actions(activate_each is not None, silence_each is not None, rate is not None, holds)
    request = read_request(experiment).override(**keys)
    with showing_progress(progress):
        fly, base = parse(request, connectome, threads)
        study = Study("design", fly, Options(backend, threads, scheduler, out, force))
        base = _with_trials(study, base, "trials" in request.keys)
        base = replace(base, least_model=2) if holds else base
        goals = goals_of(
            fly.selecting,
            {"increase": increase, "decrease": decrease, "spare": spare},
            chosen_measure(measure, indicator),
            own.amount("tolerance", None) if "tolerance" in own else None,
        )
        points = [Point({}, base)]
        span = Span(start, stop)
        (setup,) = study.setups.add_points(points, goals.readouts, span, activate_each is not None)
        hz = (
            _checked_rate(_USUAL_RATE if rate is None else rate, base)
            if activate_each is not None
            else 0
        )
        pool = pool_of(study, {True: activate_each, False: silence_each}, among, goals.cells, hz)
        stock = read_lines(study, lines)
        question: Question = {
            **goals.question(),
            "activated": int(pool.is_driven.sum()),
            "silenced": int(np.sum(~pool.is_driven)),
            "rates": [hz] if hz else None,
            "method": method,
            "most": most,
            "start": start,
            "stop": stop,
        }
        if shortlist is not None:
            question["shortlist"] = own.integer("shortlist", None, 1, limits.DESIGN_SHORTLIST)
        study.parts |= stored_points(fly, base, points)
        files = ["sets.parquet", _FINALISTS, HITS, CELLS, CIRCUIT, *([LINES] if stock else [])]
        with study.open(base, question, files, goals.readouts) as finished:
            setup = replace(setup, holds=holds)
            return finished or _searched(study, setup, goals, pool, stock, question)


def _check_actions(activates: bool, silences: bool, has_rate: bool, holds: bool) -> None:
    if not (activates or silences):
        raise InputError(
            "A design needs candidates: --activate-each type, --silence-each type or both."
        )
    if has_rate and not activates:
        raise InputError("--rate says how fast to drive, so it goes with --activate-each.")
    if holds and not silences:
        raise InputError("--method says how to silence, so it goes with --silence-each.")


def _checked_rate(rate: object, base: Experiment) -> float:
    asked = Fields({"rate": rate}, "design", ["rate"])
    if not (hz := check_rate(asked, base.parameters)):
        raise asked.fault("rate", "would activate nothing. It is in Hz, such as 100.")
    return hz


def _with_trials(study: Study, base: Experiment, are_given: bool) -> Experiment:
    limits.refuse_above(limits.DESIGN_TRIALS, base.trials, "trials", "design")
    if are_given and base.trials < _LEAST_TRIALS:
        study.remarks.hold(
            [Note(f"A set needs {_LEAST_TRIALS} trials to be confirmed, and got those.")]
        )
    return replace(base, trials=max(base.trials, _LEAST_TRIALS) if are_given else _USUAL_TRIALS)


def _searched(
    study: Study, setup: Setup, goals: Goals, pool: Pool, lines: Groups | None, question: Question
) -> Analysis:
    trials = setup.experiment.trials

    def bench(title: str, block: int, count: int = trials) -> Bench:
        return Bench(study, block_of(setup, title, block * trials, count), goals, title)

    # The fresh trials are the experiment's own, so that a plain run repeats what is reported.
    racing = bench("Racing", 1)
    effort = _effort_for(study, racing)
    effort = effort._replace(singles=question.get("shortlist", effort.singles))
    looking = bench("Searching", 3, effort.trials)
    spread = racing.control.values.std(axis=1, ddof=1)
    search = Search(looking, Guide(study, looking, pool), pool, question["most"], effort, spread)
    search.run()
    finalists = pruned(race(search, racing, pool, effort.raced), bench("Pruning", 2), pool)
    fresh = bench("Confirming", 0)
    found = Confirmation(fresh, pool, finalists)
    _add_parts(study, fresh, pool, found, lines)
    study.tell_of_storms(
        m
        for each in (fresh.control_trials, *map(found.measured.get, found.best))
        for m in each or ()
    )
    record: DesignRecord = {
        "sets_tried": len(search.found),
        "is_exhaustive": search.is_exhaustive,
        "finalists": len(found.verdicts),
        "best_single": pool.name(found.single) if found.single else None,
    }
    return study.finish(found.table(), found.trials(), design=record, candidates=len(pool))


def _effort_for(study: Study, bench: Bench) -> Effort:
    """Returns how widely to search. It goes by the control's work, and never by a clock."""
    plan = study.setups.latest_plan
    assert plan
    is_noisy = bool(plan.network.physiology and plan.network.physiology.is_noisy)
    is_costly = (
        plan.experiment.has_body
        or bench.control_trials[0]["n_spikes"] > _MANY_SPIKES
        or (is_noisy and plan.steps * plan.network.size > _MANY_NOISY_STEPS)
    )
    return LESSER_EFFORT if is_costly else USUAL_EFFORT


def _add_parts(
    study: Study, fresh: Bench, pool: Pool, found: Confirmation, lines: Groups | None
) -> None:
    fly = study.fly
    parts = study.parts
    members = {pool.groups.names[m]: m for each in found.best for m in each}
    parts[_FINALISTS] = found.finalists()
    parts[HITS] = hits_table(fly, pool.groups.take(np.array([*members.values()], np.int64)), lines)
    roles = readout_roles(fresh.goals.readouts)
    for role, is_driven in (("activated", True), ("silenced", False)):
        parts_of_sets = ([m for m in each if pool.is_driven[m] == is_driven] for each in found.best)
        if own := {pool.name(each): pool.cells(each) for each in parts_of_sets if each}:
            roles[role] = Groups.of(own)
    parts[CELLS] = cells_table(fly, **roles)
    if lines:
        parts[LINES] = found.of_lines(lines, study.setups.undrivable, fly.n_neurons)
    circuit = None
    if found.best:
        circuit = asdict(circuit_of_set(study, fresh.setup, pool, found.best[0], fresh.goals.aims))
    parts[CIRCUIT] = json.dumps(circuit)
