"""Repeat a run, a screen or a design on redrawn wirings, and see what holds.

Example: drosim robust runs/screen --wirings 20
"""

from argparse import ArgumentParser, Namespace

import drosim
from drosim.cli import flags
from drosim.cli.analyses import (
    say_analysis,
    screen_options,
)


def add_flags(parser: ArgumentParser) -> None:
    flags.add_experiment(parser)
    flags.add_readout(parser)
    flags.add_measure(parser)
    flags.add_candidates(parser, required=False)
    parser.add_argument("--wirings", type=int, default=20, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--redraw",
        choices=("both", "counts", "signs"),
        help="default: both, or counts where transmitters have no confidence",
    )
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    own = flags.given(arguments, "wirings", "redraw")
    say_analysis(arguments, drosim.robust(**own, **screen_options(arguments)))
