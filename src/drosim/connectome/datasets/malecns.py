"""MaleCNS v1.0: the brain and nerve cord of a male fly."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base.arrays import Longs
from drosim.base.errors import InputError
from drosim.connectome.annotations import annotate, standard_sides
from drosim.connectome.connectome import Origin, fitting_groups
from drosim.connectome.datasets.release import Parts, Release, ReleaseFile, Traits
from drosim.connectome.edge_lists import aligned, collect, edge_batches, open_columns, read_by_id
from drosim.connectome.signs import signs_of

CITATION = "Berg et al. 2026, Cell 189:5504; CC BY 4.0"
GROUPS = {
    "auditory": "subclass:auditory",
    "olfactory": "class:olfactory",
    "mechanosensory": "class:mechanosensory",
    "gustatory": "class:gustatory",
    "sugar": "type:LB3b,LB3c",
    "bitter": "type:LB1a,LB1b,LB1c,LB1d",
    "looming": "type:LC4,LPLC2",
    "descending": "superclass:descending_neuron",
    "motor": "superclass:*_motor",
}
# For each group, the first selector that names a neuron counts. Other releases of this layout may
# divide the taste cells otherwise.
OWN_GROUPS = (
    *GROUPS.items(),
    ("sugar", "type:LB3b | type:LB3c"),
    ("sugar", "type:LB3*"),
    ("bitter", "type:LB1a | type:LB1b | type:LB1c | type:LB1d"),
    ("bitter", "type:LB1*"),
    ("tactile", "class:mechanosensory_tactile"),
    ("proprioceptive", "class:mechanosensory_proprioceptive"),
)
_URL = "https://storage.googleapis.com/flyem-male-cns/v1.0/connectome-data/flat-connectome/"


def read(annotation_file: Path, transmitter_file: Path, weight_file: Path) -> Parts:
    ids, columns = _read_neurons(annotation_file)
    with open_columns(transmitter_file, "body", "consensus_nt") as (table, (body, label)):
        confidence = [i for i, name in enumerate(table.names) if name == "predicted_nt_confidence"]
        bodies, labels = read_by_id(table, body, [label, *confidence])
    columns |= {table.names[i]: aligned(labels[table.names[i]], bodies, ids) for i in confidence}
    columns["transmitter"] = aligned(labels[table.names[label]], bodies, ids)
    sign = signs_of(columns["transmitter"])
    with open_columns(weight_file, "body_pre", "body_post", "weight") as (table, edge_columns):
        edges, dropped = collect(edge_batches(table, edge_columns), ids, table.source)
    graph = edges.build(sign)
    notes = edges.notes(dropped, "touch a fragment, which is a body without a superclass")
    annotations = annotate(ids, sign, columns)
    groups = fitting_groups(ids, annotations, OWN_GROUPS)
    return graph, annotations, Origin("malecns", CITATION, groups=groups, import_notes=notes)


def _read_neurons(path: Path) -> tuple[Longs, dict[str, pa.Array]]:
    with open_columns(path, "bodyId", "superclass") as (table, (body, superclass)):
        ids, columns = read_by_id(table, body, [i for i in range(len(table.names)) if i != body])
    # Not by status, which would lose the photoreceptors.
    is_neuron = np.asarray(columns[table.names[superclass]].is_valid())
    if not is_neuron.any():
        raise InputError(f"{path}: no row has a superclass, so there are no neurons.")
    columns = {name: values.filter(is_neuron) for name, values in columns.items()}
    # A sensory cell's soma lies outside the volume, so only its root has a side.
    if sides := [standard_sides(columns[n]) for n in ("somaSide", "rootSide") if n in columns]:
        columns["side"] = pc.coalesce(*sides)
    return ids[is_neuron], columns


RELEASE = Release(
    name="malecns",
    title="MaleCNS v1.0: adult male brain and nerve cord",
    files=(
        ReleaseFile(
            _URL + "body-annotations-male-cns-v1.0-minconf-0.5.feather",
            "2177e246113e4cfbf1e7772ec37c6da1955ff22e8063d0b1f833101f99a9a3b2",
            14_483_314,
            "body-annotations*.feather",
        ),
        ReleaseFile(
            _URL + "body-neurotransmitters-male-cns-v1.0.feather",
            "95c9289220663abeb3409f3ad9e5a7f8a53f8093f5139d15502cd08da8879621",
            43_282_834,
            "body-neurotransmitters*.feather",
        ),
        ReleaseFile(
            _URL + "connectome-weights-male-cns-v1.0-minconf-0.5.feather",
            "e35da783d1c686b2b58b3b87cd6a403ae43bfcfba8bff28e08ef752c1a56afc1",
            1_051_241_946,
            "connectome-weights*.feather",
        ),
    ),
    totals={"neurons": 166_700, "edges": 25_582_938, "synapses": 124_177_617},
    disk_bytes=1_450_000_000,
    read=read,
    groups=OWN_GROUPS,
    traits=Traits(
        "M",
        "MaleCNS has about 1.8 times the synapses per neuron, so most stimuli set off a storm; "
        "others use 0.146 to 0.192 mV.",
        segmentation="precomputed://gs://flyem-male-cns/v1.0/segmentation",
        shapes="JRCFIB2022M",
        nm_a_unit=(8, 8, 8),
    ),
)
