"""The entry point: turns errors into a few lines and an exit status."""

import contextlib
import gc
import io
import logging
import os
import signal
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence

from drosim.base.errors import DrosimError, DrosimWarning, InputError
from drosim.base.progress import showing_progress
from drosim.cli.arguments import build_parser
from drosim.cli.output import complain, say_json

FAULT = 1
WRONG_INPUT = 2
_BY_SIGNAL = 128

logger = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = [word for word in (sys.argv[1:] if argv is None else argv) if not word.startswith("-")]
    try:
        with _sparing_the_collector() if argv is None else contextlib.nullcontext():
            arguments = build_parser(words[:1]).parse_args(argv)
    except KeyboardInterrupt:  # while the command is imported
        return _BY_SIGNAL + signal.SIGINT
    if getattr(arguments, "verbose", False):
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(relativeCreated)6d ms  %(name)s: %(message)s"))
        logging.getLogger("drosim").addHandler(handler)
        logging.getLogger("drosim").setLevel(logging.DEBUG)
    try:
        with _stopping_on_signals():
            return _dispatch(arguments)
    except InputError as error:
        return _fail(arguments, error, WRONG_INPUT)
    except BrokenPipeError:  # as in `drosim find all | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (DrosimError, OSError) as error:
        return _fail(arguments, error, FAULT)
    except MemoryError:
        return _fail(
            arguments, "Out of memory. Close other programs, or use fewer --threads.", FAULT
        )
    except KeyboardInterrupt as interrupt:
        kept = getattr(interrupt, "__notes__", ["Nothing unfinished was kept."])
        number = interrupt.number if isinstance(interrupt, _Signalled) else signal.SIGINT
        return _fail(arguments, f"Interrupted. {kept[0]}", _BY_SIGNAL + number)


@contextlib.contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Imports leave no garbage, but searching them for it takes a tenth of a short command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class _Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


@contextlib.contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Makes a scheduler's SIGTERM, or a closed terminal, end the command as Ctrl-C does."""

    def stop(number: int, _: object) -> None:
        for other in taken:  # a second one must not cut the clean-up short
            signal.signal(other, signal.SIG_IGN)
        raise _Signalled(number)

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in known if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _dispatch(arguments: Namespace) -> int:
    arguments.progress = sys.stderr.isatty()
    with warnings.catch_warnings(), showing_progress(arguments.progress):
        warnings.simplefilter("default", DrosimWarning)
        warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
        status: int | None = arguments.handler(arguments)
    sys.stdout.flush()
    return status or 0


def _fail(arguments: Namespace, problem: object, status: int) -> int:
    logger.debug("stopped by", exc_info=True)
    complain("error", str(problem))
    if arguments.json:
        say_json({"error": str(problem)})
    return status
