"""A tiny fly that turns towards the antenna with more odour."""

from support.networks import connectome

ODOUR = {"name": "response", "x": 12, "y": 4, "reach": 15}
# Its own, so that how far it turns does not follow the default gains.
DECODER = [
    {"does": "turn", "neurons": "DNa02", "gain": 2},
    {"does": "speed", "neurons": "DNp09", "gain": 0.2},
    {"does": "stop", "neurons": "DNg60", "gain": 0.02},
    {"does": "reverse", "neurons": "DNp50", "gain": 0.4},
]
KEYS = {
    "duration": "1s",
    "storm_threshold": 1e4,
    "body": {
        "kind": "point",
        "antennae": 8,
        "smoothing": "50ms",
        "nose": {"table": {"DM1": 1}},
        "decoder": DECODER,
    },
    "arena": {"odour": ODOUR},
}


def smeller():
    """On each side, 10 receptors excite a relay, and that DNa02. "idle" never fires."""
    types = [
        *["ORN_DM1"] * 20,
        "relay",
        "relay",
        "DNa02",
        "DNa02",
        "DNp50",
        "DNg60",
        "DNp09",
        "idle",
    ]
    side = ["L"] * 10 + ["R"] * 10 + ["L", "R", "L", "R"] + ["L"] * 4
    edges = [(n, 20 + n // 10, 16) for n in range(20)] + [
        (20, 22, 250),
        (21, 23, 250),
        (27, 22, 99),
    ]
    return connectome(range(28), edges, name="smeller", type=types, side=side)
