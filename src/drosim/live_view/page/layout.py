"""Puts the panels of one tab together, and keeps them up to date. All tabs share one brain."""

from pathlib import Path

from nicegui import ui

from drosim.anatomy.places import Places
from drosim.base.arrays import Ints
from drosim.live_view.pacing import Pacer
from drosim.live_view.page.bar import Bar
from drosim.live_view.page.cells import CellPanel
from drosim.live_view.page.inputs import PokePanel, SensePanel
from drosim.live_view.page.parts import named
from drosim.live_view.page.readings import ReadingPanel
from drosim.live_view.watching import BRIGHTEST_HZ

_REFRESH_S = 0.2
_MOST_MARKED = 20_000


class Brain(ui.element, component="brain.js"):
    """The picture. It fetches the places and the frames itself, and emits `pick`."""

    def __init__(self, places: Places) -> None:
        super().__init__()
        self.props["cells"] = len(places.points)
        self.props["brightest"] = BRIGHTEST_HZ
        self.props["labels"] = [[name, *point.tolist()] for name, point in places.labels.items()]

    def mark_cells(self, cells: Ints) -> None:
        self.run_method("mark", cells[:: 1 + len(cells) // _MOST_MARKED].tolist())


def build_page(pacer: Pacer, places: Places) -> None:
    ui.add_css(Path(__file__).with_name("page.css").read_text("utf-8"))
    ui.colors(primary="#4a98e0")
    bar = Bar(pacer)
    with ui.row().classes("w-full no-wrap gap-0 middle"):
        left = ui.column().classes("side")
        with ui.column().classes("grow gap-0 centre"):
            brain = named(Brain(places), "brain")
            with ui.column().classes("over gap-1"):
                storm = named(ui.label(), "storm").classes("alarm")
                busy = named(ui.label(), "busy").classes("notice")
                saved = named(ui.label(), "saved").classes("notice")
            ui.label(f"{places.sentence} Drag to turn, scroll to zoom, click on a cell.").classes(
                "aside px-2"
            )
        right = ui.column().classes("side")
    with left:
        with ui.tabs().props("dense no-caps align=justify").classes("w-full") as tabs:
            of_cells, of_senses = ui.tab("Cells"), ui.tab("Senses")
        with ui.tab_panels(tabs, value=of_cells, animated=False).classes("w-full"):
            with ui.tab_panel(of_cells):
                cells = CellPanel(pacer, brain.mark_cells, lambda: tabs.set_value(of_cells))
            with ui.tab_panel(of_senses):
                SensePanel(pacer)
    with right:
        pokes = PokePanel(pacer)
        readings = ReadingPanel(pacer, cells.choose)
        remarks = named(ui.label(), "remarks").classes("warning text")
    brain.on("pick", lambda event: cells.choose_cell(int(event.args)))

    def refresh() -> None:
        reading = pacer.reading
        for panel in (bar, pokes, readings):
            panel.show(reading)
        storm.text = reading.storm and f"{reading.storm} Start again, or try another profile."
        busy.text = pacer.board.busy
        saved.text = pacer.board.saved
        remarks.text = "\n\n".join(pacer.board.remarks)

    refresh()
    ui.timer(_REFRESH_S, refresh)
