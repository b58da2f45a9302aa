"""The search: rounds of proposals from CMA-ES."""

import math

import numpy as np

from drosim.analysis.kinds.fit.objective import Objective
from drosim.base.arrays import Doubles

_FIRST_SPREAD = 0.25
_FINAL_SPREAD = 0.02  # as shares of each value's range


def usual_population(values: int) -> int:
    return 4 + int(3 * math.log(max(values, 2)))


def usual_rounds(values: int) -> int:
    return 6 + 2 * values


def search(objective: Objective, rounds: int, population: int, seed: int) -> Doubles:
    """Searches for the least cost, and returns the best position that it has tried.

    The start is the first.
    """
    from cmaes import CMA

    best = objective.free.start
    least = objective.note("start", 0, best, objective.outcomes([best])[0])
    bounds = np.tile([0.0, 1.0], (len(best), 1))
    optimiser = CMA(
        best.copy(), _FIRST_SPREAD, bounds, seed=seed % 2**32, population_size=population
    )
    for number in range(1, rounds + 1):
        # Rounded, so that the last bits of a machine's linear algebra do not change the course.
        proposals = [optimiser.ask().round(4) for _ in range(population)]
        pairs = zip(proposals, objective.outcomes(proposals), strict=True)
        costs = [objective.note("search", number, *pair) for pair in pairs]
        optimiser.tell(list(zip(proposals, costs, strict=True)))
        if min(costs) < least:
            least = min(costs)
            best = proposals[int(np.argmin(costs))]
        if np.std(proposals, axis=0).max() < _FINAL_SPREAD:
            break
    return best
