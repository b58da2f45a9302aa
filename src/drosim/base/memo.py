"""Remembers what many runs share, by its content, so that nothing stale can be found."""

import collections
import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import numpy as np
import xxhash
from numpy.typing import NDArray

_Value = TypeVar("_Value")


class Memo(Generic[_Value]):
    """The latest values, up to a total `weight`. The newest stays whatever it weighs."""

    def __init__(self, most: float, weight: Callable[[_Value], float] = lambda _: 1) -> None:
        self._most = most
        self._weight = weight
        self._values = collections.OrderedDict[Hashable, _Value]()
        self._lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Returns the value for a key, which is made if it is not kept.

        Threads take turns, so each value is made once.
        """
        with self._lock:
            if key not in self._values:
                self._values[key] = make()
                total = sum(map(self._weight, self._values.values()))
                while total > self._most and len(self._values) > 1:
                    total -= self._weight(self._values.popitem(last=False)[1])
            self._values.move_to_end(key)
            return self._values[key]


class Cached(Generic[_Value]):
    """Names one part of every `Cache`, and says how it begins. It holds nothing itself."""

    def __init__(self, make: Callable[[], _Value]) -> None:
        self.make = make


class Cache:
    """All that has been worked out from its owner, a connectome. It goes when that does."""

    def __init__(self) -> None:
        self._parts: dict[object, Any] = {}

    def __getitem__(self, part: Cached[_Value]) -> _Value:
        if part not in self._parts:
            self._parts.setdefault(part, part.make())  # another thread may have been quicker
        value: _Value = self._parts[part]
        return value

    def __reduce__(self) -> tuple[type["Cache"], tuple[()]]:
        return Cache, ()  # another process works it out again


def content_of(*arrays: NDArray[Any] | None) -> tuple[Hashable, ...]:
    """Returns a key for these arrays."""
    return tuple(
        None
        if a is None
        else (a.dtype.num, a.shape, xxhash.xxh3_128_intdigest(np.ascontiguousarray(a).data))
        for a in arrays
    )
