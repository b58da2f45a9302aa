"""How a text table separates and quotes its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from drosim.base.errors import InputError, shown

# In order of preference: a file with decimal commas splits evenly at commas too.
_SEPARATORS = "\t;,| "
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?")


@dataclass(frozen=True)
class Dialect:
    separator: str
    is_aligned: bool = False  # by runs of spaces, as R and pandas print a table
    escapes: bool = False  # a quote within quotes is \", as in R's write.table
    pads_quotes: bool = False  # a space comes between the separator and a quote

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        """Returns a CSV reader of the lines, in which a comment is an empty row."""
        return csv.reader(
            ("" if is_comment(x) else x.strip() if self.is_aligned else x for x in lines),
            delimiter=self.separator,
            skipinitialspace=self.is_aligned or self.pads_quotes,
            escapechar="\\" if self.escapes else None,
            strict=strict,
        )

    def split(self, line: str) -> list[str]:
        try:
            return list(next(self.reader([line]))) if line.strip() else []
        except csv.Error:
            return [line]

    def is_well_quoted(self, lines: list[str]) -> bool:
        try:
            list(self.reader(lines, strict=True))
        except csv.Error:
            return False
        return True


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("# ") or line.strip() == "#"


def dialect_of(lines: list[str], sample: str) -> Dialect:
    """Returns the dialect that splits most lines, and into the same number of cells.

    `lines` are the first of the `sample`.
    """

    def evenly_split(dialect: Dialect) -> int:
        widths = Counter(len(dialect.split(line)) for line in lines)
        del widths[0]
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return count if width > 1 else 0

    if _is_one_column_with_decimal_commas([line.strip() for line in lines if line.strip()]):
        return Dialect(";")
    choices = [
        Dialect(mark, escapes=_uses_escapes(lines, mark), pads_quotes=_pads_quotes(sample, mark))
        for mark in _SEPARATORS
    ]
    best = max(choices[:-1], key=evenly_split)
    if 2 * evenly_split(best) >= sum(bool(line.strip()) for line in lines):
        return best
    spaced = max(choices[-1], Dialect(" ", is_aligned=True), key=evenly_split)
    return spaced if evenly_split(spaced) > 2 * evenly_split(best) else best


def _pads_quotes(text: str, separator: str) -> bool:
    # What is quoted in the usual way goes first, since it may hold anything.
    mark = re.escape(separator)
    if separator == " " or not re.search(f'{mark} +"', text):
        return False
    unquoted = re.sub(f'(?m)(^|(?<={mark}))"([^"]|"")*+"', "", text)
    return bool(re.search(f'{mark} +"[^"\n]*("|$)', unquoted))


def _uses_escapes(lines: list[str], separator: str) -> bool:
    escaped = [line for line in lines if '\\"' in line]
    plain = Dialect(separator)
    escaping = Dialect(separator, escapes=True)
    return not plain.is_well_quoted(escaped) and escaping.is_well_quoted(escaped)


def _is_one_column_with_decimal_commas(lines: list[str]) -> bool:
    has_one_name = len(lines) > 1 and re.fullmatch(r"[^\d,;\t|][^,;\t|]*", lines[0])
    is_numeric = has_one_name and all(map(_DECIMAL_COMMA.fullmatch, lines[1:]))
    numbered = all(line.startswith(f"{row},") for row, line in enumerate(lines[1:], 1))
    return bool(is_numeric and not numbered and any("," in line for line in lines))


def check_quotes(lines: Iterable[str], first: int, dialect: Dialect, source: str) -> None:
    """Raises for a quote that is never closed, which would swallow the rows after it.

    `first` numbers the lines.
    """
    record: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    reader = dialect.reader(noted())
    while True:
        try:
            if next(reader, None) is None:
                return
            is_sound = len(record) == 1 or _is_one_record(record, dialect)
        except csv.Error:  # a cell past the module's limit
            is_sound = len(record) == 1
        if not is_sound:
            raise InputError(
                f"{source}, row {first}: {shown(record[0].strip())} opens a quote and does not "
                "close it, so the rows after it would be lost.\nClose the quote, or remove it."
            )
        first += len(record)
        record.clear()


def _is_one_record(lines: list[str], dialect: Dialect) -> bool:
    """Returns whether these lines are one row.

    A cell may hold line breaks, but not lines that each look like a row of numbers.
    """
    rows = [line.replace('"', "").strip().split(dialect.separator) for line in lines]
    shapes = {tuple(cell.strip().isdecimal() for cell in row[:-1]) for row in rows}
    return dialect.is_well_quoted(lines) and not (len(shapes) == 1 and any(*shapes))
