"""A storm in a brain at rest: activity that does not return to rest when the input has ended."""

import numpy as np

from drosim.base.arrays import NOBODY, Doubles, Ints, Longs, Mask
from drosim.plan.plan import Plan
from drosim.results.storms import Background, SustainWatch

_MARGIN = 1.25  # of all spikes at rest, which vary together
_CHANCE_SDS = 5


def sustain_watch(
    plan: Plan, input_ends: int, trial_ends: int, background: Background | None
) -> SustainWatch:
    watch = ReturnWatch if plan.rest else SustainWatch
    return watch(plan, input_ends, trial_ends, background)


def far_above(counts: Longs, expected: Doubles) -> Mask:
    """Returns the cells that fired far more than at rest: in 100 ms, at 50 Hz in place of 1.5."""
    are_above: Mask = counts > expected + 4 * np.sqrt(expected) + 3
    return are_above


class ReturnWatch(SustainWatch):
    """Looks at one window after another, from the end of the input.

    The brain is back at rest in the first that has no more spikes than rest allows, and no cell
    that is far above its own rest both there and in the window before.
    """

    def __init__(
        self, plan: Plan, input_ends: int, trial_ends: int, background: Background | None
    ) -> None:
        super().__init__(plan, input_ends, trial_ends)
        assert plan.rest
        self.pause = self._window
        self._background = background
        seconds = self._window * plan.experiment.parameters.dt / 1000
        self._expected = plan.rest.rate.astype(np.float64) * seconds  # spikes, by neuron
        if cells := plan.network.physiology:
            self._expected[cells.tables["graded"]] = 0
        self._opens = input_ends
        self._fired: list[Ints] = []
        self._were_high: Mask | bool = True
        self.end += -(self.end - input_ends) % self._window

    def add(self, step: Ints, neuron: Ints) -> None:
        while self.verdict is None and len(step):
            first, stop = np.searchsorted(step, [self._opens, self._opens + self._window])
            self._fired.append(neuron[first:stop])
            step = step[stop:]
            neuron = neuron[stop:]
            if len(step):
                self._close_window()

    def end_pause(self, step: int) -> None:
        self._judge(step)

    def _judge(self, step: int) -> None:
        while self.verdict is None and step >= self._opens + self._window:
            self._close_window()

    def _close_window(self) -> None:
        fired = np.concatenate([NOBODY, *self._fired])
        self._fired = []
        self._opens += self._window
        expected = self._expected
        counts = np.bincount(fired, minlength=len(expected))
        are_high = far_above(counts, expected)
        lasting = are_high & self._were_high
        is_crowded = _is_crowded(len(fired), expected.sum())
        if self._background and (is_crowded or lasting.any()):
            # The experiment may have changed the brain, so that its rest is not the table's.
            own_firers = self._background.own_firers()
            if own_firers is not None:
                lasting &= ~own_firers
                is_crowded = is_crowded and _is_crowded(
                    len(fired), self._background.busiest_window()
                )
        self._were_high = are_high
        if not (is_crowded or lasting.any()):
            self.verdict = False
        elif self._opens >= self.end:
            self.verdict = True
            shown = are_high if is_crowded else lasting
            self._late_spikes = (counts * (shown if shown.any() else 1)).astype(np.int32)


def _is_crowded(spikes: int, expected: float) -> bool:
    return bool(spikes > _MARGIN * expected + _CHANCE_SDS * np.sqrt(expected))
