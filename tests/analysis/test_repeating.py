"""A stored analysis repeats on its stored cells."""

import json
from pathlib import Path

import numpy as np
import pytest

import drosim
from drosim.base.files import seal_of
from drosim.connectome import store
from support.networks import SIX, six


@pytest.fixture
def fly(cli, empty_home):
    store.save(six())
    Path("sets.csv").write_text("name,id\n1,2\n2,5\n3,1\n")
    Path("out.csv").write_text("id\n4\n")
    return drosim.load("six")


def assert_repeats(screen, **keys):
    found = drosim.robust("s", wirings=2, **keys).table
    labels = list(found.columns[: list(found.columns).index("share")])
    both = found.merge(screen.table, on=labels)
    assert len(both) == len(found) == (screen.table["q"] < 0.05).sum() > 0
    assert both["original"].tolist() == pytest.approx(both["effect"].tolist())
    return found


def test_names_are_never_read_as_selectors_nor_files_read_again(fly):
    screen = drosim.screen(
        fly, SIX, silence_each="sets.csv", readout="file:out.csv", trials=6, out="s"
    )
    Path("out.csv").write_text("id\n6\n")
    Path("sets.csv").unlink()
    assert set(assert_repeats(screen)["candidate"]) == {"1", "3"}


@pytest.mark.parametrize(
    "options",
    [
        {"vary": {"rate": [60, 150], "w_syn": [0.8, 1]}},
        {"pairs": True, "among": "A or B or S"},
        {"measure": "dff", "indicator": "jGCaMP8m", "start": "100ms"},
        {"method": "hold", "measure": "voltage"},
        {"drive": {"neurons": "S", "table": np.array([[200.0], [50.0]]), "every": "150ms"}},
        {"cells": {"neurons": "OUT", "graded": 3}},
        {
            "silence_each": None,
            "activate_each": "type",
            "rate": [100, 300],
            "vary": {"rate": [0, 9]},
        },
    ],
    ids=lambda options: "-".join(options),
)
def test_any_screen_can_be_repeated(fly, options):
    options = {"silence_each": "type", "readout": "OUT", "trials": 6, "out": "s"} | options
    assert_repeats(drosim.screen(fly, SIX, **options))


def as_an_earlier_drosim_kept_it(folder):
    record = json.loads((folder / "analysis.json").read_text())
    for name in ("cells.parquet", "points.json"):
        (folder / name).unlink()
        del record["files"][name]
    (folder / "analysis.json").write_text(json.dumps({**record, "checksum": seal_of(record)}))


def test_an_earlier_screen_that_did_not_keep_its_cells_is_not_guessed_at(fly):
    drosim.screen(fly, SIX, silence_each="type", readout="OUT", trials=6, out="s")
    as_an_earlier_drosim_kept_it(Path("s"))
    with pytest.raises(drosim.InputError, match="did not keep which neurons"):
        drosim.robust("s")


def flip_a_bit(path, share):
    content = bytearray(path.read_bytes())
    content[int(share * len(content))] ^= 4
    path.write_bytes(content)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_every_read_of_a_stored_folder_goes_through_its_checksums(fly, cli, share):
    rule = {"from": "A", "to": "OUT", "by": "B", "rate": 0.01}
    keys = {**SIX, "drive": {"S": 100, "B": 50}}
    drosim.run(fly, keys, plasticity=rule, out="taught")
    drosim.run(fly, keys, plasticity={**rule, "factors": "taught"}, out="again")
    drosim.screen(fly, SIX, silence_each="type", readout="OUT", out="s")
    for path in ("taught/learning.parquet", "again/plasticity-1.npy", "s/cells.parquet"):
        flip_a_bit(Path(path), share)
    for source in ("taught", "taught/learning.parquet"):
        with pytest.raises(drosim.DrosimError, match="learning.parquet"):
            drosim.run(fly, keys, plasticity={**rule, "factors": source})
    for command, name in (
        (("verify", "again"), "plasticity-1.npy"),
        (("robust", "s"), "cells.parquet"),
    ):
        outcome = cli(*command)
        assert (outcome.status, name in outcome.out + outcome.err) == (1, True)
