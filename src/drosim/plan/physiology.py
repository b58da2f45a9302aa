"""Model 2's tables for an experiment, and what that model refuses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from drosim.base import limits
from drosim.base.arrays import NOBODY, Ints, marking
from drosim.base.errors import InputError, Note, Remark
from drosim.base.memo import Cached, Memo, content_of
from drosim.inputs.draft import Draft, KickList, Source
from drosim.models.constants import ConstantsRecord
from drosim.models.parameters import Parameters
from drosim.models.physiology.tables import KIND, Physiology
from drosim.models.physiology.values import CellValues
from drosim.models.wiring import Wiring
from drosim.plan.gaps import gap_tables, spikelet_receivers
from drosim.plan.learning import eligibility_decay, learning_tables

_FROM_EXP = ("a", "b", "c", "k_h", "k_z", "sigma")


_MADE = Cached(lambda: Memo[tuple[Physiology, list[Remark], list[CellValues]]](4))
_KINDS = Cached(lambda: Memo[tuple[list[CellValues], Ints]](4))


def make_physiology(draft: Draft, wiring: Wiring, stored: ConstantsRecord | None) -> Physiology:
    """Runs that differ only in their input share one."""
    own = tuple((content_of(cells), *values.items(), at) for cells, values, at in draft.own_values)
    parts = (*draft.couplings, *draft.learning_rules)
    others = (
        tuple(content_of(v) if isinstance(v, np.ndarray) else v for v in vars(part).values())
        for part in parts
    )

    def make() -> tuple[Physiology, list[Remark], list[CellValues]]:
        alone = draft.with_own_drives()
        values, kind = draft.fly.cache[_KINDS].get(
            (draft.parameters, own), lambda: _kinds_of_cell(draft)
        )
        return _physiology(alone, wiring, stored, values, kind), alone.remarks, values

    key = wiring.identity, draft.parameters, own, repr(stored), *others
    physiology, remarks, values = draft.fly.cache[_MADE].get(key, make)
    _check_roles(draft, physiology.tables["graded"])
    draft.remarks += [*remarks, *_remarks(draft, values, physiology.tables["kind"])]
    return physiology


def _physiology(
    draft: Draft,
    wiring: Wiring,
    stored: ConstantsRecord | None,
    values: list[CellValues],
    kind: Ints,
) -> Physiology:
    constants = [own.constants(draft.parameters) for own in values]
    kinds = np.array([k for k, _ in constants], KIND)
    decay = np.array([a for _, a in constants])
    for place, record in enumerate(stored.get("cells", ()) if stored else ()):
        decay[place] = record["A"]
        for name in _FROM_EXP:
            kinds[name].view(np.uint32)[place] = int(str(record[name]), 16)
    learning, factors, synapses = learning_tables(draft, wiring)
    gaps = gap_tables(draft, 1 - decay, kind)
    is_restless = ((kinds["sigma"] != 0) | (kinds["theta"] < 0) | (kinds["u_release"] < 0)).take(
        kind
    )
    is_restless[gaps["coupled"]] = is_restless[learning["edges"]["neuron"]] = True
    sets = {"graded": np.isinf(kinds["theta"]).take(kind), "restless": is_restless}
    members = {name: np.flatnonzero(marks).astype(np.int32) for name, marks in sets.items()}
    tables = {"kinds": kinds, "kind": kind, **members, **gaps, **learning}
    _check_sums(draft, wiring)
    longest = max(max(own.tau_membrane, own.tau_synapse) for own in values)
    return Physiology(tables, decay, longest, factors, synapses)


def record_constants(draft: Draft, physiology: Physiology) -> dict[str, object]:
    """Returns the constants that depend on `exp`, to the bit."""
    cells = [
        {**{name: f"{kind[name].view(np.uint32):08x}" for name in _FROM_EXP}, "A": float(decay)}
        for kind, decay in zip(physiology.tables["kinds"], physiology.membrane_decay, strict=True)
    ]
    decays = (eligibility_decay(draft, rule).view(np.uint32) for rule in draft.learning_rules)
    return {"cells": cells, "k_e": [f"{bits:08x}" for bits in decays]}


def undrivable(draft: Draft, physiology: Physiology) -> Ints:
    receivers = map(spikelet_receivers, draft.couplings)
    return np.unique(np.concatenate([physiology.tables["graded"], *receivers]))


def _kinds_of_cell(draft: Draft) -> tuple[list[CellValues], Ints]:
    """Returns the distinct values, with the commonest first, and each neuron's place among them."""
    usual = CellValues.usual(draft.parameters)
    places = {usual: 0}
    kind = np.zeros(draft.fly.n_neurons, np.int32)
    values = [usual]
    origins = [f"{draft.place}, model"]
    for neurons, given, origin in draft.own_values:
        before = np.flatnonzero(np.bincount(kind[neurons]))
        which = np.searchsorted(before, kind[neurons])
        after = [replace(values[old], **given) for old in before]
        for own in after:
            if places.setdefault(own, len(values)) == len(values):
                values.append(own)
                origins.append(origin)
        kind[neurons] = np.array([places[own] for own in after])[which]
    counts = np.bincount(kind, minlength=len(values))
    order = np.argsort(-counts, kind="stable")
    used = order[: max(1, np.count_nonzero(counts))]
    for place in used:
        _check_values(values[place], origins[place], draft.parameters)
    return [values[place] for place in used], np.argsort(order).astype(np.int32)[kind]


def _check_values(own: CellValues, place: str, shared: Parameters) -> None:
    taus = (own.tau_membrane, own.tau_synapse)
    longest = limits.TIME_CONSTANT_STEPS * shared.dt
    if max(taus) > longest:
        raise InputError(
            f"{place}: in model 2 a time constant is at most {longest:g} ms, a million steps."
        )
    if 0 < max(taus) - min(taus) < 1e-6 * max(taus):
        raise InputError(
            f"{place}: tau_membrane = {taus[0]!r} and tau_synapse = {taus[1]!r} are so close that "
            "their difference is rounding. Make them equal, or further apart."
        )
    if own.graded and own.max_release > shared.top_rate:
        raise InputError(
            f"{place}: max_release = {own.max_release:g} must be at most {shared.top_rate:g} "
            "Hz, a spike in each step."
        )


def _check_roles(draft: Draft, graded: Ints) -> None:
    ids = draft.fly.graph.ids
    inputs: list[Source | KickList] = [*draft.drives, *draft.kick_lists]
    driven = np.concatenate([NOBODY, *(source.neurons for source in inputs)])
    is_graded = marking(len(ids), graded)
    if len(wrong := np.sort(driven[is_graded[driven]])):
        neuron = wrong[0]
        raise InputError(
            f"{draft.place}: neuron {ids[neuron]} is graded, so it has no spikes to drive. "
            "Give it a [[current]] instead, or make it spike with graded = 0 under [[cells]]."
        )
    never_refractory = np.concatenate([NOBODY, *draft.never_refractory])
    for gap in draft.couplings:
        if len(wrong := np.intersect1d(spikelet_receivers(gap), never_refractory)):
            neuron = wrong[0]
            raise InputError(
                f"{gap.place}: a spikelet would reach neuron {ids[neuron]}, which is driven. It "
                "has no refractory period, so spikes could echo for ever.\nSet both_ways = false "
                "with the driven cells in `from`, spikelet = 0, or the drive's keep_refractory = "
                "true."
            )
    for rule in draft.learning_rules:
        counted = np.append(rule.senders, rule.teachers)
        if len(wrong := np.sort(counted[is_graded[counted]])):
            neuron = wrong[0]
            raise InputError(
                f"{rule.place}: neuron {ids[neuron]} is graded, and learning counts spikes. "
                "Leave it out of `from` and `by`."
            )


def _check_sums(draft: Draft, wiring: Wiring) -> None:
    most = 2**63 // (int(256 * wiring.unit) * (256 * draft.delay + 1))
    if wiring.total_weight >= most:
        loads = np.zeros(len(wiring.ids), np.int64)
        np.add.at(loads, wiring.targets, np.abs(wiring.weights))
        if loads.max() > most:
            raise InputError(
                f"{draft.place}: neuron {wiring.ids[loads.argmax()]} has too much input for "
                "an exact sum. Shorten the delay, or lower the pathways' factors."
            )


def _remarks(draft: Draft, values: list[CellValues], kind: Ints) -> Iterator[Remark]:
    if any(own.graded for own in values):
        ignored = (
            " They ignore adaptation and depression."
            if any(own.graded and (own.adaptation or own.depression) for own in values)
            else ""
        )
        remark = (
            "Graded cells have no spikes, so their rate is their release, in the Hz of a cell that "
            f"would release as much. It saturates, and their voltage does not.{ignored}"
        )
        yield remark if ignored else Note(remark)
    if draft.couplings and not any(gap.spikelet for gap in draft.couplings):
        yield Note("No gap has a spikelet, so only slow voltages cross, and no action potential.")
    coupled = np.concatenate(
        [NOBODY, *(c for gap in draft.couplings for c in (gap.senders, gap.receivers))]
    )
    if len(coupled) and any(
        not s.holds and np.isin(s.neurons, coupled).any() for s in draft.silences
    ):
        yield 'Silencing a cell\'s output cuts none of its gaps. method = "hold" keeps it at rest.'
    adapts = np.array([own.adaptation > 0 for own in values])
    if any(adapts[kind[source.neurons]].any() for source in draft.drives):
        yield Note("Some driven cells adapt, so they may miss kicks and fire below their rate.")
