"""Predict what a calcium indicator would show.

Example: drosim dff runs/sugar MN9 --indicator jGCaMP8m
"""

from argparse import ArgumentParser, Namespace

import drosim
from drosim.cli import flags
from drosim.cli.time_courses import say_frame
from drosim.cli.values import parse_indicator


def add_flags(parser: ArgumentParser) -> None:
    flags.add_result_query(parser, has_bins=True)
    parser.add_argument(
        "--indicator",
        required=True,
        metavar="NAME",
        help="such as jGCaMP8m; or peak=0.2,time_to_peak=50ms,half_decay=150ms",
    )
    parser.add_argument(
        "--saturation", type=float, metavar="DFF", help="the most that a cell shows"
    )
    flags.add_baseline(parser)


def run(arguments: Namespace) -> None:
    options = {
        "indicator": parse_indicator(arguments.indicator),
        **flags.given(arguments, "saturation", "baseline", "bin"),
    }
    say_frame(arguments, drosim.Result.dff, "time is in s", **options)
