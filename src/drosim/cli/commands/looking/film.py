"""Write a video of the activity in the brain, or of a body and what it sees.

Example: drosim film runs/drum -o drum.mp4
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import drosim
from drosim.cli import flags
from drosim.cli.writing import say_written


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, help="a run's folder")
    flags.add_file(parser, ".mp4 or .gif", required=True)
    parser.add_argument("--trial", type=int, metavar="N", help="default: 0")
    parser.add_argument("--speed", type=float, metavar="SHARE", help="of real time; default: 0.5")
    flags.add_stretch(parser)


def run(arguments: Namespace) -> None:
    options = flags.given(arguments, "trial", "speed", "start", "stop", "force", "progress")
    say_written(arguments, drosim.film(arguments.result, arguments.out, **options))
