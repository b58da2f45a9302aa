"""The search for faster settings within a budget of time."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import optuna

from drosim.base.progress import progress_bar
from drosim.tuning.samples import Measure, Sampler, Sampling, Settings, Verdict

logger = logging.getLogger(__name__)

Space = Mapping[str, Sequence[Any]]
# Suggestions in a row that were all measured before, after which the search has converged.
_STALE = 20


@dataclass(frozen=True)
class Tuning:
    changes: Settings  # from the defaults; none unless the gain was confirmed
    confirmation: Verdict | None  # of the search's best, if that was not the defaults
    candidates: int
    sampling: Sampling


def search(
    space: Space,
    defaults: Settings,
    measure: Measure,
    budget: float,
    sampling: Sampling,
    *,
    clock: Callable[[], float] = time.perf_counter,
    seed: int = 0,
) -> Tuning:
    """Searches for `budget` seconds.

    The best of many noisy candidates looks better than it is. So it is measured against the
    defaults once more, and only those fresh samples decide.
    """
    with progress_bar("Tuning", round(budget), " s") as advance, _optuna_silenced():
        state = _Search(defaults, Sampler(measure, sampling, clock), clock, budget, advance)
        state.explore(space, seed)
        state.simplify()
        changes = state.changes()
        confirmation = state.sampler.compare(state.best, defaults) if changes else None
    confirmed = confirmation is not None and confirmation.faster
    return Tuning(changes if confirmed else {}, confirmation, state.candidates, sampling)


class _Search:
    def __init__(
        self,
        defaults: Settings,
        sampler: Sampler,
        clock: Callable[[], float],
        budget: float,
        advance: Callable[[int], None],
    ) -> None:
        self.best = self._defaults = dict(defaults)
        self.sampler = sampler
        self.candidates = 0
        self._clock = clock
        self._began = clock()
        self._end = clock() + budget
        self._advance = advance
        self._reported = 0

    def changes(self) -> Settings:
        return {name: value for name, value in self.best.items() if value != self._defaults[name]}

    def explore(self, space: Space, seed: int) -> None:
        """Tries each single change to the best so far, and then whatever Optuna suggests."""
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        singles = [{name: value} for name, values in space.items() for value in values]
        scores = {tuple(self.best[name] for name in space): 0.0}  # log time against the defaults
        best_score = 0.0
        stale = 0
        while stale < _STALE and len(scores) < math.prod(map(len, space.values())):
            if singles:
                study.enqueue_trial(self.best | singles.pop(0))
            trial = study.ask()
            candidate = {
                name: trial.suggest_categorical(name, values) for name, values in space.items()
            }
            key = tuple(candidate.values())
            stale = stale + 1 if key in scores and not singles else 0
            if key not in scores:
                verdict = self._against_best(candidate, series_to_come=1 + len(self.changes()))
                if verdict is None:
                    return
                self.candidates += 1
                scores[key] = best_score - math.log(verdict.speed_up)
                if verdict.faster:
                    self.best = candidate
                    best_score = scores[key]
            study.tell(trial, scores[key])

    def simplify(self) -> None:
        """Undoes each change that makes no difference here: it might slow another experiment."""
        for name in self.changes():
            if len(self.changes()) > 1:
                plainer = self.best | {name: self._defaults[name]}
                verdict = self._against_best(plainer, series_to_come=1)
                if verdict and not verdict.slower:
                    self.best = plainer

    def _against_best(self, candidate: Settings, series_to_come: int) -> Verdict | None:
        each = self.sampler.longest_series or (self._end - self._began) / 2
        verdict = self.sampler.compare(candidate, self.best, self._end - series_to_come * each)
        logger.info("%s: %s", dict(candidate), verdict or "out of time")
        elapsed = int(self._clock() - self._began)
        self._advance(elapsed - self._reported)
        self._reported = elapsed
        return verdict


@contextlib.contextmanager
def _optuna_silenced() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
