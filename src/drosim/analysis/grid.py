"""The experiments of a sweep: every combination of some values."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from drosim.analysis.keys import Locator
from drosim.base import limits
from drosim.base.arrays import Row
from drosim.base.errors import InputError, shown
from drosim.base.ids import is_list
from drosim.connectome.connectome import Connectome
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import Request


@dataclass(frozen=True)
class Point:
    values: Row  # by the name of its column
    experiment: Experiment


def grid_points(
    request: Request, fly: Connectome, vary: Mapping[str, Any] | None, threads: int | None
) -> list[Point]:
    """Returns a point for each combination of the varied values.

    Without `vary`, the one experiment. The last key changes fastest.
    """
    if not isinstance(vary := vary or {}, Mapping):
        raise InputError(f'vary = {shown(vary)} is not a dict, such as {{"w_syn": [0.1, 0.2]}}.')
    locator = Locator(request, "vary")
    axes = [_values(key, values) for key, values in vary.items()]
    limits.refuse_above(limits.GRID_POINTS, math.prod(map(len, axes)), "points", "vary")
    columns = ["drive.rate" if key == "rate" else key for key in vary]  # rate is the read-out's
    points = []
    for values in itertools.product(*axes):
        chosen = dict(zip(map(str, vary), values, strict=True))
        experiment = parse(locator.with_keys(chosen), fly, threads)[1]
        points.append(Point(dict(zip(columns, values, strict=True)), experiment))
    return points


def _values(key: str, given: Any) -> list[Any]:
    values = list(given) if is_list(given) else [given]
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    plain = all(value is None or isinstance(value, int | float | str) for value in values)
    if not values or not plain or len(set(values)) < len(values):
        raise InputError(f"vary: {key} = {shown(given)} must list different numbers or texts.")
    return values
