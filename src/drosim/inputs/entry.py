"""One entry of a section, whose keys may name neurons."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.arrays import Ints
from drosim.base.errors import InputError, Remark, shown
from drosim.base.ids import is_list, parse_ids
from drosim.connectome.connectome import Connectome
from drosim.inputs.fields import Fields

# Any entry may have these: the user's name for it, and in a stored result where it came from.
_MARKS = ("label", "of_profile")


@dataclass(frozen=True)
class Cells:
    indices: Ints  # ascending, without repeats
    selector: str | None = None  # as the user wrote it


class Entry(Fields):
    def __init__(
        self, values: object, place: str, keys: Collection[str], fly: Connectome, folder: Path
    ) -> None:
        marks = [mark for mark in _MARKS if isinstance(values, Mapping) and mark in values]
        super().__init__(values, place, (*keys, *marks))
        self.fly = fly
        self.folder = folder
        self.is_given = True  # False for a section that the experiment does not have
        self.remarks: list[Remark] = []  # on the names in its selectors

    def cells(self, key: str) -> Cells:
        value = self.get(key)
        indices = self.listed(value, key)
        indices = indices if isinstance(value, str) else np.unique(indices)
        if not len(indices):
            raise self.fault(key, "names no neuron.")
        label = value if isinstance(value, str) else self.get(f"{key}_selector", "")
        return Cells(indices, str(label) or None)

    def listed(self, value: object, key: str) -> Ints:
        """Returns indices in the order of a list of IDs, or ascending for a selector."""
        place = f"{self.place}: {key}"
        if isinstance(value, str):
            return self.fly.selecting.select(value, f"{place} =", self.folder, self.remarks)
        if isinstance(value, Mapping) or getattr(value, "ndim", 1) > 1:
            raise InputError(f"{place} = {shown(value)} is not a selector or a flat list of IDs.")
        ids = parse_ids(value, place)
        return self.fly.selecting.indices_of(ids, place)

    def interval(self) -> tuple[float, float | None]:
        start = self.time("start", "0ms")
        stop = self.time("stop") if "stop" in self else None
        if stop is not None and stop < start:
            raise self.fault("stop", f"is before start = {shown(self.get('start'))}. Swap the two.")
        return start, stop


def expand(section: Any, keys: Collection[str], level_key: str | None) -> Iterator[Any]:
    """Yields a section's entries, with its short forms written out.

    Those are one entry by itself, {neurons: level} where there is a level, and bare neurons where
    there is none.
    """
    if level_key and hasattr(section, "items") and getattr(section, "ndim", 0) == 1:  # a Series
        yield from ({"neurons": cells, level_key: level} for cells, level in section.items())
        return
    if isinstance(section, Mapping):
        if level_key is None or any(key in keys for key in section):
            yield section
        else:
            yield from ({"neurons": cells, level_key: level} for cells, level in section.items())
        return
    items = list(section) if is_list(section) else [section]
    if level_key is not None or "neurons" not in keys:
        yield from items
    elif items and not any(isinstance(item, Mapping) or _is_selector(item) for item in items):
        yield {"neurons": items}
    else:
        yield from (item if isinstance(item, Mapping) else {"neurons": item} for item in items)


def _is_selector(item: object) -> bool:
    return isinstance(item, str) and not item.isdecimal()
