"""Predict from a fit, with its uncertainty, and say what to measure next.

Example: drosim predict runs/fit --conditions next.csv -o runs/next
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import drosim
from drosim.cli import flags
from drosim.cli.analyses import labels_given, say_analysis


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("fit", type=Path, help="a fit's folder")
    parser.add_argument(
        "--conditions",
        required=True,
        metavar="WHAT",
        help="a table like the recordings, without values; or a selector, for silencing and "
        "activating each of its types",
    )
    flags.add_labels(parser)
    parser.add_argument("--rate", type=float, metavar="HZ", help="of an activation; default: 100")
    parser.add_argument("--sets", type=int, metavar="N", help="of values to run; default: 80")
    parser.add_argument("-c", "--connectome", metavar="NAME", help="default: the fit's")
    flags.add_out(parser)
    flags.add_engine(parser, "auto")
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    own = ("rate", "sets", "connectome", "backend", "threads", "scheduler", "out", "force")
    options = flags.given(arguments, *own, "progress")
    found = drosim.predict(
        arguments.fit, arguments.conditions, labels=labels_given(arguments), **options
    )
    say_analysis(arguments, found)
