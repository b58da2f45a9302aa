"""The tuner on a seeded fake clock."""

import dataclasses
import math

import numpy as np
import pytest

from drosim import DrosimError, InputError
from drosim.tuning.samples import Sampler, Sampling, Series
from drosim.tuning.search import search

SPACE = {"knob": (0, 1, 2), "idle": (0, 1)}
DEFAULTS = {"knob": 0, "idle": 0}
BUDGET = 1000


class Machine:
    """A run takes about 1 s, with 5% log-normal noise, 10% drift and 2% outliers of 3×."""

    def __init__(self, seed, cost=lambda settings: 1):
        self.now, self.runs = 0.0, []
        self._rng, self._cost = np.random.default_rng(seed), cost
        self._period, self._phase = self._rng.uniform(20, 600), self._rng.uniform(0, 7)

    def measure(self, settings):
        drift = 1 + 0.1 * math.sin(self._phase + 2 * math.pi * self.now / self._period)
        outlier = 3 if self._rng.random() < 0.02 else 1
        seconds = self._cost(settings) * drift * outlier * self._rng.lognormal(0, 0.05)
        self.now += seconds
        self.runs.append(dict(settings))
        return seconds, "digest"

    def tune(self, budget=BUDGET, space=SPACE, defaults=DEFAULTS):
        seed = int(self._rng.integers(2**31))
        return search(
            space, defaults, self.measure, budget, Sampling(), clock=lambda: self.now, seed=seed
        )


def gain(settings):
    return 1 / 1.1 if settings["knob"] == 2 else 1


TUNINGS = [40, pytest.param(1000, marks=pytest.mark.slow)]


@pytest.mark.parametrize("tunings", TUNINGS)
def test_equal_candidates_yield_a_winner_within_the_5_percent_level(tunings):
    assert sum(bool(Machine(seed).tune().changes) for seed in range(tunings)) <= 0.05 * tunings


@pytest.mark.parametrize("tunings", TUNINGS)
def test_a_true_gain_of_10_percent_is_found_in_90_percent_of_tunings(tunings):
    outcomes = [Machine(seed, gain).tune() for seed in range(tunings)]
    found = [outcome.confirmation for outcome in outcomes if outcome.changes.get("knob") == 2]
    assert len(found) >= 0.9 * tunings
    assert sum(test.ci_low <= 1.1 <= test.ci_high for test in found) >= 0.85 * len(found)


def test_a_gain_that_needs_two_changes_is_found_and_an_idle_change_is_undone():
    space = {"a": (0, 1), "b": (0, 1), "idle": (0, 1, 2, 3)}
    machines = (Machine(seed, lambda s: 0.7 if s["a"] and s["b"] else 1) for seed in range(10))
    changes = [machine.tune(3000, space, dict.fromkeys(space, 0)).changes for machine in machines]
    assert changes.count({"a": 1, "b": 1}) >= 8


def test_a_winner_of_the_search_that_fails_on_fresh_samples_is_not_kept():
    machine = Machine(0, lambda settings: 0.5 if settings["knob"] and len(machine.runs) < 70 else 1)
    outcome = machine.tune(space={"knob": (0, 1)}, defaults={"knob": 0})
    assert (outcome.changes, outcome.confirmation.samples, len(machine.runs)) == ({}, 30, 140)


def test_every_candidate_gets_all_its_samples_interleaved_with_the_best():
    machine = Machine(1, gain)
    outcome = machine.tune()
    assert outcome.candidates == 5
    assert len(machine.runs) % 70 == 0
    for first in range(0, len(machine.runs), 70):
        rival, candidate = machine.runs[first : first + 2]
        assert rival != candidate
        assert machine.runs[first : first + 70] == ([rival, candidate, candidate, rival] * 18)[:70]


@pytest.mark.parametrize("budget", [0, 3, 100, 160, 250, 400])
def test_the_budget_is_kept_and_part_of_a_series_is_never_judged(budget):
    machine = Machine(2, lambda settings: 0.5 if settings["knob"] == 1 else 1)
    outcome = machine.tune(budget)
    assert machine.now <= 1.1 * budget + 3
    assert outcome.candidates <= len(machine.runs) // 70
    assert bool(outcome.changes) == (budget >= 160)
    assert not outcome.changes or outcome.confirmation.samples == 30


def test_a_verdict_from_too_few_samples_cannot_be_made():
    with pytest.raises(ValueError, match="all of its samples"):
        Series(Sampling(), (1.0,), (2.0,))
    with pytest.raises(InputError, match="at least 10"):
        Sampling(samples=1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        Sampling().samples = 1


def test_a_clock_too_coarse_to_tell_them_apart_gives_no_winner():
    verdict = Series(Sampling(), (1.0,) * 30, (1.0,) * 30).verdict()
    assert (verdict.faster, verdict.slower, verdict.p) == (False, False, 1)


def test_a_candidate_whose_digest_differs_is_a_fault_however_fast():
    sampler = Sampler(lambda s: (1 - 0.9 * s["knob"], f"digest {s['knob']}"), Sampling(), lambda: 0)
    with pytest.raises(DrosimError, match="'knob': 1.* changed the result"):
        sampler.compare({"knob": 1}, {"knob": 0})
