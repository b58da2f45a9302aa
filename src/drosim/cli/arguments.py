"""Finds the commands. Only the one that is called is imported, so --help is immediate."""

import argparse
import ast
import importlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from drosim.base.version import VERSION
from drosim.cli.flags import add_json

_FOLDER = Path(__file__).with_name("commands")
GROUPS = ("data", "running", "asking", "looking", "checking")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )
        self.add_argument(
            "-v",
            "--verbose",
            action="store_true",
            default=argparse.SUPPRESS,
            help="show drosim's log",
        )


class _MainParser(_Parser):
    def format_help(self) -> str:
        lines = [super().format_help()]
        for group in GROUPS:
            lines.append(summary_of(group))
            lines += [f"  {name:14}{summary_of(group, name)}" for name in commands_in(group)]
            lines.append("")
        return "\n".join(
            [*lines, "`drosim COMMAND --help` has its flags. Start with `drosim demo`.\n"]
        )


def commands_in(group: str) -> list[str]:
    return sorted(path.stem for path in (_FOLDER / group).glob("[a-z]*.py"))


def summary_of(group: str, command: str = "__init__") -> str:
    source = (_FOLDER / group / f"{command}.py").read_text("utf-8")
    return str(ast.get_docstring(ast.parse(source))).partition("\n")[0]


def build_parser(wanted: Collection[str] | None = None) -> argparse.ArgumentParser:
    """Builds the parser with the flags of the `wanted` commands, by default of all.

    Each sets `handler`.
    """
    parser = _MainParser(
        prog="drosim", description="Simulate the fruit fly's nervous system, exactly."
    )
    parser.add_argument("--version", action="version", version=f"drosim {VERSION}")
    commands = parser.add_subparsers(
        metavar="COMMAND", help="one of those below", required=True, parser_class=_Parser
    )
    for group in GROUPS:
        for name in commands_in(group):
            own = commands.add_parser(name)
            if wanted is None or name in wanted:
                module = importlib.import_module(f"drosim.cli.commands.{group}.{name}")
                own.description, _, own.epilog = str(module.__doc__).rpartition("\n\n")
                own.set_defaults(handler=getattr(module, "run", None))
                module.add_flags(own)
                if hasattr(module, "run"):  # else each of its actions has one
                    add_json(own)
    return parser
