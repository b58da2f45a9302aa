"""What a body does. These need no cells: their names stand for themselves."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from drosim.base.arrays import Doubles, Longs, Mask
from drosim.base.errors import InputError
from drosim.bodies.making import TICK_S
from drosim.connectome.groups import Groups
from drosim.results.measures.measure import Measure
from drosim.results.setting import BodySetting, Setting
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


class Track(NamedTuple):
    """A body's poses at even times through a stretch."""

    x: Doubles
    y: Doubles
    heading: Doubles
    distance: Doubles
    seconds: float


@dataclass(frozen=True)
class Behaviour(Measure):
    needs_cells = False
    has_time_course = True
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    is_zero_in_silence = False
    rises_with: ClassVar[Mapping[str, int]]  # a sign for each command that it follows
    may_go_either_way: ClassVar[bool] = False  # by where the body is

    @abstractmethod
    def of_track(self, track: Track) -> float: ...

    @abstractmethod
    def of_one_spike(self, body: BodySetting, seconds: float) -> float: ...

    def of_groups(self, trial: TrialView, groups: Groups, window: Window) -> Doubles:
        return np.full(len(groups), self.of_track(track_of(trial, window)))

    def divisors(self, sizes: Longs, seconds: float) -> Doubles:
        return np.ones(len(sizes))

    def one_spike(self, setting: Setting, sizes: Longs, seconds: float) -> Doubles:
        return np.full(len(sizes), self.of_one_spike(setting.body, seconds) if setting.body else 0)

    def check(self, setting: Setting, graded: Mask, place: str) -> None:
        if not setting.body:
            raise InputError(f"{place} needs a body. Add [body] to the experiment.")


@dataclass(frozen=True)
class Turning(Behaviour):
    name = "body.turning"
    title = "turning"
    unit = "°/s"
    rises_with: ClassVar = {"turn": 1}
    holds_where = "turns the same way, half as fast or more"

    def of_track(self, track: Track) -> float:
        return float(track.heading[-1] - track.heading[0]) / track.seconds

    def of_one_spike(self, body: BodySetting, seconds: float) -> float:
        return body.degrees_a_spike / seconds


@dataclass(frozen=True)
class Speed(Behaviour):
    """The body's speed along its heading, so that walking backwards is negative."""

    name = "body.speed"
    title = "speed"
    unit = "mm/s"
    rises_with: ClassVar = {"speed": 1, "stop": -1, "reverse": -1}
    holds_where = "keeps half its difference from plain walking"

    def of_track(self, track: Track) -> float:
        midway = np.radians(track.heading[1:] + track.heading[:-1]) / 2
        forwards = np.diff(track.x) * np.sin(midway) + np.diff(track.y) * np.cos(midway)
        return float(forwards.sum()) / track.seconds

    def of_one_spike(self, body: BodySetting, seconds: float) -> float:
        return body.mm_a_spike / seconds

    def strength(self, values: Doubles, setting: Setting) -> Doubles:
        return (values - (setting.body.walk if setting.body else 0)).round(6)


@dataclass(frozen=True)
class Distance(Behaviour):
    name = "body.distance"
    title = "distance from the target"
    unit = "mm"
    bounds = (0, math.inf)
    rises_with: ClassVar = {"turn": 1}
    may_go_either_way = True
    holds_where = "stays within a quarter of its distance"

    def of_track(self, track: Track) -> float:
        return float(track.distance.mean())

    def of_one_spike(self, body: BodySetting, seconds: float) -> float:
        return max(body.mm_a_spike, math.radians(body.degrees_a_spike) * body.walk * seconds / 2)

    def strength(self, values: Doubles, setting: Setting) -> Doubles:
        """Returns the nearness, so that a calibration takes an approach for the response."""
        return 1 / np.maximum(values, 1e-9)

    def holds(self, original: Doubles, redrawn: Doubles, setting: Setting) -> Mask:
        return np.abs(redrawn - original) <= original / 4

    def check(self, setting: Setting, graded: Mask, place: str) -> None:
        super().check(setting, graded, place)
        if setting.body and not setting.body.has_target():
            raise InputError(f"{place} needs a target, an odour or a post in the [arena].")


def track_of(trial: TrialView, window: Window) -> Track:
    rows = trial.trajectory()
    first, stop = (step * trial.dt / 1000 for step in window)
    recorded = rows["time"].to_numpy()
    stop = min(stop, max(recorded[-1], first + TICK_S))
    times = np.linspace(first, stop, 1 + max(1, round((stop - first) / TICK_S)))
    x, y, heading, distance = (
        np.interp(times, recorded, rows[name].to_numpy())
        for name in ("x", "y", "heading", "distance")
    )
    return Track(x, y, heading, distance, stop - first)


def describe_behaviour(trials: Iterable[TrialView]) -> str:
    """Returns a sentence on what a body did in its trials."""
    tracks = [track_of(trial, (0, trial.steps)) for trial in trials]
    turning, speed = (np.mean(list(map(each.of_track, tracks))) for each in (Turning(), Speed()))
    return f"The body turned at {turning:+.1f}°/s, and walked at {speed:.1f} mm/s, on average."
