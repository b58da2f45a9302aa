"""Finds the published files that `drosim data get` has stored, other than connectomes."""

import contextlib
from pathlib import Path

from drosim.base.errors import DrosimError, InputError
from drosim.base.files import checksum_of, read_versioned
from drosim.base.home import home

FORMAT = 1
RECORD = "resource.json"


def folder_of(name: str) -> Path:
    return home() / "resources" / name


def is_stored(name: str) -> bool:
    return (folder_of(name) / RECORD).is_file()


def records() -> list[Path]:
    """Returns a file for each stored download, which is written anew when that is."""
    return list(home().glob(f"resources/*/{RECORD}"))


def stored_files(name: str, files: list[str], place: str) -> tuple[list[Path], str]:
    """Returns a download's paths, once they are checked, and what users should know of them."""
    if not is_stored(name):
        raise InputError(
            f"{place} needs {name}, which is not in the store. Get it with `drosim "
            f"data get {name}`."
        )
    paths = [folder_of(name) / file for file in files]
    with contextlib.suppress(OSError, ValueError, KeyError):
        record = read_versioned(folder_of(name) / RECORD, FORMAT)
        if all(checksum_of(path) == record["files"][path.name] for path in paths):
            return paths, record["note"]
    raise DrosimError(
        f"The stored {name} is damaged. Get it again with `drosim data get {name} --force`."
    )
