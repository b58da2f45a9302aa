"""What the commands of analyses share: their options, and how their answer is printed."""

from argparse import Namespace
from typing import Any

from drosim.analysis.analysis import Analysis, analysis_data
from drosim.analysis.view import view_of
from drosim.base.errors import InputError, shown
from drosim.cli.experiments import experiment_options
from drosim.cli.flags import given
from drosim.cli.output import say, say_json, say_notes, say_table
from drosim.cli.values import parse_indicator, parse_pairs, parse_values
from drosim.inputs.fields import Keys


def study_options(arguments: Namespace, needs_input: bool = True) -> Keys:
    own = given(arguments, "start", "stop", "scheduler", "out", "force", "progress")
    return {**experiment_options(arguments, needs_input), **own}


def measure_options(arguments: Namespace) -> Keys:
    indicator = arguments.indicator and parse_indicator(arguments.indicator)
    return {**given(arguments, "measure"), "indicator": indicator}


def screen_options(arguments: Namespace) -> Keys:
    return {
        **given(arguments, "readout", "silence_each", "activate_each", "method", "among", "top"),
        "rate": arguments.rate and parse_values(arguments.rate, "--rate"),
        **measure_options(arguments),
        **study_options(arguments, needs_input=not arguments.activate_each),
    }


def recording_options(arguments: Namespace) -> Keys:
    own = given(arguments, "recordings", "neurons", "frame_rate", "baseline", "scale", "control")
    own["labels"] = labels_given(arguments)
    return {**own, **measure_options(arguments), **study_options(arguments, needs_input=False)}


def labels_given(arguments: Namespace) -> list[object]:
    typed = [
        {label: dict(parse_pairs(pairs, f"--label {label}", "silence.neurons=LC4"))}
        for label, *pairs in arguments.label or ()
    ]
    return [*(arguments.labels or ()), *typed]


def parse_vary(texts: list[str] | None) -> dict[str, list[Any]]:
    vary = {}
    for text in texts or ():
        key, equals, values = (part.strip() for part in text.rpartition("="))
        if not equals or not key or key in vary:
            raise InputError(
                f"--vary {shown(text)} must name a value once and list it, as in w_syn=0.1,0.2."
            )
        vary[key] = parse_values(values, f"--vary {key}")
    return vary


def say_analysis(arguments: Namespace, analysis: Analysis) -> None:
    data = analysis_data(analysis)
    record = data.record
    view = view_of(data)
    if arguments.json:
        parts: Any = data.parts
        more = {name: parts[f"{name}.parquet"].to_pylist() for name in view.json_parts}
        say_json({**record, **more, "table": data.table.to_pylist()})
        return
    fly = record["connectome"]
    say(f"{fly['name']}{' (synthetic: random wiring, not a fly)' if fly['synthetic'] else ''}")
    say(view.question())
    if resumed := record.get("resumed_trials"):
        say(f"{resumed:,} of {record['simulated_trials']:,} trials were done earlier.")
    for listing in view.listings():
        say(f"\n{listing.caption}" if listing.caption else "")
        say_table(listing.headings, listing.lines)
        if listing.left_out:
            say(f"and {listing.left_out:,} more rows")
    say(f"\n{view.answer()}")
    say_notes(record)
    where = arguments.out and arguments.out / record["table_file"]
    say(f"\nThe whole table is {where}" if where else "\nNot saved; -o DIR keeps the whole table.")
