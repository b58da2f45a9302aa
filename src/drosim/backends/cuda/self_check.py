"""A quick test of a GPU against the reference, once for each device, driver and kernel build."""

import hashlib
from dataclasses import replace

import numpy as np

from drosim.backends.cuda.batch import largest_batch
from drosim.backends.cuda.compiling import cache_folder, keep
from drosim.backends.cuda.device import Device, UnusableGpuError
from drosim.backends.protocol import Lane
from drosim.backends.reference import ReferenceBatch
from drosim.backends.settings import CudaSettings
from drosim.base.version import VERSION
from drosim.connectome.annotations import annotate
from drosim.connectome.connectome import Origin, assemble
from drosim.connectome.graph import EdgeCollector
from drosim.experiment.parsing import parse_experiment
from drosim.experiment.sources import Request
from drosim.kernels.native import ieee_floats
from drosim.models.constants import Constants
from drosim.models.model import Network
from drosim.models.parameters import Parameters
from drosim.models.shiu.model import SHIU
from drosim.models.snapshot import Snapshot
from drosim.models.stimulus import Activity, Stimulus
from drosim.models.wiring import Wiring
from drosim.plan.plan import make_plan

_NEURONS = 600
_STEPS = 100


def ensure_exact(device: Device) -> None:
    """Raises unless the device gives the reference's bytes. Only a pass is remembered."""
    key = hashlib.sha256(f"{VERSION} {device.identity}".encode()).hexdigest()[:16]
    mark = cache_folder() / f"passed-{key}"
    if mark.is_file():
        return
    with ieee_floats():
        network, stimulus = _case()
        wide = replace(network, wiring=replace(network.wiring, total_weight=2**31))
        cases = (network, stimulus), (wide, stimulus), _case_of_model_2(network.wiring)
        passed = all(_agrees(device, *case) for case in cases)
    if not passed:
        raise UnusableGpuError(
            f"{device.name} failed drosim's self-check: its results differ from the reference's. "
            "Update its driver, or use --backend cpu."
        )
    keep(mark, device.identity.encode())


def _agrees(device: Device, network: Network, stimulus: Stimulus) -> bool:
    batch = largest_batch(device, network, CudaSettings(long_row=40, spare_log_steps=0), 2)
    lanes = range(batch.lanes)
    reference = ReferenceBatch()
    batch.start([Lane(network, trial) for trial in lanes])
    for lane, activity in batch.advance(dict.fromkeys(lanes, stimulus)).items():
        reference.start([Lane(network, lane)])
        expected = _as_bytes(reference.advance({0: stimulus})[0], reference.snapshot(0))
        if _as_bytes(activity, batch.snapshot(lane)) != expected:
            return False
    return True


def _as_bytes(activity: Activity, snapshot: Snapshot) -> list[bytes]:
    happened = activity.step, activity.neuron, activity.trace, *activity.released
    return [(a + 0).tobytes() for a in (*happened, *snapshot.to_arrays().values())]


def _case_of_model_2(wiring: Wiring) -> tuple[Network, Stimulus]:
    """Returns a test case that gives work to each kernel and each mechanism of model 2."""
    edges = EdgeCollector(wiring.ids, "self-check")
    senders = np.repeat(np.arange(_NEURONS), np.diff(wiring.row_start))
    edges.add(senders, wiring.targets, wiring.weights // 256 + 1)
    annotations = annotate(wiring.ids, wiring.sign, {})
    fly = assemble("self-check", edges.build(wiring.sign), annotations, Origin("own", ""))
    driven, graded, coupled, held, others = np.split(wiring.ids, [200, 260, 290, 300])
    keys = {
        "drive": {"neurons": driven, "rate": 600},
        "current": {"neurons": coupled[::2], "mv": 30},
        "silence": [{"neurons": held, "method": "hold"}, {"neurons": wiring.ids[::15]}],
        "pathway": {"from": driven, "to": "all", "factor": 1.7},
        "cells": [
            {"neurons": "all", "noise": 2, "adaptation": 0.5, "depression": 0.2},
            {"neurons": graded, "graded": 40, "v_release": -53},
        ],
        "gap": {"from": coupled, "to": coupled, "coupling": 0.05, "spikelet": 1},
        "plasticity": {"from": driven, "to": others, "by": driven[::2], "rate": 0.3},
        "record": {"voltage": wiring.ids[190:310:4]},
    }
    plan = make_plan(fly, parse_experiment(Request(keys, "self-check"), fly, 1))
    return plan.network, next(plan.schedule.stimuli(0, _STEPS, _STEPS))


def _case() -> tuple[Network, Stimulus]:
    """Returns a test case that fires through synapses, and has subnormals, fractions, hubs,
    currents and silencing.
    """
    rng = np.random.default_rng(0)
    row_start = np.concatenate([[0], np.cumsum(rng.geometric(0.03, _NEURONS))])
    targets = rng.integers(0, _NEURONS, row_start[-1], np.int32)
    weights = rng.integers(1, 20_000, row_start[-1], np.int32)
    sign = rng.choice(np.array([1, 1, 1, -1], np.int8), _NEURONS)
    everyone = np.arange(_NEURONS, dtype=np.int32)
    network = Network(
        model=SHIU,
        wiring=Wiring(
            2**59 + 7 * everyone.astype(np.int64),
            row_start,
            targets,
            weights,
            sign,
            1 / 256,
            int(weights.sum()),
        ),
        w=np.where(everyone % 10 == 1, 1e-42, 0.275).astype(np.float32),
        constants=Constants.of(Parameters()),
        delay=18,
        refractory=22,
        seed=2**40 + 5,
        driven=everyone[::5],
        drive_channel=everyone[::5] % 2,
        injected=everyone[::7],
        current_channel=everyone[::7] % 2,
        traced=everyone[:50].copy(),
    )
    stimulus = Stimulus(
        first_step=0,
        steps=_STEPS,
        chance=rng.integers(0, 2**29, (_STEPS, 2), np.int64),
        current=np.array([[0.2, 1e-40]], np.float32),
        kick_step=np.array([3, 50], np.int32),
        kick_neuron=np.array([5, 10], np.int32),
        silenced=everyone % 15 == 0,
    )
    return network, stimulus
