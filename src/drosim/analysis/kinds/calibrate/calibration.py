"""`drosim.calibrate`: the w_syn that keeps a network from storming, or gives a target rate."""

import itertools
import math
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import column_of
from drosim.analysis.grid import Point
from drosim.analysis.kinds.sweep.sweeping import SWEEP_TABLE, over_trials, tabulate
from drosim.analysis.running import Options
from drosim.analysis.statistics import too_few_trials
from drosim.analysis.study import Study
from drosim.analysis.tasks import Measurement, Setup
from drosim.base.errors import DrosimError, InputError
from drosim.base.progress import showing_progress
from drosim.base.units import to_steps
from drosim.connectome.connectome import Connectome
from drosim.connectome.groups import Groups, NamedCells
from drosim.engine.background import lone_firers
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import ExperimentSource, read_request
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.levels import Levelled
from drosim.inputs.rest import Rest
from drosim.plan.plan import draft_of, make_plan
from drosim.plan.schedule import Schedule
from drosim.results.measures.measure import Measure
from drosim.results.measures.rate import Rate
from drosim.results.measures.registry import chosen_measure, usual_measure
from drosim.results.readouts import Readouts, Span, named_readouts
from drosim.results.records import Calibration, Question
from drosim.results.setting import Setting
from drosim.results.storms import has_stormed

_QUIET_MS = (200, 300)  # after the last input, in which nothing may spike
_DOUBLINGS = 8


def calibrate(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    readout: NamedCells | None = None,
    measure: str | None = None,
    indicator: str | Keys | None = None,
    target: float | None = None,
    tolerance: float = 0.01,
    start: str | None = None,
    stop: str | None = None,
    backend: str = "auto",
    threads: int | None = None,
    scheduler: object = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
    **keys: Any,
) -> Analysis:
    """Find the largest `w_syn` at which activity dies out, or one that gives a wanted value.

    It searches up or down from the experiment's own `w_syn`.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: A TOML file, a preset such as "sugar-100hz", or a dict with the keys of such a
            file.
        readout: A selector for the cells that are to reach `target`, or a behaviour.
        measure: What is measured in them, as in `sweep`. By default their rate.
        indicator: For ΔF/F: a name such as "jGCaMP8m", or a dict as in `Result.dff`.
        target: The wanted value, in the measure's unit. Without one, it looks for where activity
            dies out.
        tolerance: How closely to search, as a share of the answer.
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        scheduler: A Dask cluster to run on: its address, or a `Client`.
        out: A folder for the answer. The same call resumes there after an interruption.
        force: Replace what an earlier call wrote to `out`.
        progress: Show a progress bar.
        **keys: Keys of the experiment, as in `run`, such as `trials=10`.

    Returns:
        An analysis whose `record["calibration"]` has `w_syn` in mV, between `low` and `high`. Its
        `table` has each value that was tried.

    Examples:
        >>> found = drosim.calibrate("flywire", "olfactory-50hz", duration="200ms", tolerance=0.2)
        >>> found.record["calibration"]["w_syn"] < 0.275
        True
    """
    if (readout is None) != (target is None) or (
        target is None and (start or stop or measure or indicator)
    ):
        raise InputError(
            "--readout and --target go together; --measure, --start and --stop need both."
        )
    given = Fields({"target": target, "tolerance": tolerance}, "calibrate", ("target", "tolerance"))
    if not 0.001 <= given.number("tolerance") <= 1:
        raise given.fault("tolerance", "must be a share from 0.001 to 1, such as 0.01.")
    target = None if target is None else given.number("target")
    with showing_progress(progress):
        fly, base = parse(read_request(experiment).override(**keys), connectome, threads)
    if base.parameters.w_syn <= 0 or not base.each(Levelled):
        raise InputError(f"{base.place}: a calibration needs a drive, and a w_syn above 0.")
    if readout is None:
        readouts = _quiet_cells(fly, base)
    else:
        readouts = named_readouts(
            fly.selecting, readout, chosen_measure(measure, indicator, usual_measure(base))
        )
    if len(readouts) > 1:
        raise InputError("A calibration takes one read-out. Join several with `or`.")
    study = Study("calibrate", fly, Options(backend, threads, scheduler, out, force))
    tried = base
    if target is None:
        tried, start, stop = _with_aftermath(fly, base)
    else:
        _check_target(given, readouts.measures[0], Setting.of(base, fly))
        study.remarks.hold(too_few_trials(base.trials))
    (setup,) = study.setups.add_points([Point({}, tried)], readouts, Span(start, stop))
    if base.profile:
        study.remarks.hold(
            [
                f"The profile {base.profile} was made for w_syn = {base.parameters.w_syn:g} mV, "
                "and its results do not hold at another. To change one pathway, use `drosim fit`."
            ]
        )
    question: Question = {
        "target": target,
        "tolerance": float(tolerance),
        "start": start,
        "stop": stop,
    }
    with (
        showing_progress(progress),
        study.open(tried, question, [SWEEP_TABLE], readouts) as finished,
    ):
        if finished:
            return finished
        search = _Search(study, setup, tolerance)
        answer = search.dying_out() if target is None else search.reaching(target)
        values = sorted(search.tried)
        setups, measurements = zip(*(search.tried[w] for w in values), strict=True)
        table, trials = tabulate(setups, [{"w_syn": w} for w in values], measurements)
        if target is None:
            table = table.append_column(
                "active_trials", column_of(list(map(search.active, values)))
            )
        return study.finish(table, trials, calibration=answer, stormed=answer["stormed"])


def _check_target(given: Fields, measure: Measure, setting: Setting) -> None:
    target = given.number("target")
    (least, most) = measure.bounds
    if not measure.strength(np.array(target), setting) or not least < target <= most:
        above = f"must be above {least:g} {measure.unit}".rstrip()
        if target > least:
            above = f"must be at most {most:g}" if target > most else "is the value in silence"
        raise given.fault("target", f"{above}.")


def _quiet_cells(fly: Connectome, base: Experiment) -> Readouts:
    """Returns all but those that fire or release with no input, which would never fall silent."""
    if base.each(Rest):
        raise InputError(
            "A brain at rest never falls silent, and `drosim balance` has ended its storms. Give "
            "a --target, or calibrate without its profile."
        )
    plan = make_plan(fly, base)
    if not (is_background := lone_firers(plan)).any():
        return named_readouts(fly.selecting, "all", Rate())
    if is_background.all():
        raise InputError(
            "Every cell is active without input, so none can fall silent. Give a --target."
        )
    cells = np.flatnonzero(~is_background).astype(np.int32)
    return Readouts.alike(Groups.of({"all but the background": cells}), Rate())


def _with_aftermath(fly: Connectome, base: Experiment) -> tuple[Experiment, str, str]:
    """Returns the experiment, run on without input, and the stretch in which it must be silent."""
    dt = base.parameters.dt
    ends = Schedule(draft_of(fly, base), 0.0).input_ends
    first, last = ((ends + to_steps(ms, dt)) * dt for ms in _QUIET_MS)

    def ended(entry: Levelled) -> Levelled:
        return replace(entry, stop=ends * dt if entry.stop is None else min(entry.stop, ends * dt))

    longer = replace(base, duration=last, noise_until=ends * dt).changing(Levelled, ended)
    return longer, f"{first:.15g}ms", f"{last:.15g}ms"


class _Search:
    """Searches for a value of w_syn.

    Values have four digits, so that the one printed is exactly one that was run.
    """

    def __init__(self, study: Study, setup: Setup, tolerance: float) -> None:
        self.tried: dict[float, tuple[Setup, list[Measurement]]] = {}
        self._study = study
        self._setup = setup
        self._tolerance = tolerance
        self._start = _rounded(setup.experiment.parameters.w_syn)

    def dying_out(self) -> Calibration:
        low, high = self._required(
            lambda w: self.active(w) > 0,
            "Activity dies out even at w_syn = {:g} mV: the stimulus never ignites this network.",
            "Activity persists even at w_syn = {:g} mV. Check the threshold, reset and gains.",
        )
        trials = self._setup.experiment.trials
        # The one-sided 95% bound on a chance of which no case was seen.
        risk = 1 - 0.05 ** (1 / trials)
        return {**self._answer(low, low, high), "persistence_chance_below": risk}

    def reaching(self, target: float) -> Calibration:
        measure = self._setup.readouts.measures[0]
        setting = Setting.of(self._setup.experiment, self._study.fly)
        wanted = f"{target:g} {measure.unit}".strip()

        def progress(w_syn: float) -> list[float]:
            """Returns the value and its interval's ends, as shares of the way to the target."""
            strengths = measure.strength(np.array([target, *self._value(w_syn)]), setting)
            shares = (strengths[1:] / strengths[0]).tolist()
            has_interval = not math.isnan(self._value(w_syn)[1])
            return [shares[0], *(sorted(shares[1:]) if has_interval else shares[:1] * 2)]

        low, high = self._required(
            lambda w: progress(w)[0] >= 1,
            f"The read-out stays short of {wanted} even at w_syn = {{:g}} mV. Ask for less.",
            f"The read-out is past {wanted} even at w_syn = {{:g}} mV. Is it driven itself?",
        )
        best = min((low, high), key=lambda w: abs(progress(w)[0] - 1))
        value = self._value(best)[0]
        has_interval = not math.isnan(self._value(best)[1])
        ends: list[float | None] = [low, high]
        if has_interval:  # all values whose interval holds the target
            below = self._crossing(lambda w: progress(w)[2] >= 1)
            above = self._crossing(lambda w: progress(w)[1] > 1)
            ends = [below[0] and min(low, below[0]), above[1] and max(high, above[1])]
        share, least, most = progress(best)
        if math.isnan(value):
            best = high
            value = self._value(high)[0]
        if abs(share - 1) > 0.2 and not least <= 1 <= most:
            self._study.remarks.tell(
                f"The {measure.title} jumps from {self._value(low)[0]:.3g} to "
                f"{self._value(high)[0]:.3g} between w_syn = {low:g} and {high:g} mV, so no value "
                f"gives {wanted}."
            )
        return {**self._answer(best, *ends), "rate": value, "has_interval": has_interval}

    def active(self, w_syn: float) -> int:
        return sum(measured["counts"][0] > 0 for measured in self._run(w_syn)[1])

    def _answer(self, w_syn: float, low: float | None, high: float | None) -> Calibration:
        storms = sum(map(has_stormed, self._run(w_syn)[1]))
        if storms:
            self._study.remarks.tell(
                f"At w_syn = {w_syn:g} mV the network stormed in {storms} trials, "
                "so rates there are not a plain response. Try a weaker stimulus."
            )
        return {"w_syn": w_syn, "low": low, "high": high, "stormed": storms > 0}

    def _value(self, w_syn: float) -> tuple[float, float, float]:
        rate = over_trials(*self._run(w_syn), 0)
        return rate["rate"], rate["ci_low"], rate["ci_high"]

    def _run(self, w_syn: float) -> tuple[Setup, list[Measurement]]:
        if w_syn not in self.tried:
            base = self._setup.experiment
            experiment = replace(base, parameters=replace(base.parameters, w_syn=w_syn))
            setup = self._study.setups.setup(
                repr(w_syn), experiment, self._setup.readouts, self._setup.span
            )
            self.tried[w_syn] = (
                setup,
                self._study.runner.run_controls(f"w_syn = {w_syn:g}", [setup])[0],
            )
        return self.tried[w_syn]

    def _required(
        self, is_past: Callable[[float], bool], never: str, always: str
    ) -> tuple[float, float]:
        low, high = self._crossing(is_past)
        if low is None or high is None:
            raise DrosimError(always.format(high) if low is None else never.format(low))
        return low, high

    def _crossing(self, is_past: Callable[[float], bool]) -> tuple[float | None, float | None]:
        """Returns close values before and past the lowest known crossing.

        None where there is none.
        """
        self._run(self._start)
        while True:
            values = sorted(self.tried)
            before = list(itertools.takewhile(lambda w: not is_past(w), values))
            low = before[-1] if before else None
            high = values[len(before)] if len(before) < len(values) else None
            if low is None or high is None:
                further = _rounded(values[0] / 2 if low is None else values[-1] * 2)
                if abs(math.log2(further / self._start)) > _DOUBLINGS + 0.5:
                    return low, high
            else:
                further = _rounded(math.sqrt(low * high))
                if high <= low * (1 + self._tolerance) or further in (low, high):
                    return low, high
            self._run(further)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
