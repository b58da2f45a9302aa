"""The graded network on the columns of both eyes.

Columns are laid out as rows of a grid, so that an offset on the lattice is a shift in one array.
"""

import functools
from collections.abc import Hashable

import numpy as np

from drosim.base.arrays import Arrays, Floats, Longs
from drosim.base.disk_cache import kept_on_disk
from drosim.base.memo import Memo, content_of
from drosim.senses.sight.lobe.model import LobeModel

STEP_MS = 5.0
GREY = 0.5
_SETTLING_STEPS = 400
_LATEST = Memo["LobeNetwork"](1)


class LobeNetwork:
    """The optic lobe's network on some columns.

    Its state is a voltage for each type and place. The caller keeps that.
    """

    def __init__(self, model: LobeModel, columns: Longs) -> None:
        """A column is a side, u and v."""
        from drosim import _core

        self._identity = _identity(model, columns)
        source, target, du, dv = model.terms.T
        margin = np.abs(model.terms[:, 2:]).max()
        (side, u, v) = columns.T
        width = np.ptp(v) + 1 + margin
        height = np.ptp(u) + 1 + margin
        self.place: Longs = ((side > 0) * height + u - u.min() + margin + 1) * width + v - v.min()
        size = (2 * height + margin + 2) * width + _core.LATTICE_BLOCK
        self.exists = np.zeros((len(model.types), size), bool)
        self.exists[:, self.place] = (columns[:, 1:] % model.strides[:, np.newaxis] == 0).all(
            axis=2
        )
        blocks = [-_core.LATTICE_BLOCK]
        for place in np.sort(self.place).tolist():
            blocks += [place] if place >= blocks[-1] + _core.LATTICE_BLOCK else []
        self._terms = (
            np.searchsorted(target, np.arange(len(model.types) + 1)).astype(np.int32),
            (source * size - du * width - dv).astype(np.int32),
            model.weights.astype(np.float32),
            np.array(blocks[1:], np.int32),
        )
        dt = STEP_MS / 1000
        self._share = (self.exists * (dt / np.maximum(model.tau, dt))[:, np.newaxis]).astype(
            np.float32
        )
        self._bias = model.bias.astype(np.float32)[:, np.newaxis]
        self._sees = model.is_input.astype(bool)
        self._zeros = np.zeros_like(self._share)  # NumPy is slower with a scalar
        self._instruction_set = _core.instruction_sets()[0]
        # Its voltages and last light, by the picture that it has adapted to.
        self.adapted = Memo[tuple[Floats, Floats]](2**26, lambda kept: kept[0].nbytes)

    @functools.cached_property
    def on_grey(self) -> Floats:
        """The state after 2 s on grey. Do not write to it."""

        def settled() -> Arrays:
            voltage = self._bias * self.exists
            for _ in range(_SETTLING_STEPS):
                self.step(voltage, np.float32(GREY))
            return {"voltage": voltage}

        return kept_on_disk("lobe-on-grey", self._identity, settled)["voltage"]

    def step(self, voltage: Floats, brightness: Floats | np.float32) -> None:
        from drosim import _core

        light = np.zeros(voltage.shape[1], np.float32)
        light[self.place] = brightness
        activity = np.maximum(voltage, self._zeros)
        own = (self._sees, self._bias, self._share)
        _core.lattice_step(activity, *self._terms, *own, light, voltage, self._instruction_set)


def network_on(model: LobeModel, columns: Longs) -> LobeNetwork:
    """Returns the network on these columns: the same one as last time if it can be."""
    return _LATEST.get(_identity(model, columns), lambda: LobeNetwork(model, columns))


def _identity(model: LobeModel, columns: Longs) -> Hashable:
    return content_of(*vars(model).values(), columns)
