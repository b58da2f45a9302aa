"""Opens a file for HDF5, which crashes the process if one of its writes fails."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class UnfailingFile(io.FileIO):
    """After a failed write it keeps what follows in memory, so that HDF5 can close in order."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure

    def write(self, data: Any) -> int:
        start = self.tell()
        content = memoryview(data).cast("B")
        with self._noting_failure():
            while not self._failure and self.tell() < start + len(content):
                super().write(content[self.tell() - start :])
        if self._failure:
            self._unwritten.append((start, bytes(content)))
            self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        into = memoryview(buffer).cast("B")
        count = super().readinto(into)
        for at, content in self._unwritten:
            if (first := max(start, at)) < (stop := min(start + len(into), at + len(content))):
                into[first - start : stop - start] = content[first - at : stop - at]
                count = max(count, stop - start)
        return count

    def truncate(self, size: int | None = None) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = self._failure or error


@contextlib.contextmanager
def for_hdf5(path: Path) -> Iterator[UnfailingFile]:
    with UnfailingFile(path) as file:
        yield file
        file.raise_if_failed()
