"""A lab's own body or arena, which is a Python class."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import json
import os
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drosim.base.errors import InputError, warn
from drosim.base.files import sha256_of
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys

OWN_KEYS = ("kind", "options", "source_sha256", "file_sha256")


@dataclass(frozen=True)
class OwnClass:
    """A stored one is imported only to run, so its result opens and verifies anywhere."""

    name: str  # module:Class, or file.py:Class
    options: Keys
    source_sha256: str  # so that an analysis is not resumed with other code
    file_sha256: str = ""  # of a class in a file, which can be checked without running it
    given: type | None = None
    is_stored: bool = False  # a record names it, and not the user

    @classmethod
    def parse(cls, entry: Entry, built_in: str) -> "OwnClass":
        kind = entry.get("kind")
        options = plain_keys(entry, "options")
        if isinstance(kind, type):
            return cls(
                f"{kind.__module__}:{kind.__qualname__}", options, _digest_of(kind), given=kind
            )
        where, _, name = kind.rpartition(":") if isinstance(kind, str) else ("", "", "")
        if not where:
            raise entry.fault(
                "kind", f'is not {built_in}a class, or one\'s place like "mine.py:Mine".'
            )
        where = str((entry.folder / where).resolve()) if where.endswith(".py") else where
        if "source_sha256" in entry:
            hashes = {key: entry.get(key, "") for key in ("source_sha256", "file_sha256")}
            return cls.stored({"kind": f"{where}:{name}", "options": options, **hashes})
        own = cls(f"{where}:{name}", options, "")
        return cls(own.name, options, _digest_of(own._found()), own._file_digest())

    @classmethod
    def stored(cls, record: Keys) -> "OwnClass":
        hashes = str(record["source_sha256"]), str(record.get("file_sha256", ""))
        return cls(record["kind"], record["options"], *hashes, is_stored=True)

    def record(self) -> Keys:
        keys = {"kind": self.name, "options": self.options, "source_sha256": self.source_sha256}
        return {**keys, "file_sha256": self.file_sha256} if self.file_sha256 else keys

    def loaded(self) -> type:
        """Returns the class, if its code is still that of the record."""
        if self.file_sha256 and self._file_digest() not in ("", self.file_sha256):
            raise self._changed()
        if not self.is_stored:
            return self._found()
        warn(f"The stored experiment names the code {self.name}, which is now run.")
        if _digest_of(found := self._found()) != self.source_sha256:
            raise self._changed()
        return found

    def _changed(self) -> InputError:
        return InputError(
            f"{self.name} has been edited since the experiment was read or stored, so it would "
            "not do the same.\nRestore it, or run the experiment again from its own file."
        )

    def _file_digest(self) -> str:
        """Returns "" for a class of a module, and for a file that is not there."""
        path = Path(self.name.rpartition(":")[0])
        return sha256_of(path) if path.suffix == ".py" and path.is_file() else ""

    def _found(self) -> type:
        where, _, name = self.name.rpartition(":")
        try:
            found = self.given or _names_in(where)[name]
        except (OSError, ImportError, KeyError, SyntaxError) as error:
            raise InputError(f"The class {self.name} cannot be loaded: {error!r}.") from error
        if not isinstance(found, type):
            raise InputError(f"{self.name} is not a class.")
        return found

    def made(self, base: type) -> Any:
        if not issubclass(kind := self.loaded(), base):
            raise InputError(f"{self.name} must be a subclass of drosim.{base.__name__}.")
        try:
            inspect.signature(kind).bind(**self.options)
        except TypeError as error:
            raise InputError(f"{self.name} does not take these options: {error}.") from None
        return kind(**self.options)


def plain_keys(entry: Entry, key: str) -> Keys:
    """Returns a table that a record can hold."""
    with contextlib.suppress(TypeError, ValueError):
        if isinstance(table := entry.get(key, {}), Mapping):
            return dict(json.loads(json.dumps(table, allow_nan=False, default=os.fspath)))
    raise entry.fault(key, "must be a table of numbers, texts and lists.")


def _names_in(where: str) -> Mapping[str, Any]:
    if where.endswith(".py"):
        return _run(where, Path(where).read_bytes())
    return vars(importlib.import_module(where))


@functools.lru_cache(maxsize=4)
def _run(path: str, _content: bytes) -> Mapping[str, Any]:
    return runpy.run_path(path)


def _digest_of(kind: type) -> str:
    """Returns a digest of a class's methods' files or cells, as far as Python still has them."""
    digest = hashlib.sha256()
    for _, method in inspect.getmembers(kind, inspect.isfunction):
        with contextlib.suppress(OSError):
            if not str(method.__module__).startswith("drosim."):
                digest.update("".join(inspect.findsource(method)[0]).encode())
    return digest.hexdigest()
