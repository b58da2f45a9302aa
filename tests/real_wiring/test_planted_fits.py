"""Planted values of several kinds, from noisy recordings that were made with other seeds."""

import numpy as np
import pytest

import drosim
import planted_traces
from planted_fits import CELLS, DRIVES, LABS, recordings

pytestmark = pytest.mark.slow
LOOMING = [{"drive.LC4.rate": a, "drive.LPLC2.rate": b} for a, b in DRIVES]


def assert_found(found, truth):
    for row, value in zip(found.parameters.itertuples(), truth, strict=True):
        assert (row.low <= value <= row.high, row.determined) == (True, True), row


@pytest.mark.parametrize("lab", list(LABS.values())[1:], ids=["Hz", "dff"])
def test_a_pathway_a_gain_and_a_threshold(flywire, lab):
    def experiment(factor, gain, threshold):
        pathway = {"from": "LC4", "to": "DNp01", "factor": factor}
        cells = {"neurons": "DNp02", "v_threshold": threshold}
        return {"duration": "300ms", "pathway": pathway, "gain": {"DNp04": gain}, "cells": cells}

    truth = 2.2, 0.6, -41
    table = recordings(flywire, experiment(*truth), LOOMING, CELLS, lab, np.random.default_rng(1))
    free = {"pathway.factor": (0.1, 10), "gain.factor": (0.1, 10), "cells.v_threshold": (-51, -25)}
    assert_found(drosim.fit(flywire, experiment(1, 1, -45), recordings=table, free=free), truth)


def test_a_senses_key_with_a_profile(flywire, door):
    odours = [
        "ethyl acetate",
        "3-octanol",
        "benzaldehyde",
        "1-hexanol",
        "isopentyl acetate",
        "2-heptanone",
    ]
    cells = ["DM1_lPN", "DM2_lPN", "DL5_adPN", "VM2_adPN", "DM3_adPN"]
    keys, conditions = (
        {"duration": "200ms", "profile": "adult-1"},
        [{"odour.name": name} for name in odours],
    )
    planted = {**keys, "odour": {"name": odours[0], "top_rate": 60}}
    table = recordings(
        flywire, planted, conditions, cells, (3, 4, 0, "rate"), np.random.default_rng(2)
    )
    found = drosim.fit(flywire, keys, recordings=table, free={"odour.top_rate": (10, 1000)})
    assert_found(found, [60])
    assert drosim.run(flywire, found.fitted).rates("class:ALPN")["rate"].max() > 0


def test_a_prediction_from_values_that_trade_off_holds_the_truth_of_unseen_silencings(flywire):
    found = planted_traces.held(flywire, seed=21)
    assert not found["determined"].any()
    assert found["truth"].between(found["low"] - 0.5, found["high"] + 0.5).all()
    # What the trade-off leaves open is wide, and what it does not touch is narrow.
    widths = (found["high"] - found["low"]).groupby(found["silence.neurons"]).max()
    assert widths["LC4"] > 2 * widths["PVLP010"]
