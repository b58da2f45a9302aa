"""Check the model against known circuits and recordings from flies.

Example: drosim validate -c flywire --profile adult-2
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import drosim
from drosim.base.atomic import AlreadyThereError
from drosim.base.folders import REPORT, is_report
from drosim.cli import flags
from drosim.cli.output import say, say_json, say_table
from drosim.connectome.loading import DEFAULT_CONNECTOME, opened
from drosim.experiment.profile import USUAL_PROFILE
from drosim.reporting.page import fingerprint_of
from drosim.validation.checks import remove_parts, request_fingerprint
from drosim.validation.validation import (
    ValidationRecord,
    by_check,
    by_figure,
    summary_of,
    verdict_text,
)


def add_flags(parser: ArgumentParser) -> None:
    flags.add_connectome(parser)
    parser.add_argument(
        "--profile",
        metavar="NAME",
        default=USUAL_PROFILE,
        help="for the known circuits; default: %(default)s",
    )
    parser.add_argument(
        "--circuit",
        dest="circuits",
        type=Path,
        action="append",
        metavar="FILE",
        help="a known circuit of your own; may be repeated",
    )
    parser.add_argument(
        "--no-scoreboard", dest="scoreboard", action="store_false", help="only the known circuits"
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        metavar="FILE",
        default=Path("validation.html"),
        help="the report, or a folder for it and for each score; default: %(default)s",
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace another report or analysis, and make a damaged part again",
    )
    flags.add_engine(parser, "auto")
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    out = arguments.out
    is_file = out.suffix.lower() == ".html"
    path, work = (out, out.with_suffix(".unfinished")) if is_file else (out / REPORT, out)
    if path.exists() and not arguments.force:  # before the minutes of work
        fly = opened(arguments.connectome or DEFAULT_CONNECTOME)
        asked = request_fingerprint(
            fly, arguments.profile, arguments.circuits or (), arguments.scoreboard
        )
        if not is_report(path, fingerprint_of({"fingerprint": asked})):
            raise AlreadyThereError(
                f"{path} exists, and is not this validation's report. Use --force to replace it."
            )
    names = (
        "connectome",
        "profile",
        "circuits",
        "scoreboard",
        "backend",
        "threads",
        "scheduler",
        "force",
        "progress",
    )
    validation = drosim.validate(**flags.given(arguments, *names), out=work)
    drosim.report(validation, path, force=arguments.force)
    if is_file:
        remove_parts(work)
    if arguments.json:
        say_json({**validation.record, "report": str(path)})
    else:
        _say_checks(validation.record)
        _say_scoreboard(validation.record)
        say(f"\n{summary_of(validation.record)}\nWrote {path}")


def _say_checks(record: ValidationRecord) -> None:
    for rows in by_check(record):
        first = rows[0]
        say(
            f"{first['check']}. Known: {first['known']}"
            + (f" ({first['source']})" if first["source"] else "")
            + "."
        )
        verdicts = map(verdict_text, rows)
        say_table(
            None,
            [
                ("", r["condition"], f"{v:13}", r["measured"])
                for r, v in zip(rows, verdicts, strict=True)
            ],
        )


def _say_scoreboard(record: ValidationRecord) -> None:
    for rows in by_figure(record):
        say(f"\n{rows[0]['title']} ({rows[0]['source']})")
        if lines := [
            ("", r["model"], r["score"], r["held_out"], r["control"], r["input"], r["ceiling"])
            for r in rows
            if r["score"]
        ]:
            say_table(("", "model", "score", "held out", "control", "input", "ceiling"), lines)
        for reason in dict.fromkeys(filter(None, (row["skipped"] for row in rows))):
            say(f"  Skipped: {reason}")
