import xml.etree.ElementTree as ET
from pathlib import Path

import networkx
import pytest

import drosim
from drosim.connectome import store
from support.networks import connectome, planted
from support.results import MATHS, SCRIPT

SEEN = {"from": "A", "to": "cell"}
CHANGES = {
    "plain": {},
    "silenced for a time": {"silence": {"neurons": "A", "start": "200ms", "stop": "450ms"}},
    "held": {"silence": {"neurons": "B", "start": "300ms", "method": "hold"}},
    "signs": {"wiring": {"transmitters": {"B": "acetylcholine"}, "min_synapses": 3}},
    "pathway and gain": {"pathway": {**SEEN, "factor": -0.7}, "gain": {"cell": 0.6}},
    "resampled": {"wiring": {"resample": 4}},
    "own time constant": {"cells": {"neurons": "cell", "tau_synapse": 2}},
    "depression": {"cells": {"neurons": "A", "depression": 0.2}},
    "graded": {"cells": {"neurons": "relay", "graded": 8}},
    "plasticity": {"plasticity": {**SEEN, "by": "B", "rate": 0.02}},
}


def quiet_cell(names=("A", "B", "relay")):
    edges = [(1, 5, 4), (2, 5, 2), (3, 5, 3), (1, 4, 150), (4, 5, 3)]
    types = [names[0], *names, "cell"]
    return connectome(range(1, 6), edges, [1, 1, -1, 1, 1], type=types)


@pytest.mark.parametrize("change", CHANGES)
def test_the_inputs_sum_to_the_mean_voltage_of_a_cell_that_does_not_fire(change):
    # The drive ends early, so that all of its effect is within the run.
    drive = {"neurons": "A,B", "rate": 80, "stop": "700ms"}
    keys = {"drive": drive, "trials": 2, "record": {"voltage": "cell"}, **CHANGES[change]}
    result = drosim.run(quiet_cell(), keys)
    assert result.rates("cell")["rate"].item() == 0
    found = drosim.explain(result, "cell")
    assert found.inputs["mv"].sum() == pytest.approx(result.voltage["v"].mean() + 52, rel=0.015)
    assert found.totals["mv"] == pytest.approx(found.inputs["mv"].sum())


def test_an_input_is_its_weight_times_its_spikes_in_the_stretch():
    result = drosim.run(quiet_cell(), drive={"A,B": 80}, trials=3)
    stretch = {"start": "100ms", "stop": "400ms"}
    inputs = drosim.explain(result, "cell", by="id", **stretch).inputs.set_index("id")
    per_ms = result.rates("all", **stretch)["rate"] / 1000
    expected = {i: 0.275 * value * per_ms[i] * 5 for i, value in {1: 4, 2: 2, 3: -3, 4: 3}.items()}
    assert dict(inputs["mv"]) == pytest.approx(expected)
    assert inputs["mv"].abs().is_monotonic_decreasing


def test_it_finds_the_planted_route_and_what_is_needed():
    result = drosim.run(planted(), drive={"in": 150}, duration="300ms", storm_threshold=1e3)
    found = drosim.explain(result, "out", test=True)
    signs = {(pre, post): mv > 0 for pre, post, mv in found.edges.values}
    assert signs == {
        ("in", "relay"): True,
        ("in", "brake"): True,
        ("relay", "out"): True,
        ("brake", "out"): False,
    }
    nodes = found.nodes.set_index("name").drop("out")
    assert dict(nodes["needed"]) == {"in": True, "relay": True, "brake": False}
    assert nodes["ratio"]["brake"] > 1
    assert networkx.has_path(found.to_networkx(), "in", "out")


def test_it_says_what_is_not_among_the_inputs():
    result = drosim.run(quiet_cell(), drive={"A": 80}, current={"cell": 2})
    with pytest.warns(drosim.DrosimWarning, match="a drive or a current too"):
        drosim.explain(result, "cell")
    assert drosim.explain(result, "B").inputs.empty


def test_the_command_prints_inputs_and_draws_names_as_text(cli, empty_home):
    store.save(fly := quiet_cell((SCRIPT, "B", MATHS)))
    drosim.run(fly, drive={"neurons": [1, 2, 3], "rate": 80}, storm_threshold=1e3, out="run")
    rows = cli("explain", "run", "cell", "--json").json["inputs"]
    assert {row["type"]: row["mv"] > 0 for row in rows} == {SCRIPT: True, MATHS: True, "B": False}
    for file in ("c.svg", "c.graphml", "c.pdf"):
        assert cli("explain", "run", "cell", "-o", file).status == 0
    drawn = ET.parse("c.svg").getroot()
    assert "nonsense" in "".join(drawn.itertext())
    assert not [element for element in drawn.iter() if element.tag.endswith("script")]
    assert set(networkx.read_graphml("c.graphml")) == {SCRIPT, MATHS, "B", "cell"}
    assert b"/FontFile2" in Path("c.pdf").read_bytes()  # TrueType, whose text can be edited
    store.remove(fly.name)
    assert "no connectome named test" in cli("explain", "run", "cell").err


def test_on_flywire_it_leads_from_the_giant_fibre_back_to_the_looming_cells(flywire):
    result = drosim.run(flywire, drive={"looming": 50}, duration="300ms")
    found = drosim.explain(result, "DNp01")
    assert set(found.inputs["type"][:2]) == {"LC4", "LPLC2"}
    stimulated = found.nodes.query("role == 'stimulated'")["name"]
    assert {"LC4", "LPLC2"} <= set(stimulated)
    assert set(drosim.paths(flywire, "looming", "DNp01", top=2)["path"]) == {
        "LC4 → DNp01",
        "LPLC2 → DNp01",
    }
