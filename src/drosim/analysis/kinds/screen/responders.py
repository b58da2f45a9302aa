"""The candidates that respond most in a run."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from drosim.analysis.running import Options
from drosim.backends.choice import choose
from drosim.base.atomic import scratch_folder
from drosim.base.errors import InputError
from drosim.connectome.connectome import Connectome
from drosim.connectome.groups import Groups
from drosim.engine.result import Result, run_data
from drosim.engine.runs import execute
from drosim.experiment.experiment import Experiment
from drosim.plan.plan import make_plan
from drosim.results.run_data import RunData


def top_responders(
    fly: Connectome,
    candidates: Groups,
    count: int,
    source: Experiment | Result | str | os.PathLike[str],
    options: Options,
) -> Groups:
    """Returns the cells that respond most, by mean rate, in which a stimulated neuron counts as 0.

    An experiment is run here.
    """
    with _finished_run(fly, source, options) as result:
        if not np.array_equal(result.ids, fly.graph.ids):
            raise InputError(f"--of names a run on other neurons than those of {fly.name}.")
        spikes = result.counts(range(len(result.trials)))
        if result.responses.is_at_rest:
            spikes = np.abs(result.responses.change)
    response = candidates.reduce(np.add, spikes * ~result.protocol.stimulated) / candidates.sizes
    ranked = np.argsort(-response, kind="stable")[: min(count, np.count_nonzero(response))]
    if not len(ranked):
        raise InputError("--top: no candidate responds in that run. Raise its drive or w_syn.")
    return candidates.take(ranked)


def responding_types(
    fly: Connectome, experiment: Experiment, count: int | None, options: Options
) -> Groups:
    """Returns the unstimulated rows of a report's table, in its order."""
    with _finished_run(fly, experiment, options) as result:
        rows = result.responses.responding[:count]
        groups = result.responses.groups
    if not rows:
        raise InputError("Nothing responds in this experiment. Raise its drive or w_syn.")
    every = groups.as_groups()
    names = [groups.name(row["group"]) + (", silenced" if row["role"] else "") for row in rows]
    return replace(every.take(np.array([row["group"] for row in rows])), names=names)


@contextlib.contextmanager
def _finished_run(
    fly: Connectome, source: Experiment | Result | str | os.PathLike[str], options: Options
) -> Iterator[RunData]:
    if not isinstance(source, Experiment):
        yield run_data(source)
        return
    plan = make_plan(fly, source.without_probes())
    choice = choose("auto" if options.scheduler else options.backend, options.threads, plan)
    with scratch_folder() as scratch:
        yield execute(plan, choice, scratch / "result", tests_storms=False)
