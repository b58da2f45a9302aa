"""Flags that several commands share."""

import argparse
from pathlib import Path
from typing import Any

TABLES = ".csv or .parquet"


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Returns those of these flags that have a value, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def add_connectome(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--connectome", metavar="NAME", help="default: malecns")


def add_names(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        metavar="RELEASE",
        help="whose names of types are meant, such as flywire; default: the connectome's own",
    )


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help="a new folder for the result")
    parser.add_argument("--force", action="store_true", help="replace an earlier result in DIR")


def add_engine(parser: argparse.ArgumentParser, default_backend: str | None) -> None:
    parser.add_argument(
        "--backend",
        choices=("auto", "reference", "cpu", "cuda"),
        default=default_backend,
        help="they all give the same spikes",
    )
    parser.add_argument("--threads", type=int, metavar="N", help="default: every core")


def add_experiment(parser: argparse.ArgumentParser, has_out: bool = True) -> None:
    parser.add_argument(
        "experiment", nargs="?", help="a TOML file, or a preset such as sugar-100hz"
    )
    add_connectome(parser)
    if has_out:
        add_out(parser)
    parser.add_argument(
        "--drive",
        action="append",
        metavar="SELECTOR@HZ",
        help="such as 'sugar@100'; may be repeated",
    )
    parser.add_argument(
        "--silence", action="append", metavar="SELECTOR", help="cut their output; may be repeated"
    )
    parser.add_argument(
        "--hold", action="append", metavar="SELECTOR", help="hold them at rest; may be repeated"
    )
    parser.add_argument("--duration", metavar="TIME", help="such as 1s or 250ms (default: 1s)")
    parser.add_argument("--trials", type=int, metavar="N", help="default: 1")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--profile", metavar="NAME", help="such as adult-2, or a file like it")
    add_names(parser)
    parser.add_argument("--w-syn", type=float, metavar="MV", help="default: 0.275")
    add_engine(parser, "auto")


def add_readout(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--readout",
        action="append",
        required=required,
        metavar="SELECTOR",
        help="the neurons that are measured; may be repeated",
    )
    add_stretch(parser)


def add_stretch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--start", metavar="TIME", help="measure from this time")
    parser.add_argument("--stop", metavar="TIME", help="measure until this time")


def add_file(parser: argparse.ArgumentParser, kinds: str, required: bool = False) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", required=required, help=kinds)
    parser.add_argument("--force", action="store_true", help="replace FILE")


def add_grouping(parser: argparse.ArgumentParser, default: str = "type") -> None:
    parser.add_argument(
        "--by",
        default=default,
        metavar="COLUMNS",
        help="such as id, type or type,side; default: %(default)s",
    )


def add_measure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--measure",
        metavar="NAME",
        help="such as rate (the default), voltage, dff, latency or share",
    )
    parser.add_argument(
        "--indicator",
        metavar="NAME",
        help="measure its dff; such as GCaMP6f (the default) or GCaMP6s,saturation=4,half_decay=1s",
    )


def add_baseline(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline",
        metavar="START:STOP",
        help="what dff is relative to, such as 1s:2s; default: the time before the stimulus",
    )


def add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labels",
        type=Path,
        action="append",
        metavar="FILE",
        help="a table that says what each of your labels does; may be repeated",
    )
    parser.add_argument(
        "--label",
        action="append",
        nargs="+",
        metavar=("LABEL", "KEY=VALUE"),
        help="the same for one, as in --label LC4-Kir silence.neurons=LC4; may be repeated",
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_vary(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--vary",
        action="append",
        required=required,
        metavar="KEY=A,B",
        help="such as w_syn=0.1,0.2 or drive.sugar.rate=0:200:5; may be repeated",
    )


def add_candidates(parser: argparse.ArgumentParser, required: bool) -> None:
    each = parser.add_mutually_exclusive_group(required=required)
    each.add_argument(
        "--silence-each",
        metavar="WHAT",
        help="columns such as type or type,side; neuron; a selector, for each neuron; or a table",
    )
    each.add_argument("--activate-each", metavar="WHAT", help="the same; it needs --rate")
    add_method_and_among(parser)
    parser.add_argument("--rate", metavar="HZ", help="of an activation; several as 50,100")
    parser.add_argument("--top", type=int, metavar="N", help="only the N that respond most")


def add_method_and_among(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method", choices=("output", "hold"), default="output", help="of a silencing"
    )
    parser.add_argument(
        "--among", metavar="SELECTOR", help="only the candidates with a cell among these"
    )


def add_lines(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lines",
        type=Path,
        metavar="FILE",
        help="your driver lines: a table of name, and neurons or id",
    )


def add_listing(parser: argparse.ArgumentParser, kinds: str = TABLES) -> None:
    add_file(parser, kinds)
    parser.add_argument(
        "--limit", type=int, metavar="N", help="rows to print; default: 25, or all with --json"
    )


def add_wiring_query(
    parser: argparse.ArgumentParser, by: str = "type", kinds: str = TABLES
) -> None:
    add_connectome(parser)
    add_grouping(parser, by)
    parser.add_argument(
        "--min-synapses", type=int, default=1, metavar="N", help="leave out weaker edges"
    )
    add_listing(parser, kinds)


def add_result(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, help="a run's folder")
    parser.add_argument("neurons", nargs="?", help="a selector; default: those that fired")


def add_result_query(parser: argparse.ArgumentParser, has_bins: bool) -> None:
    add_result(parser)
    add_grouping(parser)
    add_stretch(parser)
    add_listing(parser)
    if has_bins:
        parser.add_argument(
            "--bin", default="10ms", metavar="TIME", help="its width; default: %(default)s"
        )


def add_picture(parser: argparse.ArgumentParser) -> None:
    add_file(parser, ".png, .svg or .pdf", required=True)
    parser.add_argument("--by", metavar="COLUMNS", help="what groups neurons; default: type")
    parser.add_argument("--top", type=int, metavar="N", help="how many groups or rows")
    parser.add_argument("--size", metavar="WxH", help="in inches, such as 3.5x2.5")
    parser.add_argument("--neurons", metavar="SELECTOR", help="only these")
    add_stretch(parser)


def add_sense(parser: argparse.ArgumentParser, section: str) -> None:
    parser.add_argument("-c", "--connectome", metavar="NAME", help="use its sensory cells")
    parser.add_argument(
        "--set", action="append", metavar="KEY=VALUE", help=f"any key of [[{section}]]"
    )
    add_out(parser)


def add_recordings(parser: argparse.ArgumentParser) -> None:
    add_experiment(parser)
    parser.add_argument(
        "--recordings",
        type=Path,
        action="append",
        required=True,
        metavar="FILE",
        help="a table of conditions, cells and values or traces; may be repeated",
    )
    add_labels(parser)
    parser.add_argument("--neurons", metavar="SELECTOR", help="the cells, if a table does not say")
    parser.add_argument("--frame-rate", type=float, metavar="HZ", help="of frames without times")
    add_measure(parser)
    add_baseline(parser)
    parser.add_argument(
        "--scale",
        choices=("none", "all", "each"),
        help="fit a factor from the model to the recordings: one for all, or for each type; "
        "default: all for dff",
    )
    parser.add_argument(
        "--no-control", dest="control", action="store_false", help="skip the control wiring"
    )
    add_stretch(parser)
    add_scheduler(parser)
