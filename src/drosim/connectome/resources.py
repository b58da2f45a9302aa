"""Published files other than connectomes, kept in the store.

docs/reference/formats.md has the format.
"""

import contextlib
import functools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from drosim.base import downloads
from drosim.base.atomic import AlreadyThereError, new_folder
from drosim.base.files import checksums_in, to_json
from drosim.connectome.datasets.release import Bundle, ReleaseFile


@dataclass(frozen=True)
class Resource(Bundle):
    """Only the last of its files may be optional."""

    citation: str

    @property
    def folder(self) -> Path:
        return downloads.folder_of(self.name)

    @property
    def is_stored(self) -> bool:
        return downloads.is_stored(self.name)

    def get(self, source: Path | None, mirror: str | None = None, force: bool = False) -> None:
        self._check_replaceable(force)
        check = functools.partial(self._check_replaceable, force)
        with self.fetched(source, mirror) as (paths, note), new_folder(self.folder, check) as work:
            for file, path in zip(self.files, paths, strict=not self.files[-1].optional):
                shutil.copyfile(path, work / file.name)
            record = {"format": downloads.FORMAT, "note": note, "files": checksums_in(work)}
            (work / downloads.RECORD).write_text(to_json(record))

    @contextlib.contextmanager
    def fetched(self, source: Path | None, mirror: str | None) -> Iterator[tuple[list[Path], str]]:
        """Yields a path for each of the files, and what users should know of them."""
        from drosim.connectome.datasets import fetching

        with contextlib.ExitStack() as stack:
            paths = (
                fetching.in_folder(self, source, False)
                if source
                else stack.enter_context(fetching.downloaded(self, mirror, False))
            )
            yield [path for path in paths if path], ""

    def opened(self, place: str) -> tuple[list[Path], str]:
        """Returns the stored files' paths, once they are checked, and what users should know of
        them.
        """
        names = [f.name for f in self.files if not f.optional or (self.folder / f.name).exists()]
        return downloads.stored_files(self.name, names, place)

    def note(self, place: str) -> str:
        return self.opened(place)[1]

    def _check_replaceable(self, force: bool) -> None:
        if self.folder.exists() and not force:
            raise AlreadyThereError(f"{self.name} is already stored. Use --force to replace it.")


def on_github(repository: str, commit: str, path: str, sha256: str, size: int) -> ReleaseFile:
    url = f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"
    return ReleaseFile(url, sha256, size, url.rpartition("/")[2])
