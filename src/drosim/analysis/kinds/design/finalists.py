"""From a search's best guesses to a few sets in which every member counts.

Each step has trials of its own, so that the luck by which a set came this far does not help it.
"""

import itertools

import numpy as np

from drosim.analysis.kinds.design.bench import HARMS, SPARES, STORMS, Bench
from drosim.analysis.kinds.design.pool import Members, Pool
from drosim.analysis.kinds.design.search import Search

_PRUNED = 14
_FINALISTS = 9
_OF_A_KIND = 3  # of each size and each tier, beside the best of all


def race(search: Search, bench: Bench, pool: Pool, count: int) -> list[Members]:
    """Returns the best guesses that gain something in more trials, the best first."""
    guesses = search.ranked()
    chosen = guesses[:count]
    for size in range(1, search.most):
        chosen += [members for members in guesses if len(members) == size][:_OF_A_KIND]
    for tier in (HARMS, STORMS):
        chosen += [m for m in guesses if search.found[m].tier == tier][: _OF_A_KIND // tier]
    sets = list(dict.fromkeys(chosen))
    verdicts = dict(zip(sets, bench.verdicts(list(map(pool.treatment, sets))), strict=True))
    gaining = sorted((m for m in sets if verdicts[m].gain > 0), key=lambda m: verdicts[m].rank)
    # The best single one and the strongest harmful one are shown beside the best sets.
    single = [members for members in gaining if len(members) == 1][:1]
    harmful = [members for members in gaining if verdicts[members].tier != SPARES][:1]
    return list(dict.fromkeys([*gaining[:_PRUNED], *harmful, *single]))


def pruned(sets: list[Members], bench: Bench, pool: Pool) -> list[Members]:
    """Returns the first of the sets without their idle members, and the last two in any case."""
    together = len(sets)
    while True:
        parts = [part for members in sets for part in (members, *_parts(members))]
        bench.outcomes(list(map(pool.treatment, parts)))  # all at once, to use every core
        smaller = [_without_idle_member(members, bench, pool, together) for members in sets]
        if smaller == sets:
            return list(dict.fromkeys([*list(dict.fromkeys(sets))[:_FINALISTS], *sets[-2:]]))
        sets = smaller


def _parts(members: Members) -> list[Members]:
    return list(itertools.combinations(members, len(members) - 1)) if len(members) > 1 else []


def _without_idle_member(members: Members, bench: Bench, pool: Pool, together: int) -> Members:
    """Returns the best part that does as well as the whole set, or else that set."""
    sets = [members, *_parts(members)]
    treatments = list(map(pool.treatment, sets))
    outcomes = bench.outcomes(treatments)
    verdicts = bench.verdicts(treatments)
    aims = bench.goals.aims
    as_good = []
    for part, outcome, verdict in zip(sets[1:], outcomes[1:], verdicts[1:], strict=True):
        added = verdicts[0].effects - verdict.effects
        margins = bench.margins(outcome, outcomes[0], together)
        is_weaker = (bench.goals.signs * added > margins)[aims].any()
        # Or a member would be kept for a harm that chance has put just within the tolerance.
        does_more_harm = verdict.tier == STORMS or (np.abs(added) > margins)[verdict.harmed].any()
        if not (is_weaker or (verdict.tier > verdicts[0].tier and does_more_harm)):
            as_good.append((verdict.rank, part))
    return min(as_good)[1] if as_good else members
