"""FlyWire's real wiring under the labels of MaleCNS and BANC, with the real clashes of names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drosim
from drosim.analysis.kinds.circuits.checking import check_circuits
from drosim.analysis.kinds.circuits.known import read_circuit
from drosim.analysis.running import Options
from drosim.experiment.profile import PROFILES
from drosim.validation import checks
from drosim.validation.data_sets import DATA_SETS
from support.networks import connectome
from support.other_releases import edges_of

pytestmark = pytest.mark.slow
EXPERIMENT = {
    "names": "flywire",
    "profile": "adult-1",
    "duration": "150ms",
    "drive": {"type:T4a,T4d and side:L": 60, "ORN_DM1": 80, "LPi01": 40, "PPL101": 30},
}


@pytest.fixture(params=["malecns", "banc"])
def other(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("profile", PROFILES)
def test_one_file_gives_the_same_spikes_under_any_releases_labels(flywire, other, profile):
    assert not set(other.select("LPi14")) & set(flywire.select("LPi14"))
    keys = dict(EXPERIMENT, profile=profile)
    if other.origin.dataset == "malecns":
        # FlyWire calls one cell of a multiglomerular type uniglomerular, which no type can tell.
        keys["silence"] = "type:M_lvPNm35"
    ours, theirs = (drosim.run(fly, keys) for fly in (flywire, other))
    same = ours.spikes["id"].isin(flywire.select("not type:M_lvPNm35"))
    assert (
        ours.spikes[same].to_numpy().tolist()
        == theirs.spikes[theirs.spikes["id"].isin(ours.spikes["id"][same])].to_numpy().tolist()
    )
    assert ours.rates("class:MBON")["rate"].equals(theirs.rates("class:MBON")["rate"])
    assert "whose own LPi14 are other cells" in " ".join(theirs.record["notes"])
    assert theirs.record["warnings"] == ours.record["warnings"]


@pytest.mark.parametrize("subclass", ["uniglomerular", "multiglomerular"])
def test_a_subclass_that_a_release_lacks_follows_from_its_types(flywire, other, subclass):
    ours, theirs = (set(fly.select(f"subclass:{subclass}")) for fly in (flywire, other))
    assert len(ours) > 250
    # Types cannot tell a cell that FlyWire leaves without a subclass, or sets apart from its type.
    untold = {"uniglomerular": 1, "multiglomerular": 10}[subclass]
    assert len(ours ^ theirs) <= (untold if other.origin.dataset == "malecns" else 0)


def test_every_group_is_there_and_has_flywires_cells(flywire, other):
    assert set(flywire.groups) | {"tactile", "proprioceptive"} <= set(other.groups)
    for group in ("olfactory", "gustatory", "sugar", "bitter", "looming", "descending", "motor"):
        ours, theirs = (set(fly.select(group)) for fly in (flywire, other))
        assert len(ours & theirs) > 0.9 * len(ours), group


def test_data_info_says_what_mechanosensory_leaves_out(malecns, cli):
    left_out = len(malecns.select("tactile"))
    assert f"leaves out {left_out:,} tactile and" in cli("data", "info", "as-malecns").out
    assert not set(malecns.select("mechanosensory")) & set(
        malecns.select("tactile or proprioceptive")
    )


@pytest.mark.parametrize("command", ["MDN", "DNg60", "DNa02 and side:R", "DNp09"])
def test_each_command_moves_a_body_as_on_flywire(flywire, other, command):
    keys = {"body": {}, "drive": {command: 100}, "duration": "300ms", "names": "flywire"}
    ours, theirs = (drosim.run(fly, keys) for fly in (flywire, other))
    assert theirs.trajectory.equals(ours.trajectory)
    assert theirs.record["warnings"] == ours.record["warnings"]
    assert command != "MDN" or theirs.trajectory["y"].iloc[-1] < 0


def test_synonyms_and_automatic_matches_are_names(flywire, malecns, banc):
    assert malecns.select("walker").tolist() == flywire.select("DNp09").tolist()
    for fly in (malecns, banc):
        for names in (None, "flywire"):
            for name in ("DNp50", "MDN", "DNg60"):
                assert fly.select(name, names=names).tolist() == flywire.select(name).tolist()


def test_a_programs_guess_yields_to_the_match_of_a_cells_type():
    matches = ["DNg60", "auto:DNg87", "auto:DNg87"]
    fly = connectome([1, 2, 3], type=["AN1", "AN1", "AN2"], fafb_cell_type=matches)
    assert [fly.select(name, names="flywire").tolist() for name in ("DNg60", "DNg87")] == [
        [1, 2],
        [3],
    ]


STIMULI = {
    "looming": '[[light]]\nsource = "looming"\nazimuth = 60\n',
    "odour": '[[odour]]\nname = "ethyl acetate"\n',
    "drum": "[body]\n[arena]\ndrum = 60\n",
    "song": '[[sound]]\nsource = "pulse"\n',
}


@pytest.mark.parametrize("stimulus", STIMULI)
def test_each_sense_runs_from_the_shell_without_a_warning(other, flyvis, door, cli, stimulus):
    Path("e.toml").write_text(f'profile = "adult-2"\nduration = "500ms"\n{STIMULI[stimulus]}')
    outcome = cli("run", "e.toml", "-c", other.name, "-o", "run")
    if other.origin.dataset == "banc" and stimulus in ("looming", "drum"):
        assert (outcome.status, "has no eye columns" in outcome.err) == (2, True)
        return
    # The ears of this wiring are uneven, under any labels.
    said = [line for line in outcome.err.splitlines() if "auditory cells have" not in line]
    assert (outcome.status, said) == (0, [])
    assert "hardly connected" not in outcome.out
    result = drosim.read_result("run")
    if stimulus == "drum":
        assert result.trajectory["heading"].iloc[-1] > 3
    else:
        answering = {"looming": "DNp01", "odour": "class:Kenyon_Cell", "song": "not auditory"}
        assert result.rates(answering[stimulus])["rate"].max() > 0


def test_the_known_circuits_pass_or_are_skipped_for_a_reason(other, flyvis, door):
    known = [read_circuit(path, is_built_in=True) for path in checks.CIRCUITS]
    lacking = {
        c: checks._lacking_cells(other, c) or checks._lacking(other, [c.download]) for c in known
    }
    assert set(lacking.values()) <= {None, "as-banc has no eye columns"}
    own = [(circuit, "own") for circuit, why in lacking.items() if not why]
    found = check_circuits(
        other, own, {"own": {"profile": "adult-2"}}, Options("auto", None, None, None, False)
    )
    assert found.table["passed"].all()


@pytest.mark.parametrize("name", DATA_SETS)
def test_each_public_data_set_has_its_cells(flywire, other, flyvis, door, public_recordings, name):
    ours, theirs = (drosim.recordings(name, fly) for fly in (flywire, other))
    assert theirs.equals(ours)


def test_a_clash_and_a_match_that_is_not_one_to_one_are_reported(malecns):
    record = drosim.run(malecns, drive={"LPi14": 1}, duration="1ms").record
    assert "FlyWire's LPi14 are other cells, here LPi12" in " ".join(record["notes"])
    with pytest.warns(drosim.DrosimWarning, match="VS2 has no one-to-one match"):
        drosim.run(malecns, drive={"VS2": 1}, names="flywire", duration="1ms")


def test_without_matches_of_its_own_a_release_uses_the_public_table(flywire, names):
    assert flywire.select("LPi12", names="malecns").tolist() == flywire.select("LPi14").tolist()


def test_compare_sets_two_connectomes_side_by_side_by_matched_type(flywire, tmp_path):
    cells, (pre, post, synapses) = (
        flywire.find("type:LC4,DNp01,DNp02,VS1,VS2,LPi14"),
        edges_of(flywire),
    )
    kept = np.isin(pre, cells["id"]) & np.isin(post, cells["id"])
    number = {old: new for new, old in enumerate(cells["id"], 1)}
    neurons = cells[["type", "side", "transmitter"]].assign(
        id=number.values(), flywire_type=cells["type"].replace({"VS1": "VS1,VS2", "VS2": "VS1,VS2"})
    )
    neurons["type"] = neurons["type"].replace(
        {"VS1": "VS", "VS2": "VS", "DNp01": "DNp02", "DNp02": "DNp01"}
    )
    edges = pd.DataFrame({"pre": map(number.get, pre[kept]), "post": map(number.get, post[kept])})
    other = drosim.import_connectome(edges.assign(weight=synapses[kept]), neurons)
    keys = {"drive": {"LC4": 40}, "duration": "200ms", "names": "flywire"}
    runs = drosim.run(flywire, keys, trials=5), drosim.run(other, keys, trials=6)
    table = drosim.compare(*runs, out=tmp_path / "c").table.set_index("readout")
    assert set(table.index) == {"LC4", "DNp01", "DNp02", "VS1,VS2", "LPi14"}
    for column, run in zip(("control_rate", "rate"), runs, strict=True):
        assert table.loc["DNp01", column] == pytest.approx(run.rates("DNp01")["rate"].mean())
    assert table.loc["LC4", "ci_low"] < 0 < table.loc["LC4", "ci_high"]
    assert "by FlyWire" in drosim.report(tmp_path / "c").read_text("utf-8")
