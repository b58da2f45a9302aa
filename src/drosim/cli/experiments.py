"""Turns the flags of an experiment into keywords, and runs one."""

import contextlib
from argparse import Namespace
from typing import Any

from drosim.base.atomic import scratch_folder
from drosim.base.errors import InputError, shown
from drosim.cli.output import say, say_json
from drosim.cli.summary import summarise
from drosim.engine import runs
from drosim.engine.result import run_data
from drosim.experiment.profile import PROFILES
from drosim.inputs.fields import Keys


def experiment_options(arguments: Namespace, needs_input: bool = True) -> Keys:
    if needs_input and not (arguments.experiment or arguments.drive or _may_be_at_rest(arguments)):
        raise InputError(
            "There is nothing to run. Name an experiment file, a preset such as sugar-100hz, "
            "or a drive such as --drive 'sugar@100'."
        )
    silences = [{"neurons": text} for text in arguments.silence or ()]
    silences += [{"neurons": text, "method": "hold"} for text in arguments.hold or ()]
    names = (
        "connectome",
        "experiment",
        "duration",
        "trials",
        "seed",
        "profile",
        "names",
        "backend",
        "threads",
    )
    return {name: getattr(arguments, name) for name in names} | {
        "drive": arguments.drive and [parse_drive(text) for text in arguments.drive],
        "silence": silences or None,
        "model": None if arguments.w_syn is None else {"w_syn": arguments.w_syn},
    }


def _may_be_at_rest(arguments: Namespace) -> bool:
    """Returns whether a profile of the user's own is named, with which cells may need no input."""
    return arguments.profile not in (None, *PROFILES)


def parse_drive(text: str, flag: str = "--drive") -> Keys:
    selector, at, rate = text.rpartition("@")
    try:
        if at:
            return {"neurons": selector, "rate": float(rate.lower().removesuffix("hz"))}
    except ValueError:
        pass
    raise InputError(f"{flag} {shown(text)} is not a selector and a rate in Hz, like 'sugar@100'.")


def run_and_report(arguments: Namespace, **options: Any) -> None:
    # Without -o the spikes still go to disk, so that a long run needs no more memory.
    with contextlib.ExitStack() as stack:
        folder = arguments.out or stack.enter_context(scratch_folder()) / "result"
        result = runs.run(**options, out=folder, force=arguments.force, progress=arguments.progress)
        if arguments.json:
            say_json(run_data(result).record)
            return
        summarise(run_data(result), folder)
    say(f"\nSaved in {arguments.out}" if arguments.out else "\nNot saved; -o DIR keeps the result.")
