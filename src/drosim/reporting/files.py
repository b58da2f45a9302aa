"""What a report or an export reads, and where it may write."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from drosim.analysis.analysis import Analysis, analysis_data
from drosim.base.atomic import AlreadyThereError, new_file
from drosim.base.errors import InputError
from drosim.base.folders import ANALYSIS_RECORD
from drosim.engine.result import Result, run_data
from drosim.results.analysis_data import AnalysisData, read_analysis_data
from drosim.results.run_data import RunData

Source = Result | Analysis | str | os.PathLike[str]
PICTURE_ENDINGS = (".png", ".svg", ".pdf")


def opened(source: Source) -> RunData | AnalysisData:
    if isinstance(source, Analysis):
        return analysis_data(source)
    if (
        isinstance(source, str | os.PathLike)
        and Path(source, ANALYSIS_RECORD).expanduser().exists()
    ):
        return read_analysis_data(Path(source).expanduser())
    return run_data(source)


def check_output(path: Path, endings: tuple[str, ...], force: bool) -> str:
    """Returns a path's ending, and raises if it may not be written."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} must end in {' or '.join(endings)}.")
    if path.is_dir() or (path.exists() and not force):
        advice = "Choose another name." if path.is_dir() else "Use --force to replace it."
        raise AlreadyThereError(f"{path} exists. {advice}")
    return path.suffix.lower()


@contextlib.contextmanager
def output_file(path: Path, endings: tuple[str, ...], force: bool) -> Iterator[Path]:
    """Yields a path with the same ending, which becomes `path` when the block ends well."""
    ending = check_output(path, endings, force)
    with new_file(path) as temporary, warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, and is whole in the table.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield (named := temporary.with_suffix(ending))
        named.rename(temporary)


def save_picture(draw: Callable[[], Any], path: Path, force: bool) -> None:
    """Draws a picture and saves it. `draw` returns its axes."""
    with output_file(path, PICTURE_ENDINGS, force) as temporary:
        draw().figure.savefig(temporary, dpi=160 if temporary.suffix == ".png" else 300)
