"""Every interval, p and verdict that drosim prints, under the null or a planted truth.

Each is tried at the smallest size at which it is printed. docs/reference/statistics.md lists them.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import drosim
from drosim.analysis import statistics
from drosim.analysis.analysis import analysis_data
from drosim.analysis.kinds.score import agreement
from drosim.analysis.kinds.score.matched import Matched
from drosim.analysis.view import view_of
from drosim.results.measures.registry import MEASURES
from support import labs
from support.networks import connectome, igniting, pair_among_idle
from support.smeller import DECODER, smeller

paired = Matched.of_values


def assert_rare(misses, rate=0.05):
    misses = list(misses)
    assert sum(misses) <= stats.binom.ppf(0.995, len(misses), rate), np.mean(misses)


def excludes(interval, truth):
    assert not np.isnan(interval).any()
    return not interval[0] <= truth <= interval[1]


def noise(random, conditions, cells, shared=0.0):
    """By value, with each one's condition. `shared` of the variance is the same in a condition."""
    condition = np.repeat(np.arange(conditions), cells)
    common = random.normal(size=conditions)[condition]
    return np.sqrt(shared) * common + np.sqrt(1 - shared) * random.normal(
        size=len(condition)
    ), condition


@pytest.mark.parametrize("truth", [0, 0.7])
@pytest.mark.parametrize(("cells", "shared"), [(1, 0), (6, 0), (6, 0.5), (6, 0.95)])
@pytest.mark.parametrize("conditions", [4, 5, 8, 12])
def test_the_interval_of_r_holds_the_truth(conditions, cells, shared, truth):
    random, misses = np.random.default_rng(conditions), []
    for _ in range(400):
        (x, condition), (y, _) = (noise(random, conditions, cells, shared) for _ in range(2))
        interval = agreement.correlation_interval(
            paired(truth * x + np.sqrt(1 - truth**2) * y, x), condition
        )
        misses.append(excludes(interval, truth))
    assert_rare(misses)
    assert cells > 1 or np.mean(misses) > 0.015  # nor is it needlessly wide


def test_three_conditions_give_r_no_interval():
    values, condition = noise(np.random.default_rng(0), 3, 5)
    assert np.isnan(agreement.correlation_interval(paired(values, values**3), condition)).all()


@pytest.mark.parametrize(("cells", "shared"), [(1, 0), (6, 0), (6, 0.8)])
@pytest.mark.parametrize("conditions", [3, 8])
def test_the_interval_of_the_error_holds_the_truth(conditions, cells, shared):
    random = np.random.default_rng(1)
    tables = (noise(random, conditions, cells, shared) for _ in range(400))
    assert_rare(
        excludes(agreement.error_interval(paired(y, 0 * y), condition), 1)
        for y, condition in tables
    )


@pytest.mark.parametrize("shift", [0, 1.5])
@pytest.mark.parametrize("each", [2, 4, 15])
def test_the_interval_of_the_roc_area_holds_the_truth(each, shift):
    random, is_yes = np.random.default_rng(2), np.arange(2 * each) < each
    tables = (random.normal(size=2 * each) + shift * is_yes for _ in range(300))
    truth = stats.norm.cdf(shift / np.sqrt(2))
    assert_rare(
        excludes(agreement.area_interval(is_yes, x, np.arange(2 * each)), truth) for x in tables
    )


@pytest.mark.parametrize(("cells", "shared"), [(1, 0), (6, 0.8)])
@pytest.mark.parametrize("conditions", [2, 3, 10])
def test_a_model_that_is_only_as_good_is_seldom_called_better_than_the_mean(
    conditions, cells, shared
):
    random = np.random.default_rng(3)
    pairs = ([noise(random, conditions, cells, shared) for _ in range(2)] for _ in range(400))
    assert_rare(
        agreement.is_clearly_smaller(paired(a, 0 * a), paired(b, 0 * b), condition)
        for (a, condition), (b, _) in pairs
    )


@pytest.mark.parametrize(
    ("measure", "trials", "draw", "truth"),
    [
        *(
            ("rate", n, lambda r, n, m=m: r.poisson(m, n), m)
            for n in (2, 3, 10)
            for m in (0.2, 3, 50)
        ),
        *(
            ("yes_no", n, lambda r, n, p=p: r.random(n) < p, p)
            for n in (2, 3, 10)
            for p in (0.1, 0.5)
        ),
        *(("latency", n, lambda r, n: r.exponential(1, n), np.log(2)) for n in (6, 10)),
    ],
)
def test_a_sweeps_interval_holds_the_truth(measure, trials, draw, truth):
    random, kind = np.random.default_rng(4), MEASURES[measure]()
    samples = (draw(random, trials).astype(float) for _ in range(400))
    # A t-interval of few, skewed counts is a little narrow, as the warning on few trials says.
    assert_rare((excludes(statistics.interval_of_trials(x, kind, 1), truth) for x in samples), 0.07)


@pytest.mark.parametrize("trials", [(2, 2), (3, 10)])
@pytest.mark.parametrize("mean", [0.3, 30])
def test_welchs_test_between_connectomes_is_calibrated(trials, mean):
    before, after = (
        np.random.default_rng(n).poisson(mean, (2000, count)).astype(float)
        for n, count in enumerate(trials)
    )
    assert_rare(statistics.unpaired_test(before, after, np.ones((2, 2000))).p < 0.05, 0.06)


def test_an_interaction_of_effects_that_add_up_is_seldom_found():
    """Each of a, b and c drives its own cell of the read-out."""
    fly = connectome(range(6), [(n, n + 3, 200) for n in range(3)], type=[*"abc", *["out"] * 3])
    keys = {"activate_each": list("abc"), "rate": 30, "readout": "out", "pairs": True, "trials": 3}
    table = drosim.screen(fly, vary={"seed": range(10)}, duration="100ms", **keys).table
    assert_rare(table["interaction_p"].dropna() < 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("trials", [2, 3])
@pytest.mark.parametrize(
    "measure", [name for name in MEASURES if name not in ("release", "lasting")]
)
def test_two_seeds_of_sparse_spikes_seldom_differ_in_any_measure(measure, trials):
    keys = {
        "body": {"decoder": DECODER, "smoothing": "10ms", "eye": False},
        "arena": {"target": {"x": 0, "y": 30}},
        "drive": {"relay and side:R": 5, "DNp09": 4},
        "record": {"voltage": "DNa02"},
    }
    fly, asked = (
        smeller(),
        {"readout": measure}
        if measure.startswith("body.")
        else {"readout": "DNa02", "measure": measure},
    )
    runs = [drosim.run(fly, keys, duration="200ms", trials=trials, seed=n) for n in range(200)]
    p = np.array(
        [drosim.compare(*runs[n : n + 2], **asked).table["p"].item() for n in range(0, 200, 2)],
        float,
    )
    assert_rare(p < 0.05)
    assert not (p < 1e-4).any()


def dose(values, **columns):
    rows = [(hz, "B", fly, value) for hz, own in values.items() for fly, value in enumerate(own)]
    return pd.DataFrame(rows, columns=["drive.A.rate", "neurons", "repeat", "value"]).assign(
        **columns
    )


def test_a_perfect_model_scores_its_ceiling():
    fly, random, keys = (
        pair_among_idle(),
        np.random.default_rng(5),
        {"duration": "200ms", "control": False},
    )
    truth = drosim.score(fly, recordings=dose({hz: [0] for hz in range(5, 305, 3)}), **keys).table
    noisy = {
        hz: value + random.normal(0, 100, 4)
        for hz, value in zip(truth["drive.A.rate"], truth["predicted"], strict=True)
    }
    row = drosim.score(fly, recordings=dose(noisy), **keys).scores.iloc[0]
    assert 0.5 < row["r"] < 0.9
    assert row["ceiling_r"] == pytest.approx(row["r"], abs=0.08)
    assert row["ceiling_rmse"] == pytest.approx(row["rmse"], rel=0.15)


@pytest.mark.parametrize("levels", [(10, 40, 90), (0, 0, 0)])
def test_a_factor_for_each_group_finds_no_r_in_recordings_that_ignore_the_stimulus(levels):
    fly, random, rows = labs.small_fly(), np.random.default_rng(6), []
    for number in range(60):
        for condition in labs.CONDITIONS:
            rows += (
                {**condition, "set": number, "neurons": name, "value": level + random.normal()}
                for name, level in zip("XYZ", levels, strict=True)
            )
    scores = drosim.score(
        fly, labs.EXPERIMENT, recordings=pd.DataFrame(rows), scale="each", control=False
    ).scores
    assert abs(scores["r"].mean()) < 0.08
    assert_rare((scores["r_low"] > 0) | (scores["r_high"] < 0))
    assert_rare(scores["beats_mean"])


def fit(table, **options):
    free = {"ax.factor": (0.3, 3), "gain.Y.factor": (0.3, 3)}
    return drosim.fit(
        labs.small_fly(),
        labs.EXPERIMENT,
        recordings=table,
        free=free,
        control=False,
        **{"rounds": 3, **options},
    )


@pytest.mark.slow
@pytest.mark.parametrize("flies", [2, 6])
def test_a_fits_intervals_hold_the_truth_when_flies_differ_in_their_synapses(flies):
    fly, random, misses = labs.small_fly(), np.random.default_rng(flies), []
    for number in range(20):
        factors = np.exp(random.normal(0, 0.15, (flies, 2)))
        tables = [
            labs.recorded(
                fly, labs.with_factors(ax=ax, y=y), flies=1, seed=100 * number + 10 * n
            ).assign(repeat=n)
            for n, (ax, y) in enumerate(factors)
        ]
        found = fit(pd.concat(tables), seed=number)
        assert found.record["flies"] == flies
        misses += [excludes(row, 1) for row in found.parameters[["low", "high"]].to_numpy(float)]
    assert_rare(misses)


def test_a_fit_says_when_the_flies_variation_is_unknown():
    with pytest.warns(drosim.DrosimWarning, match="how much flies differ is unknown"):
        fit(labs.recorded(labs.small_fly(), labs.EXPERIMENT, flies=1), rounds=0)


@pytest.mark.parametrize("seed", range(2, 8))
def test_a_fit_to_shuffled_recordings_determines_nothing(seed):
    table = labs.recorded(labs.small_fly(), labs.EXPERIMENT)
    found = fit(table.assign(value=np.random.default_rng(seed).permutation(table["value"])))
    assert not found.parameters["determined"].any()
    assert "no value is determined" in " ".join(found.record["warnings"])
    assert found.plot.parameters()


def test_a_condition_is_one_thing_however_a_table_writes_it():
    table = labs.recorded(labs.small_fly(), labs.EXPERIMENT, flies=1)
    other = (
        table[table.columns[::-1]].fillna(0).rename(columns={"drive.A.rate": "drive.type:A.rate"})
    )
    found = fit([table, other.iloc[::-1]], rounds=0)
    rows = found.table.assign(
        a=found.table[["drive.A.rate", "drive.type:A.rate"]].sum(axis=1),
        b=found.table["drive.B.rate"].astype(float).fillna(0),
    )
    assert rows.groupby(["a", "b"])["split"].nunique().tolist() == [1] * len(labs.CONDITIONS)
    assert "(before the fit, " in view_of(analysis_data(found)).answer()
    assert found.scores["unfitted_r"].notna().all()


def test_both_halves_of_a_matrix_are_held_out_together():
    pairs = [(a, b) for a in (30, 60, 90, 120) for b in (30, 60, 90, 120) if a != b]
    table = pd.DataFrame(pairs, columns=["drive.A.rate", "versus.drive.A.rate"]).assign(
        neurons="X,Y", value=np.arange(12) / 12
    )
    rows = fit(table, rounds=0).table
    assert rows.groupby([frozenset(pair) for pair in pairs])["split"].nunique().max() == 1
    with pytest.warns(drosim.DrosimWarning, match="is fitted too"):
        fit(table.assign(held_out=[a < b for a, b in pairs]), rounds=0)


@pytest.mark.slow
def test_a_calibrations_interval_holds_the_truth():
    fly, keys = labs.small_fly(), {"drive": {"A": 80}, "duration": "200ms", "readout": "X"}
    target = drosim.sweep(fly, vary={"seed": [999]}, trials=400, **keys).table["rate"].item()
    found = (
        drosim.calibrate(fly, target=target, trials=2, seed=n, tolerance=0.05, **keys)
        for n in range(25)
    )
    ends = (each.record["calibration"] for each in found)
    assert_rare(not (end["low"] or 0) <= 0.275 <= (end["high"] or np.inf) for end in ends)


def test_the_bound_on_lasting_activity_is_the_chance_that_hides_once_in_twenty():
    found = drosim.calibrate(
        igniting(), drive={"in": 100}, duration="50ms", trials=3, tolerance=0.5
    )
    bound = found.record["calibration"]["persistence_chance_below"]
    assert stats.binom.pmf(0, 3, bound) == pytest.approx(0.05)
