"""Errors and warnings. The type tells the user's mistake from a fault."""

import difflib
import warnings
from collections.abc import Iterable


class DrosimError(Exception):
    """Something went wrong that drosim can explain: a damaged file, say, or a missing kernel."""


class InputError(DrosimError, ValueError):
    """The input is wrong. The message names the place, the value and the way out."""


class DrosimWarning(UserWarning):
    """The work goes on, but its outcome may not mean what it seems to."""


def warn(message: str) -> None:
    warnings.warn(message, DrosimWarning, stacklevel=2)


def shown(value: object) -> str:
    """A value as a message quotes it: short, and on one line."""
    text = repr(value) if isinstance(value, str) else " ".join(str(value).split())
    return text if len(text) <= 80 else text[:77] + "..."


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence with the known words nearest to `word`, led by a space; or nothing."""
    by_fold = {name.casefold(): name for name in known}
    wanted = word.casefold().replace("*", "")[:100]
    near = difflib.get_close_matches(wanted, by_fold, n=4, cutoff=0.7)
    near = near or sorted(name for name in by_fold if wanted and wanted in name)[:4]
    return f" Did you mean {', '.join(by_fold[name] for name in near)}?" if near else ""
