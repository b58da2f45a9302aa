"""Reads the responses of regions from a Neurodata Without Borders file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pynwb import NWBHDF5IO
from pynwb.ophys import DfOverF, RoiResponseSeries

from drosim.analysis.kinds.score.clock import first_fault
from drosim.base import limits
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, shown
from drosim.tables.table import listed

_NO_LABELS = ("start_time", "stop_time")


def cut_into_trials(
    path: Path, name: str | None
) -> Iterator[tuple[Doubles, Doubles, dict[str, Any]]]:
    """Yields each trial's values by region and frame, the frames' seconds, and its labels.

    Time counts from a trial's first frame. A file without trials is one.
    """
    path.stat()  # h5py's own message for a missing file is obscure
    with NWBHDF5IO(path, "r") as io:
        try:
            file = io.read()
        except TypeError as error:
            raise InputError(f"{path} is not an NWB file: {error}") from None
        series = _chosen(path, file, name)
        limits.refuse_above(limits.RECORDED_FRAMES, series.data.size, "values", str(path))
        values = np.asarray(series.get_data_in_units(), np.float64).reshape(len(series.data), -1)
        seconds = np.asarray(series.get_timestamps(), np.float64)
        regions = np.asarray(series.rois.data[:])
        known: dict[str, Any] = {
            "fly": getattr(file.subject, "subject_id", None) or file.identifier,
            "measure": "dff" if isinstance(series.parent, DfOverF) else "fluorescence",
            "roi": np.asarray(series.rois.table.id[:])[regions],
            **{key: own[regions] for key, own in _labels(series.rois.table, "OUS").items()},
        }
        if genotype := getattr(file.subject, "genotype", None):
            known["genotype"] = genotype
        for frames, own in _trials(file, seconds):
            if len(times := seconds[frames]) < 3:
                raise InputError(f"{path}: trial {own.get('trial', 1)} has under three frames.")
            if fault := first_fault(times):
                raise InputError(f"{path}: the time {times[fault[0]]:g} {fault[1]}")
            # Trials share their frames' times only if all have the same period.
            period = _period(seconds, float(np.median(np.diff(times))))
            yield values[frames].T, np.arange(len(times), dtype=float) * period, {**known, **own}


def _period(seconds: Doubles, about: float) -> float:
    """Returns the mean time between frames, but for the pauses between trials."""
    steps = np.diff(seconds)
    return float(steps[np.abs(steps - about) < about / 2].mean())


def _chosen(path: Path, file: Any, name: str | None) -> Any:
    found = {
        f"{each.parent.name}/{each.name}": each
        for each in file.objects.values()
        if isinstance(each, RoiResponseSeries)
    }
    if not found:
        raise InputError(f"{path} has no responses of regions (a RoiResponseSeries).")
    if name:
        wanted = [each for key, each in found.items() if name in (key, each.name)]
    else:
        relative = [each for each in found.values() if isinstance(each.parent, DfOverF)]
        wanted = relative or list(found.values())
    if len(wanted) != 1:
        asked = f"series = {shown(name)} does not pick one" if name else "there are several"
        raise InputError(
            f"{path}: {asked} of its responses. Name one, as in drosim.traces(file, series=...): "
            f"{listed(sorted(found))}."
        )
    return wanted[0]


def _trials(file: Any, seconds: Doubles) -> Iterator[tuple[slice, dict[str, Any]]]:
    if file.trials is None:
        yield slice(None), {}
        return
    labels = _labels(file.trials, "OUSifb")
    # A frame belongs to the trial in which its middle lies.
    middles = seconds + np.median(np.diff(seconds)) / 2
    for number, ends in enumerate(zip(*(file.trials[end][:] for end in _NO_LABELS), strict=True)):
        own = {key: cells[number] for key, cells in labels.items() if not key.endswith("_time")}
        yield slice(*np.searchsorted(middles, ends)), {"trial": number + 1, **own}


def _labels(table: Any, kinds: str) -> dict[str, Any]:
    """Returns the columns that have one plain value in each row, of these kinds of NumPy's."""
    labels = {}
    for name in table.colnames:
        column = table[name]
        if not hasattr(column, "target") and len(column.data.shape) == 1:  # no lists or masks
            cells = np.asarray(column.data[:])
            if cells.dtype.kind in kinds:
                labels[name] = cells
    return labels
