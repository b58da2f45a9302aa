"""A score's traces, as the panels of a figure."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis.kinds.score.frame_table import TIME
from drosim.analysis.kinds.score.scoring import TRACES
from drosim.base.errors import InputError, shown
from drosim.base.units import parse_time
from drosim.plots.traces import MOST_GROUPS, MOST_PANELS, Course, Panel
from drosim.results.analysis_data import AnalysisData
from drosim.results.measures.registry import MEASURES


def quantity_of(measure: str) -> str:
    kind = MEASURES[measure]
    return kind.title if kind.unit in kind.title else f"{kind.title}, {kind.unit}"


def traces_in(data: AnalysisData) -> "pd.DataFrame":
    """Returns a row for each trace. Rows that each have their own start and stop are frames too."""
    if TRACES in data.parts:
        traces: pd.DataFrame = data.parts[TRACES].to_pandas()
        return traces
    rows = _stretches(data)
    columns = ["target", "set", "condition", "neurons", "split"]
    return rows[columns].drop_duplicates("target").assign(stimulus_start_s=np.nan)


def panels_of(data: AnalysisData, readout: str | None, most: int) -> tuple[list[Panel], str]:
    """Returns the panels of a set or a group of cells, and what they show."""
    traces = traces_in(data)
    if traces.empty:
        raise InputError("These recordings have no traces. Plot their predictions or tuning.")
    readout = readout or traces["set"].iloc[0]
    traces = traces[traces["set" if readout in set(traces["set"]) else "neurons"] == readout]
    if traces.empty:
        raise InputError(f"There are no traces of a set or group of cells {shown(readout)} here.")
    traces = traces[traces["set"] == traces["set"].iloc[0]]
    groups = _most_varied(data, traces)
    conditions = traces["condition"].unique()[: min(most, MOST_PANELS)]
    traces = traces[traces["neurons"].isin(groups) & traces["condition"].isin(conditions)]
    frames = _frames(data, traces["target"].tolist())
    by_target: dict[Any, pd.DataFrame] = dict(list(frames.groupby("target")))
    panels = []
    for title, own in traces.groupby("condition", sort=False):
        first = own.iloc[0]
        courses = {
            data.with_paper_name(name): _course(by_target[target])
            for name, target in zip(own["neurons"], own["target"], strict=True)
        }
        has_stimulus = not pd.isna(first["stimulus_start_s"])
        stimulus = (first["stimulus_start_s"], first["stimulus_stop_s"]) if has_stimulus else None
        remark = "held out" if (own["split"] == "held_out").all() else ""
        panels.append(Panel(str(title), courses, stimulus, remark))
    return panels, quantity_of(str(frames["measure"].iloc[0]))


def _most_varied(data: AnalysisData, traces: "pd.DataFrame") -> list[str]:
    if "sd" not in traces:
        return list(traces["neurons"].unique()[:MOST_GROUPS])
    return list(traces.groupby("neurons", sort=False)["sd"].max().nlargest(MOST_GROUPS).index)


def _frames(data: AnalysisData, targets: list[int]) -> "pd.DataFrame":
    if TRACES not in data.parts:
        rows = _stretches(data)
        return rows[rows["target"].isin(targets)]
    table = data.table.select(["target", "measure", TIME, "value", "predicted"])
    is_wanted = pc.is_in(table["target"], pa.array(targets, table["target"].type))
    frames: pd.DataFrame = table.filter(is_wanted).to_pandas()
    return frames


def _stretches(data: AnalysisData) -> "pd.DataFrame":
    """Returns the rows of cells that have several stretches, with one target for all."""
    keys = [key for key in data.record["key_columns"] if key in data.table.column_names]
    rows: pd.DataFrame = data.table.to_pandas()
    start = rows["start"].fillna("0ms") if "start" in rows else pd.Series("0ms", rows.index)
    titles = [
        ", ".join(
            f"{key} {value}" for key, value in zip(keys, cells, strict=True) if pd.notna(value)
        )
        for cells in rows[keys].to_numpy(object)
    ]
    rows[TIME] = [parse_time(time, "start") / 1000 for time in start]
    rows["condition"] = [title or "as it is" for title in titles]
    traces = rows.groupby(["set", "condition", "neurons"], sort=False)
    return rows.assign(target=traces.ngroup())[traces[TIME].transform("nunique") > 1]


def _course(frames: "pd.DataFrame") -> Course:
    by_time = frames.groupby(TIME)
    measured = by_time["value"].mean()
    error = by_time["value"].sem().fillna(0).to_numpy()
    band = measured.to_numpy() + np.array([-error, error]) if error.any() else None
    return Course(
        measured.index.to_numpy(),
        by_time["predicted"].first().to_numpy(),
        measured.to_numpy(),
        band,
    )
