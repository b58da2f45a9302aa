"""Picks a back end, and shares the machine's cores between trials."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from drosim.backends.cuda import gpu
from drosim.backends.cuda.device import GpuMemoryError, NoGpuError, UnusableGpuError
from drosim.backends.protocol import Batch
from drosim.backends.reference import ReferenceBatch
from drosim.backends.settings import CpuSettings, CudaSettings, Tuned, default_settings, load_tuned
from drosim.backends.settling import SettlingBatch
from drosim.base.errors import InputError, shown, suggest
from drosim.base.machine import free_memory
from drosim.base.threads import cores_to_use
from drosim.kernels.native import why_unavailable
from drosim.plan.plan import Plan

BACKENDS = ("reference", "cpu", "cuda")
INSTRUCTION_SET_SETTING = "DROSIM_INSTRUCTION_SET"
# These fill any GPU, and each lane's spikes take memory on the host too.
MOST_LANES = 32


@dataclass(frozen=True)
class Choice:
    name: str
    back_end: Callable[[int], Batch]
    concurrent_trials: int = 1
    settings: CpuSettings | CudaSettings | None = None
    tuned: Tuned = field(default_factory=dict)  # those that `drosim tune` has saved
    warnings: tuple[str, ...] = ()
    gpu: str | None = None

    def create_batch(self, lanes: int) -> Batch:
        """Returns a batch with up to so many lanes."""
        return SettlingBatch(self.back_end(lanes))


def obstacle(name: str) -> str | None:
    """Returns why this back end cannot run here, and what to do; None if it can."""
    if name == "cuda":
        try:
            gpu.usable_gpu()
        except (UnusableGpuError, GpuMemoryError) as error:
            return str(error)
    return why_unavailable() if name == "cpu" else None


def instruction_set(tuned: Tuned) -> str:
    from drosim import _core

    usable = _core.instruction_sets()
    wanted = os.environ.get(INSTRUCTION_SET_SETTING) or tuned.get("instruction_set", usable[0])
    if wanted not in usable:
        raise InputError(
            f"{INSTRUCTION_SET_SETTING} is {shown(wanted)}, but this processor has only "
            f"{', '.join(usable)}. Unset it, or name one of those."
        )
    return wanted


def choose(
    name: str, threads: int | None, plan: Plan, runs: int | None = None, consider_gpu: bool = True
) -> Choice:
    """Chooses the back end and its threads.

    `runs` is how many trials will be run in all, if not just the experiment's.
    """
    cores = cores_to_use(threads)
    runs = runs or plan.experiment.trials
    if name not in ("auto", *BACKENDS):
        raise InputError(
            f"backend = {shown(name)} is not one of auto, {', '.join(BACKENDS)}."
            f"{suggest(str(name), BACKENDS)}"
        )
    if name == "auto" and consider_gpu and gpu.likely_faster(plan, runs, cores):
        try:
            return _on_gpu(plan)
        except NoGpuError:
            pass
        except (UnusableGpuError, GpuMemoryError) as error:
            choice = choose("reference" if obstacle("cpu") else "cpu", threads, plan, runs)
            return replace(choice, warnings=(f"Running on {choice.name}, not the GPU. {error}",))
    if name == "auto" and (why := obstacle("cpu")):
        warning = f"Running on the reference back end: the same result, many times slower. {why}"
        return Choice("reference", lambda _: ReferenceBatch(), warnings=(warning,))
    if why := obstacle(name):
        raise InputError(f"The {name} back end cannot be used. {why}")
    if name == "reference":
        return Choice(name, lambda _: ReferenceBatch())
    return _on_gpu(plan) if name == "cuda" else _on_cpu(plan, runs, cores, threads is not None)


def _on_gpu(plan: Plan) -> Choice:
    from drosim.backends.cuda.batch import check_room, largest_batch

    device = gpu.usable_gpu()
    tuned = load_tuned(device.name)
    arguments = device, plan.network, CudaSettings(**tuned)
    check_room(*arguments)
    return Choice(
        "cuda",
        lambda most: largest_batch(*arguments, min(most, MOST_LANES)),
        settings=arguments[2],
        tuned=tuned,
        gpu=device.name,
    )


def _on_cpu(plan: Plan, runs: int, cores: int, all_of_them: bool) -> Choice:
    from drosim.backends.cpu import CpuBatch

    network = plan.network
    # Whole trials never wait for each other, so they use cores better than shares of one do.
    concurrent = min(cores, runs)
    if concurrent > 1:
        worst_case_bytes = 8 * len(network.wiring.targets) + 200 * network.size + 1
        concurrent = max(1, min(concurrent, free_memory() // worst_case_bytes))
    tuned = load_tuned()
    settings = replace(default_settings(), **{**tuned, "instruction_set": instruction_set(tuned)})
    shared = cores // concurrent
    settings = replace(settings, threads=shared if all_of_them else min(shared, settings.threads))
    # A lazy kernel would only have to catch up. The test of a storm runs on after the trial.
    if plan.experiment.keeps_state or plan.steps > 0.97 * settings.lazy_steps:
        settings = replace(settings, awake_share=0.0)
    return Choice("cpu", lambda _: CpuBatch(settings), concurrent, settings, tuned)
