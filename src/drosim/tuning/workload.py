"""The start of an experiment, as a workload to time with different settings."""

import functools
import time
from typing import Any

import numpy as np

from drosim.backends.cpu import CpuBackend
from drosim.backends.cuda.batch import CudaBackend
from drosim.backends.cuda.device import Device
from drosim.backends.protocol import Backend
from drosim.backends.settings import CpuSettings, CudaSettings
from drosim.base.arrays import Floats
from drosim.base.errors import InputError
from drosim.base.units import to_steps
from drosim.plan.plan import Plan
from drosim.results.recording import sha256_of_arrays
from drosim.tuning.samples import Settings


class Slice:
    def __init__(self, plan: Plan, ms: float, gpu: Device | None = None) -> None:
        def create(settings: frozenset[tuple[str, Any]]) -> Backend:
            if gpu:
                return CudaBackend(gpu, plan.network, CudaSettings(**dict(settings)))
            return CpuBackend(plan.network, CpuSettings(**dict(settings)))

        self._plan = plan
        self._steps = min(plan.steps, max(1, to_steps(ms, plan.experiment.model.dt)))
        # A candidate's and its rival's. Each serves many runs, as it would serve many trials.
        self._backend = functools.lru_cache(maxsize=2)(create)

    def __call__(self, settings: Settings) -> tuple[float, str]:
        plan = self._plan
        backend = self._backend(frozenset(settings.items()))
        began = time.perf_counter()
        backend.start(0)
        parts = [backend.advance(s) for s in plan.schedule.stimuli(0, self._steps, backend.stride)]
        state: tuple[Floats, ...] = ()
        if plan.experiment.keeps_state:
            state = tuple(v + 0 for v in backend.read(np.arange(plan.network.size, dtype=np.int32)))
        seconds = time.perf_counter() - began
        if not any(len(part.step) for part in parts):
            raise InputError(
                f"Nothing fires in the first {self._steps * plan.experiment.model.dt:g} ms of "
                f"{plan.experiment.place}, so there is no work to time. Give a longer --slice."
            )
        arrays = (array for part in parts for array in (part.step, part.neuron, part.trace + 0))
        return seconds, sha256_of_arrays(*arrays, *state)
