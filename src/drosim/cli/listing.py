"""A query's table: printed, as JSON, or in a file."""

from argparse import Namespace
from collections.abc import Mapping

import pyarrow as pa

from drosim.base.arrays import Row
from drosim.base.errors import InputError
from drosim.cli.output import say, say_json, say_table
from drosim.reporting.files import output_file
from drosim.reporting.table_files import TABLE_ENDINGS, as_cell, write_table

_ROWS = 25
_ID_COLUMNS = ("id", "pre", "post")


def say_listing(
    arguments: Namespace, table: pa.Table, name: str, synthetic: bool, is_written: bool = False
) -> None:
    """Prints a table of cells or connections. `name` is the connectome's."""
    rows = rows_to_print(arguments, table)
    if arguments.out and not is_written:
        save_table(arguments, table, synthetic)
    if arguments.json:
        facts = {"connectome": name, "synthetic": synthetic, "count": len(table)}
        say_json({**facts, **file_written(arguments), "table": rows})
        return
    say_rows(table.column_names, rows)
    cut = f"; the first {len(rows):,} are shown (see --limit)" if len(rows) < len(table) else ""
    say(f"{len(table):,} in {name}{' (synthetic)' if synthetic else ''}{cut}")
    if arguments.out:
        say(f"Wrote {arguments.out}")


def save_table(arguments: Namespace, table: pa.Table, synthetic: bool) -> None:
    with output_file(arguments.out, TABLE_ENDINGS, arguments.force) as path:
        write_table(path, table, synthetic)


def file_written(arguments: Namespace) -> Mapping[str, str]:
    return {"file": str(arguments.out)} if arguments.out else {}


def rows_to_print(arguments: Namespace, table: pa.Table) -> list[Row]:
    """Returns a table's rows for printing.

    IDs become text, which a reader of JSON that has only doubles cannot round.
    """
    limit = arguments.limit
    if limit is not None and limit < 0:
        raise InputError(f"--limit {limit} is negative. It is the number of rows to show.")
    if limit is None and not arguments.json:
        limit = _ROWS

    def exact(column: str, value: object) -> object:
        is_id = isinstance(value, int) and (column in _ID_COLUMNS or abs(value) >= 2**53)
        return str(value) if is_id else value

    return [{c: exact(c, v) for c, v in row.items()} for row in table[:limit].to_pylist()]


def say_rows(columns: list[str], rows: list[Row]) -> None:
    say_table(columns, ([as_cell(row[name]) for name in columns] for row in rows), digits=4)
