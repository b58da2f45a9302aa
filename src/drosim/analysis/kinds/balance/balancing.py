"""`drosim.balance`: a profile with which a brain rests."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import tomli_w

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import table_of
from drosim.analysis.kinds.balance.aims import set_aims, usual_aims
from drosim.analysis.kinds.balance.rounds import MEASURED_MS, USUAL_ROUNDS, Outcome, Rounds
from drosim.analysis.kinds.balance.rule import Tuning
from drosim.analysis.kinds.balance.start import starting_keys
from drosim.analysis.kinds.balance.view import ROUNDS, describe_failure
from drosim.analysis.running import Options
from drosim.analysis.study import Study
from drosim.base.arrays import Arrays, Doubles, Ints, marking, to_arrow
from drosim.base.errors import InputError, Note, Remark
from drosim.base.keywords import explaining_keywords
from drosim.base.progress import progress_bar, showing_progress
from drosim.base.units import format_time
from drosim.connectome.connectome import Connectome, with_names
from drosim.connectome.loading import DEFAULT_CONNECTOME, opened
from drosim.connectome.naming.vocabulary import checked_names
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.profile import profile_label
from drosim.experiment.resting import brain_digest
from drosim.experiment.sources import Request
from drosim.experiment.stimulated import thresholds_of
from drosim.inputs.cells import OwnValues, by_neuron
from drosim.inputs.fields import Fields, Keys, plain_values
from drosim.inputs.rest import COLUMNS, USUAL_SETTLING, Rest
from drosim.results.analysis_data import PROFILE
from drosim.results.measures.rate import Rate
from drosim.results.readouts import Readout, Readouts, Span
from drosim.results.records import BalanceRecord

TABLE = "rest.parquet"
USUAL_NOISE = 4.0  # mV
_MOST_NOISE = 20


@explaining_keywords()
def balance(
    connectome: Connectome | str = DEFAULT_CONNECTOME,
    *,
    profile: str | os.PathLike[str] | Keys | None = None,
    rates: Any = None,
    noise: float | None = None,
    model: Mapping[str, Any] | None = None,
    wiring: Mapping[str, Any] | None = None,
    names: str | None = None,
    seed: int = 0,
    backend: str = "auto",
    threads: int | None = None,
    scheduler: object = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
) -> Analysis:
    """Tune each cell by its own activity, until the brain rests at low rates and returns to them.

    Args:
        connectome: A `Connectome`, or its name in the store.
        profile: One to start from, which may be balanced already: a name, a file or a dict.
        rates: The Hz to aim at: {selector: Hz}, where 0 leaves cells alone; a table of measured
            rates by `id` or `type`, as a file or a data frame; a number, in place of the usual
            1.5; or a list of those, in which a later one wins.
        noise: The SD of each tuned cell's voltage, in mV. By default 4.
        model: The model's parameters, such as {"w_syn": 0.2}, which is in mV.
        wiring: Changes to all the wiring, such as {"shuffle": 1} for a control.
        names: Whose names of types the selectors of `rates` use. By default the connectome's own.
        seed: Of the noise and the kicks.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        scheduler: A Dask cluster to run on: its address, or a `Client`.
        out: A folder for the answer. The same call resumes there after an interruption.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.

    Returns:
        An analysis whose `table` has each tuned cell's `aim`, `rate`, `mv` and `gain`. If the brain
        has settled, its `profile` is for other experiments, and so is profile.toml in `out`.

    Examples:
        >>> rest = drosim.balance("larva", rates={"superclass:PN": 5})
        >>> result = drosim.run("larva", profile=rest.profile, duration="5s")
        >>> round(result.rates("superclass:PN", by="superclass")["rate"].item())
        5
    """
    fly = opened(connectome)
    keys = starting_keys(fly, profile, {"model": model, "wiring": wiring})
    start = _parsed(fly, keys, seed, threads)
    earlier = next(iter(start.each(Rest)), None)
    remarks: list[Remark] = []
    aims = _aims(with_names(fly, checked_names(names, "balance: names")), start, rates, remarks)
    if noise is None:
        noise = USUAL_NOISE if earlier is None else earlier.noise
    own: dict[str, Any] = {"settle": format_time(earlier.settle) if earlier else USUAL_SETTLING}
    if noise is not None:
        given = Fields({"noise": noise}, "balance", ["noise"])
        own["noise"] = given.amount("noise", None, _MOST_NOISE)
    first = {"id": fly.graph.ids, "mv": np.zeros(len(aims)), "rate": aims, "aim": aims}
    base = _parsed(fly, {**keys, "rest": [{**own, "table": first}]}, seed, threads)
    tuning = _tuning(fly, base, aims, earlier)
    base = base.changing(Rest, lambda rest: rest.with_columns(mv=tuning.mv, gain=tuning.gain))

    study = Study("balance", fly, Options(backend, threads, scheduler, out, force))
    readouts = Readouts.of([Readout("all", base.only(Rest).cells.indices, Rate())])
    setup = study.setups.setup("start", base, readouts, Span())
    study.remarks.hold([*remarks, *study.setups.add(setup, {}, may_be_idle=True)])
    study.fingerprint.add(plain_values({**keys, "rest": own}))
    # So that an unfinished folder may be replaced.
    study.parts = dict.fromkeys((ROUNDS, PROFILE))
    with (
        showing_progress(progress),
        study.open(base, {"start": None, "stop": None, "noise": noise}, [TABLE]) as finished,
    ):
        if finished:
            return finished
        with progress_bar("Balancing", USUAL_ROUNDS, " rounds") as advance:
            outcome = (rounds := Rounds(study, base, tuning, advance)).run()
        study.parts = {ROUNDS: table_of(rounds.history)}
        table = _table(fly, rounds.rest(), tuning, outcome)
        found = _record(table, outcome)
        if outcome.has_settled:
            rows = {name: table[name].to_numpy() for name in ("id", *COLUMNS)}
            rested = _parsed(fly, {**keys, "rest": [{**own, "table": rows}]}, seed, threads)
            own |= {
                "table": TABLE,
                "measured_for": format_time(MEASURED_MS),
                "connectome": fly.content_hash,
                "brain": brain_digest(rested),
            }
            study.parts[PROFILE] = _profile_text(fly, {**keys, "rest": [own]}, profile, seed)
        else:
            study.remarks.tell(describe_failure(found, table))
        return study.finish(
            table, rounds.trials(), balance=found, stormed=bool(outcome.lasts.any())
        )


def _parsed(fly: Connectome, keys: Keys, seed: int, threads: int | None) -> Experiment:
    request = Request({"profile": keys or None, "seed": seed}, "balance")
    experiment = parse(request, fly, threads)[1]
    return replace(experiment, profile=None)


def _aims(fly: Connectome, start: Experiment, given: Any, remarks: list[Remark]) -> Doubles:
    """Returns each neuron's Hz, or 0 to leave it alone."""
    aims = usual_aims(fly)
    for earlier in start.each(Rest):
        aims[:] = 0
        aims[earlier.cells.indices] = earlier.column("aim").astype(np.float64).round(6)
    set_aims(aims, fly, given, remarks)
    is_graded = by_neuron(fly.n_neurons, "graded", 0, _own_values(start)) > 0
    if graded := np.count_nonzero(aims[is_graded]):
        remarks.append(Note(f"{graded:,} graded cells do not spike, and are left alone."))
        aims[is_graded] = 0
    if not aims.any():
        raise InputError("Every cell is left alone, so there is nothing to balance. Give a rate.")
    return aims


def _own_values(experiment: Experiment) -> list[tuple[Ints, Keys]]:
    return [(entry.cells.indices, entry.values) for entry in experiment.each(OwnValues)]


def _tuning(fly: Connectome, base: Experiment, aims: Doubles, earlier: Rest | None) -> Tuning:
    size = fly.n_neurons
    own = _own_values(base)
    thresholds = np.zeros(size) + thresholds_of(size, base.parameters, own)
    noise, graded = (by_neuron(size, key, 0, own) for key in ("noise", "graded"))
    tuning = Tuning(aims, thresholds, noise, graded > 0)
    if earlier:
        mv, gain, aim = np.zeros((3, size))
        for values, name in ((mv, "mv"), (gain, "gain"), (aim, "aim")):
            values[earlier.cells.indices] = earlier.column(name)
        tuning.start_from(marking(size, earlier.cells.indices) & np.isclose(aim, aims), mv, gain)
    return tuning


def _table(fly: Connectome, rest: Rest, tuning: Tuning, outcome: Outcome) -> pa.Table:
    """Returns a row for each cell that was tuned, scaled or active, the troubled ones first."""
    stormed = outcome.lasts | outcome.runs_away
    columns: Arrays = {
        "aim": tuning.aims,
        "rate": outcome.hz,
        "mv": rest.column("mv"),
        "gain": rest.column("gain"),
        "near_aim": outcome.is_near_aim,
        "extreme": tuning.is_extreme,
        "stormed": stormed,
    }
    table = fly.annotations.select(["id", "type", "side"])
    for name, values in columns.items():
        table = table.append_column(name, to_arrow(values))
    order = np.lexsort((tuning.gain, ~tuning.is_extreme, outcome.is_near_aim, ~stormed))
    is_listed = tuning.is_tuned | (tuning.gain != 1) | (outcome.hz > 0) | stormed
    return table.take(to_arrow(order[is_listed[order]]))


def _record(table: pa.Table, outcome: Outcome) -> BalanceRecord:
    return {
        "settled": outcome.has_settled,
        "cells": int(np.count_nonzero(table["aim"].to_numpy())),
        "near_aim": outcome.share_near_aim,
        "running_away": int(outcome.runs_away.sum()),
        "lasting_after_kicks": int(outcome.lasts.sum()),
        "scaled": int((table["gain"].to_numpy() < 0.9).sum()),
        "extreme": int(table["extreme"].to_numpy().sum()),
    }


def _profile_text(fly: Connectome, keys: Keys, start: object, seed: int) -> str:
    origin = f", starting from the profile {profile_label(start)}" if start else ""
    lines = [
        f"{fly.name} at rest, as drosim balance tuned it with seed {seed}{origin}.",
        f"It needs {TABLE}, which is beside it. After any change here, balance it again.",
    ]
    comments = "".join(f"# {' '.join(line.split())}\n" for line in lines)
    return f"{comments}\n{tomli_w.dumps(plain_values(keys))}"
