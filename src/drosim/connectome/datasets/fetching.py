"""Gets a release's files from a folder or the network, and checks them against their SHA-256."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from drosim.base.atomic import explaining_full_disk
from drosim.base.errors import DrosimError, InputError, warn
from drosim.base.files import free_disk, sha256_of
from drosim.base.home import home
from drosim.base.locks import LockedError, holding
from drosim.connectome import store
from drosim.connectome.datasets.release import Bundle, Release, ReleaseFile
from drosim.connectome.download import DownloadError, download
from drosim.tables.reader import reading

MIRROR_SETTING = "DROSIM_MIRROR"
_NOT_IT = "It is damaged, or of another version."
Paths = list[Path | None]


def in_folder(release: Bundle, folder: Path, accept_changed: bool) -> Paths:
    def found(name: str) -> Path | None:
        """Returns the path of a file, or None.

        A resource's files come from several places, and may be in a folder each.
        """
        below = [] if isinstance(release, Release) else sorted(folder.glob(f"*/{name}"))
        return next((path for path in (folder / name, *below) if path.is_file()), None)

    paths = [found(file.name) for file in release.files]
    present = {file: path for file, path in zip(release.files, paths, strict=True) if path}
    if missing := [file for file in release.files if file not in present and not file.optional]:
        urls = "".join(f"\n  {file.url}" for file in missing)
        raise InputError(f"{folder} lacks {len(missing)} of the files of {release.name}:{urls}")
    for file, path in present.items():
        with reading(path):
            mismatch = _mismatch(path, file)
        if mismatch and not _may_differ(file, accept_changed):
            other = (
                "\nTo import other files of this layout under a name of your own, run "
                f"`drosim data import NAME --release {folder}`."
            )
            raise InputError(
                f"{mismatch}\n{_NOT_IT}{other if isinstance(release, Release) else ''}"
            )
    return paths


@contextlib.contextmanager
def downloaded(release: Bundle, mirror: str | None, accept_changed: bool) -> Iterator[Paths]:
    """Yields the paths of a release's downloaded files.

    The files are deleted when the block succeeds. After a failure, the next try reuses them.
    """
    mirror = mirror or os.environ.get(MIRROR_SETTING)
    folder = store.downloads_of(release.name)
    _check_room(release, folder)
    with contextlib.ExitStack() as stack:
        stack.enter_context(explaining_full_disk(folder))
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(holding(folder.with_suffix(".lock")))
        except LockedError:
            raise DrosimError(
                f"Another drosim is getting {release.name}. Wait for it to end."
            ) from None
        try:
            paths = [
                _download_or_skip(file, folder, mirror, accept_changed) for file in release.files
            ]
        except DownloadError as error:
            raise DownloadError(f"{error}\n{_by_hand(release)}") from error
        try:
            yield paths
        except InputError:
            # No checksum keeps these from being reused for ever, unreadable as they are.
            for path, file in zip(paths, release.files, strict=True):
                if path and (not file.sha256 or _may_differ(file, accept_changed)):
                    path.unlink()
            raise
        shutil.rmtree(folder)


def _by_hand(release: Bundle) -> str:
    urls = "".join(f"\n  {file.url}" for file in release.files)
    return (
        f"To use a mirror, give --mirror URL or set {MIRROR_SETTING}. Or download these by "
        f"hand:{urls}\nand run `drosim data get {release.name} --from FOLDER`."
    )


def _check_room(release: Bundle, folder: Path) -> None:
    needed = release.disk_bytes - sum(path.stat().st_size for path in folder.glob("*"))
    if (free := free_disk(folder)) < needed:
        raise DrosimError(
            f"{release.name} needs about {needed / 1e6:,.0f} MB in {home()}, which has "
            f"{free / 1e6:,.0f} MB free.\nFree some space, or set DROSIM_HOME to another disk."
        )


def _download_or_skip(
    file: ReleaseFile, folder: Path, mirror: str | None, accept_changed: bool
) -> Path | None:
    try:
        return _download(file, folder, mirror, accept_changed)
    except DownloadError as error:
        if not file.optional:
            raise
        warn(f"Going on without the optional {file.name}. {error}")
        return None


def _download(file: ReleaseFile, folder: Path, mirror: str | None, accept_changed: bool) -> Path:
    path = folder / file.name
    part = folder / f"{file.name}.part"
    may_differ = _may_differ(file, accept_changed)
    if path.exists() and (may_differ or not _mismatch(path, file)):
        return path
    url = f"{mirror.rstrip('/')}/{file.name}" if mirror else file.url
    # Wrong bytes may be the remains of an earlier try, or an unnoticed cut: start over, once.
    for _ in range(2):
        # A file that changed between two tries would be half of each version.
        may_be_mixed = part.exists()
        download(url, part, None if may_differ else file.size)  # a patch may resize it
        mismatch = _mismatch(part, file)
        if not mismatch or (may_differ and not may_be_mixed):
            return part.replace(path)
        part.unlink()
    raise DownloadError(f"{mismatch}\nIt came from {url}. {_NOT_IT}")


def changes(release: Bundle, paths: Paths, accept_changed: bool) -> list[str]:
    """Returns a sentence, with its hash, on each file that was taken though it has changed."""
    sentences = []
    for file, path in zip(release.files, paths, strict=True):
        is_unchecked = file.sha256 and _may_differ(file, accept_changed)
        if path and is_unchecked and (found := sha256_of(path)) != file.sha256:
            why = "its publisher updates it in place" if file.refreshed else "that was accepted"
            sentences.append(
                f"{file.name} is not the version that drosim knows, and {why}. Its SHA-256 is "
                f"{found}. It passed the checks of its layout; results may differ from other "
                "people's."
            )
    return sentences


def _mismatch(path: Path, file: ReleaseFile) -> str | None:
    if file.sha256 is None or (found := sha256_of(path)) == file.sha256:
        return None
    named = path.with_name(file.name)
    return f"{named} is not the published file: its SHA-256 is {found}, not {file.sha256}."


def _may_differ(file: ReleaseFile, accept_changed: bool) -> bool:
    return file.refreshed or accept_changed
