"""Warns a run that drives or reads cells for which its profile is known to be wrong."""

import functools
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drosim.base.arrays import Ints
from drosim.connectome.naming.vocabulary import COMMON
from drosim.connectome.selectors import Selecting

_FOLDER = Path(__file__).parent / "profiles" / "limits"
_CONCERNED_SHARE = 0.25  # of a set of cells, so that a look at the whole brain is not warned


class Use(NamedTuple):
    """A drive, as a profile's limits see it."""

    neurons: Ints
    sense: str | None  # the one that made it


def profile_limits(
    profile: str | None, selecting: Selecting, drives: Sequence[Use], read: Ints | None = None
) -> Iterator[str]:
    """Yields the warnings of a profile's known limits.

    A limit applies where all of its `drives`, `sense` and `reads` do.
    """

    def concerns(selector: str, cells: Ints) -> bool:
        named = selecting.with_names(COMMON).first_match([selector])
        return bool(np.isin(cells, named, kind="table").mean() >= _CONCERNED_SHARE)

    for limit in _limits().get(str(profile), ()):
        if (
            ("sense" not in limit or any(drive.sense == limit["sense"] for drive in drives))
            and ("reads" not in limit or (read is not None and concerns(limit["reads"], read)))
            and ("drives" not in limit or any(concerns(limit["drives"], d.neurons) for d in drives))
        ):
            yield f"With {profile}, {limit['fault']}"


@functools.cache
def _limits() -> dict[str, list[dict[str, str]]]:
    return {p.stem: tomllib.loads(p.read_text("utf-8"))["limit"] for p in _FOLDER.glob("*.toml")}
