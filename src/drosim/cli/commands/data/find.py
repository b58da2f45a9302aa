"""List the neurons that a selector matches.

Example: drosim find 'MN9 or type:DNp0*' -c flywire
"""

import sys
from argparse import ArgumentParser, Namespace

import pyarrow as pa

from drosim.base.arrays import to_arrow
from drosim.base.errors import InputError, Note, Remark, text_of
from drosim.cli import flags
from drosim.cli.output import complain, say, say_json, say_table
from drosim.connectome.annotations import STANDARD_COLUMNS, column_named
from drosim.connectome.connectome import select_indices
from drosim.connectome.loading import DEFAULT_CONNECTOME, load
from drosim.connectome.naming.vocabulary import checked_names

_ROWS_ON_A_TERMINAL = 50


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("selector", help="such as 'MN9 or type:DNp0*'")
    flags.add_connectome(parser)
    flags.add_names(parser)
    parser.add_argument("--columns", metavar="A,B", help="the annotation columns to show")
    parser.add_argument("--limit", type=int, metavar="N", help="rows to show (50 on a terminal)")


def run(arguments: Namespace) -> None:
    limit = arguments.limit
    if limit is not None and limit < 0:
        raise InputError(f"--limit {limit} is negative. It is the number of rows to show.")
    if limit is None and sys.stdout.isatty() and not arguments.json:
        limit = _ROWS_ON_A_TERMINAL
    fly = load(arguments.connectome or DEFAULT_CONNECTOME)
    selecting = fly.selecting.with_names(checked_names(arguments.names, "--names"))
    chosen = select_indices(selecting, arguments.selector, remarks := list[Remark]())
    for remark in remarks:
        complain("note" if isinstance(remark, Note) else "warning", text_of(remark))
    names = arguments.columns.split(",") if arguments.columns else STANDARD_COLUMNS
    columns = dict.fromkeys(
        column_named(fly.annotations, name.strip(), lists_too=True) for name in ("id", *names)
    )
    table = fly.annotations.select(list(columns)).take(to_arrow(chosen[:limit]))
    # As text, which a reader of JSON that has only doubles cannot round.
    wide = [f.with_type(pa.string()) if f.type.equals(pa.int64()) else f for f in table.schema]
    rows = table.cast(pa.schema(wide)).to_pylist()
    if arguments.json:
        say_json(
            {
                "connectome": fly.name,
                "synthetic": fly.synthetic,
                "count": len(chosen),
                "neurons": rows,
            }
        )
        return
    say_table(table.column_names, (list(row.values()) for row in rows))
    cut = f"; the first {len(rows):,} are shown (see --limit)" if len(rows) < len(chosen) else ""
    say(f"{len(chosen):,} in {fly.name}{' (synthetic)' if fly.synthetic else ''}{cut}")
