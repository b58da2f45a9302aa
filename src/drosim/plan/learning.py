"""The plastic edges of an experiment, and the dopamine cells that teach each target."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import Arrays, Floats, Ints, Longs, find_sorted, marking
from drosim.base.errors import InputError, Remark
from drosim.base.memo import Cached, Memo, content_of
from drosim.inputs.draft import Draft, LearningRule
from drosim.models.constants import rounded_exp
from drosim.models.physiology.tables import EDGE, SENDER, TARGET, TEACHER
from drosim.models.wiring import Wiring
from drosim.plan.wiring import graph_key


class _Layout(NamedTuple):
    """All that neither the edges' weights nor the rules' values change."""

    tables: Arrays
    first_factors: Floats
    places: Longs  # of its edges in the wiring
    remarks: list[Remark]


_LAYOUTS = Cached(lambda: Memo[_Layout](2))


def learning_tables(draft: Draft, wiring: Wiring) -> tuple[Arrays, Floats, Ints]:
    """Builds the tables of the plastic edges, with each edge's first factor and its synapses."""
    rules = draft.learning_rules
    ends = [(r.place, content_of(r.senders, r.targets, r.teachers, r.first_factors)) for r in rules]
    key = (graph_key(draft), draft.min_synapses, *ends) if rules else ()
    layout = draft.fly.cache[_LAYOUTS].get(key, lambda: _laid_out(draft, wiring))
    draft.remarks += layout.remarks
    senders, targets, edges = (
        layout.tables[name].copy() for name in ("senders", "targets", "edges")
    )
    sign = wiring.sign[senders["neuron"]].astype(np.int32)[edges["sender"]]
    edges["value"] = wiring.weights[layout.places] * sign * int(256 * wiring.unit)
    decays = [eligibility_decay(draft, rule) for rule in rules]
    senders["k_e"] = np.repeat(decays, [len(rule.senders) for rule in rules])
    for name in ("rate", "recovery"):
        targets[name] = np.repeat(
            [getattr(r, name) for r in rules], [len(r.targets) for r in rules]
        )
    synapses = wiring.weights if wiring.synapses is None else wiring.synapses
    filled = layout.tables | {"senders": senders, "targets": targets, "edges": edges}
    return filled, layout.first_factors, synapses[layout.places]


def _laid_out(draft: Draft, wiring: Wiring) -> _Layout:
    remarks: list[Remark] = []
    size = len(wiring.ids)
    rules = draft.learning_rules
    synapses = wiring.weights if wiring.synapses is None else wiring.synapses
    senders = [np.empty(0, SENDER)]
    targets = [np.empty(0, TARGET)]
    teachers = [np.empty(0, TEACHER)]
    parts = [np.empty(0, EDGE)]
    places = [np.empty(0, np.int64)]
    factors = [np.empty(0, np.float32)]
    for rule in rules:
        pre, found = _edges_between(wiring, rule.senders, rule.targets, draft.min_synapses)
        limits.refuse_above(
            limits.PLASTIC_EDGES, sum(map(len, parts)) + len(found), "plastic edges", rule.place
        )
        if shared := int(np.isin(found, np.concatenate(places)).sum()):
            raise InputError(
                f"{rule.place}: {shared:,} of its edges are in an earlier plasticity entry "
                "too. Narrow from or to."
            )
        edges = np.empty(len(found), EDGE)
        edges["neuron"] = wiring.targets[found]
        edges["sender"] = sum(map(len, senders)) + np.searchsorted(rule.senders, pre)
        edges["target"] = sum(map(len, targets)) + np.searchsorted(rule.targets, edges["neuron"])
        senders.append(np.empty(len(rule.senders), SENDER))
        senders[-1]["neuron"] = rule.senders
        own_targets, own_teachers = _taught(draft, wiring, synapses, rule, sum(map(len, teachers)))
        if not own_targets["share"][edges["target"] - sum(map(len, targets))].any():
            lacking = (
                "no cell of `by` has a synapse onto their targets"
                if len(found)
                else "there is none from `from` to `to`"
            )
            remarks.append(f"{rule.place}: no edge can learn, since {lacking}.")
        targets.append(own_targets)
        teachers.append(own_teachers)
        parts.append(edges)
        places.append(found)
        factors.append(_first_factors(rule, pre, edges["neuron"], remarks))
    tables: Arrays = {
        "senders": np.concatenate(senders),
        "targets": np.concatenate(targets),
        "teachers": np.concatenate(teachers),
    }
    edges = np.concatenate(parts)
    pre = tables["senders"]["neuron"][edges["sender"]]
    order = np.lexsort((edges["neuron"], pre))
    edges = tables["edges"] = edges[order]
    tables["edge_start"] = np.append(0, np.cumsum(np.bincount(pre, minlength=size))).astype(
        np.int32
    )
    tables["edges_by_target"] = np.argsort(edges["target"], kind="stable").astype(np.int32)
    counts = np.bincount(edges["target"], minlength=len(tables["targets"]))
    tables["targets"]["stop_edge"] = np.cumsum(counts)
    tables["targets"]["first_edge"] = np.cumsum(counts) - counts
    counted = np.append(tables["senders"]["neuron"], tables["teachers"]["neuron"])
    tables["is_counted"] = marking(size, counted).astype(np.int32)
    return _Layout(tables, np.concatenate(factors)[order], np.concatenate(places)[order], remarks)


def eligibility_decay(draft: Draft, rule: LearningRule) -> np.float32:
    return np.float32(rounded_exp(-(draft.delay * draft.parameters.dt) / rule.tau_eligibility))


def _edges_between(wiring: Wiring, senders: Ints, targets: Ints, least: int) -> tuple[Ints, Longs]:
    """Returns the senders and places of the edges between these cells."""
    synapses = wiring.weights if wiring.synapses is None else wiring.synapses
    edges = wiring.edges_of(senders)
    kept = marking(len(wiring.ids), targets)[wiring.targets[edges]] & (synapses[edges] >= least)
    return np.repeat(senders, wiring.degree(senders))[kept], edges[kept]


def _taught(
    draft: Draft, wiring: Wiring, synapses: Ints, rule: LearningRule, earlier_teachers: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    pre, found = _edges_between(wiring, rule.teachers, rule.targets, draft.min_synapses)
    target = np.searchsorted(rule.targets, wiring.targets[found])
    teachers = np.empty(len(found), TEACHER)
    order = np.argsort(target, kind="stable")
    teachers["neuron"] = pre[order]
    teachers["synapses"] = synapses[found[order]]
    targets = np.zeros(len(rule.targets), TARGET)
    counts, total = (np.bincount(target, each, len(targets)) for each in (None, synapses[found]))
    targets["neuron"] = rule.targets
    targets["share"] = (total > 0) / np.maximum(total, 1)
    targets["stop_teacher"] = earlier_teachers + np.cumsum(counts)
    targets["first_teacher"] = targets["stop_teacher"] - counts
    return targets, teachers


def _first_factors(rule: LearningRule, pre: Ints, post: Ints, remarks: list[Remark]) -> Floats:
    factors = np.ones(len(pre), np.float32)
    if (given := rule.first_factors) is None:
        return factors
    pairs = given[:, 0].astype(np.int64) << 32 | given[:, 1].astype(np.int64)
    order = np.argsort(pairs)
    rows, found = find_sorted(pairs[order], pre.astype(np.int64) << 32 | post)
    if not found.any():
        raise InputError(
            f"{rule.place}: none of the edges in its factors is one of its own. Check from and to."
        )
    if not found.all():
        remarks.append(
            f"{rule.place}: {(~found).sum():,} of its {len(found):,} edges are not in its "
            "factors, and start at 1."
        )
    factors[found] = given[order[rows[found]], 2]
    return np.where(factors >= 2.0**-20, np.minimum(factors, 1), 0)
