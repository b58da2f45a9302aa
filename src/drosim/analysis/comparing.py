"""`drosim.compare`: the paired effects between two results."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.groups import Groups, by_column, named_sets
from drosim.analysis.outcome import FORMAT, Analysis, write_analysis
from drosim.analysis.statistics import paired_effects, too_few_trials
from drosim.analysis.study import column_of
from drosim.base.arrays import Doubles, Longs
from drosim.base.atomic import new_folder
from drosim.base.errors import InputError, warn
from drosim.base.units import stretch_of_run
from drosim.connectome.connectome import SYNTHETIC_NOTE
from drosim.results.folder_writer import check_replaceable
from drosim.results.provenance import describe_creation
from drosim.results.result import Result, opened_result
from drosim.results.storms import STORM_ADVICE


def compare(
    control: Result | str | os.PathLike[str],
    changed: Result | str | os.PathLike[str],
    *,
    by: str = "type",
    readout: Any = None,
    start: str | None = None,
    stop: str | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> Analysis:
    """The change in rate from one result to another, trial by trial.

    It has a row for each value of the column `by`, or for each `readout` if any is given.

    >>> drosim.compare("runs/sugar", "runs/sugar-without-GNG232").table
    """
    results = opened_result(control), opened_result(changed)
    first, second = (result.record for result in results)
    if not np.array_equal(results[0].ids, results[1].ids):
        raise InputError(
            f"These results have different neurons: one is of {first['connectome']['name']}, and "
            f"the other of {second['connectome']['name']}. Compare runs on one connectome."
        )
    if readout is None:
        groups = by_column(results[0]._neurons, by, np.arange(len(results[0].ids), dtype=np.int32))
    else:
        groups = named_sets(results[0]._selecting, readout, "readout")
    trials = min(len(result.trials) for result in results)
    before, after = (_rates(result, groups, trials, start, stop) for result in results)
    storms = [sum(t.storm_onset_ms is not None for t in r.trials[:trials]) for r in results]
    tested = (before + after).sum(axis=1) > 0

    def named_in_either(section: str) -> Longs:
        one, other = (result._named_in(section) for result in results)
        return groups.reduce(np.add, (one | other).astype(np.int64))

    columns = {
        "readout": groups.names,
        **paired_effects(before, after, tested),
        "stormed": np.full(len(groups), any(storms)),
        "n_neurons": groups.sizes,
        "tested": tested,
        "driven": named_in_either("drive"),
        "silenced": named_in_either("silence"),
    }
    order = np.lexsort((~tested, -np.abs(after.mean(axis=1) - before.mean(axis=1))))
    each_trial = {
        "readout": np.repeat(np.array(groups.names, object)[tested], trials),
        "trial": np.tile(np.arange(trials), tested.sum()),
        "rate": after[tested].ravel(),
        "control_rate": before[tested].ravel(),
    }
    record = {
        "format": FORMAT,
        "kind": "compare",
        "finished": True,
        **describe_creation(),
        "connectome": first["connectome"] | {"synthetic": any(r.synthetic for r in results)},
        "question": {"by": by if readout is None else None, "start": start, "stop": stop},
        "stormed": any(storms),
        "warnings": [*_caveats(first, second, storms), *too_few_trials(trials)],
        "digests": [[trial.spikes_sha256 for trial in r.trials[:trials]] for r in results],
        "control_experiment": first["experiment"],
        "experiment": second["experiment"],
    }
    table, per_trial = (
        pa.table({name: column_of(values) for name, values in part.items()})
        for part in (columns, each_trial)
    )
    analysis = Analysis(record, table.take(order), per_trial)
    if out is not None:
        folder = Path(out).expanduser()
        with new_folder(folder, functools.partial(check_replaceable, folder, force)) as work:
            write_analysis(work, analysis)
    for warning in analysis.record["warnings"]:
        warn(warning)
    return analysis


def _rates(
    result: Result, groups: Groups, trials: int, start: str | None, stop: str | None
) -> Doubles:
    first, end = stretch_of_run(start, stop, result._record["steps"], result._dt, "compare")
    counts = [groups.reduce(np.add, result._counts(trial, first, end)) for trial in range(trials)]
    rates: Doubles = (np.array(counts) / (groups.sizes * (end - first) * result._dt / 1000)).T
    return rates


def _caveats(first: dict[str, Any], second: dict[str, Any], storms: list[int]) -> list[str]:
    def both(key: str) -> tuple[Any, Any]:
        return first["experiment"][key], second["experiment"][key]

    flies = first["connectome"], second["connectome"]
    said = {
        **{f"{fly['name']} {SYNTHETIC_NOTE}": fly["synthetic"] for fly in flies},
        "The two connectomes differ in their content.": len({f["content_hash"] for f in flies}) > 1,
        "The seeds differ, so the trials share no noise, and a small effect is harder to find. "
        "Use one seed for both.": len(set(both("seed"))) > 1,
        f"Only the first {min(both('trials'))} trials of each are paired.": (
            len(set(both("trials"))) > 1
        ),
        "The durations differ. Give --stop to compare the same stretch.": (
            len(set(both("duration"))) > 1
        ),
        f"The network stormed in {storms[0]} trials of the first result and {storms[1]} of the "
        f"second. {STORM_ADVICE}": any(storms),
    }
    return [caveat for caveat, applies in said.items() if applies]
