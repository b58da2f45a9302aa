"""A finished analysis and its folder. Users get it wrapped in an `Analysis`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drosim.base.arrays import Row
from drosim.base.atomic import new_file
from drosim.base.errors import InputError, warn
from drosim.base.files import checksum_of, read_versioned, seal_of, to_json
from drosim.base.folders import ANALYSIS_RECORD, changed_files, check_folder
from drosim.base.words import as_part, neuron_name, with_paper_name
from drosim.results.folder_reader import reading
from drosim.results.folder_writer import save_as_float32
from drosim.results.records import AnalysisRecord
from drosim.results.upgrading import upgrade
from drosim.tables.encoding import decode

FORMAT = 1
TRIALS = "trials.parquet"
CELLS = "cells.parquet"
PROFILE = "profile.toml"
SIGNIFICANT = 0.05  # the q below which an effect counts as found

Part = Any  # the content of a further file: an Arrow table, an array or a text


class AnalysisData:
    def __init__(self, record: AnalysisRecord, parts: Mapping[str, Part]) -> None:
        """`parts` are by their files' names."""
        self.record = record
        self.parts = parts
        self.table: pa.Table = parts[record["table_file"]]
        self.trials: pa.Table = parts[TRIALS]
        self.kind = record["kind"]
        self.stormed = record["stormed"]
        self.synthetic = record["connectome"]["synthetic"]
        names: list[str] = self.table.column_names
        # The columns that say what a row is.
        self.labels = names[: names.index("readout") + 1] if "readout" in names else []
        self._readouts = {entry["name"]: entry for entry in record["readouts"]}
        units = {entry.get("unit", "Hz") for entry in self._readouts.values()} or {"Hz"}
        self.unit = units.pop() if len(units) == 1 else None  # if its rows share one

    def shown(self, row: Row, column: str) -> str:
        """Returns one of a row's `labels`. A single neuron has its type and side."""
        value = row[column]
        if column == "readout" and (label := self._facts(value).get("label")):
            return self.with_paper_name(label)
        if column == self.labels[0] and "side" in row and str(value).isdecimal():
            return self.with_paper_name(neuron_name(value, row.get("type"), row["side"]))
        if column == "candidate" and row.get("n_whole"):
            return as_part(self.with_paper_name(value), row["n_neurons"], row["n_whole"])
        if column in ("candidate", "members", "readout"):
            return " + ".join(map(self.with_paper_name, str(value).split(" + ")))
        return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    def quantity(self, readout: str | None = None) -> str:
        """Returns what is measured in one read-out, or in all."""
        names = [readout] if readout else self._readouts
        words = {self._facts(name).get("quantity", "rate") for name in names} or {"rate"}
        return str(words.pop()) if len(words) == 1 else "value"

    def unit_of(self, readout: str | None) -> str | None:
        return self._facts(readout).get("unit", "Hz") if readout else self.unit

    def has_cells(self, readout: str) -> bool:
        return self._facts(readout).get("n_neurons") != 0

    def is_graded(self, row: Row) -> bool:
        return bool(row.get("graded") or self._facts(row.get("readout")).get("graded"))

    def _facts(self, readout: Any) -> Mapping[str, Any]:
        return self._readouts.get(readout, {})

    def with_paper_name(self, name: str) -> str:
        return with_paper_name(name, self.record["paper_names"])


def write_analysis(folder: Path, analysis: AnalysisData) -> None:
    """Writes an analysis to a folder.

    The record goes last, and only then says that the folder is finished.
    """
    record = analysis.record
    files = {}
    metadata = {
        "connectome": record["connectome"]["name"],
        "synthetic": str(analysis.synthetic).lower(),
    }
    for name, part in analysis.parts.items():
        with new_file(folder / name) as path:
            if isinstance(part, str):
                path.write_text(part, "utf-8")
            elif isinstance(part, np.ndarray):
                save_as_float32(path, part)
            else:
                pq.write_table(part.replace_schema_metadata(metadata), path)
        files[name] = checksum_of(folder / name)
    record["files"] = files
    record["checksum"] = seal_of(record)
    with new_file(folder / ANALYSIS_RECORD) as path:
        path.write_text(to_json(record))


def read_analysis_record(folder: Path) -> AnalysisRecord:
    return upgrade(_written_record(folder))


def _written_record(folder: Path) -> AnalysisRecord:
    if not (folder / ANALYSIS_RECORD).is_file():
        raise InputError(f"{folder} is not a drosim analysis: it has no {ANALYSIS_RECORD}.")
    with reading(folder, ANALYSIS_RECORD):
        record: AnalysisRecord = read_versioned(folder / ANALYSIS_RECORD, FORMAT)
        names = list(record["files"])
        is_sound = (
            isinstance(record["finished"], bool)
            and isinstance(record["kind"], str)
            and all(Path(name).name == name for name in names)
            and TRIALS in names
            and len(names) > 1
            and upgrade(record)["table_file"] in names
        )
        if not is_sound:
            raise ValueError(ANALYSIS_RECORD)
    return record


def read_analysis_data(folder: Path) -> AnalysisData:
    record = _written_record(folder)
    if not record["finished"]:
        raise InputError(f"The {record['kind']} in {folder} is unfinished. Run it again to go on.")
    edited = [
        name
        for name in changed_files(folder, record, ANALYSIS_RECORD)
        if _is_for_editing(folder / name)
    ]
    check_folder(folder, record, ANALYSIS_RECORD, edited)
    record = upgrade(record)
    for name in edited:
        remark = (
            f"{folder / name} has been edited since the {record['kind']} wrote it. The tables are "
            "as they were, and do not show that change."
        )
        record["warnings"].append(remark)
        warn(remark)
    with reading(folder, ANALYSIS_RECORD):
        return AnalysisData(record, {name: _read_part(folder / name) for name in record["files"]})


def _is_for_editing(path: Path) -> bool:
    """Returns whether it is an experiment or a profile, which users go on working with."""
    return path.suffix == ".toml" and path.is_file()


def _read_part(path: Path) -> Part:
    if path.suffix == ".npy":
        return np.load(path, "r", allow_pickle=False)
    if path.suffix == ".parquet":
        return pq.read_table(path)
    return (
        decode(path.read_bytes(), str(path))[0]
        if path.suffix == ".toml"
        else path.read_text("utf-8")
    )
