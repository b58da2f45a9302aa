"""`drosim.traces`: arrays and NWB files, as a table of traces."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.analysis.kinds.score.clock import first_fault
from drosim.base import limits
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, shown
from drosim.base.extras import require
from drosim.base.ids import is_list
from drosim.base.keywords import explaining_keywords
from drosim.inputs.fields import Fields
from drosim.tables.reader import reading

if TYPE_CHECKING:
    import pandas as pd

TRACE_ENDINGS = (".nwb", ".npy")


@explaining_keywords()
def traces(
    values: Any,
    *,
    times: Any = None,
    frame_rate: float | None = None,
    neurons: str | Sequence[str] | None = None,
    columns: Mapping[str, Any] | None = None,
    series: str | None = None,
) -> "pd.DataFrame":
    """Turn an array or an NWB file into a table of traces, which `score` and `fit` take.

    Args:
        values: An array with a row for each trace and a column for each frame, as suite2p's F.npy
            has, or that file. Or an NWB file, which is cut into its trials, and needs the `nwb`
            extra.
        times: When each frame of an array begins, in seconds.
        frame_rate: In place of `times`: the frames in a second, from time 0.
        neurons: A selector for all traces, or one for each row or region.
        columns: More columns of the table, each with one value or one for each row or region, as
            in {"Genotype": "control", "fly": [1, 1, 2]}.
        series: The name of the responses in an NWB file that has several. By default its ΔF/F.

    Returns:
        A row for each trace, and a column for each frame. Join several with `pandas.concat`.

    Examples:
        >>> import numpy as np
        >>> table = drosim.traces(np.zeros((3, 50)), frame_rate=10, neurons="DNp01")
        >>> list(table.columns[:3])
        ['neurons', '0s', '0.1s']
    """
    import pandas as pd

    given = {**({} if neurons is None else {"neurons": neurons}), **(columns or {})}
    path = Path(values).expanduser() if isinstance(values, str | os.PathLike) else None
    if path and path.suffix.lower() == ".nwb":
        require("pynwb", "nwb", "Reading NWB")
        from drosim.analysis.kinds.score.nwb import cut_into_trials

        with reading(path):
            trials = cut_into_trials(path, series)
            tables = [_table(own, seconds, {**known, **given}) for own, seconds, known in trials]
        return pd.concat(tables, ignore_index=True)
    array = _array(values, path)
    return _table(array, _times(times, frame_rate, array.shape[1]), given)


def _array(values: Any, path: Path | None) -> Doubles:
    try:
        with reading(path or Path("the array")):
            array = np.atleast_2d(np.load(path, "r", allow_pickle=False) if path else values)
        limits.refuse_above(limits.RECORDED_FRAMES, array.size, "values", "traces")
        numbers = array.astype(np.float64)
    except (ValueError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"traces: {path or shown(values)} is not an array of numbers.") from None
    if numbers.ndim != 2 or numbers.shape[1] < 3 or not len(numbers):
        raise InputError(
            f"traces: the array has the shape {numbers.shape}. It needs a row for each trace, and "
            "a column for each of three frames or more."
        )
    return numbers


def _times(times: Any, frame_rate: float | None, frames: int) -> Doubles:
    if (times is None) == (frame_rate is None):
        raise InputError("traces: an array needs its frame_rate in Hz, or else its times.")
    if times is None:
        return np.arange(frames) / checked_frame_rate(frame_rate)
    seconds = np.asarray(times, np.float64)
    if seconds.shape != (frames,) or not np.isfinite(seconds).all():
        raise InputError(
            f"traces: the array has {frames:,} columns, and needs as many finite times. If its "
            "frames are rows, transpose it."
        )
    if fault := first_fault(ordered := np.sort(seconds)):
        raise InputError(f"traces: the time {ordered[fault[0]]:g} {fault[1]}")
    return seconds


def checked_frame_rate(given: float | None) -> float:
    asked = Fields({"frame_rate": given}, "the recordings", ["frame_rate"])
    if asked.number("frame_rate", unit="Hz") <= 0:
        raise asked.fault("frame_rate", "is the frames in a second, and must be above 0.")
    return asked.number("frame_rate")


def _table(values: Doubles, seconds: Doubles, columns: Mapping[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    for name, cells in columns.items():
        if is_list(cells) and len(cells) != len(values):
            raise InputError(
                f"traces: there are {len(values):,} traces, and {len(cells):,} values of {name}. "
                "If the array's frames are rows, transpose it."
            )
    labels = {name: list(cells) if is_list(cells) else cells for name, cells in columns.items()}
    frames = pd.DataFrame(values, columns=[f"{round(time, 9):.10g}s" for time in seconds.tolist()])
    return pd.concat([pd.DataFrame(labels, frames.index), frames], axis=1)
