"""A run in one screen."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from drosim.base.arrays import to_numpy
from drosim.cli.output import say, say_table
from drosim.connectome.annotations import coded
from drosim.results.folder_writer import RATES

_ROWS = 10


def summarise(record: dict[str, Any], folder: Path) -> None:
    fly, experiment, trials = record["connectome"], record["experiment"], record["trials"]
    kind = " (synthetic: random wiring, not a fly)" if fly["synthetic"] else ""
    say(f"{fly['name']}{kind}: {fly['neurons']:,} neurons, {fly['edges']:,} connections")
    for drive in experiment["drive"][:_ROWS]:
        how = f"at {drive['rate']:g} Hz" if "rate" in drive else "over time"
        say(f"Drove {_cells(drive)} {how}")
    for silence in experiment["silence"][:_ROWS]:
        say(f"Silenced {_cells(silence)}: they still fire, and only their output is cut")
    length = f"{len(trials)} × {experiment['duration']}"
    say(f"{length}, seed {experiment['seed']}, on {record['backend']}\n")
    say_table(
        ("trial", "spikes", "neurons firing", "storm", "seconds", "spikes_sha256"),
        map(_trial_row, trials[:_ROWS]),
    )
    if len(trials) > _ROWS:
        say(f"and {len(trials) - _ROWS:,} more trials")
    stormed = any(trial["storm_onset_ms"] is not None for trial in trials)
    if rows := _most_active(folder):
        say(
            "\nThe network stormed: these rates are not a response to the stimulus alone."
            if stormed
            else ""
        )
        say_table(("most active", "neurons", "mean Hz", ""), rows)


def _cells(entry: dict[str, Any]) -> str:
    count = f"{len(entry['neurons']):,} neuron{'s' * (len(entry['neurons']) != 1)}"
    return f"{entry['neurons_selector']} ({count})" if "neurons_selector" in entry else count


def _trial_row(trial: dict[str, Any]) -> tuple[object, ...]:
    onset = trial["storm_onset_ms"]
    storm = "no" if onset is None else f"from {onset:g} ms"
    digest = trial["spikes_sha256"][:16]
    return trial["trial"], trial["n_spikes"], trial["n_active"], storm, trial["seconds"], digest


def _most_active(folder: Path) -> list[tuple[object, ...]]:
    """By type; an untyped neuron stands alone. Driven and silenced cells get rows of their own."""
    with pq.ParquetFile(folder / RATES) as file:
        table = file.read(["id", "type", "rate", "driven", "silenced"])
    rate, driven, silenced = (to_numpy(table[name]) for name in ("rate", "driven", "silenced"))
    codes, types = coded(table["type"])
    owner = np.where(codes < len(types), codes, len(types) + np.arange(len(codes)))
    group = owner * 4 + driven.astype(int) + 2 * silenced.astype(int)
    sizes = np.bincount(group)
    means = np.bincount(group, rate) / np.maximum(sizes, 1)
    active = np.flatnonzero(means)
    ranked = active[np.argsort(-means[active], kind="stable")]
    # A few of the cells that were acted on, so that they leave room for those that responded.
    few = [ranked[ranked % 4 == role][:3] for role in (1, 3, 2)]
    roles = ("", "driven", "silenced (output cut)", "driven, silenced (output cut)")
    rows: list[tuple[object, ...]] = []
    for chosen in np.concatenate([*few, ranked[ranked % 4 == 0][:_ROWS]]).tolist():
        index = chosen // 4
        name = types[index] if index < len(types) else str(table["id"][index - len(types)])
        rows.append((name, int(sizes[chosen]), float(means[chosen]), roles[chosen % 4]))
    return rows
