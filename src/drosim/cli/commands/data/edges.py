"""List the connections from some neurons to others.

Example: drosim edges LC4 DNp01 -c flywire --by type
"""

from argparse import ArgumentParser, Namespace

from drosim.cli import flags
from drosim.cli.listing import say_listing
from drosim.connectome.loading import DEFAULT_CONNECTOME, load
from drosim.queries.graphs import to_networkx, write_graphml
from drosim.queries.partners import edge_table
from drosim.reporting.files import check_output, output_file
from drosim.reporting.table_files import TABLE_ENDINGS


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("pre", help="a selector")
    parser.add_argument("post", nargs="?", default="all", help="another; default: all")
    flags.add_wiring_query(parser, "id", f".graphml, {flags.TABLES}")


def run(arguments: Namespace) -> None:
    fly = load(arguments.connectome or DEFAULT_CONNECTOME)
    ends = (arguments.pre, arguments.post)
    by = arguments.by
    least = arguments.min_synapses
    endings = (".graphml", *TABLE_ENDINGS)
    is_graph = arguments.out and check_output(arguments.out, endings, arguments.force) == ".graphml"
    if is_graph:
        with output_file(arguments.out, endings, arguments.force) as path:
            write_graphml(to_networkx(fly, *ends, by=by, min_synapses=least), path)
    say_listing(arguments, edge_table(fly, *ends, by, least), fly.name, fly.synthetic, is_graph)
