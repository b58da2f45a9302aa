"""The senses, and the list of all that is being done to the brain."""

import asyncio
from typing import Any

from nicegui import events, ui

from drosim.base.errors import DrosimError
from drosim.live_view.pacing import Pacer, Reading
from drosim.live_view.page.parts import Panel, button, heading, named
from drosim.live_view.pokes import Wish
from drosim.live_view.saving import ENDINGS, MOST_UPLOAD_BYTES, keep_upload
from drosim.senses.sight.patterns import PATTERNS
from drosim.senses.smell.door import odour_names

# The key that a slider sets, its highest value, its step and its unit.
_SLIDERS = {"drive": ("rate", 300, 5, " Hz"), "odour": ("strength", 1, 0.05, "")}
_BUILT_IN = {"light": list(PATTERNS), "sound": ["pulse", "sine"]}
_USUAL = {"light": "looming", "sound": "pulse"}
_WORDS = {"light": ("Picture", "Show"), "sound": ("Sound", "Play")}


class PokePanel(Panel):
    def __init__(self, pacer: Pacer) -> None:
        super().__init__(pacer)
        heading("Going on")
        self._background = named(ui.label(), "background").classes("aside text")
        self._rows = named(ui.column(), "pokes").classes("w-full gap-0")
        self.add_message("pokes-message")
        self._titles: list[str] | None = None
        self._levels: dict[str, tuple[Any, Any]] = {}

    def show(self, reading: Reading) -> None:
        clauses = "; ".join(reading.background)
        self._background.text = clauses and f"The experiment {clauses}."
        titles = [wish.title for wish in reading.wishes]
        if titles != self._titles:
            self._titles = titles
            self._levels = {}
            self._rows.clear()
            with self._rows:
                for wish in reading.wishes:
                    self._add_row(wish)
                if not titles:
                    ui.label("Nothing yet. Find some cells, and drive them.").classes("aside")
        for wish in reading.wishes:
            if wish.title in self._levels:
                key, _, _, unit = _SLIDERS[wish.section]
                slider, label = self._levels[wish.title]
                if label.text != (text := f"{wish.keys[key]:g}{unit}"):  # as from another tab
                    label.text = text
                    slider.value = wish.keys[key]

    def _add_row(self, wish: Wish) -> None:
        with ui.row().classes("w-full items-center no-wrap gap-1"):
            ui.label(wish.title).classes("grow text")
            if wish.seconds is None:
                ui.button(
                    icon="close", on_click=lambda: self.ask(lambda: self.bench.end(wish.title))
                ).props('flat dense round size=sm aria-label="End"')
        if wish.section in _SLIDERS:
            key, most, step, _ = _SLIDERS[wish.section]

            async def change(event: events.GenericEventArguments) -> None:
                await self.ask(lambda: self.bench.begin(wish.changed(key, event.args)))

            with ui.row().classes("w-full items-center no-wrap gap-2 pl-2"):
                slider = ui.slider(min=0, max=most, step=step, value=wish.keys[key])
                slider.props("dense label").on("change", change)
                self._levels[wish.title] = slider, ui.label().classes("level")


class SensePanel(Panel):
    def __init__(self, pacer: Pacer) -> None:
        super().__init__(pacer)
        self._sources = {section: {n: n for n in names} for section, names in _BUILT_IN.items()}
        self._selects: dict[str, Any] = {}
        with ui.row().classes("w-full items-center no-wrap gap-1"):
            self._odour = named(
                ui.input("Odour", value="geosmin", autocomplete=odour_names()), "odour"
            )
            self._odour.props("dense outlined").classes("grow")
            button(
                "Give", lambda: self.ask(lambda: self.bench.begin(Wish.odour(self._odour.value, 1)))
            )
        for section in _BUILT_IN:
            self._add_sense(section)
        self._seconds = ui.number(
            "Seconds of a picture or a sound", value=1, min=0.1, max=10, step=0.5
        )
        self._seconds.props("dense outlined").classes("w-full")
        self.add_message("senses-message")
        ui.label(
            "The published model is poor at seeing and smelling: choose the profile adult-2. The "
            "first picture opens the eyes, which starts the brain again."
        ).classes("aside")

    def _add_sense(self, section: str) -> None:
        noun, verb = _WORDS[section]
        with ui.row().classes("w-full items-center no-wrap gap-1"):
            select = ui.select(_BUILT_IN[section], label=noun, value=_USUAL[section])
            self._selects[section] = (
                named(select, section).props("dense outlined options-dense").classes("grow")
            )
            upload = ui.upload(
                auto_upload=True,
                max_file_size=MOST_UPLOAD_BYTES,
                on_upload=lambda event: self._keep(section, event),
                on_rejected=lambda: self.message.set_text(
                    f"That file is above {MOST_UPLOAD_BYTES >> 20} MB, or is not one of "
                    f"{', '.join(ENDINGS[section])}."
                ),
            )
            named(upload, f"{section}-upload").classes("hidden").props["accept"] = ",".join(
                ENDINGS[section]
            )
            upload.on("uploaded", upload.reset, [])
            ui.button(icon="upload_file").props('flat dense round aria-label="Your own file"').on(
                "click", js_handler=f"() => getElement({upload.id}).$refs.qRef.pickFiles()"
            )
            button(verb, lambda: self._present(section))

    async def _keep(self, section: str, event: events.UploadEventArguments) -> None:
        name = event.file.name[-60:]
        try:
            content = await event.file.read()
            path = await asyncio.to_thread(keep_upload, self.bench.out, section, name, content)
        except (DrosimError, OSError) as error:
            self.message.text = str(error)
            return
        self._sources[section][name] = str(path)
        self._selects[section].set_options(list(self._sources[section]), value=name)

    async def _present(self, section: str) -> None:
        name = self._selects[section].value
        source = self._sources[section][name]
        seconds = self._seconds.value or 0
        busy = "Working out what the eyes see…" if section == "light" else "Reading the sound…"
        await self.ask(lambda: self.bench.present(section, source, name, seconds), busy)
