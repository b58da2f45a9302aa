"""A screen of a brain at rest, where every candidate fires and every trial differs.

Only the candidates with the largest predicted effects are simulated. The best of those would look
better than they are, so they are run again in fresh trials.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drosim.analysis.reach import Reach, counting_all, weights_of
from drosim.analysis.study import Study
from drosim.analysis.tasks import Setup
from drosim.base.arrays import Doubles
from drosim.connectome.groups import Groups
from drosim.plan.plan import make_plan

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
    looks = []
    for setup in setups:  # in trials that no effect comes from
        first = fresh(setup).trials.stop
        trials = range(first, first + _RANKING_TRIALS)
        looks.append(counting_all(study, f"{setup.name}-ranking", setup, trials, setup.span))
    measured = study.runner.run_controls("Ranking", looks)
    found = np.zeros((len(setups), len(rates), len(setups[0].readouts), len(candidates)))
    for of_setup, setup, look, counted in zip(found, setups, looks, measured, strict=True):
        hz = look.typical_by_cell(counted)[0]
        reach = Reach(make_plan(study.fly, setup.experiment))
        for place in range(len(setup.readouts)):
            weights = weights_of(study.fly, setup, place)
            onto = reach.onto(weights, hz)
            for of_rate, rate in zip(of_setup, rates, strict=True):
                # A read-out's own cells change too, unless only their output is cut.
                is_cut = rate is None and not setup.holds and len(setup.readouts.groups[place])
                own = onto if is_cut else onto + weights
                of_rate[place] = candidates.reduce(np.add, own * (-hz if rate is None else rate))
    return found.round(9)
