"""Lists of neuron IDs: a column of a table, or bare numbers."""

import re
from pathlib import Path

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Longs
from drosim.base.errors import InputError, Note, Remark
from drosim.base.ids import ID_COLUMNS, parse_ids
from drosim.tables.encoding import decode
from drosim.tables.id_columns import IsKnown, id_column
from drosim.tables.reader import open_table, open_unpacked, reading
from drosim.tables.table import Layout, Table, header_with
from drosim.tables.values import NUMBER, to_ids

_LOOSE_BYTES = 2**24
_LOOSE_SEPARATORS = re.compile(r"""[\s,;\[\]()"']+""")
_WHOLE = re.compile(r"\d+|[1-9]e\+\d\d")
# What dput and print put around R's numbers.
_R_VECTOR = re.compile(r"\A\s*c(?=\()|(?<=\d)L\b|^ *\[\d+\](?= +\S)", re.MULTILINE)
_NUMBER = re.compile(rf"""['="]*{NUMBER}['"]*""")


def read_id_list(
    path: Path, is_known: IsKnown | None = None, remarks: list[Remark] | None = None
) -> Longs:
    """Returns the IDs in the file's order, repeats included. `remarks` gets its unused columns."""
    ids = _read_loose(path)
    if ids is None:
        with open_table(path, _find_layout, "IDs") as table:
            ids = _read_column(table, is_known, [] if remarks is None else remarks)
    if not len(ids):
        raise InputError(f"{path} has no IDs.")
    return ids


def _read_loose(path: Path) -> Longs | None:
    """Reads IDs with any separators, as pasted from a viewer. Anything else gives None."""
    with reading(path), open_unpacked(path) as file:
        data = file.read(_LOOSE_BYTES)
    if len(data) == _LOOSE_BYTES:
        return None
    try:
        text = re.sub(r"(?m)(^|\s)#.*", "", decode(data, str(path))[0].replace("\r", "\n"))
    except InputError:
        return None
    is_vector = _R_VECTOR.search(text)
    text = _R_VECTOR.sub(" ", text) if is_vector else text
    lines = [[word for word in _LOOSE_SEPARATORS.split(line) if word] for line in text.split("\n")]
    lines = [words for words in lines if words]
    if not all(_WHOLE.fullmatch(word) for words in lines for word in words):
        return None
    # Several numbers on each of several lines may be a table, or have thousands separators.
    widths = [len(words) for words in lines]
    is_wrapped = set(widths[:-1]) == {5} and widths[-1] < 5  # as by R's write()
    is_list = is_vector or is_wrapped or "[" in text or re.search(r",\s*\n", text)
    if not is_list and len(lines) > 1 and any(len(words) > 1 for words in lines):
        return None
    return parse_ids((word for words in lines for word in words), str(path))


def _find_layout(rows: list[list[str]]) -> Layout | None:
    if named := header_with(ID_COLUMNS)(rows):
        return named
    for index, row in enumerate(rows):
        if any(_NUMBER.fullmatch(cell) for cell in row):
            above = [i for i in range(index) if any(rows[i])]
            # A line that starts like a number is a mistyped ID, not a title to pass over.
            while above and re.match(r"\d{4}[^\s\-/]*$", rows[above[-1]][0]):
                index = above.pop()
            has_header = above and len(rows[above[-1]]) == len(row)
            return (above[-1] if has_header else None), index
    return None


def _read_column(table: Table, is_known: IsKnown | None, remarks: list[Remark]) -> Longs:
    index = id_column(table, is_known)
    if index is None:
        index = _only_column_of_ids(table)
    table.tell_of_unused([index], lambda text: remarks.append(Note(text)))
    parts = [np.empty(0, np.int64)]
    count = 0
    for (column,) in table.batches([index]):
        parts.append(to_ids(column))
        count += len(parts[-1])
        limits.refuse_above(limits.NEURONS, count, "IDs", table.source)
    return np.concatenate(parts)


def _only_column_of_ids(table: Table) -> int:
    columns = next(table.batches(range(len(table.names))), [])
    numeric = [
        index
        for index, column in enumerate(columns)
        if any(_NUMBER.fullmatch(str(cell)) for cell in column.values[:100].to_pylist())
    ]
    if len(numeric) == 2 and any(table.names) and not table.names[numeric[0]]:
        del numeric[0]  # the rows' numbers
    if len(numeric) == 1 or len(table.names) == 1:
        return numeric[0] if numeric else 0
    raise InputError(
        f"{table.source} has {len(numeric)} columns of numbers, and none is named id.\n"
        "Put the header id above the IDs, and write them without thousands separators."
    )
