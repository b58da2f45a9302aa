"""Importing this puts the emulated kernels beneath the real CuPy and NVRTC.

CuPy reaches CUDA only through the function tables of cuda.bindings. Their entries are replaced here
before it is imported, so all of the host code runs as it would with a GPU. NVRTC's code is loaded,
and never run. Use it as: DROSIM_NEED_GPU=1 pytest --stand-in-for-cuda -m gpu
"""

import ctypes
import functools
import itertools
import os
import sys
import tempfile
import traceback
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

from cuda.bindings import cydriver, cyruntime

from drosim.backends.cuda.device import Launch
from support.emulated_gpu import EmulatedGpu, EmulatedMemory, build

INVALID_VALUE, OUT_OF_MEMORY, INVALID_PITCH, INVALID_DEVICE, NOT_FOUND = 1, 2, 12, 101, 500
MEMORY_BYTES, CUDA_VERSION = 2**33, 13000
CAPABILITY = {75: 9, 76: 0}  # by the attributes of its major and minor number
TO_DEVICE = 1

assert "cupy" not in sys.modules, "CuPy has taken its functions already"
handles = itertools.count(1000)
memory, captures, graphs, modules, kernels = {}, {}, {}, {}, {}
callbacks = []  # which must outlive every call


def replace_entry(name, function):
    table = (cyruntime if name.startswith("cuda") else cydriver).__pyx_capi__
    set_pointer = ctypes.pythonapi.PyCapsule_SetPointer
    set_pointer.argtypes = [ctypes.py_object, c_void_p]
    assert set_pointer(table[name], ctypes.cast(function, c_void_p)) == 0


def stands_for(name, *types):
    """The function returns CUDA's status, or None for success. An exception fails the call."""

    def register(function):
        def called(*arguments):
            try:
                return function(*arguments) or 0
            except Exception:
                traceback.print_exc()
                return INVALID_VALUE

        callbacks.append(ctypes.CFUNCTYPE(c_int, *types)(called))
        replace_entry(name, callbacks[-1])
        return function

    return register


def put(address, kind, value):
    kind.from_address(address).value = value


def put_handle(address, table, value):
    table[handle := next(handles)] = value
    put(address, c_size_t, handle)


def is_on_device(address, size):
    blocks = list(memory.values())
    return any(b.address <= address and address + size <= b.address + b.size for b in blocks)


def free_bytes():
    return MEMORY_BYTES - sum(block.size for block in list(memory.values()))


@functools.cache
def emulated():
    with tempfile.TemporaryDirectory() as folder:
        return EmulatedGpu(build(Path(folder)))


stands_for("cudaGetDeviceCount", c_void_p)(lambda count: put(count, c_int, 1))
stands_for("cudaGetDevice", c_void_p)(lambda device: put(device, c_int, 0))
stands_for("cudaSetDevice", c_int)(lambda device: INVALID_DEVICE if device else 0)
stands_for("cudaGetLastError")(lambda: 0)
stands_for("cudaDriverGetVersion", c_void_p)(lambda version: put(version, c_int, CUDA_VERSION))
# This is called while Python ends, when no callback can run. Any C function that gives 0 will do.
replace_entry("cuModuleUnload", ctypes.CDLL(None).sched_yield)


@stands_for("cudaGetDeviceProperties", c_void_p, c_int)
def properties(into, _):
    ctypes.memmove(into, b"Stand-in GPU".ljust(1000, b"\0"), 1000)


@stands_for("cudaDeviceGetAttribute", c_void_p, c_int, c_int)
def attribute(into, which, _):
    put(into, c_int, CAPABILITY[which])


@stands_for("cudaDeviceGetPCIBusId", c_void_p, c_int, c_int)
def bus(into, *_):
    ctypes.memmove(into, b"0000:01:00.0\0", 13)


@stands_for("cudaMemGetInfo", c_void_p, c_void_p)
def memory_info(free, total):
    put(free, c_size_t, free_bytes())
    put(total, c_size_t, MEMORY_BYTES)


@stands_for("cudaMalloc", c_void_p, c_size_t)
def allocate(into, size):
    if size > free_bytes():
        return OUT_OF_MEMORY
    block = EmulatedMemory(size)
    memory[block.address] = block
    return put(into, c_size_t, block.address)


@stands_for("cudaFree", c_void_p)
def release(address):
    if address:
        memory.pop(address).check_guards()


@stands_for("cudaMemset", c_void_p, c_int, c_size_t)
def fill(address, value, size):
    assert is_on_device(address, size)
    ctypes.memset(address, value, size)


@stands_for("cudaMemcpy", c_void_p, c_void_p, c_size_t, c_int)
def copy(to, source, size, direction):
    assert is_on_device(to if direction == TO_DEVICE else source, size)
    ctypes.memmove(to, source, size)


@stands_for("cudaMemcpy2D", c_void_p, c_size_t, c_void_p, c_size_t, c_size_t, c_size_t, c_int)
def copy_rows(to, to_pitch, source, source_pitch, width, rows, _):
    if not width <= min(to_pitch, source_pitch) <= max(to_pitch, source_pitch) < 2**31:
        return INVALID_PITCH
    ends = (to, to_pitch), (source, source_pitch)
    assert sum(is_on_device(start, pitch * (rows - 1) + width) for start, pitch in ends) == 1
    for row in range(rows):
        ctypes.memmove(to + row * to_pitch, source + row * source_pitch, width)
    return None


@stands_for("cudaStreamCreateWithPriority", c_void_p, c_uint, c_int)
def create_stream(into, *_):
    put(into, c_size_t, next(handles))


@stands_for("cudaStreamDestroy", c_void_p)
def destroy_stream(stream):
    assert stream not in captures


@stands_for("cudaStreamIsCapturing", c_void_p, c_void_p)
def is_capturing(stream, into):
    put(into, c_int, stream in captures)


@stands_for("cudaStreamBeginCapture", c_void_p, c_int)
def begin_capture(stream, _):
    assert stream, "the default stream cannot be captured"
    captures[stream] = []


@stands_for("cudaStreamEndCapture", c_void_p, c_void_p)
def end_capture(stream, into):
    put_handle(into, graphs, captures.pop(stream))


@stands_for("cudaGraphInstantiate", c_void_p, c_void_p)
@stands_for("cudaGraphInstantiateWithFlags", c_void_p, c_void_p)
def instantiate(into, graph):
    put_handle(into, graphs, graphs[graph])


@stands_for("cudaGraphDestroy", c_void_p)
@stands_for("cudaGraphExecDestroy", c_void_p)
def destroy_graph(graph):
    del graphs[graph]


@stands_for("cudaGraphLaunch", c_void_p, c_void_p)
def launch_graph(graph, stream):
    assert not stream, "the copies would not wait for it"
    for launch, job in graphs[graph]:
        assert is_on_device(job, 8)
        emulated().launch(launch, job)


@stands_for("cuModuleLoad", c_void_p, c_char_p)
def load_module(into, path):
    code = Path(os.fsdecode(path)).read_bytes()
    assert code.startswith(b"\x7fELF") or b".entry" in code
    put_handle(into, modules, code)


@stands_for("cuModuleGetFunction", c_void_p, c_void_p, c_char_p)
def find_kernel(into, module, name):
    return put_handle(into, kernels, name.decode()) if name in modules[module] else NOT_FOUND


@stands_for("cuLaunchKernel", c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p)
def launch_kernel(kernel, x, y, z, threads, rows, layers, _shared, stream, parameters, _extra):
    if threads > 512 or max(y, z) > 65_535 or (rows, layers) != (1, 1):
        return INVALID_VALUE
    job = c_size_t.from_address(c_size_t.from_address(parameters).value).value
    return captures[stream].append((Launch(kernels[kernel], (x, y, z), threads), job))
