"""The links of an experiment's electrical synapses."""

import numpy as np

from drosim.base import limits
from drosim.base.arrays import NOBODY, Arrays, Doubles, Ints, Longs, marking
from drosim.base.errors import InputError
from drosim.base.words import counted
from drosim.inputs.draft import Coupling, Draft
from drosim.models.physiology.tables import LINK

_MOST_COUPLING = 0.5  # of a receiver's voltage difference, in one step


def gap_tables(draft: Draft, leak: Doubles, kind: Ints) -> Arrays:
    """Builds the tables of the gap junctions. `leak` is each kind's 1 − A."""
    total = 0
    for gap in draft.couplings:
        total += len(gap.senders) * len(gap.receivers) * (1 + gap.both_ways)
        limits.refuse_above(limits.GAP_LINKS, total, "electrical links", gap.place)
    parts = [_pairs(gap) for gap in draft.couplings]
    pairs = np.concatenate([np.empty(0, np.int64), *parts])
    order = np.argsort(pairs, kind="stable")
    entry = np.repeat(np.arange(len(parts)), list(map(len, parts)))[order]
    repeats = np.flatnonzero(np.diff(pairs[order]) == 0)
    for at in repeats[:1]:
        first, second = (draft.couplings[number].place for number in entry[at : at + 2])
        draft.remarks.append(
            f"{first} and {second} both make {counted(len(repeats), 'link')}, whose couplings add "
            "up. An entry makes both directions unless it has both_ways = false."
        )
    receiver = pairs[order] >> 32
    sender = pairs[order] & 0xFFFFFFFF
    # np.union1d would import numpy.ma, which is a hundredth of a short run.
    coupled = np.flatnonzero(marking(len(kind), np.append(sender, receiver))).astype(np.int32)
    links = np.empty(len(pairs), LINK)
    links["sender"] = np.searchsorted(coupled, sender)
    links["y"] = leak[kind[receiver]] * np.array([gap.coupling for gap in draft.couplings])[entry]
    links["spikelet"] = np.array([gap.spikelet for gap in draft.couplings])[entry]
    sums = np.bincount(receiver, links["y"])
    if len(wrong := np.flatnonzero(sums > _MOST_COUPLING)):
        neuron = wrong[0]
        own = leak[kind[neuron]]
        raise InputError(
            f"{draft.couplings[entry[receiver == neuron].max()].place}: the couplings into neuron "
            f"{draft.fly.graph.ids[neuron]} add up to {sums[neuron] / own:.4g}, and above "
            f"{_MOST_COUPLING / own:.4g} the step is unstable. Lower coupling, or dt."
        )
    return {
        "coupled": coupled,
        "is_coupled": marking(len(kind), coupled).astype(np.int32),
        "link_start": np.append(np.searchsorted(receiver, coupled), len(links)).astype(np.int32),
        "links": links,
    }


def spikelet_receivers(gap: Coupling) -> Ints:
    return np.unique(_pairs(gap) >> 32).astype(np.int32) if gap.spikelet else NOBODY


def _pairs(gap: Coupling) -> Longs:
    """Returns each link once, with its receiver in the high word."""
    senders, receivers = (
        side.ravel().astype(np.int64) for side in np.meshgrid(gap.senders, gap.receivers)
    )
    senders, receivers = senders[senders != receivers], receivers[senders != receivers]
    both = [receivers << 32 | senders, senders << 32 | receivers]
    return np.unique(np.concatenate(both[: 1 + gap.both_ways]))
