"""R1–R6 photoreceptors: photons in, voltage out."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drosim.base import limits
from drosim.base.arrays import Floats, Longs
from drosim.base.errors import DrosimError, InputError, shown, warn
from drosim.base.ids import parse_ids
from drosim.base.machine import free_memory
from drosim.base.threads import cores_to_use
from drosim.base.units import is_on_a_step, parse_time, to_steps
from drosim.kernels.native import why_unavailable
from drosim.senses.sight.bumps import bump_tables

LEVELS = ("fast", "exact")
DARK_MV = -81.99
BRIGHTEST_CHECKED = 300_000
_STEP_MS = 0.1
_TICK_STEPS = 10
_EXACT_CELL_BYTES = 2_100_000
# Cell-steps in one call of the kernel: a small part of a second, so that Ctrl-C is answered.
_CALL_STEPS = {"fast": 200_000, "exact": 500}


@dataclass(frozen=True)
class LightResponse:
    """What photoreceptors did, with a row for each row of light and a column for each cell.

    Attributes:
        voltage: In mV.
        open_channels: How many of the light-gated channels are open.

    Examples:
        >>> drosim.Photoreceptors(2).advance([10_000] * 30).current.shape
        (30, 2)
    """

    voltage: Floats  # mV
    open_channels: Floats

    @property
    def current(self) -> Floats:
        """The light-induced current, in pA."""
        current: Floats = 0.008 * self.open_channels * np.maximum(-self.voltage, 0)
        return current


class Photoreceptors:
    """Dark-adapted photoreceptors of 30,000 microvilli each, after Song et al. 2012.

    Args:
        cells: How many, or a list of IDs. A cell's noise depends only on its ID and the seed.
        level: "exact" simulates every reaction, and "fast" draws whole quantum bumps.
        seed: Of the noise.
        threads: How many cores to use; by default all. It never changes a result.

    Examples:
        >>> drosim.Photoreceptors(6).advance([10_000] * 50).voltage.shape
        (50, 6)
    """

    def __init__(
        self, cells: Any = 1, *, level: str = "fast", seed: int = 0, threads: int | None = None
    ) -> None:
        if why := why_unavailable():
            raise DrosimError(why)
        from drosim import _core

        if level not in LEVELS:
            raise InputError(f"level = {shown(level)} is not one of {', '.join(LEVELS)}.")
        if not isinstance(seed, int | np.integer) or not 0 <= seed <= limits.SEED:
            raise InputError(
                f"seed = {shown(seed)} must be a whole number from 0 to {limits.SEED}."
            )
        ids = None if isinstance(cells, int | np.integer) else parse_ids(cells, "cells")
        count = int(cells) if ids is None else len(ids)
        size = count * (_EXACT_CELL_BYTES if level == "exact" else _core.FAST_STATE_BYTES)
        if count < 1 or size > free_memory():
            raise InputError(
                f"{count:,} {level} photoreceptors cannot be run: there must be one at least, and "
                f"they need {size / 1e9:.1f} GB.\nTake fewer at a time; a cell's response does not "
                "depend on the others."
            )
        self._ids: Longs = np.arange(count, dtype=np.int64) if ids is None else ids
        self._level = level
        self._seed = int(seed)
        self._threads = cores_to_use(threads)
        self._is_sound = True
        if level == "exact":
            self._exact = [_core.ExactCell(self._seed, cell) for cell in self._ids.tolist()]
        else:
            self._states = np.zeros((count, _core.FAST_STATE_BYTES), np.uint8)

    def __repr__(self) -> str:
        return f"<Photoreceptors: {len(self._ids):,}, {self._level}>"

    def advance(self, photons: ArrayLike, every: str = "1ms") -> LightResponse:
        """Shine light on the cells. How it is cut into calls changes nothing.

        Args:
            photons: Absorbed photons a second: rows with a column for each cell, or one list for
                all.
            every: How long each row lasts, with its unit. At the fast level, a call must last a
                whole number of milliseconds.

        Returns:
            Their response at the end of each row.

        Examples:
            >>> cell = drosim.Photoreceptors()
            >>> dark, light = cell.advance([0], "50ms"), cell.advance([100_000], "50ms")
            >>> bool(light.voltage > dark.voltage)
            True
        """
        ms = parse_time(every, "every")
        hold = to_steps(ms, _STEP_MS)
        light = self._checked(photons)
        if hold < 1 or not is_on_a_step(ms, _STEP_MS) or ms > 10_000:
            raise InputError(f"every = {shown(every)} must be a multiple of 0.1 ms, up to 10 s.")
        if self._level == "fast" and len(light) * hold % _TICK_STEPS:
            raise InputError("At the fast level, rows × every must be whole milliseconds.")
        self._check_sound()
        voltage, channels = np.empty((2, *light.shape), np.float32)
        rows = _TICK_STEPS * max(1, _CALL_STEPS[self._level] // (hold * _TICK_STEPS))
        share = -(-len(self._ids) // self._threads)
        width = min(share, max(1, _CALL_STEPS[self._level] // (min(rows, len(light)) * hold)))

        def advance_some(first: int, cancelled: threading.Event) -> None:
            cells = slice(first, first + (1 if self._level == "exact" else width))
            for row in range(0, len(light), rows):
                if cancelled.is_set():
                    return
                part = np.ascontiguousarray(light[row : row + rows, cells].T)
                v, opened = np.empty((2, *part.shape), np.float32)
                if self._level == "exact":
                    self._exact[first].advance(part[0], hold, v[0], opened[0])
                else:
                    ids = self._ids[cells]
                    states = self._states[cells]
                    bump_tables().advance(self._seed, ids, states, part, hold, v, opened)
                voltage[row : row + rows, cells] = v.T
                channels[row : row + rows, cells] = opened.T

        self._is_sound = False
        self._in_threads(
            advance_some, range(0, len(self._ids), 1 if self._level == "exact" else width)
        )
        self._is_sound = True
        return LightResponse(voltage, channels)

    def _check_sound(self) -> None:
        if not self._is_sound:
            raise DrosimError(
                "These photoreceptors were interrupted midway, and cannot go on. Make new ones, or "
                "resume a simulation from its last checkpoint."
            )

    def _by_cell(self, photons: Any) -> Any:
        """Returns the light as an array with a column for each cell.

        A dict, or a DataFrame whose columns are the cells' IDs, goes by those labels.
        """
        if not hasattr(photons, "keys") or getattr(photons, "ndim", 2) != 2:
            return photons
        columns = {str(label): photons[label] for label in photons}
        if not all(str(cell) in columns for cell in self._ids.tolist()):
            return photons
        return np.column_stack([columns[str(cell)] for cell in self._ids.tolist()])

    def _checked(self, photons: ArrayLike) -> Floats:
        try:
            light = np.asarray(self._by_cell(photons))
        except ValueError:
            light = np.array(None)
        light = light[:, np.newaxis] if light.ndim == 1 else light
        fits = light.ndim == 2 and light.size and light.shape[1] in (1, len(self._ids))
        if light.dtype.kind not in "fiu" or not fits:
            raise InputError(
                f"photons must be a list of numbers, or have a column for each of the "
                f"{len(self._ids):,} cells."
            )
        if not (light.min() >= 0 and light.max() <= limits.PHOTONS):
            raise InputError(f"photons must be from 0 to {limits.PHOTONS:,} a second, and not NaN.")
        if self._level == "fast" and light.max() > BRIGHTEST_CHECKED:
            warn(
                f"The fast photoreceptor is unchecked above {BRIGHTEST_CHECKED:,} photons a second."
            )
        return np.broadcast_to(light.astype(np.float32, copy=False), (len(light), len(self._ids)))

    def _in_threads(self, work: Callable[[int, threading.Event], None], items: range) -> None:
        cancelled = threading.Event()
        pool = ThreadPoolExecutor(self._threads, "drosim-photoreceptor")
        try:
            list(pool.map(lambda item: work(item, cancelled), items))
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
