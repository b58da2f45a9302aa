"""Show what works on this machine.

Example: drosim doctor
"""

import os
import platform
from argparse import ArgumentParser, Namespace
from typing import TypedDict

from drosim.backends.choice import BACKENDS, instruction_set, obstacle
from drosim.backends.cuda import gpu
from drosim.backends.settings import Tuned, load_tuned
from drosim.base.errors import DrosimError
from drosim.base.files import free_disk, nearest_existing
from drosim.base.home import home
from drosim.base.machine import free_memory, usable_cores
from drosim.base.version import MODEL_VERSION, VERSION
from drosim.cli.output import say, say_json, say_table, settings_text, size_text
from drosim.connectome import store

# Enough to import MaleCNS, which is the most that drosim needs.
_ENOUGH_MEMORY = 2e9
_ENOUGH_DISK = 2e9
_GPU_NOTE = (
    "The cuda back end has not yet run on a GPU in drosim's own tests, only in an emulation. "
    "On yours, check it with `drosim verify -c standin --backend cuda`."
)


class _Gpu(TypedDict):
    name: str | None
    tuned: Tuned
    note: str


class _Store(TypedDict):
    path: str
    free_disk: int
    connectomes: dict[str, str]


class _Report(TypedDict):
    version: str
    model: int
    python: str
    platform: str
    backends: dict[str, dict[str, bool | str | None]]
    gpu: _Gpu
    instruction_set: str | None
    tuned: Tuned
    cores: int
    free_memory: int
    store: _Store
    problems: list[str]
    advice: list[str]


def add_flags(parser: ArgumentParser) -> None:
    """Adds nothing, since the command has no flags."""


def run(arguments: Namespace) -> int:
    report = _examine()
    if arguments.json:
        say_json(report)
    else:
        _show(report)
    return 1 if report["problems"] else 0


def _examine() -> _Report:
    problems = []
    advice = []
    obstacles = {name: obstacle(name) for name in BACKENDS}
    gpu_name = None if obstacles["cuda"] else gpu.usable_gpu().name
    chosen = None
    tuned: Tuned = {}
    try:
        if missing := obstacles["cpu"]:
            raise DrosimError(missing)
        tuned = load_tuned()
        chosen = instruction_set(tuned)
    except DrosimError as error:
        problems.append(str(error))
    connectomes = {}
    for name in store.names():
        try:
            connectomes[name] = "synthetic" if store.open_stored(name).synthetic else "ok"
        except (DrosimError, OSError) as error:
            connectomes[name] = "unreadable"
            problems.append(str(error))
    folder = home().absolute()
    nearest = nearest_existing(folder)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        advice.append(f"Nothing can be added to {folder}. Set DROSIM_HOME to a folder of your own.")
    memory = free_memory()
    disk = free_disk(folder)
    if memory < _ENOUGH_MEMORY:
        advice.append("Importing MaleCNS needs up to 2 GB of memory. Close other programs first.")
    if disk < _ENOUGH_DISK:
        advice.append(
            "MaleCNS needs about 1.5 GB of disk. Free some, or set DROSIM_HOME elsewhere."
        )
    if "ok" not in connectomes.values():
        advice.append(
            "No real connectome is stored yet. `drosim data list` shows those you can get."
        )
    return {
        "version": VERSION,
        "model": MODEL_VERSION,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "backends": {
            name: {"available": not why, "reason": why} for name, why in obstacles.items()
        },
        "gpu": {
            "name": gpu_name,
            "tuned": load_tuned(gpu_name) if gpu_name else {},
            "note": _GPU_NOTE,
        },
        "instruction_set": chosen,
        "tuned": tuned,
        "cores": usable_cores(),
        "free_memory": memory,
        "store": {"path": str(folder), "free_disk": disk, "connectomes": connectomes},
        "problems": problems,
        "advice": advice,
    }


def _show(report: _Report) -> None:
    stored = report["store"]
    connectomes = ", ".join(f"{name} ({state})" for name, state in stored["connectomes"].items())
    say_table(
        None,
        [
            ("drosim", f"{report['version']}, Python {report['python']}, {report['platform']}"),
            *(
                (f"back end {name}", b["reason"] or "ready")
                for name, b in report["backends"].items()
            ),
            ("GPU", report["gpu"]["name"]),
            ("instruction set", report["instruction_set"]),
            (
                "tuned settings",
                settings_text({**report["tuned"], **report["gpu"]["tuned"]})
                or "none; see `drosim tune`",
            ),
            ("cores", report["cores"]),
            ("free memory", size_text(report["free_memory"])),
            ("store", f"{stored['path']}, {size_text(stored['free_disk'])} free"),
            ("connectomes", connectomes or "none"),
        ],
    )
    for line in (*report["problems"], *report["advice"], report["gpu"]["note"]):
        say(f"\n{line}")
