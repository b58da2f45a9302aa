"""A lab's driver lines, and which of them cover some cells."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from drosim.analysis.candidates import read_sets
from drosim.analysis.study import Study
from drosim.base.arrays import Ints, marking
from drosim.base.errors import InputError, Remark, shown
from drosim.connectome.groups import Groups, named_sets
from drosim.inputs.fields import is_frame

LINES = "lines.parquet"


class Cover(NamedTuple):
    line: int
    share: float  # of the wanted cells
    others: int  # the cells that it has beside those


def read_lines(study: Study, given: Any) -> Groups | None:
    """Returns the cells of each line, from a table or a dict. They count in the fingerprint."""
    if given is None:
        return None
    remarks: list[Remark] = []
    if isinstance(given, str | os.PathLike) or is_frame(given):
        given = read_sets(study.fly, given, remarks)
    if not isinstance(given, Mapping):
        raise InputError(f"lines = {shown(given)} is neither a table nor a dict of cells by name.")
    lines = named_sets(study.fly.selecting, given, "lines", remarks)
    study.remarks.hold(remarks)
    study.fingerprint.add_groups(lines)
    return lines


def covering(lines: Groups, cells: Ints, neurons: int) -> list[Cover]:
    """Returns the lines that have any of these cells, the closest match first."""
    shared = lines.reduce(np.add, marking(neurons, cells).astype(np.int64))
    others = lines.sizes - shared
    order = np.argsort(-shared / (len(cells) + others), kind="stable")[: np.count_nonzero(shared)]
    return [Cover(int(n), float(shared[n] / len(cells)), int(others[n])) for n in order]
