"""`drosim screen`, `sweep`, `calibrate` and `compare`."""

from argparse import Namespace
from typing import Any

import numpy as np

from drosim.analysis import calibration, comparing, screening, sweeping
from drosim.analysis.outcome import TABLE_OF, Analysis
from drosim.base.errors import InputError, shown
from drosim.cli.output import say, say_json, say_table
from drosim.cli.run import experiment_options

_ROWS, _SWEEP_ROWS = 15, 60


def screen(arguments: Namespace) -> None:
    analysis = screening.screen(
        silence_each=arguments.silence_each,
        activate_each=arguments.activate_each,
        rate=arguments.rate and _values(arguments.rate, "--rate"),
        among=arguments.among,
        top=arguments.top,
        of=arguments.of,
        vary=_parse_vary(arguments.vary),
        **_shared_options(arguments, needs_input=not arguments.activate_each),
    )
    _report(arguments, analysis)


def sweep(arguments: Namespace) -> None:
    options = _shared_options(arguments)
    options["readout"] = options["readout"] or "all"
    _report(arguments, sweeping.sweep(vary=_parse_vary(arguments.vary), **options))


def calibrate(arguments: Namespace) -> None:
    options = _shared_options(arguments)
    _report(
        arguments,
        calibration.calibrate(target=arguments.target, tolerance=arguments.tolerance, **options),
    )


def compare(arguments: Namespace) -> None:
    names = ("by", "readout", "start", "stop", "out", "force")
    options = {name: getattr(arguments, name) for name in names}
    _report(arguments, comparing.compare(arguments.control, arguments.changed, **options))


def _shared_options(arguments: Namespace, needs_input: bool = True) -> dict[str, Any]:
    names = ("readout", "start", "stop", "scheduler", "out", "force", "progress")
    return experiment_options(arguments, needs_input) | {n: getattr(arguments, n) for n in names}


def _parse_vary(texts: list[str] | None) -> dict[str, list[Any]]:
    vary = {}
    for text in texts or ():
        key, equals, values = (part.strip() for part in text.rpartition("="))
        if not equals or not key or key in vary:
            raise InputError(
                f"--vary {shown(text)} must name a value once and list it, as in w_syn=0.1,0.2."
            )
        vary[key] = _values(values, f"--vary {key}")
    return vary


def _values(text: str, place: str) -> list[Any]:
    """A list such as 10,20,40, in which FIRST:LAST:COUNT stands for evenly spaced numbers."""
    values: list[Any] = []
    for word in map(str.strip, text.split(",")):
        match [_value(part) for part in word.split(":")]:
            case [int() | float() as first, int() | float() as last, int() as count]:
                if not 2 <= count <= 10_000:
                    raise InputError(f"{place}: the count in {word} must be from 2 to 10,000.")
                values += (_value(f"{value:.12g}") for value in np.linspace(first, last, count))
            case _:
                values.append(_value(word))
    return values


def _value(word: str) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            pass
    return None if word.lower() == "none" else word


def _report(arguments: Namespace, analysis: Analysis) -> None:
    record, table = analysis.record, analysis._table
    if arguments.json:
        say_json(record | {"table": table.to_pylist()})
        return
    fly, question = record["connectome"], record["question"]
    say(f"{fly['name']}{' (synthetic: random wiring, not a fly)' * fly['synthetic']}")
    if analysis.kind == "screen":
        say(_describe_screen(record))
    if analysis.kind in ("screen", "compare"):
        _say_effects(table.filter(table["tested"]))
    else:
        if analysis.kind == "calibrate" and question["target"] is None:
            say(f"Rates are from {question['start']} to {question['stop']}, after the stimulus.")
        _say_rates(table, question.get("vary", ["w_syn"]))
    if answer := record.get("calibration"):
        say(f"\n{_describe_calibration(answer, record)}")
    where = arguments.out and arguments.out / TABLE_OF[analysis.kind]
    say(f"\nThe whole table is {where}" if where else "\nNot saved; -o DIR keeps the whole table.")


def _describe_screen(record: dict[str, Any]) -> str:
    silenced = record["question"]["action"] == "silence"
    text = (
        f"{'Silenced' if silenced else 'Activated'} each of {record['candidates']:,} candidates in "
        f"{record['experiment']['trials']} paired trials; {record['simulated_trials']:,} trials "
        "were simulated"
    )
    text += f", {record['resumed_trials']:,} of them earlier." if record["resumed_trials"] else "."
    cut = "\nSilencing cuts output only, so a candidate that never fires has no effect."
    return text + cut if silenced else text


def _say_effects(table: Any) -> None:
    labels = table.column_names[: table.column_names.index("effect")]
    rows = [
        (
            *(_label(row[name]) for name in labels),
            f"{row['control_rate']:.3g}",
            f"{row['effect']:+.3g}",
            _interval(row),
            row["ratio"],
            *(None if row[name] is None else f"{row[name]:.2g}" for name in "pq"),
            _remarks(row),
        )
        for row in table.slice(0, _ROWS).to_pylist()
    ]
    say()
    say_table((*labels, "control Hz", "effect Hz", "95% interval", "ratio", "p", "q", ""), rows)
    found = sum(q is not None and q < 0.05 for q in table["q"].to_pylist())
    say(f"{found:,} of {len(table):,} tested effects have a false-discovery rate q below 0.05.")


def _say_rates(table: Any, varied: list[str]) -> None:
    rows = [
        (
            *(_label(row[n]) for n in varied),
            row["readout"],
            f"{row['rate']:.3g}",
            _interval(row),
            _remarks(row),
        )
        for row in table.slice(0, _SWEEP_ROWS).to_pylist()
    ]
    say()
    say_table((*varied, "read-out", "Hz", "95% interval", ""), rows)
    if len(table) > _SWEEP_ROWS:
        say(f"and {len(table) - _SWEEP_ROWS:,} more rows")


def _describe_calibration(answer: dict[str, Any], record: dict[str, Any]) -> str:
    trials, found = record["experiment"]["trials"], f"w_syn = {answer['w_syn']:g} mV"
    if "rate" not in answer:
        return (
            f"{found} is the largest at which activity died out in all {trials} trials; at "
            f"{answer['high']:g} it did not. The chance that it persists there is below "
            f"{answer['persistence_chance_below']:.0%}, with 95% confidence; more trials "
            "lower that."
        )
    low, high = (
        "no bound" if answer[end] is None else f"{answer[end]:g}" for end in ("low", "high")
    )
    kind = "95% interval" if trials > 1 else "one trial crosses the target from"
    return f"{found} gives {answer['rate']:.3g} Hz ({kind} {low} to {high})."


def _label(value: Any) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _interval(row: dict[str, Any]) -> str | None:
    return None if row["ci_low"] is None else f"{row['ci_low']:.3g} to {row['ci_high']:.3g}"


def _remarks(row: dict[str, Any]) -> str:
    remarks = {
        "STORM: not a plain response": row["stormed"],
        "part of the read-out": row.get("in_readout"),
        "driven": row.get("driven"),
        "silenced (output cut)": row.get("silenced"),
        f"persists in {row.get('active_trials')} trials": row.get("active_trials"),
    }
    return ", ".join(text for text, applies in remarks.items() if applies)
