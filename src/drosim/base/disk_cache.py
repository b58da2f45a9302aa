"""Keeps arrays that are slow to work out, from one process to the next.

A file is named for all that its arrays depend on, the code included, so a stale one is never
found. Whatever goes wrong with a file, its arrays are simply worked out again.
"""

import contextlib
import functools
import logging
import os
import platform
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from drosim.base.arrays import Arrays
from drosim.base.home import home
from drosim.base.memo import content_of
from drosim.base.version import VERSION

logger = logging.getLogger(__name__)

MOST_BYTES = 150_000_000  # for all connectomes together
_SEAL = "seal"
_OURS = re.compile(r"[a-z-]+-[0-9a-f]{32}\.(npz|[0-9a-f]{32}\.partial)")


def cache_folder() -> Path:
    return home() / "cache"


def kept_on_disk(kind: str, key: object, make: Callable[[], Arrays]) -> Arrays:
    """Returns what `make` gives, from the store's cache if it is there.

    `key` stands for all that `make` reads, and its `repr` must be the same in every process.
    """
    digest = xxhash.xxh3_128_hexdigest(repr((_this_code(), key)).encode())
    path = cache_folder() / f"{kind}-{digest}.npz"
    try:
        return _read(path)
    except Exception as error:  # a damaged archive can raise nearly anything
        logger.debug("%s is not in the cache: %r", path.name, error)
    arrays = make()
    try:
        _write(path, arrays)
    except OSError as error:
        logger.debug("%s cannot be kept: %r", path.name, error)
    return arrays


def _read(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as archive:
        arrays = dict(archive)
    if str(arrays.pop(_SEAL)) != _seal_of(path, arrays):
        raise ValueError("it has changed since it was written")
    with contextlib.suppress(OSError):
        os.utime(path)  # the files that were used last are the last to go
    return arrays


def _write(path: Path, arrays: Arrays) -> None:
    """Writes the file whole or not at all. It is not flushed, since a torn one fails its seal."""
    size = sum(array.nbytes for array in arrays.values())
    if size > MOST_BYTES // 3:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    _make_room(path.parent, size)
    partial = path.with_name(f"{path.stem}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            sealed: dict[str, Any] = {**arrays, _SEAL: _seal_of(path, arrays)}
            np.savez(file, **sealed)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _make_room(folder: Path, needed: int) -> None:
    """Deletes the oldest files, which in time include those that a killed writer left."""
    files = [(path.stat(), path) for path in folder.iterdir() if _OURS.fullmatch(path.name)]
    total = needed
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def _seal_of(path: Path, arrays: Arrays) -> str:
    return repr((path.name, list(arrays), content_of(*arrays.values())))


@functools.cache
def _this_code() -> str:
    """Returns a digest of drosim's files, and of what decides how NumPy rounds a cosine here.

    Machines that share a store may differ in that, and an edited drosim keeps its version.
    """
    facts: list[object] = [
        VERSION,
        np.__version__,
        np.show_config(mode="dicts")["SIMD Extensions"],
        platform.machine(),
        platform.libc_ver(),
        sys.platform,
    ]
    for folder, inner, names in os.walk(Path(__file__).parents[1]):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(names):
            status = os.stat(os.path.join(folder, name))  # noqa: PTH116, PTH118 - far quicker
            facts.append((name, status.st_size, status.st_mtime_ns))
    return xxhash.xxh3_128_hexdigest(repr(facts).encode())
