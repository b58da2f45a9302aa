"""The rates of followed cells, and the types that have changed most."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from drosim.base.words import with_paper_name
from drosim.live_view.pacing import Pacer, Reading
from drosim.live_view.page.parts import Panel, Table, heading, named, selector_of

# Okabe and Ito's, but for those that a dark ground would hide.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00")
_AXIS = "#aab3c2"
_SHOWN_S = 10


class ReadingPanel(Panel):
    def __init__(self, pacer: Pacer, choose: Callable[[str], Any]) -> None:
        super().__init__(pacer)
        heading("Followed, Hz")
        self._hint = ui.label("Find some cells, and follow them.").classes("aside")
        self._frame = ui.column().classes("w-full")
        self._chart: Any = None  # its library is large, and is loaded when it is first needed
        self._legend = named(ui.column(), "followed").classes("w-full gap-0")
        self._names: list[str] | None = None
        self._rates: list[Any] = []
        self.add_message("readings-message")
        heading("Most changed since the last poke")
        self._changes = Table("changes", ("Type", "Cells", "Hz", "Change"), choose)
        self._quiet = ui.label("No type has changed beyond chance.").classes("aside")

    def show(self, reading: Reading) -> None:
        names = self.bench.fly.selecting.lexicon.paper_names
        self._changes.show(
            (
                selector_of(c.type),
                [with_paper_name(c.type, names), f"{c.cells:,}", f"{c.hz:.0f}", f"{c.change:+.1f}"],
            )
            for c in reading.changes
        )
        self._quiet.visible = not reading.changes
        self._hint.visible = not reading.curves
        self._frame.visible = bool(reading.curves)
        if list(reading.curves) != self._names:
            self._list(list(reading.curves))
        for label, curve in zip(self._rates, reading.curves.values(), strict=True):
            latest = [hz for _, hz in curve[-5:]]
            label.text = f"{sum(latest) / len(latest):.1f} Hz" if latest else ""
        series = [
            {"type": "line", "showSymbol": False, "color": colour, "data": list(map(list, curve))}
            for colour, curve in zip(_COLOURS, reading.curves.values(), strict=False)
        ]
        if series and not self._chart:
            with self._frame:
                self._chart = _new_chart()
        if series and series != self._chart.options["series"]:
            end = max(_SHOWN_S, int(reading.seconds) + 1)
            self._chart.options["xAxis"] |= {"min": end - _SHOWN_S, "max": end, "interval": 2}
            self._chart.options["series"] = series
            self._chart.update()

    def _list(self, names: list[str]) -> None:
        self._names = names
        self._rates = []
        self._legend.clear()
        for name, colour in zip(names, _COLOURS, strict=False):
            with self._legend, ui.row().classes("w-full items-center no-wrap gap-1"):
                ui.label(name).classes("grow text").style(f"color: {colour}")
                self._rates.append(ui.label().classes("level"))
                ui.button(icon="close", on_click=lambda _, own=name: self._drop(own)).props(
                    'flat dense round size=sm aria-label="Stop following"'
                )

    async def _drop(self, name: str) -> None:
        await self.ask(lambda: self.bench.follow(name, False))


def _new_chart() -> Any:
    axis = {"type": "value", "splitLine": {"lineStyle": {"color": "#2a2f3a"}}}
    options = {
        "animation": False,
        "grid": {"left": 36, "right": 22, "top": 8, "bottom": 22},
        "xAxis": {**axis, "axisLabel": {"formatter": "{value} s", "color": _AXIS}},
        "yAxis": {**axis, "min": 0, "splitNumber": 3, "axisLabel": {"color": _AXIS}},
        "series": [],
    }
    return ui.echart(options).classes("chart")
