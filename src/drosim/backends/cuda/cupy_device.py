"""A real GPU, through CuPy. It launches no kernel of CuPy's, so it needs no CUDA headers.

Copies and graphs all go to the legacy default stream, which keeps them in order.
"""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.backends.cuda.compiling import compiled, nvrtc_version
from drosim.backends.cuda.device import (
    GpuMemoryError,
    Launch,
    Memory,
    NoGpuError,
    UnusableGpuError,
)

_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation, and CUDA_ERROR_OUT_OF_MEMORY
_NO_DEVICE = (34, 100)  # cudaErrorStubLibrary and cudaErrorNoDevice
_OLD_DRIVER = 35  # cudaErrorInsufficientDriver


class CupyDevice:
    def __init__(self) -> None:
        self._cupy = _import_cupy()
        runtime = self._cupy.cuda.runtime
        _check_driver(runtime)
        version = nvrtc_version(
            runtime.runtimeGetVersion() // 1000, runtime.driverGetVersion() // 1000
        )
        self._device = self._cupy.cuda.Device()
        # CuPy loads code from a file, and does not say when it has finished with it.
        folder = tempfile.mkdtemp(prefix="drosim-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with self.current():
            self.name: str = runtime.getDeviceProperties(self._device.id)["name"].decode()
            file_name, code = compiled(int(self._device.compute_capability), version)
            self.identity = " ".join(
                map(
                    str, (self.name, self._device.pci_bus_id, runtime.driverGetVersion(), file_name)
                )
            )
            Path(folder, file_name).write_bytes(code)
            self._module = self._cupy.RawModule(path=str(Path(folder, file_name)))
            names: tuple[str, ...] = (
                "deliver32",
                "deliver64",
                "update32",
                "update64",
                "reserve",
                "emit",
            )
            names += ("deliver_cells", "couple", "update_cells", "learn_cells", "learn_edges")
            self._kernels = {name: self._module.get_function(name) for name in names}

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Makes this the thread's device, and turns CUDA's errors into drosim's."""
        try:
            with self._cupy.cuda.Device(self._device.id):
                yield
        except RuntimeError as error:
            if getattr(error, "status", None) == _OUT_OF_MEMORY:
                raise GpuMemoryError(
                    "The GPU is out of memory. Close other programs on it, or use --backend cpu."
                ) from error
            raise UnusableGpuError(f"The GPU failed ({error}). Use --backend cpu.") from error

    def free_memory(self) -> int:
        with self.current():
            return int(self._device.mem_info[0])

    def allocate(self, size: int) -> Memory:
        # Not from CuPy's pool, which would keep a finished batch's memory from other programs.
        cuda = self._cupy.cuda
        with self.current():
            return _CupyMemory(self, cuda.MemoryPointer(cuda.Memory(max(size, 1)), 0), size)

    def copy_rows(
        self, to: int, to_pitch: int, source: int, source_pitch: int, width: int, rows: int
    ) -> None:
        runtime = self._cupy.cuda.runtime
        with self.current():
            runtime.memcpy2D(to, to_pitch, source, source_pitch, width, rows, runtime.memcpyDefault)

    def record(self, launches: Sequence[Launch], job: Memory) -> Callable[[], None]:
        streams = self._cupy.cuda.Stream
        with self.current(), streams(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                for launch in launches:
                    kernel = self._kernels[launch.kernel]
                    kernel(launch.grid, (launch.threads,), (np.uint64(job.address),))
            finally:
                graph = stream.end_capture()

        def replay() -> None:
            with self.current():
                graph.launch(stream=streams.null)

        return replay


class _CupyMemory:
    def __init__(self, device: CupyDevice, pointer: Any, size: int) -> None:
        self.address: int = pointer.ptr
        self.size = size
        self._device = device
        self._pointer = pointer

    def zero(self) -> None:
        with self._device.current():
            self._pointer.memset(0, self.size)

    def upload(self, values: NDArray[Any], offset: int = 0) -> None:
        with self._device.current():
            (self._pointer + offset).copy_from_host(values.ctypes.data, values.nbytes)

    def download(self, into: NDArray[Any], offset: int = 0) -> None:
        with self._device.current():
            (self._pointer + offset).copy_to_host(into.ctypes.data, into.nbytes)

    def upload_rows(self, values: NDArray[Any], pitch: int) -> None:
        width = values[0].nbytes
        self._device.copy_rows(self.address, pitch, values.ctypes.data, width, width, len(values))

    def download_rows(self, into: NDArray[Any], pitch: int) -> None:
        width = into[0].nbytes
        self._device.copy_rows(into.ctypes.data, width, self.address, pitch, width, len(into))


def _check_driver(runtime: Any) -> None:
    """Raises NoGpuError on a machine without a GPU, and UnusableGpuError if its driver is amiss."""
    try:
        if not runtime.getDeviceCount():
            raise NoGpuError("CuPy finds no NVIDIA GPU. Check `nvidia-smi`.")
    except RuntimeError as error:
        status = getattr(error, "status", None)
        # No driver at all gives the same status as one that is too old.
        if status in _NO_DEVICE or (status == _OLD_DRIVER and not runtime.driverGetVersion()):
            raise NoGpuError(f"CuPy finds no NVIDIA GPU ({error}). Check `nvidia-smi`.") from error
        raise UnusableGpuError(
            f"The NVIDIA driver does not work with this CuPy ({error}). Check `nvidia-smi`, and "
            "restart the machine if the driver was just updated."
        ) from error


def _import_cupy() -> Any:
    advice = "Install drosim's extra in its source folder: pip install '.[cuda]', or '.[cuda13]'."
    try:
        import cupy
    except Exception as error:  # a half-installed CuPy fails in many ways
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise NoGpuError(f"It needs CuPy, which is not installed. {advice}") from error
        reason = " ".join(str(error).replace("=", "").split())[:300]
        raise UnusableGpuError(f"CuPy did not load ({reason}). {advice}") from error
    return cupy
