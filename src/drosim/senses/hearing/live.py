"""An ear that is played sounds as a simulation goes on."""

from dataclasses import astuple
from pathlib import Path

import numpy as np

from drosim.base.arrays import Arrays, Doubles, Floats, Ints
from drosim.base.errors import Remark
from drosim.inputs.fields import Fields, Keys
from drosim.models.parameters import Parameters
from drosim.senses.hearing.clip_keys import CLIP_KEYS, parse_clip
from drosim.senses.hearing.ear import CHANNELS, Ear, Hearing


class LiveEar:
    """The ear of a live simulation. It hears silence when nothing is waiting to be played."""

    hold = 1
    isolates = False

    def __init__(
        self, neurons: Ints, channel: Ints, hearing: Hearing, parameters: Parameters
    ) -> None:
        self.neurons = neurons
        self._channel = channel
        self._hearing = hearing
        self._ear = Ear(hearing, parameters.top_rate)
        self._dt = parameters.dt
        self._waiting: Doubles = np.empty((0, 2))
        self._first_row = 0
        self._rows = np.empty((0, len(CHANNELS)), np.float32)

    def present(self, keys: Keys, remarks: list[Remark]) -> None:
        clip = parse_clip(Fields(keys, "play", CLIP_KEYS), Path(), self._dt)
        self._waiting = np.vstack([self._waiting, *clip.sound(round(1000 / self._dt), remarks)])

    def rates(self, first: int, steps: int) -> Floats:
        known = self._rows[first - self._first_row :]
        if (missing := steps - len(known)) > 0:
            sound = self._waiting[:missing]
            self._waiting = self._waiting[missing:]
            fresh = self._ear.rates(np.pad(sound, ((0, missing - len(sound)), (0, 0))))
            known = np.vstack([known, fresh])
        self._first_row = first
        self._rows = known
        return known[:steps, self._channel]

    def pack(self) -> Arrays:
        return {
            "neurons": self.neurons,
            "channel": self._channel,
            "hearing": np.array(astuple(self._hearing), np.float64),
            "filters": self._ear.state,
            "waiting": self._waiting,
            "first_row": np.array(self._first_row),
            "rows": self._rows,
        }

    def unpack(self, packed: Arrays) -> None:
        self._ear.state[:] = packed["filters"]
        self._waiting = packed["waiting"]
        self._rows = packed["rows"]
        self._first_row = int(packed["first_row"])
