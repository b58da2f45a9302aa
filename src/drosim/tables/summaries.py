"""Finds the rows of statistics that a program has put among a table's measurements."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from drosim.base.arrays import Mask
from drosim.base.words import counted
from drosim.tables.table import Column, is_text, listed, plain_name

_STATISTICS = {
    "mean", "average", "avg", "median", "sd", "std", "stdev", "stddev", "sem", "se",
    "standarddeviation", "stddeviation", "standarderror", "stderr", "total", "grandtotal",
}  # fmt: skip
# These may be a condition's name too, so they count only beside one of those above.
_BESIDE_THEM = {"min", "max", "minimum", "maximum", "sum", "count", "n", "range", "variance"}


def names_a_statistic(heading: str) -> bool:
    return plain_name(heading) in {*_STATISTICS, *_BESIDE_THEM, "err"}


def summary_rows(columns: Sequence[Column], tell: Callable[[str], None]) -> Mask:
    """Returns the rows that one of these columns labels as a mean, an SD or the like.

    `tell` hears a warning that they are left out.
    """
    found = np.zeros(len(columns[0].rows) if columns else 0, bool)
    for column in columns:
        if not is_text(column.values):
            continue
        encoded = column.values.fill_null("").dictionary_encode()
        labels = encoded.dictionary.to_pylist()
        codes = encoded.indices.to_numpy()
        words = list(map(plain_name, labels))
        is_statistic = np.array([word in _STATISTICS for word in words], bool)[codes]
        is_like = is_statistic | np.array([word in _BESIDE_THEM for word in words], bool)[codes]
        # A column that says "mean" throughout only tells what the values are.
        if is_statistic.any() and not is_like[0]:
            run = np.cumsum(~is_like)
            rows = is_like & np.isin(run, run[is_statistic])
            found |= rows
            named = listed(list(dict.fromkeys(column.values.filter(rows).to_pylist())))
            tell(
                f"{column.source}: {counted(int(rows.sum()), 'row')}, from row "
                f"{column.rows[rows][0]}, that say {named} are left out, as summaries of the "
                "others. If they are measurements, label them otherwise."
            )
    return found


def without_rows(columns: Sequence[Column], left_out: Mask) -> list[Column]:
    if not left_out.any():
        return list(columns)
    return [replace(c, values=c.values.filter(~left_out), rows=c.rows[~left_out]) for c in columns]
