"""Finding cells, seeing what they are, and acting on them."""

import asyncio
import collections
from collections.abc import Callable
from typing import NamedTuple

from nicegui import ui

from drosim.base.arrays import NOBODY, Ints, to_arrow
from drosim.base.errors import DrosimError, hearing_remarks, text_of
from drosim.base.words import counted, with_paper_name
from drosim.live_view.bench import Bench
from drosim.live_view.pacing import Pacer
from drosim.live_view.page.parts import Panel, Table, button, named, selector_of
from drosim.live_view.pokes import Wish
from drosim.queries.partners import partner_table

_USUAL_HZ = 50
_PARTNERS = 5
_EXAMPLES = ("looming", "sugar", "bitter", "olfactory", "auditory", "descending")


class Found(NamedTuple):
    cells: Ints
    description: str
    kind: str | None  # of a single cell
    partners: dict[str, list[tuple[str, list[str]]]]


class CellPanel(Panel):
    def __init__(
        self, pacer: Pacer, mark: Callable[[Ints], None], reveal: Callable[[], object]
    ) -> None:
        """`mark` shows the chosen cells in the picture, and `reveal` this panel."""
        super().__init__(pacer)
        self._mark = mark
        self._reveal = reveal
        self._selector = ""
        self._cells = NOBODY
        self._kind: str | None = None
        self._input = named(ui.input(placeholder="A name, such as LC4 and side:R"), "find")
        self._input.props('dense outlined autofocus aria-label="Find cells"').classes("w-full")
        self._input.on("keydown.enter", lambda: self.choose(self._input.value))
        with self._input.add_slot("append"):
            ui.button(icon="search", on_click=lambda: self.choose(self._input.value)).props(
                'flat dense round aria-label="Find"'
            )
        with ui.row().classes("gap-1") as self._examples:
            for name in (name for name in _EXAMPLES if name in self.bench.fly.groups):
                ui.chip(name, on_click=lambda _, own=name: self.choose(own)).props("dense outline")
        self.add_message("cells-message")
        with ui.column().classes("w-full gap-1") as self._card:
            self._build_card()
        self._card.visible = False

    def _build_card(self) -> None:
        self._description = named(ui.label(), "description").classes("text")
        self._whole_type = button("All of its type", lambda: self.choose(selector_of(self._kind)))
        self._whole_type.props("flat")
        with ui.row().classes("gap-1"):
            button("Drive", lambda: self._begin(Wish.drive, _USUAL_HZ), "Make them fire")
            button("Silence", lambda: self._begin(Wish.silence, False), "Cut their output")
            button("Hold", lambda: self._begin(Wish.silence, True), "Keep them at rest")
            button("Follow", self._follow, "Plot their rate").props("outline")
            button("Why?", self._explain, "Who is exciting or inhibiting them now").props("outline")
        self._reason = named(ui.label(), "reason").classes("text")
        self._causes = Table("causes", ("Because of", "Hz", "mV"), self.choose)
        with ui.expansion("Partners", value=True).props("dense").classes("w-full"):
            self._partners = {
                "in": Table("inputs", ("Inputs", "Synapses"), self.choose),
                "out": Table("targets", ("Targets", "Synapses"), self.choose),
            }

    async def choose(self, selector: str) -> None:
        if not (selector := selector.strip()):
            return
        self._input.value = selector
        self._reveal()
        try:
            with hearing_remarks() as remarks:
                found = await asyncio.to_thread(_look_up, self.bench, selector)
        except DrosimError as error:
            self.message.text = str(error)
            self._card.visible = False
            self._mark(NOBODY)
            return
        self._selector = selector
        self._cells = found.cells
        self._kind = found.kind
        self.message.text = ""
        self._description.text = " ".join([found.description, *map(text_of, remarks)])
        self._whole_type.visible = bool(found.kind)
        self._reason.text = ""
        self._causes.show([])
        for direction, table in self._partners.items():
            table.show(found.partners[direction])
        self._card.visible = True
        self._mark(found.cells)

    async def choose_cell(self, index: int) -> None:
        if 0 <= index < self.bench.fly.n_neurons:
            await self.choose(f"id:{self.bench.fly.graph.ids[index]}")

    async def _begin(self, wish: Callable[..., Wish], value: float) -> None:
        await self.ask(lambda: self.bench.begin(wish(self._selector, value)))

    async def _follow(self) -> None:
        await self.ask(lambda: self.bench.follow(self._selector, True))

    async def _explain(self) -> None:
        if found := await self.ask(lambda: self.bench.causes(self._cells)):
            self._reason.text, causes = found
            names = self.bench.fly.selecting.lexicon.paper_names
            self._causes.show(
                (
                    selector_of(c.type),
                    [with_paper_name(c.type, names), f"{c.hz:.0f}", f"{c.mv:+.2f}"],
                )
                for c in causes
            )


def _look_up(bench: Bench, selector: str) -> Found:
    fly = bench.fly
    cells = bench.select(selector)
    names = fly.selecting.lexicon.paper_names
    rows = fly.annotations.select(["type", "side", "transmitter"]).take(to_arrow(cells))

    def commonest(column: str) -> str:
        counts = collections.Counter(filter(None, rows[column].to_pylist()))
        listed = ", ".join(with_paper_name(value, names) for value, _ in counts.most_common(3))
        return listed + (f" and {len(counts) - 3:,} more" if len(counts) > 3 else "")

    sides = commonest("side")
    facts = [commonest("type") or "no type", sides and f"side {sides}", commonest("transmitter")]
    partners = {}
    for direction in ("in", "out"):
        table = partner_table(fly, fly.graph.ids[cells], direction, "type", 1)
        partners[direction] = [
            (
                selector_of(r["type"]),
                [with_paper_name(r["type"] or "no type", names), f"{r['synapses']:,}"],
            )
            for r in table.slice(0, _PARTNERS).to_pylist()
        ]
    description = f"{selector} is {counted(len(cells), 'cell')}: {'; '.join(filter(None, facts))}."
    return Found(cells, description, rows["type"][0].as_py() if len(cells) == 1 else None, partners)
