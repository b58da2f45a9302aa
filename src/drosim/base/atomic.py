"""Files and folders that appear whole or not at all, under a kill, a full disk or two writers.

A folder is written as `.NAME.partial-XXXX/new` beside its place, then renamed. The writer holds
a lock in that work folder, which is how a later writer tells a dead one's remains from live work.
"""

import contextlib
import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from drosim.base.errors import DrosimError, InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class AlreadyThereError(InputError):
    """The place is taken, and may not be replaced."""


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
        _move_in(work, target, check_replaceable)


@contextlib.contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `target` when the block ends without an error."""
    _clear_remains(target)
    with explaining_full_disk(target), _work_folder(target) as work:
        yield (file := work / "new" / "file")
        _sync(file)
        file.replace(target)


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
        target.rename(work / "removed")


@contextlib.contextmanager
def _work_folder(target: Path) -> Iterator[Path]:
    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=_work_prefix(target), dir=target.parent))
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise
        raise InputError(
            f"Cannot write in {target.parent}: {error.strerror}. Choose another folder."
        ) from error
    try:
        with FileLock(work / "lock"):
            (work / "new").mkdir()
            (work / "locked").touch()
            yield work
    finally:
        _discard(work, target)


def _work_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _clear_remains(target: Path) -> None:
    from filelock import FileLock

    for work in target.parent.glob(glob.escape(_work_prefix(target)) + "*"):
        # A live writer's lock times out, which is an OSError.
        with contextlib.suppress(OSError):
            if (work / "locked").exists():
                with FileLock(work / "lock", timeout=0):
                    _discard(work, target)


def _discard(work: Path, target: Path) -> None:
    if (work / "old").exists() and (work / "new").exists() and not target.exists():
        (work / "old").rename(target)  # stopped between the two renames of a replacement
    shutil.rmtree(work, ignore_errors=True)


def _move_in(work: Path, target: Path, check_replaceable: Callable[[], None]) -> None:
    while True:
        try:
            # Fails on a folder with anything in it, so two writers cannot both win.
            (work / "new").rename(target)
        except OSError:
            if not target.exists():
                raise
        else:
            _sync(target.parent)
            return
        if not is_vacant(target):
            check_replaceable()
        shutil.rmtree(work / "old", ignore_errors=True)
        with contextlib.suppress(FileNotFoundError):
            target.rename(work / "old")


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
