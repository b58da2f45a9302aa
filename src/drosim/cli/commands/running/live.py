"""Open a page on a running brain: poke cells, watch, ask why, and save what you did.

Example: drosim live -c flywire --profile adult-2 -o runs/live
"""

import sys
from argparse import ArgumentParser, Namespace

import drosim
from drosim.cli import flags
from drosim.cli.experiments import experiment_options
from drosim.cli.output import say, say_json


def add_flags(parser: ArgumentParser) -> None:
    flags.add_experiment(parser, has_out=False)
    parser.add_argument(
        "-o",
        "--out",
        default="drosim-live",
        metavar="DIR",
        help="for what is saved; default: %(default)s",
    )
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only serve it")


def run(arguments: Namespace) -> None:
    def ready(address: str) -> None:
        if arguments.json:
            say_json({"address": address})
        else:
            say(f"The brain is live at {address}\nKeep that address to yourself. Ctrl-C stops it.")
        sys.stdout.flush()

    own = flags.given(arguments, "out", "port", "browser")
    saved = drosim.live(**experiment_options(arguments, needs_input=False), **own, ready=ready)
    if not arguments.json:
        say("\n".join(f"Saved {folder}" for folder in saved) or "Nothing was saved.")
