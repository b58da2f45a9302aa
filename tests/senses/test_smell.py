import collections
import csv

import numpy as np
import pytest

import drosim
from drosim.base.errors import text_of
from drosim.engine.runs import prepare
from drosim.experiment.sources import Request
from drosim.inputs.drive import Drive
from support.data import public_file
from support.networks import connectome
from support.random_cases import plan_of
from support.server import serving

GLOMERULI = ["DM1", "DM2", "DM4", "VA7m"]


def smeller():
    types = [f"ORN_{name}" for name in GLOMERULI for _ in "LR"] + ["PN"]
    return connectome(
        range(9), [(pre, 8, 60) for pre in range(4)], type=types, side=[*"LR" * 4, "L"]
    )


def hz(odour):
    """For each neuron, and the remarks."""
    (drive,) = plan_of(smeller(), odour=odour).experiment.each(Drive)
    rates = np.zeros(8)
    rates[drive.cells.indices] = drive.level.values[0, drive.level.column]
    return rates, " ".join(map(text_of, drive.remarks))


def above_rest(key, receptor):
    with public_file("data/door/door_response_matrix.csv").open() as file:
        header, *rows = csv.reader(file, delimiter=";")
    value = {row[0]: row[header.index(receptor) + 1] for row in rows}
    return float(value[key]) - float(value["SFR"])


def test_a_rate_is_the_response_above_rest_by_name_cas_or_key(door):
    key = "XEKOWRVHYACXOJ-UHFFFAOYSA-N"
    rates, said = hz("ethyl acetate")
    assert rates[[0, 1, 4]] == pytest.approx(
        [200 * above_rest(key, r) for r in ("Or42b", "Or42b", "Or59b")]
    )
    assert "never measured for 1 of the 4 glomeruli, which stay silent: VA7m" in said
    for name in (" Ethyl  Acetate", "141-78-6", key):
        assert hz(name)[0].tolist() == rates.tolist()
    assert hz("OCT")[0].tolist() == hz("3\u2013octanol")[0].tolist()


def test_strength_side_and_mixtures(door):
    one, other = hz("ethyl acetate")[0], hz("1-hexanol")[0]
    assert hz({"name": "ethyl acetate", "strength": 0.5, "side": "left"})[0] == pytest.approx(
        one * ([0.5, 0] * 4)
    )
    assert hz({"name": ["ethyl acetate", "1-hexanol"]})[0] == pytest.approx(
        np.minimum(one + other, 200)
    )
    assert hz({"name": {"ethyl acetate": 0.1, "1-hexanol": 0.2}})[0] == pytest.approx(
        0.1 * one + 0.2 * other
    )


def test_a_users_table_needs_no_download(tmp_path, empty_home):
    (path := tmp_path / "mine.csv").write_text(
        "Glomerulus;Banana;wine;notes\ndm1;0,5;;checked\nORN_DM2;NA;1;\nDM9;1;1;\n"
    )
    rates, said = hz({"table": path, "name": "banana"})
    assert rates.tolist() == [100, 100, 0, 0, 0, 0, 0, 0]
    assert "no receptor neuron is of the glomerulus 'DM9'" in said
    assert hz({"table": {"DM4": 0.25}, "top_rate": 100})[0][4] == 25
    path.write_text("glomerulus,rate\nDM1,80\n")
    with pytest.raises(drosim.InputError, match="row 2, column rate: .* from -1 to 1"):
        hz({"table": path})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "ethyl acetat"}, "spelt alike.*ethyl acetate"),
        ({"name": "ethanol", "side": "up"}, "not L, R or both"),
        ({"name": "ethanol", "strength": -1}, "is negative"),
        ({"name": 7}, "is not an odour"),
        ({"table": {"nowhere": 1}}, "no receptor neuron is of"),
    ],
)
def test_wrong_keys(door, keys, message):
    with pytest.raises(drosim.InputError, match=message):
        hz(keys)


def test_in_runs_sweeps_screens_and_simulations_and_again_without_door(door, tmp_path, monkeypatch):
    fly, puff = smeller(), {"name": "ethyl acetate", "start": "50ms", "stop": "150ms"}
    result = drosim.run(fly, odour=puff, duration="200ms", out=tmp_path / "r")
    assert 0.05 <= result.spikes["time"].min() < result.spikes["time"].max() < 0.17
    assert "DoOR" in drosim.report(result, tmp_path / "r.html").read_text("utf-8")
    assert drosim.sweep(fly, odour=puff, vary={"odour.strength": [0, 1]}, readout="PN").table[
        "rate"
    ].gt(0).tolist() == [False, True]
    assert drosim.screen(fly, odour=puff, silence_each="type", readout="PN").table["candidate"][
        0
    ] in ("ORN_DM1", "ORN_DM2")
    sim = drosim.Simulation(fly, nose=True)
    assert len(sim.advance("50ms").step) == 0
    sim.smell("ethyl acetate")
    sim.save(tmp_path / "saved")
    monkeypatch.setenv("DROSIM_HOME", str(tmp_path / "empty"))
    assert drosim.verify(tmp_path / "r", connectome=fly)
    sim = drosim.Simulation.resume(tmp_path / "saved", fly)
    steps = sim.advance("100ms").step.tolist()
    sim.smell(None)
    assert steps + sim.advance("50ms").step.tolist() == result.trials[0].step.tolist()


def test_door_is_downloaded_and_checked(cli, empty_home):
    files = {path.name: path.read_bytes() for path in public_file("data/door").iterdir()}
    with serving(files | {"odor.csv": b"x" * len(files["odor.csv"])}) as server:
        assert "is not the published file" in cli("data", "get", "door", "--mirror", server.url).err
        server.files = files
        assert "CC BY-SA" in cli("data", "get", "door", "--mirror", server.url).out
    assert hz("ethanol")[0].any()


def receptor_rates(fly, **odour):
    drive = prepare(Request({"odour": odour}), fly).experiment.each(Drive)[0]
    cells = fly.find(fly.ids[drive.cells.indices]).assign(
        hz=drive.level.values[0][drive.level.column]
    )
    return collections.defaultdict(float, cells.groupby(["type", "side"])["hz"].mean().to_dict())


def test_da2_answers_geosmin_and_hardly_any_other_odour(flywire, door):
    assert receptor_rates(flywire, name="geosmin")["ORN_DA2", "R"] > 100
    for name in ("3-octanol", "DEET", "ethyl acetate", "benzaldehyde", "1-hexanol", "linalool"):
        assert receptor_rates(flywire, name=name)["ORN_DA2", "R"] < 15


@pytest.mark.parametrize(("name", "cells"), [("cVA", "ORN_DA1"), ("methyl laurate", "ORN_VA1v")])
def test_the_pheromones_work(flywire, door, name, cells):
    assert 90 < receptor_rates(flywire, name=name)[cells, "L"] < 130


@pytest.mark.parametrize(
    ("synonym", "name"),
    [
        ("ethyl butanoate", "ethyl butyrate"),
        ("2-phenylethanol", "phenethyl alcohol"),
        ("CO2", "carbon dioxide"),
    ],
)
def test_an_odours_usual_synonym_is_that_odour(flywire, door, synonym, name):
    assert receptor_rates(flywire, name=synonym) == receptor_rates(flywire, name=name)


def test_a_glomerulus_may_have_its_earlier_name_or_its_receptors_and_a_rate_in_hz(flywire):
    rates = receptor_rates(flywire, table={"VC3m": 30, "Or42b": 250}, unit="Hz")
    assert dict(rates) == pytest.approx(
        {(f"ORN_{g}", s): hz for g, hz in (("VC5", 30), ("DM1", 250)) for s in "LR"}
    )


def test_a_concentration_gives_the_rates_that_were_measured_at_it(flywire, public_recordings):
    with public_file("data/recordings/hallem2006/Hallem_Carlson_2006_S2.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["odour"] == "ethyl acetate"]
    measured = [max(0, float(row["59b"])) for row in rows[:2]]
    found = [
        receptor_rates(flywire, name="ethyl acetate", concentration=c)["ORN_DM4", "R"]
        for c in (1e-2, 1e-4, 1e-3)
    ]
    assert found == pytest.approx([*measured, sum(measured) / 2])
    for keys, message in (
        ({"name": "acetone"}, "outside the dilutions"),
        ({"name": "geosmin"}, "did not measure"),
    ):
        with pytest.raises(drosim.InputError, match=message):
            receptor_rates(flywire, concentration=1e-4, **keys)


def test_each_antenna_keeps_its_own_strength(flywire):
    sim = drosim.Simulation(flywire, nose={"table": {"DM1": 1}})
    sim.smell("response", 0.8, side="L")
    sim.smell("response", 0.4, side="R")
    stretch = sim.advance("100ms")
    assert [stretch.rate(f"ORN_DM1 and side:{s}") for s in "LR"] == pytest.approx(
        [160, 80], rel=0.15
    )
    assert receptor_rates(flywire, table={"DM1": 1}, strength=[0.8, 0.4]) == {
        ("ORN_DM1", "L"): 160,
        ("ORN_DM1", "R"): 80,
    }
