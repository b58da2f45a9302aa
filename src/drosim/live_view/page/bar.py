"""The bar at the top: time, pace, profile and saving."""

import functools

from nicegui import events, ui

from drosim.live_view.bench import AT_REST
from drosim.live_view.pacing import Pacer, Reading
from drosim.live_view.page.parts import Panel, button, named

_SPEEDS = {1.0: "real time", 0.3: "0.3×", 0.1: "0.1×", 0.03: "0.03×", 0.01: "0.01×"}
_STEP_MS = 10
_BALANCING = "Bringing this brain to rest. That takes about a minute, once for this folder…"


class Bar(Panel):
    def __init__(self, pacer: Pacer) -> None:
        super().__init__(pacer)
        fly = self.bench.fly
        self._shown = pacer.reading
        with ui.row().classes("w-full items-center gap-2 bar"):
            ui.label(f"{fly.name}{' (synthetic: not a fly)' * fly.synthetic}").classes("text-bold")
            self._profile = ui.select(
                list(self.bench.profiles),
                label="Profile",
                value=self._shown.profile,
                on_change=self._use_profile,
            )
            named(self._profile, "profile").props("dense outlined options-dense").classes("w-36")
            self._pause = button("Pause", self._toggle).classes("w-16")
            button(f"Step {_STEP_MS} ms", lambda: self.ask(lambda: pacer.step(_STEP_MS))).props(
                "outline"
            )
            self._speed = ui.select(
                _SPEEDS, label="Speed", value=self._shown.speed, on_change=self._set_speed
            )
            named(self._speed, "speed").props("dense outlined options-dense").classes("w-28")
            button(
                "Start again", lambda: self.ask(self.bench.start_again, "Starting again…")
            ).props("outline")
            self._time = named(ui.label(), "time").classes("level")
            self._slowed = named(ui.label(), "slowed").classes("warning")
            ui.space()
            self._earlier = button("Save the last session", functools.partial(self._save, True))
            self._earlier.props("flat")
            self._name = named(ui.input("Name", value="session"), "name").props("dense outlined")
            self._name.classes("w-36")
            button("Save", functools.partial(self._save, False), "As an experiment and its result")
        self.add_message("bar-message")

    def show(self, reading: Reading) -> None:
        before, self._shown = self._shown, reading
        self._time.text = f"{reading.seconds:.2f} s"
        self._pause.text = "Go on" if reading.is_paused else "Pause"
        self._slowed.text = f"Cannot keep up: {reading.slowed_to:.2g}×" if reading.slowed_to else ""
        self._earlier.visible = reading.has_earlier
        # Another tab may have changed these.
        if reading.profile != before.profile:
            self._profile.value = reading.profile
        if reading.speed != before.speed:
            self._speed.value = reading.speed

    async def _toggle(self) -> None:
        pacer = self.pacer
        await self.ask(lambda: pacer.set_pace(pacer.speed, not pacer.is_paused))

    async def _set_speed(self, event: events.ValueChangeEventArguments[float]) -> None:
        if event.value != self.pacer.speed:
            await self.ask(lambda: self.pacer.set_pace(event.value, self.pacer.is_paused))

    async def _use_profile(self, event: events.ValueChangeEventArguments[str]) -> None:
        if event.value != self.bench.profile:
            is_long = event.value == AT_REST and not self.bench.profiles[AT_REST]
            busy = _BALANCING if is_long else "Starting again…"
            await self.ask(lambda: self.bench.use_profile(event.value), busy)
            self._profile.value = self.bench.profile  # which a refusal has left as it was

    async def _save(self, earlier: bool) -> None:
        name = self._name.value.strip()
        await self.ask(lambda: self.pacer.save(name, earlier))
