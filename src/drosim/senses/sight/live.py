"""An eye that is shown pictures as a simulation goes on."""

from dataclasses import astuple

import numpy as np

from drosim.base.arrays import Arrays, Floats, Ints
from drosim.base.errors import Remark
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context
from drosim.senses.sight.eye import drive_rates, row_steps, seen
from drosim.senses.sight.optics import SHAPE, View, acceptance, placed
from drosim.senses.sight.photoreceptor import Photoreceptors
from drosim.senses.sight.pictures import one_picture
from drosim.senses.sight.retina import Retina


class LiveEye:
    """The eye of a live simulation. It sees the background until it is shown something."""

    isolates = False

    def __init__(self, neurons: Ints, retina: Retina, view: View, context: Context) -> None:
        self.neurons = neurons
        self._retina = retina
        self._view = view
        self._top_rate = context.parameters.top_rate
        self.hold = row_steps("eye", context.parameters)
        self._optics = acceptance(*retina.directions())
        self._cells = Photoreceptors(retina.ids, seed=context.seed, threads=context.threads)
        self._light = seen(self._optics, np.full(SHAPE, view.background, np.float32), view)
        self._first_row = 0
        self._rows = np.empty((0, len(neurons)), np.float32)

    def present(self, keys: Keys, remarks: list[Remark]) -> None:
        panorama = placed(one_picture(keys["source"], self._view.background, remarks), self._view)
        self._light = seen(self._optics, panorama, self._view)

    def rates(self, first: int, steps: int) -> Floats:
        rows = np.arange(first, first + steps) // self.hold
        known = self._rows[rows[0] - self._first_row :]
        if (missing := rows[-1] + 1 - rows[0] - len(known)) > 0:
            light = np.tile(self._light[self._retina.column], (missing, 1))
            fresh = drive_rates(self._cells.advance(light).voltage, self._view, self._top_rate)
            known = np.vstack([known, fresh])
        self._first_row = int(rows[0])
        self._rows = known
        return np.asarray(known[rows - rows[0]])

    def pack(self) -> Arrays:
        self._cells._check_sound()
        return {
            "neurons": self.neurons,
            "places": self._retina.columns[self._retina.column],
            "lattice": np.array(astuple(self._retina.lattice), np.float64),
            "view": np.array(astuple(self._view), np.float64),
            "cells": self._cells._states,
            "light": self._light,
            "first_row": np.array(self._first_row),
            "rows": self._rows,
        }

    def unpack(self, packed: Arrays) -> None:
        self._cells._states[:] = packed["cells"]
        self._light = packed["light"]
        self._rows = packed["rows"]
        self._first_row = int(packed["first_row"])
