"""The report of a run."""

import functools
import io
import itertools
from dataclasses import astuple

import numpy as np

from drosim.analysis.tracing import circuit_of
from drosim.analysis.view import Listing
from drosim.base.errors import DrosimError
from drosim.base.film import film
from drosim.base.words import counted
from drosim.connectome.grouping import Grouping
from drosim.connectome.neuropils import has_neuropils
from drosim.experiment.stored import describe_experiment, entries_of
from drosim.inputs.cells import OwnValues
from drosim.plots.brain import BrainPicture
from drosim.plots.circuits import draw_circuit, height_of
from drosim.plots.figures import new_axes
from drosim.plots.runs import RunPlots
from drosim.reporting.page import (
    LEADING_ROWS,
    Page,
    Picture,
    data_address,
    picture,
)
from drosim.results.measures.behaviour import describe_behaviour
from drosim.results.records import Response
from drosim.results.run_data import RunData, decoder_cells
from drosim.results.storm_warnings import StormTally

_FRAMES = 20
_EXPLAINED = 3


def run_page(result: RunData) -> Page:
    record = result.record
    known = result.selecting.lexicon.paper_names
    responding = result.responses.responding
    rows = [
        {
            **row,
            "known_as": known.get(row["type"]),
            "remarks": ", ".join(
                filter(None, [row["verdict"], result.responses.groups.remarks(row["group"])])
            ),
        }
        for row in result.responses.rows
    ]
    neurons = counted(sum(row["n_active"] for row in responding), "unstimulated neuron")
    answer = f"{neurons} {'fired' if result.responses.baseline else 'responded'}."
    if result.responses.is_at_rest:
        answer = result.responses.describe_verdicts()
    is_leading = {row["group"] for row in result.responses.leading(LEADING_ROWS)}
    spikes = counted(sum(trial["n_spikes"] for trial in result.trials), "spike")
    plot = RunPlots(result)
    diagram, notes = _diagram(result, responding)
    pictures = [
        *_of_body(result, plot),
        picture(
            "Rates over time",
            "The types that respond most: the mean over their cells and the trials. A band is one "
            "standard error over trials.",
            plot.rates,
            lambda width: 3.6 if width > 6 else 4.4,
        ),
        *diagram,
        picture(
            "Spikes",
            "The first trial, with a band for each type, in order of their first spikes. Of many "
            "cells, an even sample is shown.",
            plot.raster,
            4.8,
        ),
    ]
    if result.protocol.traced_ids:
        pictures.append(picture("Voltage", "Recorded neurons in the first trial.", plot.voltage))
    return Page(
        title="Run",
        sentences=[describe_experiment(record["experiment"]), *notes],
        answer=(
            f"{answer} The run had {spikes} in all."
            + (f" {describe_behaviour(result.views())}" if result.protocol.has_body else "")
        ),
        record=record,
        stormed=result.stormed and not StormTally(record["trials"]).is_only_a_loop,
        headings={
            "type": "Type",
            "known_as": "Known as",
            "side": "Side",
            "change": "Change, Hz",
            "baseline": "Baseline, Hz",
            "rate": "Rate, Hz",
            "rate_sd": "SD",
            "latency": "Latency, ms",
            "n_active": "Cells firing",
            "n_neurons": "Cells",
            "remarks": "Remarks",
        },
        rows=rows,
        leading=[row for row in rows if row["group"] in is_leading],
        table_caption="Each type that fired; a cell without a type has its ID. "
        "Rate is the mean over the type's cells, with its SD over trials. "
        "Latency is the median time to the type's first spike from "
        f"{result.protocol.timeline.onset.step * result.dt:g} ms, "
        f"{result.protocol.timeline.onset.event}; with background activity, only where its rate "
        "rises above that. "
        f"A type whose response is one-sided has a row for each side.{_on_baseline(result)}",
        pictures=pictures,
        digests=[
            f"trial {number}: {trial['spikes_sha256']}"
            + (f", state {trial['state_sha256']}" if trial["state_sha256"] else "")
            for number, trial in enumerate(result.trials[:1000])
        ],
        frames=_frames(result),
        listings=_by_neuropil(result),
    )


def _of_body(result: RunData, plot: RunPlots) -> list[Picture]:
    if "body" not in result.experiment:
        return []
    pictures = [
        picture(
            "Paths",
            "From above, for 30 trials at most. An arrow is the last heading.",
            plot.paths,
            4.2,
        ),
        picture("Heading", "A line for each trial.", plot.heading),
    ]
    caption = "The mean over trials. The gains from these cells to the body are set by hand."
    if decoder_cells(result):
        pictures.append(picture("The decoder's cells", caption, plot.decoder))
    return pictures


def _diagram(result: RunData, responding: list[Response]) -> tuple[list[Picture], list[str]]:
    """Returns the circuit's diagram, or the reason why there is none."""
    groups = result.responses.groups
    tops = [row["group"] for row in responding[:_EXPLAINED]]
    if not tops:
        return [], []
    try:
        result.connectome()
    except DrosimError:
        return [], [
            "This report has no circuit diagram, since its connectome was not in the store."
        ]
    targets = {
        groups.name(top): np.flatnonzero(groups.group == top).astype(np.int32) for top in tops
    }
    circuit, trials = circuit_of(result, targets)
    caption = (
        "The main inputs of the top responders, and the strongest active routes to them. A number "
        "is the mean depolarisation in mV that one node gave a cell of the other"
        f"{', less that at rest' if circuit.is_at_rest else ''}"
        f"{', in the first trial' if trials < len(result.trials) else ''}. "
        "drosim explain does this for "
        "any cells, and can test which nodes are needed."
    )
    draw = functools.partial(draw_circuit, circuit)
    height = functools.partial(height_of, circuit)
    title = "Why they changed" if circuit.is_at_rest else "Why they fired"
    return [picture(title, caption, draw, height)], []


def _on_baseline(result: RunData) -> str:
    if baseline := result.responses.baseline:
        before, during = (
            f"from {span[0] * result.dt:g} to {span[1] * result.dt:g} ms" if span else "at rest"
            for span in astuple(baseline)
        )
        return (
            f" Baseline is the rate {before}, and Rate that {during}. The largest "
            "changes come first."
        )
    if any(entry.get("noise") for entry in entries_of(result.experiment, OwnValues)):
        return (
            " Rates include background activity. To see changes from a baseline, give the "
            "stimulus a later start."
        )
    return ""


def _frames(result: RunData) -> list[tuple[str, str]]:
    """Returns the mean of the whole run, and then its stretches."""
    edges = np.unique(np.linspace(0, result.steps, _FRAMES + 1).astype(np.int64))
    rates = result.activity.binned_rates(edges)
    picture = BrainPicture(axes := new_axes(7, 3.6, dpi=130), result, rates.max())
    whole = result.activity.mean_rates((0, result.steps))
    stretches = [(0, result.steps), *itertools.pairwise(edges.tolist())]
    images = film(axes.figure, [picture.dots], map(picture.show, (whole, *rates)))
    frames = []
    for (first, stop), image in zip(stretches, images, strict=True):
        image.save(content := io.BytesIO(), "png")
        label = f"{first * result.dt:g} to {stop * result.dt:g} ms"
        frames.append((label, data_address("image/png", content.getvalue())))
    return frames


def _by_neuropil(result: RunData) -> list[Listing]:
    if not has_neuropils(result.neurons) or result.responses.is_at_rest:
        return []
    grouping = Grouping(result.neurons, "neuropil")
    hz = result.activity.mean_rates((0, result.steps)) * grouping.is_complete
    firing, sizes, sums = map(grouping.totals, (hz > 0, grouping.is_complete, hz))
    order = np.argsort(-sums, kind="stable")[: min(np.count_nonzero(sums), LEADING_ROWS)]
    lines = [
        (name, int(firing[own]), int(sizes[own]), sums[own] / sizes[own])
        for name, own in zip(grouping.names(order), order, strict=True)
    ]
    caption = "The neuropils with the most spikes, by each cell's main output."
    return [Listing(("Neuropil", "Cells firing", "Cells", "Mean rate, Hz"), lines, caption)] * bool(
        lines
    )
