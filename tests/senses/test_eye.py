import struct
import zlib
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import drosim
from drosim.connectome import store
from drosim.connectome.connectome import assemble
from drosim.connectome.datasets import malecns
from drosim.inputs.fields import Fields
from drosim.senses.sight import sense
from drosim.senses.sight.eye import light_in_columns
from drosim.senses.sight.optics import SHAPE, acceptance
from drosim.senses.sight.retina import Retina, retina_of, usual_photoreceptors, whole_retina
from drosim.senses.sight.scene_keys import SCENE_KEYS, parse_scene
from support.data import public_file
from support.networks import connectome

RETINA = whole_retina()
AZIMUTH, ELEVATION = RETINA.directions()
AHEAD = np.argmin(np.hypot(AZIMUTH, ELEVATION))
# Two columns of each eye, whose directions the Reiser lab's eye map gives.
MAPPED = [(1, 26, 11), (1, 10, 28), (-1, 26, 11), (-1, 10, 28)]


def light(source, rows=1, **keys):
    scene = parse_scene(
        Fields({"source": source, "photons": 1, **keys}, "light", SCENE_KEYS), Path()
    )
    return np.array(list(light_in_columns(scene, RETINA, rows, [])))


def seer():
    """Twenty photoreceptors an eye, which excite one cell on their side."""
    sides = ["L", "R"] * 21
    edges = [(cell, 40 + cell % 2, 20) for cell in range(40)]
    return connectome(range(42), edges, type=["R1-R6"] * 40 + ["lamina"] * 2, side=sides)


def write_video(path, greys, rate=50):
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", rate, width=64, height=48, pix_fmt="yuv420p")
        for grey in greys:
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), grey, np.uint8)))
            )
        video.mux(stream.encode())
    return path


def test_two_eyes_of_columns_five_degrees_apart():
    assert (len(RETINA.ids), set(np.bincount(RETINA.column))) == (10_632, {6})
    right = RETINA.columns[:, 0] > 0
    near_axis = right & (np.hypot(AZIMUTH - 65, ELEVATION) < 6)
    assert sorted(np.hypot(AZIMUTH - 65, ELEVATION)[near_axis]) == pytest.approx(
        [0, *[5] * 6], abs=0.01
    )
    assert AZIMUTH[~right] == pytest.approx(-AZIMUTH[right])


@pytest.mark.parametrize("elevation", [0.5, 70.5])
def test_acceptance_is_eight_degrees_wide_at_half_height(elevation):
    optics = acceptance(np.array([179.5]), np.array([elevation]))
    weights = np.bincount(optics.column, optics.weight, optics.width).reshape(SHAPE)
    row = int(89.5 - elevation)
    along = weights[:, -1] / np.cos(np.radians(np.arange(89.5, -90, -1)))
    assert along[[row - 4, row + 4]] / along[row] == pytest.approx(0.5, abs=0.001)
    assert weights[row, 0] == pytest.approx(weights[row, -2], rel=1e-3)  # it wraps around behind
    assert weights.sum() == pytest.approx(1)


def test_a_picture_is_made_linear_before_it_is_averaged_and_lies_the_right_way_up():
    assert light(np.full((9, 9), 128, np.uint8))[0, AHEAD] == pytest.approx(0.2159, abs=1e-3)
    stripes = np.tile(np.uint8([0, 255]), (900, 900))
    assert light(stripes)[0, AHEAD] == pytest.approx(0.5, abs=1e-3)
    top_right = light(np.array([[0.0, 1], [0, 0]]), field=80, azimuth=-30, background=0.25)[0]
    lit = top_right > 0.9
    assert (AZIMUTH[lit].mean(), ELEVATION[lit].mean()) == pytest.approx((-10, 20), abs=4)
    assert top_right[AZIMUTH > 40] == pytest.approx(0.25, abs=1e-5)


@pytest.mark.parametrize(
    "kind", ["L.png", "RGB.bmp", "P.gif", "CMYK.tif", "I;16.png", "LA.png", "turned"]
)
def test_every_form_of_one_picture_gives_the_same_light(tmp_path, kind):
    grey = np.uint8([[0, 51, 255], [102, 204, 0]])
    mode, _, ending = kind.partition(".")
    path = tmp_path / f"picture.{ending or 'png'}"
    if kind == "turned":
        (exif := Image.Exif())[0x0112] = 3
        Image.fromarray(grey[::-1, ::-1]).save(path, exif=exif)
    else:
        (
            Image.fromarray(grey * np.uint16(257))
            if mode == "I;16"
            else Image.fromarray(grey).convert(mode)
        ).save(path)
    assert light(path) == pytest.approx(light(grey), abs=1e-5)


def test_sequences_and_videos_keep_their_order_and_timing(tmp_path):
    greys = {"f1.png": 0, "f2.png": 255, "f10.png": 128}
    frames = [Image.new("L", (8, 6), grey) for grey in greys.values()]
    for name, frame in zip(greys, frames, strict=True):
        frame.save(tmp_path / name)
    (tmp_path / "notes.txt").write_text("not a picture")
    expected = np.repeat([0, 1, 0.216], 20)
    for source in (tmp_path, tmp_path / "f*.png", [np.asarray(frame) for frame in frames]):
        assert light(source, 100, fps=50)[:, AHEAD] == pytest.approx(expected, abs=0.001)
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=20)
    for source in (tmp_path / "a.gif", write_video(tmp_path / "v.mp4", greys.values())):
        assert light(source, 100)[:, AHEAD] == pytest.approx(expected, abs=0.03)


def test_the_built_in_stimuli_move_as_stated():
    assert light("flash", 5, flash="3ms").mean(axis=1) == pytest.approx([1, 1, 1, 0, 0])
    grating = light("grating", 100, speed=600, period=30)[:, AHEAD]
    assert grating[:50] == pytest.approx(grating[50:], abs=1e-4)
    assert np.ptp(grating) == pytest.approx(np.exp(-2 * (np.pi * 3.397 / 30) ** 2), abs=0.02)
    darkest = light("bar", 100, speed=1000, azimuth=20)[:, abs(ELEVATION) < 3].argmin(axis=1)
    assert AZIMUTH[abs(ELEVATION) < 3][darkest[[10, 90]]] == pytest.approx([-20, 60], abs=5)
    dark = light("looming", 100, azimuth=65, approach="30ms") < 0.5
    assert ELEVATION[dark[70]].max() == pytest.approx(45, abs=4)
    assert (np.diff(dark.sum(axis=1)) >= 0).all()


def test_photoreceptors_find_their_columns_in_the_real_lattice(tmp_path):
    path = public_file("data/malecns/optic-column-type-assignments.xlsx")
    sheets = pd.read_excel(path, ["Right OL", "Left OL"], engine="calamine")
    columns = pd.concat(sheets.values()).query("L1 > 0").drop_duplicates("L1", ignore_index=True)
    side, hex1, hex2 = columns["column"].str.extract(r"ME_(.)_col_(\d+)_(\d+)").T.to_numpy()
    count, eyes = len(columns), 10**10 + np.arange(len(columns) + 1)
    lamina = {"bodyId": columns["L1"], "type": "L1", "somaSide": side}
    lamina |= {"assignedOlHex1": hex1.astype(float), "assignedOlHex2": hex2.astype(float)}
    others = {"bodyId": [*eyes, 5], "type": ["R1-R6"] * len(eyes) + ["Lai"], "rootSide": "unknown"}
    neurons = pd.concat([pd.DataFrame(lamina), pd.DataFrame(others)], ignore_index=True)
    neurons.assign(superclass="ol").to_feather(tmp_path / "neurons")
    pd.DataFrame({"body": eyes, "consensus_nt": "histamine"}).to_feather(tmp_path / "nt")
    # Its own column's L1, another's more weakly, and most strongly a cell without a column.
    pd.DataFrame(
        {
            "body_pre": [*eyes[:-1], *eyes[:-1], *eyes],
            "body_post": [*columns["L1"], *np.roll(columns["L1"], 7), *[5] * len(eyes)],
            "weight": [40] * count + [39] * count + [90] * len(eyes),
        }
    ).to_feather(tmp_path / "edges")
    fly = assemble("lattice", *malecns.read(*(tmp_path / n for n in ("neurons", "nt", "edges"))))
    retina = retina_of(fly, usual_photoreceptors(fly))
    expected = np.column_stack([np.where(side == "R", 1, -1), hex1.astype(int), hex2.astype(int)])
    assert retina.ids.tolist() == eyes[:-1].tolist()
    assert (retina.columns[retina.column] == expected).all()
    assert f"1 of the {count + 1:,} photoreceptors have no target" in retina.remarks[1].text
    azimuth, elevation = (angles[retina.column] for angles in retina.directions())
    assert np.median(elevation[columns["column_type"] == "DRA"]) > 50  # the dorsal rim looks up
    lattice = Retina.of(np.arange(4), np.array(MAPPED), retina.lattice)
    assert lattice.directions()[0][lattice.column] == pytest.approx([-4, 151, 4, -151], abs=1)
    forwards = hex1.astype(int) - hex2.astype(int)
    assert np.corrcoef(forwards[side == "R"], azimuth[side == "R"])[0, 1] < -0.9
    left, right = (int((side == each).sum()) for each in "LR")
    places = columns["column"][side == "L"].nunique()  # the release lists a few twice
    expected = f"{left} in {places} columns on the left and {right} in {right}"
    assert expected in retina.remarks[2].text


def test_light_on_one_side_drives_that_eye_and_repeats_without_the_picture(tmp_path):
    fly = seer()
    Image.new("L", (4, 6), 255).save(path := tmp_path / "white.png")
    keys = {"light": {"source": path, "azimuth": 100, "field": 120, "start": "20ms"}}
    with pytest.warns(drosim.DrosimWarning, match="has no eye columns"):
        result = drosim.run(fly, keys, duration="200ms", out=tmp_path / "r")
    path.unlink()
    rates = result.rates("lamina", by="side")["rate"]
    assert rates["R"] > 50 > 5 > rates["L"]
    assert result.spikes["time"].min() > 0.025
    assert drosim.verify(tmp_path / "r", connectome=fly, backend="reference")


def test_lights_work_in_sweeps_and_screens_and_are_computed_once(monkeypatch):
    calls, real = [], sense.watch
    monkeypatch.setattr(sense, "watch", lambda *a: calls.append(a) or real(*a))
    vary = {"light.photons": [300, 100_000], "w_syn": [0.2, 0.3]}
    keys = {"light": "flash", "duration": "100ms", "readout": "lamina"}
    rates = drosim.sweep(seer(), vary=vary, **keys).table["rate"]
    assert (rates.is_monotonic_increasing, rates[3] > 50, len(calls)) == (True, True, 2)
    assert drosim.screen(seer(), silence_each=["R1-R6"], **keys).table["ratio"][0] == 0


def test_a_simulation_shown_frame_by_frame_equals_the_run(tmp_path):
    fly, frames = seer(), list(np.random.default_rng(0).random((4, 6, 12)))
    view = {"field": 300, "photons": 50_000}
    whole = drosim.run(fly, light={"source": frames, "fps": 40, **view}, duration="100ms", seed=4)
    sim, steps = drosim.Simulation(fly, eye=view, seed=4), []
    for frame in frames:
        sim.show(frame)
        steps += sim.advance("7.3ms").step.tolist()
        sim.fork().save(tmp_path / "saved", force=True)
        sim = drosim.Simulation.resume(tmp_path / "saved", fly)
        steps += sim.advance("17.7ms").step.tolist()
    assert steps == whole.trials[0].step.tolist() != []


def test_an_eye_that_was_interrupted_midway_is_never_saved(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    sim = drosim.Simulation(seer(), eye=True)
    monkeypatch.setattr(drosim.Photoreceptors, "_in_threads", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sim.advance("5ms")
    with pytest.raises(drosim.DrosimError, match="interrupted midway"):
        sim.save(tmp_path / "saved")


def test_see_writes_voltages_and_an_animation(cli):
    sight = drosim.see("flash", duration="40ms", photons=20_000, out="out")
    assert sight.voltage.shape == (40, 10_632)
    alone = drosim.Photoreceptors([sight.cells["id"][9]]).advance([20_000] * 40).voltage
    assert sight.voltage[-1, 9] == pytest.approx(alone[-1, 0], abs=3)
    assert pd.read_parquet("out/voltage.parquet")["time"].max() == 0.04
    with Image.open("out/eye.gif") as animation:
        assert animation.n_frames == 40
    assert "already holds a result" in cli("see", "bar", "-o", "out").err


def enormous_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 12_000, 12_000, 8, 0, 0, 0, 0)
    checked = header + struct.pack(">I", zlib.crc32(header))
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + checked + b"\0\0\0\0IDAT\x35\xaf\x06\x1e"


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (("black.png",), 0, "only darkness"),
        (("empty.png",), 2, "is empty"),
        (("cut.png",), 2, "cut short"),
        (("huge.png",), 2, "limit of 100,000,000"),
        (("cut.mp4",), 2, "cut short"),
        (("cut.mkv", "--duration", "9s"), 2, "cut short"),
        (("notes.txt",), 2, "not a picture or a video"),
        (("none*.png",), 2, "has no pictures"),
        (("gratin",), 2, "Did you mean grating"),
        (("bar", "--set", "period=9"), 2, "does not apply"),
        (("bar", "--set", "photons=-1"), 2, "must be from 0 to 1,000,000"),
        (("bar", "--duration", "100min"), 2, "limit"),
        (("bar", "--set", "neurons=nobody"), 2, "no group, type or instance"),
    ],
)
def test_odd_media_get_a_clear_message(cli, flags, status, said):
    Image.new("L", (4, 4)).save("black.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)).save("cut.png")
    for path in (
        Path("cut.png"),
        *(write_video(Path(n), range(0, 250, 5)) for n in ("cut.mp4", "cut.mkv")),
    ):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    Path("empty.png").touch()
    Path("huge.png").write_bytes(enormous_png())
    Path("notes.txt").write_text("words")
    store.save(seer(), force=True)
    few = ("-c", "test") if "100min" not in flags else ()
    outcome = cli("see", "--duration", "5ms", *flags, *few, "-o", "out")
    assert (outcome.status, Path("out").exists()) == (status, status == 0)
    assert said in outcome.err
