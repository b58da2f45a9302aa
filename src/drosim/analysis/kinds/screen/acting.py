"""A screen's hits, and what the lab's lines for them would do."""

import numpy as np
import pyarrow as pa

from drosim.analysis.columns import column_of, labelled
from drosim.analysis.kinds.screen.arms import Arm
from drosim.analysis.lines import covering
from drosim.base.arrays import Longs
from drosim.connectome.groups import Groups
from drosim.results.analysis_data import SIGNIFICANT

_MOST_HITS = 50
_LINES_OF_A_HIT = 5
_COLUMNS = {
    "readout": "readout",
    "effect": "effect",
    "ci_low": "low",
    "ci_high": "high",
    "stormed": "stormed",
}


def hits_among(candidates: Groups, ranked: pa.Table) -> Groups:
    """Returns the candidates with the largest effects. One without a test counts if it is not 0."""
    q, effect = (ranked[name].to_numpy(zero_copy_only=False) for name in ("q", "effect"))
    is_hit = ranked["tested"].to_numpy() & ~(q >= SIGNIFICANT) & (np.nan_to_num(effect) != 0)
    rows = np.flatnonzero(is_hit)
    # Each read-out has a ranking of its own, and they take turns.
    readouts = ranked["readout"].take(rows).combine_chunks().dictionary_encode().indices.to_numpy()
    rows = rows[
        np.argsort(np.arange(len(rows)) - np.searchsorted(readouts, readouts), kind="stable")
    ]
    places = {name: place for place, name in enumerate(candidates.names)}
    names = dict.fromkeys(ranked["candidate"].take(rows).to_pylist())
    chosen = [places[name] for name in names if name in places][:_MOST_HITS]
    return candidates.take(np.array(chosen, np.int64))


class LinesOfHits:
    """The closest lines of each hit. `groups` has each of those once."""

    def __init__(self, lines: Groups, hits: Groups, neurons: int) -> None:
        self._pairs = [
            (name, cover)
            for name, cells in zip(hits.names, hits, strict=True)
            for cover in covering(lines, cells, neurons)[:_LINES_OF_A_HIT]
        ]
        self._used: Longs = np.unique(np.array([c.line for _, c in self._pairs], np.int64))
        self.groups = lines.take(self._used)

    def table(self, arms: list[Arm]) -> pa.Table:
        """Returns a row for each hit and line, and within that for each arm and read-out."""
        parts = []
        for arm in arms:
            columns = arm.effects()
            parts.append(pa.table({new: column_of(columns[old]) for old, new in _COLUMNS.items()}))
        effects = labelled(parts, [arm.labels for arm in arms], 0)
        count = len(self.groups)
        places = np.searchsorted(self._used, [cover.line for _, cover in self._pairs]).tolist()
        own = [effects.take(np.arange(place, len(effects), count)) for place in places]
        labels = [
            {
                "candidate": name,
                "line": self.groups.names[place],
                "covers": cover.share,
                "other_cells": cover.others,
            }
            for (name, cover), place in zip(self._pairs, places, strict=True)
        ]
        return labelled(own, labels, 0)
