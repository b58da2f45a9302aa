"""Designs, hits and parts on FlyWire's real wiring."""

import pytest

import drosim

pytestmark = pytest.mark.slow
LOOMING = {"drive": {"looming": 20}, "duration": "200ms"}


def test_a_hit_has_its_full_name_and_links(flywire, names, tmp_path):
    each = {"activate_each": "type", "among": "type:LC4,LC6,LC11,LPLC2"}
    found = drosim.design(flywire, increase="DNp01", most=2, duration="200ms", **each)
    hit = found.hits.set_index("candidate").loc["LC4"]
    first = flywire.select("LC4")[0]
    assert hit["codex"] == (
        f"https://codex.flywire.ai/app/cell_details?root_id={first}&data_version=783"
    )
    assert hit["virtual_fly_brain"] == "https://virtualflybrain.org/reports/FBbt_00003874"
    assert (hit["transmitter"], 0.5 < hit["confidence"] < 1) == ("acetylcholine", True)
    page = drosim.report(found, tmp_path / "r.html").read_text("utf-8")
    assert 'href="https://virtualflybrain.org/reports/FBbt_00003874"' in page


def test_a_store_of_names_from_before_the_ontology_still_serves(flywire, names, shared_home):
    (shared_home / "resources/names/flywire_fbbt_mapping.tsv").unlink()
    keys = {"wiring": {"known_transmitters": True}, **LOOMING}
    hits = drosim.screen(flywire, silence_each=["LC4"], readout="DNp01", **keys).hits
    assert hits[["codex", "virtual_fly_brain"]].isna().to_numpy().tolist() == [[False, True]]


def test_screens_of_two_releases_are_matched_by_type(flywire, malecns):
    asked = {"silence_each": "type", "among": "type:LC4,LPLC2,PVLP010", "readout": "DNp01"}
    keys = {
        **LOOMING,
        "names": "flywire",
        "trials": 10,
        "duration": "500ms",
        "model": {"w_syn": 0.275},
    }
    screens = [drosim.screen(fly, **asked, **keys) for fly in (flywire, malecns)]
    table = drosim.compare(*screens).table
    assert table["hit_in"].tolist() == ["both"] * 3
    assert table["first_effect"].tolist() == table["second_effect"].tolist()


@pytest.mark.parametrize("profile", [None, "adult-2"])
def test_the_cells_that_fired_repeat_an_odour_alone(flywire, door, profile):
    keys = {"profile": profile, "odour": "geosmin", "duration": "100ms"}
    whole = drosim.run(flywire, keys)
    rates = whole.rates(by="id")
    part = drosim.run(flywire, keys, wiring={"only": rates.index[rates["rate"] > 0]})
    assert part.trials[0].spikes_sha256 == whole.trials[0].spikes_sha256


def test_a_body_sees_with_only_a_part_of_its_brain(flywire, flyvis, door):
    keys = {"profile": "adult-2", "body": {"nose": False}, "arena": {"drum": 60}}
    result = drosim.run(flywire, keys, wiring={"only": "side:R"}, duration="200ms")
    assert 0 < result.spikes["id"].isin(flywire.select("side:R")).sum() == len(result.spikes)
    assert drosim.verify(result).passed
