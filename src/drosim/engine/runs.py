"""`drosim.run`: from a request to a result."""

import functools
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from drosim.backends.choice import Choice, choose
from drosim.base.arrays import Arrays
from drosim.base.atomic import is_vacant, new_folder
from drosim.base.errors import sorted_remarks, warn
from drosim.base.folders import check_replaceable
from drosim.base.keywords import explaining_keywords
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome, with_names
from drosim.connectome.loading import DEFAULT_CONNECTOME, opened
from drosim.connectome.naming.vocabulary import checked_names
from drosim.connectome.provenance import describe_origin
from drosim.engine.result import Result
from drosim.engine.trials import run_trials
from drosim.experiment.experiment import Experiment
from drosim.experiment.parsing import MISPLACED, experiment_keys, parse_experiment, top_fields
from drosim.experiment.sources import ExperimentSource, Request, read_request
from drosim.experiment.stored import to_record, with_tables
from drosim.kernels.native import ieee_floats
from drosim.models.constants import ConstantsRecord
from drosim.plan.plan import Plan, make_plan
from drosim.results.arrays import ArraysInMemory
from drosim.results.folder_writer import FORMAT, FolderWriter
from drosim.results.records import RunRecord, TrialSummary
from drosim.results.run_data import RunData
from drosim.results.storm_warnings import StormTally
from drosim.results.trial_log import TrialLog
from drosim.senses.registry import SENSES

logger = logging.getLogger(__name__)


@explaining_keywords(MISPLACED, experiment_keys)
def run(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    drive: Any = None,
    silence: Any = None,
    current: Any = None,
    gain: Any = None,
    pathway: Any = None,
    light: Any = None,
    sound: Any = None,
    model: Mapping[str, Any] | None = None,
    wiring: Mapping[str, Any] | None = None,
    record: Mapping[str, Any] | None = None,
    duration: str | None = None,
    trials: int | None = None,
    seed: int | None = None,
    storm_threshold: float | None = None,
    state: bool | None = None,
    backend: str = "auto",
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
    **other_sections: Any,
) -> Result:
    """Simulate an experiment. The same one gives the same bytes on every back end and machine.

    The arguments from `drive` to `storm_threshold` are keys of the experiment, and override it. A
    section is a dict of its keys, or a list of such dicts; some have a short form too. Times have a
    unit, as in "250ms".

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: A TOML file, a preset such as "sugar-100hz", or a dict with the keys of such a
            file.
        drive: Poisson input. The short form is {selector: Hz}.
        silence: Cells whose output is cut. The short form is a selector, or a list of selectors or
            IDs.
        current: Steady input. The short form is {selector: mV}.
        gain: Factors on all that some cells receive. The short form is {selector: factor}.
        pathway: Factors on the edges `from` some cells `to` others.
        light: What the eyes see. The short form is its source: a file, arrays or a name such as
            "looming".
        sound: What the ears hear. The short form is its source too.
        model: The model's parameters, such as {"w_syn": 0.2}, which is in mV.
        wiring: Changes to all the wiring, such as {"shuffle": 1} for a control.
        record: What to keep beside spikes, such as {"voltage": "MN9"}.
        duration: Of one trial. By default "1s".
        trials: How many, each with its own random input. By default 1.
        seed: Of the random input. By default 0.
        storm_threshold: The mean Hz of the unstimulated neurons from which a trial is a storm.
        state: Keep each neuron's final state.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        out: A new folder, into which the spikes stream. Without one they stay in memory.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.
        **other_sections: Any other key of an experiment, such as `profile`, `names`, `odour`,
            `cells`, `body` or `arena`.

    Returns:
        The spikes and rates of every trial.

    Examples:
        >>> result = drosim.run("standin", drive={"sugar": 100}, duration="500ms", trials=3)
        >>> len(result.trials), result.stormed
        (3, False)
    """
    request = read_request(experiment).override(
        drive=drive,
        silence=silence,
        current=current,
        gain=gain,
        pathway=pathway,
        light=light,
        sound=sound,
        model=model,
        wiring=wiring,
        record=record,
        duration=duration,
        trials=trials,
        seed=seed,
        storm_threshold=storm_threshold,
        **other_sections,
    )
    if state is not None:
        request = request.keeping_state(state)
    folder = None if out is None else Path(out).expanduser()
    has_senses = any(sense.name in request.keys for sense in SENSES)
    if folder and has_senses and not is_vacant(folder):  # before they take their time
        check_replaceable(folder, force)
    with showing_progress(progress):
        plan = prepare(request, connectome, threads=threads)
        choice = choose(backend, threads, plan)
        return Result(execute(plan, choice, folder, force=force, tell=warn))


def prepare(
    request: Request,
    connectome: Connectome | str | None,
    stored_constants: ConstantsRecord | None = None,
    threads: int | None = None,
) -> Plan:
    """Check everything, before any work is done or anything is written."""
    return make_plan(*parse(request, connectome, threads), stored_constants)


def parse(
    request: Request, connectome: Connectome | str | None, threads: int | None
) -> tuple[Connectome, Experiment]:
    fly = connectome_of(request, connectome)
    with ieee_floats():
        return fly, parse_experiment(request, fly, threads)


def connectome_of(request: Request, connectome: Connectome | str | None) -> Connectome:
    """Returns the request's connectome, which takes selectors in the experiment's names."""
    named = top_fields(request).get("connectome", DEFAULT_CONNECTOME)
    names = checked_names(request.keys.get("names"), f"{request.place}: names")
    with ieee_floats():
        return with_names(opened(named if connectome is None else connectome), names)


def execute(
    plan: Plan,
    choice: Choice,
    folder: Path | None = None,
    *,
    force: bool = False,
    tell: Callable[[str], None] = logger.debug,
    tests_storms: bool = True,
) -> RunData:
    """Runs a plan's trials. `tell` hears each warning as soon as it is known."""
    neurons = plan.connectome.annotations
    with ieee_floats():
        if folder is None:
            arrays = ArraysInMemory()
            record, tables = _simulate(plan, choice, None, arrays.add, tell, tests_storms)
            request = Request(with_tables(record["experiment"], tables))
            result = RunData(record, neurons, arrays, request, plan.connectome)
        else:
            check = functools.partial(check_replaceable, folder, force)
            with new_folder(folder, check) as work, FolderWriter(work, plan) as writer:
                record, tables = _simulate(
                    plan, choice, work.parent, writer.add, tell, tests_storms
                )
                writer.finish(record, tables)
            result = RunData.in_folder(folder, record, neurons, plan.connectome)
    for warning in _storm_warnings(plan, record["trials"]):
        tell(warning)
    return result


def _storm_warnings(plan: Plan, trials: list[TrialSummary]) -> list[str]:
    return StormTally(trials).warnings(plan.experiment.profile, plan.experiment.storm_threshold)


def _simulate(
    plan: Plan,
    choice: Choice,
    scratch: Path | None,
    store: Callable[[TrialLog], None],
    tell: Callable[[str], None],
    tests_storms: bool,
) -> tuple[RunRecord, Arrays]:
    remarks = sorted_remarks([*plan.warnings, *choice.warnings])
    for warning in remarks["warnings"]:
        tell(warning)
    logger.info(
        "%d steps on %s, %d trials at once, %s",
        plan.steps,
        choice.name,
        choice.concurrent_trials,
        choice.settings,
    )
    summaries = []

    def keep(log: TrialLog) -> None:
        store(log)
        summaries.append(log.summary)

    run_trials(plan, choice, scratch, keep, tests_storms)
    experiment, tables = to_record(plan.experiment, plan.connectome)
    record: RunRecord = {
        "format": FORMAT,
        **describe_origin(plan.connectome, plan.network.model.version),
        "backend": choice.name,
        "engine": {
            "concurrent_trials": choice.concurrent_trials,
            "settings": choice.settings and asdict(choice.settings),
            "tuned": dict(choice.tuned),
            "gpu": choice.gpu,
        },
        "constants": plan.constants,
        "steps": plan.steps,
        **remarks,  # type: ignore[typeddict-item]
        "warnings": remarks["warnings"] + _storm_warnings(plan, summaries),
        "trials": summaries,
        "experiment": experiment,
        "files": {},
    }
    return record, tables
