"""One trial's body in its arena: from spikes to motion, and from the pose to what is sensed."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import NOBODY, Arrays, Doubles, Ints
from drosim.base.errors import DrosimError, InputError, shown
from drosim.bodies.conventions import checked_pose
from drosim.bodies.making import START, TICK_S, new_arena, new_body, new_organ, sense_of
from drosim.bodies.protocols import Pose
from drosim.engine.live_senses import unpacked_organs
from drosim.inputs.arena import ArenaKeys
from drosim.inputs.body import BodyKeys
from drosim.inputs.decoder import ACTIONS
from drosim.inputs.drive import Drive
from drosim.models.stimulus import WHOLE_SPIKE, Activity, Stimulus
from drosim.plan.plan import Plan
from drosim.senses.sight.lobe.live import LiveLobes
from drosim.senses.sight.optics import SHAPE


class Embodiment:
    def __init__(self, plan: Plan, packed: Mapping[str, Arrays] | None = None) -> None:
        """`packed` is from `pack`, to go on from there."""
        experiment = plan.experiment
        self._keys = keys = experiment.only(BodyKeys)
        self._body = new_body(keys)
        self._arena = new_arena(experiment.only(ArenaKeys), keys)
        self._cells, self._weights, self._shares = _decoding(plan)
        self._slot = np.full(plan.network.size, len(self._cells), np.int32)
        self._slot[self._cells] = np.arange(len(self._cells))
        self._released = np.zeros(len(self._cells) + 1)
        self._commands = np.zeros(len(self._weights))
        self._pose = START
        self._ticks = 0
        context = experiment.context(plan.connectome, 1)
        drives = sensed_drives(plan)
        self._organs: Any = (
            unpacked_organs(context, packed)
            if packed
            else {name: new_organ(name, keys, context, []) for name in drives}
        )
        self._order = list(drives)
        for name, drive in drives.items():
            if not np.array_equal(self._organs[name].neurons, drive.cells.indices):
                raise InputError(
                    f"The body's {name} no longer has the cells that were stored. Run it from its "
                    "own file."
                )
        if packed:
            own = packed["loop"]
            self._body.restore(packed.get("body", {}))
            self._released = own["released"].copy()
            self._commands = own["commands"].copy()
            self._pose = Pose(*own["pose"].tolist())
            self._ticks = int(own["ticks"])
        else:
            self._sense()
            if isinstance(eye := self._organs.get("eye"), LiveLobes):
                eye.adapt()

    def rates(self, step: int) -> NDArray[np.uint16]:
        """Returns the senses' rates in whole Hz, so that they are stored exactly."""
        rows = [self._organs[name].rates(step, 1)[0] for name in self._order]
        hz: Doubles = np.rint(np.concatenate([NOBODY, *rows]))
        return hz.clip(0, 2**16 - 1).astype(np.uint16)

    def hear(self, stimulus: Stimulus, activity: Activity) -> None:
        """Takes in the activity of the cells that move the body.

        A silenced cell still fires, but releases nothing.
        """
        neuron = activity.neuron
        slot = self._slot
        size = len(self._released)
        neuron = neuron[slot[neuron] < size - 1]
        self._released += np.bincount(slot[neuron], ~stimulus.silenced[neuron], size)
        if len((graded := activity.released).neuron):
            self._released += np.bincount(slot[graded.neuron], graded.amount, size) / WHOLE_SPIKE

    def tick(self) -> None:
        heard = (self._weights * self._released[:-1]).sum(axis=1) / TICK_S
        self._released[:] = 0
        self._commands += (heard - self._commands) * self._shares
        self._ticks += 1
        self._pose = checked_pose(self._body.move(*self._command(), TICK_S), self._pose)
        if not all(map(math.isfinite, self._pose)):
            raise DrosimError(
                f"The body's physics blew up at {self._ticks * TICK_S:g} s: its pose is no longer "
                "a number. Lower the decoder's gains, or mend its class."
            )
        self._sense()

    def row(self) -> Doubles:
        """Returns a row of the trajectory, with the posture after it."""
        seconds = self._ticks / (1 / TICK_S)
        target = self._arena.target(seconds)
        try:
            distance = math.nan if target is None else math.dist(self._pose[:2], target)
        except (TypeError, ValueError):
            raise InputError(
                f"An arena's target must be an x and a y, or None, and not {shown(target)}."
            ) from None
        return np.hstack(
            [seconds, *self._pose, distance, *self._command(), np.ravel(self._body.posture())]
        )

    def pack(self) -> dict[str, Arrays]:
        own = {
            "released": self._released,
            "commands": self._commands,
            "pose": self._pose,
            "ticks": self._ticks,
        }
        parts: Any = {"loop": own, "body": self._body.state()} | {
            n: organ.pack() for n, organ in self._organs.items()
        }
        return {
            part: {name: np.array(value) for name, value in parts[part].items()} for part in parts
        }

    def _command(self) -> tuple[float, float]:
        turn, speed, stop, reverse = self._commands.reshape(-1, len(ACTIONS)).sum(axis=0).tolist()
        return (self._keys.walk + speed) * min(1, max(0, 1 - stop)) - reverse, turn

    def _sense(self) -> None:
        pose = START if self._keys.is_open_loop else self._pose
        seconds = self._ticks * TICK_S
        if eye := self._organs.get("eye"):
            eye.look(checked_panorama(self._arena.panorama(pose, seconds)))
        if nose := self._organs.get("nose"):
            nose.sniff(self._arena.odours(pose, seconds), [])


def sensed_drives(plan: Plan) -> dict[str, Drive]:
    """Returns the drives that the senses feed, by organ."""
    return {
        sense.organ: drive for drive in plan.experiment.each(Drive) if (sense := sense_of(drive))
    }


def checked_panorama(given: object) -> Any:
    picture = np.atleast_2d(
        np.asarray(np.full(SHAPE[1], 0.5) if given is None else given, np.float32)
    )
    if picture.shape not in (SHAPE, (1, SHAPE[1])) or not 0 <= picture.min() <= picture.max() <= 1:
        raise InputError(
            f"An arena's panorama must be {SHAPE[0]} × {SHAPE[1]} numbers from 0 to 1, or one row "
            f"of them. This has the shape {picture.shape}, from {picture.min():g} to "
            f"{picture.max():g}."
        )
    return picture


def _decoding(plan: Plan) -> tuple[Ints, Doubles, Doubles]:
    """Returns the decoder's cells, and a row for each smoothing and action.

    A row has what a Hz in each cell adds, and the share of the way to that which a tick goes.
    """
    body = plan.experiment.only(BodyKeys)
    decoder = body.decoder
    if body.smoothing is not None:
        decoder = tuple(replace(command, smoothing=body.smoothing) for command in decoder)
    smoothings = sorted({command.smoothing for command in decoder}) or [0]
    shares = [min(1, 1000 * TICK_S / (ms or 1e-9)) for ms in smoothings]
    cells = np.unique(np.concatenate([NOBODY, *(command.cells.indices for command in decoder)]))
    weights = np.zeros((len(smoothings) * len(ACTIONS), len(cells)))
    for command in decoder:
        row = smoothings.index(command.smoothing) * len(ACTIONS) + ACTIONS.index(command.does)
        own, each = command.weights(plan.connectome)
        weights[row, np.searchsorted(cells, own)] += each
    return cells, weights, np.repeat(shares, len(ACTIONS))
