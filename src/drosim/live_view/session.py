"""One live brain from its time 0, with all that has been done to it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from drosim.base.arrays import Doubles, Ints
from drosim.base.errors import InputError
from drosim.base.units import format_time, parse_time
from drosim.connectome.connectome import Connectome
from drosim.engine.simulation import Simulation, controls_of
from drosim.engine.stretch import spikes_by_neuron
from drosim.experiment.parsing import with_listed_entries
from drosim.experiment.profile import profile_from_anywhere, with_profile
from drosim.experiment.sources import Request
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.inputs.fields import plain_values
from drosim.inputs.section import Recorder
from drosim.inputs.silence import Silencing
from drosim.live_view.pokes import Poke, Wish, written
from drosim.plan.plan import Plan

_TIMED = ("light", "sound")  # whose tables depend on how long they last
_LONGEST_STEP_MS = 100
_UNSEEN_MS = 5  # such as the light that only opens the eyes


@dataclass(frozen=True)
class Recording:
    """An experiment that repeats a session, and what its spikes must be."""

    keys: dict[str, Any]
    digest: str
    seconds: float


class Session:
    def __init__(
        self, fly: Connectome, keys: dict[str, Any], backend: str, threads: int | None
    ) -> None:
        """`keys` are from `starting_keys`."""
        self.keys = keys
        self.simulation = Simulation(fly, keys, backend=backend, threads=threads)
        self.step = 0
        self.pokes: dict[str, Poke] = {}  # those that are on, by title
        self.has_history = False
        self._controls = controls_of(self.simulation)
        experiment = self.plan.experiment
        self.dt = experiment.parameters.dt
        self._context = experiment.context(self.plan.connectome, threads)
        own = (e for kind in (Drive, Current, Silencing) for e in experiment.each(kind))
        # In words: what its experiment does in any case.
        self.background = [
            clause
            for entry in own
            if not entry.is_of_profile and (entry.stop is None or entry.stop > _UNSEEN_MS)
            for clause in entry.describe(entry.record(Recorder(self.plan.connectome)))
        ]
        self._ended: list[tuple[Wish, int, int]] = []
        self._digest = xxhash.xxh3_128()
        has_timed = any(keys.get(name) for name in _TIMED)
        self._own_end = parse_time(keys.get("duration", "1s"), "duration") if has_timed else 0

    @property
    def plan(self) -> Plan:
        """With the pokes that are on."""
        return self._controls.plan

    @property
    def has_open_eyes(self) -> bool:
        drives = self.plan.experiment.each(Drive)
        return any(d.isolates and d.sensed and d.sensed.sense == "light" for d in drives)

    @property
    def light_goes_through(self) -> str | None:
        """The way into the brain that its experiment or its profile gives to light."""
        of_profile = with_profile(Request(self.keys, folder=Path(self.keys["paths_from"])))
        ways = [entry.get("through") for entry in self.keys.get("light", ())]
        return next(filter(None, [*ways, of_profile.sense_defaults("light").get("through")]), None)

    def begin(self, wish: Wish) -> None:
        """Starts a poke now. If it is refused, nothing changes."""
        if wish.seconds and wish.title in self.pokes:
            raise InputError(f"{wish.title} is still going on. Wait for its end.")
        poke = Poke.from_step(wish, self.step, self._context)
        entry = poke.entry
        if (
            isinstance(entry, Drive)
            and entry.isolates
            and self.plan.network.w[entry.cells.indices].any()
        ):
            raise InputError(
                "This experiment's own light reaches other cells than a picture would."
            )
        self._set({**self.pokes, wish.title: poke})
        self.has_history = True

    def end(self, title: str) -> None:
        """Ends a poke now, unless it ends by itself: a looming disc depends on its whole length."""
        if title in self.pokes and self.pokes[title].stop is None:
            self._set({own: poke for own, poke in self.pokes.items() if own != title})

    def advance(self, steps: int) -> Doubles:
        """Runs on, and returns each neuron's spikes."""
        stretch = self.simulation.advance(format_time(round(steps * self.dt, 9)))
        self.step += steps
        self._digest.update(spike_bytes(stretch.step, stretch.neuron_idx))
        left = {t: p for t, p in self.pokes.items() if p.stop is None or p.stop > self.step}
        if len(left) < len(self.pokes):
            self._set(left)
        return spikes_by_neuron(stretch)

    def steps_to_finish(self) -> int:
        """Returns how far it must run on before it can be saved, in a portion of bounded size."""
        ends = [
            1,
            round(self._own_end / self.dt),
            *(poke.stop or 0 for poke in self.pokes.values()),
        ]
        return min(max(0, max(ends) - self.step), max(1, round(_LONGEST_STEP_MS / self.dt)))

    def recording(self) -> Recording:
        assert not self.steps_to_finish()
        keys = {**self.keys, "duration": format_time(round(self.step * self.dt, 9))}
        going_on = [(p.wish, p.first, None) for p in self.pokes.values() if p.first < self.step]
        for wish, first, stop in sorted([*self._ended, *going_on], key=lambda each: each[1]):
            keys[wish.section] = [*keys.get(wish.section, ()), written(wish, first, stop, self.dt)]
        return Recording(keys, self._digest.hexdigest(), self.step * self.dt / 1000)

    def _set(self, pokes: dict[str, Poke]) -> None:
        self._controls.set_entries([poke.entry for poke in pokes.values()])
        for title, old in self.pokes.items():
            if pokes.get(title) is not old and old.first < self.step:
                self._ended.append((old.wish, old.first, old.stop or self.step))
        self.pokes = pokes


def spike_bytes(step: Ints, neuron: Ints) -> bytes:
    """Returns the same bytes for the same spikes, however they are cut into stretches."""
    return np.column_stack([step, neuron]).astype("<i4").tobytes()


def starting_keys(request: Request, fly: Connectome) -> dict[str, Any]:
    """Returns an experiment's keys as one trial that a TOML file in any folder can hold."""
    keys = {key: value for key, value in request.keys.items() if key not in ("trials", "record")}
    keys = with_listed_entries(keys)
    if "profile" in keys:
        keys["profile"] = profile_from_anywhere(request, keys["profile"])
    duration = keys.get("duration", "1s")
    for entry in (entry for name in _TIMED for entry in keys.get(name, ())):
        if not isinstance(entry.get("source"), str | os.PathLike):
            raise InputError(
                "A live brain is saved as text, so its light and sound must be files or names."
            )
    for name in (name for name in _TIMED if name in keys):
        # Or they would go on for longer in the saved experiment.
        keys[name] = [_until(entry, duration) for entry in keys[name]]
    plain: dict[str, Any] = plain_values({**keys, "connectome": fly.name})
    return {**plain, "paths_from": str(request.folder.resolve())}


def _until(entry: Any, duration: str) -> dict[str, Any]:
    ends = [duration, *filter(None, [entry.get("stop")])]
    return {**entry, "stop": min(ends, key=lambda time: parse_time(time, "stop"))}
