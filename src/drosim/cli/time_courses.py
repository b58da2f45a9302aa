"""Prints what a result says of time."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from drosim.cli.flags import given
from drosim.cli.listing import say_listing
from drosim.cli.output import say
from drosim.engine.result import read_result


def say_frame(arguments: Namespace, ask: Callable[..., Any], units: str, **options: Any) -> None:
    """Prints the table that `ask` returns. `ask` is a method of `Result`."""
    result = read_result(arguments.result)
    frame = ask(result, arguments.neurons, **given(arguments, "by", "start", "stop"), **options)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    say_listing(arguments, table, result.record["connectome"]["name"], result.synthetic)
    if not arguments.json:
        say(f"The {units.format(**frame.attrs)}.")
        if "graded" in frame and frame["graded"].any():
            say("Graded cells have no spikes, so their release is counted.")
