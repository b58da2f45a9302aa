"""Holds a lab's own body to the conventions of a `Pose`, since every read-out rests on them."""

import math

import numpy as np

from drosim.base.errors import InputError, shown
from drosim.bodies.making import TICK_S, new_body
from drosim.bodies.protocols import Pose
from drosim.inputs.body import BodyKeys
from drosim.inputs.own_class import OwnClass

_TICKS = 30
_SPEED = 10.0
_TURNING = 100.0  # of each try; mm and degrees a second
_CONVENTION = (
    "A pose starts at 0, 0, 0 and heads along y. It has x to the right, both in mm, and a heading "
    "in degrees that grows as the fly turns right."
)


def checked_pose(given: object, before: Pose) -> Pose:
    """Returns what `Body.move` gave as a pose whose heading goes on from the one `before`."""
    try:
        x, y, heading = np.array(given, np.float64).tolist()
        pose = Pose(float(x), float(y), float(heading))
    except (TypeError, ValueError):
        raise InputError(
            f"A body's move must return three numbers, x, y and heading, and not {shown(given)}."
        ) from None
    if not math.isfinite(pose.heading):
        return pose
    # A tracker wraps its heading at 180° or 360°, which would count as a turn.
    return pose._replace(heading=pose.heading + 360 * round((before.heading - pose.heading) / 360))


def check_conventions(keys: BodyKeys) -> None:
    """Tries a lab's own body standing, walking and turning, and refuses another convention.

    Only differences between the tries count, so a body may drift, lag or stay where it is.
    """
    if not isinstance(keys.kind, OwnClass):
        return
    if fault := _fault(_tried(keys, 0, 0), _tried(keys, _SPEED, 0), _tried(keys, _SPEED, _TURNING)):
        raise InputError(
            f"{keys.place}: {keys.kind.name} {fault}.\n{_CONVENTION} Convert its own in `move`. "
            "To reverse a command on purpose, give the decoder a negative gain."
        )


def _tried(keys: BodyKeys, speed: float, turning: float) -> list[Pose]:
    body = new_body(keys)
    poses = [Pose(0, 0, 0)]
    for _ in range(_TICKS):
        poses.append(checked_pose(body.move(speed, turning, TICK_S), poses[-1]))
    return poses[1:]


def _fault(standing: list[Pose], walking: list[Pose], turning: list[Pose]) -> str | None:
    first = standing[0]
    seconds = _TICKS * TICK_S
    if math.hypot(first.x, first.y) > 2 or abs(first.heading) > 10:
        return f"starts at x = {first.x:g}, y = {first.y:g} and a heading of {first.heading:g}"
    if abs(first.heading - math.pi / 2) < 0.01 or abs(first.heading + math.pi / 2) < 0.01:
        return "starts a quarter of a turn from 0, in radians"
    sideways, forwards, _ = np.subtract(walking[-1], standing[-1]) / (_SPEED * seconds)
    if forwards < -0.0005 or abs(sideways) > max(forwards, 0.0005):
        return "does not move along y when it is told to walk straight ahead"
    if 0.0005 < forwards < 0.002:
        return "moves a thousandth as far as it is told, as if in metres"
    veered, _, turned = np.subtract(turning[-1], walking[-1])
    gain = turned / (_TURNING * seconds)
    if gain < -0.002:
        return "lowers its heading when it is told to turn right"
    if 0.002 < gain < 0.03:
        return "turns a small fraction as far as it is told, as if in radians"
    if gain > 0 and veered < -0.02 * max(forwards, 0.1) * _SPEED * seconds:
        return "lowers its x when it turns right"
    return None
