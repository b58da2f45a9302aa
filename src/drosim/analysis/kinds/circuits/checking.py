"""Runs known circuits under several conditions, as one study."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import labelled, table_of
from drosim.analysis.kinds.circuits.expressions import judge
from drosim.analysis.kinds.circuits.known import READOUT_KEYS, KnownCircuit
from drosim.analysis.running import Options
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Setup
from drosim.analysis.trial_table import TrialTable
from drosim.base.arrays import Row
from drosim.base.units import stretch_of_run
from drosim.connectome.connectome import Connectome
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.inputs.fields import Fields, Keys
from drosim.results.difference import Difference
from drosim.results.measures.registry import measure_named, usual_measure
from drosim.results.readouts import Readouts, Span, readout_of
from drosim.results.setting import Setting
from drosim.results.storms import has_stormed

Check = tuple[KnownCircuit, str]  # with the name of a condition


def check_circuits(
    fly: Connectome, checks: Sequence[Check], conditions: Mapping[str, Keys], options: Options
) -> Analysis:
    """Runs the checks, and returns a row for each: what was `measured`, and whether it `passed` or
    was `silent`.
    """
    study = Study("circuits", fly, options)
    setups = dict[tuple[Check, str], list[Setup]]()
    study.fingerprint.changed_in(2)
    numbers = itertools.count()
    for check in checks:
        circuit, condition = check
        study.fingerprint.add(
            [circuit.name, condition, circuit.values, circuit.measured, circuit.passes]
        )
        for group in circuit.cases:
            for request in circuit.requests(group, conditions[condition]):
                named, experiment = parse(request, fly, options.threads)
                setup = _setup(study, str(next(numbers)), circuit, named, experiment)
                # Its remarks are dropped, since its controls and storms are meant.
                study.setups.add(setup, {"group": group}, may_be_idle=True)
                setups.setdefault((check, group), []).append(setup)
        _verdict(circuit, {group: setups[check, group] for group in circuit.cases}, _made_up_values)
    every = [setup for own in setups.values() for setup in own]
    with study.open(
        every[0].experiment, {"start": None, "stop": None}, ["checks.parquet"]
    ) as finished:
        if finished:
            return finished
        found = dict(
            zip(
                (s.name for s in every),
                study.runner.run_controls("Known circuits", every),
                strict=True,
            )
        )
        rows = [
            _judged(check, {g: setups[check, g] for g in check[0].cases}, found) for check in checks
        ]
        labels = [
            {"check": circuit.name, "condition": condition, "group": group, "case": number}
            for ((circuit, condition), group), own in setups.items()
            for number in range(len(own))
        ]
        trials = [TrialTable.of(found[setup.name]).to_arrow(setup) for setup in every]
        return study.finish(table_of(rows), labelled(trials, labels, 0))


def _setup(
    study: Study, name: str, circuit: KnownCircuit, fly: Connectome, experiment: Experiment
) -> Setup:
    readouts = []
    for label, keys in circuit.readouts.items():
        own = Fields(keys, f"{circuit.experiment.place}, readouts.{label}", READOUT_KEYS)
        measure = measure_named(
            own.get("measure", usual_measure(experiment)), f"{own.place}: measure ="
        )
        select = functools.partial(
            fly.selecting.select, place=own.place, folder=circuit.experiment.folder, remarks=[]
        )
        readout = readout_of(label, str(own.get("neurons")), measure, select)
        if isinstance(readout.measure, Difference) and own.flag("by_cell"):
            raise own.fault("by_cell", "does not go with a difference.")
        span = Span(keys.get("start"), keys.get("stop"))
        stretch_of_run(
            *span, Setting.of(experiment, fly).steps, experiment.parameters.dt, own.place
        )
        readouts.append(readout._replace(span=span, by_cell=own.flag("by_cell")))
    setup = study.setups.setup(name, experiment, Readouts.of(readouts), Span())
    # The built-in ones have a check of their own for activity that outlasts its input.
    return replace(setup, tested_trials=0 if circuit.is_built_in else 1)


def _verdict(
    circuit: KnownCircuit,
    setups: Mapping[str, list[Setup]],
    values_of: Callable[[Setup], Mapping[int, Any]],
) -> tuple[str, bool]:
    names: dict[str, Any] = {"cases": circuit.cases}
    for group, own in setups.items():
        values = list(map(values_of, own))
        shape = (-1, *map(len, circuit.cross.values()))
        names[group] = {
            label: np.reshape(
                [each[place] for each in values], (*shape, *np.shape(values[0][place]))
            )
            for place, label in enumerate(circuit.readouts)
        }
    return judge(circuit.values, circuit.measured, circuit.passes, names, circuit.experiment.place)


def _made_up_values(setup: Setup) -> dict[int, Any]:
    """Returns values with which the formulas can be tried before any work."""
    sizes = zip(setup.readouts.groups.sizes, setup.readouts.by_cell, strict=True)
    return {place: np.ones(size if by_cell else ()) for place, (size, by_cell) in enumerate(sizes)}


def _judged(
    check: Check, setups: Mapping[str, list[Setup]], found: Mapping[str, list[Measurement]]
) -> Row:
    def values_of(setup: Setup) -> dict[int, Any]:
        return {
            **dict(enumerate(setup.typical(found[setup.name]))),
            **setup.typical_by_cell(found[setup.name]),
        }

    measured, passed = _verdict(circuit := check[0], setups, values_of)
    trials = [trial for own in setups.values() for setup in own for trial in found[setup.name]]
    return {
        "check": circuit.name,
        "condition": check[1],
        "measured": measured,
        "passed": passed,
        "silent": not any(np.nan_to_num(trial["counts"]).any() for trial in trials),
        "stormed": any(map(has_stormed, trials)),
    }
