"""A batch's arrays on the device, by name. Each is shared, or has an equal part for each lane."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drosim.backends.cuda.device import Device, Memory
from drosim.base.arrays import Arrays

_Source = TypeVar("_Source")
_ALIGNMENT = 8


class LaneArrays:
    def __init__(self, device: Device, lanes: int) -> None:
        self._device = device
        self._lanes = lanes
        self._memory: dict[str, Memory] = {}
        self._part_bytes: dict[str, int] = {}  # 0 for a shared array
        self._sources: dict[str, tuple[dict[int, Any], set[str]]] = {}

    def addresses(self) -> dict[str, NDArray[np.uint64]]:
        """Returns the address of each lane's part of each array."""
        lanes = np.arange(self._lanes, dtype=np.uint64)
        return {n: self._memory[n].address + size * lanes for n, size in self._part_bytes.items()}

    def make_room(self, name: str, part_bytes: int) -> None:
        """Makes an array large enough. If it has to grow, its content is lost."""
        # A part may be used again for wider values, and a GPU faults on a misaligned one.
        part_bytes += -part_bytes % _ALIGNMENT
        if self._part_bytes.get(name, -1) < part_bytes:
            self._allocate(name, self._lanes * part_bytes)
            self._part_bytes[name] = part_bytes
            self._sources = {
                key: kept for key, kept in self._sources.items() if name not in kept[1]
            }

    def share(self, name: str, values: NDArray[Any]) -> None:
        if name not in self._memory or self._memory[name].size < values.nbytes:
            self._allocate(name, values.nbytes)
        self._part_bytes[name] = 0
        self.upload(0, name, values)

    def zero(self, name: str) -> None:
        self._memory[name].zero()

    def upload(self, lane: int, name: str, values: NDArray[Any], first: int = 0) -> None:
        offset = lane * self._part_bytes[name] + first * values.itemsize
        if values.size:
            self._memory[name].upload(np.ascontiguousarray(values), offset)

    def upload_changed(
        self, kind: str, sources: Mapping[int, _Source], arrays_of: Callable[[_Source], Arrays]
    ) -> None:
        """Uploads the arrays whose sources have changed, with one copy for each, whatever the
        lanes.
        """
        before = self._sources.get(kind, ({}, set()))[0]
        if all(before.get(lane) is source for lane, source in sources.items()):
            return
        now = {**before, **sources}
        arrays = {id(source): source for source in now.values()}
        made = {key: arrays_of(source) for key, source in arrays.items()}
        names = {name for each in made.values() for name in each}
        for name in names:
            self.upload_lanes(name, {lane: made[id(s)][name] for lane, s in now.items()})
        self._sources[kind] = now, names

    def forget(self) -> None:
        self._sources.clear()

    def upload_lanes(self, name: str, values: Mapping[int, NDArray[Any]]) -> None:
        """Uploads an array's part for each of these lanes.

        An earlier lane that is not among them is overwritten too.
        """
        rows = np.zeros((max(values) + 1, max(each.nbytes for each in values.values())), np.uint8)
        for lane, each in values.items():
            rows[lane, : each.nbytes] = np.ascontiguousarray(each).reshape(-1).view(np.uint8)
        if rows.size:
            self._memory[name].upload_rows(rows, self._part_bytes[name])

    def download_lanes(self, name: str, dtype: DTypeLike, lanes: int, count: int) -> NDArray[Any]:
        """Returns the first `count` values of the first lanes, in one copy."""
        values = np.empty((lanes, count), dtype)
        if values.size:
            self._memory[name].download_rows(values, self._part_bytes[name])
        return values

    def upload_together(self, tables: Mapping[int, Arrays]) -> dict[tuple[int, str], int]:
        """Uploads the tables in one copy, since each copy waits for the device.

        It gives their addresses.
        """
        content = bytearray()
        offsets = dict[int, int]()
        for arrays in tables.values():
            for values in arrays.values():
                if id(values) not in offsets:
                    offsets[id(values)] = len(content)
                    content += values.tobytes() + bytes(-values.nbytes % _ALIGNMENT)
        self.share("together", np.frombuffer(content, np.uint8))
        start = self._memory["together"].address
        return {
            (lane, name): start + offsets[id(values)]
            for lane, arrays in tables.items()
            for name, values in arrays.items()
        }

    def download(
        self, lane: int, name: str, dtype: DTypeLike, shape: Any, first: int = 0
    ) -> NDArray[Any]:
        values = np.empty(shape, dtype)
        if values.size:
            offset = lane * self._part_bytes[name] + first * values.itemsize
            self._memory[name].download(values, offset)
        return values

    def _allocate(self, name: str, size: int) -> None:
        self._memory.pop(name, None)  # to free it first
        self._part_bytes.pop(name, None)
        self._memory[name] = self._device.allocate(size)
