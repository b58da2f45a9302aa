"""`drosim.compare`: the paired effects between two results."""

import functools
import os
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np

from drosim.analysis.analysis import Analysis, analysis_data, read_analysis
from drosim.analysis.kinds.agreement.agreeing import agreement_of
from drosim.analysis.kinds.compare.effects import Side, effect_tables
from drosim.analysis.kinds.compare.matching import common_paper_names, compared_readouts
from drosim.analysis.statistics import COPIES, are_copies, too_few_trials
from drosim.base.atomic import new_folder
from drosim.base.errors import InputError, sorted_remarks, warn
from drosim.base.folders import ANALYSIS_RECORD, check_replaceable
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import SYNTHETIC_NOTE
from drosim.connectome.groups import NamedCells
from drosim.connectome.provenance import describe_creation
from drosim.engine.result import Result, run_data
from drosim.experiment.stored import entries_of
from drosim.inputs.cells import OwnValues
from drosim.inputs.fields import Keys
from drosim.plan.caveats import NOISE_AND_DELAY
from drosim.results.analysis_data import FORMAT, TRIALS, AnalysisData, write_analysis
from drosim.results.measures.registry import chosen_measure
from drosim.results.readouts import Span, recorded_readouts
from drosim.results.records import AnalysisRecord
from drosim.results.run_data import RunData
from drosim.results.storm_warnings import storm_advice
from drosim.results.storms import has_stormed
from drosim.results.upgrading import STATISTICS

_TABLE = "effects.parquet"


@explaining_keywords()
def compare(
    control: Result | Analysis | str | os.PathLike[str],
    changed: Result | Analysis | str | os.PathLike[str],
    *,
    by: str = "type",
    readout: NamedCells | None = None,
    measure: str | None = None,
    indicator: str | Keys | None = None,
    start: str | None = None,
    stop: str | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> Analysis:
    """Test the change from one result to another, trial by trial.

    Results of two connectomes are set side by side, by matched type. So are two screens: the table
    then says in which each candidate is a hit, and only `out` and `force` apply.

    Args:
        control: A `Result` or a screen, or its folder.
        changed: Another. Give both one seed, so that their trials share their random input.
        by: Without a `readout`, there is a row for each value of these columns.
        readout: What to measure: a selector or a behaviour such as "body.turning"; a list of those;
            or a dict of them, or of lists of IDs, by name.
        measure: What is measured in the cells, as in `sweep`. By default their rate.
        indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`.
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        out: A folder for the answer.
        force: Replace what an earlier call wrote to `out`.

    Returns:
        An analysis whose `table` has each `effect` in the measure's unit, with its 95%
        interval, `p` and `q`.

    Examples:
        >>> weak, strong = (drosim.run("flywire", drive={"looming": hz}) for hz in (5, 20))
        >>> bool(drosim.compare(weak, strong, readout="DNp01").table["effect"].iloc[0] > 0)
        True
    """
    screens = [_screen(each) for each in (control, changed)]
    if screens[0] and screens[1]:
        if by != "type" or any(
            each is not None for each in (readout, measure, indicator, start, stop)
        ):
            raise InputError("Two screens are compared as they are. Give only --out and --force.")
        return _kept(agreement_of((screens[0], screens[1])), out, force)
    if any(screens):
        raise InputError("compare takes two runs or two screens, and this is one of each.")
    results = run_data(cast(Result, control)), run_data(cast(Result, changed))
    first, second = (result.record for result in results)
    is_paired = np.array_equal(results[0].ids, results[1].ids)
    fewest = min(len(result.trials) for result in results)
    trials = [result.trials[: fewest if is_paired else None] for result in results]
    storms = [sum(map(has_stormed, own)) for own in trials]
    digests = [[trial["spikes_sha256"] for trial in own] for own in trials]
    copies = all(map(are_copies, digests))
    chosen = chosen_measure(measure, indicator)
    readouts, remarks = compared_readouts(results, by, readout, chosen, is_paired)
    before, after = (
        Side(result, own, Span(start, stop), len(kept))
        for result, own, kept in zip(results, readouts, trials, strict=True)
    )
    table, each_trial = effect_tables(before, after, is_paired, copies)
    remarks += _caveats(results, storms, is_paired)
    remarks += [COPIES] if copies else too_few_trials(fewest)
    recorded = []
    if not readouts[1].are_rates:
        recorded = recorded_readouts(readouts[1], results[1].neurons, results[1].protocol.graded)
    fly = (first if is_paired else second)["connectome"]
    record: AnalysisRecord = {
        "format": FORMAT,
        "kind": "compare",
        "finished": True,
        **describe_creation(max(first["versions"]["model"], second["versions"]["model"])),
        "connectome": {**fly, "synthetic": any(r.synthetic for r in results)},
        "question": {"by": by if readout is None else None, "start": start, "stop": stop},
        "statistics": STATISTICS,
        "readouts": recorded,
        "stormed": any(storms),
        **sorted_remarks(remarks),  # type: ignore[typeddict-item]
        "digests": digests,
        "control_experiment": first["experiment"],
        "experiment": second["experiment"],
        "paper_names": results[0].selecting.lexicon.paper_names
        if is_paired
        else common_paper_names(),
        "table_file": _TABLE,
        "files": {},
    }
    if not is_paired:
        record["control_connectome"] = first["connectome"]
        record["question"]["is_paired"] = False
    return _kept(AnalysisData(record, {_TABLE: table, TRIALS: each_trial}), out, force)


def _screen(source: Result | Analysis | str | os.PathLike[str]) -> AnalysisData | None:
    """Returns the analysis that this is, if it is not a run."""
    if (
        isinstance(source, str | os.PathLike)
        and Path(source, ANALYSIS_RECORD).expanduser().is_file()
    ):
        source = read_analysis(source)
    return analysis_data(source) if isinstance(source, Analysis) else None


def _kept(analysis: AnalysisData, out: str | os.PathLike[str] | None, force: bool) -> Analysis:
    if out is not None:
        folder = Path(out).expanduser()
        with new_folder(folder, functools.partial(check_replaceable, folder, force)) as work:
            write_analysis(work, analysis)
    for warning in analysis.record["warnings"]:
        warn(warning)
    return Analysis(analysis)


def _caveats(results: tuple[RunData, RunData], storms: list[int], is_paired: bool) -> list[str]:
    first, second = (result.record for result in results)
    timings = {(r.experiment["model"]["delay"], r.dt) for r in results}
    cells = (entry for result in results for entry in entries_of(result.experiment, OwnValues))

    def both(key: Literal["seed", "trials", "duration"]) -> tuple[Any, Any]:
        return first["experiment"][key], second["experiment"][key]

    flies = first["connectome"], second["connectome"]
    said = {
        **{f"{fly['name']} {SYNTHETIC_NOTE}": fly["synthetic"] for fly in flies},
        "The two connectomes differ in their content.": len({f["content_hash"] for f in flies}) > 1
        and is_paired,
        "The seeds differ, so the trials share no noise, and a small effect is harder to find. "
        "Use one seed for both.": len(set(both("seed"))) > 1 and is_paired,
        NOISE_AND_DELAY: len(timings) > 1 and any(entry.get("noise") for entry in cells),
        f"Only the first {min(both('trials'))} trials of each are paired.": (
            len(set(both("trials"))) > 1 and is_paired
        ),
        "The durations differ. Give --stop to compare the same stretch.": (
            len(set(both("duration"))) > 1
        ),
        f"The network stormed in {storms[0]} trials of the first result and {storms[1]} of the "
        f"second. {storm_advice(first['experiment'].get('expanded_profile'))}": any(storms),
    }
    return [caveat for caveat, applies in said.items() if applies]
