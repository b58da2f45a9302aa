"""A `Simulation` in one file. docs/reference/formats.md has the format."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from drosim.base import limits
from drosim.base.arrays import NOBODY, Arrays, Ints
from drosim.base.atomic import AlreadyThereError, new_file
from drosim.base.errors import DrosimError, InputError, raise_if_out_of_memory
from drosim.base.files import parse_versioned, to_json
from drosim.connectome.connectome import Connectome
from drosim.connectome.loading import same_connectome
from drosim.connectome.provenance import Provenance, describe_origin
from drosim.engine.controls import Controls
from drosim.engine.live_senses import unpacked_organs
from drosim.engine.runs import parse
from drosim.experiment.sources import Request
from drosim.experiment.stored import ExperimentRecord, to_record, with_tables
from drosim.models.constants import ConstantsRecord
from drosim.models.snapshot import Snapshot
from drosim.plan.plan import make_plan
from drosim.results.upgrading import upgrade

FORMAT = 1
_RECORD = "checkpoint.json"
_BODY = "body/"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError)


class CheckpointRecord(Provenance):
    format: int
    constants: ConstantsRecord
    trial: int
    step: int
    storm_onset_ms: float | None
    lag_ms: float
    experiment: ExperimentRecord


@dataclass(frozen=True)
class Checkpoint:
    controls: Controls
    snapshot: Snapshot
    storm_onset_ms: float | None
    recent_spikes: Ints
    lag_ms: float  # by which rounding has left the clock behind the durations asked for
    body: Mapping[str, Arrays]  # by part; empty without one


def write_checkpoint(path: Path, saved: Checkpoint, force: bool) -> None:
    if path.exists() and not _is_checkpoint(path):
        raise AlreadyThereError(f"{path} exists and is not a checkpoint. Choose another name.")
    if path.exists() and not force:
        raise AlreadyThereError(f"{path} already holds a checkpoint. force=True replaces it.")
    controls = saved.controls
    snapshot = saved.snapshot
    experiment, tables = to_record(controls.plan.experiment, controls.plan.connectome)
    record: CheckpointRecord = {
        "format": FORMAT,
        **describe_origin(controls.plan.connectome, controls.network.model.version),
        "constants": controls.plan.constants,
        "trial": snapshot.trial,
        "step": snapshot.step,
        "storm_onset_ms": saved.storm_onset_ms,
        "lag_ms": saved.lag_ms,
        "experiment": experiment,
    }
    arrays = snapshot.to_arrays() | {
        "rate": controls.rate,
        **({"driven": controls.network.driven} if len(controls.network.keeping_refractory) else {}),
        "injected": controls.network.injected,
        "current": controls.current,
        "silent": controls.silent,
        **({"held": controls.held} if controls.network.physiology else {}),
        "recent_spikes": saved.recent_spikes,
        **{
            f"{n}/{part}": a
            for n, sense in controls.organs.items()
            for part, a in sense.pack().items()
        },
        **{f"{_BODY}{n}/{name}": a for n, part in saved.body.items() for name, a in part.items()},
        **{
            name.removesuffix(".npy"): t.astype(np.float32, copy=False)
            for name, t in tables.items()
        },
    }
    with new_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_RECORD, to_json(record))
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def read_checkpoint(
    path: Path, connectome: Connectome | str | None, threads: int | None
) -> Checkpoint:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a checkpoint that Simulation.save wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            limits.refuse_above(limits.UNPACKED_BYTES, size, "unpacked bytes", str(path))
            if archive.testzip():
                raise ValueError("a checksum differs")
            record = parse_versioned(archive.read(_RECORD), path, FORMAT)
            arrays = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _RECORD
            }
        return _rebuild(path, upgrade(record), arrays, connectome, threads)
    except InputError:
        raise
    except (*_DAMAGE, NotImplementedError, RuntimeError, OSError) as error:
        raise_if_out_of_memory(error)
        raise DrosimError(
            f"{path} is damaged, or is not a checkpoint ({error}). Restore it from a copy."
        ) from error


def _rebuild(
    path: Path,
    record: CheckpointRecord,
    arrays: Arrays,
    connectome: Connectome | str | None,
    threads: int | None,
) -> Checkpoint:
    fly = same_connectome(record["connectome"], connectome, path)
    keys = with_tables(record["experiment"], {f"{name}.npy": a for name, a in arrays.items()})
    experiment = parse(Request(keys, str(path)), fly, None)[1]
    model = record["versions"]["model"]
    plan = make_plan(fly, replace(experiment, least_model=model), record["constants"])
    packed: dict[str, Arrays] = {}
    for name, values in arrays.items():
        sense, _, part = name.rpartition("/")
        packed.setdefault(sense, {})[part] = values
    controls = Controls(plan, unpacked_organs(plan.experiment.context(fly, threads), packed))
    controls.make_driven(arrays.get("driven", NOBODY), str(path))
    controls.rate[:] = arrays["rate"]
    controls.silent[:] = arrays["silent"]
    controls.held[:] = arrays.get("held", -1)
    controls.set_current(arrays["injected"], arrays["current"])
    snapshot = Snapshot.from_arrays(
        controls.network, int(record["trial"]), int(record["step"]), arrays
    )
    storm = record["storm_onset_ms"], arrays["recent_spikes"]
    body = {
        name.removeprefix(_BODY): part for name, part in packed.items() if name.startswith(_BODY)
    }
    return Checkpoint(controls, snapshot, *storm, float(record["lag_ms"]), body)


def _is_checkpoint(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "drosim" in json.loads(archive.read(_RECORD))["versions"]
    except (*_DAMAGE, OSError):
        return False
