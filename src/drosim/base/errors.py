"""Errors and warnings. The type tells the user's mistake from a fault."""

import contextlib
import contextvars
import difflib
import errno
import inspect
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

# Arrow and the C++ library report a failed allocation, or a thread without room, in these words.
_NO_MEMORY = re.compile("bad_alloc|alloc.* failed|out of memory|Failed to launch", re.IGNORECASE)


class DrosimError(Exception):
    """Something went wrong that drosim can explain: a damaged file, say, or a missing kernel.

    Examples:
        >>> issubclass(drosim.InputError, drosim.DrosimError)
        True
    """


class InputError(DrosimError, ValueError):
    """The input is wrong. The message names the place, the value and the way out.

    It is a `DrosimError`, and a `ValueError` too.

    Examples:
        >>> try:
        ...     drosim.run("standin", drive={"sugar": -5})
        ... except drosim.InputError as error:
        ...     "-5" in str(error)
        True
    """


class WrongCallError(InputError, TypeError):
    """A call that Python itself would refuse with a TypeError."""


class DrosimWarning(UserWarning):
    """The work goes on, but its outcome may not mean what it seems to. A record keeps it too.

    Examples:
        >>> import warnings
        >>> with warnings.catch_warnings(action="ignore", category=drosim.DrosimWarning):
        ...     drosim.run("flywire", "olfactory-50hz").stormed
        True
    """


@dataclass(frozen=True)
class Note:
    """A remark that is merely good to know. Records and reports keep it, and nobody is warned."""

    text: str

    def __format__(self, form: str) -> str:
        raise TypeError("Joined into a text, a note would become a warning. Use its `text`.")


class StandingNote(Note):
    """A note that holds for every run on a connectome or with a built-in profile.

    Records and reports keep it. A terminal does not repeat it, or nobody would read notes.
    """


Remark = str | Note  # a plain text is a warning


def text_of(remark: Remark) -> str:
    return remark if isinstance(remark, str) else remark.text


class SortedRemarks(TypedDict):
    """Remarks by their weight, as a record keeps them."""

    warnings: list[str]
    notes: list[str]
    standing_notes: list[str]  # those of the notes that a terminal leaves out


def sorted_remarks(remarks: Iterable[Remark]) -> SortedRemarks:
    """Returns the remarks by their weight, each once."""
    found: SortedRemarks = {"warnings": [], "notes": [], "standing_notes": []}
    for remark in dict.fromkeys(remarks):
        if isinstance(remark, StandingNote):
            found["standing_notes"].append(remark.text)
        if isinstance(remark, Note):
            found["notes"].append(remark.text)
        else:
            found["warnings"].append(remark)
    return found


_heard: contextvars.ContextVar[list[Remark] | None] = contextvars.ContextVar("heard", default=None)


@contextlib.contextmanager
def hearing_remarks() -> Iterator[list[Remark]]:
    """Yields a list that gets this thread's warnings and notes, in place of the user."""
    token = _heard.set(heard := list[Remark]())
    try:
        yield heard
    finally:
        _heard.reset(token)


def warn(message: Remark) -> None:
    """Gives a warning that points at the nearest caller outside drosim. A `Note` is only logged."""
    if (heard := _heard.get()) is not None:
        heard.append(message)
        return
    if isinstance(message, Note):
        logging.getLogger(__name__).info("note: %s", message.text)
        return
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("drosim", "contextlib"):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, DrosimWarning, stacklevel=level)


def raise_if_out_of_memory(error: Exception) -> None:
    """Call this before blaming a file for an error that came while reading it."""
    no_room = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
    if no_room or _NO_MEMORY.search(str(error)):
        raise MemoryError(str(error)) from error


def shown(value: object) -> str:
    """Returns a value as a message quotes it: short, and on one line."""
    text = repr(value) if isinstance(value, str) else " ".join(str(value).split())
    return text if len(text) <= 80 else text[:77] + "..."


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence with the known words nearest to `word`, led by a space; or nothing."""
    near = _nearest(word, known)
    return f" Did you mean {', '.join(near)}?" if near else ""


def spelt_alike(word: str, known: Iterable[str], things: str) -> str:
    """Suggests as `suggest` does, for cells and chemicals, where one letter makes another thing."""
    near = _nearest(word, known)
    if near and near[0].casefold() == word.casefold():
        return f" Did you mean {near[0]}?"
    return f" These are spelt alike, and may be other {things}: {', '.join(near)}." if near else ""


def _nearest(word: str, known: Iterable[str]) -> list[str]:
    by_fold = {name.casefold(): name for name in known}
    wanted = word.casefold().replace("*", "")[:100]
    near = difflib.get_close_matches(wanted, by_fold, n=4, cutoff=0.7)
    near = near or sorted(name for name in by_fold if wanted and wanted in name)[:4]
    return [by_fold[name] for name in near]
