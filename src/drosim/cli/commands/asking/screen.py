"""Silence or activate each candidate, and rank the effects.

Example: drosim screen sugar-100hz -c flywire --silence-each type --readout MN9 --trials 10
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import drosim
from drosim.cli import flags
from drosim.cli.analyses import (
    parse_vary,
    say_analysis,
    screen_options,
)


def add_flags(parser: ArgumentParser) -> None:
    flags.add_experiment(parser)
    flags.add_readout(parser, required=True)
    flags.add_measure(parser)
    flags.add_candidates(parser, required=True)
    parser.add_argument("--of", type=Path, metavar="DIR", help="the run that --top looks at")
    parser.add_argument("--pairs", action="store_true", help="also each two, with the interaction")
    parser.add_argument(
        "--shortlist", type=int, metavar="N", help="at rest, how many to simulate; default: 200"
    )
    flags.add_lines(parser)
    flags.add_vary(parser, required=False)
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    own = flags.given(arguments, "of", "pairs", "shortlist", "lines")
    own["vary"] = parse_vary(arguments.vary)
    say_analysis(arguments, drosim.screen(**own, **screen_options(arguments)))
