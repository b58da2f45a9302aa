"""Other wirings that the same data could have come from.

Stored digests depend on these draws, so they never change. They use PCG64's raw output, and no
arithmetic but IEEE's four operations and square root.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Doubles, Longs
from drosim.connectome.annotations import coded, numbers_in
from drosim.connectome.graph import Graph
from drosim.connectome.signs import SCORE_COLUMNS

CONFIDENCE_COLUMNS = (
    "predicted_nt_confidence",
    "predictedNtConfidence",
    "neurotransmitter_score",
    "nt_type_score",
    "top_nt_conf",
    "confidence",
)
_COUNTS_STREAM = 1
_SIGNS_STREAM = 2
_BLOCK_EDGES = 2**20


def resampled(graph: Graph, seed: int) -> Graph:
    """Returns a graph in which each edge's synapses are a Poisson count with that mean."""
    means = np.flatnonzero(np.bincount(graph.synapses))
    tables = [_poisson_table(int(mean)) for mean in means]
    counts = np.concatenate([np.empty(0, np.int64), *(count for count, _ in tables)])
    bounds = np.concatenate(
        [np.empty(0, np.int64), *((m << 32) + b for m, (_, b) in zip(means, tables, strict=True))]
    )
    random = np.random.PCG64([seed, _COUNTS_STREAM])
    synapses = np.empty_like(graph.synapses)
    for first in range(0, len(synapses), _BLOCK_EDGES):
        given = graph.synapses[first : first + _BLOCK_EDGES].astype(np.int64)
        draws = (random.random_raw(len(given)) >> np.uint64(32)).astype(np.int64)
        drawn = counts[np.searchsorted(bounds, (given << 32) + draws, "right")]
        synapses[first : first + len(given)] = np.minimum(drawn, limits.SYNAPSES_PER_EDGE)
    return replace(graph, synapses=synapses)


def _poisson_table(mean: int) -> tuple[Longs, Longs]:
    """Returns counts, and the 32-bit draws below which each is taken.

    It works outwards from the mode.
    """
    reach = int(8 * np.sqrt(mean)) + 10
    below = np.arange(mean, max(0, mean - reach), -1)
    above = np.arange(mean + 1, mean + reach)
    odds = np.concatenate([np.cumprod(below / mean)[::-1], [1], np.cumprod(mean / above)])
    sums = np.cumsum(odds)
    return np.arange(mean - len(below), mean + reach), (sums / sums[-1] * 2**32).astype(np.int64)


def confidence_columns(annotations: pa.Table) -> list[str]:
    """Returns FlyWire's scores, or else one column that holds the confidence, or none."""
    names = annotations.column_names
    if set(SCORE_COLUMNS) <= set(names):
        return list(SCORE_COLUMNS)
    return [name for name in CONFIDENCE_COLUMNS if name in names][:1]


def confidence_of(annotations: pa.Table) -> Doubles:
    """Returns how sure each neuron's transmitter is, from 0 to 1; NaN where that is not known."""
    names = confidence_columns(annotations)
    confidence = np.full(len(annotations), np.nan)
    if len(names) == 1:
        given = numbers_in(annotations[names[0]])
        confidence = given / (100 if (given > 1).any() else 1)
    elif names:
        codes, labels = coded(annotations["transmitter"])
        for name, transmitter in SCORE_COLUMNS.items():
            if transmitter in labels:
                has_it = codes == labels.index(transmitter)
                confidence[has_it] = numbers_in(annotations[name])[has_it]
    if "transmitter_rule" in annotations.column_names:
        codes, rules = coded(annotations["transmitter_rule"])
        confidence[np.array([*(rule == "verified" for rule in rules), False])[codes]] = 1
    return confidence


def redrawn_signs(
    sign: NDArray[np.int8], annotations: pa.Table, signs: Mapping[str, int], seed: int
) -> NDArray[np.int8]:
    """Draws each neuron's sign from its predicted transmitters.

    `signs` is by transmitter. A neuron for which nothing was predicted keeps its sign.
    """
    raw = np.random.PCG64([seed, _SIGNS_STREAM]).random_raw(len(sign))
    draws: Doubles = (raw >> np.uint64(11)) / 2.0**53
    columns = [numbers_in(annotations[name]) for name in confidence_columns(annotations)]
    if len(columns) == 1:
        confidence = confidence_of(annotations)
        return np.where((confidence > 0) & (draws >= confidence), -sign, sign)
    sums = np.cumsum(np.maximum(np.nan_to_num(columns), 0), axis=0)
    choices = np.array([signs[name] for name in SCORE_COLUMNS.values()], np.int8)
    drawn = choices[(sums[:-1] <= draws * sums[-1]).sum(axis=0)]
    codes, labels = coded(annotations["transmitter"])
    is_scored = np.array([*(label in SCORE_COLUMNS.values() for label in labels), False])[codes]
    return np.where(is_scored & (sums[-1] > 0), drawn, sign)
