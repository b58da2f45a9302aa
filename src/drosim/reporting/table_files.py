"""A table as a CSV or Parquet file."""

import csv
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from drosim.tables.table import is_text

TABLE_ENDINGS = (".csv", ".parquet")
_BATCH_ROWS = 2**16


def write_table(path: Path, table: pa.Table, synthetic: bool) -> None:
    if path.suffix == ".parquet":
        pq.write_table(table.replace_schema_metadata({"synthetic": str(synthetic).lower()}), path)
        return
    # With the mark, Excel reads it as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        long = [name for name in table.column_names if _has_long_ids(table[name])]
        headings = [*table.column_names, "synthetic", *(f"{name}_text" for name in long)]
        writer.writerow(map(_inert, headings))
        for batch in table.to_batches(_BATCH_ROWS):
            columns = [map(_inert, column.to_pylist()) for column in batch.columns]
            # Without the apostrophe, R and spreadsheets would take it for a number again.
            texts = [[v and f"'{v}" for v in batch[name].to_pylist()] for name in long]
            writer.writerows(zip(*columns, [synthetic] * len(batch), *texts, strict=True))


def _has_long_ids(column: pa.ChunkedArray) -> bool:
    """Returns whether a column has IDs that a spreadsheet would round.

    It shows 11 digits of a number, and saves what it shows.
    """
    if not (pa.types.is_integer(column.type) or is_text(column)):
        return False
    return bool(pc.any(pc.match_substring_regex(column.cast(pa.string()), "^[0-9]{12,}$")).as_py())


def as_cell(value: object) -> Any:
    return "; ".join(map(str, value)) if isinstance(value, list) else value


def _inert(value: object) -> Any:
    """Returns the value in a form that a spreadsheet cannot run as a formula."""
    value = as_cell(value)
    is_formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
    return f"'{value}" if is_formula else value
