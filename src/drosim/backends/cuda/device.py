"""The little that the back end asks of a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from drosim.base.errors import DrosimError


class UnusableGpuError(DrosimError):
    """The GPU cannot be used. The message says what is missing or wrong, and what to do."""


class NoGpuError(UnusableGpuError):
    """Nothing is broken: CuPy is not installed, or the machine has no GPU."""


class GpuMemoryError(DrosimError):
    pass


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: tuple[int, int, int]
    threads: int


class Memory(Protocol):
    """A block of a GPU's memory, which is freed when it is dropped.

    Arrays are contiguous, and offsets are in bytes.
    """

    address: int
    size: int

    def zero(self) -> None: ...

    def upload(self, values: NDArray[Any], offset: int = 0) -> None: ...

    def download(self, into: NDArray[Any], offset: int = 0) -> None: ...

    def upload_rows(self, values: NDArray[Any], pitch: int) -> None:
        """Uploads the rows in one copy, to places that are `pitch` bytes apart."""

    def download_rows(self, into: NDArray[Any], pitch: int) -> None: ...


class Device(Protocol):
    """One GPU. Work happens in the order asked, and a download waits for all that came before."""

    name: str
    identity: str  # changes with the device, the driver, the compiler and the kernels

    def free_memory(self) -> int: ...

    def allocate(self, size: int) -> Memory:
        """Raises GpuMemoryError. The content is undefined."""

    def record(self, launches: Sequence[Launch], job: Memory) -> Callable[[], None]:
        """Returns a function that queues these launches, each with the lanes' jobs as its one
        argument.
        """
