"""Print the decoder from descending cells to a body, to read or edit.

Example: drosim decoder > mine.toml
"""

import tomllib
from argparse import ArgumentParser, Namespace

from drosim.cli.output import say, say_json
from drosim.inputs.decoder import USUAL_DECODER


def add_flags(parser: ArgumentParser) -> None:
    """Adds nothing, since the command has no flags."""


def run(arguments: Namespace) -> None:
    text = USUAL_DECODER.read_text("utf-8")
    if arguments.json:
        say_json(tomllib.loads(text))
    else:
        say(text.rstrip())
