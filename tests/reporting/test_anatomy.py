"""Cells' places, neuropils, and pictures of where the activity is."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from scipy.spatial import ConvexHull

import drosim
from drosim.anatomy.meshes import points_inside, stored_shapes
from drosim.anatomy.places import places_of
from drosim.connectome import store
from drosim.connectome.datasets import catalogue
from support.data import public_file
from support.networks import connectome, planted


def test_points_fill_a_shape_with_a_gap_evenly():
    corners = np.array(list(itertools.product((0, 1), repeat=3)), float)
    cube = corners[ConvexHull(corners).simplices] + [0.013, 0.029, 0]
    shape = np.vstack([cube, cube * [1, 1, 3] + [0, 0, 2]]) @ [[1, 0.1, 0], [0, 1, 0], [0, 0, 1]]
    depth = points_inside(shape, 8000, np.random.default_rng(0))[:, 2]
    shares = np.histogram(depth, [0, 1, 2, 3, 4, 5])[0] / 8000
    assert shares == pytest.approx([0.25, 0, 0.25, 0.25, 0.25], abs=0.02)


def grouped():
    groups = ["AL", "AL.LH", "ME.LO", "GNG", "NO_CONS"]
    return connectome(range(5), [(0, 1, 200)], group=groups, side=[*"LRLRL"], type=list("abcde"))


@pytest.mark.parametrize(
    ("selector", "cells"),
    [
        ("neuropil:AL", [0, 1]),
        ("neuropil:AL_R", [1]),
        ("output_neuropil:AL", [0]),
        ("input_neuropil:ME_L,GNG", [2, 3]),
        ("Neuropil:L*", [1, 2]),
    ],
)
def test_a_neuropil_selects_its_cells(selector, cells):
    assert grouped().select(selector).tolist() == cells


def test_a_neuropil_groups_cells_by_their_output_in_results_queries_and_screens():
    fly = grouped()
    result = drosim.run(fly, drive={"neuropil:AL_L": 100}, storm_threshold=1e4)
    rates = result.rates(by="neuropil")["rate"]
    assert set(rates.index[rates > 0]) == {"AL", "LH"}
    assert drosim.partners(fly, "b", by="neuropil,side")["neuropil"].tolist() == ["AL"]
    found = drosim.screen(fly, activate_each="neuropil,side", rate=50, readout="b", among="a,c")
    assert set(found.table["candidate"]) == {"AL (L)", "LO (L)"}
    with pytest.raises(drosim.InputError, match="The neuropils are: AL, GNG"):
        fly.select("neuropil:al")
    numbered = connectome(range(2), group=["10001", "10002"])  # as in MaleCNS
    with pytest.raises(drosim.InputError, match="does not say which neuropils"):
        numbered.select("neuropil:AL")


def test_codexs_edges_and_coordinates_give_counted_neuropils_and_measured_places(tmp_path, anatomy):
    ids = [720575940600000001 + n for n in range(3)]
    tables = {
        "neurons": {"root_id": ids, "group": ["AL"] * 3, "nt_type": ["ACH"] * 3},
        "classification": {
            "root_id": ids,
            "super_class": "central",
            "class": "x",
            "sub_class": "y",
            "side": "left",
        },
        "consolidated_cell_types": {"root_id": ids, "primary_type": list("abc")},
        "connections": {
            "pre_root_id": [ids[0]] * 3,
            "post_root_id": [ids[1], ids[1], ids[2]],
            "neuropil": ["AL_L", "LH_R", "LH_R"],
            "syn_count": [9, 6, 6],
            "nt_type": "ACH",
        },
        "coordinates": {
            "root_id": [ids[1], ids[0], ids[1]],
            "position": ["[700000 200000 100000]", "[300000 200000 100000]", "[1 1 1]"],
            "supervoxel_id": [1, 2, 3],
        },
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(tmp_path / f"{name}.csv.gz", index=False)
    fly = catalogue.import_release("codex", tmp_path)
    store.remove("codex")
    assert fly.select("output_neuropil:LH_R").tolist() == [
        ids[0],
        ids[2],
    ]  # though its soma is left
    assert fly.select("input_neuropil:AL_L").tolist() == [ids[1]]
    places = places_of(fly.annotations, fly.origin.dataset)
    assert places.points[0, 0] < 0 < places.points[1, 0]
    assert "marked point" in places.sentence
    assert "1 cell without a place" in places.sentence


def test_bancs_real_positions_lie_in_its_outline_and_wrong_units_do_not(anatomy):
    rows = pd.read_csv(public_file("data/banc/supplemental_data_4.csv"))
    neurons = pa.table({"position": rows["position"], "side": rows["side"]})
    assert len(places_of(neurons, "banc").surface)
    assert "do not fit" in places_of(neurons, "malecns").sentence


def test_malecns_somata_are_in_voxels_of_8_nm(anatomy):
    corners = stored_shapes("JRCFIB2022M")["JRCFIB2022M_vnc"][::500, 0]
    neurons = pa.table({"somaLocation": (corners / 8).tolist(), "side": ["L"] * len(corners)})
    places = places_of(neurons, "malecns")
    assert (len(places.surface) > 0, places.sentence) == (True, "Each cell is shown at its soma.")


@pytest.mark.slow
def test_flywires_cells_lie_in_their_neuropils_on_their_side(flywire, anatomy, tmp_path):
    places = places_of(flywire.annotations, "flywire")
    assert places.is_placed.mean() > 0.96

    def middle(selector):
        return np.nanmean(places.points[np.isin(flywire.ids, flywire.select(selector))], axis=0)

    names = ("LA_L", "ME_L", "AL_L", "AL_R", "ME_R", "LA_R")
    assert (np.diff([middle(f"output_neuropil:{name}")[0] for name in names]) > 0).all()
    assert middle("output_neuropil:GNG")[1] > middle("output_neuropil:SMP")[1]  # which is lower
    result = drosim.run(flywire, drive={"looming and side:R": 30}, duration="100ms")
    assert "Places are made up" in result.plot.soma().get_xlabel()
    assert "<td>PVLP</td>" in drosim.report(result, tmp_path / "r.html").read_text("utf-8")


def test_without_places_there_is_a_schematic_that_says_so_and_a_film(tmp_path):
    drive = {"neurons": "in", "rate": 200, "start": "60ms"}
    result = drosim.run(planted(), drive=drive, duration="120ms", storm_threshold=1e4)
    assert "made up" in result.plot.soma().get_xlabel()
    with Image.open(drosim.film(result, tmp_path / "f.gif")) as gif:
        coloured = []
        for frame in range(gif.n_frames):
            gif.seek(frame)
            brain = np.asarray(gif.convert("RGB"), int)[:, :750]
            coloured.append(int((np.ptp(brain, axis=2) > 60).sum()))
    assert [count > 0 for count in coloured] == [False] * 3 + [True] * 3
