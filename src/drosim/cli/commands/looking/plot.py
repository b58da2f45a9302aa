"""Draw one plot as PNG, SVG or PDF.

Example: drosim plot runs/sugar raster -o raster.pdf --size 3.5x2.5
"""

import functools
import inspect
from argparse import ArgumentParser, Namespace
from pathlib import Path

from drosim.analysis.view import view_of
from drosim.base.errors import InputError
from drosim.cli import flags
from drosim.cli.writing import PLOT_OPTIONS, save_plot
from drosim.plots.runs import RunPlots
from drosim.reporting.files import opened
from drosim.results.run_data import RunData


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="of a run or an analysis")
    parser.add_argument(
        "kind",
        help="such as raster, rates or types of a run, and effects or curves of an analysis; a "
        "wrong one lists them",
    )
    flags.add_picture(parser)
    parser.add_argument("--bin", metavar="TIME", help="its width, in rates")
    parser.add_argument("--trial", type=int, metavar="N", help="of raster and voltage")
    parser.add_argument("--readout", metavar="NAME", help="of an analysis")
    parser.add_argument("--x", metavar="KEY", help="the varied key along curves")


def run(arguments: Namespace) -> None:
    found = opened(arguments.folder)
    plots = RunPlots(found) if isinstance(found, RunData) else view_of(found).plots
    if arguments.kind not in plots.names:
        raise InputError(
            f"{arguments.folder} has no {arguments.kind} plot. It has: {', '.join(plots.names)}."
        )
    draw = getattr(plots, arguments.kind)
    options = flags.given(arguments, *PLOT_OPTIONS, "bin", "trial", "readout", "x")
    if wrong := sorted(options.keys() - inspect.signature(draw).parameters.keys()):
        name = wrong[0]
        raise InputError(f"--{name} does not apply to a {arguments.kind} plot. Leave it out.")
    save_plot(arguments, functools.partial(draw, **options))
