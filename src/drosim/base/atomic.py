"""Files and folders that appear whole or not at all, under a kill, a full disk or two writers.

A folder is written as `.NAME.partial-XXXX/new` beside its place, then renamed. That work folder is
named for the writer's process, which holds a lock in it. By those a later writer tells a dead one's
remains from live work.
"""

import contextlib
import errno
import glob
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from drosim.base.errors import DrosimError, InputError
from drosim.base.locks import LockedError, has_ended, holding, this_process

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WORK_FOLDER = re.compile(r"\..+\.partial-\w+")
# Seconds. Windows refuses a rename while a virus scanner or a memory map holds a file.
RENAME_WAITS = (0.05, 0.2, 0.5, 1.0, 2.0)


class AlreadyThereError(InputError):
    """The place is taken, and may not be replaced."""


class _StuckError(DrosimError):
    """Finished work could not be moved into place, and stays where it is."""


def is_work_folder(path: Path) -> bool:
    return bool(_WORK_FOLDER.fullmatch(path.name)) and path.is_dir()


def is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


@contextlib.contextmanager
def new_folder(target: Path, check_replaceable: Callable[[], None]) -> Iterator[Path]:
    """Yields an empty folder that becomes `target` when the block ends without an error.

    `check_replaceable` is called whenever `target` is found taken, and raises to protect it.
    """
    target = target.resolve()
    if Path.cwd().is_relative_to(target):
        raise InputError(
            f"{target} is the current folder or holds it. Name a new folder inside it."
        )
    _clear_remains(target)
    if not is_vacant(target):
        check_replaceable()
    with explaining_full_disk(target), _work_folder(target) as work:
        yield work / "new"
        _flush(work / "new")
        with _keeping_on_failure(work / "new", target):
            _move_in(work, target, check_replaceable)


@contextlib.contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `target` when the block ends without an error."""
    _clear_remains(target)
    with explaining_full_disk(target), _work_folder(target) as work:
        yield (file := work / "new" / "file")
        _sync(file)
        with _keeping_on_failure(file, target):
            _patiently(file.replace, target)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary folder. What a killed process left of an earlier one is cleared."""
    place = Path(tempfile.gettempdir(), "drosim")
    _clear_remains(place)
    with explaining_full_disk(place.parent), _work_folder(place) as work:
        yield work / "new"


@contextlib.contextmanager
def explaining_full_disk(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise DrosimError(
            f"There is no room to write {target}: {os.strerror(error.errno)}.\n"
            "Nothing was lost. Free some space, or write to another disk."
        ) from error


def remove_folder(target: Path) -> None:
    """Make the folder vanish at once, so that a kill cannot leave half of it in place."""
    _clear_remains(target)
    with _work_folder(target) as work:
        _patiently(target.rename, work / "removed")


@contextlib.contextmanager
def _work_folder(target: Path) -> Iterator[Path]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        prefix = f"{_work_prefix(target)}{this_process()}_"
        work = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise
        raise InputError(
            f"Cannot write in {target.parent}: {error.strerror}. Choose another folder."
        ) from error
    is_kept = False
    try:
        with holding(work / "lock"):
            (work / "new").mkdir()
            (work / "locked").touch()
            try:
                yield work
            except _StuckError:
                is_kept = True
                (work / "kept").touch()  # so that no later writer takes it for remains
                raise
    finally:
        if not is_kept:
            _discard(work, target)


@contextlib.contextmanager
def _keeping_on_failure(finished: Path, target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _StuckError(
            f"The work is finished, but it cannot be moved to {target}: {error.strerror}.\n"
            f"It is kept as {finished}. Close any program that holds either, and move it yourself."
        ) from error


def _patiently(rename: Callable[[Path], object], target: Path) -> None:
    for wait in RENAME_WAITS:
        try:
            rename(target)
            return
        except PermissionError:
            time.sleep(wait)
    rename(target)


def _work_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _clear_remains(target: Path) -> None:
    for work in target.parent.glob(glob.escape(_work_prefix(target)) + "*"):
        with contextlib.suppress(OSError, LockedError):
            is_dead = has_ended(work.name.removeprefix(_work_prefix(target)))
            # A live writer may be about to take its lock.
            if (work / "kept").exists() or not (is_dead or (work / "locked").exists()):
                continue
            with holding(work / "lock") as is_held:
                if is_held or is_dead:
                    _discard(work, target)


def _discard(work: Path, target: Path) -> None:
    if (work / "old").exists() and (work / "new").exists() and not target.exists():
        _patiently((work / "old").rename, target)  # stopped between a replacement's two renames
    shutil.rmtree(work, ignore_errors=True)


def _move_in(work: Path, target: Path, check_replaceable: Callable[[], None]) -> None:
    while True:
        if not is_vacant(target):
            check_replaceable()
            shutil.rmtree(work / "old", ignore_errors=True)
            with contextlib.suppress(FileNotFoundError):
                _patiently(target.rename, work / "old")
        with contextlib.suppress(OSError):
            target.rmdir()  # only an empty one goes; Windows would not rename over it
        try:
            # Fails on a folder with anything in it, so two writers cannot both win.
            _patiently((work / "new").rename, target)
        except OSError:
            if not is_vacant(target):
                continue
            if (work / "old").exists():
                with contextlib.suppress(OSError):
                    (work / "old").rename(target)
            raise
        _sync(target.parent)
        return


def _flush(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        _sync(path)


def _sync(path: Path) -> None:
    if path.is_dir():
        with contextlib.suppress(OSError):  # some systems cannot sync a folder
            _sync_descriptor(os.open(path, os.O_RDONLY))
    else:
        _sync_descriptor(os.open(path, os.O_RDWR))


def _sync_descriptor(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
