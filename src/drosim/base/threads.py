"""How many threads to use."""

import numbers

from drosim.base import limits
from drosim.base.errors import InputError, shown
from drosim.base.machine import usable_cores


def cores_to_use(threads: int | None) -> int:
    """Returns the threads to use. More threads than cores would only take turns."""
    if threads is None:
        return usable_cores()
    whole = isinstance(threads, numbers.Integral) and not isinstance(threads, bool)
    if not whole or not 1 <= threads <= limits.THREADS:
        raise InputError(
            f"threads = {shown(threads)} must be a whole number from 1 to {limits.THREADS:,}."
        )
    return min(int(threads), usable_cores())
