"""Checksums and JSON files."""

import functools
import hashlib
import json
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import xxhash

from drosim.base.errors import DrosimError, InputError
from drosim.base.version import MODEL_VERSION


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_of(path: Path) -> str:
    """Returns a file's XXH3-128, which finds damage at the speed of memory, and is no defence
    against forgery.
    """
    checksum = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum.update(block)
    return checksum.hexdigest()


def check_media_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())


def free_disk(path: Path) -> int:
    """Returns the bytes free where `path` is, or would be."""
    return shutil.disk_usage(nearest_existing(path)).free


class SharedList(list[Any]):
    """A long list of IDs, or of lists of them, that many records share and none changes.

    So its JSON is made once.
    """

    @functools.cached_property
    def json(self) -> str:
        if self and isinstance(self[0], str):  # IDs, which need no escaping
            return '["' + '", "'.join(self) + '"]'
        return json.dumps(self)

    def __deepcopy__(self, _: object) -> list[Any]:
        return [list(item) if isinstance(item, list) else item for item in self]


def to_json(document: object) -> str:
    return "".join(json_pieces(document, indent=1, allow_nan=False)) + "\n"


def write_json(path: Path, document: object) -> None:
    """Writes what `to_json` gives, without holding it whole."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json_pieces(document, indent=1, allow_nan=False))
        file.write("\n")


def json_pieces(document: object, **options: Any) -> Iterator[str]:
    """Yields what `json.dumps` gives, but that a `SharedList` is never indented."""
    shared = []
    mark = uuid.uuid4().hex

    def marked(value: object) -> object:
        if isinstance(value, SharedList):
            shared.append(value.json)
            return f"{mark}{len(shared) - 1}"
        if isinstance(value, dict):
            return {key: marked(each) for key, each in value.items()}
        is_nested = isinstance(value, list) and value and not isinstance(value[0], str)
        return list(map(marked, cast(list[object], value))) if is_nested else value

    pieces = re.split(f'"{mark}([0-9]+)"', json.dumps(marked(document), **options))
    return (shared[int(piece)] if at % 2 else piece for at, piece in enumerate(pieces))


def seal_of(document: Mapping[str, object]) -> str:
    """Returns a checksum of a document's keys other than `checksum`, which their order and layout
    do not change.
    """
    content = {key: value for key, value in document.items() if key != "checksum"}
    checksum = xxhash.xxh3_128()
    for piece in json_pieces(content, sort_keys=True):
        checksum.update(piece.encode())
    return checksum.hexdigest()


def is_altered(document: Mapping[str, object]) -> bool:
    """Returns whether a document differs from its seal. One that was never sealed cannot tell."""
    return "checksum" in document and document["checksum"] != seal_of(document)


def checksums_in(folder: Path) -> dict[str, str]:
    return {path.name: checksum_of(path) for path in sorted(folder.iterdir())}


def read_versioned(path: Path, newest: int) -> Any:
    """Reads a JSON object with a `format` that we can read.

    Raises ValueError if it is no such object.
    """
    return parse_versioned(path.read_bytes(), path, newest)


def parse_versioned(content: bytes, path: Path, newest: int) -> Any:
    try:
        document = json.loads(content)
    except RecursionError:
        raise ValueError(f"{path.name} is nested too deeply") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f"{path.name} has no format version")
    if version > newest:
        raise DrosimError(
            f"{path} has format {version}, and this drosim reads formats up to {newest}.\n"
            "Upgrade drosim to open it."
        )
    versions = document.get("versions")
    model = versions.get("model", 1) if isinstance(versions, dict) else 1
    if type(model) is not int or model < 1:
        raise ValueError(f"{path.name} has no model version")
    if model > MODEL_VERSION:
        raise DrosimError(
            f"{path} is of model {model}, and this drosim has models up to {MODEL_VERSION}.\n"
            "Upgrade drosim to open it."
        )
    return document
