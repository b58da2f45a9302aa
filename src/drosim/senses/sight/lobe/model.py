"""A trained flyvis model: its types, and its weights by offset on the lattice."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Arrays, Doubles, Longs, Mask
from drosim.base.disk_cache import kept_on_disk
from drosim.base.errors import InputError
from drosim.base.files import checksum_of
from drosim.base.memo import Memo
from drosim.senses.sight.lobe.torch_file import read_tensors

_TENSORS = ("nodes_bias", "nodes_time_const", "edges_sign", "edges_syn_strength", "edges_syn_count")


@dataclass(frozen=True, eq=False)
class LobeModel:
    """A term joins the source type at (u, v) to the target type at (u + du, v + dv)."""

    types: NDArray[np.str_]
    strides: Longs  # a type has a cell at each (u, v) that its two divide
    is_input: Mask
    bias: Doubles
    tau: Doubles  # seconds
    terms: Longs  # source, target, du and dv, in order of target
    weights: Doubles


_MODELS = Memo[LobeModel](4)


def read_model(wiring_file: Path, checkpoint: Path) -> LobeModel:
    def arrays() -> Arrays:
        return vars(_read(wiring_file, checkpoint))

    key = checksum_of(wiring_file), checksum_of(checkpoint)
    return _MODELS.get(key, lambda: LobeModel(**kept_on_disk("lobe-model", key, arrays)))


def _read(wiring_file: Path, checkpoint: Path) -> LobeModel:
    wiring = json.loads(wiring_file.read_bytes())
    trained = read_tensors(checkpoint, "network", _TENSORS)
    types = [node["name"] for node in wiring["nodes"]]
    strides = np.array([node["pattern"][1] for node in wiring["nodes"]])
    edges = []
    for edge in wiring["edges"]:
        ends = types.index(edge["src"]), types.index(edge["tar"])
        shared = np.gcd(*strides[list(ends)])
        if rows := [
            (*ends, *at, n) for at, n in _filled(edge["offsets"]).items() if not (at % shared).any()
        ]:
            edges.append(np.array(rows))
    terms = np.concatenate(edges)
    sizes = list(map(len, edges))
    expected = len(types), len(types), len(edges), len(edges), len(terms)
    fits = tuple(len(trained[name]) for name in _TENSORS) == expected and all(
        np.isfinite(t).all() for t in trained.values()
    )
    if not (
        fits
        and np.allclose(
            np.sort(np.log(terms[:, 4])), np.sort(trained["edges_syn_count"]), atol=1e-4
        )
    ):
        raise InputError(
            f"{checkpoint} was not trained on the wiring fib25-fib19_v2.2: its types or "
            "synapse counts differ."
        )
    weights = np.repeat(trained["edges_sign"] * trained["edges_syn_strength"], sizes) * terms[:, 4]
    order = np.argsort(terms[:, 1], kind="stable")
    is_input = np.isin(types, wiring["input_units"])
    cells = trained["nodes_bias"], trained["nodes_time_const"]
    return LobeModel(
        np.array(types),
        strides,
        is_input,
        *cells,
        terms[order, :4].astype(np.int64),
        weights[order],
    )


def _filled(offsets: list[Any]) -> dict[Any, float]:
    """Gives one synapse to each lattice point inside the offsets' convex hull, as the model's
    authors do.
    """
    from matplotlib.path import Path as Outline
    from scipy.spatial import ConvexHull

    counts = {tuple(at): count for at, count in offsets}
    if len(counts) >= 3:
        points = np.array(list(counts))
        hull = Outline(points[ConvexHull(points * (1 + 1e-6), False, "QJ").vertices])
        box = (range(axis.min(), axis.max() + 1) for axis in points.T)
        counts |= {
            at: 1
            for at in itertools.product(*box)
            if at not in counts and hull.contains_point((at[0], at[1]))
        }
    return counts
