"""The entry point: turns errors into a few lines and an exit status."""

import importlib
import io
import logging
import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from drosim.base.errors import DrosimError, DrosimWarning, InputError
from drosim.base.progress import showing_progress
from drosim.cli.arguments import build_parser
from drosim.cli.output import complain, say_json

FAULT, WRONG_INPUT = 1, 2
_BY_SIGNAL = 128

logger = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    if getattr(arguments, "verbose", False):
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(relativeCreated)6d ms  %(name)s: %(message)s"))
        logging.getLogger("drosim").addHandler(handler)
        logging.getLogger("drosim").setLevel(logging.DEBUG)
    try:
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
        return _fail(arguments, f"Interrupted. {kept[0]}", _BY_SIGNAL + signal.SIGINT)


def _dispatch(arguments: Namespace) -> int:
    module, function = arguments.handler.split(":")
    command = getattr(importlib.import_module(f"drosim.cli.{module}"), function)
    arguments.progress = sys.stderr.isatty()
    with warnings.catch_warnings(), showing_progress(arguments.progress):
        warnings.simplefilter("default", DrosimWarning)
        warnings.showwarning = lambda message, *_, **__: complain("warning", message)
        status: int | None = command(arguments)
    sys.stdout.flush()
    return status or 0


def _fail(arguments: Namespace, problem: object, status: int) -> int:
    logger.debug("stopped by", exc_info=True)
    complain("error", problem)
    if arguments.json:
        say_json({"error": str(problem)})
    return status
