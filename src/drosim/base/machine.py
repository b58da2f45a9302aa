"""The memory and cores that this process may use, container limits included.

The build reads this file by its path, so it imports nothing from the package.
"""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")
# For cgroup v2, then v1: the limit, the use, and the statistic of reclaimable page cache.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def free_memory(root: Path = _ROOT) -> int:
    """Returns the bytes that can be allocated without swapping or being killed."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for group in _control_groups(root, "memory"):
        for limit_file, use_file, cache_key in _MEMORY_FILES:
            if limit := _numbers(group / limit_file):
                words = _words(group / "memory.stat")
                cache = dict(zip(words[::2], words[1::2], strict=False)).get(cache_key, "0")
                used = max(0, sum(_numbers(group / use_file)) - int(cache))
                free = min(free, max(0, limit[0] - used))
    return free


def usable_cores(root: Path = _ROOT) -> int:
    """Cores that the scheduler and any CPU quota allow."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min([cores, *_core_quotas(root)])


@functools.cache  # every run asks, and reading the files would be much of a short run's time
def _core_quotas(root: Path) -> tuple[int, ...]:
    quotas = (
        _numbers(group / "cpu.max")
        or _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        for group in _control_groups(root, "cpu")
    )
    return tuple(max(1, math.ceil(q[0] / q[1])) for q in quotas if len(q) == 2 and q[1])


@functools.cache
def own_cache_bytes(root: Path = _ROOT) -> int | None:
    """Returns the size of one core's second-level cache, where the system tells it."""
    for cache in (root / "sys/devices/system/cpu/cpu0/cache").glob("index*"):
        size = _text(cache / "size").strip()
        if _numbers(cache / "level") == [2] and size[:-1].isdecimal() and size[-1] in "KM":
            return int(size[:-1]) << (10 if size[-1] == "K" else 20)
    return None


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """Yields this process's control group and those above it, since each may set a limit."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            own = Path(path.lstrip("/"))
            yield from (mount / group for group in (own, *own.parents))


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _numbers(path: Path) -> list[int]:
    """Returns the file's numbers, without "max" and "-1", which both mean no limit."""
    return [int(word) for word in _words(path) if word.isdecimal()]
