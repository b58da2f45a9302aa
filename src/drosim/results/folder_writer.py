"""Writes a result folder, trial by trial. docs/reference/formats.md has the format."""

import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from drosim.base.arrays import NOBODY, Arrays, Ints, little_endian, seconds_at, to_arrow
from drosim.base.files import checksums_in, seal_of, write_json
from drosim.base.folders import (
    LEARNING,
    NEURONS,
    RATES,
    RECORD,
    RELEASE,
    SENSED,
    SPIKES,
    STATE,
    TRAJECTORY,
    VOLTAGE,
)
from drosim.connectome.annotations import annotations_key
from drosim.connectome.connectome import kept_for
from drosim.models.stimulus import WHOLE_SPIKE
from drosim.plan.plan import Plan
from drosim.results.rates import Tally
from drosim.results.records import RunRecord
from drosim.results.trial_log import TrialLog

FORMAT = 1
_TRIAL = ("trial", pa.int32())
_ID = ("id", pa.int64())
_EVENT = [_TRIAL, ("step", pa.int32()), _ID, ("time", pa.float64())]
_COLUMNS = {
    SPIKES: _EVENT,
    RELEASE: [*_EVENT[:3], ("amount", pa.int32())],
    VOLTAGE: [*_EVENT, ("v", pa.float32())],
}


class FolderWriter(contextlib.ExitStack):
    def __init__(self, folder: Path, plan: Plan) -> None:
        super().__init__()
        self._folder = folder
        self._plan = plan
        self._tally = Tally(plan.network.size)
        self._spikes = np.zeros(plan.network.size, np.int64)
        cells = plan.network.physiology
        self._graded = cells.tables["graded"] if cells else NOBODY
        fly = plan.connectome
        self._metadata = {"connectome": fly.name, "synthetic": json.dumps(fly.synthetic)}
        reported = [(a.column, pa.float32()) for a in plan.network.model.state if a.column]
        self._columns = _COLUMNS | {STATE: [_TRIAL, _ID, *reported]}
        self._writers: dict[str, pq.ParquetWriter] = {}

    def add(self, log: TrialLog) -> None:
        network = self._plan.network
        trial = log.trial
        totals = log.counts.astype(np.float64)
        if len(self._graded):
            self._writer(RELEASE)
        for step, neuron, amount in zip(*(spool.blocks() for spool in log.released), strict=True):
            self._write(RELEASE, trial, step, network.ids[neuron], amount)
            totals += np.bincount(neuron, amount, network.size) / WHOLE_SPIKE
        self._spikes += log.counts
        self._tally.add(active := np.flatnonzero(totals), totals[active])
        self._writer(SPIKES)  # a typed, empty file when nothing fires
        for step, neuron in zip(log.step.blocks(), log.neuron.blocks(), strict=True):
            self._write(SPIKES, trial, *self._events(step, neuron))
        if log.state:
            self._write(STATE, trial, network.ids, *log.state.values())
        for table in log.learning():
            self._columns[LEARNING] = list(zip(table.schema.names, table.schema.types, strict=True))
            self._writer(LEARNING).write_table(table)
        if log.behaviour:
            for name, tables in (
                (TRAJECTORY, log.behaviour.trajectory()),
                (SENSED, log.behaviour.sensed()),
            ):
                for table in tables:
                    self._columns[name] = list(
                        zip(table.schema.names, table.schema.types, strict=True)
                    )
                    self._writer(name).write_table(table)
        done = 0
        for voltage in log.voltage.blocks():
            step, column = np.divmod(np.arange(done, done + len(voltage)), len(network.traced))
            events = self._events(step.astype(np.int32), network.traced[column])
            self._write(VOLTAGE, trial, *events, voltage)
            done += len(voltage)

    def finish(self, record: RunRecord, tables: Arrays) -> None:
        """Adds the files' checksums to `record`, and writes it last."""
        self.close()
        (self._folder / NEURONS).write_bytes(self._neurons())
        (self._folder / RATES).write_bytes(self._as_parquet(self._rates()))
        for name, values in tables.items():
            save_as_float32(self._folder / name, values)
        record["files"] = checksums_in(self._folder)
        record["checksum"] = seal_of(record)
        write_json(self._folder / RECORD, record)

    def _neurons(self) -> memoryview:
        """Returns the annotations as a file, which is the same for every run on a connectome."""
        fly = self._plan.connectome

        def written() -> Arrays:
            return {"bytes": np.frombuffer(self._as_parquet(fly.annotations), np.uint8)}

        key = pa.__version__, self._metadata, annotations_key(fly.annotations)
        return kept_for(fly, "neurons", key, written)["bytes"].data

    def _as_parquet(self, table: pa.Table) -> pa.Buffer:
        pq.write_table(
            table.replace_schema_metadata(self._metadata),
            sink := pa.BufferOutputStream(),
            use_dictionary=[name for name in table.column_names if name not in ("id", "instance")],
            write_statistics=False,
        )
        return sink.getvalue()

    def _events(self, step: Ints, neuron: Ints) -> tuple[NDArray[Any], ...]:
        return (
            step,
            self._plan.network.ids[neuron],
            seconds_at(step, self._plan.experiment.parameters.dt),
        )

    def _writer(self, name: str) -> pq.ParquetWriter:
        if name not in self._writers:
            writer = pq.ParquetWriter(
                self._folder / name,
                pa.schema(self._columns[name], self._metadata),
                use_dictionary=["id", "pre", "post"],
                compression="zstd" if name == SENSED else "snappy",
                column_encoding=dict.fromkeys(("trial", "step"), "DELTA_BINARY_PACKED"),
                write_statistics=["trial", "step"],
            )
            self._writers[name] = self.enter_context(writer)
        return self._writers[name]

    def _write(self, name: str, trial: int, *columns: NDArray[Any]) -> None:
        writer = self._writer(name)
        arrays = [to_arrow(c) for c in (np.full(len(columns[0]), trial, np.int32), *columns)]
        writer.write_table(pa.Table.from_arrays(arrays, schema=writer.schema))

    def _rates(self) -> pa.Table:
        plan = self._plan
        rate, spread = self._tally.rates(plan.steps * plan.experiment.parameters.dt / 1000)
        everyone = np.arange(plan.network.size)
        columns = {
            "rate": rate,
            "rate_sd": spread,
            "n_spikes": self._spikes,
            "driven": np.isin(everyone, plan.schedule.driven),
            "silenced": np.isin(everyone, plan.schedule.silenced),
            "stimulated": plan.stimulated,
        }
        if plan.rest:
            columns["rest"] = plan.rest.rate.astype(np.float64)
        if len(self._graded):
            columns["graded"] = np.isin(everyone, self._graded)
        table = plan.connectome.annotations.select(["id", "type", "side"])
        for name, values in columns.items():
            table = table.append_column(name, to_arrow(values))
        return table


def save_as_float32(path: Path, values: NDArray[Any]) -> None:
    """Saves the values a block at a time, since a table may be mapped from a file larger than
    memory.
    """
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": values.shape}
        np.lib.format.write_array_header_1_0(file, header)
        rows = max(1, 2**20 // values.shape[1])
        for first in range(0, len(values), rows):
            file.write(little_endian(np.asarray(values[first : first + rows], np.float32)))
