"""Real annotations and neuron lists, with made-up edges: the real ones are not at hand."""

import re
import shutil

import pandas as pd
import pytest

import drosim
from drosim import shiu
from drosim.connectome.datasets import catalogue
from drosim.connectome.datasets.shiu import CELLS
from drosim.tables.id_lists import read_id_list
from support.data import public_file
from support.releases import write_malecns, write_shiu

SUGAR = [int(cell) for cell in CELLS["sugar"]]
GONE = 720575940620900446
A, B = 720575940596125868, 720575940597856265


@pytest.fixture(scope="module")
def codex(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codex")
    for path in public_file("data/flywire-783").iterdir():
        shutil.copyfile(path, folder / path.name)
    types = pd.DataFrame({"root_id": [B, A], "primary_type": ["LPLC2", "LC4"]})
    types.to_csv(folder / "consolidated_cell_types.csv.gz", index=False)
    rows = [(A, B, "LO_R", 5), (A, B, "LOP_R", 7), (B, A, "ME_R", 9)]
    edges = pd.DataFrame(rows, columns=["pre_root_id", "post_root_id", "neuropil", "syn_count"])
    edges.to_csv(folder / "connections.csv.gz", index=False)
    return folder


@pytest.fixture(scope="module")
def flywire(codex):
    return catalogue.get("flywire", codex)


def test_flywires_groups_have_their_published_sizes(flywire):
    sizes = {name: len(flywire.select(name)) for name in flywire.groups}
    assert sizes.items() >= {
        "auditory": 393, "olfactory": 2_281, "mechanosensory": 2_674, "gustatory": 408,
        "sugar": 129, "bitter": 65, "looming": 2,
    }.items()  # fmt: skip
    assert sizes.keys() >= {"descending", "motor"}
    assert (flywire.n_neurons, flywire.graph.synapses.tolist()) == (139_255, [12, 9])
    assert "2 edges, not about 2,700,000" in flywire.origin.import_notes[-1]


def test_each_flywire_transmitter_follows_its_rule(flywire):
    cells = flywire.find()
    assert cells["nt_type"].isna().sum() == 19_658
    assert set(cells["side"].dropna()) == {"L", "R", "M"}
    names = {
        "ach": "acetylcholine",
        "glut": "glutamate",
        "gaba": "gaba",
        "ser": "serotonin",
        "da": "dopamine",
        "oct": "octopamine",
    }
    for cell in cells.sample(4000, random_state=0).to_dict("records"):
        ranked = sorted((float(cell[f"{short}_avg"]), name) for short, name in names.items())
        if cell["subclass"] == "photo_receptor":
            expected = "histamine", "photoreceptor"
        elif pd.notna(cell["nt_type"]):
            expected = names[cell["nt_type"].lower()], "nt_type"
        elif ranked[-1][0] > ranked[-2][0]:
            expected = ranked[-1][1], "largest score"
        elif cell["superclass"] in ("sensory", "sensory_ascending"):
            expected = "acetylcholine", "sensory"
        else:
            expected = "unclear", "none"
        assert (cell["transmitter"], cell["transmitter_rule"]) == expected
    assert "unclear" not in set(flywire.find("auditory")["transmitter"])


def test_changed_codex_files_are_explained(cli, codex, empty_home):
    outcome = cli("data", "get", "flywire", "--from", codex)
    assert outcome.status == 0
    assert "consolidated_cell_types.csv.gz is not the version that drosim knows" in outcome.err


def test_the_papers_sugar_list_is_refused_on_783_where_one_id_is_gone(flywire, tmp_path):
    files = write_shiu(tmp_path, flywire.ids, [(A, B, 1)], 783)
    for attempt in (
        lambda: drosim.run(flywire, drive={tuple(SUGAR): 100}, out=tmp_path / "out"),
        lambda: shiu.run_exp("sugar", SUGAR, tmp_path / "out", *files),
    ):
        with pytest.raises(drosim.InputError, match="IDs change between releases") as caught:
            attempt()
        assert re.findall(r"\d{18}", str(caught.value)) == [str(GONE)]
    assert not (tmp_path / "out").exists()


def test_a_float_id_is_refused_although_it_matches_another_real_neuron(flywire):
    meant, other = 720575940627499530, 720575940627499520
    assert flywire.select([meant, other]).tolist() == [other, meant]
    with pytest.raises(drosim.InputError, match="rounds long IDs"):
        flywire.select(pd.Series([meant], dtype="float64"))
    round_looking = flywire.ids[flywire.ids % 1000 == 0]
    assert len(flywire.select(round_looking)) == len(round_looking) > 0


def test_shiu_783_has_flywires_annotations_and_its_own_signs(codex, tmp_path, empty_home):
    shutil.copytree(codex, folder := tmp_path / "release")
    write_shiu(folder, [B, A, 5], [(A, B, -3), (B, A, 200), (5, A, 1)], 783)
    fly = catalogue.import_release("mine", folder)
    assert fly.find("looming")[["id", "transmitter", "sign"]].to_numpy().tolist() == [
        [A, "acetylcholine", -1],
        [B, "acetylcholine", 1],
    ]
    plain, overridden = (
        drosim.run(fly, drive={A: 100}, wiring=wiring, state=True).trials[0].state_sha256
        for wiring in ({}, {"signs": {"dopamine": 0}})
    )
    assert plain == overridden


def test_shiu_630_has_the_papers_lists_as_groups(tmp_path, empty_home):
    ids = read_id_list(public_file("data/shiu/2023_03_23_completeness_630_final.csv"))
    write_shiu(tmp_path / "release", ids, [(A, B, 1)])
    fly = catalogue.import_release("shiu-630", tmp_path / "release")
    sizes = {name: len(fly.select(name)) for name in fly.groups}
    assert sizes == {
        "sugar": 21,
        "bitter": 21,
        "water": 18,
        "MN9": 2,
        "aBN1": 1,
        "aDN1": 1,
        "aDN2": 1,
    }


def test_a_real_malecns_list_selects_its_neurons(tmp_path, empty_home):
    path = public_file("data/malecns/dnan_cluster_function_20250919.csv")
    ids = [1, *pd.read_csv(path)["bodyId"].unique()]
    annotations = {"bodyId": ids, "superclass": ["descending_neuron"] * len(ids)}
    folder = write_malecns(tmp_path / "release", annotations, {1: "gaba"}, [(1, 1, 1)])
    assert len(catalogue.import_release("mine", folder).select(f'file:"{path}"')) == 3_161
