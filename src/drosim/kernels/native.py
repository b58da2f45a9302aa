"""The compiled module, and the floating-point mode that exact results need."""

import contextlib
import sys
from collections.abc import Iterator

from drosim.base.errors import DrosimError


def why_unavailable() -> str | None:
    """Returns what keeps the compiled kernel from loading, and what to do; None if it loads."""
    try:
        import drosim._core  # noqa: F401
    except ImportError as error:
        return (
            f"drosim's compiled kernel did not load ({error}). "
            "Install drosim again with pip, on a machine that has a C++ compiler."
        )
    return None


@contextlib.contextmanager
def ieee_floats() -> Iterator[None]:
    """Rounds to nearest and keeps subnormals in this thread, whatever the host process has set."""
    if missing := why_unavailable():
        if not _floats_are_ieee():
            raise DrosimError(
                "Another library has changed this process's floating-point mode, which would "
                f"change the results, and only the compiled kernel can set it back.\n{missing}"
            )
        yield
        return
    from drosim import _core

    host_mode = _core.float_mode()
    _core.set_float_mode(_core.IEEE_FLOAT_MODE)
    try:
        yield
    finally:
        _core.set_float_mode(host_mode)


def _floats_are_ieee() -> bool:
    smallest = sys.float_info.min
    epsilon = sys.float_info.epsilon
    keeps_subnormals = smallest / 2 * 2 == smallest
    return keeps_subnormals and 1 + epsilon / 4 == 1 and 1 + epsilon * 0.75 > 1
