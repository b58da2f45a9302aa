"""A body that does just what it is told."""

import math

from drosim.bodies.protocols import Body, Pose


class Point(Body):
    def __init__(self, is_tethered: bool) -> None:
        """A tethered body turns, and stays where it is."""
        self.is_tethered = is_tethered
        self.x = 0.0
        self.y = 0.0
        self.heading = 0.0

    def move(self, speed: float, turning: float, seconds: float) -> Pose:
        way = speed * seconds * (not self.is_tethered)
        midway = self.heading + turning * seconds / 2
        self.x += way * math.sin(math.radians(midway))
        self.y += way * math.cos(math.radians(midway))
        self.heading += turning * seconds
        return Pose(self.x, self.y, self.heading)
