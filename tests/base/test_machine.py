import os

import pytest

from drosim.base.machine import free_memory, usable_cores

MB = 2**20


def system(root, cgroup, files):
    for name, text in {
        "proc/self/cgroup": cgroup,
        **{f"sys/fs/cgroup/{k}": v for k, v in files.items()},
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


@pytest.mark.parametrize(
    ("cgroup", "files"),
    [
        (
            "0::/",
            {
                "memory.max": 9 * MB,
                "memory.current": 6 * MB,
                "memory.stat": f"anon 1\ninactive_file {2 * MB}",
            },
        ),
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": 6 * MB, "job/memory.current": MB},
        ),
        (
            "4:memory:/docker/unseen",
            {"memory/memory.limit_in_bytes": 7 * MB, "memory/memory.usage_in_bytes": 2 * MB},
        ),
    ],
)
def test_free_memory_obeys_a_container_limit(tmp_path, cgroup, files):
    assert free_memory(system(tmp_path, cgroup, files)) == 5 * MB


@pytest.mark.parametrize(
    ("cgroup", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000}, 1),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_cores_obey_a_container_quota(tmp_path, monkeypatch, cgroup, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores(system(tmp_path, cgroup, files)) == cores
