"""On small files of their schema: the releases themselves have not been read."""

import dataclasses

import pandas as pd
import pytest

import drosim
from drosim.base.files import sha256_of
from drosim.connectome.datasets import catalogue
from support.networks import BIG
from support.server import serving

IDS = [BIG + 1 + 7 * n for n in range(6)]


def write(folder, name):
    release = catalogue.RELEASES[name]
    neurons = {
        release.files[0].name.replace("meta.feather", "id"): list(map(str, IDS)),
        "super_class": ["sensory", "descending", "motor", "glia", "motor", None],
        "cell_class": ["olfactory_receptor_neuron", *[None] * 5],
        "cell_sub_class": None,
        "cell_type": ["ORN_DM1", "DNp01", "x", None, "y", None],
        "side": ["left", "right", None, "left", "left", "center"],
        "neurotransmitter_predicted": ["acetylcholine", "gaba", "tyramine", None, "gaba", None],
    }
    if name == "banc":
        neurons["proofread"] = ["TRUE", "FALSE", "TRUE", "TRUE", "FALSE", "TRUE"]
        neurons["roughly_proofread"] = [None, "TRUE", "FALSE", "TRUE", None, None]
        neurons["malecns_cell_type"] = [None, None, "MN9", None, None, None]
    edges = {"pre": [0, 1, 3, 4], "post": [1, 2, 1, 2]}
    edges = {end: [str(IDS[row]) for row in rows] for end, rows in edges.items()}
    tables = neurons, edges | {"count": [9, 4, 2, 1], "norm": 0.5}
    for file, table in zip(release.files, tables, strict=True):
        pd.DataFrame(table).to_feather(folder / file.name)
    return release


@pytest.mark.parametrize(("name", "neurons", "synapses"), [("banc", 4, 13), ("manc", 6, 16)])
def test_get_downloads_checks_and_imports_it(cli, empty_home, tmp_path, name, neurons, synapses):
    files = {file.name: (tmp_path / file.name).read_bytes() for file in write(tmp_path, name).files}
    with serving(files) as server:
        said = cli("data", "get", name, "--mirror", server.url).out
        assert len(server.requests) == 2
    fly = drosim.load(name)
    assert (fly.n_neurons, fly.n_synapses) == (neurons, synapses)
    assert fly.graph.sign[:3].tolist() == [1, -1, 0]
    assert "tyramine count as unclear" in said
    assert fly.select("olfactory and side:L or descending").tolist() == IDS[:2]
    assert name == "manc" or fly.select("MN9").tolist() == [IDS[2]]


def test_a_missing_optional_file_does_not_stop_a_download(cli, empty_home, tmp_path, monkeypatch):
    release = write(tmp_path, "manc")
    files = [dataclasses.replace(f, sha256=sha256_of(tmp_path / f.name)) for f in release.files]
    more = dataclasses.replace(files[0], url="/more", optional=True)
    release = dataclasses.replace(
        release, files=(*files, more), read=lambda *p, r=release.read: r(*p[:2])
    )
    monkeypatch.setitem(catalogue.RELEASES, "manc", release)
    with serving(
        {f.name: (tmp_path / f.name).read_bytes() for f in files} | {"more": b""}
    ) as server:
        server.faults += [None, None, 404]
        outcome = cli("data", "get", "manc", "--mirror", server.url)
    assert (outcome.status, "without the optional more" in outcome.err) == (0, True)


def test_bancs_groups_and_verified_transmitters_follow_its_real_labels(empty_home, tmp_path):
    files = write(tmp_path, "banc").files
    classes = [
        "taste_bristle_tactile_neuron", "taste_peg_tactile_neuron", "chordotonal_organ_neuron",
        "internal_taste_sensillum_gustatory_neuron", "taste_bristle_gustatory_neuron",
        "kenyon_cell",
    ]  # fmt: skip
    pd.read_feather(tmp_path / files[0].name).assign(
        super_class="sensory",
        proofread="TRUE",
        cell_class=classes,
        cell_function_detailed=[None] * 4 + ["sugar, Gr64f", None],
        neurotransmitter_verified=["histamine"] + [None] * 5,
    ).to_feather(tmp_path / files[0].name)
    fly = catalogue.import_release("mine", tmp_path)
    selectors = (
        "mechanosensory",
        "gustatory",
        "sugar",
        "Gr64f",
        "class:Kenyon_Cell",
        "sign:-1 and ORN_DM1",
    )
    assert [fly.select(each).tolist() for each in selectors] == [
        IDS[:3],
        IDS[3:5],
        IDS[4:5],
        IDS[4:5],
        IDS[5:],
        IDS[:1],
    ]
    link = drosim.run(fly, drive={"sugar": 500}, duration="20ms").neuroglancer("sugar")
    assert "neuron_meshes" in link
