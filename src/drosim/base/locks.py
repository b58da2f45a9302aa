"""Locks on files, which tell live work from the remains of a killed process."""

import contextlib
import os
import re
import socket
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path


class LockedError(Exception):
    """Another process holds the lock."""


@contextlib.contextmanager
def holding(lock: Path) -> Iterator[bool]:
    """Takes the lock if it is free, and never waits.

    It yields False, without a lock, on a file system that has none.
    """
    from filelock import FileLock

    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, timeout=0))
            is_held = True
        except (OSError, NotImplementedError) as error:
            if _has_locks(lock.parent):
                raise LockedError(lock) if isinstance(error, TimeoutError) else error from None
            is_held = False
        yield is_held


def _has_locks(folder: Path) -> bool:
    """Returns whether the folder's file system has locks.

    It tries a file of our own, since filelock may report a missing feature as a held lock.
    """
    from filelock import FileLock

    with tempfile.TemporaryDirectory(prefix=".lock.partial-", dir=folder) as private:
        try:
            with FileLock(Path(private, "lock"), timeout=0):
                return True
        except (OSError, NotImplementedError):
            return False


def this_process() -> str:
    """Returns a word for this process that can be part of a file's name."""
    return f"{_this_machine()}_{os.getpid()}"


def has_ended(process: str) -> bool:
    """Returns whether a process has ended.

    `process` may go on after a _. Of one on another machine we cannot tell, so it is alive.
    """
    import psutil

    own = re.match(f"{_this_machine()}_([0-9]+)", process)
    return bool(own and not psutil.pid_exists(int(own[1])))


def _this_machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"
