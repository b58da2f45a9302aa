"""What it takes to act on a hit: its cells, its transmitter, lines that cover it, and links."""

import collections
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.lines import covering
from drosim.base.arrays import Ints, Row, to_arrow
from drosim.connectome.connectome import Connectome
from drosim.connectome.datasets.known import traits_of
from drosim.connectome.groups import Groups
from drosim.connectome.naming.public_tables import anatomy_terms
from drosim.connectome.naming.vocabulary import COMMON, own_names
from drosim.connectome.variants import confidence_of

HITS = "hits.parquet"
_NAMED_LINES = 5
_TEXTS = ("lines", "full_name", "codex", "virtual_fly_brain", "neuronbridge", "ids")
_SCHEMA = pa.schema(
    [
        ("candidate", pa.string()),
        ("n_neurons", pa.int64()),
        ("transmitter", pa.string()),
        ("transmitter_share", pa.float64()),
        ("confidence", pa.float64()),
        *((name, pa.string()) for name in _TEXTS),
    ]
)


def hits_table(fly: Connectome, hits: Groups, lines: Groups | None) -> pa.Table:
    """Returns a row for each of the hits."""
    confidence = confidence_of(fly.annotations)
    is_public = own_names(fly.origin.dataset) is not None and not fly.synthetic
    rows = []
    for name, cells in zip(hits.names, hits, strict=True):
        transmitters = np.array(fly.annotations["transmitter"].take(to_arrow(cells)).to_pylist())
        commonest, count = collections.Counter(transmitters.tolist()).most_common(1)[0]
        sureness = confidence[cells[transmitters == commonest]]
        covers = covering(lines, cells, fly.n_neurons)[:_NAMED_LINES] if lines else []
        rows.append(
            {
                "candidate": name,
                "n_neurons": len(cells),
                "transmitter": commonest,
                "transmitter_share": count / len(cells) if commonest else None,
                "confidence": None if np.isnan(sureness).all() else np.nanmean(sureness),
                "lines": ", ".join(lines.names[c.line] for c in covers) if lines else None,
                "ids": ",".join(map(str, fly.graph.ids[cells].tolist())),
                **(_links(fly, cells) if is_public else {}),
            }
        )
    return pa.Table.from_pylist(rows, _SCHEMA)


def _links(fly: Connectome, cells: Ints) -> Row:
    """Returns addresses of the first cell, and of the cells' type if they share one."""
    first = fly.graph.ids[cells[0]]
    links: dict[str, Any] = {"neuronbridge": f"https://neuronbridge.janelia.org/search?q={first}"}
    if page := traits_of(fly.origin.dataset).cell_page:
        links["codex"] = page.format(first)
    types = fly.selecting.lexicon.vocabulary(COMMON)
    codes = np.unique(types.codes[cells]).tolist()
    names = types.names_of(codes[0]) if codes[-1] == codes[0] < len(types.labels) else []
    if len(names) == 1 and (known := anatomy_terms().get(names[0])):
        term, links["full_name"] = known
        links["virtual_fly_brain"] = f"https://virtualflybrain.org/reports/{term.replace(':', '_')}"
    return links
