"""A screen of a brain at rest, where every candidate fires and every trial differs.

Only the candidates with the largest predicted effects are simulated. The best of those would look
better than they are, so they are run again in fresh trials.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drosim.analysis.reach import Reach
from drosim.analysis.study import Study
from drosim.analysis.tasks import Setup
from drosim.base.arrays import NOBODY, Doubles, Ints, Mask, marking
from drosim.connectome.groups import Groups
from drosim.inputs.body import BodyKeys
from drosim.plan.plan import make_plan
from drosim.results.measures.rate import Rate
from drosim.results.readouts import Readout, Readouts

USUAL_SHORTLIST = 200
USUAL_TRIALS = 10
CONFIRMED = 10  # for each read-out and condition
_RANKING_TRIALS = 4


def fresh(setup: Setup) -> Setup:
    """Returns the setup with as many other trials."""
    return replace(setup, name=f"{setup.name}-fresh", first_trial=setup.trials.stop)


def predicted_effects(
    study: Study, setups: Sequence[Setup], candidates: Groups, rates: Sequence[float | None]
) -> Doubles:
    """Returns rough effects in Hz, by setup, rate of activation, read-out and candidate."""
    looks = [_counting_all(study, setup) for setup in setups]
    measured = study.runner.run_controls("Ranking", looks)
    found = np.zeros((len(setups), len(rates), len(setups[0].readouts), len(candidates)))
    for of_setup, setup, look, trials in zip(found, setups, looks, measured, strict=True):
        hz = look.typical_by_cell(trials)[0]
        reach = Reach(make_plan(study.fly, setup.experiment), hz)
        for place in range(len(setup.readouts)):
            cells = read_out_cells(setup, place)
            onto = reach.onto(cells) if len(cells) else np.zeros(len(hz))
            for of_rate, rate in zip(of_setup, rates, strict=True):
                own = onto.copy()
                if rate is not None or setup.holds:  # then a read-out's own cells change too
                    own[cells] += 1 / max(1, len(cells))
                of_rate[place] = candidates.reduce(np.add, own * (-hz if rate is None else rate))
    return found.round(9)


def read_out_cells(setup: Setup, place: int) -> Ints:
    """Returns a read-out's cells. Those of a behaviour are the ones that move the body."""
    if len(cells := setup.readouts.groups[place]):
        return cells
    commands = setup.experiment.only(BodyKeys).decoder
    return np.unique(np.concatenate([NOBODY, *(command.cells.indices for command in commands)]))


def best_of_each(sizes: Doubles, most: int) -> Mask:
    """Returns so many candidates, which are along the last axis: the best of each list in turn."""
    lists = sizes.reshape(-1, sizes.shape[-1])
    ranks = np.argsort(np.argsort(-lists, kind="stable"), kind="stable").min(axis=0)
    return marking(len(ranks), np.argsort(ranks, kind="stable")[:most])


def _counting_all(study: Study, setup: Setup) -> Setup:
    """Returns a setup that counts every neuron's spikes, in trials that no effect comes from."""
    everyone = np.arange(study.fly.n_neurons, dtype=np.int32)
    readouts = Readouts.of([Readout("all", everyone, Rate(), by_cell=True)])
    experiment = replace(setup.experiment, trials=_RANKING_TRIALS)
    look = study.design.setup(f"{setup.name}-ranking", experiment, readouts, setup.span)
    return replace(look, first_trial=fresh(setup).trials.stop, tested_trials=0)
