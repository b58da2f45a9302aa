"""Test the change from one result to another, or see which hits hold in two screens.

Example: drosim compare runs/sugar runs/sugar-and-bitter
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import drosim
from drosim.cli import flags
from drosim.cli.analyses import (
    measure_options,
    say_analysis,
)


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("control", type=Path, help="the folder of a run or a screen")
    parser.add_argument("changed", type=Path, help="another, which may be of another connectome")
    flags.add_grouping(parser)
    flags.add_readout(parser)
    flags.add_measure(parser)
    flags.add_out(parser)


def run(arguments: Namespace) -> None:
    options = flags.given(arguments, "by", "readout", "start", "stop", "out", "force")
    options = {**options, **measure_options(arguments)}
    say_analysis(arguments, drosim.compare(arguments.control, arguments.changed, **options))
