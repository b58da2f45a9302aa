"""The report of an analysis."""

from drosim.analysis.view import view_of
from drosim.base.arrays import Row
from drosim.reporting.page import LEADING_ROWS, Page, picture
from drosim.results.analysis_data import AnalysisData

_DIGESTS = 1000


def analysis_page(analysis: AnalysisData) -> Page:
    view = view_of(analysis)

    def shown(row: Row) -> Row:
        names: dict[str, str] = {
            n: analysis.shown(row, n) if n == "members" else analysis.with_paper_name(row[n])
            for n in ("candidate", "members", "readout")
            if n in analysis.labels
        }
        if row.get("n_whole"):
            names["candidate"] = analysis.shown(row, "candidate")
        return {**row, **names, "remarks": view.remarks_on(row)}

    numbers, caption = view.number_headings()
    unit = {"unit": "Unit"} if analysis.unit is None else {}
    return Page(
        title=view.title,
        sentences=[view.question(), *view.experiments()],
        answer=view.answer(),
        record=analysis.record,
        stormed=analysis.stormed,
        headings=view.label_headings() | unit | numbers | {"remarks": "Remarks"},
        rows=list(map(shown, view.reported_rows())),
        leading=list(map(shown, view.leading_rows(LEADING_ROWS))) if view.is_ranked else [],
        table_caption=caption,
        pictures=[picture(*figure) for figure in view.figures()],
        digests=view.digests()[:_DIGESTS],
        listings=view.further_listings(),
    )
