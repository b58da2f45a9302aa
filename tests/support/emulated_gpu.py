"""A `Device` that runs the real kernel source on the CPU, for the real host code."""

import ctypes
import os
import subprocess
import threading
import weakref
from pathlib import Path

import numpy as np

from drosim.backends.cuda.compiling import SOURCES
from drosim.backends.cuda.device import GpuMemoryError
from measuring import compiled

GUARD_BYTES, GARBAGE = 4096, 0xA5
ONE_LAUNCH_AT_A_TIME = threading.Lock()


def build(folder, *flags):
    source = Path(__file__).with_suffix(".cpp")
    folder.mkdir(exist_ok=True)
    # In two steps, since the source has its own handler and needs no sanitizer's library.
    checked = ("-c", "-fsanitize=alignment", "-ffp-contract=off", "-I", SOURCES / "cuda", *flags)
    compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O2", "-fPIC"]
    subprocess.run([*compiler, *checked, source, "-o", folder / "emulated_gpu.o"], check=True)
    compiled(folder / "emulated_gpu.o", folder)
    return load(folder)


def load(folder):
    loaded = ctypes.CDLL(str(folder / "emulated_gpu.so"))
    loaded.launch.restype = ctypes.c_bool
    return loaded


class EmulatedMemory:
    """It starts as garbage, between guards that no kernel may touch."""

    def __init__(self, size):
        self.size = size
        self._guarded = np.full(size + 2 * GUARD_BYTES, GARBAGE, np.uint8)
        self._bytes = self._guarded[GUARD_BYTES:-GUARD_BYTES]
        self.address = self._guarded.ctypes.data + GUARD_BYTES

    def zero(self):
        self._bytes[:] = 0

    def upload(self, values, offset=0):
        ctypes.memmove(self._checked(values, offset), values.ctypes.data, values.nbytes)

    def download(self, into, offset=0):
        ctypes.memmove(into.ctypes.data, self._checked(into, offset), into.nbytes)

    def upload_rows(self, values, pitch):
        assert values[0].nbytes <= pitch
        for row, content in enumerate(values):
            ctypes.memmove(self._checked(content, row * pitch), content.ctypes.data, content.nbytes)

    def download_rows(self, into, pitch):
        assert into[0].nbytes <= pitch
        for row, content in enumerate(into):
            ctypes.memmove(content.ctypes.data, self._checked(content, row * pitch), content.nbytes)

    def check_guards(self):
        for guard in (self._guarded[:GUARD_BYTES], self._guarded[-GUARD_BYTES:]):
            assert (guard == GARBAGE).all(), "a kernel wrote outside its array"

    def _checked(self, array, offset):
        assert type(offset) is int, "CuPy adds only a Python integer to a pointer"
        assert array.flags.c_contiguous
        assert 0 <= offset <= self.size - array.nbytes
        return self.address + offset


class EmulatedGpu:
    def __init__(self, library, seed=0, memory=2**32, claimed_free=None):
        self.name = "Emulated GPU"
        self.identity = library._name
        self.replays = 0
        self._library = library
        self._random = np.random.default_rng(seed)
        self._memory = memory
        self._claimed_free = claimed_free
        self._live = weakref.WeakSet()

    def free_memory(self):
        return self._claimed_free or self._really_free()

    def allocate(self, size):
        if size > self._really_free():
            raise GpuMemoryError("The GPU is out of memory.")
        self._live.add(memory := EmulatedMemory(size))
        return memory

    def record(self, launches, job):
        for launch in launches:
            assert launch.threads % 32 == 0
            assert 32 <= launch.threads <= 1024
            assert min(launch.grid) >= 1
            assert max(launch.grid[1:]) <= 65_535

        def replay():
            self.replays += 1
            for launch in launches:
                self.launch(launch, job.address)

        return replay

    def launch(self, launch, address):
        kernel, seed = getattr(self._library, launch.kernel), int(self._random.integers(1, 2**31))
        with ONE_LAUNCH_AT_A_TIME:
            together = self._library.launch(
                kernel, *launch.grid, launch.threads, ctypes.c_void_p(address), seed
            )
            misaligned = self._library.take_misaligned()
        assert together, "some threads of a block missed a barrier"
        assert not misaligned, "a kernel used a misaligned address, on which a GPU faults"

    def check_guards(self):
        for memory in self._live:
            memory.check_guards()

    def _really_free(self):
        return self._memory - sum(memory.size for memory in self._live)
