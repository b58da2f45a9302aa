"""Printing. Names from data stay text: no control character in them reaches the terminal."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from drosim.base.files import json_pieces
from drosim.results.records import FolderRecord

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "") -> None:
    print(printable(text))


def say_notes(record: FolderRecord) -> None:
    """Prints the notes that are about this result, and not about all on its connectome."""
    if notes := [note for note in record["notes"] if note not in record["standing_notes"]]:
        say("".join(f"\nNote: {note}" for note in notes))


def complain(label: str, text: str) -> None:
    wipe_progress_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{wipe_progress_bar}{label}: {printable(text)}", file=sys.stderr)


def say_json(document: object) -> None:
    print(*json_pieces(document, indent=1, allow_nan=False, default=str), sep="")


def say_table(
    header: Sequence[str] | None, rows: Iterable[Sequence[object]], digits: int | None = None
) -> None:
    """Prints a table.

    Columns of numbers are aligned to the right. Without a header, it is a list of facts.

    Fractions have `digits` significant ones, or else two decimals.
    """
    rows = list(rows)
    numeric = [
        any(isinstance(cell, int | float) for cell in column) for column in zip(*rows, strict=True)
    ]
    lines = [[_cell(value, digits) for value in row] for row in ([header] if header else []) + rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [
            cell.rjust(width) if header and rows and numeric[i] else cell.ljust(width)
            for i, (cell, width) in enumerate(zip(line, widths, strict=True))
        ]
        print("  ".join(cells).rstrip())


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def settings_text(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in settings.items())


def _cell(value: object, digits: int | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.{digits}g}" if digits else f"{value:,.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return printable(str(value)).replace("\n", " ")
