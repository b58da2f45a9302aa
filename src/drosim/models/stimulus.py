"""What is done to a network in some steps, and what it does then."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from drosim.base.arrays import NOBODY, Floats, Ints, Longs, Mask


@dataclass(frozen=True)
class Stimulus:
    """The input over some steps.

    `chance` and `current` have a column per channel, and a row per step or one row for all.
    """

    first_step: int
    steps: int
    chance: Longs  # of a kick, out of 2³²; it may be more
    current: Floats  # the model's d
    kick_step: Ints  # listed kicks, in order of step
    kick_neuron: Ints
    silenced: Mask
    held: Ints = field(default_factory=lambda: NOBODY)  # ascending; in model 2, like the next
    is_noisy: bool = False


@dataclass(frozen=True)
class Settling:
    """The input under which a network comes to rest, in the steps before a trial's first."""

    steps: int  # whole delays
    current: Floats  # the model's d, by neuron
    is_noisy: bool


class Released(NamedTuple):
    """What graded cells sent, in order of step and then neuron. A silenced one sends nothing."""

    step: Ints
    neuron: Ints
    amount: Ints  # in 256ths of a spike, and above 0

    @classmethod
    def joined(cls, parts: Iterable["Released"]) -> "Released":
        return cls(*map(np.concatenate, zip(NONE_RELEASED, *parts, strict=True)))


NONE_RELEASED = Released(NOBODY, NOBODY, NOBODY)
WHOLE_SPIKE = 256


@dataclass(frozen=True)
class Activity:
    """What happened during one stimulus. Spikes are in order of step, then neuron."""

    step: Ints
    neuron: Ints
    trace: Floats  # u after each step, a column for each traced neuron
    released: Released = NONE_RELEASED
