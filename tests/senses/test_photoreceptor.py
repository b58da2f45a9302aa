import ctypes

import numpy as np
import pytest
from scipy import stats

import drosim
from drosim import _core
from measuring import compiled
from support.data import ROOT

# Photons/s: the mean and SD of peak V, of V in the last 200 ms, and of ns at the end.
CHECK_VALUES = {
    1_000: [(-55.3, 0.6), (-61.4, 0.6), (2.38, 0.04)],
    10_000: [(-35.4, 0.6), (-46.36, 0.25), (45.6, 0.5)],
    100_000: [(-11.86, 0.19), (-32.80, 0.11), (120.0, 0.2)],
    300_000: [(-5.73, 0.08), (-29.73, 0.07), (134.9, 0.1)],
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return compiled(
        ROOT / "tests/support/plain_photoreceptor.cpp", tmp_path_factory.mktemp("plain")
    )


def clamped(runs, steps, v, ns, photons=0):
    traces = np.empty((runs, steps, 4), np.int16)
    _core.run_clamped(1, v, ns, 1, photons, traces)
    return traces[..., 0]


def bump_figures(channels):
    opened = channels[channels.any(axis=1)]
    return (opened > 0).argmax(axis=1) * 0.1 + 0.05, opened.max(axis=1), channels.sum(axis=1) * 0.1


def test_one_photon_gives_the_stated_bump():
    channels = clamped(6000, 3000, -70, 1)
    observed = (channels.any(axis=1), *bump_figures(channels))
    for values, expected, rounding in zip(
        observed, (0.981, 19.5, 14.22, 213.4), (0.0005, 0.1, 0.005, 0.05), strict=True
    ):
        assert abs(values.mean() - expected) < 3.5 * stats.sem(values) + rounding


@pytest.mark.parametrize(("v", "ns", "photons"), [(-70, 1, 0), (-45, 60, 8), (-4, 200, 20)])
def test_a_microvillus_agrees_in_distribution_with_the_plain_loop(plain, v, ns, photons):
    theirs = np.empty((2500, 1500), np.int32)
    for seed, row in enumerate(theirs, 1):
        plain.clamped(
            ctypes.c_uint64(seed), *map(ctypes.c_double, (v, ns, photons)), 1500, row.ctypes
        )
    ours = clamped(*theirs.shape, v, ns, photons)
    for one, other in zip(bump_figures(ours), bump_figures(theirs), strict=True):
        assert stats.ks_2samp(one, other, method="asymp").pvalue > 0.001
    wrong = bump_figures(clamped(*theirs.shape, v, 1.5 * ns, photons))[2]
    assert stats.ks_2samp(wrong, bump_figures(theirs)[2], method="asymp").pvalue < 0.001


@pytest.mark.slow
def test_a_whole_cell_agrees_in_distribution_with_the_plain_loop(plain):
    light = np.repeat([60_000.0, 0, 200_000], 300)
    theirs = np.empty((12, len(light)))
    for seed, row in enumerate(theirs, 1):
        plain.cell(ctypes.c_uint64(seed), light.ctypes, len(light), row.ctypes)
    ours = drosim.Photoreceptors(40, level="exact").advance(light, "0.1ms").voltage.T
    for step in range(149, len(light), 150):
        assert stats.ttest_ind(ours[:, step], theirs[:, step]).pvalue > 0.001
        assert stats.levene(ours[:, step], theirs[:, step]).pvalue > 0.001


@pytest.mark.parametrize(
    "photons",
    [1_000, 10_000, *(pytest.param(rate, marks=pytest.mark.slow) for rate in (100_000, 300_000))],
)
def test_exact_meets_the_check_values(photons):
    cells = drosim.Photoreceptors(6, level="exact")
    voltage = cells.advance([photons] * 10_000, "0.1ms").voltage
    observed = voltage.max(axis=0), voltage[8000:].mean(axis=0), [cell.ns for cell in cells._exact]
    for values, (mean, spread) in zip(observed, CHECK_VALUES[photons], strict=True):
        pooled = np.sqrt((9 * spread**2 + 5 * np.var(values, ddof=1)) / 14)
        assert abs(np.mean(values) - mean) < 4 * pooled * np.sqrt(1 / 6 + 1 / 10)


@pytest.mark.parametrize("level", ["fast", "exact"])
def test_in_the_dark_it_stays_at_rest(level):
    response = drosim.Photoreceptors(level=level).advance([0] * 100, "10ms")
    assert response.voltage == pytest.approx(-82, abs=0.02)
    assert not response.current.any()


def unseen_light(kind):
    """No constant of the fast level was chosen on any of these."""
    ms = np.arange(700)
    return {
        "step up and down": np.where((ms > 40) & (ms < 450), 1, 0.2),
        "chirp": 0.5 - 0.5 * np.cos(2 * np.pi * (ms / 260) ** 2),
        "on and off": (ms % 140 >= 70) * 1.0,
        "noise": np.repeat(np.random.default_rng(5).uniform(0, 1, 70), 10),
    }[kind]


@pytest.mark.parametrize("kind", ["step up and down", "chirp", "on and off", "noise"])
@pytest.mark.parametrize(
    "photons",
    [1_000, *(pytest.param(rate, marks=pytest.mark.slow) for rate in (20_000, 300_000))],
)
def test_fast_follows_exact_in_mean_and_noise(kind, photons):
    light = photons * unseen_light(kind)
    exact = drosim.Photoreceptors(6, level="exact").advance(light)
    fast = drosim.Photoreceptors(100).advance(light)
    error = np.sqrt(np.mean((fast.voltage.mean(axis=1) - exact.voltage.mean(axis=1)) ** 2))
    noise = np.sqrt(
        fast.voltage.var(axis=1, ddof=1).mean() / exact.voltage.var(axis=1, ddof=1).mean()
    )
    assert error < 2
    assert 0.7 < noise < 1.3
    assert fast.current.mean() == pytest.approx(exact.current.mean(), rel=0.15)


@pytest.mark.parametrize("level", ["fast", "exact"])
def test_a_cell_depends_on_nothing_else(level):
    ids = [7, 2**16 + 7, 2**32 + 7]
    light = np.random.default_rng(0).uniform(0, 30_000, (80, 3))
    together = drosim.Photoreceptors(ids, level=level, seed=3, threads=2).advance(light, "0.5ms")
    alone = drosim.Photoreceptors(ids[1:2], level=level, seed=3, threads=1)
    parts = [alone.advance(part, "0.5ms") for part in np.split(light[:, 1], [2, 34])]
    for name in ("voltage", "open_channels"):
        joined = np.concatenate([getattr(part, name) for part in parts])
        assert joined.tobytes() == getattr(together, name)[:, 1].tobytes()
    traces = [
        drosim.Photoreceptors(ids, level=level, seed=seed).advance([9000] * 30).voltage
        for seed in (0, 2**32)
    ]
    assert len({column.tobytes() for column in np.hstack(traces).T}) == 6


def test_more_than_65536_cells():
    voltage = drosim.Photoreceptors(66_000).advance([30_000] * 4, "5ms").voltage
    last = drosim.Photoreceptors([65_999]).advance([30_000] * 4, "5ms").voltage
    assert voltage[:, -1:].tobytes() == last.tobytes()
    assert (voltage[-1, 65_536:] != voltage[-1, :464]).mean() > 0.99


@pytest.mark.parametrize(
    ("act", "said"),
    [
        (lambda: drosim.Photoreceptors(0), "one at least"),
        (lambda: drosim.Photoreceptors(10**7, level="exact"), "Take fewer"),
        (lambda: drosim.Photoreceptors(level="quick"), "not one of fast, exact"),
        (lambda: drosim.Photoreceptors().advance([np.nan]), "not NaN"),
        (lambda: drosim.Photoreceptors().advance([-1]), "from 0 to"),
        (lambda: drosim.Photoreceptors().advance([]), "list of numbers"),
        (lambda: drosim.Photoreceptors(3).advance([[1, 2]]), "each of the 3 cells"),
        (lambda: drosim.Photoreceptors().advance([1], "0.15ms"), "multiple of 0.1 ms"),
        (lambda: drosim.Photoreceptors().advance([1], "0.5ms"), "whole milliseconds"),
    ],
)
def test_wrong_input(act, said):
    with pytest.raises(drosim.InputError, match=said):
        act()
