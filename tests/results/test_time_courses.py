import json
import re
import urllib.parse

import numpy as np
import pandas as pd
import pytest
import xarray

import drosim
from drosim.plots.figures import new_axes
from drosim.results.indicators import INDICATORS
from support.networks import chain, connectome, planted
from support.results import SCRIPT, hostile

KEYS = {
    "drive": {"neurons": "in", "rate": 150, "start": "50ms"},
    "duration": "205ms",
    "trials": 3,
    "storm_threshold": 1e3,
}


@pytest.fixture(scope="module")
def result():
    return drosim.run(planted(), KEYS)


def spikes_of(result, name):
    spikes = result.spikes[result.spikes["id"].isin(result.rates(name).index)]
    return spikes.assign(step=(spikes["time"] * 10_000).round().astype(int))


def test_the_array_and_the_psth_count_the_spikes(result):
    spikes, array = spikes_of(result, "relay"), result.to_xarray("relay", bin="20ms")
    expected = np.zeros((3, 4, 11))
    np.add.at(expected, (spikes["trial"], spikes["id"] - 10, spikes["step"] // 200), 1)
    assert array.dims == ("trial", "neuron", "time")
    assert np.array_equal(array, expected)
    assert set(array["type"].values) == {"relay"}
    hz = expected.mean(axis=1) / np.array([0.02] * 10 + [0.005])  # the last bin is short
    psth = result.psth("relay", bin="20ms")
    assert psth["rate"].tolist() == pytest.approx(hz.mean(axis=0))
    assert psth["rate_sem"].tolist() == pytest.approx(hz.std(axis=0, ddof=1) / 3**0.5)


def test_a_latency_counts_from_the_stimulus(result):
    table = result.latencies("in,relay,out,mute").set_index("type")
    assert list(table.index) == ["in", "relay", "out", "mute"]
    first = spikes_of(result, "out").groupby("trial")["step"].min() / 10 - 50
    assert table["latency"]["out"] == pytest.approx(first.median())
    assert (table["share"]["mute"], np.isnan(table["latency"]["mute"])) == (0, True)


@pytest.mark.parametrize("name", INDICATORS)
def test_one_spike_gives_the_indicators_own_figures(name):
    run = drosim.run(chain(), drive={"neurons": "C", "times": ["0ms"]})
    dff, known = run.dff("C", indicator=name, bin="1ms")["dff"].to_numpy(), INDICATORS[name]
    assert dff.max() == pytest.approx(known.peak, rel=1e-3)
    assert dff.argmax() + 1 == pytest.approx(known.time_to_peak, abs=1)
    last = np.flatnonzero(dff >= known.peak / 2)[-1] + 1
    assert last == pytest.approx(known.time_to_peak + known.half_decay, abs=1.2)


def test_an_indicator_saturates_and_remembers_earlier_spikes(result):
    with pytest.warns(drosim.DrosimWarning, match="saturates"):
        result.dff("in", indicator="jGCaMP8s")
    asked = {"indicator": "jGCaMP8s", "saturation": 2}
    whole, late = (result.dff("in", start=t, **asked)["dff"] for t in ("0ms", "100ms"))
    assert 1.5 < whole.max() < 2
    assert late.tolist() == pytest.approx(whole[10:].tolist())


def test_the_commands_write_what_python_gives(cli):
    result = drosim.run(hostile(), KEYS, out="run")
    for command in ("psth run -o p.parquet", "latencies run -o l.parquet", "export run -o a.nc"):
        assert cli(*command.split()).status == 0
    assert pd.read_parquet("p.parquet")["rate"].tolist() == result.psth()["rate"].tolist()
    assert (
        pd.read_parquet("l.parquet")["latency"].tolist() == result.latencies()["latency"].tolist()
    )
    stored = xarray.load_dataarray("a.nc")
    assert stored.sum() == len(result.spikes)
    assert stored["neuron"].values.tolist() == result.to_xarray()["neuron"].values.tolist()
    assert "GCaMP6s" in cli("dff", "run", "--indicator", "GCaMP9").err


def test_a_link_colours_cells_by_rate_and_keeps_names_as_text():
    result = drosim.run(hostile(), KEYS)
    with pytest.raises(drosim.InputError, match="Give their source"):
        result.neuroglancer()
    link = result.neuroglancer("in,mute", source="precomputed://x/a b#<")
    state = link.partition("#!")[2]
    assert re.fullmatch(r"[\w%:,/.~-]+", state)
    (layer,) = json.loads(urllib.parse.unquote(state))["layers"]
    assert layer["source"] == "precomputed://x/a b#<"
    rates = result.rates("in,mute")["rate"]
    colours = [layer["segmentColors"][str(i)] for i in (rates.idxmax(), rates.idxmin())]
    assert colours == ["#f0f921", "#41049d"]


def test_a_heat_map_has_each_runs_rates(result):
    weaker = drosim.run(planted(), KEYS, silence="relay")
    axes = drosim.heatmap({"plain": result, "cut": weaker}, "relay,out", ax=new_axes(4, 3))
    rows = [label.get_text() for label in axes.get_yticklabels()]
    expected = [[run.rates(name)["rate"].mean() for run in (result, weaker)] for name in rows]
    assert axes.collections[0].get_array().reshape(2, 2).data == pytest.approx(np.array(expected))


def test_a_one_sided_response_is_split_by_side():
    edges = [(0, 1, 400), (0, 3, 400), (0, 4, 400)]
    types = ["in", "one", "one", "both", "both"]
    fly = connectome(range(5), edges, type=types, side=["L", "L", "R", "L", "R"])
    result = drosim.run(fly, KEYS)
    axes = result.plot.types(ax=new_axes(5, 3))
    assert sorted(label.get_text() for label in axes.get_yticklabels()) == ["both", "one (L)"]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(
        [result.rates([1])["rate"].item()] * 2
    )


def test_notebooks_get_html_in_which_names_are_text():
    fly = hostile()
    result = drosim.run(fly, KEYS)
    screen = drosim.screen(fly, KEYS, silence_each="type", among="relay", readout={SCRIPT: "out"})
    for shown in (fly, result, screen, drosim.explain(result, "out")):
        html = shown._repr_html_()
        assert "<script>" not in html
        assert "<i>" not in html
    assert "&lt;script&gt;" in screen._repr_html_()
