"""Names for NumPy array types, and bridges between NumPy and Arrow."""

import hashlib
import mmap
import tempfile
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
Row = Mapping[str, Any]  # of a table whose columns depend on the question

NOBODY = np.empty(0, np.int32)
_TABLE_BYTES_IN_MEMORY = 2**24


def to_arrow(values: NDArray[Any], missing: Mask | None = None) -> "pa.Array":
    """Converts as `pyarrow.array` does, but without its import of pandas, which doubles the time of
    a short run.
    """
    import pyarrow as pa

    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    valid = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, buffer])


def to_numpy(values: "pa.Array | pa.ChunkedArray") -> NDArray[Any]:
    """Returns a read-only view of numbers without nulls. Arrow's own method imports pandas too."""
    import pyarrow as pa

    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(bool)
    dtype = np.dtype({"float": "float32"}.get(str(values.type), str(values.type)))
    return np.frombuffer(
        values.buffers()[1] or b"", dtype, len(values), values.offset * dtype.itemsize
    )


def little_endian(values: NDArray[Any]) -> memoryview:
    """Returns the array's bytes as files and digests have them."""
    ordered = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return ordered.reshape(-1).view(np.uint8).data


def spooled_table(blocks: Iterable[Floats]) -> Floats:
    """Returns the blocks' rows as one array. A large one is mapped from a nameless file."""
    with tempfile.SpooledTemporaryFile(_TABLE_BYTES_IN_MEMORY) as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block).data)
        size = file.tell()
        file.seek(0)
        if size > _TABLE_BYTES_IN_MEMORY:
            content: Any = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
        else:
            content = file.read()
    return np.frombuffer(content, np.float32).reshape(-1, block.shape[1])


def find_sorted(haystack: Longs | Ints, needles: Longs | Ints) -> tuple[Ints, Mask]:
    """Returns where each needle is in an ascending array, and whether it is there at all."""
    places = np.searchsorted(haystack, needles).astype(np.int32)
    found = places < len(haystack)
    found[found] = haystack[places[found]] == needles[found]
    return places, found


def runs_of(first: NDArray[Any], stop: NDArray[Any]) -> Longs:
    """Returns the ranges from each `first` to before its `stop`, end to end."""
    length = stop.astype(np.int64) - first
    places: Longs = np.arange(length.sum()) + np.repeat(
        first - (np.cumsum(length) - length), length
    )
    return places


def sparse_rows(values: NDArray[Any], columns: Ints, row_start: Longs, width: int) -> Any:
    """Returns a SciPy array that shares `columns`, which 64-bit starts would make it copy."""
    from scipy.sparse import csr_array

    return csr_array((values, columns, row_start.astype(np.int32)), (len(row_start) - 1, width))


def marking(size: int, members: NDArray[Any]) -> Mask:
    marked = np.zeros(size, bool)
    marked[members] = True
    return marked


def seconds_at(steps: NDArray[Any], dt: float) -> NDArray[np.float64]:
    """Returns the steps' times in seconds.

    It divides once, so that step 3 of 0.1 ms is 0.0003 and not a float beside it.
    """
    return steps.astype(np.float64) / (1000 / dt)


def sha256_of_arrays(*arrays: NDArray[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(little_endian(array))
    return digest.hexdigest()
