"""From an odour to the rate of each receptor neuron."""

from collections.abc import Mapping

import numpy as np

from drosim.base.arrays import Doubles, Floats, Ints, to_arrow
from drosim.base.errors import InputError, Note, Remark, shown, spelt_alike
from drosim.base.ids import is_list
from drosim.connectome.connectome import Connectome
from drosim.connectome.naming.papers import EARLIER_GLOMERULI, glomeruli_of
from drosim.inputs.fields import Fields
from drosim.senses.smell.door import Glomeruli, door_responses
from drosim.senses.smell.hallem import hallem_rates

RECEPTOR_NEURONS = "type:ORN_*"
_SIDES = {"both": None, "l": "L", "left": "L", "r": "R", "right": "R"}


class Nose:
    """A channel is a glomerulus on one side."""

    def __init__(self, fly: Connectome, chosen: Ints | None, place: str) -> None:
        neurons = fly.selecting.first_match([RECEPTOR_NEURONS])
        self.neurons: Ints = neurons if chosen is None else np.intersect1d(neurons, chosen)
        if not len(self.neurons):
            raise InputError(
                f"{place}: it has no receptor neurons, whose types are like ORN_DM1, in "
                f"{fly.name}. Drive `olfactory` instead."
            )
        rows = fly.annotations.select(["type", "side"]).take(to_arrow(self.neurons)).to_pylist()
        labels = np.array([(row["type"].removeprefix("ORN_"), row["side"] or "") for row in rows])
        self._channels, channel = np.unique(labels, axis=0, return_inverse=True)
        self.channel: Ints = channel.ravel().astype(np.int32)

    def rates(
        self,
        fields: Fields,
        own: dict[str, Glomeruli] | None,
        top_rate: float,
        remarks: list[Remark],
    ) -> Floats:
        """Returns rates in Hz by channel.

        The responses to a mixture's parts add up, to at most `top_rate`.
        """
        if own is not None and "concentration" in fields:
            raise fields.fault("concentration", "applies to a named odour, not to your own table.")
        strength = strengths(fields)
        glomeruli = self._channels[:, 0]
        folded = [name.lower() for name in glomeruli.tolist()]
        total = np.zeros(len(glomeruli))
        for name, share in _mixture(fields, own).items():
            if own is not None:
                found = _own_odour(own, name, fields)
            elif "concentration" in fields:
                found = {g: hz / (top_rate or 1) for g, hz in hallem_rates(name, fields).items()}
            else:
                found = door_responses(name, fields.place)
            found = _by_present_names(found, folded)
            responses = {glomerulus.casefold(): value for glomerulus, value in found.items()}
            if own is not None and (unknown := [g for g in found if g.casefold() not in folded]):
                message = (
                    f"{fields.place}: no receptor neuron is of the glomerulus "
                    f"{', '.join(map(shown, unknown[:20]))}."
                    f"{spelt_alike(unknown[0], glomeruli, 'glomeruli')}"
                )
                if len(unknown) == len(found):
                    raise InputError(message)
                remarks.append(message)
            total += share * np.array([responses.get(glomerulus, 0) for glomerulus in folded])
            if unmeasured := sorted(
                {g for g in glomeruli.tolist() if g.casefold() not in responses}
            ):
                remarks.append(
                    Note(
                        f"{name} was never measured for {len(unmeasured)} of the "
                        f"{len(set(folded))} glomeruli, which stay silent: "
                        f"{', '.join(unmeasured)}."
                    )
                )
        total *= self.by_channel(strength)
        return (top_rate * np.minimum(total, 1)).astype(np.float32)

    def by_channel(self, strength: Mapping[str, float]) -> Doubles:
        """Returns the strength for each channel.

        A cell without a side has the mean of the two, if both are given.
        """
        between = (strength["L"] + strength["R"]) / 2 if len(strength) == 2 else 0
        return np.array(
            [
                strength.get(side, 0 if side in ("L", "R") else between)
                for side in self._channels[:, 1]
            ]
        )


def strengths(fields: Fields) -> dict[str, float]:
    """Returns the odour's strength at each antenna that it reaches."""
    if (side := str(fields.get("side", "both")).casefold()) not in _SIDES:
        raise fields.fault("side", "is not L, R or both.")
    if is_list(given := fields.get("strength", 1)):
        if len(given := list(given)) != 2:
            raise fields.fault("strength", "is not one number, or two: the left and the right.")
        given = dict(zip("LR", given, strict=True))
    if not isinstance(given, Mapping):
        return dict.fromkeys(_SIDES[side] or "LR", fields.amount("strength", 1))
    named = {_SIDES.get(str(name).casefold()) or name: value for name, value in given.items()}
    each = Fields(named, f"{fields.place}, strength", ("L", "R"))
    return {antenna: each.amount(antenna, 0) for antenna in _SIDES[side] or "LR"}


def _by_present_names(found: Glomeruli, present: list[str]) -> Glomeruli:
    earlier = {name.casefold(): now for name, now in EARLIER_GLOMERULI.items()}
    renamed = {
        now: value
        for name, value in found.items()
        if name.casefold() not in present
        for now in earlier.get(name.casefold()) or glomeruli_of(name) or [name]
    }
    return renamed | {name: value for name, value in found.items() if name.casefold() in present}


def _mixture(fields: Fields, own: dict[str, Glomeruli] | None) -> dict[str, float]:
    given = fields.get("name", next(iter(own)) if own and len(own) == 1 else None)
    if not isinstance(given, Mapping):
        parts = list(given) if is_list(given) else [given]
        given = (
            {part: parts.count(part) for part in parts}
            if all(isinstance(part, str) for part in parts)
            else {}
        )
    if not given or not all(isinstance(name, str) for name in given):
        raise fields.fault("name", "is not an odour, a list of odours, or their shares by name.")
    shares = Fields(given, f"{fields.place}, name", given)
    return {name: shares.amount(name, None) for name in given}


def _own_odour(own: dict[str, Glomeruli], name: str, fields: Fields) -> Glomeruli:
    for column, responses in own.items():
        if column.casefold() == name.casefold():
            return responses
    raise InputError(
        f"{fields.place}: its table has no column {shown(name)}. It has "
        f"{', '.join(list(own)[:30])}."
    )
