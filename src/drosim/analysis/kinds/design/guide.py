"""Says by the wiring which candidates are worth adding to a set, even if none shows an effect."""

import functools
import itertools
from dataclasses import replace

import numpy as np

from drosim.analysis.kinds.design.bench import Bench, Verdict, run_of
from drosim.analysis.kinds.design.pool import Members, Pool
from drosim.analysis.reach import Reach, Silent, best_of_each, counting_all, weights_of
from drosim.analysis.study import Study
from drosim.base.arrays import NOBODY, Doubles, Mask
from drosim.plan.plan import make_plan
from drosim.results.readouts import Span

# The first is what a candidate might do as it is, and the second if its inhibitors were silenced.
_ROUTES: tuple[Silent, ...] = ("all", "helpful")


class Guide:
    def __init__(self, study: Study, bench: Bench, pool: Pool) -> None:
        setup = bench.setup
        plan = make_plan(study.fly, setup.experiment)
        self._study = study
        self._bench = bench
        self._pool = pool
        self._reach = Reach(plan)
        self._counting = counting_all(study, "state", setup, setup.trials, Span())
        always = (s for s in plan.schedule.draft.silences if (s.first, s.stop) == (0, plan.steps))
        self._silenced = np.concatenate([NOBODY, *(silence.neurons for silence in always)])
        self._states = 0
        self._promise = functools.lru_cache(maxsize=64)(self._promise_beside)

    def best(
        self, members: Members, count: int, allowed: Mask, verdict: Verdict | None = None
    ) -> list[int]:
        """Returns the allowed candidates that promise most beside these, the best first.

        With the set's `verdict`, those that might undo its harm are among them.
        """
        signs = self._bench.goals.signs
        if verdict:
            signs = np.where(verdict.harmed, -np.sign(verdict.effects), signs)
        promise = self._promise(members, tuple(signs.astype(int).tolist())) * allowed
        promise[:, list(members)] = 0
        order = best_of_each(promise, count)
        chosen: list[int] = order[(promise[:, order] > 0).any(axis=0)].tolist()
        return chosen

    def _promise_beside(self, members: Members, signs: tuple[int, ...]) -> Doubles:
        """Returns what each candidate might add, with a row for each goal, view and action."""
        pool = self._pool
        setup = self._bench.setup
        hz = self._rates_with(members)
        silenced = np.append(self._silenced, pool.treatment(members).silenced)
        rows = []
        for place in np.flatnonzero(signs).tolist():
            measure = setup.readouts.measures[place]
            weights = weights_of(self._study.fly, setup, place) * signs[place]
            weights *= -1 if measure.falls_with_activity else 1
            ways = (1, -1) if getattr(measure, "may_go_either_way", False) else (1,)
            for way, silent in itertools.product(ways, _ROUTES):
                onto = self._reach.onto(way * weights, hz, silenced, silent) + way * weights
                rows.append(pool.groups.reduce(np.add, onto) * pool.is_driven)
                rows.append(pool.groups.reduce(np.add, onto * -hz) * ~pool.is_driven)
        return np.array(rows).round(12)

    def can_act(self) -> Mask:
        """Returns which candidates could change the control at all."""
        pool = self._pool
        if self._bench.setup.holds:  # which may act without a spike
            return np.ones(len(pool), bool)
        fires: Mask = pool.groups.reduce(np.logical_or, self._rates_with(()) > 0)
        return pool.is_driven | fires

    def _rates_with(self, members: Members) -> Doubles:
        treatment = self._pool.treatment(members)
        self._states += 1
        setup = replace(self._counting, name=f"state-{self._states}")
        controls = zip(setup.trials, self._bench.control_trials, strict=True)
        runs = [run_of(setup, trial, 0, treatment, control) for trial, control in controls]
        (trials,) = self._study.runner.run_each("Watching", [runs])
        return setup.typical_by_cell(trials)[0]
