"""BANC and MANC, in the common layout that the Lee lab compiles them to."""

import functools
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base.arrays import Longs, Mask
from drosim.base.errors import InputError
from drosim.connectome.annotations import annotate, coded, standard_sides
from drosim.connectome.connectome import Origin, fitting_groups
from drosim.connectome.datasets.release import Parts, Release, ReleaseFile, Traits
from drosim.connectome.edge_lists import collect, edge_batches, open_columns, read_by_id
from drosim.connectome.signs import SIGNS, dominant_transmitter, signs_of, transmitter_named


def _tasting(taste: str) -> str:
    """Returns a selector for a taste, as in "sugar, Gr64f", and not the hemolymph_sugar that cells
    in the brain sense.
    """
    return f'cell_function_detailed:{taste}* | cell_function_detailed:"*, {taste}*"'


# For each group, the first selector that names a neuron counts.
GROUPS = (
    ("sensory", "superclass:*sensory*"),
    ("auditory", "type:JO-A*,JO-B*"),
    ("auditory", "subclass:*auditory*"),
    ("auditory", "subclass:auditory"),
    ("olfactory", "class:olfactory*"),
    ("olfactory", "type:ORN_*"),
    ("mechanosensory", "class:mechanosensory*"),
    ("mechanosensory", "class:mechanosensory | cell_function:tactile | class:bristle*"),
    ("tactile", "cell_function:tactile | class:mechanosensory_tactile"),
    ("tactile", "class:*bristle_neuron and not class:taste*"),
    ("proprioceptive", "cell_function:proprioception | class:mechanosensory_proprioceptive"),
    ("proprioceptive", "class:hair_plate* | class:campaniform* | class:strand*"),
    ("gustatory", "class:*gustatory*"),
    ("gustatory", "class:*taste* and not class:*tactile*"),
    ("gustatory", "class:*taste* | cell_function:gustatory*"),
    ("sugar", f"{_tasting('sugar')} | {_tasting('sweet')} | type:LB3b,LB3c"),
    ("sugar", "type:LB3*"),
    ("bitter", f"{_tasting('bitter')} | type:LB1a,LB1b,LB1c,LB1d"),
    ("bitter", "type:LB1*"),
    ("looming", "type:LC4,LPLC2"),
    ("descending", "superclass:descending*"),
    ("ascending", "superclass:ascending*"),
    ("motor", "superclass:*motor*"),
)
_URL = "https://storage.googleapis.com/lee-lab_brain-and-nerve-cord-fly-connectome/compiled_data/"
_STANDARD_NAMES = {
    "super_class": "superclass",
    "cell_class": "class",
    "cell_sub_class": "subclass",
    "cell_type": "type",
}
_TRANSMITTER = "neurotransmitter_predicted"
VERIFIED = "neurotransmitter_verified"
_CITATIONS = {
    "banc": "Bates et al. 2026, Nature 656:957; CC BY 4.0",
    "manc": "Takemura et al. 2024, eLife 13:RP97769; CC BY 4.0",
}


def read(name: str, id_column: str, neuron_file: Path, edge_file: Path) -> Parts:
    ids, columns, notes = _read_neurons(name, id_column, neuron_file)
    sign = signs_of(columns["transmitter"])
    with open_columns(edge_file, "pre", "post", "count") as (table, chosen):
        edges, dropped = collect(edge_batches(table, chosen), ids, table.source)
    graph = edges.build(sign)
    annotations = annotate(ids, sign, columns)
    notes += edges.notes(dropped, "touch something that is not a listed neuron")
    groups = fitting_groups(ids, annotations, GROUPS)
    return graph, annotations, Origin(name, _CITATIONS[name], groups=groups, import_notes=notes)


def _read_neurons(
    name: str, id_column: str, path: Path
) -> tuple[Longs, dict[str, pa.Array], tuple[str, ...]]:
    marks = ("proofread", "roughly_proofread") if name == "banc" else ()
    with open_columns(path, id_column, "super_class", _TRANSMITTER, *marks) as (table, (key, *_)):
        ids, columns = read_by_id(table, key, [i for i in range(len(table.names)) if i != key])
    notes: tuple[str, ...] = ()
    if marks:
        kept = np.logical_or.reduce([_is_one_of(columns[mark], "true") for mark in marks])
        kept &= ~_is_one_of(columns["super_class"], "glia", "trachea", "not_a_neuron")
        if not kept.any():
            raise InputError(f"{path}: no row is a proofread neuron.")
        notes = (f"Left out {int((~kept).sum()):,} rows that are not proofread neurons.",)
        ids = ids[kept]
        columns = {title: values.filter(kept) for title, values in columns.items()}
    columns = {_STANDARD_NAMES.get(title, title): values for title, values in columns.items()}
    columns["side"] = standard_sides(columns.get("side", pa.nulls(len(ids), pa.string())))
    codes, labels = coded(columns[_TRANSMITTER])
    names = [transmitter_named(label) or "unclear" for label in labels]
    if unsigned := [label for label in labels if not transmitter_named(label)]:
        notes += (f"Neurons of {', '.join(sorted(unsigned))} count as unclear, without output.",)
    columns["transmitter"] = pa.array([*names, None], pa.string()).take(codes)
    if VERIFIED in columns:
        pairs = zip(columns[VERIFIED].to_pylist(), columns["transmitter"].to_pylist(), strict=True)
        chosen, rules = zip(*(_verified_or(*pair) for pair in pairs), strict=True)
        columns |= {
            "transmitter": pa.array(chosen, pa.string()),
            "transmitter_rule": pa.array(rules),
        }
    return ids, columns, notes


@functools.cache
def _verified_or(verified: str | None, predicted: str | None) -> tuple[str | None, str]:
    """Returns the transmitter, and the rule that gave it.

    Nitric oxide only ever comes with another.
    """
    listed = [word for word in re.findall(r"[\w-]+", verified or "") if word != "nitric_oxide"]
    measured = [transmitter_named(word) or word for word in listed]
    if not (measured := [name for name in measured if name != "unclear"]):
        return predicted, "predicted"
    signed = [name for name in measured if name in SIGNS] or ["unclear"]
    either = predicted if predicted in signed else signed[0]
    return dominant_transmitter(signed) or either, "verified"


def _is_one_of(values: pa.Array, *texts: str) -> Mask:
    return np.asarray(pc.is_in(pc.utf8_lower(values.cast(pa.string())), pa.array(texts)))


def _file(path: str, sha256: str, size: int, pattern: str) -> ReleaseFile:
    return ReleaseFile(_URL + path, sha256, size, pattern, refreshed=True)


BANC = Release(
    name="banc",
    title="BANC 888: adult female brain and nerve cord",
    files=(
        _file(
            "banc_888/banc_888_meta.feather",
            "60a7c2252841c9f05aef0803c84bc3be7802b211f6bd2a40cef123ee3ad6265f",
            57_550_730,
            "banc_888_meta*.feather",
        ),
        _file(
            "banc_888/banc_888_edgelist_simple_v2.feather",
            "363fdef3813b72a5e45a42f17034cd5a544b654c838929cecf6e1ce5f60625cb",
            305_250_378,
            "banc_888_edgelist_simple*.feather",
        ),
    ),
    totals={"neurons": 155_858},
    disk_bytes=700_000_000,
    read=functools.partial(read, "banc", "banc_888_id"),
    groups=GROUPS,
    traits=Traits(
        "F",
        segmentation="precomputed://gs://lee-lab_brain-and-nerve-cord-fly-connectome/neuron_meshes",
        shapes="BANC",
        position_is="one marked point of it, which need not be its soma",
        nm_a_unit=(4, 4, 45),
    ),
)
MANC = Release(
    name="manc",
    title="MANC 1.2.1: adult male nerve cord",
    files=(
        _file(
            "manc_121/manc_121_meta.feather",
            "067c88e687ade67bd1e69b88765b4b21596280618cefde0fa43117d4af4a9439",
            1_446_722,
            "manc_121_meta*.feather",
        ),
        _file(
            "manc_121/manc_121_simple_edgelist.feather",
            "c3f9ca6dc9d100e72299b41136d373ffcd60b328624cbfd6ac145f071e0b28ac",
            87_386_906,
            "manc_121_simple_edgelist*.feather",
        ),
    ),
    totals={"neurons": 23_650, "edges": 5_305_354, "synapses": 30_943_884},
    disk_bytes=200_000_000,
    read=functools.partial(read, "manc", "manc_121_id"),
    traits=Traits("M", segmentation="precomputed://gs://manc-seg-v1p2/manc-seg-v1.2"),
)
