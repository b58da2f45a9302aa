"""The mean depolarisation that each neuron gave each other in a stretch of a run."""

import collections
import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from drosim.backends.choice import choose
from drosim.backends.protocol import Lane
from drosim.base.arrays import NOBODY, Doubles, Ints, marking, runs_of, sparse_rows
from drosim.base.progress import progress_bar
from drosim.engine.closed_loop import ClosedLoop, lanes_to
from drosim.engine.runs import prepare
from drosim.inputs.cells import by_neuron
from drosim.inputs.draft import Silence
from drosim.kernels.native import ieee_floats
from drosim.models.physiology.values import CellValues
from drosim.models.stimulus import WHOLE_SPIKE
from drosim.plan.plan import Plan
from drosim.results.run_data import RunData


class Influence:
    """What each neuron has given the others.

    `mv` has a row for each of the `senders`, which released something, and a column for all. In a
    brain at rest, it is the change from what they give there.
    """

    def __init__(self, run: RunData, plan: Plan, stretch: tuple[int, int], trials: range) -> None:
        network = plan.network
        draft = plan.schedule.draft
        holds = [silence for silence in draft.silences if silence.holds]
        parts = list(itertools.pairwise(_cuts(holds, stretch)))
        sent = [
            _released_again(plan, part, trials)
            if needs_repeating(run, plan)
            else (_unsilenced_spikes(run, plan, part, trials), None)
            for part in parts
        ]
        per_ms = 1 / (len(trials) * (stretch[1] - stretch[0]) * run.dt)
        self.hz: Doubles = 1000 * per_ms * np.sum([released for released, _ in sent], axis=0)
        own = [(neurons, values) for neurons, values, _ in draft.own_values]
        at_rest = _released_at_rest(run, own)
        self.senders: Ints = np.flatnonzero(self.hz + at_rest).astype(np.int32)
        tau = by_neuron(network.size, "tau_synapse", plan.experiment.parameters.tau_synapse, own)
        self.held_share = np.zeros(network.size)  # of the stretch, by neuron
        self.mv: Any = 0
        for (first, stop), (released, learned) in zip(parts, sent, strict=True):
            now = [hold.neurons for hold in holds if hold.first <= first < hold.stop]
            is_held = marking(network.size, np.concatenate([NOBODY, *now]))
            self.held_share += is_held * (stop - first) / (stretch[1] - stretch[0])
            mv_each = network.w * tau * per_ms * ~is_held  # of one synapse and spike, by target
            more = released - at_rest * len(trials) * (stop - first) * run.dt / 1000
            self.mv = self.mv + self._weighed(plan, more, learned, mv_each)

    def _weighed(
        self, plan: Plan, released: Doubles, learned: Doubles | None, mv_each: Doubles
    ) -> Any:
        wiring = plan.network.wiring
        weights = sparse_rows(wiring.weights, wiring.targets, wiring.row_start, len(released))
        mv = weights[self.senders].astype(np.float64)
        mv.data *= np.repeat(
            (released * wiring.sign * wiring.unit)[self.senders], np.diff(mv.indptr)
        )
        if learned is not None and learned.any():
            mv = mv + self._of_plastic_edges(plan, learned)
        mv.data *= mv_each[mv.indices]
        return mv

    def onto(self, cells: Ints) -> Doubles:
        """Returns what each neuron gave these, as a mean over them."""
        mv = np.zeros(len(self.hz))
        mv[self.senders] = self.mv @ marking(len(mv), cells) / len(cells)
        return mv

    def _of_plastic_edges(self, plan: Plan, learned: Doubles) -> Any:
        from scipy.sparse import csr_array

        assert plan.network.physiology
        pre, post = (ends[learned != 0] for ends in plan.network.physiology.edge_ends)
        places = np.searchsorted(self.senders, pre), post
        return csr_array((learned[learned != 0], places), (len(self.senders), len(self.hz)))


def plan_of(run: RunData) -> Plan:
    """Returns the plan that repeats a run, with what its body sensed."""
    plan = prepare(run.request, run.connectome(), run.record["constants"])
    return replace(plan, replay=run.arrays.sensed())


def _released_at_rest(run: RunData, own: list[tuple[Ints, Mapping[str, float]]]) -> Doubles:
    """Returns each neuron's release in spikes a second, or zeros unless the brain is at rest."""
    is_at_rest = run.responses.is_at_rest
    return steady_release(run.responses.before.hz, own) if is_at_rest else np.zeros(len(run.ids))


def steady_release(hz: Doubles, own: list[tuple[Ints, Mapping[str, float]]]) -> Doubles:
    """Returns what cells that keep firing so fast release, in spikes a second, once depressed."""
    recovery = by_neuron(len(hz), "tau_recovery", CellValues.tau_recovery, own) / 1000
    return hz / (1 + by_neuron(len(hz), "depression", 0, own) * hz * recovery)


def needs_repeating(run: RunData, plan: Plan) -> bool:
    """Returns whether the result does not tell what was released."""
    if not (cells := plan.network.physiology):
        return False
    return bool(cells.is_plastic or run.lacks_release or cells.tables["kinds"]["use"].any())


def _cuts(silences: list[Silence], stretch: tuple[int, int]) -> list[int]:
    times = [*stretch, *(step for silence in silences for step in (silence.first, silence.stop))]
    cuts: list[int] = np.unique(np.clip(times, *stretch)).tolist()
    return cuts


def _unsilenced_spikes(
    run: RunData, plan: Plan, stretch: tuple[int, int], trials: range
) -> Doubles:
    silences = plan.schedule.draft.silences
    cuts = np.array(_cuts(silences, stretch))
    spikes = np.zeros(len(run.ids))
    everyone = np.arange(len(run.ids))
    for part in range(len(cuts) - 1):
        counts = run.activity.binned_counts(trials, cuts[part : part + 2], everyone, len(everyone))[
            0
        ]
        for silence in silences:
            counts[silence.neurons] *= not silence.first <= cuts[part] < silence.stop
        spikes += counts
    return spikes


@ieee_floats()
def _released_again(plan: Plan, stretch: tuple[int, int], trials: range) -> tuple[Doubles, Doubles]:
    """Repeats the trials, and returns what each neuron released, in spikes, and the synapses ×
    spikes that learning has added to each plastic edge.
    """
    network = plan.network
    (first, stop) = stretch
    assert network.physiology
    tables = network.physiology.tables
    delay = network.delay
    released = np.zeros(network.size)
    learned = np.zeros(len(tables["edges"]))
    batch = choose("auto", None, plan, 1).create_batch(1)
    # A release stays in flight for one delay, and arrives under the factors at its window's end.
    ends = range((first // delay + 1) * delay, stop + delay, delay)
    with progress_bar("Repeating", len(trials) * len(ends), " windows") as advance:
        for trial in trials:
            batch.start([Lane(network, trial)])
            loop = ClosedLoop(plan, trial) if plan.experiment.has_body else None
            for end in ends:
                collections.deque(lanes_to(batch, [plan], [loop], end), maxlen=0)
                step, neuron, amount = batch.in_flight(0)
                spikes = amount / WHOLE_SPIKE * ((first <= step) & (step < stop))
                np.add.at(released, neuron, spikes)
                starts = tables["edge_start"][neuron]
                stops = tables["edge_start"][neuron + 1]
                if len(places := runs_of(starts, stops)):
                    value = tables["edges"]["value"][places].astype(np.float64)
                    change = np.rint(value * batch.factors(0)[places]) - value
                    np.add.at(learned, places, change / WHOLE_SPIKE * spikes.repeat(stops - starts))
                advance(1)
    return released, learned
