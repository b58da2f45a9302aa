"""A run as a Neurodata Without Borders file. Its trials lie end to end on one clock."""

import datetime
import json
from pathlib import Path

import numpy as np
from hdmf.common import VectorData, VectorIndex
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from pynwb.misc import Units

from drosim.results.describing import describe_experiment
from drosim.results.folder_writer import seconds_at
from drosim.results.recording import sha256_of_arrays
from drosim.results.result import Result


def write_nwb(path: Path, result: Result) -> None:
    record = result.record
    fly, dt, steps = record["connectome"], result._dt, record["steps"]
    content = json.dumps(record)
    file = NWBFile(
        session_description=(
            f"A simulation, not a recording, of {fly['name']}{' (synthetic)' * result.synthetic}. "
            + " ".join([describe_experiment(record["experiment"]), *record["warnings"]])
        ),
        identifier=sha256_of_arrays(np.frombuffer(content.encode(), np.uint8)),
        session_start_time=datetime.datetime.fromisoformat(record["created"]),
        related_publications=[fly["citation"]],
        was_generated_by=[["drosim", record["versions"]["drosim"]]],
        notes=content,
    )
    file.add_trial_column("spikes_sha256", "The digest of the trial's spikes")
    file.add_trial_column("storm_onset", "Seconds from the trial's start; NaN without a storm")
    for number, trial in enumerate(result.trials):
        start, stop = seconds_at(np.array([number, number + 1]) * steps, dt).tolist()
        onset = np.nan if trial.storm_onset_ms is None else trial.storm_onset_ms / 1000
        file.add_trial(start, stop, spikes_sha256=trial.spikes_sha256, storm_onset=onset)
    file.units = _units(result)
    if traced := record["experiment"]["record"].get("voltage"):
        traces = TimeSeries(
            name="voltage",
            description=f"After each step. The columns are the neurons {', '.join(traced)}.",
            data=np.concatenate([trial.voltage for trial in result.trials]),
            unit="volts",
            conversion=0.001,
            rate=1000 / dt,
        )
        file.add_acquisition(traces)
    with NWBHDF5IO(path, "w") as output:
        output.write(file)


def _units(result: Result) -> Units:
    """Every neuron, silent ones too."""
    steps, size = result._record["steps"], len(result._ids)
    parts = [result._arrays.spikes(number) for number in range(len(result.trials))]
    step = np.concatenate([part[0].astype(np.int64) + n * steps for n, part in enumerate(parts)])
    neuron = np.concatenate([part[1] for part in parts])
    times = seconds_at(step[np.argsort(neuron, kind="stable")], result._dt)
    spikes = VectorData(name="spike_times", description="Seconds", data=times)
    ends = np.cumsum(np.bincount(neuron, minlength=size)).astype(np.uint64)
    columns = [spikes, VectorIndex(name="spike_times_index", data=ends, target=spikes)]
    for name, column in (("cell_type", "type"), ("side", "side"), ("superclass", "superclass")):
        labels = [(text or "").replace("\0", "") for text in result._neurons[column].to_pylist()]
        columns.append(VectorData(name=name, description="From the connectome", data=labels))
    for name, section, meaning in (
        ("driven", "drive", "Whether a drive named it"),
        ("silenced", "silence", "Whether its output was cut; it still fires"),
    ):
        columns.append(VectorData(name=name, description=meaning, data=result._named_in(section)))
    return Units(
        name="units",
        description="Simulated neurons, by their IDs in the connectome",
        id=result.ids,
        columns=columns,
        resolution=result._dt / 1000,
    )
