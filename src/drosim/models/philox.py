"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011) in NumPy, for the reference back end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LOW = 0xFFFFFFFF


def philox(counter: tuple[ArrayLike, ...], key: tuple[int, int]) -> NDArray[np.int64]:
    """Returns four rows of random words, with a column for each counter.

    Counter words broadcast.
    """
    words: list[NDArray[Any]] = [np.asarray(word).astype(np.uint64) for word in counter]
    x0, x1, x2, x3 = words
    key0, key1 = key
    for _ in range(10):
        first = x0 * 0xD2511F53
        second = x2 * 0xCD9E8D57
        x0 = second >> 32 ^ x1 ^ key0
        x1 = second & _LOW
        x2 = first >> 32 ^ x3 ^ key1
        x3 = first & _LOW
        key0 = (key0 + 0x9E3779B9) & _LOW
        key1 = (key1 + 0xBB67AE85) & _LOW
    return np.stack([x0, x1, x2, x3]).astype(np.int64)


def kick_words(seed: int, trial: int, ids: NDArray[np.int64], step: int) -> NDArray[np.int64]:
    """Returns the neurons' words for the four steps around `step`, whose own row is `step % 4`."""
    return philox((step // 4, trial, ids & _LOW, ids >> 32), (seed & _LOW, seed >> 32))
