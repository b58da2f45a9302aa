"""flybrainer's event-driven kernel on one thread. It runs in an environment of its own.

It has no Poisson input, so the driven neurons get a current that gives the same load.
Usage: flybrainer_peer.py JOB.npz SETTINGS_JSON OUT.npz
"""

import json
import os
import sys
import time

import numpy as np

if __name__ == "__main__":
    os.environ["FLYBRAINER_NUM_THREADS"] = "1"
    from flybrainer.kernel import Kernel

    job_file, settings, out_file = sys.argv[1:]
    job = np.load(job_file)
    size, steps = int(job["size"]), int(job["duration_ms"]) * 10
    nobody = np.zeros(size, np.uint8)
    row_start = np.searchsorted(job["pre"], np.arange(size + 1))
    kernel = Kernel(row_start, job["post"], job["value"] * 0.275, nobody, nobody)
    drive = np.zeros(size)
    drive[job["driven"]] = job["current"]
    seconds = []
    for _ in range(1 + json.loads(settings)["samples"]):  # the first compiles, and is left out
        kernel.reset()
        kernel.set_drive(drive)
        counts = np.zeros(size, np.int32)
        began = time.perf_counter()
        kernel.run(steps, counts)
        seconds.append(time.perf_counter() - began)
    np.savez(out_file, seconds=seconds[1:], spikes=counts.sum())
