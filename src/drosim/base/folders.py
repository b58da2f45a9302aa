"""The folders that commands write: their files, their checksums, and when one may be replaced."""

import contextlib
import functools
import json
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import xxhash

from drosim.base.atomic import AlreadyThereError, is_work_folder, new_folder, scratch_folder
from drosim.base.errors import DrosimError
from drosim.base.files import checksum_of, is_altered
from drosim.base.memo import Memo

RECORD = "run.json"
ANALYSIS_RECORD = "analysis.json"
SENSE_RECORD = "sense.json"
REPORT = "report.html"
REPORT_MARK = '<meta name="generator" content="drosim">'
JOURNAL = "progress.jsonl"
LOCK = ".lock"  # of an unfinished analysis
SPIKES = "spikes.parquet"
RATES = "rates.parquet"
NEURONS = "neurons.parquet"
STATE = "state.parquet"
VOLTAGE = "voltage.parquet"
LEARNING = "learning.parquet"
RELEASE = "release.parquet"
TRAJECTORY = "trajectory.parquet"
SENSED = "sensed.parquet"
Destination = str | os.PathLike[str] | None
_LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}
_LISTED = Memo[dict[str, str]](1)


class DamagedResultError(DrosimError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"The result in {folder} is damaged: {cause}.\nRestore it from a copy, or run it again."
        )


def check_if_stored(path: Path) -> None:
    """Raises if a file that drosim wrote into one of its folders is not as it was written."""
    for name in (RECORD, ANALYSIS_RECORD, SENSE_RECORD):
        try:
            record = json.loads((path.parent / name).read_bytes())
            checksum = record["files"][path.name]
            _ = record["versions"]["drosim"]
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            continue
        if is_altered(record) or (checksum and checksum_of(path) != checksum):
            changed = name if is_altered(record) else path.name
            raise DamagedResultError(path.parent, f"{changed} has changed since it was written")


def check_folder(
    folder: Path, record: Mapping[str, Any], record_name: str, may_differ: Collection[str] = ()
) -> None:
    if changed := [n for n in changed_files(folder, record, record_name) if n not in may_differ]:
        raise DamagedResultError(folder, f"{', '.join(changed)} is missing or has changed")


def changed_files(folder: Path, record: Mapping[str, Any], record_name: str) -> list[str]:
    """Returns the folder's files that are missing, or not as they were written."""
    return ([record_name] if is_altered(record) else []) + [
        name
        for name, checksum in record["files"].items()
        if not (folder / name).is_file() or checksum_of(folder / name) != checksum
    ]


def check_replaceable(folder: Path, force: bool) -> None:
    """Raises if the folder may not be replaced.

    Only `force` replaces anything, and only a result that holds nothing of the user's.
    """
    try:
        name = next((n for n in (RECORD, ANALYSIS_RECORD) if (folder / n).exists()), SENSE_RECORD)
        files = _files_listed_in((folder / name).read_bytes())
        ours = {name, JOURNAL, LOCK, *files, *_LEFT_BY_FILE_BROWSERS}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise AlreadyThereError(
            f"{folder} exists and is not a drosim result, so not even --force replaces it.\n"
            "Choose another name."
        ) from None
    if not force:
        raise AlreadyThereError(f"{folder} already holds a result. Use --force to replace it.")
    # An experiment or a profile that was edited is the user's work now.
    ours -= {
        file
        for file, checksum in files.items()
        if file.endswith(".toml")
        and checksum
        and (folder / file).is_file()
        and checksum_of(folder / file) != checksum
    }
    ours |= {REPORT} if is_report(folder / REPORT) else set()
    ours |= {path.name for path in folder.iterdir() if is_work_folder(path)}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in ours):
        raise AlreadyThereError(
            f"{folder} also holds {', '.join(others[:5])}, which --force would destroy.\n"
            "Move what you have added, or choose another name."
        )


def _files_listed_in(content: bytes) -> dict[str, str]:
    """Returns a record's checksums. A run asks three times, and a profile's record is long."""

    def parsed() -> dict[str, str]:
        record = json.loads(content)
        _ = record["versions"]["drosim"]  # other programs write a run.json too
        return dict(record["files"])

    return _LISTED.get(xxhash.xxh3_128_digest(content), parsed)


def source_mark(fingerprint: str) -> str:
    """Returns the tag by which a report says what it is of."""
    return f'<meta name="drosim-source" content="{fingerprint}">'


def is_report(path: Path, fingerprint: str | None = None) -> bool:
    """Returns whether drosim wrote this report; with a `fingerprint`, for just that source."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(500)
    return REPORT_MARK.encode() in head and (
        not fingerprint or source_mark(fingerprint).encode() in head
    )


@contextlib.contextmanager
def folder_for(out: Destination, force: bool) -> Iterator[Path]:
    """Yields a folder that becomes `out`, or a temporary one."""
    if out is None:
        with scratch_folder() as scratch:
            yield scratch
        return
    target = Path(out).expanduser()
    with new_folder(target, functools.partial(check_replaceable, target, force)) as work:
        yield work
