"""A run in one screen."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from drosim.base.arrays import to_numpy
from drosim.base.folders import RATES
from drosim.cli.output import say, say_notes, say_table
from drosim.experiment.stored import describe_experiment, entries_of
from drosim.inputs.silence import Silencing
from drosim.results.measures.behaviour import describe_behaviour
from drosim.results.records import TrialSummary
from drosim.results.responses import VERDICTS, TypeGroups
from drosim.results.run_data import RunData
from drosim.results.storm_warnings import StormTally, storm_label
from drosim.results.storms import has_stormed

_ROWS = 10


def summarise(run: RunData, folder: Path) -> None:
    record = run.record
    fly = record["connectome"]
    experiment = record["experiment"]
    trials = record["trials"]
    kind = " (synthetic: random wiring, not a fly)" if fly["synthetic"] else ""
    say(f"{fly['name']}{kind}: {fly['neurons']:,} neurons, {fly['edges']:,} connections")
    say(describe_experiment(experiment))
    if any("method" not in entry for entry in entries_of(experiment, Silencing)):
        say("Silenced cells still fire, and only their output is cut.")
    say(f"On {record['backend']}:\n")
    say_table(
        ("trial", "spikes", "neurons firing", "storm", "seconds", "spikes_sha256"),
        map(_trial_row, trials[:_ROWS]),
    )
    if len(trials) > _ROWS:
        say(f"and {len(trials) - _ROWS:,} more trials")
    if run.responses.is_at_rest:
        _say_changes(run)
    elif rows := _most_active(folder, run):
        what = (
            "A small loop went on firing"
            if StormTally(trials).is_only_a_loop
            else "The network stormed"
        )
        caveat = f"\n{what}: these rates are not a response to the stimulus alone."
        say(caveat * any(map(has_stormed, trials)))
        say_table(("most active", "neurons", "mean Hz", ""), rows)
    if run.protocol.has_body:
        say(f"\n{describe_behaviour(run.views())}")
    say_notes(record)


def _say_changes(run: RunData) -> None:
    """Prints the types that were excited most, and those that were inhibited most."""
    responses = run.responses
    groups = responses.groups
    before, rate = (
        np.bincount(groups.group, rates.hz) / groups.sizes
        for rates in (responses.before, responses.during)
    )
    if run.stormed:
        say("\nThe network stormed: these rates are not a response to the stimulus alone.")
    ranked = np.lexsort((-np.abs(rate - before), ~groups.is_typed))
    is_stimulated = groups.roles[ranked] % 2 == 1
    for sign in (1, -1):
        has_sign = responses.verdicts[ranked] == sign
        shown = [*ranked[has_sign & is_stimulated][:3], *ranked[has_sign & ~is_stimulated][:_ROWS]]
        if shown:
            say()
            say_table(
                (f"most {VERDICTS[sign]}", "neurons", "baseline Hz", "mean Hz", "change", ""),
                [
                    (
                        run.shown(groups.name(index)),
                        int(groups.sizes[index]),
                        *map(float, (before[index], rate[index], rate[index] - before[index])),
                        groups.remarks(index),
                    )
                    for index in shown
                ],
            )
    say(f"\n{responses.describe_verdicts()}")


def _trial_row(trial: TrialSummary) -> tuple[object, ...]:
    storm = storm_label(trial)
    digest = trial["spikes_sha256"][:16]
    return trial["trial"], trial["n_spikes"], trial["n_active"], storm, trial["seconds"], digest


def _most_active(folder: Path, run: RunData) -> list[tuple[object, ...]]:
    """Returns the most active cells from the stored rates, so that no spike is read again."""
    with pq.ParquetFile(folder / RATES) as file:
        table = file.read(["id", "type", "side", "rate", "stimulated", "silenced"])
    rate, stimulated, silenced = (
        to_numpy(table[name]) for name in ("rate", "stimulated", "silenced")
    )
    seconds = len(run.trials) * run.steps * run.dt / 1000
    groups = TypeGroups(
        table,
        stimulated,
        silenced,
        (rate * seconds).round(6),
        run.protocol.holds,
        run.protocol.graded,
    )
    means = np.bincount(groups.group, rate) / groups.sizes
    ranked = np.lexsort((-means, ~groups.is_typed, means == 0))[: np.count_nonzero(means)]
    # A few of the cells that were acted on, so that they leave room for those that responded.
    few = [ranked[groups.roles[ranked] == role][:3] for role in (1, 3, 2)]
    rows: list[tuple[object, ...]] = []
    for index in np.concatenate([*few, ranked[groups.roles[ranked] == 0][:_ROWS]]).tolist():
        rows.append(
            (
                run.shown(groups.name(index)),
                int(groups.sizes[index]),
                float(means[index]),
                groups.remarks(index),
            )
        )
    return rows
