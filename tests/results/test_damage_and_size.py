import json
import resource
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import drosim
from drosim.anatomy.measured import measured_positions
from drosim.plots.figures import new_axes
from measuring import peak_bytes
from support.networks import connectome
from support.processes import DROSIM, spawn, succeed

RUN = ("run", "-c", "toy", "--drive", "sugar@200", "--duration", "20ms", "--trials", 3, "-o", "r")


def edit(old, new):
    text = Path("r/run.json").read_text()
    assert old in text
    Path("r/run.json").write_text(text.replace(old, new, 1))


def test_a_later_model_is_refused(cli, toy):
    cli(*RUN)
    edit('"model": 1', '"model": 99')
    assert "is of model 99" in cli("verify", "r").err
    drosim.Simulation(toy).save("old")
    with zipfile.ZipFile("old") as old, zipfile.ZipFile("new", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"model": 1', b'"model": 99'))
    with pytest.raises(drosim.DrosimError, match="is of model 99"):
        drosim.Simulation.resume("new")


@pytest.mark.parametrize("change", [('"steps": 200', '"steps": 300'), ('"rate": 200', '"rate": 2')])
def test_an_edited_record_is_damage(cli, toy, change):
    cli(*RUN)
    edit(*change)
    outcome = cli("export", "r", "-o", "r.csv")
    assert (outcome.status, "is damaged" in outcome.err) == (1, True)


def test_the_verdict_names_what_failed(cli, toy):
    cli(*RUN)
    Path("r/rates.parquet").unlink()
    last = cli("verify", "r").out.splitlines()[-1]
    assert last == "FAILED: the stored rates.parquet is missing or has changed."


def test_a_lack_of_memory_is_not_called_damage(cli, toy, monkeypatch):
    def fail(*_, **__):
        raise pa.ArrowInvalid("malloc of size 64 failed")

    cli(*RUN)
    monkeypatch.setattr(pq.ParquetFile, "read_row_groups", fail)
    assert "Out of memory" in cli("export", "r", "-o", "r.csv").err


def test_each_stored_spike_is_read_once_however_many_the_trials(toy, tmp_path, monkeypatch):
    result = drosim.run(toy, drive={"sugar": 500}, duration="10ms", trials=500, out=tmp_path / "r")
    real, rows = pq.ParquetFile.read_row_groups, []

    def read(*arguments, **options):
        rows.append(len(table := real(*arguments, **options)))
        return table

    monkeypatch.setattr(pq.ParquetFile, "read_row_groups", read)
    drosim.export(tmp_path / "r", tmp_path / "r.csv")
    assert sum(rows) == sum(trial.n_spikes for trial in result.trials)


@pytest.mark.slow
def test_memory_for_reading_does_not_grow_with_the_run(toy, tmp_path, monkeypatch):
    def peaks(duration):
        succeed(
            *DROSIM,
            "run",
            "-c",
            "toy",
            "--drive",
            "all@10000",
            "--duration",
            duration,
            "-o",
            duration,
        )
        commands = [("report",), ("compare", duration), ("plot", "raster", "-o", f"{duration}.png")]
        commands += [("export", "-o", duration + ending) for ending in (".csv", ".nwb")]
        return [peak_bytes(*DROSIM, verb, duration, *rest) for verb, *rest in commands]

    monkeypatch.chdir(tmp_path)
    for short, long in zip(peaks("3s"), peaks("20s"), strict=True):
        assert long < short + 100e6  # the extra spikes alone are 280 MB


@pytest.mark.slow
def test_a_screen_too_large_to_simulate_is_refused_in_bounded_memory(flywire):
    outcome = spawn(
        *DROSIM, "screen", "-c", "fw", "--drive", "all@500", "--duration", "10ms", "--json",
        "--silence-each", "neuron", "--trials", 200, "--readout", "MN9",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2),
    )  # fmt: skip
    assert "trials to simulate" in json.loads(outcome.out)["error"]


def test_a_label_means_the_same_cells_in_the_plot_and_the_table():
    fly = connectome(range(100), type=["sensory"] * 100)
    result = drosim.run(fly, drive={"neurons": list(range(10)), "rate": 50})
    (label,) = result.plot.rates(ax=new_axes(6, 4)).get_legend().get_texts()
    assert label.get_text() == "sensory, stimulated, 10 cells"


@pytest.mark.parametrize(
    "columns",
    [
        {"somaLocation": ["[100, 200, 300]", "[1, 1.5, 300]"]},
        {"somaLocation": ["100,200,300", "1,1.5,300"]},
        {"somaLocation": ["c(100, 200, 300)", "1; 1,5; 300"]},
        {"soma_x": ["100", "1"], "soma_y": ["200", "1,5"]},
    ],
)
def test_soma_positions_are_read_from_text(columns):
    assert measured_positions(pa.table(columns))[:, :2].tolist() == [[100, 200], [1, 1.5]]
