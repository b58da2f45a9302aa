"""Brings the record of a run, an analysis or a checkpoint from an earlier drosim up to date.

Nothing after this knows of old records. The files stay as they are, and so do their verdicts.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from drosim.connectome.provenance import REVISION
from drosim.experiment.upgrading import upgraded_experiment

_Record = TypeVar("_Record", bound=Mapping[str, Any])
STATISTICS = "paired t-test with a variance floor"  # as an analysis records its method
_RUN_AGAIN = "Run it again with --force."
_OLD_MEANINGS = {
    "latency": "Its latency counts from the start of the stretch, and a silent trial as all of it.",
    "lasting": "It took a trial that was not tested for one whose activity dies out.",
    "yes_no": "Its yes_no is a rate in Hz.",
}


def upgrade(record: _Record) -> _Record:
    """Returns the record as today's drosim would have written it. Check its checksum first."""
    if record.get("revision", 1) >= REVISION:
        return record
    new = {"warnings": [], "notes": [], "standing_notes": [], **record, "revision": REVISION}
    for key in ("connectome", "control_connectome"):
        if key in new:
            new[key] = {"dataset": new[key]["name"], **new[key]}
    for key in ("experiment", "control_experiment"):
        if key in new:
            new[key] = upgraded_experiment(new[key])
    if "kind" in new:
        _upgrade_analysis(new)
    elif "trials" in new:
        new["trials"] = [
            upgrade_trial({"trial": n, **each}) for n, each in enumerate(new["trials"])
        ]
    else:
        new.setdefault("lag_ms", 0.0)
    return cast(_Record, new)


def upgrade_trial(summary: _Record) -> _Record:
    """Returns a trial's summary, of a record or a journal, with the keys of the storm test."""
    stormed = summary["storm_onset_ms"] is not None or bool(summary.get("self_sustained"))
    untested = {"self_sustained": None, "sustained_by": None, "stormed": stormed}
    return cast(_Record, {**untested, **summary})


def _upgrade_analysis(record: dict[str, Any]) -> None:
    others = [name for name in record["files"] if name != "trials.parquet"]
    record.setdefault("table_file", others[0] if others else "")
    record.setdefault("paper_names", {})
    record.setdefault("readouts", [])
    record.setdefault("statistics", "paired t-test")
    record["fingerprint_version"] = 1
    if "rate" in record.get("calibration", {}):
        has_trials = record["experiment"]["trials"] > 1
        record["calibration"] = {"has_interval": has_trials, **record["calibration"]}
    if flaws := list(_flaws(record)):
        outdated = f"An earlier drosim made this {record['kind']}. {' '.join(flaws)} {_RUN_AGAIN}"
        record["warnings"] = [*record["warnings"], outdated]


def _flaws(record: Mapping[str, Any]) -> Iterator[str]:
    """Yields a sentence on each answer of an old analysis that today's would not give."""
    if record["statistics"] != STATISTICS:
        yield (
            "It did not test for self-sustained storms, and took a few spikes' difference for "
            "more certain than it is."
        )
    if record["kind"] in ("score", "fit"):
        yield "Its intervals are too narrow for few conditions or flies, and its ceiling too low."
    measures = {entry.get("measure", "rate") for entry in record["readouts"]}
    yield from (text for name, text in _OLD_MEANINGS.items() if name in measures)
    if record["kind"] == "robust" and "action" not in record["question"] and measures - {"rate"}:
        yield "It judged every finding as it would a rate."
