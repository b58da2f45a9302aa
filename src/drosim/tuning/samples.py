"""Timed samples of two settings, taken in turn, and the test of whether one is faster."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from drosim.base.errors import DrosimError, InputError

LEVEL = 0.05
FEWEST_SAMPLES = 10

Settings = Mapping[str, Any]
# Runs the workload once, and gives its seconds and the digest of its result.
Measure = Callable[[Settings], tuple[float, str]]


@dataclass(frozen=True)
class Sampling:
    warm_ups: int = 5
    samples: int = 30

    def __post_init__(self) -> None:
        if self.warm_ups < 0 or self.samples < FEWEST_SAMPLES:
            raise InputError(
                f"{self.warm_ups} warm-ups and {self.samples} samples cannot tell a gain from "
                f"noise. Take 0 or more warm-ups, and at least {FEWEST_SAMPLES} samples."
            )


@dataclass(frozen=True)
class Verdict:
    speed_up: float  # the median over the pairs of samples
    ci_low: float
    ci_high: float
    p: float
    samples: int

    @property
    def faster(self) -> bool:
        return self.p < LEVEL and self.speed_up > 1

    @property
    def slower(self) -> bool:
        return self.p < LEVEL and self.speed_up < 1


@dataclass(frozen=True)
class Series:
    """A series of paired timings.

    It cannot be made with fewer samples than were asked for, and only it can give a verdict.
    """

    sampling: Sampling
    candidate: tuple[float, ...]
    rival: tuple[float, ...]

    def __post_init__(self) -> None:
        if not len(self.candidate) == len(self.rival) == self.sampling.samples:
            raise ValueError("a series must have all of its samples")

    def verdict(self) -> Verdict:
        """Judges by a two-sided sign test on the pairs: pairing cancels drift, and signs ignore
        outliers.
        """
        ratios = np.divide(self.rival, self.candidate)
        test = stats.quantile_test(ratios, q=1.0)
        interval = test.confidence_interval(1 - LEVEL)
        speed_up = float(np.median(ratios))
        return Verdict(
            speed_up, float(interval.low), float(interval.high), float(test.pvalue), len(ratios)
        )


class Sampler:
    """Holds every run to the digest of the first, which is of the rival's settings."""

    def __init__(self, measure: Measure, sampling: Sampling, clock: Callable[[], float]) -> None:
        self.longest_series = 0.0
        self._measure = measure
        self._sampling = sampling
        self._clock = clock
        self._digest: str | None = None

    def compare(
        self, candidate: Settings, rival: Settings, deadline: float = math.inf
    ) -> Verdict | None:
        """Times two settings in pairs, and returns the verdict.

        It is None if the deadline comes first: part of a series is never judged.
        """
        began = self._clock()
        pairs = []
        for number in range(self._sampling.warm_ups + self._sampling.samples):
            if self._clock() > deadline:
                return None
            # Who goes first alternates, since the second meets the caches that the first has left.
            order = -1 if number % 2 else 1
            pairs.append([self._run(settings) for settings in (rival, candidate)[::order]][::order])
        self.longest_series = max(self.longest_series, self._clock() - began)
        rivals, candidates = zip(*pairs[self._sampling.warm_ups :], strict=True)
        return Series(self._sampling, candidates, rivals).verdict()

    def _run(self, settings: Settings) -> float:
        seconds, digest = self._measure(settings)
        self._digest = self._digest or digest
        if digest != self._digest:
            raise DrosimError(
                f"The settings {dict(settings)} changed the result, which no setting may do. "
                "Nothing was saved. Please report this, with the output of `drosim doctor`."
            )
        return seconds
