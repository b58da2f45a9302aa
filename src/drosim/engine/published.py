"""`drosim verify --published`: the sugar series of Shiu et al. 2024, against their figures."""

from typing import Any, TypedDict

import numpy as np

from drosim.base.errors import InputError
from drosim.connectome.connectome import Connectome
from drosim.connectome.datasets.shiu import CELLS
from drosim.engine.runs import run

CONNECTOME = "shiu-630"
# The first MN9's mean rate in the paper, by the rate of the sugar neurons, both in Hz.
PAPER = {10: 0.0, 50: 19.4, 100: 65.7, 150: 83.7, 200: 93.2}
TOLERANCE_HZ = 5.0
TRIALS = 30


class SeriesPoint(TypedDict):
    sugar_hz: int
    paper_hz: float
    rate: float
    rate_sd: float
    agrees: bool


class PublishedCheck(TypedDict):
    passed: bool
    connectome: str
    synthetic: bool
    readout: str
    tolerance_hz: float
    series: list[SeriesPoint]


def check_published(fly: Connectome, **options: Any) -> PublishedCheck:
    """Checks the published experiment.

    The paper's random kicks differ from ours, so this compares rates and not spikes.
    """
    mn9 = CELLS["MN9"][0]
    if not np.isin(np.array([mn9, *CELLS["sugar"]], np.int64), fly.graph.ids).all():
        raise InputError(f"{fly.name} lacks the paper's sugar cells or its MN9. Use {CONNECTOME}.")
    series: list[SeriesPoint] = []
    for rate, expected in PAPER.items():
        drive = {"neurons": CELLS["sugar"], "rate": rate}
        measured = (
            run(fly, drive=drive, duration="1s", trials=TRIALS, **options).rates([mn9]).iloc[0]
        )
        series.append(
            {
                "sugar_hz": rate,
                "paper_hz": expected,
                "rate": float(measured["rate"]),
                "rate_sd": float(measured["rate_sd"]),
                "agrees": bool(abs(measured["rate"] - expected) <= TOLERANCE_HZ),
            }
        )
    return {
        "passed": all(point["agrees"] for point in series),
        "connectome": fly.name,
        "synthetic": fly.synthetic,
        "readout": mn9,
        "tolerance_hz": TOLERANCE_HZ,
        "series": series,
    }
