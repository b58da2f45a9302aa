"""The eye's sparse matrices, which are slow to build and so are kept."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from drosim.base.arrays import Arrays, Floats, Ints
from drosim.base.disk_cache import kept_on_disk
from drosim.base.memo import Memo

_KEPT = Memo["Weights"](2**23, lambda matrix: len(matrix.weight))


class Weights:
    """A matrix in compressed rows. Each sum takes its terms in the order given, on any machine."""

    def __init__(self, row_start: Ints, column: Ints, weight: Floats, width: int) -> None:
        from drosim import _core

        self.row_start = np.asarray(row_start, np.int32)
        self.column = np.asarray(column, np.int32)
        self.weight: Floats = np.asarray(weight, np.float32)
        self.width = int(width)
        self._block = _core.SPARSE_BLOCK
        self._rows = _core.SparseRows(
            self.row_start, self.column, self.weight, self.width, _core.instruction_sets()[0]
        )

    def times(self, vector: Floats) -> Floats:
        product = np.empty(len(self.row_start) - 1, np.float32)
        self._rows.multiply(vector, product)
        return product

    def times_each(self, vectors: Sequence[Floats]) -> Floats:
        """Returns a row for each vector: the same sums as `times`, several times as fast."""
        products = np.empty((len(vectors), len(self.row_start) - 1), np.float32)
        given = np.zeros((self.width, self._block), np.float32)
        product = np.empty((products.shape[1], self._block), np.float32)
        for first in range(0, len(vectors), self._block):
            some = np.array(vectors[first : first + self._block])
            for start in range(0, self.width, 256):  # in pieces that stay in the cache
                given[start : start + 256, : len(some)] = some[:, start : start + 256].T
            self._rows.multiply(given, product)
            products[first : first + len(some)] = product.T[: len(some)]
        return products


def kept_weights(kind: str, key: Hashable, make: Callable[[], Weights]) -> Weights:
    """Returns the matrix that `make` gives, from memory or from disk if it can."""

    def packed() -> Arrays:
        matrix = make()
        names = "row_start", "column", "weight", "width"
        return {name: np.asarray(getattr(matrix, name)) for name in names}

    def unpacked() -> Weights:
        kept = kept_on_disk(kind, key, packed)
        return Weights(kept["row_start"], kept["column"], kept["weight"], int(kept["width"]))

    return _KEPT.get((kind, key), unpacked)
