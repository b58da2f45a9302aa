import dataclasses
import json
import random

import numpy as np
import pytest

import drosim
from drosim.connectome import store
from support.networks import chain, connectome, toy_connectome


@pytest.fixture
def folder(empty_home):
    store.save(toy_connectome())
    return store.folder_of("toy")


def test_a_stored_connectome_comes_back_whole_and_mapped(folder):
    made, loaded = toy_connectome(), drosim.load("toy")
    for name, values in vars(made.graph).items():
        np.testing.assert_array_equal(getattr(loaded.graph, name), values)
    assert not loaded.graph.targets.flags.writeable
    assert loaded.annotations.equals(made.annotations)
    assert (loaded.origin, loaded.facts) == (made.origin, made.facts)


def test_an_empty_connectome_can_be_stored(empty_home):
    store.save(connectome([]))
    assert drosim.load("test").n_neurons == 0


def test_the_hash_follows_what_can_change_a_result_and_nothing_else():
    def hash_of(ids=(1, 2), edges=((1, 2, 3),), **options):
        return connectome(ids, edges, **options).content_hash

    assert (
        hash_of() == hash_of(name="other", type=["a", "b"]) == hash_of(edges=[(1, 2, 1), (1, 2, 2)])
    )
    changed = [
        hash_of(ids=(1, 2, 3)),
        hash_of(edges=[(2, 1, 3)]),
        hash_of(edges=[(1, 2, 4)]),
        hash_of(sign=[-1, 1]),
        hash_of(transmitter=["dopamine", "serotonin"]),
        hash_of(transmitter=["serotonin", "dopamine"]),
    ]
    assert len({hash_of(), *changed}) == 7


def test_any_damage_to_any_file_is_detected_or_harmless(folder):
    rng = random.Random(0)
    original, detected = drosim.load("toy").origin, 0
    for path in sorted(folder.iterdir()) * 40:
        sound = path.read_bytes()
        at = rng.randrange(len(sound))
        flipped = sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]
        path.unlink()
        if rng.random() > 0.1:
            path.write_bytes(rng.choice([flipped, flipped, sound[:at], sound + bytes(4)]))
        try:
            opened = drosim.load("toy")
        except drosim.DrosimError:
            detected += 1
        else:  # the manifest's white space is free to change
            assert (path.name, opened.origin) == ("manifest.json", original)
        path.write_bytes(sound)
    assert detected > 270


@pytest.mark.parametrize(
    "wrong",
    [
        {"targets": np.int32([1, 3])},
        {"synapses": np.int32([1, -1])},
        {"row_start": np.int64([0, 2, 1, 2])},
        {"ids": np.int64([1, 3, 2])},
        {"sign": np.int8([1, 1, 5])},
    ],
)
def test_a_graph_that_was_written_wrong_does_not_open(empty_home, wrong):
    fly = chain()
    fly.graph = dataclasses.replace(fly.graph, **wrong)
    store.save(fly)
    with pytest.raises(drosim.DrosimError, match="damaged"):
        drosim.load("test")


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "manifest.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(drosim.DrosimError, match="Upgrade drosim"):
        drosim.load("toy")


@pytest.mark.parametrize("name", ["", "..", "../home", "a/b", ".hidden", "x" * 65, 3])
def test_a_name_cannot_reach_outside_the_store(folder, name):
    for action in (drosim.load, store.remove):
        with pytest.raises(drosim.InputError, match="not a connectome's name"):
            action(name)
