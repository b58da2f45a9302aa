"""`drosim.report`: one HTML file that opens offline."""

import os
from pathlib import Path

from drosim.base.errors import InputError
from drosim.base.folders import REPORT, is_report
from drosim.base.keywords import explaining_keywords
from drosim.reporting.analysis_page import analysis_page
from drosim.reporting.files import Source, opened, output_file
from drosim.reporting.page import fingerprint_of, to_html
from drosim.reporting.run_page import run_page
from drosim.reporting.validation_page import validation_html
from drosim.results.analysis_data import AnalysisData
from drosim.results.run_data import RunData
from drosim.validation.validation import Validation


@explaining_keywords()
def report(
    source: Source | Validation, out: str | os.PathLike[str] | None = None, *, force: bool = False
) -> Path:
    """Write one HTML file that shows what happened. It opens offline.

    Args:
        source: A `Result`, an `Analysis`, a `Validation` or a folder.
        out: The file. By default report.html in that folder.
        force: Replace any file. An earlier report of the same source is always replaced.

    Returns:
        The file's path.

    Examples:
        >>> result = drosim.run("standin", "sugar-100hz", out="runs/sugar")
        >>> drosim.report("runs/sugar").name
        'report.html'
    """
    if out is None and not isinstance(source, str | os.PathLike):
        raise InputError('report: name the file to write, as in report(result, "sugar.html").')
    found = source if isinstance(source, Validation) else opened(source)
    path = Path(out if out is not None else Path(str(source), REPORT)).expanduser()
    # A folder's own report is of what the folder holds, whichever drosim wrote it.
    is_own = is_report(path, None if out is None else fingerprint_of(found.record))
    with output_file(path, (".html",), force or is_own) as temporary:
        temporary.write_text(_html_of(found), "utf-8", errors="replace")
    return path


def _html_of(found: RunData | AnalysisData | Validation) -> str:
    if isinstance(found, Validation):
        return validation_html(found)
    return to_html(run_page(found) if isinstance(found, RunData) else analysis_page(found))
