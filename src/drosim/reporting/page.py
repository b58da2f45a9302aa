"""What a report consists of, and its HTML."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from drosim.analysis.view import Listing
from drosim.base.arrays import Row
from drosim.base.files import seal_of
from drosim.base.folders import REPORT_MARK, source_mark
from drosim.connectome.provenance import Provenance
from drosim.experiment.stored import entries_of
from drosim.inputs.drive import Drive
from drosim.plots.figures import new_axes
from drosim.results.records import FolderRecord

_ASSETS = Path(__file__).with_name("assets")
LEADING_ROWS = 8
_TABLE_ROWS = 20_000
_MEASURED = {
    "rate", "rate_sd", "latency", "baseline", "change", "effect", "ci_low", "ci_high", "p", "q",
    "ratio", "control_rate", "interaction", "interaction_q", "share", "original", "median", "low",
    "high", "predicted", "measured", "sd", "fresh_effect", "mv", "gain", "first_effect",
    "second_effect", "first_q", "second_q",
}  # fmt: skip
_WIDE = 9.0  # inches
_NARROW = 4.0  # inches


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    wide: str  # a data address
    narrow: str


@dataclass(frozen=True)
class Page:
    title: str
    sentences: list[str]  # what was done
    answer: str
    record: FolderRecord
    stormed: bool
    headings: dict[str, str]  # of the table, by the key in a row
    rows: Sequence[Row]
    leading: Sequence[Row]  # the few that are shown first
    table_caption: str
    pictures: list[Picture]
    digests: list[str]
    frames: list[tuple[str, str]] = field(default_factory=list)  # a label and a data address
    listings: Sequence[Listing] = ()


def picture(
    title: str,
    caption: str,
    draw: Callable[..., Any],
    height: float | Callable[[float], float] = 3.6,
) -> Picture:
    """Draws a picture twice, so that its text can be read on a phone too.

    `height` may follow the width.
    """

    def drawn(width: float) -> str:
        content = io.BytesIO()
        draw(ax=new_axes(width, height(width) if callable(height) else height)).figure.savefig(
            content, format="svg", dpi=160
        )
        return data_address("image/svg+xml", content.getvalue())

    return Picture(title, caption, drawn(_WIDE), drawn(_NARROW))


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def fingerprint_of(record: Mapping[str, Any]) -> str:
    """Returns what is equal for the records of one request, whenever and wherever it ran."""
    if "fingerprint" in record:
        return seal_of({"fingerprint": record["fingerprint"]})
    asked = ("experiment", "control_experiment", "question", "digests")
    wiring = record["connectome"]["content_hash"]
    return seal_of({"connectome": wiring, **{key: record.get(key) for key in asked}})


def rendered(template: str, title: str, record: Provenance, **values: Any) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    assets = {name: (_ASSETS / f"report.{name}").read_text("utf-8") for name in ("css", "js")}
    shared = {
        "title": title,
        "record": record,
        "fly": record["connectome"],
        "generator": f"{REPORT_MARK}\n{source_mark(fingerprint_of(record))}",
    }
    return templates.get_template(template).render(**shared, **assets, **values)


def to_html(page: Page) -> str:
    rows = page.rows[:_TABLE_ROWS]
    filled = {
        k: h for k, h in page.headings.items() if any(row[k] not in (None, "") for row in rows)
    }
    page = replace(page, headings=filled or page.headings)
    drives = entries_of(page.record["experiment"], Drive)
    data = {
        "rows": [[_short(key, row[key]) for key in page.headings] for row in rows],
        "frames": page.frames,
    }
    return rendered(
        "report.html",
        page.title,
        page.record,
        page=page,
        data=data,
        left_out=max(0, len(page.rows) - _TABLE_ROWS),
        credits=dict.fromkeys(drive["credit"] for drive in drives if "credit" in drive),
        cell=lambda key, value: "–" if value is None else _short(key, value),
        is_numeric={
            key: any(isinstance(_short(key, row[key]), int | float) for row in rows)
            for key in page.headings
        },
    )


def _short(key: str, value: object) -> Any:
    """Returns a value as the page holds it.

    JavaScript would round a whole number from 2⁵³ up, so that becomes text.
    """
    if isinstance(value, float):
        value = float(f"{value:.{3 if key in _MEASURED else 12}g}")
        return int(value) if value.is_integer() and abs(value) < 1e9 else value
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value
