"""The tables of the fast photoreceptor. kernels/microvilli/fast_cell.hpp has the same numbers."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from drosim import _core

FILE = Path(__file__).with_name("bumps.npz")

LEVEL_MS = 8
LEVELS = 192
LEVELS_IN_BIN = 8
BINS = 24  # of fatigue
LATENCY_MS = 128
FILTER_STAGES = 4
SAMPLES = 32
LATENCY_SAMPLES = 128
NS_NODES = (5 / 3) ** np.arange(13)
V_NODES = np.array([-3.0, -8.0, -18.0, -45.0])
STAGE_MS = 0.4 * 1.5 ** np.arange(8)  # a bump's shape is that of four such stages in a row

NODE = np.dtype(
    [
        ("chance", "f4", LEVELS),
        ("latency", "u1", (BINS, LATENCY_SAMPLES)),
        ("fatigue", "u1", (BINS, SAMPLES)),
        ("width", "u1", (BINS, SAMPLES)),
        ("area", "f4", (BINS, SAMPLES)),
    ]
)


@functools.cache
def bump_tables() -> "_core.BumpTables":
    from drosim import _core

    samples = np.empty((len(NS_NODES), len(V_NODES)), NODE)
    with np.load(FILE, allow_pickle=False) as fitted:
        for name in fitted:
            samples[name] = fitted[name]
    drives = -V_NODES / (1060 + 179.0952 * np.exp(-0.03960793 * V_NODES))
    return _core.BumpTables(samples.ravel().view(np.uint8), drives, STAGE_MS)
