"""Tune each cell until the brain rests at low rates, and write a profile.

Example: drosim balance -c flywire -o runs/rest
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import drosim
from drosim.cli import flags
from drosim.cli.analyses import say_analysis
from drosim.cli.experiments import parse_drive
from drosim.cli.output import say
from drosim.results.analysis_data import PROFILE


def add_flags(parser: ArgumentParser) -> None:
    flags.add_connectome(parser)
    parser.add_argument(
        "-o", "--out", type=Path, metavar="DIR", required=True, help="a folder for the profile"
    )
    parser.add_argument("--force", action="store_true", help="replace an earlier result in DIR")
    parser.add_argument("--profile", metavar="NAME", help="start from this one, or from a file")
    parser.add_argument(
        "--rate",
        action="append",
        metavar="SELECTOR@HZ",
        help="an aim, such as 'olfactory@8'; 0 leaves cells alone; a number alone replaces the "
        "usual 1.5; may be repeated",
    )
    parser.add_argument("--rates", metavar="FILE", help="a table of measured rates, by id or type")
    parser.add_argument("--noise", type=float, metavar="MV", help="default: 4")
    parser.add_argument("--w-syn", type=float, metavar="MV", help="default: 0.275")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    flags.add_names(parser)
    flags.add_engine(parser, "auto")
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> int:
    names = "connectome", "profile", "noise", "seed", "names", "backend", "threads", "scheduler"
    found = drosim.balance(
        **flags.given(arguments, *names, "out", "force", "progress"),
        rates=[*map(_aim, arguments.rate or ()), arguments.rates],
        model=None if arguments.w_syn is None else {"w_syn": arguments.w_syn},
    )
    report = drosim.report(arguments.out)
    say_analysis(arguments, found)
    has_settled = found.record["balance"]["settled"]
    if not arguments.json:
        say(f"The report is {report}")
        if has_settled:
            say(f"Use it with --profile {arguments.out / PROFILE}")
    return 0 if has_settled else 1


def _aim(text: str) -> Any:
    if "@" not in text:
        return parse_drive(f"all@{text}", "--rate")["rate"]
    aim = parse_drive(text, "--rate")
    return {aim["neurons"]: aim["rate"]}
