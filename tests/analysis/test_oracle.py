"""Every measure in every analysis equals plain runs and pandas. See tests/support/oracle.py."""

import itertools

import numpy as np
import pytest

import drosim
from drosim.analysis import keys
from drosim.analysis.kinds import KINDS
from drosim.analysis.kinds.calibrate import calibration
from drosim.analysis.kinds.compare import comparisons
from drosim.analysis.kinds.sweep import sweeping
from drosim.experiment import profile
from drosim.results import measures
from drosim.results.measures import registry
from drosim.results.measures.lasting import Lasting
from drosim.results.measures.latency import Latency
from drosim.results.measures.rate import Rate
from drosim.results.measures.voltage import Voltage
from drosim.results.measures.yes_or_no import YesOrNo
from drosim.results.readouts import Readouts
from support.oracle import CHECKS, WITHOUT_MEASURES
from support.oracle_cases import at_rest, case_of, network


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_kind_of_analysis_has_a_plain_twin():
    assert set(KINDS) <= {*CHECKS, *WITHOUT_MEASURES}


@pytest.mark.parametrize("seed", [0, 3, 4])
@pytest.mark.parametrize("analysis", WITHOUT_MEASURES)
def test_one_without_a_measure_equals_plain_runs(analysis, seed):
    WITHOUT_MEASURES[analysis](case_of("rate", analysis, seed))


@pytest.mark.parametrize(
    ("measure", "analysis", "seed"),
    [
        (measure, analysis, 0 if (row + column) % 6 == 0 else 3)
        for row, measure in enumerate(("change", "dff", "share", "yes_no", "voltage", "body.speed"))
        for column, analysis in enumerate(CHECKS)
    ],
)
def test_at_rest_it_equals_plain_runs(measure, analysis, seed):
    CHECKS[analysis](at_rest(case_of(measure, analysis, seed)))


def every_case():
    """The quick tests take each measure and each analysis, but only some of their pairs."""
    pairs = itertools.product(enumerate(registry.MEASURES), enumerate(CHECKS))
    for (row, measure), (column, analysis) in pairs:
        is_quick = (row + column) % 5 == 0 and measure != "lasting"
        yield from ((measure, analysis, seed) for seed in (0 if is_quick else 5, 3, 4))


@pytest.mark.parametrize(("measure", "analysis", "seed"), list(every_case()))
def test_it_equals_plain_runs(measure, analysis, seed):
    CHECKS[analysis](case_of(measure, analysis, seed))


@pytest.mark.parametrize("analysis", ["sweep", "score", "circuits"])
@pytest.mark.parametrize("other", ["gate.factor", "wiring.signs.gaba", "gain.1.factor"])
def test_a_varied_profile_comes_before_any_other_key(analysis, other):
    CHECKS[analysis](case_of("rate", analysis, 0, ["profile", other]))


@pytest.mark.parametrize(
    "background", [{"cells": {"neurons": "out", "noise": 4}}, {"current": {"out": 7.2}}]
)
def test_a_latency_above_background_activity_is_the_same_live_and_stored(background):
    drive = {"neurons": "in", "rate": 200, "start": "500ms"}
    experiment = {
        "drive": drive,
        "duration": "800ms",
        "trials": 5,
        "storm_threshold": 1e4,
        **background,
    }
    stored = drosim.run(network(), experiment).latencies("out")["latency"].item()
    live = drosim.sweep(network(), experiment, vary={"seed": [0]}, readout="out", measure="latency")
    assert 3 < stored == live.table["rate"].item() < 40


NEW_MEASURE = """
from dataclasses import dataclass
from drosim.results.measures.measure import Measure

@dataclass(frozen=True)
class Doublets(Measure):
    name, title = "doublets", "share that fires twice"

    def by_cell(self, trial, cells, window):
        return (trial.totals(window)[cells] > 1).astype(float)
"""


@pytest.mark.slow
@pytest.mark.parametrize("analysis", CHECKS)
def test_a_new_measure_is_one_file_that_every_analysis_then_has(analysis, tmp_path, monkeypatch):
    (folder := tmp_path / "more").mkdir()
    (folder / "doublets.py").write_text(NEW_MEASURE)
    monkeypatch.setattr(measures, "__path__", [*measures.__path__, str(folder)])
    monkeypatch.setitem(registry.MEASURES, "doublets", registry.find_measures()["doublets"])
    CHECKS[analysis](case_of("doublets", analysis, 0))


def censored(self, trial, groups, window, real=Latency.of_groups):
    return np.nan_to_num(real(self, trial, groups, window), nan=(window[1] - window[0]) * trial.dt)


def untested_as_zero(self, trial, cells, window):
    return np.full(len(cells), float(bool(trial.is_self_sustained())))


def without_indicator(name, indicator, usual, real=registry.chosen_measure):
    return real(name, None)


def as_a_rate(self, original, redrawn, setting):
    return np.nan_to_num(redrawn * original, nan=np.inf) >= original**2 / 2


def always_rate(name, indicator, usual="rate"):
    return Rate()


# What was once wrong: the measure and the analysis in which it showed, and how to put it back.
FAULTS = {
    "a latency from the start of the run": (
        "latency",
        "sweep",
        [(Latency, "counts_from_onset", False)],
    ),
    "a silent trial's latency as its whole stretch": (
        "latency",
        "sweep",
        [(Latency, "of_groups", censored)],
    ),
    "the mean of latencies": (
        "latency",
        "sweep",
        [(Latency, "typical", lambda _, values: values.mean(axis=-1))],
    ),
    "yes_no in Hz": (
        "yes_no",
        "sweep",
        [(YesOrNo, name, getattr(Rate, name)) for name in ("by_cell", "of_groups", "divisors")],
    ),
    "an indicator that means nothing": (
        "dff",
        "sweep",
        [(sweeping, "chosen_measure", without_indicator)],
    ),
    "compare without measures": (
        "voltage",
        "compare",
        [(comparisons, "chosen_measure", always_rate)],
    ),
    "calibrate without measures": (
        "share",
        "calibrate",
        [(calibration, "chosen_measure", always_rate)],
    ),
    "untested trials as not lasting": (
        "lasting",
        "activation",
        [(Lasting, "by_cell", untested_as_zero), (Readouts, "need_storm_tests", False)],
    ),
    "a voltage that always holds": ("voltage", "robust", [(Voltage, "holds", as_a_rate)]),
    "a latency that always holds": ("latency", "robust", [(Latency, "holds", as_a_rate)]),
    "a label that hides the varied profile": (
        "rate",
        "sweep",
        [(keys.Locator, "under", lambda self, _: self)],
    ),
    "one sign that drops a profile's others": (
        "rate",
        "sweep",
        [(profile, "TABLES_WITHIN", ()), (keys, "_with_inner", lambda _, key, value: {key: value})],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_oracle_fails_when_a_fault_is_put_back(fault, tmp_path, monkeypatch):
    measure, analysis, patches = FAULTS[fault]
    for owner, name, value in patches:
        monkeypatch.setattr(owner, name, value)

    def check_many():
        for number in range(40):
            (folder := tmp_path / str(number)).mkdir()
            monkeypatch.chdir(folder)
            CHECKS[analysis](case_of(measure, analysis, number))

    with pytest.raises(AssertionError):
        check_many()
