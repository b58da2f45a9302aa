"""`drosim.see`: the eye without the network. docs/reference/formats.md has its files."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Floats, seconds_at, to_arrow
from drosim.base.errors import Remark
from drosim.base.folders import VOLTAGE, Destination, folder_for
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.models.parameters import Parameters
from drosim.senses.alone import Overview, fields_alone, finish_alone, steps_of
from drosim.senses.keys import describe_source
from drosim.senses.sense import chosen_cells
from drosim.senses.sight.eye import ROW_MS, Scene, watch
from drosim.senses.sight.lobe.keys import LobeChoice, parse_lobe
from drosim.senses.sight.lobe.lobes import outputs_of, retina_around
from drosim.senses.sight.lobe.network import STEP_MS
from drosim.senses.sight.lobe.watching import lobes_for, watch_through
from drosim.senses.sight.plots import animate_eye
from drosim.senses.sight.retina import MODEL_EYE, Retina, lit_cells, whole_retina
from drosim.senses.sight.scene_keys import SCENE_KEYS, parse_scene

if TYPE_CHECKING:
    import pandas as pd

CELLS = "cells.parquet"
ANIMATION = "eye.gif"


@dataclass(frozen=True)
class Sight:
    """What `see` gives.

    Attributes:
        cells: A row for each cell, with where it looks.
        voltage: In mV, with a row for each millisecond and a column for each cell. Through the
            optic lobe it is in that model's units, with a row for each 5 ms.

    Examples:
        >>> sight = drosim.see("flash", duration="20ms")
        >>> sight.voltage.shape == (20, len(sight.cells))
        True
    """

    cells: "pd.DataFrame"
    voltage: Floats


def see(
    source: Any,
    connectome: Connectome | str | None = None,
    *,
    duration: str = "1s",
    seed: int = 0,
    threads: int | None = None,
    out: Destination = None,
    force: bool = False,
    progress: bool = False,
    **keys: Any,
) -> Sight:
    """Show the eye something, without the brain behind it.

    Args:
        source: A picture, a folder of them or a video, as files or arrays; or a built-in stimulus
            such as "looming".
        connectome: Use its cells. By default there are two complete eyes.
        duration: The most to show, with its unit.
        seed: Of the photons' noise.
        threads: How many cores to use; by default all. It never changes a result.
        out: A folder for the voltages and a picture.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.
        **keys: Those of an experiment's `[[light]]`. With `through="optic-lobe"`, `type` names the
            cell type to show.

    Returns:
        The cells and their voltages.

    Examples:
        >>> len(drosim.see("looming", duration="50ms", azimuth=40).voltage)
        50
    """
    with showing_progress(progress), folder_for(out, force) as folder:
        write_sight(
            folder, keys | {"source": source}, connectome, duration, seed, threads, out is not None
        )
        cells = pq.read_table(folder / CELLS).to_pandas()
        voltage = pq.read_table(folder / VOLTAGE, columns=["v"])["v"].to_numpy()
        return Sight(cells, voltage.reshape(-1, len(cells)).copy())


def write_sight(
    folder: Path,
    keys: Keys,
    connectome: Connectome | str | None,
    duration: str,
    seed: int,
    threads: int | None,
    draws: bool,
) -> Keys:
    fields, fly, remarks = fields_alone(keys, "see", (*SCENE_KEYS, "type"), connectome)
    scene = parse_scene(fields, Path())
    if lobe := parse_lobe(fields, Path(), Parameters().top_rate):
        shown_type = fields.choice(
            "type", ("T4a", *(t for t in lobe.model.types.tolist() if t != "T4a"))
        )
        retina, blocks = _through_lobe(
            lobe, shown_type, scene, fly, steps_of(duration, STEP_MS), seed, threads, remarks
        )
        facts = {
            "type": shown_type,
            **_write_voltages(folder, retina, blocks, 1, draws, shown_type),
        }
    else:
        retina = whole_retina()
        if fly and isinstance(fields, Entry):
            retina = lit_cells(fly, chosen_cells(fields), "see")[1]
        blocks = watch(scene, retina, steps_of(duration, ROW_MS), seed, threads, remarks)
        facts = {**_write_voltages(folder, retina, blocks, scene.view.photons, draws, None)}
    remarks += retina.remarks
    if not facts["brightest_photons"]:
        remarks.append("The eye sees only darkness.")
    source = describe_source(fields, SCENE_KEYS)
    return finish_alone(
        folder, {"kind": "see", "source": source, "seed": str(seed), **facts}, fly, remarks
    )


def _through_lobe(
    lobe: LobeChoice,
    name: str,
    scene: Scene,
    fly: Connectome | None,
    rows: int,
    seed: int,
    threads: int | None,
    remarks: list[Remark],
) -> tuple[Retina, Iterator[tuple[Floats, Floats]]]:
    """Returns that type's cells, one to a column, and blocks of their light and voltage."""
    eyes = (
        outputs_of(fly, lobe.model, None, "see").retina
        if fly
        else retina_around(whole_retina().columns, MODEL_EYE)
    )
    limits.refuse_above(limits.SENSE_VALUES, rows * len(eyes.ids), "voltages", "see")
    lobes = lobes_for(lobe, eyes, scene.view, scene.level, seed, threads)
    taps = lobes.taps_of(lobe.model, np.full(len(eyes.ids), name), eyes.column)
    is_filter = not len(taps.graded)
    cells = taps.order if is_filter else taps.graded
    has_one = lobes.network.exists.ravel()[cells] | is_filter
    values = lobes.medulla.output if lobes.medulla and is_filter else lobes.voltage
    light = watch_through(lobes, lobe.adapts, scene, eyes, rows, remarks)
    rows_of_both = ((each[has_one], values.ravel()[cells[has_one]]) for each in light)
    batches = iter(lambda: list(itertools.islice(rows_of_both, 200)), [])
    blocks = (
        (np.array([row[0] for row in batch]), np.array([row[1] for row in batch]))
        for batch in batches
    )
    return Retina.of(eyes.ids[has_one], eyes.columns[has_one], eyes.lattice), blocks


def _write_voltages(
    folder: Path,
    retina: Retina,
    blocks: Iterable[tuple[Floats, Floats]],
    white: float,
    draws: bool,
    lobe_type: str | None,
) -> Keys:
    row_ms = STEP_MS if lobe_type else ROW_MS
    azimuth, elevation = retina.directions()
    side, hex1, hex2 = retina.columns[retina.column].T
    cells = {"id": retina.ids, "side": np.where(side < 0, "L", "R"), "hex1": hex1, "hex2": hex2}
    directions = {"azimuth": azimuth[retina.column], "elevation": elevation[retina.column]}
    pq.write_table(pa.table(cells | directions), folder / CELLS)
    schema = pa.schema([("time", pa.float64()), ("id", pa.int64()), ("v", pa.float32())])
    frames = Overview(25, lambda rows, axis: np.take(rows, 0, axis))
    one_cell = np.unique(retina.column, return_index=True)[1]
    rows = 0
    brightest = 0.0
    lowest = np.inf
    highest = -np.inf
    with pq.ParquetWriter(folder / VOLTAGE, schema, use_dictionary=["time", "id"]) as writer:
        for light, voltage in blocks:
            times = seconds_at(np.arange(rows + 1, rows + 1 + len(light)), row_ms)
            columns: tuple[NDArray[Any], ...] = (
                np.repeat(times, len(retina.ids)),
                np.tile(retina.ids, len(light)),
                voltage.ravel(),
            )
            writer.write_table(pa.Table.from_arrays(list(map(to_arrow, columns)), schema=schema))
            frames.add(np.hstack([light / max(white, 1), voltage[:, one_cell]]))
            rows = rows + len(light)
            brightest = max(brightest, float(light.max()))
            lowest = min(lowest, float(voltage.min()))
            highest = max(highest, float(voltage.max()))
    light, voltage = np.hsplit(frames.rows(), 2)
    if draws:
        scale = (
            (f"Voltage of {lobe_type}", lowest, highest)
            if lobe_type
            else ("Voltage of one cell, mV", -82, -5)
        )
        animate_eye(
            folder / ANIMATION, (azimuth, elevation), light, voltage, frames.span * row_ms, scale
        )
    return {
        "seconds": rows * row_ms / 1000,
        "cells": len(retina.ids),
        "columns": len(retina.columns),
        "sides": retina.sides(),
        "brightest_photons": brightest,
        "voltage_range": [lowest, highest],
    }
