"""The published model in Brian2. It runs in an environment of its own, which has no drosim.

Usage: brian2_peer.py JOB.npz SETTINGS_JSON OUT.npz
"""

import json
import sys
import tempfile
from typing import Any

import brian2 as b2
import numpy as np
from brian2 import Hz, ms, mV

EQUATIONS = """
dv/dt = (v_rest - v + g) / tau_membrane : volt (unless refractory)
dg/dt = -g / tau_synapse : volt (unless refractory)
pause : second (constant)
"""
# Model 2. Each cell's values come as arrays. The noise is drawn once a delay, from four bytes.
OWN_VALUES = """
dv/dt = (v_rest - v + g + current + noise) / own_membrane : volt (unless refractory)
dg/dt = -g / own_synapse : volt (unless refractory)
dh/dt = -h / (100 * ms) : volt
dz/dt = -z / (300 * ms) : 1
released : 1
noise : volt
use : 1 (constant)
""" + "\n".join(
    f"{name} : {unit} (constant)"
    for unit, names in (
        ("second", "pause own_membrane own_synapse"),
        ("volt", "current theta reset_to jump"),
    )
    for name in names.split()
)
# A brain at rest. Its time constants are shared, which lets Brian2 take a quicker step.
AT_REST = """
dv/dt = (v_rest - v + g + current + noise) / tau_membrane : volt (unless refractory)
dg/dt = -g / tau_synapse : volt (unless refractory)
noise : volt
noise_sd : volt (constant)
current : volt (constant)
pause : second (constant)
"""
CONSTANTS = {
    "v_rest": -52 * mV,
    "v_threshold": -45 * mV,
    "tau_membrane": 20 * ms,
    "tau_synapse": 5 * ms,
    "kick": 68.75 * mV,
}


def cells_with_own_values(job: Any) -> Any:
    reset = "v = reset_to; g = 0 * mV; h += jump; released = 1 - z; z += use * (1 - z)"
    neurons = b2.NeuronGroup(
        int(job["size"]),
        OWN_VALUES,
        method="exact",
        threshold="v > theta + h",
        reset=reset,
        refractory="pause",
    )
    for name in ("own_membrane", "own_synapse"):
        setattr(neurons, name, job[name] * ms)
    for name in ("current", "theta", "reset_to", "jump"):
        setattr(neurons, name, job[f"own_{name}"] * mV)
    neurons.use = job["own_use"]
    if sd := float(job["noise"]):
        add_noise(neurons, f"{sd} * mV")
    return neurons


def add_noise(neurons: Any, sd: str) -> None:
    kept = np.exp(-1.8 / 20)
    draw = "".join(f"byte{i} = floor(256 * rand())\n" for i in range(4))
    size = np.sqrt((1 + kept) / (1 - kept) / 21845)
    neurons.run_regularly(
        f"{draw}noise = {size} * {sd} * (byte0 + byte1 + byte2 + byte3 - 510)", dt=1.8 * ms
    )


def cells_with_shared_values(job: Any) -> Any:
    is_at_rest = "rest_mv" in job
    neurons = b2.NeuronGroup(
        int(job["size"]),
        AT_REST if is_at_rest else EQUATIONS,
        method="linear",
        threshold="v > v_threshold",
        reset="v = v_rest; g = 0 * mV",
        refractory="pause",
    )
    if is_at_rest:
        neurons.current = job["rest_mv"] * mV
        neurons.noise_sd = job["rest_noise"] * mV
        add_noise(neurons, "noise_sd")
    return neurons


def simulate(job: Any, threads: int, dtype: str, folder: str) -> dict[str, Any]:
    b2.BrianLogger.log_level_error()
    b2.set_device("cpp_standalone", directory=folder)
    b2.prefs.devices.cpp_standalone.openmp_threads = threads if threads > 1 else 0
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    b2.prefs.core.default_float_dtype = np.dtype(dtype).type
    b2.defaultclock.dt = 0.1 * ms

    size, driven = int(job["size"]), job["driven"]
    neurons = (cells_with_own_values if "own_theta" in job else cells_with_shared_values)(job)
    neurons.v = CONSTANTS["v_rest"]
    neurons.pause = np.where(np.isin(np.arange(size), driven), 0, job.get("refractory", 2.2)) * ms
    arrival = "g += w * released_pre" if "own_theta" in job else "g += w"
    synapses = b2.Synapses(neurons, neurons, "w : volt (constant)", on_pre=arrival, delay=1.8 * ms)
    synapses.connect(i=job["pre"], j=job["post"])
    synapses.w = job["value"] * 0.275 * mV

    if "kick_step" in job:
        source = b2.SpikeGeneratorGroup(len(driven), job["kick_index"], job["kick_step"] * 0.1 * ms)
    else:
        source = b2.PoissonGroup(len(driven), float(job["rate"]) * Hz)
    kicks = b2.Synapses(source, neurons, on_pre="v += kick")
    kicks.connect(i=np.arange(len(driven)), j=driven)

    spikes = b2.SpikeMonitor(neurons)
    b2.seed(0)
    network = b2.Network(neurons, synapses, source, kicks, spikes)
    network.run(float(job["duration_ms"]) * ms, namespace=CONSTANTS)
    return {
        "step": np.rint(spikes.t[:] / (0.1 * ms)).astype(np.int32),
        "neuron": np.array(spikes.i[:], np.int32),
        "loop_seconds": b2.get_device()._last_run_time,
    }


if __name__ == "__main__":
    job_file, settings, out_file = sys.argv[1:]
    with tempfile.TemporaryDirectory() as build_folder:
        np.savez(
            out_file, **simulate(np.load(job_file), **json.loads(settings), folder=build_folder)
        )
