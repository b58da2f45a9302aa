"""What the page's panels share. Whatever comes from data or from the user is shown as text."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from nicegui import ui

from drosim.base.errors import DrosimError
from drosim.live_view.pacing import Pacer

_Done = TypeVar("_Done")


class Panel:
    """A part of the page, with a place for its own messages."""

    def __init__(self, pacer: Pacer) -> None:
        self.pacer = pacer
        self.bench = pacer.bench

    def add_message(self, name: str) -> None:
        self.message = named(ui.label(), name).classes("message")

    async def ask(self, work: Callable[[], _Done], busy: str = "") -> _Done | None:
        """Has the brain's thread do something. If that is refused, it shows why."""
        try:
            done = await asyncio.wrap_future(self.pacer.ask(work, busy))
        except (DrosimError, OSError) as error:
            self.message.text = str(error)
            return None
        self.message.text = ""
        return done


def named(element: Any, name: str) -> Any:
    """Gives an element a name by which tests and screen readers find it."""
    element.props["data-name"] = name
    return element


def heading(text: str) -> None:
    ui.label(text).classes("heading")


def button(text: str, action: Callable[[], Any], hint: str = "") -> Any:
    made = ui.button(text, on_click=action).props("dense no-caps unelevated")
    if hint:
        made.props["title"] = hint
    return made


class Table:
    """A short table of types. A click on a row chooses that type."""

    def __init__(self, name: str, headings: Sequence[str], choose: Callable[[str], Any]) -> None:
        columns = [
            {"name": str(n), "label": text, "field": str(n), "align": "right" if n else "left"}
            for n, text in enumerate(headings)
        ]
        self.element = named(ui.table(columns=columns, rows=[], row_key="0"), name)
        self.element.props("dense flat hide-bottom separator=none").classes("w-full types")
        self.element.on(
            "rowClick", lambda event: choose(event.args[1]["selector"]), [[], ["selector"], None]
        )
        self.element.visible = False

    def show(self, rows: Iterable[tuple[str, Sequence[str]]]) -> None:
        """Each row is a selector, and the texts of its cells."""
        shown = [
            {"selector": own, **{str(n): t for n, t in enumerate(cells)}} for own, cells in rows
        ]
        if shown != self.element.rows:
            self.element.rows = shown
        self.element.visible = bool(shown)


def selector_of(kind: str | None) -> str:
    """Returns a selector for a type, however odd its name."""
    if not kind or kind == "no type":
        return ""
    quote = "'" if '"' in kind else '"'
    return f"type:{kind}" if kind.replace("_", "").isalnum() else f"type:{quote}{kind}{quote}"
