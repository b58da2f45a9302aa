"""Connectomes on disk: a folder each, mapped into memory. See docs/reference/formats.md."""

import logging
import mmap
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO, TypedDict

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import little_endian
from drosim.base.atomic import AlreadyThereError, is_vacant, new_folder, remove_folder
from drosim.base.errors import DrosimError, InputError, raise_if_out_of_memory, shown, suggest
from drosim.base.files import (
    checksums_in,
    is_altered,
    read_versioned,
    seal_of,
    to_json,
)
from drosim.base.home import home
from drosim.connectome.connectome import Connectome, Facts, Origin
from drosim.connectome.graph import Graph

logger = logging.getLogger(__name__)

FORMAT = 1
_MANIFEST = "manifest.json"
_ANNOTATIONS = "annotations.arrow"
_ARRAYS = {"ids": "<i8", "sign": "i1", "row_start": "<i8", "targets": "<i4", "synapses": "<i4"}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


class Manifest(TypedDict):
    format: int
    neurons: int
    edges: int
    content_hash: str
    synapses: int
    median_input_synapses: float
    origin: Mapping[str, Any]  # the fields of an Origin
    files: dict[str, str]
    checksum: str


class DamagedStoreError(DrosimError):
    def __init__(self, name: str, cause: object) -> None:
        super().__init__(
            f"The stored connectome {name} is damaged: {cause}.\n"
            f"Remove it with `drosim data remove {name}`, then get or import it again."
        )


def folder_of(name: str) -> Path:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"{shown(name)} is not a connectome's name, which has up to 64 letters, digits, dots, "
            "hyphens and underscores.\n`drosim data list` shows the connectomes."
        )
    return home() / "connectomes" / name


def downloads_of(name: str) -> Path:
    return home() / "downloads" / folder_of(name).name


def names() -> list[str]:
    folders = (home() / "connectomes").glob("*")
    return sorted(path.name for path in folders if _NAME.fullmatch(path.name) and path.is_dir())


def has(name: str) -> bool:
    return not is_vacant(folder_of(name))


def bytes_of(name: str) -> int:
    return sum(path.stat().st_size for path in folder_of(name).iterdir())


def check_replaceable(name: str, force: bool) -> None:
    """Raises if a connectome may not be stored under this name.

    Importers call it first, so that nobody waits for an import that cannot be kept.
    """
    if has(name) and not force:
        raise AlreadyThereError(
            f"There is already a connectome named {name}. Use --force to replace it."
        )


def save(connectome: Connectome, *, force: bool = False) -> None:
    name = connectome.name
    with new_folder(folder_of(name), lambda: check_replaceable(name, force)) as folder:
        for array in _ARRAYS:
            (folder / f"{array}.bin").write_bytes(little_endian(getattr(connectome.graph, array)))
        table = connectome.annotations.combine_chunks()
        with (folder / _ANNOTATIONS).open("wb") as file, pa.ipc.new_file(file, table.schema) as out:
            out.write_table(table)
        manifest = {
            "format": FORMAT,
            "neurons": connectome.n_neurons,
            "edges": connectome.n_edges,
            **asdict(connectome.facts),
            "origin": asdict(connectome.origin),
            "files": checksums_in(folder),
        }
        (folder / _MANIFEST).write_text(to_json(manifest | {"checksum": seal_of(manifest)}))
    logger.info("stored %s in %s", name, folder_of(name))


def remove(name: str) -> None:
    """Removes a connectome from the store, and any unfinished download of it."""
    folders = [folder for folder in (folder_of(name), downloads_of(name)) if folder.exists()]
    if not folders:
        raise InputError(f"There is no stored connectome named {name}.{suggest(name, names())}")
    for folder in folders:
        remove_folder(folder)


def read_manifest(name: str) -> Manifest:
    try:
        manifest: Manifest = read_versioned(folder_of(name) / _MANIFEST, FORMAT)
    except (FileNotFoundError, ValueError) as error:
        raise DamagedStoreError(name, f"{_MANIFEST} cannot be read") from error
    if "checksum" not in manifest or is_altered(manifest):
        raise DamagedStoreError(name, f"{_MANIFEST} has changed since it was written")
    return manifest


def open_stored(name: str) -> Connectome:
    """Checks every byte first, so that the kernel never reads a damaged graph."""
    manifest = read_manifest(name)
    try:
        return _open(name, manifest)
    except FileNotFoundError as error:
        raise DamagedStoreError(name, f"{Path(error.filename).name} is missing") from error
    except (ValueError, TypeError, KeyError, pa.ArrowException) as error:
        raise_if_out_of_memory(error)
        raise DamagedStoreError(name, error) from error


def _open(name: str, manifest: Manifest) -> Connectome:
    def mapped(file_name: str, below: int | None = None) -> mmap.mmap | bytes:
        with (folder_of(name) / file_name).open("rb") as file:
            if _scan(file, below) != manifest["files"][file_name]:
                raise ValueError(f"{file_name} has changed since it was written")
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""

    bounds = {"targets": manifest["neurons"], "synapses": limits.SYNAPSES_PER_EDGE + 1}
    arrays: dict[str, NDArray[Any]] = {
        array: np.frombuffer(mapped(f"{array}.bin", bounds.get(array)), dtype)
        for array, dtype in _ARRAYS.items()
    }
    graph = Graph(**arrays)
    annotations = pa.ipc.open_file(pa.py_buffer(mapped(_ANNOTATIONS))).read_all()
    _check_shape(graph, annotations, manifest["neurons"], manifest["edges"])
    origin: Mapping[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in manifest["origin"].items()
    }
    facts = Facts(manifest["content_hash"], manifest["synapses"], manifest["median_input_synapses"])
    return Connectome(name, graph, annotations, Origin(**origin), facts)


def _scan(file: BinaryIO, below: int | None) -> str | None:
    """Returns the file's checksum, or None if it has a 32-bit value that is not `below` the bound.

    It reads instead of mapping, so that rows which never fire never count as our memory.
    """
    checksum = xxhash.xxh3_128()
    while block := file.read(2**18):
        checksum.update(block)
        if (
            below is not None
            and np.frombuffer(block, "<u4", len(block) // 4).max(initial=0) >= below
        ):
            return None
    return checksum.hexdigest()


def _check_shape(graph: Graph, annotations: pa.Table, neurons: int, edges: int) -> None:
    if not (
        len(graph.ids) == len(graph.sign) == len(graph.row_start) - 1 == len(annotations) == neurons
        and len(graph.targets) == len(graph.synapses) == graph.row_start[-1] == edges
        and graph.row_start[0] == 0
        and (np.diff(graph.row_start) >= 0).all()
        and (np.diff(graph.ids) > 0).all()
        and np.isin(graph.sign, (-1, 0, 1)).all()
    ):
        raise ValueError("its arrays do not fit together")
