"""The larval check values of docs/reference/model.md."""

import dataclasses

import pyarrow as pa

from drosim.connectome.connectome import assemble
from support.networks import BIG

L1 = {"drive": {"olfactory": 100}}
L2 = {
    "seed": 7,
    "trials": 3,
    "model": {"w_syn": 0.6, "v_reset": -55},
    "drive": [
        {"neurons": "olfactory", "rate": 150},
        {"neurons": "class:gustatory-external", "rate": 80, "start": "100ms", "stop": "600ms"},
    ],
    "silence": {"neurons": "superclass:LN", "start": "300ms"},
    "current": {"neurons": "superclass:MBON", "mv": 7.5, "stop": "500ms"},
    "gain": {"superclass:KC": 0.25},
}
L3 = {
    "seed": 2**40 + 5,
    "drive": [
        {"neurons": "olfactory", "rate": 100},
        {"neurons": "superclass:sensory", "rate": 20, "start": "200ms", "stop": "700ms"},
        {"neurons": "superclass:PN", "rate": 0},
    ],
    "pathway": [
        {"from": "superclass:LN", "to": "all", "factor": 0.3},
        {"from": "superclass:PN", "to": "superclass:KC", "factor": -0.7},
    ],
}
LARVAL = [
    (L1, 0, (7_242, 137, "71f7cecf8e9b7ade", "4399759dccc74a0a")),
    (L2, 0, (87_472, 1_786, "eb6418e4859f3205", "07c6d609df5a2f6e")),
    (L3, BIG, (13_735, 582, "c48f194d715a54dc", "f43b8ee56ed5cdbb")),
]


def with_ids_raised(fly, offset):
    graph = dataclasses.replace(fly.graph, ids=fly.ids + offset)
    return assemble(
        fly.name, graph, fly.annotations.set_column(0, "id", pa.array(graph.ids)), fly.origin
    )
