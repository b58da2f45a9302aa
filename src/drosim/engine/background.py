"""What a network does with no input at all, which is never a storm."""

import functools
import weakref
from dataclasses import replace

import numpy as np

from drosim.backends.choice import choose
from drosim.backends.protocol import Lane
from drosim.base.arrays import NOBODY, Ints, Mask, marking
from drosim.base.units import to_steps
from drosim.experiment.resting import rest_is_disturbed
from drosim.kernels.native import ieee_floats
from drosim.plan.plan import Plan
from drosim.results.returning import far_above
from drosim.results.storms import WINDOW_MS, Background

_WINDOWS = 4  # that it is watched for
_KNOWN: weakref.WeakKeyDictionary[object, Background] = weakref.WeakKeyDictionary()


def background_of(plan: Plan) -> Background | None:
    """Returns the plan's background activity, or None.

    Each part is simulated when it is first needed. A screen's candidates share it.
    """
    cells = plan.network.physiology
    stirs = cells.stirs_by_itself if cells else plan.experiment.parameters.threshold_mv < 0
    if not (stirs or plan.rest or (cells and cells.is_noisy)):
        return None
    if plan.family not in _KNOWN:
        alone = replace(plan, family=None)  # or the entry would keep its own key alive
        noisy_windows = functools.cache(lambda: _by_window(alone, is_noisy=True))

        def own_firers() -> Mask | None:
            if alone.rest:
                is_disturbed = rest_is_disturbed(alone.experiment)
                return _far_above_rest(alone, noisy_windows()) if is_disturbed else None
            return _own_firers(alone) if stirs else None

        _KNOWN[plan.family] = Background(
            functools.cache(own_firers), functools.cache(lambda: max(map(len, noisy_windows())))
        )
    return _KNOWN[plan.family]


def lone_firers(plan: Plan) -> Mask:
    """Returns the cells that are active without input or noise.

    Graded ones count, since they may be.
    """
    background = background_of(plan)
    cells = plan.network.physiology
    firers = background[0]() if background else None
    graded = marking(plan.network.size, cells.tables["graded"] if cells else NOBODY)
    return graded if firers is None else graded | firers


def _own_firers(plan: Plan) -> Mask:
    return marking(plan.network.size, np.concatenate(_by_window(plan, is_noisy=False)))


def _far_above_rest(plan: Plan, windows: list[Ints]) -> Mask:
    """Returns the cells that fire so fast without input that a window may take them for a storm."""
    assert plan.rest
    counts = np.bincount(np.concatenate(windows), minlength=plan.network.size)
    return far_above(counts, plan.rest.rate.astype(np.float64) * len(windows) * WINDOW_MS / 1000)


@ieee_floats()
def _by_window(plan: Plan, is_noisy: bool) -> list[Ints]:
    """Returns the neuron of each spike, window by window."""
    undriven = {"driven": NOBODY, "drive_channel": NOBODY, "keeping_refractory": NOBODY}
    network = replace(plan.network, **undriven, traced=NOBODY)  # type: ignore[arg-type]
    batch = choose("auto", 1, plan, 1, consider_gpu=False).create_batch(1)
    batch.start([Lane(network, 0)])
    steps = max(1, to_steps(WINDOW_MS, plan.experiment.parameters.dt))
    windows = []
    nobody = np.zeros(network.size, bool)
    is_noisy = is_noisy and network.physiology is not None
    for first in range(0, _WINDOWS * steps, steps):
        stimuli = (
            replace(stimulus, silenced=nobody, held=NOBODY, is_noisy=is_noisy)
            for stimulus in plan.schedule.without_input(first, first + steps, batch.stride, 0)
        )
        windows.append(np.concatenate([batch.advance({0: s})[0].neuron for s in stimuli]))
    return windows
