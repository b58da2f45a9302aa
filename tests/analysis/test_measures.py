import numpy as np
import pytest

import drosim
from support.networks import planted

KEYS = {"drive": {"in": 100}, "duration": "200ms", "trials": 3}
STRETCH = {"start": "50ms", "stop": "150ms"}


@pytest.fixture(scope="module")
def result():
    return drosim.run(planted(), KEYS, record={"voltage": "out"})


def swept(measure, readout="out", **options):
    found = drosim.sweep(
        planted(), KEYS, vary={"seed": [0]}, readout=readout, measure=measure, **STRETCH, **options
    )
    return found.table["rate"].item()


def within(frame):
    return frame[(frame["time"] > 0.04999) & (frame["time"] < 0.14999)]


def test_voltage_is_the_mean_of_the_trace(result):
    traces = np.array([trial.voltage for trial in result.trials])
    assert swept("voltage") == pytest.approx(traces[:, 500:1500].mean(), abs=1e-4)


def test_dff_is_the_mean_of_what_the_indicator_shows(result):
    shown = result.dff("out", indicator="jGCaMP8m", bin="0.1ms", **STRETCH)["dff"].mean()
    assert swept("dff", indicator="jGCaMP8m") == pytest.approx(shown, rel=0.01)


def test_latency_and_share_follow_from_the_spikes(result):
    spikes, out = result.spikes, planted().select("out")
    first = spikes[spikes["id"].isin(out)].groupby("trial")["time"].min()
    keys = {"vary": {"seed": [0]}, "readout": ["out", "mute"], "measure": "latency"}
    table = drosim.sweep(planted(), KEYS, **keys).table
    assert table["rate"].tolist() == pytest.approx([1000 * first.median(), np.nan], nan_ok=True)
    assert table["share"].tolist() == [1, 0]
    spikes = within(spikes)
    assert swept("share", "all") == pytest.approx(
        spikes.groupby("trial")["id"].nunique().mean() / 62
    )


@pytest.mark.parametrize(
    ("measure", "message"), [("release", "some of these spike"), ("voltag", "Did you mean voltage")]
)
def test_a_measure_that_cannot_be_taken_is_refused(measure, message):
    with pytest.raises(drosim.InputError, match=message):
        swept(measure)


def test_another_measure_names_its_unit_everywhere(tmp_path):
    screen = drosim.screen(
        planted(), KEYS, silence_each=["relay"], readout="out", measure="voltage"
    )
    assert screen.table["unit"].item() == "mV"
    assert screen.plot().get_xlabel() == "Change in voltage of out, mV"
    assert "Effect, mV" in drosim.report(screen, tmp_path / "s.html").read_text("utf-8")
