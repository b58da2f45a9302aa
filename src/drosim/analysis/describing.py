"""An analysis in words, for the terminal and for its report."""

from typing import Any

from drosim.analysis.statistics import SIGNIFICANT
from drosim.results.describing import counted


def describe_question(record: dict[str, Any]) -> str:
    question = record["question"]
    readouts = ", ".join(
        f"{entry['name']} ({counted(entry['n_neurons'], 'neuron')})"
        for entry in record.get("readouts", ())
    )
    stretch = "".join(
        f" {word} {question[key]}"
        for word, key in (("from", "start"), ("until", "stop"))
        if question[key]
    )
    varied = " and ".join(question.get("vary", ()))
    match record["kind"], question.get("action"):
        case "compare", _:
            pairs = counted(len(record["digests"][0]), "paired trial")
            return f"Compared the rates of two runs{stretch}, in {pairs}."
        case "sweep", _:
            return f"Varied {varied}, and measured {readouts}{stretch}."
        case "calibrate", _ if question["target"] is None:
            return f"Sought the largest w_syn at which nothing spikes{stretch}, after the input."
        case "calibrate", _:
            return f"Sought the w_syn that gives {readouts} {question['target']:g} Hz{stretch}."
    silenced: bool = question["action"] == "silence"
    rates = "" if silenced else f" at {', '.join(f'{hz:g}' for hz in question['rates'])} Hz"
    return (
        f"{'Silenced' if silenced else 'Drove'} each of "
        f"{counted(record['candidates'], 'candidate')}"
        f"{rates}{varied and f', varied {varied}'}, and measured {readouts}{stretch}."
        + " Silencing cuts a cell's output; it still fires."
        * silenced
    )


def describe_discoveries(table: Any) -> str:
    tested = table.filter(table["tested"])["q"].to_pylist()
    found = sum(q is not None and q < SIGNIFICANT for q in tested)
    untested = f" {len(table) - len(tested):,} more never fired." * (len(tested) < len(table))
    if tested and tested[0] is None:
        return f"One trial cannot test these {len(tested):,} effects.{untested}"
    return (
        f"{found:,} of {len(tested):,} effects have a false-discovery rate q below {SIGNIFICANT}."
        f"{untested}"
    )


def describe_calibration(record: dict[str, Any]) -> str:
    answer, trials = record["calibration"], record["experiment"]["trials"]
    found = f"w_syn = {answer['w_syn']:g} mV"
    if "rate" not in answer:
        return (
            f"{found} is the largest at which activity died out in all of "
            f"{counted(trials, 'trial')}; at "
            f"{answer['high']:g} it did not. The chance that it persists there is below "
            f"{answer['persistence_chance_below']:.0%}, with 95% confidence; more trials "
            "lower that."
        )
    low, high = (
        "no bound" if answer[end] is None else f"{answer[end]:g}" for end in ("low", "high")
    )
    kind = "95% interval" if trials > 1 else "one trial crosses the target from"
    return f"{found} gives {answer['rate']:.3g} Hz ({kind} {low} to {high})."


def remarks_on(row: dict[str, Any]) -> str:
    remarks = {
        "STORM: not a plain response": row["stormed"],
        "part of the read-out": row.get("in_readout"),
        "driven": row.get("driven"),
        "silenced (output cut)": row.get("silenced"),
        "never fired": row.get("tested") is False,
        f"persists in {counted(row.get('active_trials', 0), 'trial')}": row.get("active_trials"),
    }
    return ", ".join(text for text, applies in remarks.items() if applies)
