"""What a live brain is doing: its glow, its rates, its most changed types, and why a cell fires."""

import collections
import math
from typing import NamedTuple

import numpy as np

from drosim.analysis.influence import steady_release
from drosim.base.arrays import Doubles, Ints, marking, sparse_rows
from drosim.base.words import counted
from drosim.connectome.annotations import coded
from drosim.inputs.cells import by_neuron
from drosim.plan.plan import Plan

BRIGHTEST_HZ = 200
_DIMMED_HZ = 3
_GLOW_S = 0.12
_RECENT_S = 0.5
_BIN_S = 0.1
_KEPT_BINS = 100
_BY_CHANCE = 4  # standard deviations, within which a type has not changed
_LISTED = 8


class Change(NamedTuple):
    type: str
    cells: int
    hz: float
    change: float


class Cause(NamedTuple):
    type: str
    hz: float  # of its cells that have synapses there
    mv: float


class Watch:
    """Its rates are running means, which forget in about half a second."""

    def __init__(self, plan: Plan) -> None:
        size = plan.network.size
        self.rest = plan.rest.rate.astype(np.float64) if plan.rest else np.zeros(size)
        self.recent = self.rest.copy()
        self.curves: dict[str, collections.deque[tuple[float, float]]] = {}
        self._followed: dict[str, Ints] = {}
        self._glow = np.zeros(size)
        # At rest every cell fires now and then, and one such spike gets only a brief, dim light.
        self._dark = self.rest + _DIMMED_HZ * bool(plan.rest)
        self._before = self.rest
        self._in_bin = collections.Counter[str]()
        self._bin_began = self._seconds = 0.0
        self._changed_at = -math.inf
        self._types, self._names = coded(plan.connectome.annotations["type"])

    def add(self, spikes: Doubles, seconds: float) -> None:
        fired = np.flatnonzero(spikes)
        for mean, tau in ((self._glow, _GLOW_S), (self.recent, _RECENT_S)):
            kept = math.exp(-seconds / tau)
            mean *= kept
            mean[fired] += (1 - kept) / seconds * spikes[fired]
        self._seconds += seconds
        for name, cells in self._followed.items():
            self._in_bin[name] += spikes[cells].mean()
        if (width := self._seconds - self._bin_began) > _BIN_S - 1e-9:
            for name, curve in self.curves.items():
                curve.append((round(self._seconds, 3), round(self._in_bin[name] / width, 2)))
            self._in_bin.clear()
            self._bin_began = self._seconds
            for mean in (self._glow, self.recent):  # subnormal numbers are slow
                mean[mean < 1e-6] = 0

    def follow(self, name: str, cells: Ints | None) -> None:
        """Starts or stops keeping the rate of some cells."""
        self._followed.pop(name, None)
        self.curves.pop(name, None)
        if cells is not None:
            self._followed[name] = cells
            self.curves[name] = collections.deque(maxlen=_KEPT_BINS)

    def note_poke(self) -> None:
        """Takes the present rates as those to compare with, unless a slider is still moving."""
        if self._seconds - self._changed_at > 2 * _RECENT_S:
            self._before = self.recent.copy()
        self._changed_at = self._seconds

    def lights(self) -> np.ndarray:
        """Returns a word for each lit cell: its index, and then a byte for its brightness."""
        lit = np.flatnonzero(self._glow > self._dark + 1)
        level = np.log(self._glow[lit] - self._dark[lit]) / math.log(BRIGHTEST_HZ)
        return np.asarray(lit << 8 | (255 * level.clip(0, 1)).astype(np.int64), "<u4")

    def changes(self, plan: Plan) -> list[Change]:
        """Returns the unstimulated types that have changed most since the latest poke."""
        is_counted = ~plan.stimulated
        sizes = self._by_type(is_counted.astype(np.float64))
        old, new = (self._by_type(own * is_counted) for own in (self._before, self.recent))
        # Such a mean of random spikes has a variance of its rate over twice its time constant.
        is_sure = np.abs(new - old) > _BY_CHANCE * np.sqrt((new + old + 1) / (2 * _RECENT_S))
        change = np.where(is_sure, new - old, 0) / np.maximum(sizes, 1)
        order = np.argsort(-np.abs(change), kind="stable")[: min(_LISTED, int(is_sure.sum()))]
        return [Change(self._names[n], int(sizes[n]), new[n] / sizes[n], change[n]) for n in order]

    def causes(self, plan: Plan, step: int, cells: Ints) -> tuple[str, list[Cause]]:
        """Returns a sentence on some cells, and the types that depolarise or inhibit them most."""
        network = plan.network
        wiring = network.wiring
        own = [(neurons, values) for neurons, values, _ in plan.schedule.draft.own_values]
        stimulus = next(plan.schedule.stimuli(step, step + 1, 1))
        tau = by_neuron(network.size, "tau_synapse", plan.experiment.parameters.tau_synapse, own)
        share = marking(network.size, cells) / len(cells)
        share[stimulus.held] = 0
        synapses = sparse_rows(wiring.weights, wiring.targets, wiring.row_start, network.size)
        mv_a_hz = synapses @ (share * network.w * tau / 1000) * wiring.sign * wiring.unit
        released = steady_release(self.recent, own) * ~stimulus.silenced
        mv = mv_a_hz * (released - steady_release(self.rest, own))
        totals = np.bincount(self._types, mv, len(self._names) + 1)
        senders, hz = (
            np.bincount(self._types, x * (mv_a_hz != 0), len(totals)) for x in (1, self.recent)
        )
        order = np.argsort(-np.abs(totals))[: min(_LISTED, int(np.sum(np.abs(totals) > 0.005)))]
        names = [*self._names, "no type"]
        causes = [Cause(names[n], hz[n] / senders[n], totals[n]) for n in order]
        driven = int(plan.stimulated[cells].sum())
        said = {
            f"At {self._seconds:.1f} s they fire at {self.recent[cells].mean():.3g} Hz.": True,
            f"Synapses give them {mv[mv > 0].sum():+.2g} mV and {mv[mv < 0].sum():+.2g} mV"
            f"{', beyond rest' if plan.rest else ''}.": causes,
            "No synapse gives them anything.": not causes,
            f"{counted(driven, 'cell')} of them get outside input.": driven,
            "A held cell takes no input.": np.isin(cells, stimulus.held).any(),
            "What was learned is left out.": network.physiology and network.physiology.is_plastic,
            "Gap junctions are left out.": plan.schedule.draft.couplings,
        }
        return " ".join(sentence for sentence, applies in said.items() if applies), causes

    def _by_type(self, by_neuron: Doubles) -> Doubles:
        return np.bincount(self._types, by_neuron, len(self._names) + 1)[:-1].astype(np.float64)
