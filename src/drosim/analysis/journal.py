"""An unfinished analysis on disk: a line for each finished task, so that it can be resumed."""

import contextlib
import functools
import json
from collections.abc import Generator
from pathlib import Path

import xxhash

from drosim.analysis.tasks import Measurement
from drosim.base.atomic import AlreadyThereError, explaining_full_disk, new_folder
from drosim.base.files import to_json
from drosim.base.folders import ANALYSIS_RECORD, JOURNAL, LOCK, check_replaceable
from drosim.base.locks import LockedError, holding
from drosim.results.analysis_data import read_analysis_record
from drosim.results.records import AnalysisRecord
from drosim.results.upgrading import upgrade_trial


class OtherAnalysisError(AlreadyThereError):
    """The folder holds one of another experiment, or with other options."""


class Journal(contextlib.ExitStack):
    """Keeps an analysis's finished runs on disk, so that it can go on after a stop.

    `record` is that of the analysis, whose `fingerprint` says if a folder is its own.
    """

    def __init__(self, folder: Path, record: AnalysisRecord, force: bool) -> None:
        super().__init__()
        self._folder = folder
        is_analysis = (folder / ANALYSIS_RECORD).is_file()
        self.is_finished: bool = is_analysis and not force and self._check_own(record)["finished"]
        if self.is_finished:
            return
        if is_analysis and force:
            self._lock()  # not even --force takes a folder from a running command
            self.close()
        if force or not is_analysis:
            self._create(record, force)
        self._lock()
        try:  # again, since another command may have come between
            self.is_finished = self._check_own(record)["finished"]
        except BaseException:
            self.close()
            raise

    def read(self) -> Generator[tuple[str, Measurement], None, None]:
        """Yields the runs that the journal holds.

        A line that a kill has cut short, or that is damaged, is simply done again.
        """
        with contextlib.suppress(FileNotFoundError), (self._folder / JOURNAL).open("rb") as lines:
            for line in lines:
                checksum, _, content = line.strip().partition(b" ")
                if checksum == xxhash.xxh3_64_hexdigest(content).encode():
                    for key, measured in json.loads(content).items():
                        yield key, upgrade_trial(measured)

    def add(self, measurements: dict[str, Measurement]) -> None:
        content = json.dumps(measurements, separators=(",", ":")).encode()
        with explaining_full_disk(self._folder), (self._folder / JOURNAL).open("ab") as file:
            file.write(b"\n" + xxhash.xxh3_64_hexdigest(content).encode() + b" " + content)

    def discard(self) -> None:
        (self._folder / JOURNAL).unlink(missing_ok=True)
        self.close()
        with contextlib.suppress(OSError):
            (self._folder / LOCK).unlink()

    def _create(self, record: AnalysisRecord, force: bool) -> None:
        check = functools.partial(check_replaceable, self._folder, force)
        with new_folder(self._folder, check) as work:
            (work / ANALYSIS_RECORD).write_text(to_json(record))

    def _check_own(self, record: AnalysisRecord) -> AnalysisRecord:
        found = read_analysis_record(self._folder)
        if found.get("fingerprint") != record["fingerprint"]:
            raise OtherAnalysisError(
                f"{self._folder} holds a {found['kind']} of another experiment, or with other "
                "options.\nChoose another folder, or use --force to replace it."
            )
        return found

    def _lock(self) -> None:
        try:
            self.enter_context(holding(self._folder / LOCK))
        except LockedError:
            raise AlreadyThereError(
                f"Another drosim is working in {self._folder}. Wait for it, or stop it."
            ) from None
