"""`drosim.hear`: the ear without the network. docs/reference/formats.md has its files."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drosim.base import limits
from drosim.base.arrays import Floats, seconds_at, to_arrow
from drosim.base.folders import RATES, Destination, folder_for
from drosim.base.progress import Advance, progress_bar, showing_progress
from drosim.connectome.connectome import Connectome, to_frame
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.models.parameters import Parameters
from drosim.senses.alone import Overview, fields_alone, finish_alone, steps_of
from drosim.senses.hearing.audio import Song
from drosim.senses.hearing.clip_keys import CLIP_KEYS, parse_clip
from drosim.senses.hearing.ear import CHANNELS, auditory_cells
from drosim.senses.hearing.plots import plot_hearing
from drosim.senses.keys import describe_source
from drosim.senses.sense import chosen_cells

if TYPE_CHECKING:
    import pandas as pd

PLOT = "rates.png"


def hear(
    source: Any,
    connectome: Connectome | str | None = None,
    *,
    duration: str | None = None,
    out: Destination = None,
    force: bool = False,
    progress: bool = False,
    **keys: Any,
) -> "pd.DataFrame":
    """Play the ear something, without the brain behind it.

    Args:
        source: A sound file, an array of samples, or the built-in song "pulse" or "sine".
        connectome: Also say how its auditory cells are wired.
        duration: The most to play, with its unit. By default a whole file, or 1 s of a song.
        out: A folder for the rates and a picture.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.
        **keys: Those of an experiment's `[[sound]]`.

    Returns:
        A row for each step: `time` in seconds, and the Hz of each channel.

    Examples:
        >>> len(drosim.hear("pulse", duration="100ms", interval="30ms"))
        1000
    """
    with showing_progress(progress), folder_for(out, force) as folder:
        write_hearing(folder, keys | {"source": source}, connectome, duration, out is not None)
        return to_frame(pq.read_table(folder / RATES), synthetic=False)


def write_hearing(
    folder: Path,
    keys: Keys,
    connectome: Connectome | str | None,
    duration: str | None,
    draws: bool,
) -> Keys:
    fields, fly, remarks = fields_alone(keys, "hear", CLIP_KEYS, connectome)
    clip = parse_clip(fields, Path(), Parameters.dt)
    if fly and isinstance(fields, Entry):
        remarks += auditory_cells(fly, chosen_cells(fields))[2]
    duration = duration or ("1s" if isinstance(clip.source, Song) else None)
    most = limits.STEPS if duration is None else steps_of(duration, Parameters.dt)
    with progress_bar("Hearing", None, " steps") as advance:
        facts = _write_rates(folder, clip.rates(most, remarks), Parameters.dt, advance, draws)
    source = describe_source(fields, CLIP_KEYS)
    return finish_alone(folder, {"kind": "hear", "source": source, **facts}, fly, remarks)


def _write_rates(
    folder: Path, blocks: Iterable[Floats], dt: float, advance: Advance, draws: bool
) -> Keys:
    schema = pa.schema([("time", pa.float64()), *((name, pa.float32()) for name in CHANNELS)])
    peaks = Overview(2000, np.max)
    totals = np.zeros(len(CHANNELS))
    steps = 0
    # Few row groups, since the writer keeps each one's description in memory.
    with pq.ParquetWriter(folder / RATES, schema, use_dictionary=False) as writer:
        for rates in _at_least(2**17, blocks):
            columns = seconds_at(np.arange(steps, steps + len(rates)), dt), *rates.T
            writer.write_table(pa.Table.from_arrays(list(map(to_arrow, columns)), schema=schema))
            peaks.add(rates)
            totals += rates.sum(axis=0, dtype=np.float64)
            steps += len(rates)
            advance(len(rates))
    if draws:
        plot_hearing(folder / PLOT, peaks.rows(), peaks.span * dt, peaks.span > 1)
    channels = zip(
        CHANNELS, (totals / steps).tolist(), peaks.rows().max(axis=0).tolist(), strict=True
    )
    return {
        "seconds": steps / (1000 / dt),
        "steps": steps,
        "channels": {name: {"mean": mean, "peak": peak} for name, mean, peak in channels},
    }


def _at_least(rows: int, blocks: Iterable[Floats]) -> Iterable[Floats]:
    waiting: list[Floats] = []
    for block in blocks:
        waiting.append(block)
        if sum(map(len, waiting)) >= rows:
            yield np.concatenate(waiting)
            waiting = []
    if waiting:
        yield np.concatenate(waiting)
