"""Compiles the kernels with NVRTC, and keeps the outcome.

CuPy's own compiler is not used: it appends -ftz=true, which would flush subnormals to zero.
"""

import hashlib
from pathlib import Path
from typing import Any

from drosim import kernels
from drosim.backends.cuda.device import UnusableGpuError
from drosim.base.atomic import new_file
from drosim.base.errors import DrosimError
from drosim.base.home import home

OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=false")
SOURCES = Path(kernels.__file__).parent
_SUCCESS = 0


def cache_folder() -> Path:
    return home() / ".cuda"


def nvrtc_version(cuda_major: int, driver_major: int) -> tuple[int, int]:
    """Checks that NVRTC loads, and that the driver can run its code.

    `cuda_major` is the CUDA release that CuPy was built for. NVRTC's need not be the same.
    """
    package = (
        "nvidia-cuda-nvrtc-cu12" if cuda_major == 12 else f"'nvidia-cuda-nvrtc=={cuda_major}.*'"
    )
    try:
        major, minor = _checked(_nvrtc().nvrtcVersion())
    except Exception as error:  # each release of NVIDIA's loader has error types of its own
        raise UnusableGpuError(
            f"The NVRTC library (libnvrtc.so.{cuda_major}), which compiles drosim's GPU kernels, "
            f"did not load: {str(error).strip().partition(chr(10))[0][:200]}\n"
            f"Install it with: pip install {package} 'cuda-bindings=={cuda_major}.*'"
        ) from error
    if major > driver_major:
        raise UnusableGpuError(
            f"The NVRTC library is libnvrtc.so.{major}, but the driver is for CUDA "
            f"{driver_major}.\n"
            f"Install the matching one with: pip install {package} 'cuda-bindings=={cuda_major}.*'"
        )
    return major, minor


def compiled(capability: int, version: tuple[int, int]) -> tuple[str, bytes]:
    """Returns a file name and the code for a GPU of this compute capability, such as 90."""
    known = [arch for arch in _checked(_nvrtc().nvrtcGetSupportedArchs())[0] if arch <= capability]
    if not known:
        raise UnusableGpuError(
            f"This GPU (sm_{capability}) is too old for NVRTC {version[0]}. Use --backend cpu."
        )
    # The driver translates PTX for a GPU that is newer than this NVRTC.
    target = f"sm_{capability}" if capability in known else f"compute_{max(known)}"
    sources = _sources()
    key = hashlib.sha256(repr((sources, OPTIONS, version)).encode()).hexdigest()[:16]
    name = f"{target}-{key}.{'cubin' if capability in known else 'ptx'}"
    path = cache_folder() / name
    try:
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return name, stored[32:]
    except OSError:
        pass
    code = compile_kernels(target)
    keep(path, hashlib.sha256(code).digest() + code)
    return name, code


def compile_kernels(target: str) -> bytes:
    """Compiles machine code for a target such as sm_90, or PTX for one such as compute_90."""
    nvrtc = _nvrtc()
    headers = _sources()
    source = headers.pop(b"program.cu")
    (program,) = _checked(
        nvrtc.nvrtcCreateProgram(
            source, b"program.cu", len(headers), list(headers.values()), list(headers)
        )
    )

    def output(kind: str) -> bytes:
        (size,) = _checked(getattr(nvrtc, f"nvrtcGet{kind}Size")(program))
        content = bytearray(size)
        _checked(getattr(nvrtc, f"nvrtcGet{kind}")(program, content))
        return bytes(content)

    try:
        options = [option.encode() for option in (f"--gpu-architecture={target}", *OPTIONS)]
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0] != _SUCCESS:
            raise _failure(target, output("ProgramLog").rstrip(b"\0"))
        return output("CUBIN") if target.startswith("sm_") else output("PTX").rstrip(b"\0")
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def keep(path: Path, content: bytes) -> bool:
    """Writes a file to the cache, and returns whether it could.

    Without a cache all is only slower.
    """
    try:
        with new_file(path) as temporary:
            temporary.write_bytes(content)
    except (OSError, DrosimError):
        return False
    return True


def _failure(target: str, log: bytes) -> UnusableGpuError:
    lines = log.decode(errors="replace").splitlines()
    first = next((line for line in lines if "error" in line), "NVRTC gave no reason")
    path = cache_folder() / f"{target}-failed.log"
    where = f"The full log is {path}" if keep(path, log) else "\n".join(lines)
    return UnusableGpuError(f"The GPU kernels did not compile for {target}: {first}\n{where}")


def _sources() -> dict[bytes, bytes]:
    """Returns the kernels' sources, by the name that an #include in kernels/cuda, or one beside the
    file, gives.
    """
    found = {path.name: path for path in (SOURCES / "cuda").glob("*.cu*")}
    for path in (SOURCES / "common").glob("*.hpp"):
        found |= {path.name: path, f"../common/{path.name}": path}
    return {name.encode(): found[name].read_bytes() for name in sorted(found)}


def _nvrtc() -> Any:
    from cuda.bindings import nvrtc

    return nvrtc


def _checked(returned: tuple[Any, ...]) -> tuple[Any, ...]:
    if returned[0] != _SUCCESS:
        raise UnusableGpuError(f"NVRTC failed with {returned[0]!r}. Use --backend cpu.")
    return returned[1:]
