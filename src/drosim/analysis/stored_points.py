"""The experiments of an analysis as its folder keeps them, so that it can be done again."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from drosim.analysis.grid import Point
from drosim.base.arrays import Row
from drosim.connectome.connectome import Connectome
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import Request
from drosim.experiment.stored import to_record, with_tables
from drosim.results.analysis_data import AnalysisData, Part

POINTS = "points.json"


def stored_points(fly: Connectome, base: Experiment, points: list[Point]) -> dict[str, Part]:
    """Returns the parts in which the points are stored.

    Each point is kept as its difference from `base`, and each table once.
    """
    record, tables = to_record(base, fly)
    files: dict[str, Any] = dict(tables)
    names = {id(table): name for name, table in tables.items()}
    listed = []
    for number, point in enumerate(points, 1):
        own, own_tables = to_record(point.experiment, fly)
        for name, table in own_tables.items():
            files.setdefault(names.setdefault(id(table), f"point-{number}-{name}"), table)
        where = {name: names[id(table)] for name, table in own_tables.items()}
        listed.append({"values": point.values, "tables": where, "changes": _changes(record, own)})
    return {**files, POINTS: json.dumps(listed)}


def read_points(analysis: AnalysisData) -> Iterator[tuple[Row, Request]]:
    """Yields the plain experiment, and then each point."""
    record = analysis.record["experiment"]
    parts = analysis.parts
    tables: Any = parts
    place = f"the {analysis.kind}'s experiment"
    yield {}, Request(with_tables(record, tables), place)
    for point in json.loads(str(parts[POINTS])):
        own = {name: tables[file] for name, file in point["tables"].items()}
        yield point["values"], Request(with_tables(_changed(record, point["changes"]), own), place)


def _changes(old: Any, new: Any) -> Any:
    """Returns the changes from `old` to `new`: `{"is": value}`, or `{"in": changes}` by key or
    place, where None stands for a removal.
    """
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        changed = {
            key: _changes(old.get(key), new[key])
            for key in new
            if key not in old or old[key] != new[key]
        }
        return {"in": changed | dict.fromkeys(old.keys() - new.keys())}
    is_entries = (
        isinstance(old, list) and isinstance(new, list) and old and isinstance(old[0], Mapping)
    )
    if is_entries and len(old) == len(new):
        return _changes(*({str(n): entry for n, entry in enumerate(each)} for each in (old, new)))
    return {"is": new}


def _changed(old: Any, changes: Any) -> Any:
    if "is" in changes:
        return changes["is"]
    inner = changes["in"]
    if isinstance(old, list):
        return [_changed(e, inner[str(n)]) if str(n) in inner else e for n, e in enumerate(old)]
    kept = {key: value for key, value in old.items() if key not in inner}
    return kept | {key: _changed(old.get(key), each) for key, each in inner.items() if each}
