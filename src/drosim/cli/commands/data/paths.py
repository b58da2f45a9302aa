"""Find the strongest routes from some neurons to others.

Example: drosim paths sugar MN9 -c flywire --hops 4
"""

from argparse import ArgumentParser, Namespace

from drosim.cli import flags
from drosim.cli.listing import say_listing
from drosim.connectome.loading import DEFAULT_CONNECTOME, load
from drosim.queries.routes import path_table


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("source", help="a selector")
    parser.add_argument("target", help="another")
    parser.add_argument("--hops", type=int, default=3, metavar="N", help="at most; default: 3")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="paths; default: 10")
    flags.add_wiring_query(parser)


def run(arguments: Namespace) -> None:
    fly = load(arguments.connectome or DEFAULT_CONNECTOME)
    asked = arguments.by, arguments.hops, arguments.top, arguments.min_synapses
    table = path_table(fly, arguments.source, arguments.target, *asked)
    say_listing(
        arguments, table if arguments.json else table.drop(["nodes"]), fly.name, fly.synthetic
    )
