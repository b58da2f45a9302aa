"""What was found on each wiring, and the tables that sum it up."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import column_of, with_columns
from drosim.analysis.study import Study
from drosim.base.arrays import Doubles, Mask
from drosim.results.measures.measure import median_of_present

TABLE = "findings.parquet"


@dataclass(frozen=True)
class Findings:
    """The arrays have a column for each, and a row for each wiring. The original comes first."""

    labels: pa.Table
    details: pa.Table
    values: Doubles
    agrees: Mask
    stormed: Mask


def conclude(study: Study, found: Findings, **more: int) -> Analysis:
    # In a storm anything may fire, which confirms nothing about a network that had none.
    holds = (found.agrees & (found.stormed[0] | ~found.stormed))[1:]
    values = found.values[1:]
    stormed = found.stormed[1:]
    columns = {
        "share": holds.mean(axis=0),
        "original": column_of(found.values[0]),
        "median": column_of(median_of_present(values.T)),
        "low": column_of(np.fmin.reduce(values)),
        "high": column_of(np.fmax.reduce(values)),
        "stormed": found.stormed[0],
        "storm_wirings": stormed.sum(axis=0),
    }
    table = with_columns(with_columns(found.labels, pa.table(columns)), found.details)
    finding, wiring = np.indices(values.T.shape).reshape(2, -1)
    each = {
        "wiring": wiring + 1,
        "value": column_of(values.T.ravel()),
        "holds": holds.T.ravel(),
        "stormed": stormed.T.ravel(),
    }
    if found.stormed[0].any():
        study.tell_of_storms()
    elif storms := int(stormed.any(axis=1).sum()):
        study.remarks.tell(
            f"The network stormed on {storms} of the {len(values)} redrawn wirings, though not "
            "on the original. A finding does not hold where it storms."
        )
    return study.finish(table, with_columns(found.labels.take(finding), pa.table(each)), **more)
