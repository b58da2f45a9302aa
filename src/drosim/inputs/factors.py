"""What was learned earlier, as the start of a plasticity entry."""

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.arrays import Floats
from drosim.base.errors import InputError, Note
from drosim.base.files import read_versioned
from drosim.base.folders import LEARNING, RECORD, DamagedResultError, check_folder, check_if_stored
from drosim.inputs.entry import Entry
from drosim.inputs.fields import is_frame

_RESULT_FORMAT = 1
_COLUMNS = (
    ("pre", "pre_id", "pre_root_id", "from"),
    ("post", "post_id", "post_root_id", "to"),
    ("factor",),
)


def read_factors(entry: Entry) -> Floats | None:
    """Reads rows of sender, target and factor. A float32 holds any neuron's index exactly."""
    if "table" in entry:  # as a result stores them
        return stored_table(entry, 3, "Use the key factors.")
    if "factors" not in entry:
        return None
    given = entry.get("factors")
    place = f"{entry.place}: factors"
    with _opened(getattr(given, "learned", given), entry) as table:
        used = [table.require(names) for names in _COLUMNS]
        if not hasattr(given, "learned") and "synapses" not in table.names:  # not drosim's own
            table.tell_of_unused(used, lambda text: entry.remarks.append(Note(text)))
        parts = [_rows(entry, *columns) for columns in table.batches(used)]
    if not parts:
        raise InputError(f"{place} has a header and no edges.")
    rows = np.concatenate(parts)
    pairs, counts = np.unique(rows[:, :2], axis=0, return_counts=True)
    if len(wrong := entry.fly.graph.ids[pairs[counts > 1].astype(np.int64)]):
        pre, post = wrong[0]
        raise InputError(
            f"{place} has the edge from {pre} to {post} more than once. If it is of several trials "
            "or times, keep the rows of one."
        )
    return rows


def stored_table(entry: Entry, width: int, advice: str) -> Floats:
    """Reads the key `table` as a result stores it: an array, or the name of its file."""
    stored = entry.get("table")
    is_file = (
        isinstance(stored, str) and stored.endswith(".npy") and (entry.folder / stored).is_file()
    )
    rows = _stored_rows(entry.folder / stored) if is_file else stored
    if getattr(rows, "dtype", None) != np.float32 or rows.shape[1:] != (width,):
        raise entry.fault("table", f"is not as a result stores it. {advice}")
    return np.asarray(rows)


def _stored_rows(path: Path) -> Any:
    from drosim.tables.reader import reading

    check_if_stored(path)
    with reading(path):
        return np.load(path, allow_pickle=False)


def _opened(given: Any, entry: Entry) -> contextlib.AbstractContextManager[Any]:
    from drosim.tables.reader import from_arrow, open_table
    from drosim.tables.table import header_with

    if is_frame(given):
        from drosim.tables.frames import from_frame

        return contextlib.nullcontext(from_frame(given, f"{entry.place}: factors"))
    if not isinstance(given, str | os.PathLike):
        raise entry.fault(
            "factors", "is not a result, its folder, or a table of pre, post and factor."
        )
    if not (path := entry.folder / Path(given).expanduser()).is_dir():
        return open_table(
            path, header_with(*_COLUMNS), "header with the columns pre, post and factor"
        )
    if not (path / RECORD).is_file():
        raise entry.fault("factors", "is not the folder of a run with [[plasticity]].")
    try:
        record = read_versioned(path / RECORD, _RESULT_FORMAT)
        check_folder(path, record, RECORD)
    except (ValueError, KeyError, AttributeError) as error:
        raise DamagedResultError(path, f"{RECORD} cannot be read") from error
    if LEARNING not in record["files"]:
        raise entry.fault("factors", "is not the folder of a run with [[plasticity]].")
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    last = pc.max(pq.read_table(path / LEARNING, columns=["step"])["step"]).as_py() or 0
    return contextlib.nullcontext(
        from_arrow(pq.read_table(path / LEARNING, filters=[("step", "=", last)]), str(path))
    )


def _rows(entry: Entry, pre: Any, post: Any, factor: Any) -> Floats:
    from drosim.tables.values import to_ids, to_numbers

    values = to_numbers(factor)
    if len(wrong := np.flatnonzero((values < 0) | (values > 1))):
        row = wrong[0]
        raise factor.fault(row, "is not a factor from 0 to 1.")
    ends = (entry.fly.selecting.indices_of(to_ids(ids), ids.source) for ids in (pre, post))
    return np.column_stack([*ends, values]).astype(np.float32)
