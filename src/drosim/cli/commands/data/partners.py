"""List who has synapses onto some neurons, or from them.

Example: drosim partners MN9 -c flywire
"""

from argparse import ArgumentParser, Namespace

from drosim.cli import flags
from drosim.cli.listing import say_listing
from drosim.connectome.loading import DEFAULT_CONNECTOME, load
from drosim.queries.partners import partner_table


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("neurons", help="a selector")
    parser.add_argument("--direction", choices=("in", "out"), default="in", help="default: in")
    flags.add_wiring_query(parser)


def run(arguments: Namespace) -> None:
    fly = load(arguments.connectome or DEFAULT_CONNECTOME)
    asked = arguments.neurons, arguments.direction, arguments.by, arguments.min_synapses
    say_listing(arguments, partner_table(fly, *asked), fly.name, fly.synthetic)
