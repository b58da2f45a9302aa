"""What a lab's own body returns is normalised or refused, and a body's defaults are right."""

import math

import pytest

import drosim
from drosim.bodies.point import Point
from support.networks import small_eye
from support.smeller import DECODER, smeller

TURN = {"drive": {"DNa02 and side:R": 400}, "duration": "1.5s"}
CONVENTIONS = {
    "radians": lambda x, y, h: (x, y, math.radians(h)),
    "anticlockwise": lambda x, y, h: (x, y, -h),
    "along x": lambda x, y, h: (y, x, h),
    "mathematical": lambda x, y, h: (y, -x, -h),
    "from 90": lambda x, y, h: (x, y, 90 - h),
    "y down": lambda x, y, h: (x, -y, h),
    "x left": lambda x, y, h: (-x, y, h),
    "metres": lambda x, y, h: (x / 1000, y / 1000, h),
    "a corner": lambda x, y, h: (x + 50, y + 50, h),
    "no heading": lambda x, y, h: (x, y),
    "nothing": lambda x, y, h: None,
}


def tracker(convert):
    class Tracker(Point):
        def __init__(self):
            super().__init__(False)

        def move(self, speed, turning, seconds):
            return convert(*super().move(speed, turning, seconds))

    return Tracker


def path_of(kind, **keys):
    return drosim.run(smeller(), body={"kind": kind, "decoder": DECODER}, **keys).trajectory


@pytest.mark.parametrize("lowest", [0, -180])
def test_a_heading_that_wraps_goes_on(lowest):
    wrapped = path_of(tracker(lambda x, y, h: (x, y, (h - lowest) % 360 + lowest)), **TURN)
    assert wrapped["heading"].iloc[-1] > 360
    assert wrapped["heading"].to_numpy() == pytest.approx(path_of("point", **TURN)["heading"])


@pytest.mark.parametrize("name", CONVENTIONS)
def test_another_convention_is_refused(name):
    with pytest.raises(drosim.InputError, match="A pose starts at|must return three numbers"):
        path_of(tracker(CONVENTIONS[name]), **TURN)


@pytest.mark.parametrize(
    "convert",
    [lambda x, y, h: (0, 0, h), lambda x, y, h: (x / 2, y / 2, h / 2), lambda x, y, h: (0, 0, 0)],
)
def test_a_body_that_is_tethered_or_slow_is_taken(convert):
    assert len(path_of(tracker(convert), **TURN)) == 151


def test_a_bare_section_is_a_point_body(tmp_path):
    (path := tmp_path / "e.toml").write_text("[body]\n")
    assert drosim.run(smeller(), path).trajectory["y"].iloc[-1] == pytest.approx(10)


def test_each_command_has_its_own_smoothing():
    keys = {"drive": {"DNp50": 50}, "duration": "500ms", "trials": 10}
    own, slow = (drosim.run(smeller(), keys, body=body) for body in ({}, {"smoothing": "700ms"}))
    assert own.measure("body.speed", start="200ms")["value"].mean() < -5
    assert slow.measure("body.speed", start="200ms")["value"].mean() > -2


@pytest.mark.parametrize(
    "keys",
    [
        {"body": {}, "arena": {"drum": 2880}},
        {"body": {}, "arena": {"drum": -300, "period": 5}},
        {"light": {"source": "grating", "speed": 3100, "through": "optic-lobe"}},
    ],
)
def test_stripes_that_would_seem_to_move_backwards_are_refused(flyvis, keys):
    with pytest.raises(drosim.InputError, match="move the other way"):
        drosim.run(small_eye(), keys, duration="20ms")
