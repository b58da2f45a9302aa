import pickle
import shutil
import zipfile

import numpy as np
import pytest

import drosim
from drosim.senses.sight.lobe.columns import columns_from_inputs, known_columns
from drosim.senses.sight.lobe.model import read_model
from drosim.senses.sight.lobe.network import LobeNetwork
from drosim.senses.sight.lobe.resource import FLYVIS
from drosim.senses.sight.lobe.torch_file import read_tensors
from support.data import public_file
from support.networks import small_eye
from support.server import serving
from support.stepping import INSTRUCTION_SETS

THROUGH = {"through": "optic-lobe"}


@pytest.fixture(scope="module")
def model(flyvis):
    return read_model(*FLYVIS.opened("test")[0])


def grating(direction=0, **more):
    return {"source": "grating", "direction": direction, **THROUGH, **more}


def test_the_check_values_on_the_papers_hexagon(model):
    columns = np.array(
        [(1, u, v) for u in range(-15, 16) for v in range(-15, 16) if abs(u + v) <= 15]
    )
    network = LobeNetwork(model, columns)
    shifted = (
        np.roll(network.exists[s], du * 37 + dv) & network.exists[t] for s, t, du, dv in model.terms
    )
    assert (network.exists.sum(), sum(joined.sum() for joined in shifted)) == (45_669, 1_513_231)
    types = [model.types.tolist().index(name) for name in ("R1", "L1", "Mi1", "Tm9", "T4a", "T5a")]
    voltage, centre = network.on_grey.copy(), network.place[len(columns) // 2]
    assert voltage[types, centre] == pytest.approx(
        [1.27, -1.7948, 0.5815, 0.1745, 0.0241, -0.0018], abs=1e-4
    )
    for _ in range(10):
        network.step(voltage, np.float32(1))
    assert voltage[types, centre] == pytest.approx(
        [1.7424, -2.17, 1.2308, -0.0589, 0.8034, -0.2078], abs=1e-4
    )


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_the_lattice_kernel_equals_a_list_of_edges(seed, instruction_set):
    from drosim import _core

    rng, block = np.random.default_rng(seed), _core.LATTICE_BLOCK
    types, places = int(rng.integers(1, 5)), block * int(rng.integers(1, 12)) + int(rng.integers(9))
    blocks = np.arange(rng.integers(places - block + 1), places - block + 1, block, dtype=np.int32)
    start = np.cumsum([0, *rng.integers(0, 9, types)], dtype=np.int32)
    least, most = -blocks[0], types * places - blocks[-1] - block
    offset = rng.choice([least, most, *rng.integers(least, most + 1, 3)], start[-1]).astype(
        np.int32
    )
    weight, activity = rng.random(start[-1], np.float32), rng.random((types, places), np.float32)
    share, voltage = rng.random((2, types, places), np.float32)
    sees, bias = rng.random(types) < 0.5, rng.random((types, 1), np.float32)
    light, total = rng.random(places, np.float32), np.zeros((types, places), np.float32)
    at, expected = (blocks[:, np.newaxis] + np.arange(block)).ravel(), voltage.copy()
    for term, kind in enumerate(np.repeat(np.arange(types), np.diff(start))):
        total[kind, at] += weight[term] * activity.flat[offset[term] + at]
    total[sees] += light
    expected[:, at] += ((total + bias - voltage) * share)[:, at]
    rest = blocks, sees, bias, share, light, voltage, instruction_set
    _core.lattice_step(activity, start, offset, weight, *rest)
    assert voltage.tobytes() == expected.tobytes()
    for outside in (least - 1, most + 1):
        one_term = np.int32([0] + [1] * types), np.int32([outside]), np.float32([1])
        with pytest.raises(ValueError, match="outside the lattice"):
            _core.lattice_step(activity, *one_term, *rest)


def test_the_rule_for_t4_and_t5_finds_flywires_own_columns(flywire):
    known = known_columns(flywire, "test")[1]
    cells = np.searchsorted(flywire.ids, flywire.select("type:T4a,T4b,T4c,T4d,T5a,T5b,T5c,T5d"))
    cells = cells[~np.isnan(known[cells, 0])]
    hidden = known.copy()
    hidden[cells] = np.nan
    side, p, q = (columns_from_inputs(flywire, hidden, cells) - known[cells]).T
    squared = np.where(side == 0, p * p + q * q - p * q, np.inf)
    assert (squared == 0).mean() > 0.8
    assert (squared <= 1).mean() > 0.95


@pytest.mark.parametrize("fly", [small_eye(), small_eye("pq", (0, 0))], ids=["malecns", "flywire"])
def test_each_lattice_gives_t4_its_known_directions(flyvis, fly):
    def hz(direction):
        return drosim.run(fly, light=grating(direction), duration="400ms").rates(by="type")["rate"]

    back, forth, up, down = map(hz, (0, 180, 90, 270))
    assert back["T4a"] > 2 * forth["T4a"]
    assert forth["T4b"] > 2 * back["T4b"]
    assert up["T4c"] > 2 * down["T4c"]


@pytest.mark.slow
def test_motion_survives_the_stochastic_photoreceptors(flyvis):
    runs = (drosim.run(small_eye(), light=grating(way, input="photoreceptors")) for way in (0, 180))
    back, forth = (run.rates("T4a")["rate"].mean() for run in runs)
    assert back > 1.5 * forth > 0


def test_a_second_thread_changes_no_spike_and_hides_no_error(flyvis, tmp_path):
    one, two = (
        drosim.run(small_eye(), light=grating(), duration="200ms", threads=n).trials[0]
        for n in (1, 2)
    )
    assert len(one.step)
    assert one.spikes_sha256 == two.spikes_sha256
    (broken := tmp_path / "broken.png").write_bytes(b"no picture")
    with pytest.raises(drosim.InputError, match=r"broken\.png"):
        drosim.run(small_eye(), light={"source": broken, **THROUGH}, threads=2)


def test_a_picture_can_be_panned(flyvis):
    stripes = np.tile(np.arange(360) % 40 < 20, (180, 1)).astype(float)
    keys = {"source": stripes, "field": 360, **THROUGH}
    back, forth = (
        drosim.run(small_eye(), light=keys | {"speed": s}, duration="500ms")
        .rates("T4a")["rate"]
        .mean()
        for s in (100, -100)
    )
    assert back > 1.5 * forth


def test_a_result_and_a_checkpoint_need_no_download(flyvis, tmp_path, monkeypatch):
    fly = small_eye()
    drosim.run(fly, light=grating(), duration="100ms", out=tmp_path / "r")
    sim = drosim.Simulation(fly, eye=THROUGH)
    sim.show(np.ones((9, 9)))
    sim.advance("12ms")
    sim.save(tmp_path / "saved")
    monkeypatch.setenv("DROSIM_HOME", str(tmp_path / "empty"))
    assert drosim.verify(tmp_path / "r", connectome=fly, backend="reference")
    steps = drosim.Simulation.resume(tmp_path / "saved", fly).advance("90ms").step
    assert steps.tolist() == sim.advance("90ms").step.tolist() != []
    with pytest.raises(drosim.InputError, match="drosim data get flyvis"):
        drosim.run(fly, light=grating())


def test_a_live_eye_equals_a_run_and_cuts_its_cells_input(flyvis, monkeypatch):
    fly, white, keys = small_eye(), np.ones((9, 9)), {"drive": {"Mi1": 900}, "model": {"w_syn": 2}}
    assert (
        drosim.run(fly, keys, light=grating(contrast=0), duration="50ms").rates("T4a")["rate"].max()
        == 0
    )
    whole = drosim.run(fly, keys, light={"source": white, **THROUGH}, duration="60ms").trials[0]
    for wide_row in (1, 2**30):
        monkeypatch.setattr("drosim.engine.controls.WIDE_ROW", wide_row)
        monkeypatch.setattr("drosim.plan.schedule.WIDE_ROW", wide_row)
        sim = drosim.Simulation(fly, keys, eye=THROUGH)
        sim.show(white)
        parts = [sim.advance(ms).neuron_idx for ms in ("7.3ms", "52.7ms")]
        assert np.concatenate(parts).tolist() == whole.neuron_idx.tolist()
        again = drosim.run(fly, keys, light={"source": white, **THROUGH}, duration="60ms")
        assert again.trials[0].spikes_sha256 == whole.spikes_sha256


def test_sweeps_and_screens_take_it(flyvis):
    keys = {"light": grating(), "duration": "300ms", "readout": "wide"}
    back, forth = drosim.sweep(small_eye(), vary={"light.direction": [0, 180]}, **keys).table[
        "rate"
    ]
    assert back > forth
    assert drosim.screen(small_eye(), silence_each="type", **keys).table["candidate"][0] == "T4a"


def test_see_shows_any_type(flyvis, cli):
    sight = drosim.see("flash", small_eye(), duration="50ms", type="L1", **THROUGH)
    assert (len(sight.voltage), np.median(sight.voltage[-1])) == pytest.approx(
        (10, -2.17), abs=0.02
    )
    shown = cli(
        "see",
        "bar",
        "--set",
        "through=optic-lobe",
        "--set",
        "type=Lawf1",
        "--duration",
        "10ms",
        "-o",
        "r",
    )
    assert "Lawf1" in shown.out
    assert (
        "Did you mean T4a"
        in cli("see", "bar", "--set", "through=optic-lobe", "--set", "type=t4a").err
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"through": "lobe"}, "not one of photoreceptors, optic-lobe"),
        ({"through": None, "top_rate": 5}, "applies only with through"),
        ({"photons": 5}, "does not apply"),
        ({"neurons": "wide"}, "has no type 'wide'"),
        ({"checkpoint": "nowhere"}, "is not a file"),
    ],
)
def test_wrong_keys(flyvis, keys, message):
    with pytest.raises(drosim.InputError, match=message):
        drosim.run(small_eye(), light=grating(**keys))


def altered(path, change):
    with (
        zipfile.ZipFile(public_file("data/flyvis/best_chkpt")) as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_it_is_downloaded_and_takes_any_checkpoint_of_its_wiring(cli, empty_home, tmp_path):
    files = {path.name: path.read_bytes() for path in public_file("data/flyvis").iterdir()}
    with serving(files) as server:
        assert "third party's copy" in cli("data", "get", "flyvis", "--mirror", server.url).out
    (tmp_path / "flow/chkpts").mkdir(parents=True)
    altered(
        tmp_path / "flow/chkpts/chkpt_00000",
        lambda name, data: bytes(260) if name.endswith("/0") else data,
    )
    assert cli("data", "get", "flyvis", "--from", "flow").status == 2
    assert "chkpt_00000" in cli("data", "get", "flyvis", "--from", "flow", "--force").out
    assert not read_model(*FLYVIS.opened("test")[0]).bias.any()
    altered(
        tmp_path / "other", lambda name, data: bytes(len(data)) if len(data) == 4 * 2355 else data
    )
    assert "synapse counts differ" in cli("data", "get", "flyvis", "--from", "other", "--force").err
    (FLYVIS.folder / "best_chkpt").write_bytes(b"cut")
    assert "is damaged" in cli("data", "info", "flyvis").err
    assert cli("data", "remove", "flyvis").status == 0
    assert cli("data", "list", "--json").json["resources"][0]["status"] == "not stored"


def test_nothing_that_a_checkpoint_names_is_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return shutil.rmtree, (str(tmp_path / "precious"),)

    (tmp_path / "precious").mkdir()
    trap = pickle.dumps({"network": Trap()})
    path = altered(tmp_path / "chkpt", lambda name, data: trap if name.endswith(".pkl") else data)
    with pytest.raises(drosim.InputError, match="not a flyvis checkpoint"):
        read_tensors(path, "network", ["nodes_bias"])
    assert (tmp_path / "precious").exists()
