"""Cuts a draft down to the part of the brain that `only` names.

The other cells keep their places, and get no input of any kind. The wiring stays whole, so all that
is derived from it, such as a pathway's totals, is as it is in the whole brain.
"""

from dataclasses import replace

import numpy as np

from drosim.base.arrays import Ints
from drosim.inputs.draft import Draft, Source


def cut_to_part(draft: Draft) -> None:
    inside = draft.inside
    assert inside is not None

    def kept(neurons: Ints) -> Ints:
        return neurons[inside[neurons]]

    draft.isolated.append(np.flatnonzero(~inside).astype(np.int32))
    draft.drives = sources_inside(draft, draft.drives)
    draft.currents = sources_inside(draft, draft.currents)
    kicks = (replace(each, neurons=kept(each.neurons)) for each in draft.kick_lists)
    draft.kick_lists = [each for each in kicks if len(each.neurons)]
    own = ((kept(neurons), values, place) for neurons, values, place in draft.own_values)
    draft.own_values = [each for each in own if len(each[0])]
    gaps = (
        replace(gap, senders=kept(gap.senders), receivers=kept(gap.receivers))
        for gap in draft.couplings
    )
    draft.couplings = [gap for gap in gaps if len(gap.senders) and len(gap.receivers)]
    if rest := draft.rest:
        mv, rate = (np.where(inside, values, np.float32(0)) for values in (rest.mv, rest.rate))
        draft.rest = replace(rest, neurons=kept(rest.neurons), mv=mv, rate=rate)


def sources_inside(draft: Draft, sources: list[Source]) -> list[Source]:
    """Returns drives or currents without the cells that are not simulated."""
    if draft.inside is None:
        return sources
    marks = [draft.inside[source.neurons] for source in sources]
    return [
        replace(source, neurons=source.neurons[is_kept], column=source.column[is_kept])
        for source, is_kept in zip(sources, marks, strict=True)
        if is_kept.any()
    ]
