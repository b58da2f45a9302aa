"""Read-outs as an analysis's folder keeps them, so that it can be done again."""

from drosim.analysis.candidates import stored_sets
from drosim.base.arrays import NOBODY
from drosim.connectome.connectome import Connectome, select_indices
from drosim.connectome.groups import Groups
from drosim.results.analysis_data import CELLS, AnalysisData
from drosim.results.difference import Difference
from drosim.results.indicators import indicator_of
from drosim.results.measures.calcium import Calcium
from drosim.results.measures.registry import MEASURES
from drosim.results.readouts import Readout, Readouts

_SIDES = ("added", "subtracted")


def readout_roles(readouts: Readouts) -> dict[str, Groups]:
    """Returns their cells by role, for `cells_table`. A difference has its two sides too."""
    pairs = zip(readouts.names, readouts.measures, strict=True)
    sides = {name: own.sides for name, own in pairs if isinstance(own, Difference)}
    roles = {"readout": readouts.groups}
    for place, role in enumerate(_SIDES if sides else ()):
        roles[role] = Groups.of({name: both[place] for name, both in sides.items()})
    return roles


def stored_readouts(fly: Connectome, stored: AnalysisData) -> Readouts:
    sets = {role: stored_sets(stored.parts[CELLS], role) for role in ("readout", *_SIDES)}
    readouts = []
    for entry in stored.record["readouts"]:
        name = entry["name"]
        cells, added, subtracted = (
            select_indices(fly.selecting, own[name]) if name in own else NOBODY
            for own in sets.values()
        )
        measure = MEASURES[entry.get("measure", "rate")]()
        if "indicator" in entry:
            measure = Calcium(indicator_of(entry["indicator"]))
        if entry.get("is_difference"):
            measure = Difference.between(added, subtracted, measure)
        readouts.append(Readout(name, cells, measure))
    return Readouts.of(readouts)
