"""Finds this machine's GPU, and judges whether a run is worth it."""

import functools

from drosim.backends.cuda.device import Device
from drosim.plan.plan import Plan

# Below this share of the neurons in driven synaptic events a step, the network is likely to stay
# quiet, and the CPU's lazy strategy then steps almost none of it.
_QUIET_INPUT = 0.002
# What one core steps of a busy network in the few seconds that starting CUDA takes.
_START_UP_NEURON_STEPS = 3e9


@functools.cache
def usable_gpu() -> Device:
    """Raises UnusableGpuError unless there is one that has passed the self-check."""
    from drosim.backends.cuda.cupy_device import CupyDevice
    from drosim.backends.cuda.self_check import ensure_exact

    device = CupyDevice()
    ensure_exact(device)
    return device


def likely_faster(plan: Plan, runs: int, cores: int) -> bool:
    """Guesses whether the GPU is faster.

    The guess needs no CuPy, whose import alone takes longer than a quiet run.
    """
    network = plan.network
    if network.size * plan.steps * runs < _START_UP_NEURON_STEPS * cores:
        return False
    restless = network.physiology.tables["restless"] if network.physiology else ()
    if (
        plan.experiment.keeps_state
        or len(network.injected) + len(restless) > _QUIET_INPUT * network.size
    ):
        return True
    degree = network.wiring.degree(network.driven)
    return any(
        (stimulus.chance[0, network.drive_channel] / 2**32) @ degree > _QUIET_INPUT * network.size
        for step in range(0, plan.steps, max(1, plan.steps // 16))
        for stimulus in plan.schedule.stimuli(step, step + 1, 1)
    )
