"""Find the values that make the model predict your recordings.

Example: drosim fit looming.toml --recordings mine.csv --free pathway.1.factor=0.1:10 -o runs/fit
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import drosim
from drosim.base.errors import InputError, shown
from drosim.cli import flags
from drosim.cli.analyses import recording_options, say_analysis
from drosim.cli.output import say
from drosim.cli.values import parse_value


def add_flags(parser: ArgumentParser) -> None:
    flags.add_recordings(parser)
    parser.add_argument(
        "--free",
        action="append",
        required=True,
        metavar="KEY=LOW:HIGH",
        help="a value to fit, and its bounds; may be repeated",
    )
    parser.add_argument(
        "--held-out",
        type=float,
        metavar="SHARE",
        help="of the conditions, if the table has no column held_out; default: 0.25",
    )
    parser.add_argument(
        "--rounds", type=int, metavar="N", help="at most; default: 6, and 2 for each value"
    )
    parser.add_argument(
        "--population", type=int, metavar="N", help="proposals in a round; default: 6 to 17"
    )
    parser.add_argument(
        "--pull", type=float, metavar="STRENGTH", help="towards the starting values; default: 1"
    )


def run(arguments: Namespace) -> None:
    own = flags.given(arguments, "held_out", "rounds", "population", "pull")
    say_analysis(
        arguments,
        drosim.fit(free=_parse_free(arguments.free), **own, **recording_options(arguments)),
    )
    if arguments.out and not arguments.json:
        say(f"`drosim predict {arguments.out} --conditions FILE` predicts with its uncertainty.")
        say(f"`drosim run {arguments.out / 'fitted.toml'}` runs the fitted experiment.")


def _parse_free(texts: list[str]) -> dict[str, Any]:
    free = {}
    for text in texts:
        key, _, bounds = (part.strip() for part in text.rpartition("="))
        if not key or key in free or bounds.count(":") != 1:
            raise InputError(
                f"--free {shown(text)} must name a value once, with its bounds, as in "
                "pathway.1.factor=0.1:10."
            )
        free[key] = [parse_value(end.strip()) for end in bounds.split(":")]
    return free
