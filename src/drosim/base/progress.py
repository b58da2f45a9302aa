"""Progress bars, on stderr and only when someone is watching."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar

Advance = Callable[[int], None]

_wanted = ContextVar("drosim_progress", default=False)


@contextlib.contextmanager
def showing_progress(wanted: bool) -> Iterator[None]:
    """Turn bars on or off for all the work done inside."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


@contextlib.contextmanager
def progress_bar(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Yields a function that any thread may call with the amount it has just done."""
    if not _wanted.get():
        yield lambda _: None
        return
    from tqdm import tqdm

    lock = threading.Lock()
    with tqdm(
        desc=title, total=total, unit=unit, unit_scale=True, leave=False, delay=0.2, file=sys.stderr
    ) as bar:

        def advance(amount: int) -> None:
            with lock:
                bar.update(amount)

        yield advance
