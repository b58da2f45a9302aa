"""The little that a measure needs to know of an experiment, live or stored."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from drosim.base.units import to_steps
from drosim.bodies.making import new_arena
from drosim.connectome.connectome import Connectome
from drosim.experiment.experiment import Experiment
from drosim.experiment.stored import to_record, with_tables
from drosim.inputs.arena import ArenaKeys
from drosim.inputs.body import BodyKeys
from drosim.inputs.decoder import Command
from drosim.inputs.rest import Rest
from drosim.models.parameters import Parameters
from drosim.results.timeline import Timeline


@dataclass(frozen=True)
class BodySetting:
    walk: float  # mm a second, without any command
    commands: Sequence[Command]
    has_target: Callable[[], bool]

    @property
    def degrees_a_spike(self) -> float:
        """The most that one spike turns it. A turn follows the mean of one side's cells."""
        turns = [command for command in self.commands if command.does == "turn"]
        return max((abs(c.gain) / max(1, len(c.cells.indices) // 2) for c in turns), default=0)

    @property
    def mm_a_spike(self) -> float:
        """The most that one spike adds to its way, or takes from it."""
        ways = (
            abs(c.gain) * (self.walk if c.does == "stop" else 1) / len(c.cells.indices)
            for c in self.commands
            if c.does != "turn"
        )
        return max(ways, default=0)


@dataclass(frozen=True)
class Setting:
    parameters: Parameters
    steps: int
    timeline: Callable[[], Timeline]  # finding it may read a sense's whole table
    body: BodySetting | None
    rest_seconds: float | None  # for which the rates of a brain at rest were measured

    @classmethod
    def of(cls, experiment: Experiment, fly: Connectome) -> "Setting":
        @functools.cache
        def timeline() -> Timeline:
            record, tables = to_record(experiment, fly)
            keys = with_tables(record, tables)
            return Timeline(record, lambda section, n: keys[section.name][n]["table"])

        def has_target() -> bool:
            return new_arena(experiment.only(ArenaKeys), keys).target(0) is not None

        keys = experiment.only(BodyKeys)
        body = BodySetting(keys.walk, keys.decoder, has_target) if experiment.has_body else None
        steps = to_steps(experiment.duration, experiment.parameters.dt)
        rest = next((rest.measured_for / 1000 for rest in experiment.each(Rest)), None)
        return cls(experiment.parameters, steps, timeline, body, rest)
