"""The factors of plastic edges, as a table."""

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Arrays, Floats, seconds_at, to_arrow
from drosim.plan.plan import Plan

NOTHING_PLASTIC = "Nothing here can learn. Give the experiment a [[plasticity]]."


def learning_table(plan: Plan, trial: int, step: int, factors: Floats) -> pa.Table:
    """Returns the plastic edges' factors as they were once `step` steps had been taken."""
    physiology = plan.network.physiology
    assert physiology
    steps = np.full(len(factors), step, np.int32)
    (pre, post) = physiology.edge_ends
    columns: Arrays = {
        "trial": np.full_like(steps, trial),
        "step": steps,
        "time": seconds_at(steps, plan.experiment.parameters.dt),
        "pre": plan.network.ids[pre],
        "post": plan.network.ids[post],
        "synapses": physiology.edge_synapses,
        "factor": factors,
    }
    return pa.table({name: to_arrow(values) for name, values in columns.items()})
