"""Find the w_syn at which activity dies out, or that gives a wanted value.

Example: drosim calibrate sugar-100hz -c malecns --readout MN9 --target 60 --trials 10
"""

from argparse import ArgumentParser, Namespace

import drosim
from drosim.cli import flags
from drosim.cli.analyses import (
    measure_options,
    say_analysis,
    study_options,
)


def add_flags(parser: ArgumentParser) -> None:
    flags.add_experiment(parser)
    flags.add_readout(parser)
    flags.add_measure(parser)
    parser.add_argument("--target", type=float, metavar="VALUE", help="in the measure's unit")
    parser.add_argument(
        "--tolerance", type=float, default=0.01, metavar="SHARE", help="default: %(default)s"
    )
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    own = flags.given(arguments, "readout", "target", "tolerance")
    say_analysis(
        arguments, drosim.calibrate(**own, **measure_options(arguments), **study_options(arguments))
    )
