"""The back ends' settings, and those that `drosim tune` has saved for this machine."""

import contextlib
import hashlib
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drosim.base.atomic import new_file
from drosim.base.errors import DrosimError, warn
from drosim.base.files import read_versioned, to_json
from drosim.base.home import home
from drosim.base.machine import own_cache_bytes, usable_cores
from drosim.base.version import VERSION

FORMAT = 1
Tuned = Mapping[str, Any]  # values for some fields of the settings below
# Past this, each thread's part of a row is too short to be worth its fetch.
_MOST_THREADS = 16
_TILE_BYTES = (2**14, 2**15, 2**16, 2**17)
_RETIRED = ("block_steps", "prefetch_rows", "event_share")  # an earlier drosim may have saved them


@dataclass(frozen=True)
class CpuSettings:
    """The CPU kernel's settings, which change the speed and never the result."""

    instruction_set: str
    threads: int = 1  # within one trial
    tile_bytes: int = 2**16  # of a tile's input sums in one step; a window's should fit the cache
    prefetch_chunks: int = 128
    team_work: int = 50_000  # neuron-steps in a window from which threads share it
    wide_sums: bool | None = None  # None: by the weights
    # A kernel stops being lazy when more than this share of the neurons is awake; 0 is never lazy.
    awake_share: float = 0.2
    lazy_steps: int = 2**17  # or after so many steps, since waking a neuron replays them all
    replay_steps: int = 2**25  # in one call, which Ctrl-C cannot stop


@dataclass(frozen=True)
class CudaSettings:
    """The GPU's settings, which change the speed and never the result.

    Threads come in whole warps of 32.
    """

    update_threads: int = 256
    deliver_threads: int = 256
    deliver_blocks: int = 32  # for each step of a window
    long_row: int = 512  # edges of a row beyond these are shared by a whole block
    graph_windows: int = 16  # in one launch from the host
    reserve_threads: int = 512
    spare_log_steps: int = 16  # room in the log, in spikes per neuron, beyond the worst window's


def default_settings() -> CpuSettings:
    from drosim import _core

    threads = min(usable_cores(), _MOST_THREADS)
    tile_bytes = _tile_bytes_for(own_cache_bytes())
    return CpuSettings(_core.instruction_sets()[0], threads, tile_bytes)


def _tile_bytes_for(cache_bytes: int | None) -> int:
    """Returns the largest size of tile at which the usual window's 18 tiles leave room in the cache
    for the edges that pass through. Below 32 KB, half-empty chunks cost more than the cache saves.
    """
    fitting = [size for size in _TILE_BYTES if 18 * size <= 0.6 * (cache_bytes or 2**20)]
    return max([*fitting, 2**15])


def tunable_values(gpu: str | None = None) -> dict[str, Sequence[Any]]:
    """Returns what is worth trying for each setting: of the CPU, or of the GPU of that name."""
    if gpu:
        return {
            "update_threads": (64, 128, 256, 512),
            "deliver_threads": (64, 128, 256, 512),
            "deliver_blocks": (8, 16, 32, 64, 128),
            "long_row": (128, 512, 2048),
            "graph_windows": (4, 16, 64),
            "reserve_threads": (256, 512),
        }
    from drosim import _core

    cores = usable_cores()
    threads = {default_settings().threads, cores, *(2**n for n in range(cores.bit_length()))}
    return {
        "instruction_set": _core.instruction_sets()[:2],
        "threads": sorted(threads),
        "tile_bytes": _TILE_BYTES,
        "prefetch_chunks": (0, 8, 24, 64, 128, 256),
        "team_work": (12_000, 50_000, 200_000, 800_000),
        "awake_share": (0.0, 0.03, 0.1, 0.2, 0.3),
    }


def saved_file(gpu: str | None = None) -> Path:
    """Returns the file of tuned settings.

    There is one for each kind of machine and version, since a home folder may be shared by many.
    """
    model = platform.node()
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        model = next((line for line in lines if line.startswith(("model name", "CPU part"))), model)
    facts = gpu or repr(
        (model, platform.machine(), tunable_values()["instruction_set"], usable_cores())
    )
    return home() / "tuning" / f"{VERSION}-{hashlib.sha256(facts.encode()).hexdigest()[:16]}.json"


def save_tuned(changes: Tuned, evidence: Mapping[str, object], gpu: str | None = None) -> None:
    with new_file(saved_file(gpu)) as path:
        path.write_text(to_json({"format": FORMAT, "settings": changes, "evidence": evidence}))


def load_tuned(gpu: str | None = None) -> Tuned:
    """Returns the settings that differ from the defaults.

    A damaged file costs speed, never a run.
    """
    if not (home() / "tuning").exists() or not (path := saved_file(gpu)).exists():
        return {}
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, DrosimError):
        allowed = tunable_values(gpu)
        saved = dict(read_versioned(path, FORMAT)["settings"])
        kept = {name: value for name, value in saved.items() if name not in _RETIRED}
        return {name: allowed[name][allowed[name].index(value)] for name, value in kept.items()}
    warn(
        f"{path} cannot be used, so the default settings are. Remove it with `drosim tune "
        f"--forget{' --backend cuda' if gpu else ''}`."
    )
    return {}
