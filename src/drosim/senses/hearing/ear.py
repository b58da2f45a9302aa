"""From sound to the rates of Johnston's organ. The figures are modelling choices, not a fit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from drosim.base.arrays import Doubles, Floats, Ints, Mask, to_arrow
from drosim.base.errors import InputError, Remark
from drosim.connectome.connectome import Connectome

CHANNELS = ("JO-A_L", "JO-A_R", "JO-B_L", "JO-B_R")


@dataclass(frozen=True)
class Hearing:
    """The ear's parameters.

    Levels are in dB re 5·10⁻⁸ m/s of particle velocity, and frequencies in Hz.
    """

    full_scale_db: float = 100
    resonance: float = 250
    q: float = 1.2
    a_low: float = 100
    a_high: float = 1000
    b_low: float = 20
    b_high: float = 200
    adaptation_ms: float = 30
    half_db: float = 65
    top_rate: float = 300

    def amplitude(self, db: float) -> float:
        return float(10 ** ((db - self.full_scale_db) / 20))


class Ear:
    """Both antennae, at one sample a step. `state` is all that it remembers."""

    def __init__(self, hearing: Hearing, step_rate: float) -> None:
        from scipy import signal

        antenna = signal.tf2sos(*signal.iirpeak(hearing.resonance, hearing.q, step_rate))
        self._bands = [
            np.vstack([antenna, signal.butter(2, band, "bandpass", fs=step_rate, output="sos")])
            for band in ((hearing.a_low, hearing.a_high), (hearing.b_low, hearing.b_high))
        ]
        kept = np.exp(-1000 / (step_rate * hearing.adaptation_ms))
        self._running_mean = np.array([[1 - kept, 0, 0, 1, -kept, 0]])
        self._hearing = hearing
        # By band, filter section (the last is the running mean), delay and side.
        self.state = np.zeros((2, 4, 2, 2))

    def rates(self, sound: Doubles) -> Floats:
        """Returns rates in Hz, in a column for each of CHANNELS."""
        from scipy.signal import sosfilt

        rates = np.empty((len(sound), len(CHANNELS)), np.float32)
        for band, sections in enumerate(self._bands if len(sound) else ()):
            state = self.state[band]
            # The faintest of offsets keeps silence from decaying into subnormals, which are slow.
            filtered, state[:3] = sosfilt(sections, sound + 1e-100, 0, state[:3])
            size = np.abs(filtered) + 1e-100
            mean, state[3:] = sosfilt(self._running_mean, size, 0, state[3:])
            share = size / (size + mean + self._hearing.amplitude(self._hearing.half_db))
            rates[:, 2 * band : 2 * band + 2] = self._hearing.top_rate * share
        return rates


def listen(
    sound: Iterable[Doubles], ear: Ear, skipped: int, most: int, place: str, remarks: list[Remark]
) -> Iterator[Floats]:
    """Yields up to `most` rows of rates.

    What is skipped is heard too, so the ear has adapted to it.
    """
    heard = 0
    is_silent = True
    for block in sound:
        wanted = slice(max(0, skipped - heard), skipped + most - heard)
        heard += len(block)
        is_silent &= not block[wanted].any()
        if len(rates := ear.rates(block)[wanted]):
            yield rates
        if heard > skipped + most:
            break
    if heard <= skipped:
        raise InputError(f"{place}: the sound ends before `skip`. Skip less.")
    if is_silent:
        remarks.append(f"{place}: the sound is silent, so it drives nothing.")


def auditory_cells(fly: Connectome, chosen: Ints | None) -> tuple[Ints, Ints, list[Remark]]:
    """Returns the neurons, the index in CHANNELS of each, and remarks."""
    typed = [fly.selecting.first_match([f"type:JO-{kind}*"]) for kind in "AB"]
    if chosen is None:
        has_types = all(map(len, typed))
        chosen = np.union1d(*typed) if has_types else fly.selecting.first_match(["auditory"])
    if not len(chosen):
        raise InputError(
            f"{fly.name} has no JO-A and JO-B cells and no auditory group. Name the cells that "
            "hear with `neurons`."
        )
    sides = np.array(fly.annotations["side"].take(to_arrow(chosen)).to_pylist(), object)
    is_right = _taking_turns(sides == "R", ~np.isin(sides, ["L", "R"]))
    is_b = np.isin(chosen, typed[1])
    untyped = ~np.isin(chosen, np.concatenate(typed))
    for side in (is_right, ~is_right):
        is_b = _taking_turns(is_b, untyped & side)
    starts = fly.graph.row_start
    synapses = fly.graph.synapses
    outputs = np.array([synapses[starts[n] : starts[n + 1]].sum() for n in chosen.tolist()])
    remarks: list[Remark] = [
        f"The auditory cells have {outputs[~is_right].sum():,} output synapses on the left and "
        f"{outputs[is_right].sum():,} on the right."
    ]
    if untyped.any():
        remarks.append(
            f"{int(untyped.sum()):,} auditory cells are not typed JO-A or JO-B. On each side, in "
            "order of ID, they are taken for A and B in turn."
        )
    return chosen, (2 * is_b + is_right).astype(np.int32), remarks


def _taking_turns(known: Mask, unknown: Mask) -> Mask:
    return np.where(unknown, np.cumsum(unknown) % 2 == 0, known)
