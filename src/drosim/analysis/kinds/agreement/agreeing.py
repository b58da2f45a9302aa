"""Which hits of two screens hold in both."""

import math
from typing import cast

import pyarrow as pa

from drosim.analysis.columns import table_of
from drosim.analysis.kinds.agreement.matching import Screens, matched_rows
from drosim.base.arrays import Row
from drosim.base.errors import InputError, Note, Remark, sorted_remarks
from drosim.connectome.provenance import describe_creation
from drosim.results.analysis_data import SIGNIFICANT, TRIALS, AnalysisData
from drosim.results.records import AnalysisRecord

VERDICTS = ("both", "opposite", "first", "second", "neither")  # in which it is a hit
_TABLE = "agreement.parquet"
_SIDES = {"effect": "effect", "ci_low": "low", "ci_high": "high", "q": "q"}


def agreement_of(screens: Screens) -> AnalysisData:
    first, second = (screen.record for screen in screens)
    _check(screens)
    pairs = list(matched_rows(screens))
    if not pairs:
        raise InputError(
            "These screens have no candidate and read-out in common. Screen both by type, and "
            "give their read-outs the same names."
        )
    rows = [_row(*pair, screens[0].labels) for pair in pairs]
    rows.sort(key=lambda row: (VERDICTS.index(row["hit_in"]), -_size(row)))
    remarks: list[Remark] = [*first["warnings"], *second["warnings"]]
    for word, screen, matched in zip(
        ("first", "second"), screens, zip(*pairs, strict=True), strict=True
    ):
        if lone := len(screen.table["candidate"].unique()) - len({r["candidate"] for r in matched}):
            remarks.append(Note(f"{lone:,} candidates of the {word} screen have no match."))
    if not any(row["first_q"] for row in rows) or not any(row["second_q"] for row in rows):
        remarks.append(
            "A screen has no tests, so any effect counts as a hit. Use 10 trials or more."
        )
    record = {
        **{key: first[key] for key in ("format", "finished", "question", "statistics", "readouts")},
        **describe_creation(max(first["versions"]["model"], second["versions"]["model"])),
        **sorted_remarks(dict.fromkeys(remarks)),
        "kind": "agreement",
        "connectome": {**second["connectome"], "synthetic": any(s.synthetic for s in screens)},
        "control_connectome": first["connectome"],
        "control_experiment": first["experiment"],
        "experiment": second["experiment"],
        "digests": [[record.get("fingerprint", "")] for record in (first, second)],
        "paper_names": first["paper_names"],
        "stormed": any(row["stormed"] for row in rows),
        "table_file": _TABLE,
        "files": {},
    }
    # The trials are in the two screens' own folders.
    parts = {_TABLE: table_of(rows), TRIALS: pa.table({"trial": pa.array([], pa.int64())})}
    return AnalysisData(cast(AnalysisRecord, record), parts)


def _check(screens: Screens) -> None:
    for screen in screens:
        if screen.kind != "screen":
            raise InputError(f"compare takes two runs or two screens, and this is a {screen.kind}.")
    first, second = screens
    if first.record["question"]["action"] != second.record["question"]["action"]:
        raise InputError(
            "One of these screens silences and the other activates. Compare like with like."
        )
    if first.quantity() != second.quantity():
        raise InputError(
            f"One screen measured the {first.quantity()}, and the other the {second.quantity()}."
        )


def _row(first: Row, second: Row, labels: list[str]) -> Row:
    row = {name: first[name] for name in labels}
    signs = [_sign_of_hit(own) for own in (first, second)]
    row["hit_in"] = "first" if signs[0] else "second" if signs[1] else "neither"
    if all(signs):
        row["hit_in"] = "both" if signs[0] == signs[1] else "opposite"
    for side, own in (("first", first), ("second", second)):
        row |= {f"{side}_{new}": own[old] for old, new in _SIDES.items()}
    row["differ"] = None
    if None not in (first["ci_low"], second["ci_low"]):
        margins = ((own["ci_high"] - own["ci_low"]) / 2 for own in (first, second))
        row["differ"] = abs(first["effect"] - second["effect"]) > math.hypot(*margins)
    row["second_candidate"] = second["candidate"]
    row["stormed"] = first["stormed"] or second["stormed"]
    return row


def _sign_of_hit(row: Row) -> int:
    is_hit = row["effect"] and (row["q"] is None or row["q"] < SIGNIFICANT)
    return (1 if row["effect"] > 0 else -1) if is_hit else 0


def _size(row: Row) -> float:
    return float(abs(row["first_effect"] or 0) + abs(row["second_effect"] or 0))
