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
CONSTANTS = {
    "v_rest": -52 * mV,
    "v_threshold": -45 * mV,
    "tau_membrane": 20 * ms,
    "tau_synapse": 5 * ms,
    "kick": 68.75 * mV,
}


def simulate(job: Any, threads: int, dtype: str, folder: str) -> dict[str, Any]:
    b2.BrianLogger.log_level_error()
    b2.set_device("cpp_standalone", directory=folder)
    b2.prefs.devices.cpp_standalone.openmp_threads = threads if threads > 1 else 0
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    b2.prefs.core.default_float_dtype = np.dtype(dtype).type
    b2.defaultclock.dt = 0.1 * ms

    size, driven = int(job["size"]), job["driven"]
    neurons = b2.NeuronGroup(
        size,
        EQUATIONS,
        method="linear",
        threshold="v > v_threshold",
        reset="v = v_rest; g = 0 * mV",
        refractory="pause",
    )
    neurons.v = CONSTANTS["v_rest"]
    neurons.pause = np.where(np.isin(np.arange(size), driven), 0, 2.2) * ms
    synapses = b2.Synapses(neurons, neurons, "w : volt (constant)", on_pre="g += w", delay=1.8 * ms)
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
