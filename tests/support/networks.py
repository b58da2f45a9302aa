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


def planted(seed=0, scale=1.0):
    """in → relay → out, with a brake on out, among 40 types that fire and do not reach it.

    "mute" never fires, and "back" excites out only if it is activated.
    """
    rng = np.random.default_rng(seed)
    types = ["in"] * 10 + ["relay"] * 4 + ["brake"] * 2 + ["out"] * 3 + ["mute", "back"]
    types += [f"bystander{i:02}" for i in range(40)] + [None]
    of = {name: [i for i, t in enumerate(types) if t == name] for name in types}
    links = [("in", "relay", 25), ("in", "brake", 14), ("relay", "out", 50), ("brake", "out", 50)]
    edges = [
        (a, b, n)
        for pre, post, n in [*links, ("back", "out", 300)]
        for a in of[pre]
        for b in of[post]
    ]
    edges += [(a, b, rng.integers(8, 30)) for a in of["in"] for b in range(21, 61)]
    edges += [(*rng.integers(21, 61, 2), 20) for _ in range(60)]
    edges = [(a, b, max(1, round(n * scale))) for a, b, n in edges]
    sign = [-1 if name == "brake" else 1 for name in types]
    return connectome(range(len(types)), edges, sign, name="planted", type=types)


def igniting(size=300, seed=0):
    """Ten "in" cells feed a recurrent excitatory "loop", which storms at the default w_syn."""
    rng = np.random.default_rng(seed)
    edges = np.column_stack(
        [
            rng.integers(0, size, 20 * size),
            rng.integers(10, size, 20 * size),
            np.full(20 * size, 40),
        ]
    )
    return connectome(
        range(size), edges, name="igniting", type=["in"] * 10 + ["loop"] * (size - 10)
    )


def six(name="six"):
    """S → A → OUT, S → B → OUT and S → C → D. With w_syn = 1 only S → B is too weak."""
    edges = [(1, 2, 60), (2, 4, 60), (1, 3, 5), (3, 4, 60), (1, 5, 60), (5, 6, 60)]
    return connectome(range(1, 7), edges, name=name, type=["S", "A", "B", "OUT", "C", "D"])


SIX = {"model": {"w_syn": 1}, "drive": {"S": 100}, "duration": "300ms", "storm_threshold": 1e4}


def small_eye(names=("assignedOlHex1", "assignedOlHex2"), centre=(18, 19)):
    """A patch of a right eye, whose T4 and T5 cells have no column. T4a excites "wide"."""
    patch = [(centre[0] + a, centre[1] + b) for a in range(-3, 4) for b in range(-3, 4)]
    kinds = ["Mi1", "Tm1", *(f"T{n}{way}" for n in (4, 5) for way in "abcd")]
    size, count = len(patch), len(patch) * len(kinds)
    edges = [
        (size * (kind > 5) + at, size * kind + at, 9) for kind in range(2, 10) for at in range(size)
    ]
    edges += [(2 * size + at, count, 9) for at in range(size)]
    places = {
        name: [at[axis] for at in patch] * 2 + [None] * (8 * size + 1)
        for axis, name in enumerate(names)
    }
    types = [*np.repeat(kinds, size), "wide"]
    return connectome(range(count + 1), edges, type=types, side=["R"] * (count + 1), **places)


def pair_among_idle():
    """A excites B, and I inhibits it, among 1,000 idle cells."""
    types, sign = ["A", "B", "I", *[None] * 1000], [1, 1, -1, *[1] * 1000]
    return connectome(range(1003), [(0, 1, 200), (2, 1, 300)], sign, name="net", type=types)
