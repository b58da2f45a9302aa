"""How a cell tunes itself by its own spikes. docs/reference/rest.md says why it is so.

There is no exponential here, since machines round those differently.
"""

import numpy as np

from drosim.base.arrays import Doubles, Mask

LEAST_NEAR_AIM = 0.9  # of the tuned cells, in a brain that has settled
# The least and the most current, in mV from the threshold. Past either, the gain falls instead.
_LEAST_MV = -19
_MOST_MV = 18
_HALVING_MV = 10  # so far past a bound, the gain is a quarter
_LEAST_GAIN = 0.02
_AFTER_A_KICK = 0.8
_AS_IF_HZ = 1.5  # the aim by which a cell without one is judged
# How far below its threshold a lone cell is held for each rate, in SDs of its noise.
_LONE_HZ = (0.05, 0.1, 0.5, 1.5, 5, 10, 25, 50, 100)
_LONE_SDS = (3.5, 3.3, 2.8, 2.4, 1.7, 1.25, 0.4, -0.75, -3.6)


class Tuning:
    """The values of every neuron.

    One whose aim is 0 gets no current. Its input is scaled down only if it goes on firing.
    """

    def __init__(
        self, aims: Doubles, threshold_mv: Doubles, noise: Doubles, is_graded: Mask
    ) -> None:
        self.aims = aims
        self.is_tuned = aims > 0
        self._is_graded = is_graded
        self._least = threshold_mv + _LEAST_MV
        self._most = threshold_mv + _MOST_MV
        # A cell without noise is tuned as one with a little.
        self._scale = np.maximum(noise, 1)
        below = np.interp(aims, _LONE_HZ, _LONE_SDS).round(2)
        self._wanted_mv = threshold_mv - below * self._scale
        self._kept_gain = np.ones(len(aims))

    def start_from(self, cells: Mask, mv: Doubles, gain: Doubles) -> None:
        self._wanted_mv[cells & self.is_tuned] = mv[cells & self.is_tuned]
        self._kept_gain[cells] = gain[cells]

    @property
    def mv(self) -> Doubles:
        return np.where(self.is_tuned, np.clip(self._wanted_mv, self._least, self._most), 0)

    @property
    def _past_bounds(self) -> Doubles:
        return np.where(self.is_tuned, np.abs(self._wanted_mv - self.mv), 0)

    @property
    def gain(self) -> Doubles:
        share = _HALVING_MV / (_HALVING_MV + self._past_bounds)
        return _lowered(self._kept_gain, share * share)

    @property
    def is_extreme(self) -> Mask:
        """Whether the current is at a bound, or the input is scaled to a tenth or less."""
        return (self._past_bounds > 0) | (self.gain <= 0.1)

    def runs_away(self, hz: Doubles) -> Mask:
        """Returns whether each fires far above its aim: at 35 Hz or more, in place of 1.5."""
        aims = np.where(self.is_tuned, self.aims, _AS_IF_HZ)
        is_far_above: Mask = hz > np.minimum(10 * aims, 2 * aims + 15) + 20
        return is_far_above & ~self._is_graded

    def is_near_aim(self, hz: Doubles, seconds: float) -> Mask:
        """Returns whether each is within a factor of two, or within chance of a low aim."""
        aims = self.aims
        is_unclear = (aims < 1) & ((hz - aims) ** 2 * seconds <= 9 * aims)
        near: Mask = ((hz >= aims / 2) & (hz <= 2 * aims)) | is_unclear | ~self.is_tuned
        return near

    def follow(self, hz: Doubles, seconds: float, step: float) -> None:
        """Moves each cell's current towards its aim, by `step` SDs of noise for a large miss."""
        wanted = self.aims * seconds
        fired = hz * seconds
        # It is near the logarithm of their ratio, and is not thrown by a count of 0.
        error = 2 * (wanted - fired) / (np.maximum(wanted, 0.5) + np.maximum(fired, wanted))
        hurry = np.where(self.runs_away(hz), 4, 1)
        # A fast cell's rate is nearly linear in its current, so its ratio moves less.
        slowness = 1 + np.minimum(self.aims, 40) / 16
        self._wanted_mv += step * self._scale * hurry * slowness * np.clip(error, -2, 1)
        self._wanted_mv = np.clip(self._wanted_mv, self._least - 60, self._most + 60)
        self.calm(self.runs_away(hz) & ~self.is_tuned)

    def calm(self, cells: Mask) -> None:
        """Scales down the input of cells that went on firing after a kick."""
        self._kept_gain[cells] = _lowered(self._kept_gain[cells], _AFTER_A_KICK)


def _lowered(gain: Doubles, factor: float | Doubles) -> Doubles:
    lowered: Doubles = np.maximum(gain * factor, np.minimum(_LEAST_GAIN, gain))
    return lowered
