import csv
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import drosim
from drosim.engine.result import run_data
from support.networks import chain
from support.processes import succeed
from support.results import FORMULA, SCRIPT, UNTYPED_ID


def test_a_report_says_first_what_was_done_and_what_responded(cli, folders):
    shutil.copytree(folders / "run", "run")
    assert cli("report", "run").out == f"Wrote {Path('run/report.html')}\n"
    html, result = Path("run/report.html").read_text("utf-8"), drosim.read_result("run")
    said = "Drove in (10 neurons) at 150 Hz from 50 ms until 250 ms, in 5 trials of 300 ms"
    assert html.index(said) < html.index("What happened") < html.index("<img")
    assert result.trials[4].spikes_sha256 in html
    assert SCRIPT not in html
    assert not re.search(r"""(src|href)="(?!data:)""", html)
    row = next(row for row in run_data(result).responses.rows if row["type"] == "out")
    expected = result.rates("out", by="type").iloc[0]
    spikes = result.spikes[result.spikes["id"].isin(result.rates("out").index)]
    latency = 1000 * spikes.groupby("trial")["time"].min().median() - 50
    assert [row["rate"], row["rate_sd"], row["latency"]] == pytest.approx(
        [expected["rate"], expected["rate_sd"], latency]
    )


def test_a_report_replaces_only_a_report_and_does_not_block_force(cli, toy):
    run = ("run", "-c", "toy", "--drive", "sugar@0", "--duration", "0.3ms", "-o", "r")
    cli(*run)
    assert [cli("report", "r").status for _ in range(2)] == [0, 0]
    assert cli("verify", "r").status == cli(*run, "--force").status == 0
    Path("r/report.html").write_text("mine")
    assert (cli("report", "r").status, Path("r/report.html").read_text()) == (2, "mine")
    assert "also holds report.html" in cli(*run, "--force").err
    assert "is not a drosim result" in cli("report", ".").err


@pytest.mark.slow
def test_a_storm_of_three_million_spikes_with_a_soma_map_is_under_10_mb(standin, tmp_path):
    from report_size import with_somata

    result = drosim.run(with_somata(standin), "olfactory-50hz")
    path = drosim.report(result, tmp_path / "report.html")
    assert result.trials[0].n_spikes > 3_000_000
    assert path.stat().st_size < 10_000_000
    assert all(
        text in path.read_text("utf-8") for text in ("network stormed", "Synthetic", 'id="time"')
    )


def test_plots_draw_the_results_own_numbers(folders):
    result, sweep = drosim.read_result(folders / "run"), drosim.read_analysis(folders / "sweep")
    raster = result.plot.raster("out", trial=2, start="100ms", ax=Figure().subplots())
    spikes = result.spikes.query("trial == 2 and time >= 0.1")
    times = spikes.loc[spikes["id"].isin(result.rates("out").index), "time"]
    assert raster.lines[0].get_xdata() == pytest.approx(1000 * times.to_numpy())
    axes = result.plot.rates("out", ax=Figure().subplots())
    mean = axes.lines[0].get_ydata().mean()
    assert mean == pytest.approx(result.rates("out")["rate"].mean(), rel=0.005)
    curve = sweep.plot.curves("out", ax=Figure().subplots()).lines[0]
    expected = sweep.table.query("readout == 'out' and shuffle.isna()")
    assert curve.get_xydata() == pytest.approx(expected[["drive.rate", "rate"]].to_numpy())


@pytest.mark.filterwarnings("ignore::drosim.DrosimWarning")
def test_a_raster_of_one_cell_for_a_minute_draws_no_more_than_can_be_seen(toy):
    drive = {"neurons": "DNp02", "rate": 10_000, "start": "10s"}
    result = drosim.run(toy, {"drive": [drive], "duration": "60s"})
    ms = result.plot.raster(ax=Figure().subplots()).lines[0].get_xdata()
    assert len(ms) < 10_000 < 200_000 < result.trials[0].n_spikes
    assert [ms[0], ms[-1]] == pytest.approx([10_000, 60_000], abs=15)
    assert np.diff(ms).max() < 15


def test_without_axes_a_plot_makes_its_own_figure(folders, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    code = "import drosim, sys; print(drosim.read_result(sys.argv[1]).plot.raster().figure.number)"
    assert succeed(sys.executable, "-c", code, folders / "run").out == "1\n"


@pytest.mark.parametrize(
    "command",
    ["run raster", "run rates --by type", "run types --top 60", "run voltage", "run soma",
     "screen effects", "screen curves", "compare effects", "sweep curves --x shuffle"],
)  # fmt: skip
def test_the_command_draws_each_plot(cli, folders, command):
    kind, *rest = command.split()
    assert cli("plot", folders / kind, *rest, "-o", "plot.png").status == 0
    with Image.open("plot.png") as image:
        assert len(image.getcolors(2**24)) > 20


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("plot run effects -o a.svg", "It has: raster, rates"),
        ("plot run raster -o a.doc", "must end in .png or .svg"),
        ("plot run raster --trial 9 -o a.svg", "not from 0 to 4"),
        ("plot run voltage --top 3 -o a.svg", "--top does not apply"),
        ("plot sweep curves --x kick -o a.svg", "Varied: drive.rate, shuffle"),
        ("plot screen effects --readout x -o a.svg", "no read-out 'x'"),
        ("export sweep -o a.nwb", "keeps no spikes"),
        ("export run -o taken.csv", "Use --force"),
    ],
)
def test_wrong_input_writes_nothing(cli, folders, command, said):
    Path("taken.csv").write_text("mine")
    verb, kind, *rest = command.split()
    outcome = cli(verb, folders / kind, *rest)
    assert (outcome.status, [path.read_text() for path in Path().iterdir()]) == (2, ["mine"])
    assert said in outcome.err


@pytest.mark.parametrize(("kind", "names"), [("run", "type"), ("screen", "candidate")])
def test_a_csv_keeps_names_as_text_and_ids_exact(cli, folders, kind, names):
    assert cli("export", folders / kind, "-o", "table.csv").status == 0
    with Path("table.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {SCRIPT, f"'{FORMULA}"} <= {row[names] for row in rows}
    if kind == "run":
        assert str(UNTYPED_ID) in {row["id"] for row in rows}
    else:
        assert pd.read_csv("table.csv")["effect"].min() == pytest.approx(
            drosim.read_analysis(folders / kind).table["effect"].min()
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
def test_an_nwb_file_is_valid_and_has_every_spike(folders, tmp_path):
    import pynwb

    result, path = (
        drosim.read_result(folders / "run"),
        drosim.export(folders / "run", tmp_path / "r.nwb"),
    )
    silent = drosim.export(drosim.run(chain(), drive={"A": 0}), tmp_path / "silent.nwb")
    assert pynwb.validate(path=str(path)) == pynwb.validate(path=str(silent)) == []
    with pynwb.NWBHDF5IO(path) as reader:
        file = reader.read()
        units, spikes = file.units.to_dataframe(), result.spikes.query(f"id == {UNTYPED_ID}")
        assert units.index.tolist() == result.ids.tolist()
        assert units["spike_times"].map(len).sum() == len(result.spikes)
        expected = spikes["time"] + file.trials["start_time"][:][spikes["trial"]]
        assert units.loc[UNTYPED_ID, "spike_times"] == pytest.approx(expected.to_numpy())
        assert (
            file.acquisition["voltage"].data[3000:6000].tobytes()
            == result.trials[1].voltage.tobytes()
        )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_an_nwb_file_passes_dandis_checks(folders, tmp_path):
    from nwbinspector import Importance, inspect_nwbfile, load_config

    path = drosim.export(folders / "run", tmp_path / "r.nwb")
    least = Importance.BEST_PRACTICE_VIOLATION
    assert (
        list(inspect_nwbfile(path, config=load_config("dandi"), importance_threshold=least)) == []
    )
