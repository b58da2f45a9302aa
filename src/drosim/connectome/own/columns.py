"""Which column of a user's table holds what: as the user says, by its name, or by its content."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from drosim.base.errors import InputError, shown, suggest, warn
from drosim.connectome.annotations import coded
from drosim.connectome.signs import transmitter_named
from drosim.tables.table import Column, Table, is_text, listed, plain_name
from drosim.tables.values import to_numbers

# What neuPrint, Codex, CAVE and the releases call each, in order of preference.
USUAL_NAMES = {
    "pre": (
        "pre", "bodyId_pre", "body_pre", "pre_root_id", "pre_pt_root_id", "Presynaptic_ID",
        "pre_id", "source",
    ),
    "post": (
        "post", "bodyId_post", "body_post", "post_root_id", "post_pt_root_id", "Postsynaptic_ID",
        "post_id", "target",
    ),
    "weight": (
        "weight", "syn_count", "n_syn", "synapses", "synapse_count", "count",
        "Excitatory x Connectivity", "Connectivity", "n_synapses", "num_synapses", "syn", "Freq",
    ),
    "id": (),
    "type": ("type", "cell_type", "primary_type", "Primary Cell Type"),
    "instance": ("instance",),
    "superclass": ("superclass",),
    "class": ("class", "cell_class"),
    "subclass": ("subclass", "cell_sub_class"),
    "side": ("side", "somaSide", "rootSide", "hemisphere"),
    "transmitter": (
        "transmitter", "neurotransmitter", "consensus_nt", "nt_type", "top_nt", "predicted_nt",
        "nt", "Predicted NT type", "neurotransmitter_predicted",
    ),
    "sign": ("sign",),
}  # fmt: skip
NAMING_ADVICE = 'Say which is which with --column {0}=NAME, or in Python columns={{"{0}": NAME}}.'
_OPPOSITES = (
    ("pre", "post"), ("source", "target"), ("from", "to"), ("upstream", "downstream"),
    ("src", "dst"), ("src", "tgt"), ("sender", "receiver"),
)  # fmt: skip
_OF_THE_TARGET = re.compile("post|target|downstream|receiver")
_SCORE_NAME = re.compile(r"^(?:nt|prob|score)_|_(?:avg|prob|score|mean)$", re.IGNORECASE)

Named = Mapping[str, str]  # the columns that the user has named, by what they hold


def checked_names(columns: object) -> Named:
    if not isinstance(columns := columns or {}, Mapping):
        raise InputError(f'columns = {shown(columns)} is not a dict, such as {{"pre": "from"}}.')
    if wrong := sorted(columns.keys() - USUAL_NAMES.keys()):
        role = wrong[0]
        raise InputError(
            f"columns: {shown(role)} is not one of {', '.join(USUAL_NAMES)}."
            f"{suggest(str(role), USUAL_NAMES)}"
        )
    return {role: str(name) for role, name in columns.items()}


def columns_for(table: Table, role: str, named: Named) -> list[int]:
    return table.find_all([named[role]] if role in named else USUAL_NAMES[role])


def missing(table: Table, role: str, named: Named) -> InputError:
    return InputError(
        f"{table.source} has no column {named.get(role, role)}. {NAMING_ADVICE.format(role)}\n"
        f"Its columns are: {listed(table.names)}."
    )


def edge_ends(names: Sequence[str], named: Named) -> tuple[int, int] | None:
    """Finds the columns of an edge's two ends: by their usual names, or else the one pair of names
    like source_x and target_x.
    """
    plain = [plain_name(name) for name in names]
    pre, post = (
        [plain.index(p) for p in map(plain_name, aliases) if p and p in plain]
        for aliases in ([named[r]] if r in named else USUAL_NAMES[r] for r in ("pre", "post"))
    )
    if pre and post:
        return pre[0], post[0]
    pairs = [
        (index, plain.index(other))
        for index, name in enumerate(plain if "pre" not in named and "post" not in named else ())
        for first, second in _OPPOSITES
        if first in name and (other := name.replace(first, second, 1)) in plain
    ]
    pairs = [pair for pair in pairs if "id" in plain[pair[0]]] or pairs
    return pairs[0] if len(pairs) == 1 else None


def transmitter_columns(table: Table, named: Named) -> list[int]:
    """Returns one column of labels, or else a column of scores for each transmitter, or none."""
    usual = columns_for(table, "transmitter", named)
    if "transmitter" in named:
        return usual
    free = [i for i, name in enumerate(table.names) if not _OF_THE_TARGET.search(plain_name(name))]
    sample = dict(zip(free, table.sample(free), strict=False))
    usual = [i for i in usual if i in sample and sample[i].values.null_count < len(sample[i].rows)]
    if usual:
        return usual[:1]
    holding = [index for index, column in sample.items() if _holds_transmitters(column.values)]
    if holding:
        others = (
            f", and not {listed([table.names[i] for i in holding[1:]])}" if len(holding) > 1 else ""
        )
        warn(
            f"{table.source}: the transmitters are taken from {table.names[holding[0]]}{others}. "
            + NAMING_ADVICE.format("transmitter")
        )
        return holding[:1]
    scores = [index for index in free if _scored(table.names[index])]
    return scores if len(scores) > 1 else columns_for(table, "transmitter", named)[:1]


def transmitter_labels(columns: Sequence[Column]) -> pa.Array:
    """Returns the transmitters in drosim's spelling. Of scores, the largest gives the label."""
    if len(columns) > 1:
        filled = [Column(c.values.fill_null(_zero(c)), c.name, c.rows, c.source) for c in columns]
        scores = np.column_stack([np.zeros(len(columns[0].rows)), *map(to_numbers, filled)])
        return pa.array([None, *(_scored(c.name) for c in columns)]).take(scores.argmax(axis=1))
    codes, labels = coded(columns[0].values)
    names = [transmitter_named(label) for label in labels]
    if unknown := sorted(label for label, name in zip(labels, names, strict=True) if not name):
        warn(
            f"{columns[0].source}: drosim has no sign for the transmitters "
            f"{', '.join(unknown[:10])}. They count as unclear, and those neurons have no output. "
            "Rename them, or add a column `sign`."
        )
    return pa.array([*(name or "unclear" for name in names), None], pa.string()).take(codes)


def _zero(column: Column) -> str | int:
    return "0" if is_text(column.values) else 0


def _scored(name: str) -> str | None:
    found = transmitter_named(_SCORE_NAME.sub("", name))
    return None if found == "unclear" else found


def _holds_transmitters(values: pa.Array) -> bool:
    if not is_text(values):
        return False
    names = [transmitter_named(label) for label in values.drop_null().to_pylist()]
    clear = [name for name in names if name != "unclear"]
    return 2 * sum(map(bool, clear)) > len(clear)
