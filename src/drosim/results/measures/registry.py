"""Finds the measures: every class with a name in a file of this folder."""

import importlib
import pkgutil
import sys

from drosim.base.errors import InputError, shown, suggest
from drosim.experiment.experiment import Experiment
from drosim.inputs.fields import Keys
from drosim.inputs.rest import Rest
from drosim.results.indicators import indicator_of
from drosim.results.measures.calcium import Calcium
from drosim.results.measures.measure import Measure
from drosim.tables.table import plain_name


def find_measures() -> dict[str, type[Measure]]:
    measures = {}
    for file in pkgutil.iter_modules(sys.modules[str(__package__)].__path__):
        if file.name != "registry":
            for kind in vars(importlib.import_module(f"{__package__}.{file.name}")).values():
                if isinstance(kind, type) and issubclass(kind, Measure) and "name" in vars(kind):
                    measures[kind.name] = kind
    return measures


MEASURES = find_measures()


def measure_named(name: object, place: str, indicator: str | Keys | None = None) -> Measure:
    """Returns a measure of cells. An `indicator` is used only if that is ΔF/F."""
    of_cells = {known: kind for known, kind in MEASURES.items() if kind.needs_cells}
    for kind in of_cells.values():
        if plain_name(str(name)) in map(plain_name, (kind.name, *kind.other_names)):
            return Calcium(indicator_of(indicator)) if kind is Calcium and indicator else kind()
    raise InputError(
        f"{place} {shown(name)} is not a measure.{suggest(str(name), of_cells)}\n"
        f"The measures are: {', '.join(of_cells)}."
    )


def usual_measure(*experiments: Experiment) -> str:
    """Returns the name of what is measured as a response, unless users say otherwise."""
    return "change" if any(experiment.each(Rest) for experiment in experiments) else "rate"


def chosen_measure(name: object, indicator: str | Keys | None, usual: str = "rate") -> Measure:
    """Returns what the options `measure` and `indicator` ask for. An indicator alone means ΔF/F."""
    measure = measure_named(name or ("dff" if indicator else usual), "measure =", indicator)
    if indicator and not isinstance(measure, Calcium):
        raise InputError(
            f"An indicator applies to the measure dff, and this is {measure.name}. Leave one out."
        )
    return measure


def measure_without_cells(name: object) -> Measure | None:
    """Returns the measure that a read-out such as "body.turning" stands for, or None for cells."""
    kind = MEASURES.get(name) if isinstance(name, str) else None
    if not kind and isinstance(name, str) and name.startswith("body."):
        known = [each for each in MEASURES if each.startswith("body.")]
        raise InputError(
            f"There is no read-out {shown(name)}. Those of a body are: {', '.join(known)}."
        )
    return kind() if kind and not kind.needs_cells else None
