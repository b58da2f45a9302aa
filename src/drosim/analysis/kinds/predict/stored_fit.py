"""Sets a stored fit up again, from its own folder."""

import os
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis.analysis import Analysis, analysis_data
from drosim.analysis.kinds.fit.fitted_files import EXPERIMENT
from drosim.analysis.kinds.fit.free_values import FreeValues
from drosim.analysis.kinds.score.frame_table import RECORDING, TIME
from drosim.analysis.kinds.score.labels import Label
from drosim.analysis.kinds.score.layout import VERSUS
from drosim.analysis.kinds.score.predicting import Variant
from drosim.analysis.kinds.score.recordings import Recordings, add_parts
from drosim.analysis.kinds.score.scoring import Scoring
from drosim.analysis.kinds.score.sources import read_parts
from drosim.analysis.running import Options
from drosim.base.errors import InputError, shown
from drosim.connectome.connectome import Connectome
from drosim.connectome.loading import same_connectome
from drosim.experiment.parsing import FITTED
from drosim.experiment.sources import read_request
from drosim.results.analysis_data import AnalysisData, read_analysis_data

_KEPT = ("set", "measure", "repeat", "start", "stop", "scale", "weight", "neurons", "value")
_FIT_AGAIN = "Run the fit again, with --force."


class StoredFit:
    """A fit's experiment, recordings and free values, in a study that is to predict from it."""

    def __init__(
        self, given: object, connectome: Connectome | str | None, options: Options
    ) -> None:
        self.data = data = _opened(given)
        record = data.record
        asked = record["question"]
        if "indicator" not in asked and "dff" in pc.unique(data.table["measure"]).to_pylist():
            raise InputError(f"An earlier drosim made this fit, with another ΔF/F. {_FIT_AGAIN}")
        keys = tomllib.loads(data.parts[EXPERIMENT])
        keys.pop(FITTED, None)
        request = replace(read_request(keys), place=EXPERIMENT)
        fly = _connectome_of(data, connectome)
        self.work = work = Scoring("predict", fly, request, options, False)
        usual = {key: asked.get(key) for key in ("indicator", "scale", "start", "stop")}
        self.reading = work.reading(None, **usual)
        self.baseline = asked.get("baseline")
        recordings = Recordings()
        for table in _recordings_of(data):
            add_parts(read_parts(table, self.reading, []), self.reading, recordings)
        recordings.remarks.clear()  # the fit has told how they were read
        work.take(recordings, self.reading, self.baseline)
        work.settle()
        self.labels = [Label(*label) for label in record.get("labels", [])]
        rows = data.parts["parameters.parquet"].to_pylist()
        self.bounds = {row["key"]: asked["free"][row["key"]] for row in rows}
        self.free = FreeValues(self.bounds, work.predictor, work.indicator)
        pairs = zip(self.free.each, rows, strict=True)
        self.position = np.array([own.position_of(row["value"]) for own, row in pairs])
        work.study.fingerprint.add([record.get("fingerprint"), self.position.tolist()])

    def check_spikes(self) -> None:
        """Raises unless the fit's conditions still give the spikes that they gave."""
        variant = Variant("stored", self.free.values(self.position))
        (found,) = self.work.predictor.predict("Checking the fit", [variant])
        now = {measured["spikes_sha256"] for _, trials in found.runs for measured in trials}
        if now != set(self.data.trials["spikes_sha256"].to_pylist()):
            raise InputError(
                "This fit's conditions no longer give the spikes that they gave. Its "
                f"{EXPERIMENT}, or a file that that names, has changed.\nUndo the change, or run "
                "the fit again."
            )


def _opened(given: object) -> AnalysisData:
    if isinstance(given, Analysis):
        data = analysis_data(given)
    elif isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        data = read_analysis_data(path.parent if path.name == EXPERIMENT else path)
    else:
        raise InputError(
            f"{shown(given)} is not a fit. Give what drosim.fit returned, or its folder."
        )
    if data.kind != "fit":
        raise InputError(f"A prediction needs a fit, and this is a {data.kind}. Run `drosim fit`.")
    return data


def _connectome_of(data: AnalysisData, given: Connectome | str | None) -> Connectome:
    identity = data.record["connectome"]
    try:
        return same_connectome(identity, given, "This fit")
    except InputError as error:
        raise InputError(f"This fit needs its connectome, {identity['name']}. {error}") from None


def _recordings_of(data: AnalysisData) -> Iterator[pa.Table]:
    """Yields the fit's recordings as it read them: a table for each set, and another for its
    traces.
    """
    table = data.table
    sets = table["set"].cast(pa.string())
    is_frame = table[TIME].is_valid() if RECORDING in table.column_names else pc.is_null(sets)
    for name in pc.unique(sets).to_pylist():
        for has_frames in (False, True):
            rows = table.filter(pc.and_(pc.equal(sets, name), pc.equal(is_frame, has_frames)))
            if len(rows):
                yield pa.table(_columns(data, rows, name, has_frames))


def _columns(data: AnalysisData, rows: pa.Table, name: str, has_frames: bool) -> dict[str, Any]:
    filled = [key for key in rows.column_names if rows[key].null_count < len(rows)]
    # An earlier drosim did not record each set's keys.
    usual = [key for key in data.record["key_columns"] if key in filled]
    keys = data.record.get("keys_of_sets", {}).get(name, usual)
    others = [key for key in filled if key in _KEPT or key.startswith(VERSUS)]
    return {
        **{key: rows[key].cast(pa.string()).fill_null("NA") for key in (*keys, *others)},
        **{key: rows[key] for key in ((TIME, RECORDING) if has_frames else ())},
        "held_out": pc.equal(rows["split"].cast(pa.string()), "held_out"),
    }
