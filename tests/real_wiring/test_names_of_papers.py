import pandas as pd
import pytest

import drosim
from drosim.connectome.naming.papers import glomeruli_of
from drosim.connectome.naming.public_tables import receptor_glomeruli


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("GF", "DNp01"),
        ("giant fibre", "DNp01"),
        ("P9", "DNp09"),
        ("oDN1", "DNg97"),
        ("MBON-γ1pedc", "MBON11"),
        ("mbon-gamma1pedc", "MBON11"),
        ("Or42b", "ORN_DM1"),
        ("OR42B", "ORN_DM1"),
        ("mn9", "CB0701"),
    ],
)
def test_the_best_known_names_work_without_a_download(flywire, name, kind):
    for selector in (name, f'"{name}"', f"({name} and side:L,R)"):
        assert flywire.select(selector).tolist() == flywire.select(f"type:{kind}").tolist()


@pytest.mark.parametrize("name", ["Fdg", "roundup", "Bract", "Gr64f"])
def test_taste_neurons_are_found_in_any_letter_case(flywire, name):
    assert flywire.select(name).tolist() == flywire.select(name.swapcase()).tolist() != []


def test_the_built_in_receptors_agree_with_doors_table(door):
    listed = receptor_glomeruli()
    for receptor in ("Or2a", "Or9a", "Or19a", "Or22a", "Or43a", "Or49b", "Or65a", "Or85b", "Or98a"):
        assert glomeruli_of(receptor) == listed[receptor]


def test_a_report_and_the_terminal_show_the_papers_name_beside_the_type(flywire, cli):
    assert "CB0701/MN9" in cli("run", "--drive", "MN9@50", "-c", "fw", "-o", "r").out
    page = drosim.report("r").read_text("utf-8")
    assert '"rows": [["CB0701", "MN9", ' in page
    assert "CB0701/MN9" in cli("compare", "r", "r", "--readout", "CB0701").out


def test_measured_transmitters_need_their_download_and_repeat_without_it(
    flywire, request, tmp_path
):
    keys = {"drive": {"DPM": 50}, "duration": "30ms", "record": {"voltage": "MBON11"}}
    with pytest.raises(drosim.InputError, match="drosim data get names"):
        drosim.run(flywire, keys, wiring={"known_transmitters": True})
    request.getfixturevalue("names")
    known = drosim.run(flywire, keys, wiring={"known_transmitters": True}, out=tmp_path / "r")
    assert known.trials[0].voltage.max() <= -52 < drosim.run(flywire, keys).trials[0].voltage.max()
    assert isinstance(known.record["experiment"]["wiring"]["known_transmitters"], list)
    assert drosim.verify(tmp_path / "r")


@pytest.mark.parametrize(
    ("name", "offer"),
    [
        ("DNg12", "DNg12_a, DNg12_b, DNg12_c, DNg12_d, DNg12_e"),
        ("DM6", "ORN_DM6, and its projection neurons DM6_adPN"),
    ],
)
@pytest.mark.parametrize("form", ["{}", "type:{}"])
def test_a_name_that_is_no_type_is_offered_its_relatives(flywire, form, name, offer):
    with pytest.raises(drosim.InputError, match=offer):
        flywire.select(form.format(name))


@pytest.mark.parametrize(("name", "kind"), [("BDN2", "DNg100"), ("E-PG", "EPG")])
def test_a_papers_spelling_takes_the_whole_type(flywire, names, name, kind):
    assert flywire.select(name).tolist() == flywire.select(f"type:{kind}").tolist()


@pytest.mark.parametrize("glomerulus", ["DM6", "V", "D"])
def test_a_glomerulus_as_a_heading_is_offered_its_neurons(flywire, glomerulus):
    table = pd.DataFrame({"drive.sugar.rate": [1, 2], "MN9": [1, 2], glomerulus: [1, 2]})
    with pytest.raises(drosim.InputError, match=f"ORN_{glomerulus}, and its projection neurons"):
        drosim.score(flywire, recordings=table)
