"""A run as a Neurodata Without Borders file. Its trials lie end to end on one clock."""

import datetime
import json
from pathlib import Path

import h5py
import numpy as np
from hdmf.common import VectorData, VectorIndex
from pynwb import NWBHDF5IO, H5DataIO, NWBFile, TimeSeries
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject
from pynwb.misc import Units

from drosim.base.arrays import Longs, seconds_at, sha256_of_arrays
from drosim.connectome.datasets.known import traits_of
from drosim.experiment.stored import describe_experiment
from drosim.reporting.by_neuron import steps_by_neuron
from drosim.reporting.hdf5 import UnfailingFile, for_hdf5
from drosim.results.run_data import RunData
from drosim.results.storms import has_stormed


def write_nwb(path: Path, result: RunData) -> None:
    record = result.record
    fly = record["connectome"]
    dt = result.dt
    steps = record["steps"]
    content = json.dumps(record)
    file = NWBFile(
        session_description=(
            f"A simulation, not a recording, of {fly['name']}"
            f"{' (synthetic)' if result.synthetic else ''}. "
            + " ".join([describe_experiment(record["experiment"]), *record["warnings"]])
        ),
        identifier=sha256_of_arrays(np.frombuffer(content.encode(), np.uint8)),
        session_start_time=datetime.datetime.fromisoformat(record["created"]),
        related_publications=[fly["citation"]],
        was_generated_by=[["drosim", record["versions"]["drosim"]]],
        notes=content,
        subject=Subject(
            subject_id=fly["content_hash"][:16],
            description=f"The connectome {fly['name']}, which was simulated. Its age is not known.",
            species="Drosophila melanogaster",
            sex=traits_of(fly["dataset"]).sex,
            age="P0D/",
        ),
        trials=_trials(result),
    )
    counts = result.counts(range(len(result.trials)))
    # The two large arrays are laid out empty, and then filled a block at a time.
    times = H5DataIO(shape=(int(counts.sum()),), dtype=np.dtype(np.float64))
    file.units = _units(result, times if counts.any() else np.empty(0), counts)
    if traced := result.protocol.traced_ids:
        voltage = H5DataIO(shape=(len(result.trials) * steps, len(traced)), dtype=np.dtype("f4"))
        traces = TimeSeries(
            name="voltage",
            description=f"After each step. The columns are the neurons {', '.join(traced)}.",
            data=voltage,
            unit="volts",
            conversion=0.001,
            rate=1000 / dt,
        )
        file.add_acquisition(traces)
    with (
        for_hdf5(path) as raw,
        h5py.File(raw, "w") as opened,
        NWBHDF5IO(file=opened, mode="w") as output,
    ):
        output.write(file)
        done = 0
        for block in steps_by_neuron(result, counts, path.parent):
            times.dataset[done : done + len(block)] = seconds_at(block, dt)
            done += len(block)
            raw.raise_if_failed()
        if traced:
            _fill_voltage(voltage, result, len(traced), raw)


def _fill_voltage(voltage: H5DataIO, result: RunData, width: int, raw: UnfailingFile) -> None:
    done = 0
    rest = np.empty(0, np.float32)
    for trial in range(len(result.trials)):
        for block in result.arrays.voltage(trial):
            values = np.concatenate([rest, block])
            rows = len(values) // width
            voltage.dataset[done : done + rows] = values[: rows * width].reshape(rows, width)
            done = done + rows
            rest = values[rows * width :]
            raw.raise_if_failed()


def _trials(result: RunData) -> TimeIntervals:
    trials = result.trials
    edges = seconds_at(np.arange(len(trials) + 1) * result.steps, result.dt)
    onsets = np.array([trial["storm_onset_ms"] for trial in trials], float) / 1000
    columns = (
        ("start_time", "Seconds", edges[:-1]),
        ("stop_time", "Seconds", edges[1:]),
        ("spikes_sha256", "The digest of the trial's spikes", [t["spikes_sha256"] for t in trials]),
        ("storm_onset", "Seconds from the trial's start to a high mean rate, or NaN", onsets),
        ("stormed", "By that rate, or by going on without input", list(map(has_stormed, trials))),
    )
    return TimeIntervals(
        name="trials",
        description="Each starts from rest",
        id=np.arange(len(trials)),
        columns=[VectorData(name=n, description=text, data=data) for n, text, data in columns],
    )


def _units(result: RunData, times: H5DataIO, counts: Longs) -> Units:
    """Returns NWB's table of units, with every neuron, silent ones too."""
    spikes = VectorData(name="spike_times", description="Seconds", data=times)
    ends = np.cumsum(counts).astype(np.uint64)
    columns = [spikes, VectorIndex(name="spike_times_index", data=ends, target=spikes)]
    for name, column in (("cell_type", "type"), ("side", "side"), ("superclass", "superclass")):
        labels = [(text or "").replace("\0", "") for text in result.neurons[column].to_pylist()]
        columns.append(VectorData(name=name, description="From the connectome", data=labels))
    texts = list(map(str, result.ids.tolist()))
    columns.append(VectorData(name="id_text", description="R rounds a long ID", data=texts))
    for name, named, meaning in (
        ("driven", result.protocol.driven, "Whether a drive named it"),
        ("silenced", result.protocol.silenced, "Whether its output was cut; it still fires"),
    ):
        columns.append(VectorData(name=name, description=meaning, data=named))
    return Units(
        name="units",
        description="Simulated neurons, by their IDs in the connectome",
        id=result.ids.copy(),
        columns=columns,
        resolution=result.dt / 1000,
    )
