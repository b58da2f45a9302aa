"""Enough of CuPy's interface to run `CupyDevice` over the emulation."""

import contextlib
import ctypes
from types import SimpleNamespace

import numpy as np

from drosim.backends.cuda.device import Launch


class CudaError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"cudaError {status}")
        self.status = status


def fake_cupy(emulated, devices=1, cuda=12090, capability="90", failure=None, driver=12090):
    capturing = []

    class Device(contextlib.nullcontext):
        id, pci_bus_id, compute_capability = 0, "0000:01:00.0", capability
        mem_info = property(lambda _: (emulated.free_memory(), 2**40))

    def memory(size):
        if size > emulated.free_memory():
            raise CudaError(2)
        return emulated.allocate(size)

    class MemoryPointer:
        def __init__(self, mem, offset):
            self.mem, self.offset, self.ptr = mem, offset, mem.address + offset

        def __add__(self, offset):
            return MemoryPointer(self.mem, self.offset + offset)

        def memset(self, value, size):
            self.mem.upload(np.full(size, value, np.uint8), self.offset)

        def copy_from_host(self, mem, size):
            self.mem.upload(host_bytes(mem, size), self.offset)

        def copy_to_host(self, mem, size):
            self.mem.download(host_bytes(mem, size), self.offset)

    class Stream:
        null = object()

        def __init__(self, non_blocking):
            assert non_blocking

        def __enter__(self):
            return self

        def __exit__(self, *_):
            assert not capturing

        def begin_capture(self):
            capturing.append([])

        def end_capture(self):
            launches = capturing.pop()

            def launch(stream):
                assert stream is Stream.null, "the copies would not wait for it"
                for shape, address in launches:
                    emulated.launch(shape, address)

            return SimpleNamespace(launch=launch)

    def kernel(name):
        return lambda grid, block, args: capturing[0].append(
            (Launch(name, grid, *block), int(*args))
        )

    def device_count():
        if failure or not devices:
            raise CudaError(failure or 100)
        return devices

    def copy_rows(dst, dpitch, src, spitch, width, height, kind):
        assert width <= min(dpitch, spitch)
        for row in range(height):
            ctypes.memmove(dst + row * dpitch, src + row * spitch, width)

    runtime = SimpleNamespace(
        memcpy2D=copy_rows,
        memcpyDefault=4,
        getDeviceCount=device_count,
        runtimeGetVersion=lambda: cuda,
        driverGetVersion=lambda: driver,
        getDeviceProperties=lambda _: {"name": b"Fake GPU"},
    )
    return SimpleNamespace(
        RawModule=lambda path: SimpleNamespace(get_function=kernel),
        cuda=SimpleNamespace(
            runtime=runtime,
            Device=Device,
            Memory=memory,
            MemoryPointer=MemoryPointer,
            Stream=Stream,
        ),
    )


def host_bytes(address, size):
    interface = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface))
