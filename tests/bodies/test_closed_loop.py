import gc
import math
import sys
import tracemalloc
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import drosim
from drosim.bodies import neuromechfly
from drosim.bodies.arenas import BuiltInArena
from drosim.connectome import store
from support.smeller import KEYS, ODOUR, smeller

OWN = """
import drosim

class Skater(drosim.Body):
    def __init__(self, grip=1):
        self.grip, self.heading = grip, 0.0
    def move(self, speed, turning, seconds):
        self.heading += self.grip * turning * seconds
        return drosim.Pose(0, 0, self.heading)

class Breeze(drosim.Arena):
    def odours(self, pose, seconds):
        return {"response": (0, 1) if pose.heading < 45 else (1, 0)}
"""


@pytest.fixture(scope="module")
def fly(shared_home):
    store.save(fly := smeller(), force=True)
    return fly


def heading(result):
    return result.trajectory.groupby("trial")["heading"].last().tolist()


def test_it_turns_towards_the_odour_and_the_same_on_every_back_end(fly, backend):
    result = drosim.run(fly, KEYS, duration="300ms", trials=2, backend=backend)
    expected = drosim.run(fly, KEYS, duration="300ms", trials=2, threads=1)
    assert result.trajectory.equals(expected.trajectory)
    assert [t.spikes_sha256 for t in result.trials] == [t.spikes_sha256 for t in expected.trials]
    assert list(result.trajectory.columns[:5]) == ["trial", "time", "x", "y", "heading"]
    assert min(heading(result)) > 3
    assert heading(drosim.run(fly, KEYS, arena={"odour": {**ODOUR, "x": -12}}))[0] < -30


@pytest.mark.parametrize("method", ["output", "hold"])
def test_a_silenced_cell_does_not_steer_though_it_may_fire(fly, method):
    result = drosim.run(fly, KEYS, silence={"neurons": "DNa02", "method": method})
    assert (heading(result), result.rates("DNa02")["rate"].max() > 20) == ([0], method == "output")
    assert result.trajectory[["x", "y"]].iloc[-1].tolist() == pytest.approx([0, 10])


def test_a_graded_cell_steers_by_its_release(fly):
    assert heading(drosim.run(fly, KEYS, cells={"neurons": "DNa02", "graded": 4}))[0] > 20


@pytest.mark.parametrize(
    ("cells", "speed"), [("DNp09", 10 + 0.2 * 50), ("DNg60", 0), ("DNp50", 10 - 0.4 * 50)]
)
def test_descending_cells_speed_stop_and_reverse_it(fly, cells, speed):
    keys = {
        "body": {"smoothing": "100ms"},
        "drive": {"neurons": cells, "frequency": 50},
        "duration": "1.5s",
    }
    found = drosim.sweep(fly, keys, vary={"seed": [0]}, readout="body.speed", start="1s").table
    assert (found["rate"].item(), found["unit"].item()) == (pytest.approx(speed, abs=0.3), "mm/s")


def test_a_tethered_fly_only_turns_and_an_open_loop_senses_the_start(fly):
    tethered = drosim.run(fly, KEYS, body={"tethered": True}).trajectory
    assert (tethered[["x", "y"]].abs().max().max(), tethered["heading"].iloc[-1] > 20) == (0, True)
    turned = drosim.run(fly, KEYS, body={"loop": "open"}, duration="8s").trajectory["heading"]
    assert (turned.diff(100).dropna()[::100] > 10).all()


def test_a_folder_repeats_to_the_bit_without_its_body_and_arena(fly, cli):
    Path("mine.py").write_text(OWN)
    keys = {
        **KEYS,
        "body": {**KEYS["body"], "kind": "mine.py:Skater", "options": {"grip": 2}},
        "arena": {"kind": "mine.py:Breeze"},
    }
    result = drosim.run(
        fly, keys, trials=2, out="r", cells={"neurons": "relay", "depression": 0.001}
    )
    assert 45 < result.trajectory["heading"].max() < 150
    Path("mine.py").unlink()
    assert drosim.verify("r", backend="reference").passed
    assert drosim.read_result("r").trajectory.equals(result.trajectory)
    assert drosim.explain("r", "DNa02").inputs["type"].tolist() == ["relay"]
    Path("r/sensed.parquet").write_bytes(Path("r/sensed.parquet").read_bytes()[::-1])
    assert drosim.verify("r").changed_files == ["sensed.parquet"]


def test_a_simulation_a_fork_and_a_checkpoint_go_as_the_run_does(fly, tmp_path):
    expected = drosim.Pose(*drosim.run(fly, KEYS).trajectory[["x", "y", "heading"]].iloc[-1])
    sim = drosim.Simulation(fly, KEYS)
    for duration in ("3ms", "0.1ms", "400ms"):
        sim.advance(duration)
    sim.save(tmp_path / "c")
    for twin in (sim.fork(), drosim.Simulation.resume(tmp_path / "c"), sim):
        twin.advance("596.9ms")
        assert twin.pose == expected
    sim.silence("DNa02")
    sim.advance("5s")
    before = sim.pose.heading
    sim.advance("100ms")
    assert sim.pose.heading == pytest.approx(before, abs=0.01)


def test_a_screen_on_turning_finds_the_pathway_and_skips_what_never_fired(fly, cli):
    found = drosim.screen(
        fly, KEYS, silence_each="type", readout=["body.turning", "DNa02"], trials=5, out="s"
    )
    table = found.table.query("readout == 'body.turning'").set_index("candidate")
    assert set(table.index[table["q"] < 0.05]) == {"ORN_DM1", "relay", "DNa02"}
    assert table.loc["relay", "control_rate"] == pytest.approx(
        np.mean(heading(drosim.run(fly, KEYS, trials=5)))
    )
    assert (table.loc["idle", "tested"], "idle" in found.trials["candidate"].tolist()) == (
        False,
        False,
    )
    assert found.plot.effects().get_xlabel() == "Change in turning, °/s"
    assert "°/s" in drosim.report("s").read_text("utf-8")
    assert set(drosim.robust("s", wirings=1).table["candidate"]) == {"ORN_DM1", "relay", "DNa02"}


def test_behaviour_is_a_read_out_of_compare_score_and_fit(fly):
    runs = [drosim.run(fly, KEYS, trials=4, **keys) for keys in ({}, {"silence": "relay"})]
    rows = drosim.compare(
        *runs, readout=["body.turning", "body.distance", "DNa02"]
    ).table.set_index("readout")
    assert rows.loc["body.turning", "effect"] == pytest.approx(-np.mean(heading(runs[0])))
    assert rows["unit"].to_dict() == {"body.turning": "°/s", "body.distance": "mm", "DNa02": "Hz"}
    assert rows.loc["body.distance", "control_rate"] == pytest.approx(
        runs[0].trajectory["distance"].mean()
    )
    keys, places = {**KEYS, "duration": "400ms", "gain": {"relay": 0.8}}, [-12, -6, -2, 3, 7, 12]
    swept = drosim.sweep(
        fly, keys, vary={"arena.odour.x": places}, readout="body.turning", seed=9, trials=3
    ).table
    wide = pd.DataFrame({"arena.odour.x": places, "body.turning": swept["rate"]})
    assert drosim.score(fly, keys, recordings=wide).scores["r"].item() > 0.9
    found = drosim.fit(
        fly, keys, gain={"relay": 0.35}, recordings=wide, free={"gain.factor": (0.2, 1)}, rounds=1
    )
    assert found.parameters["value"].item() > 0.5


def test_its_report_and_film_show_the_body(fly, cli):
    import av

    drosim.run(fly, KEYS, duration="400ms", out="r")
    page = drosim.report("r").read_text("utf-8")
    assert all(
        text in page
        for text in ("<h2>Paths", "<h2>Heading", "The decoder&#39;s cells", "The body turned at +")
    )
    assert (
        cli("film", "r", "-o", "f.gif", "--speed", 2).status
        == cli("film", "r", "-o", "f.mp4", "--speed", 2).status
        == 0
    )
    with Image.open("f.gif") as gif, av.open("f.mp4") as video:
        assert gif.n_frames == len(list(video.decode(video=0))) == 5


def test_a_printed_decoder_can_be_edited(fly, cli):
    Path("mine.toml").write_text('[[command]]\ndoes = "turn"\nneurons = "relay"\ngain = -1\n')
    assert heading(drosim.run(fly, KEYS, body={"decoder": "mine.toml"}))[0] < -10
    printed = cli("decoder", "--json").json["command"]
    assert {(bool(each["source"]), each["does"]) for each in printed} == {
        (True, does) for does in ("turn", "speed", "stop", "reverse")
    }


def test_a_command_of_the_usual_decoder_that_has_no_cells_is_a_warning(fly):
    body = {key: value for key, value in KEYS["body"].items() if key != "decoder"}
    result = drosim.run(fly, {**KEYS, "body": body})
    assert heading(result)[0] > 5
    assert [text.partition(",")[0] for text in result.record["warnings"] if "decoder" in text] == [
        f"smeller has no type:{name}" for name in ("DNp15", "DNg97", "DNp01")
    ]


def test_physics_that_blows_up_is_an_error_and_a_screen_keeps_its_trials(fly, tmp_path):
    class Fragile(drosim.Body):
        def move(self, speed, turning, seconds):
            return drosim.Pose(0, 0, math.nan if turning < -150 else 0)

    keys = {**KEYS, "body": {**KEYS["body"], "kind": Fragile}, "duration": "600ms", "threads": 1}
    with pytest.raises(drosim.DrosimError, match=r"physics blew up at 0\.\d+ s"):
        drosim.screen(
            fly,
            **keys,
            activate_each=["DNp09", "DNp50", "DNa02 and side:L"],
            rate=900,
            readout="body.turning",
            out=tmp_path / "s",
        )
    assert len((tmp_path / "s/progress.jsonl").read_text().split()) >= 4


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"arena": {"drum": 60}}, "needs a \\[body\\]"),
        ({"body": {"kind": "robot"}}, 'is not "point", "flygym"'),
        ({"body": {"kind": "nowhere.py:X"}}, "cannot be loaded"),
        ({"body": {"kind": dict}}, "must be a subclass of drosim.Body"),
        ({"body": {"kind": "flygym", "tethered": True}}, "applies to kind"),
        ({"body": {"decoder": [{"does": "jump", "neurons": "relay", "gain": 1}]}}, "jump"),
        ({"body": {"decoder": [{"does": "turn", "neurons": "DNx", "gain": 1}]}}, "DNx"),
        ({"body": {"walk": 1}, "arena": {"period": 20}}, "belongs to a drum"),
        ({"body": {"walk": 1}, "arena": {"target": {"x": 1}}}, "y is missing"),
        ({"body": {"walk": 1}, "model": {"dt": 0.3}}, "divides 5 ms"),
        ({**KEYS, "arena": {"odour": {**ODOUR, "name": "rose"}}}, "rose"),
    ],
)
def test_a_wrong_body_or_arena_is_refused(fly, keys, message):
    with pytest.raises(drosim.InputError, match=message):
        drosim.run(fly, keys)


def test_a_read_out_of_behaviour_needs_what_it_measures(fly):
    for keys, name, message in (
        ({}, "body.turning", "needs a body"),
        ({"body": {"walk": 1}}, "body.distance", "needs a target"),
        (KEYS, "body.turn", "Those of a body are"),
    ):
        with pytest.raises(drosim.InputError, match=message):
            drosim.sweep(fly, keys, vary={"seed": [0]}, readout=name)


@pytest.mark.parametrize(
    ("version", "message"), [((3, 11), "needs Python 3.12"), ((3, 12), "Install drosim's extra")]
)
def test_flygym_says_what_it_lacks(fly, monkeypatch, version, message):
    monkeypatch.setattr(neuromechfly, "sys", types.SimpleNamespace(version_info=version))
    monkeypatch.setitem(sys.modules, "flygym", None)
    with pytest.raises(drosim.InputError, match=message):
        drosim.run(fly, KEYS, body={"kind": "flygym"})


def test_the_panorama_follows_from_the_pose():
    def darkest(values, pose, seconds=0):
        picture = BuiltInArena(values, 0).panorama(drosim.Pose(*pose), seconds)
        dark = np.flatnonzero(picture[len(picture) // 2] < 0.5)
        return dark.mean() - 179.5, len(dark)

    post = {"post": [{"x": 10, "y": 10, "radius": 2}]}
    assert darkest(post, (0, 0, 0)) == pytest.approx(
        (45, 2 * math.degrees(math.asin(2 / 200**0.5))), abs=1
    )
    assert darkest(post, (10, 6, 390)) == pytest.approx((-30, 60), abs=1)
    target = {"target": [{"x": 0, "y": 10, "radius": 1, "speed": 5, "direction": 90}]}
    assert darkest(target, (0, 0, 0), 2)[0] == pytest.approx(45, abs=1)
    loom = {"loom": [{"azimuth": -60, "elevation": 0, "approach": "40ms", "arrives": "1s"}]}
    assert darkest(loom, (7, 7, -20), 0.96) == pytest.approx((-40, 90), abs=1)
    drum = BuiltInArena({"drum": 60, "period": 30, "contrast": 1}, 0)
    assert drum.panorama(drosim.Pose(3, 3, 6), 0.1) == pytest.approx(
        drum.panorama(drosim.Pose(0, 0, 0), 0), abs=1e-4
    )


@pytest.mark.slow
def test_memory_does_not_grow_with_the_duration(fly):
    sim, peaks = drosim.Simulation(fly, KEYS), []
    tracemalloc.start()
    for _ in range(4):
        sim.advance("5s")
        gc.collect()  # which also empties the lists of free objects that Python keeps
        peaks.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert peaks[-1] < peaks[1] + 50_000
