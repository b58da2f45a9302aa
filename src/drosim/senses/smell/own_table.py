"""A user's table of glomeruli, with a column of responses for each odour."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.errors import InputError, Note, Remark
from drosim.inputs.fields import Fields
from drosim.senses.smell.door import Glomeruli

_NAMES = ("glomerulus", "glomeruli", "glom", "type", "orn", "receptor")


def own_responses(
    fields: Fields, folder: Path, remarks: list[Remark], full_response: float = 1
) -> dict[str, Glomeruli]:
    """Returns them by odour. An empty cell, or NA, was not measured. Words are no odour.

    `full_response` is the value that stands for the top rate.
    """
    from drosim.tables.summaries import summary_rows, without_rows
    from drosim.tables.values import is_missing, to_numbers_or_nan

    odours: dict[str, Glomeruli] = {}
    with _opened(fields, folder) as table:
        key = table.require(_NAMES)
        others = [i for i, name in enumerate(table.names) if i != key and name]
        for column in table.sample([i for i, name in enumerate(table.names) if i and not name]):
            if column.values.null_count < len(column.values):
                raise InputError(
                    f"{table.source} has values in a column without a heading. Name its odour "
                    "there; if it is a repeat, give the table their mean."
                )
        for i in others:
            table.find([table.names[i]])  # it refuses a name that two columns have
        seen: set[str] = set()
        for batch in table.batches([key, *others]):
            names, *columns = without_rows(batch, summary_rows(batch[:1], remarks.append))
            labels = [str(label).removeprefix("ORN_") for label in names.values.to_pylist()]
            for row, label in enumerate(labels):
                if label.casefold() in seen or label == "None":
                    raise names.fault(row, "must name a glomerulus that no other row has.")
                seen.add(label.casefold())
            for column in columns:
                cells = [cell for cell in column.values.to_pylist() if not is_missing(cell)]
                if cells and not any(map(str.isdigit, "".join(map(str, cells)))):
                    remarks.append(
                        Note(
                            f"{table.source}: the column {column.name} has words, and is left out."
                        )
                    )
                    continue
                values = to_numbers_or_nan(column) / full_response
                rows = np.flatnonzero(~np.isnan(values))
                if len(wrong := np.flatnonzero(np.abs(values) > 1)):
                    row = wrong[0]
                    problem = (
                        'is not a response, which is from -1 to 1. For rates, add unit = "Hz".'
                    )
                    raise column.fault(row, "is above top_rate." if is_in_hz(fields) else problem)
                odours.setdefault(column.name, {}).update(
                    (labels[r], max(0.0, v))
                    for r, v in zip(rows, values[rows].tolist(), strict=True)
                )
    if not odours:
        raise fields.fault(
            "table", "has no responses. Beside the column glomerulus, it needs one for each odour."
        )
    return odours


def is_in_hz(fields: Fields) -> bool:
    if (unit := str(fields.get("unit", "response")).casefold()) not in ("response", "hz"):
        raise fields.fault("unit", 'is neither "response" nor "Hz".')
    return unit == "hz"


def _opened(fields: Fields, folder: Path) -> contextlib.AbstractContextManager[Any]:
    from drosim.tables.reader import open_table
    from drosim.tables.table import header_with

    given = fields.get("table")
    if isinstance(given, str | os.PathLike):
        return open_table(
            folder / Path(given).expanduser(),
            header_with(_NAMES),
            "header with the column glomerulus",
        )
    import pandas as pd

    from drosim.tables.frames import from_frame

    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=["glomerulus", "response"])
    if not isinstance(given, pd.DataFrame):
        raise fields.fault("table", "is not a file, a frame, or responses by glomerulus.")
    return contextlib.nullcontext(from_frame(given, f"{fields.place}: table"))
