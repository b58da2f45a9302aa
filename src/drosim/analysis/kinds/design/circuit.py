"""The circuit through which a set acts: the inputs that it changes, on the way to the goal."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from drosim.analysis.influence import Influence
from drosim.analysis.kinds.design.pool import Members, Pool, Treatment
from drosim.analysis.study import Study
from drosim.analysis.tasks import Setup
from drosim.analysis.tracing import Given, trace
from drosim.backends.choice import choose
from drosim.base.arrays import NOBODY, Ints, Longs, marking
from drosim.engine.runs import execute
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells
from drosim.inputs.silence import Silencing
from drosim.plan.plan import make_plan
from drosim.results.circuit import Circuit
from drosim.results.difference import Difference, sides_of
from drosim.results.measures.behaviour import Behaviour
from drosim.results.run_data import RunData, decoder_cells

_MOST_TARGETS = 4


def circuit_of_set(
    study: Study, setup: Setup, pool: Pool, members: Members, aims: Longs
) -> Circuit:
    """Traces what the set changes in the first of the setup's trials."""
    from scipy.sparse import diags_array

    treatment = pool.treatment(members)
    run, treated, hz = _given_with(study, setup, treatment)
    _, control, _ = _given_with(study, setup, Treatment(NOBODY, NOBODY, 0))
    if len(treatment.driven) and len(treatment.silenced):
        # A silenced member may fire only because of the driven ones.
        _, driven, _ = _given_with(study, setup, treatment._replace(silenced=NOBODY))
        is_silenced = marking(len(hz), treatment.silenced)
        control = (
            diags_array(1.0 * ~is_silenced) @ control + diags_array(1.0 * is_silenced) @ driven
        )
    change = (treated - control).tocsr()
    sources = {
        f"{pool.labels[m]}{'' if pool.is_driven[m] else ', silenced'}": pool.groups[m]
        for m in members
    }
    senders = np.union1d(
        np.flatnonzero(np.diff(change.indptr)), np.concatenate([*sources.values()])
    )
    given = Given(senders.astype(np.int32), change[senders], hz)
    return trace(run, given, _targets(run, setup, aims), False, hz, sources)[0]


def _given_with(study: Study, setup: Setup, treatment: Treatment) -> tuple[RunData, Any, Any]:
    """Returns a run, the mV that each neuron gave each other in it, and their rates."""
    from scipy.sparse import csr_array

    experiment = replace(setup.experiment, trials=1).without_probes()
    driven, silenced, rate = treatment
    if len(driven):
        experiment = experiment.adding(Drive("activation", Cells(driven), 0.0, None, rate))
    if len(silenced):
        experiment = experiment.adding(
            Silencing("silencing", Cells(silenced), 0, None, setup.holds)
        )
    plan = make_plan(study.fly, experiment)
    choice = choose("auto", study.options.threads, plan, consider_gpu=False)
    run = execute(plan, choice, tests_storms=False)
    stretch = run.stretch(*setup.span, "design")
    influence = Influence(run, replace(plan, replay=run.arrays.sensed()), stretch, range(1))
    senders = influence.senders
    shape = plan.network.size, len(senders)
    to_rows = csr_array((np.ones(len(senders)), (senders, np.arange(len(senders)))), shape)
    return run, to_rows @ influence.mv, run.activity.mean_rates(stretch)


def _targets(run: RunData, setup: Setup, aims: Longs) -> Mapping[str, Ints]:
    """Returns the goals' cells by name. Those of a behaviour are the ones that move the body."""
    targets: dict[str, Ints] = {}
    readouts = setup.readouts
    for aim in aims.tolist():
        name = readouts.names[aim]
        measure = readouts.measures[aim]
        if isinstance(measure, Difference):
            targets |= zip(sides_of(name) or (name, f"less {name}"), measure.sides, strict=True)
        elif isinstance(measure, Behaviour):
            own = decoder_cells(run).items()
            targets |= {n: cells for n, cells in own if n.rpartition(" ")[2] in measure.rises_with}
        else:
            targets[name] = readouts.groups[aim]
    # A cell can be in only one node.
    apart: dict[str, Ints] = {}
    for name, cells in list(targets.items())[:_MOST_TARGETS]:
        if len(own_cells := np.setdiff1d(cells, np.concatenate([NOBODY, *apart.values()]))):
            apart[name] = own_cells
    return apart
