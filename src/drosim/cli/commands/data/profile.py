"""Print a profile, to read or edit.

Example: drosim profile adult-2 > mine.toml
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from drosim.cli.output import say, say_json
from drosim.experiment.profile import USUAL_PROFILE, profile_file
from drosim.experiment.sources import read_request
from drosim.tables.encoding import decode


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default=USUAL_PROFILE, help="default: %(default)s")


def run(arguments: Namespace) -> None:
    path = profile_file(arguments.name, Path(), "profile")
    if arguments.json:
        say_json(read_request(path).keys)
    else:
        say(decode(path.read_bytes(), str(path))[0].rstrip())
