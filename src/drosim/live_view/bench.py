"""All that the page can do to the brain. Only the pacer's thread calls it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drosim.analysis.kinds.balance.balancing import balance
from drosim.base.arrays import Ints
from drosim.base.errors import DrosimError, InputError, warn
from drosim.connectome.connectome import Connectome, select_indices
from drosim.experiment.profile import PROFILES, profile_label
from drosim.experiment.profile_limits import profile_limits
from drosim.live_view.pokes import Wish, checked
from drosim.live_view.session import Recording, Session
from drosim.live_view.watching import Cause, Watch
from drosim.plan.caveats import uses_of
from drosim.results.analysis_data import PROFILE
from drosim.senses.sight.lobe.resource import FLYVIS

PLAIN = "plain model"
AT_REST = "at rest"
MOST_FOLLOWED = 6
_LONGEST_STIMULUS_S = 10
_STORM_TEST_S = 0.5  # after a change
_WORTH_A_TEST_HZ = 2000  # of all unstimulated cells together, above rest
# A light that shows nothing. The eye's cells take no synaptic input in a run that has any.
_OPEN_EYES = {"label": "open_eyes", "source": "grating", "contrast": 0, "stop": "5ms"}


class Engine(NamedTuple):
    backend: str
    threads: int | None


class Bench:
    def __init__(self, fly: Connectome, keys: dict[str, Any], out: Path, engine: Engine) -> None:
        self.fly = fly
        self.out = out
        self.engine = engine
        self.profiles: dict[str, Any] = {PLAIN: None, **{name: name for name in PROFILES}}
        own = keys.get("profile")
        self.profile = PLAIN if own is None else profile_label(own)
        self.profiles |= {self.profile: own, AT_REST: None}
        self.earlier: Recording | None = None  # the session before this, if it was not saved
        self.followed: dict[str, Ints] = {}
        self._keys = keys
        self._is_saved = False
        self.sustains_itself = False
        self._storm_test_at: int | None = None
        self._start(Session(fly, keys, *engine))

    def select(self, selector: str) -> Ints:
        """Returns the cells that a typed selector names. Any thread may ask."""
        return select_indices(self.session.plan.connectome.selecting, checked(selector))

    def advance(self, steps: int) -> None:
        session = self.session
        self.watch.add(session.advance(steps), steps * session.dt / 1000)
        self._is_saved &= not session.pokes
        if self._storm_test_at is not None and session.step >= self._storm_test_at:
            self._storm_test_at = None
            responses = np.sum(self.watch.recent - self.watch.rest, where=~session.plan.stimulated)
            # A storm that goes on is tested again only once its input has gone.
            if not (self.sustains_itself and session.pokes):
                is_worth_it = responses > min(_WORTH_A_TEST_HZ, len(self.watch.rest) / 2)
                self.sustains_itself = bool(is_worth_it and session.simulation.is_self_sustained())

    def begin(self, wish: Wish) -> None:
        self.session.begin(wish)
        self._note_poke()
        self._warn_of_limits(None)

    def end(self, title: str) -> None:
        self.session.end(title)
        self._note_poke()

    def present(self, section: str, source: str, name: str, seconds: float) -> None:
        """Shows a picture or plays a sound. The first picture opens the eyes, from time 0."""
        if not 0 < seconds <= _LONGEST_STIMULUS_S:
            raise InputError(f"A picture or a sound lasts for up to {_LONGEST_STIMULUS_S} s.")
        keys = {"source": source}
        if section == "light":
            through = self.session.light_goes_through or "optic-lobe"
            if through != "photoreceptors" and not self.session.has_open_eyes:
                FLYVIS.opened("Showing a picture")
                light = [*self.session.keys.get("light", ()), {**_OPEN_EYES, "through": through}]
                self._restart({**self.session.keys, "light": light}, keeps_pokes=True)
                warn("The brain has started again, with its eyes open.")
            keys["through"] = through
        self.begin(
            Wish(section, keys, f"{'Picture' if section == 'light' else 'Sound'} {name}", seconds)
        )

    def follow(self, selector: str, is_on: bool) -> None:
        if is_on and selector not in self.followed and len(self.followed) >= MOST_FOLLOWED:
            raise InputError(f"Up to {MOST_FOLLOWED} groups can be followed. Drop one first.")
        cells = self.select(selector) if is_on else None
        self.followed = {name: own for name, own in self.followed.items() if name != selector}
        if cells is not None:
            self.followed[selector] = cells
            self._warn_of_limits(cells)
        self.watch.follow(selector, cells)

    def causes(self, cells: Ints) -> tuple[str, list[Cause]]:
        return self.watch.causes(self.session.plan, self.session.step, cells)

    def start_again(self) -> None:
        self._restart(self.session.keys, keeps_pokes=False)

    def use_profile(self, name: str) -> None:
        if name == AT_REST and not self.profiles[name]:
            folder = self.out / f"rest-{self.fly.content_hash[:8]}"
            found = balance(self.fly, out=folder, backend=self.engine.backend)
            if not found.record["balance"]["settled"]:
                raise DrosimError(f"This brain did not come to rest. See `drosim report {folder}`.")
            self.profiles[name] = str((folder / PROFILE).resolve())
        keys = {key: value for key, value in self._keys.items() if key != "profile"}
        chosen = {"profile": self.profiles[name]} if self.profiles[name] else {}
        self._restart({**keys, **chosen}, keeps_pokes=True)
        self.profile = name

    def recording(self) -> Recording:
        """Returns the session so far, once any picture or sound has ended."""
        while steps := self.session.steps_to_finish():
            self.advance(steps)
        return self.session.recording()

    def note_saved(self, recording: Recording) -> None:
        if recording is self.earlier:
            self.earlier = None
        else:
            self._is_saved = True

    def _restart(self, keys: dict[str, Any], keeps_pokes: bool) -> None:
        new = Session(self.fly, keys, *self.engine)  # first, so that a refusal loses nothing
        wishes = [poke.wish for poke in self.session.pokes.values() if poke.stop is None]
        if self.session.has_history and not self._is_saved:
            self.earlier = self.recording()
        self._start(new)
        for wish in wishes if keeps_pokes else ():
            try:
                self.begin(wish)
            except InputError as error:  # such as a drive of cells that are graded now
                warn(str(error))

    def _start(self, session: Session) -> None:
        self.session = session
        self.watch = Watch(session.plan)
        self.sustains_itself = False
        self._note_poke()
        for name, cells in self.followed.items():
            self.watch.follow(name, cells)

    def _note_poke(self) -> None:
        session = self.session
        self._is_saved = False
        self._storm_test_at = session.step + round(1000 * _STORM_TEST_S / session.dt)
        self.watch.note_poke()

    def _warn_of_limits(self, cells: Ints | None) -> None:
        plan = self.session.plan
        uses = uses_of(plan.experiment)
        for limit in profile_limits(
            plan.experiment.profile, plan.connectome.selecting, uses, cells
        ):
            warn(limit)
