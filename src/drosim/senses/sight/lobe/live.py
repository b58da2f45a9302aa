"""An eye with an optic lobe, which is shown pictures as a simulation goes on."""

import functools
from dataclasses import astuple, replace

import numpy as np

from drosim.base.arrays import Arrays, Floats
from drosim.base.errors import Remark
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context
from drosim.senses.sight.eye import row_steps, seen
from drosim.senses.sight.lobe.keys import LobeChoice
from drosim.senses.sight.lobe.lobes import Outputs, Transfer
from drosim.senses.sight.lobe.model import LobeModel
from drosim.senses.sight.lobe.network import GREY, STEP_MS
from drosim.senses.sight.lobe.watching import lobes_for
from drosim.senses.sight.optics import View, acceptance, placed
from drosim.senses.sight.pictures import one_picture
from drosim.senses.sight.retina import Lattice, Retina
from drosim.senses.sight.sparse import Weights


class LiveLobes:
    """The optic lobes of a live simulation.

    It sees grey until it is shown something. It packs its model too, to need no download.
    """

    isolates = True

    def __init__(self, choice: LobeChoice, outputs: Outputs, view: View, context: Context) -> None:
        self.neurons = outputs.neurons
        self.hold = row_steps("eye", context.parameters, STEP_MS)
        self._choice = choice
        self._outputs = outputs
        self._view = view
        self._lobes = lobes_for(choice, outputs.retina, view, "fast", context.seed, context.threads)
        self._taps = self._lobes.taps_of(choice.model, outputs.types, outputs.column)
        self._light = np.full(len(outputs.retina.columns), GREY, np.float32)
        self._unseen: Floats | None = None
        self._first_row = 0
        self._rows = np.empty((0, len(self.neurons)), np.float32)

    def present(self, keys: Keys, remarks: list[Remark]) -> None:
        self.look(placed(one_picture(keys["source"], self._view.background, remarks), self._view))

    def look(self, panorama: Floats) -> None:
        """Shows it a panorama. That may be one row, for all, which is much quicker."""
        self._unseen = panorama.copy()

    def _light_now(self) -> Floats:
        """Returns each column's light. The optics wait for this, which may have its own core."""
        if (panorama := self._unseen) is not None:
            optics = self._optics if len(panorama) > 1 else self._by_azimuth
            self._light = seen(optics, panorama, replace(self._view, photons=1))
            self._unseen = None
        return self._light

    def adapt(self) -> None:
        """Adapts to an even ground as bright as most of what it looks at, unless that is about
        grey.
        """
        if (ground := round(4 * float(np.median(self._light_now()))) / 4) != GREY:
            self._lobes.adapt_to(np.full_like(self._light, ground))

    @functools.cached_property
    def _optics(self) -> Weights:
        return acceptance(*self._outputs.retina.directions())

    @functools.cached_property
    def _by_azimuth(self) -> Weights:
        return acceptance(*self._outputs.retina.directions(), by_azimuth=True)

    def rates(self, first: int, steps: int) -> Floats:
        rows = np.arange(first, first + steps) // self.hold
        known = list(self._rows[rows[0] - self._first_row :])
        while len(known) <= rows[-1] - rows[0]:
            self._lobes.step(self._light_now())
            known.append(self._lobes.rates(self._taps, self._choice.transfer))
        self._first_row = int(rows[0])
        self._rows = np.array(known)
        return np.asarray(self._rows[rows - rows[0]])

    def pack(self) -> Arrays:
        outputs = self._outputs
        has_cells = self._choice.has_photoreceptors
        return {
            **{f"model_{name}": values for name, values in vars(self._choice.model).items()},
            **({"cells": self._lobes.cells._states} if has_cells else {}),
            **({"medulla": self._lobes.medulla.low_passed} if self._lobes.medulla else {}),
            "neurons": self.neurons,
            "types": outputs.types,
            "column": outputs.column,
            "places": outputs.retina.columns,
            "lattice": np.array(astuple(outputs.retina.lattice), np.float64),
            "view": np.array(astuple(self._view), np.float64),
            "transfer": np.array(astuple(self._choice.transfer), np.float64),
            "voltage": self._lobes.voltage,
            "at_rest": self._lobes.at_rest,
            "light": self._light_now(),
            "first_row": np.array(self._first_row),
            "rows": self._rows,
        }

    @classmethod
    def unpacked(cls, packed: Arrays, context: Context) -> "LiveLobes":
        model = LobeModel(
            **{n.removeprefix("model_"): a for n, a in packed.items() if n.startswith("model_")}
        )
        choice = LobeChoice(
            model, Transfer(*packed["transfer"].tolist()), "cells" in packed, "medulla" in packed
        )
        places = packed["places"]
        retina = Retina.of(np.arange(len(places)), places, Lattice(*packed["lattice"].tolist()))
        outputs = Outputs(packed["neurons"], packed["types"], packed["column"], retina)
        eye = cls(choice, outputs, View(*packed["view"].tolist()), context)
        eye._lobes.voltage[:] = packed["voltage"]
        eye._lobes.at_rest = packed.get("at_rest", eye._lobes.at_rest)
        if eye._lobes.medulla:
            eye._lobes.medulla.low_passed[:] = packed["medulla"]
        if "cells" in packed:
            eye._lobes.cells._states[:] = packed["cells"]
        eye._light = packed["light"]
        eye._rows = packed["rows"]
        eye._first_row = int(packed["first_row"])
        return eye
