"""A scene through the optic lobes, a row for each of their steps."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Floats
from drosim.base.errors import InputError, Remark
from drosim.base.progress import progress_bar
from drosim.inputs.section import Context
from drosim.senses.sight.eye import ROWS_SEEN_TOGETHER, Scene, light_in_columns
from drosim.senses.sight.lobe.keys import LobeChoice
from drosim.senses.sight.lobe.lobes import Lobes, Outputs
from drosim.senses.sight.lobe.network import STEP_MS
from drosim.senses.sight.optics import View
from drosim.senses.sight.patterns import Pattern, Shape
from drosim.senses.sight.retina import Retina


def lobes_for(
    choice: LobeChoice, retina: Retina, view: View, level: str, seed: int, threads: int | None
) -> Lobes:
    photons = view.photons if choice.has_photoreceptors else None
    return Lobes(choice.model, retina, photons, level, seed, threads, choice.has_medulla)


def watch_through(
    lobes: Lobes,
    adapts: bool | None,
    scene: Scene,
    retina: Retina,
    rows: int,
    remarks: list[Remark],
) -> Iterator[Floats]:
    """Yields the brightness of the columns, once the lobes have taken a step on it."""
    plain = replace(scene, view=replace(scene.view, photons=1))
    if adapts is None:  # a white ground that appeared at the start would be the stronger stimulus
        adapts = isinstance(scene.source, Shape)
    light = light_in_columns(plain, retina, rows, remarks, STEP_MS)
    # A caller's own iterator may be tied to the caller's thread.
    if lobes.threads != 1 and isinstance(scene.source, Pattern | Path):
        light = _worked_out_ahead(light)
    with progress_bar("Seeing", round(rows * STEP_MS), " ms") as advance:
        for row, brightness in enumerate(light):
            if adapts and not row:
                lobes.adapt_to(brightness)
            lobes.step(brightness)
            yield brightness
            advance(round(STEP_MS))
    if not np.isfinite(lobes.voltage).all():
        raise InputError(
            "The optic lobe's voltages grew without end. Its checkpoint is unstable; take another."
        )


def _worked_out_ahead(light: Iterator[Floats]) -> Iterator[Floats]:
    """Yields the light, which a second thread works out ahead, since the optics take as long as the
    network.
    """

    def next_rows() -> list[Floats]:
        return list(itertools.islice(light, ROWS_SEEN_TOGETHER))

    with ThreadPoolExecutor(1, "drosim-optics") as pool:
        coming = pool.submit(next_rows)
        while rows := coming.result():
            coming = pool.submit(next_rows)
            yield from rows


def lobe_rates(
    choice: LobeChoice,
    outputs: Outputs,
    scene: Scene,
    rows: int,
    context: Context,
    remarks: list[Remark],
) -> Iterator[Floats]:
    limits.refuse_above(limits.SENSE_VALUES, rows * len(outputs.neurons), "rates", "light")
    lobes = lobes_for(
        choice, outputs.retina, scene.view, scene.level, context.seed, context.threads
    )
    taps = lobes.taps_of(choice.model, outputs.types, outputs.column)
    for _ in watch_through(lobes, choice.adapts, scene, outputs.retina, rows, remarks):
        yield lobes.rates(taps, choice.transfer)[np.newaxis]
