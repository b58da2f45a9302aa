"""An experiment as results store it: in the file's keys, with IDs in place of selectors.

Parsing it gives the same experiment again, whatever has since become of the annotations and of the
files that it named.
"""

import math
from collections.abc import Callable
from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from drosim.base.arrays import Arrays
from drosim.base.units import format_time, parse_time
from drosim.base.words import counted, spoken_time
from drosim.connectome.connectome import Connectome
from drosim.connectome.naming.vocabulary import TITLES
from drosim.experiment.experiment import Experiment
from drosim.experiment.resting import rest_is_disturbed
from drosim.inputs.fields import Keys
from drosim.inputs.parameters import describe_parameters, record_parameters
from drosim.inputs.registry import SECTIONS
from drosim.inputs.rest import Rest
from drosim.inputs.section import Recorder, Section

_MOST_CLAUSES = 6
# The format has these in every record. Any other section is there only if it is used.
_IN_EVERY_RECORD = ("drive", "current", "silence", "gain", "pathway", "wiring", "record")


class ExperimentRecord(TypedDict):
    """An experiment as a result stores it. It also has the sections, which `entries_of` reads."""

    connectome: str
    duration: str
    trials: int
    seed: int | str
    storm_threshold: float
    model: dict[str, float]
    expanded_profile: NotRequired[str]
    names: NotRequired[str]


def to_record(experiment: Experiment, fly: Connectome) -> tuple[ExperimentRecord, Arrays]:
    """Returns the record, and its tables by the file names that it gives them."""
    recorder = Recorder(fly)
    sections = dict[str, object]()
    for section in SECTIONS:
        entries = []
        for number, entry in enumerate(experiment.each(section), 1):
            recorder.label = f"{section.name}-{number}"
            entries.append(
                {**entry.record(recorder), **({"of_profile": True} if entry.is_of_profile else {})}
            )
        if any(entries) or section.name in _IN_EVERY_RECORD:
            sections[section.name] = entries if section.repeats else entries[0]
    if rest_is_disturbed(experiment):
        cast(list[dict[str, object]], sections[Rest.name])[0]["is_disturbed"] = True
    top: ExperimentRecord = {
        "connectome": fly.name,
        "duration": format_time(experiment.duration),
        "trials": experiment.trials,
        "seed": experiment.seed if experiment.seed < 2**53 else str(experiment.seed),
        "storm_threshold": experiment.storm_threshold,
        "model": record_parameters(experiment.parameters),
    }
    if experiment.profile:
        top["expanded_profile"] = experiment.profile
    if experiment.names:
        top["names"] = experiment.names
    return cast(ExperimentRecord, {**top, **sections}), recorder.tables


def entries_of(record: ExperimentRecord, section: type[Section]) -> list[Keys]:
    found: Any = record.get(section.name, [])
    return found if isinstance(found, list) else [found]


def with_tables(record: ExperimentRecord, tables: Arrays) -> Keys:
    """Returns a record's keys, with each table in place of its file's name."""

    def filled(entry: Keys) -> Keys:
        return {**entry, "table": tables[entry["table"]]} if "table" in entry else entry

    repeating = (section for section in SECTIONS if section.repeats)
    return {**record, **{s.name: list(map(filled, entries_of(record, s))) for s in repeating}}


def describe_experiment(record: ExperimentRecord, idle: str = "drove nothing") -> str:
    """Describes an experiment in one sentence.

    It says `idle` of an experiment that has no entry of its own.
    """
    entries = [(section, entry) for section in SECTIONS for entry in entries_of(record, section)]
    clauses = [
        c
        for section, entry in entries
        if "of_profile" not in entry
        for c in section.describe(entry)
    ] or [idle]
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = [f"made {counted(len(clauses) - _MOST_CLAUSES, 'more change')}"]
    settings = [f"the profile {name}"] if (name := record.get("expanded_profile")) else []
    settings += [f"the names of {TITLES[names]}"] if (names := record.get("names")) else []
    settings += describe_parameters(record["model"])
    settings += [text for section, entry in entries for text in section.describe_settings(entry)]
    done = " and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    seed = ", ".join([f"seed {record['seed']}", *settings])
    return (
        f"{done[0].upper()}{done[1:]}, in {counted(record['trials'], 'trial')} of "
        f"{spoken_time(record['duration'])} with {seed}."
    )


def span_of(entry: Keys, duration: float) -> tuple[float, float]:
    stop = min(duration, parse_time(entry["stop"], "stop")) if entry["stop"] else duration
    return parse_time(entry["start"], "start"), stop


def stimulus_spans(
    record: ExperimentRecord, section: type[Section], table_of: Callable[[type[Section], int], Any]
) -> list[tuple[float, float]]:
    """Returns the times in ms between which each drive, or each current, acts."""
    duration = parse_time(record["duration"], "duration")
    spans = set()
    for number, entry in enumerate(entries_of(record, section)):
        start, stop = span_of(entry, duration)
        if times := [parse_time(time, "times") for time in entry.get("times", ())]:
            due = [time for time in times if start <= time < stop] or [math.inf]
            start = min(due)
            stop = min(stop, max(due))
        if "count" in entry:
            width = parse_time(entry.get("width", "0ms"), "width")
            stop = min(stop, start + (entry["count"] - 1) * 1000 / entry["frequency"] + width)
        if "table" in entry:
            rows = np.flatnonzero(np.any(table_of(section, number), axis=1))
            ends = np.array([rows[0], rows[-1] + 1] if len(rows) else [math.inf] * 2)
            first, end = (start + ends * parse_time(entry["every"], "every")).tolist()
            start = first
            stop = min(stop, end)
        if start <= stop and entry.get(str(section.level_key)) != 0:
            spans.add((start, stop))
    return sorted(spans)
