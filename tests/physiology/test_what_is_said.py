"""Latencies, storms, explanations and graded cells, where a plain reading would mislead."""

import numpy as np
import pytest

import drosim
from support.networks import SIX, connectome, six

LATE = {"neurons": "S", "rate": 100, "start": "300ms"}
GRADED = {**SIX, "cells": {"neurons": "A", "graded": 4}}


@pytest.mark.parametrize(
    "keys",
    [
        {"drive": LATE},
        {"drive": LATE, "current": {"D": 2}},
        {"drive": {"neurons": "S", "table": np.array([[0.0], [100.0]]), "every": "300ms"}},
        {"drive": [], "current": {"neurons": "S", "mv": 30, "start": "300ms"}},
    ],
)
def test_latency_counts_from_when_the_input_first_acts(keys):
    found = drosim.run(six(), SIX, duration="600ms", **keys).latencies("A")
    assert found["latency"].item() < 40
    assert found.attrs["zero"].startswith("300 ms")


def test_a_cell_that_fires_by_itself_has_no_latency():
    fly = connectome(range(52), [(0, 1, 200)], type=["S", "A", *["lone"] * 50])
    kick = {"neurons": "S", "times": ["200ms"]}
    result = drosim.run(
        fly, drive=kick, cells={"neurons": "lone", "noise": 4}, duration="400ms", trials=3
    )
    found = result.latencies("A or lone").set_index("type")["latency"]
    assert result.rates("lone")["rate"].mean() > 1
    assert (found["A"] < 10, np.isnan(found["lone"])) == (True, True)


def test_an_explanation_says_that_a_cell_was_held():
    result = drosim.run(six(), SIX, silence={"neurons": "A", "method": "hold"})
    assert "held at rest" in drosim.explain(result, "A")._repr_html_()


def test_activity_that_is_there_without_input_is_no_storm():
    keys = {**SIX, "cells": {"neurons": "D", "v_threshold": -53}, "trials": 3}
    assert drosim.run(six(), keys, drive={"S": 0}).rates("D")["rate"].item() > 100
    assert not drosim.run(six(), keys).stormed
    assert not drosim.screen(six(), keys, silence_each="type", readout="OUT").stormed


def test_a_gap_that_is_made_twice_is_warned_of():
    gaps = [{"from": a, "to": b, "coupling": 0.1} for a, b in ("AB", "BA")]
    with pytest.warns(drosim.DrosimWarning, match="both_ways"):
        drosim.run(six(), SIX, gap=gaps)


def test_a_change_of_delay_with_noise_is_warned_of():
    keys = {**SIX, "cells": {"neurons": "D", "noise": 3}}
    with pytest.warns(drosim.DrosimWarning, match="Noise is drawn anew"):
        drosim.sweep(six(), keys, vary={"delay": [1, 2]})
    with pytest.warns(drosim.DrosimWarning, match="Noise is drawn anew"):
        drosim.compare(*(drosim.run(six(), keys, model={"delay": ms}) for ms in (1, 2)))


def test_a_graded_cells_release_is_the_same_wherever_a_rate_is_read(backend, tmp_path):
    result = drosim.run(six(), GRADED, backend=backend, out=tmp_path / "r")
    row = drosim.read_result(tmp_path / "r").rates("A").iloc[0]
    assert (row["rate"] > 20, row["graded"], 2 in result.spikes["id"].tolist()) == (
        True,
        True,
        False,
    )
    sweep = drosim.sweep(six(), GRADED, vary={"seed": [0]}, readout="A", backend=backend)
    screen = drosim.screen(six(), GRADED, silence_each=["S"], readout="A", backend=backend)
    compared = drosim.compare(result, drosim.run(six(), GRADED, silence="S"), readout="A")
    same = [
        result.psth("A", bin="30ms")["rate"].mean(),
        sweep.table["rate"].item(),
        -screen.table["effect"].item(),
        -compared.table["effect"].item(),
        drosim.Simulation(six(), GRADED, backend=backend).advance("300ms").rate("A"),
    ]
    assert same == pytest.approx([row["rate"]] * len(same))
    assert result.dff("A", indicator="GCaMP6f")["dff"].max() > 0
    assert result.plot.rates("A").lines[0].get_ydata().max() > 20
    assert "graded: its release" in drosim.report(screen, tmp_path / "s.html").read_text("utf-8")
    assert drosim.verify(tmp_path / "r", connectome=six())


def test_a_test_of_an_explanation_measures_a_graded_cells_release():
    nodes = drosim.explain(
        drosim.run(six(), GRADED, drive={"S": 100}, cells={"neurons": "OUT", "graded": 4}),
        "OUT",
        test=True,
    ).nodes
    assert nodes.set_index("name").loc["A", "effect"] < -20


def test_a_result_has_a_usual_plot_and_a_rate_for_each_trial():
    result = drosim.run(six(), SIX, trials=3)
    assert result.plot().get_ylabel() == result.plot.rates().get_ylabel()
    each = result.rates("A", each_trial=True)["rate"]
    assert (len(each), each.mean()) == (3, pytest.approx(result.rates("A")["rate"].item()))


def test_a_path_never_leads_from_a_type_to_itself_in_one_step():
    fly = connectome([1, 2, 3], [(1, 2, 9), (2, 3, 9)], type=["T", "T", "U"])
    assert drosim.paths(fly, "T", "T").empty
    assert len(drosim.paths(fly, "1", "3", by="id")) == 1


def test_an_activation_at_one_rate_has_no_dose_and_its_rate_is_in_the_title(tmp_path):
    screen = drosim.screen(
        six(), model={"w_syn": 1}, activate_each="type", rate=100, readout="OUT", duration="99ms"
    )
    page = drosim.report(screen, tmp_path / "s.html").read_text("utf-8")
    assert ("Dose and response" in page, "Drove nothing" in page) == (False, False)
    axes = screen.plot.effects()
    assert axes.figure.get_suptitle() == "activation_rate 100"
    assert {label.get_text() for label in axes.get_yticklabels()} == {
        "S",
        "A",
        "B",
        "OUT",
    }
