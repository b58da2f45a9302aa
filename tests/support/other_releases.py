"""FlyWire's wiring in the files of MaleCNS and BANC, with those releases' own words alone.

Those of MaleCNS are from other projects' inspections of its file. BANC publishes its own list.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from drosim.connectome.datasets import catalogue
from support.data import public_file
from support.releases import write_malecns

MALECNS_SUPERCLASSES = {
    "optic": "ol_intrinsic", "central": "cb_intrinsic", "visual_projection": "visual_projection",
    "visual_centrifugal": "visual_centrifugal", "sensory": "cb_sensory", "motor": "cb_motor",
    "ascending": "ascending_neuron", "descending": "descending_neuron",
    "sensory_ascending": "sensory_ascending",
}  # fmt: skip
MALECNS_CLASSES = (
    "visual", "Kenyon_Cell", "CX", "olfactory", "mechanosensory",
    "unknown_sensory", "gustatory", "ALPN", "ALLN", "DAN", "MBON",
)  # fmt: skip
# MaleCNS gives a column to these, and to no T4 or T5.
WITH_COLUMNS = (
    "L1", "L2", "L3", "L5", "Mi1", "Mi4", "Mi9", "C2", "C3", "T1", "Tm1", "Tm2", "Tm4", "Tm9",
    "Tm20",
)  # fmt: skip
BANC_SUPERCLASSES = {
    "optic": "optic_lobe_intrinsic", "central": "central_brain_intrinsic",
    "endocrine": "visceral_circulatory",
}  # fmt: skip
BANC_CLASSES = {
    "Kenyon_Cell": "kenyon_cell", "MBON": "mushroom_body_output_neuron",
    "DAN": "mushroom_body_dopaminergic_neuron", "ALLN": "antennal_lobe_local_neuron",
    "ALPN": "antennal_lobe_projection_neuron", "olfactory": "olfactory_receptor_neuron",
    "gustatory": "taste_bristle_neuron", "mechanosensory": "bristle_neuron",
    "visual": "photoreceptor_neuron", "CX": "central_complex_intrinsic_neuron",
}  # fmt: skip
BANC_SUBCLASSES = {
    "uniglomerular": "uniglomerular_projection_neuron",
    "multiglomerular": "multiglomerular_projection_neuron",
    "auditory": "johnstons_organ_A_neuron",
}


def edges_of(fly):
    graph = fly.graph
    return np.repeat(graph.ids, np.diff(graph.row_start)), graph.ids[graph.targets], graph.synapses


def labels_of(flywire):
    """`own` is a cell's type as MaleCNS names it, and `match` as both write FlyWire's."""
    table = pd.read_csv(public_file("data/names/olmatching.tsv"), sep="\t")
    table = table[table["matched as"] == "1-to-1"].dropna(subset="Matsliah_type")
    renamed = dict(zip(table["Matsliah_type"], table["OL_type"], strict=True))
    cells = flywire.find().astype({"id": "int64"})
    match = cells["type"].replace({"DNp50": "MDN"})
    own = match.map(renamed | {"CB0701": "MN9"}).fillna(match)
    is_joined = cells["class"].eq("mechanosensory") & cells["type"].str.startswith("JO-", na=False)
    return cells.assign(match=match, own=own, is_of_antenna=is_joined)


def import_as_malecns(name, flywire):
    cells = labels_of(flywire)
    is_vs, is_sensory = (
        cells["type"].str.fullmatch(r"VS\d", na=False),
        cells["superclass"] == "sensory",
    )
    kinds = cells["class"].where(cells["class"].isin(MALECNS_CLASSES))
    is_bristle = kinds.eq("mechanosensory") & ~cells["is_of_antenna"]
    p, q = (pd.to_numeric(cells[axis]).where(cells["type"].isin(WITH_COLUMNS)) for axis in "pq")
    annotations = {
        "bodyId": cells["id"],
        "superclass": cells["superclass"]
        .map(MALECNS_SUPERCLASSES)
        .fillna("cb_intrinsic")
        .mask(kinds.eq("visual"), "ol_sensory"),
        "class": kinds.mask(
            is_bristle,
            np.where(cells.index % 3, "mechanosensory_tactile", "mechanosensory_proprioceptive"),
        ),
        "subclass": cells["subclass"]
        .where(cells["subclass"] == "auditory")
        .mask(kinds.eq("ALPN") & (cells.index % 10 == 0), "BI"),
        "type": cells["own"]
        .mask(is_vs, "VS")
        .mask(cells["subclass"] == "sugar/water", "LB3b")
        .mask(cells["subclass"] == "bitter", "LB1a"),
        "flywireType": cells["match"].mask(is_vs, ",".join(f"VS{n}" for n in range(1, 9))),
        "synonyms": cells["type"].map(
            {
                "DNp50": "Carreira-Rosario 2018: DNp50",
                "DNp09": "Namiki 2018: DNp09; Bidaye et al., 2020: walker",
            }
        ),
        "somaSide": cells["side"].mask(is_sensory),
        "rootSide": cells["side"].where(cells["side"] != "M").fillna("unknown").where(is_sensory),
        "assignedOlHex1": q.astype(float) + 18,
        "assignedOlHex2": p.astype(float) + 19,
        "group": (cells.index // 2).astype(float),
    }
    transmitters = dict(zip(cells["id"], cells["transmitter"], strict=True))
    with tempfile.TemporaryDirectory() as folder:
        columns = {
            key: pa.array(pd.Series(values), from_pandas=True)
            for key, values in annotations.items()
        }
        write_malecns(Path(folder), columns, transmitters, edges_of(flywire), by_column=True)
        catalogue.import_release(name, Path(folder))


def import_as_banc(name, flywire):
    cells, words = labels_of(flywire), pd.read_csv(public_file("data/banc/meta_data_entries.csv"))
    kinds = (
        cells["class"].map(BANC_CLASSES).mask(cells["is_of_antenna"], "chordotonal_organ_neuron")
    )
    functions = {
        "bristle_neuron": "tactile",
        "taste_bristle_neuron": "gustatory",
        "chordotonal_organ_neuron": "proprioception",
    }
    labels = {
        "super_class": cells["superclass"].replace(BANC_SUPERCLASSES),
        "cell_class": kinds,
        "cell_sub_class": cells["subclass"].map(BANC_SUBCLASSES),
        "cell_function": kinds.map(functions),
        "cell_function_detailed": cells["subclass"].map(
            {"sugar/water": "sweet", "bitter": "bitter"}
        ),
        "side": cells["side"].map({"L": "left", "R": "right", "M": "midline"}),
    }
    for column, values in labels.items():
        assert set(values.dropna()) <= set(words[column].dropna()), column
    neurons = {
        "banc_888_id": cells["id"].astype(str),
        **labels,
        "cell_type": cells["own"],
        "fafb_cell_type": cells["match"].mask(
            cells["type"].isin(["DNg60", "DNa02"]), "auto:" + cells["match"]
        ),
        "neurotransmitter_predicted": cells["transmitter"],
        "proofread": "TRUE",
        "roughly_proofread": "TRUE",
    }
    pre, post, count = edges_of(flywire)
    edges = {"pre": pre.astype(str), "post": post.astype(str), "count": count}
    with tempfile.TemporaryDirectory() as folder:
        for file, table in zip(catalogue.RELEASES["banc"].files, (neurons, edges), strict=True):
            pd.DataFrame(table).to_feather(Path(folder, file.name))
        catalogue.import_release(name, Path(folder))
