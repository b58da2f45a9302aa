"""What a report or an export reads, and where it may write."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from drosim.analysis.outcome import Analysis, read_analysis
from drosim.base.atomic import AlreadyThereError, new_file
from drosim.base.errors import InputError
from drosim.results.folder_writer import ANALYSIS_RECORD
from drosim.results.result import Result, opened_result

Source = Result | Analysis | str | os.PathLike[str]


def opened(source: Source) -> Result | Analysis:
    if isinstance(source, Analysis):
        return source
    if (
        isinstance(source, str | os.PathLike)
        and Path(source, ANALYSIS_RECORD).expanduser().exists()
    ):
        return read_analysis(source)
    return opened_result(source)


@contextlib.contextmanager
def output_file(path: Path, endings: tuple[str, ...], force: bool) -> Iterator[Path]:
    """Yields a path with the same ending, which becomes `path` when the block ends well."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} must end in {' or '.join(endings)}.")
    if path.is_dir() or (path.exists() and not force):
        advice = "Choose another name." if path.is_dir() else "Use --force to replace it."
        raise AlreadyThereError(f"{path} exists. {advice}")
    with new_file(path) as temporary, warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, and is whole in the table.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield (named := temporary.with_suffix(path.suffix.lower()))
        named.rename(temporary)
