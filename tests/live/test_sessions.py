"""A live session without its page: what is saved is what was shown."""

import numpy as np
import pytest
import soundfile

import drosim
from drosim.experiment.sources import read_request
from drosim.live_view.bench import AT_REST, Bench, Engine
from drosim.live_view.pacing import Pacer
from drosim.live_view.pokes import Wish
from drosim.live_view.saving import keep_upload, write_experiment, write_result
from drosim.live_view.session import starting_keys
from support.networks import connectome, igniting, planted
from support.oracle_cases import at_rest, case_of


def bench_of(fly, out, **keys):
    return Bench(fly, starting_keys(read_request(keys), fly), out, Engine("cpu", 1))


def watched(bench):
    """The steps and neurons of all that its brain does from now on."""
    seen, real = [], bench.session.simulation.advance

    def advance(duration):
        stretch = real(duration)
        seen.extend(zip(stretch.step.tolist(), stretch.neuron_idx.tolist(), strict=True))
        return stretch

    bench.session.simulation.advance = advance
    return seen


def saved(bench, recording=None):
    recording = recording or bench.recording()
    folder = write_experiment(bench.out, "session", recording)
    write_result(folder, bench.fly, recording, "cpu")
    return folder


@pytest.mark.parametrize("seed", range(10))
def test_what_is_saved_has_the_very_spikes_that_were_shown(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = case_of("body.speed" if seed % 3 == 1 else "rate", "live", seed)
    case = at_rest(case) if seed % 3 == 2 else case
    bench, random = bench_of(case.fly, tmp_path, **case.experiment), np.random.default_rng(seed)
    seen = watched(bench)
    for _ in range(40):
        cells = str(random.choice(["in", "relay", "out", "out,mute", "brake and side:R"]))
        match random.integers(5):
            case 0 | 1:
                bench.begin(Wish.drive(cells, int(random.integers(300))))
            case 2:
                bench.begin(Wish.silence(cells, holds=random.random() < 0.3))
            case _ if bench.session.pokes:
                bench.end(random.choice(list(bench.session.pokes)))
        if random.random() < 0.8:
            bench.advance(int(random.integers(1, 200)))
    folder = saved(bench)
    monkeypatch.chdir(folder)  # it holds in any folder
    spikes = drosim.run(case.fly, "experiment.toml", backend="reference").spikes
    assert list(zip((1e4 * spikes["time"]).round(), spikes["id"], strict=True)) == seen
    assert drosim.verify(folder / "result", connectome=case.fly).passed


def test_a_sound_is_saved_whole_and_an_experiments_own_one_ends_where_it_did(tmp_path):
    types = ["JO-A1", "JO-B1", "JO-A1", "JO-B1", "out"]
    fly = connectome(range(5), [(n, 4, 90) for n in range(4)], type=types, side=[*"LLRR", "L"])
    bench = bench_of(fly, tmp_path, sound="sine", duration="50ms", storm_threshold=1e4)
    seen = watched(bench)
    bench.advance(900)
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(4000) / 8), 10_000)
    own = keep_upload(tmp_path, "sound", "../a.WAV", (tmp_path / "a.wav").read_bytes())
    bench.present("sound", str(own), "a.wav", 0.25)
    with pytest.raises(drosim.InputError, match="still going on"):
        bench.present("sound", str(own), "a.wav", 0.25)
    result = drosim.read_result(saved(bench) / "result")
    assert (result.record["experiment"]["duration"], own.parent) == ("340ms", tmp_path / "uploads")
    assert len(result.spikes) == len(seen) > 20


def test_a_result_that_differs_from_what_was_shown_is_not_kept(tmp_path):
    (ids := tmp_path / "ids.txt").write_text("1\n")
    bench = bench_of(planted(), tmp_path, drive={f'file:"{ids}"': 200})
    bench.advance(500)
    ids.write_text("2\n")
    with pytest.raises(drosim.DrosimError, match="not give the spikes"):
        saved(bench)
    assert [path.name for path in (tmp_path / "session").iterdir()] == ["experiment.toml"]


def test_starting_again_keeps_the_last_session_for_saving_and_a_profile_keeps_the_pokes(tmp_path):
    bench = bench_of(planted(), tmp_path, storm_threshold=1e4)
    bench.begin(Wish.drive("in", 100))
    bench.advance(700)
    with pytest.raises(drosim.InputError):
        bench.use_profile("adult-2")  # which is not for this network
    assert bench.session.step == 700
    bench.use_profile(AT_REST)
    assert (bench.session.step, list(bench.session.pokes)) == (0, ["Drive in"])
    assert bench.session.plan.rest
    assert len(drosim.read_result(saved(bench, bench.earlier) / "result").spikes) > 0
    bench.start_again()
    assert not bench.session.pokes


def test_it_says_who_has_changed_and_why_as_explain_does(tmp_path):
    bench = bench_of(fly := planted(), tmp_path, storm_threshold=1e4)
    bench.begin(Wish.drive("in", 100))
    for _ in range(100):
        bench.advance(400)
    changes = {change.type: change.change for change in bench.watch.changes(bench.session.plan)}
    assert "in" not in changes
    assert min(changes.values()) > 0
    causes = {cause.type: cause.mv for cause in bench.causes(bench.select("out"))[1]}
    exact = drosim.explain(saved(bench) / "result", "out", start="3s", connectome=fly).inputs
    assert causes == pytest.approx(dict(zip(exact["type"], exact["mv"], strict=True)), rel=0.15)
    bench.begin(Wish.silence("brake", holds=False))
    assert [cause.type for cause in bench.causes(bench.select("out"))[1]] == ["relay"]


def test_at_rest_chance_changes_no_type(tmp_path):
    bench = bench_of(planted(), tmp_path)
    bench.use_profile(AT_REST)
    found = []
    for _ in range(40):
        bench.advance(5000)
        found.append(bool(bench.watch.changes(bench.session.plan)))
    assert np.mean(found) <= 0.1


def test_activity_that_sustains_itself_is_called_a_storm(tmp_path):
    bench = bench_of(igniting(), tmp_path, storm_threshold=1e4)
    bench.begin(Wish.drive("id:" + ",".join(map(str, bench.fly.ids[:30])), 200))
    bench.advance(6000)
    assert bench.sustains_itself


@pytest.mark.parametrize("selector", ["file:a.csv", 'in or not "FILE":a', "upstream(file:a)"])
def test_what_is_typed_opens_no_file(selector, tmp_path):
    with pytest.raises(drosim.InputError, match="opens no files"):
        bench_of(planted(), tmp_path).select(selector)


@pytest.mark.parametrize("name", ["../up", "a/b", "/tmp/x", ".", "", "a\\b", "a\n", "x" * 61])
def test_what_is_typed_writes_nowhere_else(name, tmp_path):
    recording = bench_of(planted(), tmp_path / "out").recording()
    with pytest.raises(drosim.InputError, match="not a path"):
        write_experiment(tmp_path / "out", name, recording)
    assert not list(tmp_path.iterdir())


def test_a_second_save_replaces_nothing_and_a_stop_waits_for_both(tmp_path):
    pacer = Pacer(bench_of(planted(), tmp_path, drive={"in": 50}, storm_threshold=1e4))
    for _ in range(2):
        pacer.ask(lambda: pacer.save("same")).result()
    pacer.close()
    assert sorted(p.parent.parent.name for p in tmp_path.glob("*/result/run.json")) == [
        "same",
        "same-2",
    ]
