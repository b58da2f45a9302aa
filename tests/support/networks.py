"""Small connectomes for tests."""

import numpy as np
import pyarrow as pa

from drosim.connectome.annotations import annotate
from drosim.connectome.connectome import Origin, assemble
from drosim.connectome.graph import EdgeCollector
from drosim.connectome.signs import signs_of

BIG = 720575940600000000


def connectome(ids, edges=(), sign=None, name="test", groups=None, **columns):
    """`ids` ascend, and `edges` are rows of presynaptic ID, postsynaptic ID and synapses."""
    ids = np.array(ids, np.int64)
    pre, post, synapses = np.array(edges, np.int64).reshape(-1, 3).T
    columns = {name: pa.array(values) for name, values in columns.items()}
    if sign is None:
        sign = signs_of(columns["transmitter"]) if "transmitter" in columns else np.ones(len(ids))
    sign = np.array(sign, np.int8)
    collector = EdgeCollector(ids, name)
    collector.add(np.searchsorted(ids, pre), np.searchsorted(ids, post), synapses.astype(np.int32))
    origin = Origin("test", "made up for a test", groups=groups or {})
    return assemble(name, collector.build(sign), annotate(ids, sign, columns), origin)


def chain(synapses=200):
    """A → B → C, each strong enough to pass on a spike."""
    return connectome([1, 2, 3], [(1, 2, synapses), (2, 3, synapses)], type=["A", "B", "C"])


def toy_connectome():
    """Sugar cells excite MN9 through a relay, and GNG232 inhibits it. Others just sit there."""
    cells = [
        (10, "LB3b", "LB3b_L", "L", "acetylcholine", "labellar bristle"),
        (11, "LB3c", "LB3c_R", "R", "acetylcholine", "labellar bristle"),
        (20, "relay", "relay_R", "R", "dopamine", None),
        (30, "GNG232", "GNG232_L", "L", "gaba", None),
        (40, "DNp01", "DNp01(GF)_R", "R", "acetylcholine", None),
        (41, "DNp02", "DNp02_L", "L", "unclear", None),
        (50, "R1-R6", None, None, "histamine", None),
        (51, "KCa'b'", "a,b", "M", None, None),
        (BIG + 27499000, "<b>\x1b[31m", None, "R", "glutamate", None),
        (BIG + 27499520, "MN9", "MN9_L", "L", "acetylcholine", None),
        (BIG + 27499530, "MN9", "MN9_R", "R", "acetylcholine", None),
    ]
    idle = [(BIG + 10**8 + 7 * i, None, None, None, "acetylcholine", None) for i in range(400)]
    ids, *values = zip(*cells, *idle, strict=True)
    mn9 = BIG + 27499530
    edges = [(10, 20, 60), (11, 20, 60), (10, 30, 90), (20, mn9, 150), (30, mn9, 40), (20, 40, 3)]
    names = ("type", "instance", "side", "transmitter", "subclass")
    columns = dict(zip(names, values, strict=True))
    columns["hex1"] = [12.0, 12.5] + [None] * (len(ids) - 2)
    columns["somaLocation"] = [[1, 2, 3]] + [None] * (len(ids) - 1)
    return connectome(ids, edges, name="toy", groups={"sugar": "type:LB3b,LB3c"}, **columns)
