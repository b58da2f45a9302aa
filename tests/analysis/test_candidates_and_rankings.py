"""Which cells a candidate has, and how a screen shows what it has found."""

import matplotlib.text
import pytest

import drosim
from drosim.analysis.analysis import analysis_data
from drosim.analysis.view import view_of
from support.networks import connectome, planted

ACTIVATION = {"rate": 200, "readout": "out", "duration": "100ms", "trials": 2}


@pytest.fixture
def columnar():
    """Of six cells of "col", only the first has an edge to "out". All reach it through "mid"."""
    edges = [(0, 7, 5), *((n, 6, 40) for n in range(6)), (6, 7, 200)]
    return connectome(range(8), edges, type=[*["col"] * 6, "mid", "out"], side=list("LLLRRRLR"))


@pytest.mark.parametrize("each", ["type", {"col": "col"}, ["col"]], ids=str)
@pytest.mark.parametrize(
    ("among", "cells"),
    [
        ("upstream(out) and col", 6),
        ("upstream(out and side:R) and col", 6),
        ([0], 6),
        ("col and side:L", 3),
        ("upstream(out) and col and not side:R", 3),
    ],
)
def test_among_chooses_whole_types_unless_it_names_a_side(columnar, each, among, cells):
    found = drosim.screen(columnar, activate_each=each, among=among, **ACTIVATION)
    assert found.table["n_neurons"].item() == cells
    (listing,) = view_of(analysis_data(found)).listings()
    assert listing.lines[0][0] == ("col" if cells == 6 else "col (3 of 6)")


def test_a_part_is_shown_as_one_in_reports_plots_and_repeats(columnar, tmp_path):
    found = drosim.screen(columnar, activate_each="type", among="col and side:L", **ACTIVATION)
    assert "col (3 of 6)" in drosim.report(found, tmp_path / "r.html").read_text("utf-8")
    for each in (found, drosim.robust(columnar, found, wirings=1)):
        assert "col (3 of 6)" in each.plot().get_yticklabels()[0].get_text()


def test_each_read_out_has_its_own_ranking():
    keys = {"drive": {"in": 100}, "duration": "200ms", "trials": 2}
    found = drosim.screen(
        planted(), keys, silence_each=["in", "relay", "brake"], readout=["out", "relay"]
    )
    assert found.table["readout"].tolist() == ["out"] * 3 + ["relay"] * 3
    for _, rows in found.table.groupby("readout"):
        assert rows["effect"].abs().is_monotonic_decreasing


def test_the_zeros_of_a_silent_read_out_are_not_ranked():
    found = drosim.screen(
        planted(), drive={"in": 100}, duration="50ms", silence_each="type", readout="mute"
    )
    view = view_of(analysis_data(found))
    assert view.listings() == []
    assert "nothing to rank" in view.answer()


def test_a_response_that_vanishes_leads_a_ranking_of_latencies(tmp_path):
    keys = {"drive": {"in": 100}, "duration": "200ms", "trials": 6, "measure": "latency"}
    found = drosim.screen(planted(), silence_each=["brake", "relay"], readout="out", **keys)
    assert found.table[["candidate", "share", "control_share"]].iloc[0].tolist() == ["relay", 0, 1]
    assert "responds in 0% of trials" in drosim.report(found, tmp_path / "s.html").read_text(
        "utf-8"
    )
    assert drosim.robust(planted(), found, wirings=2).table["share"].iloc[0] == 1


def test_a_plot_says_stormed_only_of_its_own_rows():
    edges = [(0, 1, 200), (2, 3, 400), (3, 2, 400)]
    fly = connectome(range(4), edges, type=["a", "out", "loop", "loop"])
    found = drosim.screen(fly, activate_each=["a", "type:loop and id:2"], **ACTIVATION)
    assert found.stormed
    texts = [text.get_text() for text in found.plot.effects().figure.findobj(matplotlib.text.Text)]
    assert "storm" not in " ".join(texts).lower()


def test_compare_says_what_a_sweeps_folder_is(tmp_path):
    drosim.sweep(planted(), drive={"in": 9}, duration="9ms", vary={"seed": [1]}, out=tmp_path / "s")
    with pytest.raises(drosim.InputError, match="this is a sweep"):
        drosim.compare(tmp_path / "s", tmp_path / "s")


def test_an_indicator_goes_with_no_other_measure():
    with pytest.raises(drosim.InputError, match="applies to the measure dff"):
        drosim.sweep(planted(), vary={"seed": [1]}, measure="rate", indicator="GCaMP6s")
