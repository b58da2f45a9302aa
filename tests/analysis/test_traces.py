"""Traces, as labs have them. Every layout of the same recordings must give the same score."""

import datetime
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import tomli_w

import drosim
import imaging_lab
from drosim.connectome import store
from support.labs import IMAGED, LABELS, imaged_fly, imaging
from support.oracle_cases import at_rest, case_of

CELLS = ["X", "Q"]
KEYS = ["Genotype", "Stimulus", "fly"]


@pytest.fixture(scope="module")
def fly():
    return imaged_fly()


@pytest.fixture(scope="module")
def wide(fly):
    return imaging(fly, flies=2)


@pytest.fixture(scope="module")
def long(wide):
    return wide.melt([*KEYS, "time_s"], var_name="neurons")


@pytest.fixture(scope="module")
def clean(fly, wide):
    return score(fly, wide)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def score(fly, recordings, experiment=IMAGED, **options):
    usual = {"labels": LABELS, "measure": "dff", "control": False, "threads": 1}
    return drosim.score(fly, experiment, recordings=recordings, **usual | options)


def assert_same_scores(found, clean, tolerance=1e-6):
    names = ["n", "conditions", "r", "rmse", "r_low", "rmse_high", "mean_rmse"]
    assert found.scores[names].to_numpy() == pytest.approx(
        clean.scores[names].to_numpy(), tolerance
    )
    assert found.scores["ceiling_r"].item() == pytest.approx(clean.scores["ceiling_r"].item(), 0.02)


def across(long, heading=lambda seconds: seconds):
    table = long.pivot_table("value", [*KEYS, "neurons"], "time_s")
    return table.rename(columns=heading).reset_index()


def fluorescence(wide):
    """As a camera's counts, and the ΔF/F that those give."""
    before = wide["time_s"] < 0.2
    zero = wide[before].groupby(KEYS)[CELLS].mean()
    dff = wide.assign(
        **{c: wide[c] - zero.loc[wide.set_index(KEYS).index, c].to_numpy() for c in CELLS}
    )
    return dff.assign(X=310 * (1 + dff["X"]), Q=47 * (1 + dff["Q"])), dff


def test_the_scores_are_those_of_the_frames_and_an_inhibited_cell_falls(clean):
    means = clean.table.groupby(["target", "time_s"])[["value", "predicted"]].mean()
    (row,) = clean.scores.itertuples()
    assert (row.n, row.conditions) == (len(means), 6)
    assert row.r == pytest.approx(means.corr().iloc[0, 1])
    assert row.rmse == pytest.approx(np.sqrt(np.mean(means.diff(axis=1)["predicted"] ** 2)))
    assert row.r > 0.95
    assert clean.table.query("neurons == 'Q'")["predicted"].min() < -0.2


@pytest.mark.parametrize("saturation", [None, 1.5])
def test_each_frame_is_what_another_program_makes_of_the_spikes(fly, wide, saturation):
    rows = wide.query("Genotype == 'control' and Stimulus == 'strong' and fly == 0")
    indicator = {"saturation": saturation, "half_decay": "200ms"}
    table = score(fly, rows, indicator=indicator, scale="none").table
    result = drosim.run(fly, IMAGED | {"drive": [IMAGED["drive"][0] | {"rate": 90}]})
    for name in CELLS:
        expected = imaging_lab.imaged(fly, result, name, 200, 200, saturation)
        assert table.query("neurons == @name")["predicted"].to_numpy() == pytest.approx(
            expected, abs=0.02
        )


@pytest.mark.parametrize(
    "measure", ["rate", "change", "voltage", "dff", "release", "body.turning", "body.speed"]
)
@pytest.mark.parametrize("is_at_rest", [False, True])
def test_a_frame_is_a_row_with_that_start_and_stop(measure, is_at_rest):
    case = case_of(measure, "traces", 0)
    case = at_rest(case) if is_at_rest else case
    case.experiment["drive"][0] |= {"start": "110ms", "stop": "150ms"}
    rows = pd.DataFrame(
        [(name, ms, ms % 7) for name in case.readouts for ms in range(20, 160, 20)],
        columns=["neurons", "time_ms", "value"],
    )
    stretches = rows.rename(columns={"time_ms": "start_ms"}).assign(stop_ms=rows["time_ms"] + 20)
    options = {k: v for k, v in case.options.items() if k not in ("start", "stop")}
    found, expected = (
        drosim.score(
            case.fly, case.experiment, recordings=each, scale="none", control=False, **options
        )
        for each in (rows, stretches)
    )
    assert found.table["predicted"].to_numpy() == pytest.approx(
        expected.table["predicted"], rel=1e-5, abs=1e-6
    )
    assert np.ptp(found.table["predicted"]) > 0


LAYOUTS = {
    "long": lambda wide, long: long,
    "shuffled": lambda wide, long: long.sample(frac=1, random_state=0),
    "ms": lambda wide, long: long.assign(time_s=1000 * long["time_s"]).rename(
        columns={"time_s": "Time (ms)"}
    ),
    "no unit": lambda wide, long: long.rename(columns={"time_s": "time", "value": "dF/F"}),
    "notes by frame": lambda wide, long: long.assign(
        frame=long.groupby([*KEYS, "neurons"]).cumcount(), speed=np.arange(len(long))
    ),
    "trials": lambda wide, long: long.rename(columns={"fly": "trial"}),
    "around the stimulus": lambda wide, long: wide.assign(time_s=wide["time_s"] - 0.2),
    "across": lambda wide, long: across(long),
    "across in ms": lambda wide, long: across(long, lambda s: f"{1000 * s:g} ms"),
    "across from R": lambda wide, long: across(long, lambda s: f"X{s:g}"),
    "other spelling": lambda wide, long: wide.assign(Genotype=" " + wide["Genotype"].str.upper()),
    "flies side by side": lambda wide, long: (
        long.pivot_table("value", ["Genotype", "Stimulus", "neurons", "time_s"], "fly")
        .add_prefix("Fly ")
        .reset_index()
    ),
    "labels as headings": lambda wide, long: (
        long.assign(name=long["Genotype"] + "_fly" + long["fly"].astype(str))
        .pivot_table("value", ["Stimulus", "neurons", "time_s"], "name")
        .reset_index()
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_score_as_a_frame_and_as_a_file(fly, wide, long, clean, layout):
    table = LAYOUTS[layout](wide, long)
    table.to_csv("x.csv", sep=";", decimal=",")
    for given in (table, "x.csv"):
        assert_same_scores(score(fly, given), clean)


@pytest.mark.parametrize("by", ["Genotype", "fly"])
def test_a_workbook_has_a_sheet_for_each_genotype_or_fly_and_may_have_the_labels(
    fly, wide, clean, by
):
    labels = pd.DataFrame([{"label": text, **keys} for text, keys in LABELS.items()])
    with pd.ExcelWriter("x.xlsx") as book:
        pd.DataFrame({"Imaged on": ["Monday"]}).to_excel(book, sheet_name="Notes", index=False)
        for name, own in wide.groupby(by):
            own.drop(columns=by).to_excel(
                book, sheet_name=name if by == "Genotype" else f"Fly {name}", index=False
            )
        labels.to_excel(book, sheet_name="Labels", index=False)
    assert_same_scores(found := score(fly, "x.xlsx", labels=None), clean)
    assert "left out: Notes" in " ".join(found.record["warnings"])


def test_sheets_that_may_be_genotypes_are_never_averaged(fly, wide):
    with pd.ExcelWriter("x.xlsx") as book:
        for name, own in wide.groupby("Genotype"):
            own.drop(columns="Genotype").to_excel(book, sheet_name=name, index=False)
    stimuli = {text: keys for text, keys in LABELS.items() if "drive.rate" in keys}
    with pytest.raises(drosim.InputError, match="has no meaning"):
        score(fly, "x.xlsx", labels=stimuli)


def test_fijis_multi_measure_is_a_file_for_each_recording(fly, wide):
    raw, dff = fluorescence(wide)
    for (genotype, stimulus, number), own in raw.groupby(KEYS):
        columns = {" ": range(1, len(own) + 1)}
        for name in CELLS:
            columns |= {
                f"Area({name})": 52,
                f"Mean({name})": own[name].to_numpy(),
                f"Max({name})": 255,
            }
        pd.DataFrame(columns).to_csv(f"{genotype}_{stimulus}_fly{number}.csv", index=False)
    files = sorted(Path().glob("*.csv"))
    assert_same_scores(score(fly, files, frame_rate=40, measure=None), score(fly, dff))
    with pytest.raises(drosim.InputError, match="--frame-rate"):
        score(fly, files)


def test_fluorescence_is_never_taken_for_dff(fly, wide):
    raw, dff = fluorescence(wide)
    assert_same_scores(told := score(fly, raw, measure="fluorescence"), score(fly, dff))
    assert_same_scores(guessed := score(fly, raw), told)
    assert "taken for fluorescence" in " ".join(guessed.record["warnings"])


def test_arrays_and_an_nwb_file_give_the_same(fly, wide, long, clean):
    from pynwb import NWBHDF5IO, NWBFile, ophys
    from pynwb.file import Subject

    rows = across(long)
    np.save("F.npy", rows.iloc[:, 4:].to_numpy())
    table = drosim.traces(
        "F.npy", frame_rate=40, neurons=rows["neurons"], columns=rows[KEYS].to_dict("list")
    )
    assert_same_scores(score(fly, table), clean)
    for (genotype, number), own in wide.groupby(["Genotype", "fly"]):
        subject = Subject(subject_id=str(number), genotype=genotype)
        file = NWBFile(
            session_description="x",
            identifier="x",
            session_start_time=datetime.datetime.now(datetime.UTC),
            subject=subject,
        )
        plane = file.create_imaging_plane(
            name="plane",
            optical_channel=ophys.OpticalChannel(
                name="green", description="x", emission_lambda=510.0
            ),
            description="x",
            device=file.create_device(name="scope"),
            excitation_lambda=920.0,
            indicator="GCaMP6f",
            location="x",
        )
        module = file.create_processing_module(name="ophys", description="x")
        module.add(segmentation := ophys.ImageSegmentation())
        regions = segmentation.create_plane_segmentation(description="x", imaging_plane=plane)
        regions.add_column(name="cell_type", description="x")
        for name in CELLS:
            regions.add_roi(pixel_mask=[(0, 0, 1.0)], cell_type=name)
        module.add(responses := ophys.DfOverF())
        responses.create_roi_response_series(
            name="dff",
            data=own[CELLS].to_numpy(),
            unit="1",
            rate=40.0,
            starting_time=7.0,
            rois=regions.create_roi_table_region(description="x", region=[0, 1]),
        )
        file.add_trial_column(name="Stimulus", description="x")
        for trial, stimulus in enumerate(own["Stimulus"].unique()):
            file.add_trial(
                start_time=7 + 0.6 * trial, stop_time=7.6 + 0.6 * trial, Stimulus=stimulus
            )
        with NWBHDF5IO(f"{genotype}{number}.nwb", "w") as io:
            io.write(file)
    files = sorted(Path().glob("*.nwb"))
    assert_same_scores(score(fly, pd.concat(map(drosim.traces, files)), measure=None), clean)
    assert score(fly, files[0], measure=None).scores["r"].item() > 0.9


def test_flies_with_other_frames_are_still_repeats(fly, wide, clean):
    def faster(own):
        twice = own.loc[own.index.repeat(2)]
        return twice.assign(time_s=twice["time_s"] + np.tile([0, 0.0125], len(own)))

    assert_same_scores(
        score(fly, pd.concat([wide.query("fly == 0"), faster(wide.query("fly == 1"))])), clean
    )
    gaps = wide.query("fly == 0 or time_s < 0.5").assign(
        X=lambda rows: rows["X"].mask(rows["time_s"] == 0.3)
    )
    found = score(fly, gaps)
    assert len(found.table) == gaps[CELLS].count().sum()
    assert (found.traces["repeats"] == 2).all()


def test_a_blank_trial_is_relative_to_the_same_time_as_the_others(fly, wide):
    labels = LABELS | {"weak": {}}
    table = score(fly, wide, labels=labels, scale="none").table
    assert table.query("Stimulus == 'weak'")["predicted"].abs().max() < 0.1


def test_another_stretch_can_be_the_baseline(fly, wide):
    table = score(fly, wide, baseline="300ms:400ms", measure="change").table
    during = table[table["time_s"].between(0.299, 0.399)]
    assert during.groupby("target")["predicted"].mean().abs().max() < 1e-4
    result = drosim.run(fly, IMAGED)
    falls, rises = (
        result.dff("Q", indicator="GCaMP6f", baseline=each)["dff"] for each in (None, "300ms:400ms")
    )
    assert falls.min() < -0.1 < 0.1 < rises.iloc[15]


def test_without_a_duration_the_runs_cover_the_traces(fly, wide, clean):
    assert_same_scores(score(fly, wide, IMAGED | {"duration": None}), clean)


FROM_THE_START = IMAGED | {"drive": [{"neurons": "A", "rate": 50}]}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda t: t.assign(time_s=t["time_s"].replace(0.1, 0.11)),
            {},
            "row 5: the time 0.11 .* uneven",
        ),
        (lambda t: t.drop(index=7), {}, "row 8: .* uneven"),
        (lambda t: t.drop(columns="fly"), {}, "is repeated within one trace"),
        (lambda t: t.replace("weak", "waek"), {}, "'waek' has no meaning. Did you mean weak"),
        (lambda t: t, {"labels": None}, "differ in the column Genotype"),
        (lambda t: t, {"labels": LABELS | {"weak": {"drive.rat": 1}}}, "Did you mean rate"),
        (lambda t: t, {"labels": LABELS | {"control": {"drive.rate": 5}}}, "would be both"),
        (lambda t: t, {"experiment": FROM_THE_START}, "no time before the stimulus"),
        (lambda t: t.assign(time_s=t["time_s"] - 0.5), {}, "only 200 ms before the stimulus"),
        (lambda t: t.assign(time_s=t["time_s"] + 1), {}, "Lengthen the duration"),
        (
            lambda t: t.assign(X=t["X"].astype(str).mask(t.index == 30, "oops")),
            {},
            "row 31, column X: 'oops'",
        ),
        (
            lambda t: t.assign(X=t["X"].astype(str).mask(t.index == 0, "#DIV/0!")),
            {},
            "row 1, column X: '#DIV/0!'",
        ),
        (
            lambda t: t.assign(time_s=t["time_s"].astype(str).mask(t.index == 0, "start")),
            {},
            "row 1, column time_s: 'start'",
        ),
        (
            lambda t: t.assign(Stimulus=t["Stimulus"].mask(t.index == 0, "weak.")),
            {},
            "row 1: the time 0 is the only one with .*Stimulus 'weak.'",
        ),
        (lambda t: t.rename(columns={"X": "X99"}), {}, "column X99"),
        (lambda t: t, {"measure": "latency"}, "no value in a single frame"),
        (lambda t: t, {"measure": "rate", "baseline": "0s:1s"}, "applies to the measures"),
        (lambda t: t, {"baseline": "2s"}, "not a start and a stop"),
        (lambda t: t, {"measure": "fluorescence"}, "has no ΔF/F"),
        (lambda t: t.iloc[:0], {}, "no recordings"),
    ],
)
def test_wrong_traces_are_refused_before_any_work(fly, wide, change, options, message):
    with pytest.raises(drosim.InputError, match=f"(?s){message}"):
        score(fly, change(wide), **options, out="out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs its frame_rate"),
        ({"frame_rate": 0}, "above 0"),
        ({"times": [0, 1, 3, 4]}, "uneven"),
        ({"times": [0, 1]}, "transpose"),
        ({"frame_rate": 5, "neurons": ["X"] * 4}, "transpose"),
    ],
)
def test_a_wrong_array_is_refused(options, message):
    with pytest.raises(drosim.InputError, match=message):
        drosim.traces(np.zeros((2, 4)), **options)


def test_the_command_takes_labels_as_flags_and_draws_a_panel_for_each_condition(
    fly, wide, clean, cli, empty_home
):
    store.save(fly)
    wide.to_csv("t.csv", index=False)
    Path("x.toml").write_text(tomli_w.dumps({"connectome": fly.name, **IMAGED}))
    flags = [
        w
        for text, keys in LABELS.items()
        for w in ("--label", text, *(f"{k}={v}" for k, v in keys.items()))
    ]
    shown = cli(
        "score", "x.toml", "--recordings", "t.csv", "--measure", "dff", "-o", "s", *flags, "--json"
    ).json
    assert shown["scores"][0]["rmse"] == pytest.approx(clean.scores["rmse"].item())
    figure = drosim.read_analysis("s").plot.traces().figure
    assert [ax.get_title("left") for ax in figure.axes][:2] == ["control, weak", "control, medium"]
    assert {"measured", "predicted", "X", "Q"} <= {
        text.get_text() for text in figure.legends[0].texts
    }
    for kind in ("traces", "tuning", "predictions"):
        assert cli("plot", "s", kind, "-o", f"{kind}.svg").status == 0
    assert "Traces" in drosim.report("s").read_text("utf-8")
    plt.close("all")


def test_rows_with_a_start_and_a_stop_are_drawn_as_traces_too(fly, long):
    rows = long.assign(start_s=long["time_s"], stop_s=(long["time_s"] + 0.025).round(3)).drop(
        columns="time_s"
    )
    assert len(score(fly, rows.query("start_s > 0.4")).plot.tuning(x="start").figure.axes) == 6
    plt.close("all")


def test_a_table_too_large_to_copy_is_the_same(fly, wide, clean, monkeypatch):
    monkeypatch.setattr("drosim.analysis.kinds.score.frame_table._SMALL", 10)
    monkeypatch.setattr("drosim.analysis.kinds.score.predicting._FRAMES_AT_ONCE", 10)
    monkeypatch.setattr("drosim.results.measures.calcium._BLOCK_VALUES", 10)
    score(fly, wide, out="s")
    found = drosim.read_analysis("s").table
    # In pandas 2, missing text is None, and a missing category is NaN.
    expected = clean.table.where(clean.table.notna())
    pd.testing.assert_frame_equal(found.astype(clean.table.dtypes), expected)
    assert drosim.report("s").exists()


@pytest.mark.slow
def test_under_the_null_slow_noise_rarely_seems_predicted(fly, wide):
    """Frames are far from independent here, and intervals that went by them would exclude 0."""
    random, wrong = np.random.default_rng(0), []
    for _ in range(100):
        walks = random.normal(0, 0.02, (len(CELLS), len(wide) // 24, 24)).cumsum(axis=2)
        (row,) = score(fly, wide.assign(X=walks[0].ravel(), Q=walks[1].ravel())).scores.itertuples()
        wrong.append((not row.r_low < 0 < row.r_high, row.beats_mean))
    assert np.mean(wrong, axis=0).max() <= 0.08
