"""[[pathway]]: scales the edges from some cells to others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Arrays, Ints, runs_of
from drosim.base.memo import Cached, Memo, content_of
from drosim.connectome.connectome import Connectome, kept_for
from drosim.inputs.draft import Draft, Scaling
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context, Recorder, Section, describe_cells

_MOST_EVENING = 10
# Stored digests depend on these steps, so they never change.
_DECADE = (
    100, 112, 125, 140, 160, 180, 200, 224, 250, 280, 315, 355, 400, 450, 500, 560, 630, 710,
    800, 900,
)  # fmt: skip
_STEPS = np.outer([10**power for power in range(9)], _DECADE).ravel() / 100
_ALIKE = Cached(lambda: Memo[list[tuple[float, Ints]]](64))


@dataclass(frozen=True)
class Pathway(Section):
    name = "pathway"
    keys = ("from", "to", "factor", "total", "total_of_all_edges")

    senders: Cells
    targets: Cells
    factor: float
    total: float | None = None  # synapses from the senders, that each target is to have
    counts_all_edges: bool = False  # also those that min_synapses cuts, as old records did

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Pathway":
        ends = entry.cells("from"), entry.cells("to")
        if "total" not in entry:
            return cls(entry.place, *ends, entry.number("factor"))
        factor = entry.number("factor", 1)
        total = entry.amount("total", None)
        return cls(entry.place, *ends, factor, total, entry.flag("total_of_all_edges"))

    def record(self, recorder: Recorder) -> Keys:
        ends = {**recorder.cells("from", self.senders), **recorder.cells("to", self.targets)}
        return {
            "factor": self.factor,
            **({} if self.total is None else {"total": self.total}),
            **({"total_of_all_edges": True} if self.counts_all_edges else {}),
            **ends,
        }

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        senders = describe_cells(recorded, "from")
        targets = describe_cells(recorded, "to")
        evened = f" to {recorded['total']:g} synapses a target, and" if "total" in recorded else ""
        yield (
            f"scaled the connections from {senders} to {targets}{evened} by {recorded['factor']:g}"
        )

    def add_to(self, draft: Draft) -> None:
        senders = self.senders.indices
        targets = self.targets.indices
        if self.total is None:
            draft.scalings.append(Scaling(senders, targets, self.factor))
            return
        least = 1 if self.counts_all_edges else draft.min_synapses
        steps = draft.fly.cache[_ALIKE].get(
            (content_of(senders, targets), least),
            lambda: _by_input(draft.fly, senders, targets, least),
        )
        for synapses, alike in steps:
            evening = min(max(self.total / synapses, 1 / _MOST_EVENING), _MOST_EVENING)
            draft.scalings.append(Scaling(senders, alike, self.factor * evening))


def _by_input(
    fly: Connectome, senders: Ints, targets: Ints, least: int
) -> list[tuple[float, Ints]]:
    """Returns the targets in steps of their synapses from the senders, so that many share a factor.

    An edge of fewer than `least` synapses does not count.
    """
    graph = fly.graph

    def counted() -> Arrays:
        edges = runs_of(graph.row_start[senders], graph.row_start[senders + 1])
        edges = edges[graph.synapses[edges] >= least]
        totals = np.bincount(graph.targets[edges], graph.synapses[edges], len(graph.ids))
        return {"synapses": totals[targets]}

    synapses = kept_for(fly, "input", (content_of(senders, targets), least), counted)["synapses"]
    step = np.searchsorted(np.sqrt(_STEPS[1:] * _STEPS[:-1]), synapses)
    return [
        (float(_STEPS[n]), targets[(step == n) & (synapses > 0)])
        for n in np.flatnonzero(np.bincount(step[synapses > 0]))
    ]
