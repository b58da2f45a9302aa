"""The hits of a screen or a design, and their lines, as short tables."""

from drosim.analysis.hits import HITS
from drosim.analysis.lines import LINES
from drosim.analysis.view import Link, Listing, View, interval_text, number_text
from drosim.base.arrays import Row

_LINKS = {
    "codex": "Codex",
    "virtual_fly_brain": "Virtual Fly Brain",
    "neuronbridge": "NeuronBridge",
}
_ON_HITS = (
    "Confidence is the mean score of the predicted transmitter. Codex and NeuronBridge lead to one "
    "of the cells."
)
_ON_LINES = "Your lines, each simulated with all its cells:"


def hit_listings(view: View, most: int, has_links: bool) -> list[Listing]:
    """Returns the first hits, and what their lines do. A terminal has no room for links."""
    hits = view.data.parts.get(HITS)
    if hits is None or not len(hits):
        return []
    rows = hits.slice(0, most).to_pylist()
    columns: dict[str, list[object]] = {
        "hit": [view.data.with_paper_name(row["candidate"]) for row in rows],
        "cells": [row["n_neurons"] for row in rows],
        "transmitter": list(map(_transmitter, rows)),
        "confidence": [number_text(row["confidence"], ".0%") for row in rows],
        "your lines": [row["lines"] if row["lines"] != "" else "none" for row in rows],
    }
    if has_links:
        columns["full name"] = [row["full_name"] for row in rows]
        for key, site in _LINKS.items():
            columns[site] = [row[key] and Link("open", row[key]) for row in rows]
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    caption = (
        f"The cells behind the hits. {_ON_HITS}" if has_links else "The cells behind the hits:"
    )
    lines = list(zip(*filled.values(), strict=True))
    return [
        Listing(list(filled), lines, caption, len(hits) - len(rows)),
        *_of_lines(view, 2 * most),
    ]


def _transmitter(row: Row) -> str | None:
    is_mixed = row["transmitter"] and row["transmitter_share"] < 1
    share = f" in {int(100 * row['transmitter_share'])}%" if is_mixed else ""
    return row["transmitter"] and f"{row['transmitter']}{share}"


def _of_lines(view: View, most: int) -> list[Listing]:
    table = view.data.parts.get(LINES)
    if table is None or not len(table):
        return []
    labels = view.data.labels
    lines = [
        (
            row["line"],
            *(view.data.shown(row, name) for name in labels),
            f"{row['covers']:.0%}",
            row["other_cells"],
            number_text(row["effect"], "+.3g"),
            interval_text(row, "low", "high"),
            "cannot be driven" if row["effect"] is None else view.remarks_on(row),
        )
        for row in table.slice(0, most).to_pylist()
    ]
    numbers = "covers", "other cells", view.in_unit("effect"), "95% interval", ""
    return [
        Listing(("line", "for", *labels[1:], *numbers), lines, _ON_LINES, len(table) - len(lines))
    ]
