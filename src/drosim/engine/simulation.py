"""`drosim.Simulation`: one trial that the caller advances, for closed loops."""

import copy
import functools
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from drosim.backends.choice import choose
from drosim.backends.protocol import Batch, Lane
from drosim.base import limits
from drosim.base.arrays import Arrays, Floats, Ints
from drosim.base.errors import InputError, Remark, WrongCallError, warn
from drosim.base.units import is_on_a_step, parse_time, to_steps
from drosim.bodies.protocols import Pose
from drosim.connectome.connectome import Connectome, Selection, to_frame
from drosim.engine.background import background_of
from drosim.engine.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from drosim.engine.closed_loop import ClosedLoop
from drosim.engine.controls import Controls
from drosim.engine.levels import checked_levels, in_order
from drosim.engine.live_senses import new_organs
from drosim.engine.runs import parse
from drosim.engine.self_sustain import Aftermath
from drosim.engine.stretch import Stretch, listed_indices
from drosim.experiment.profile import with_profile
from drosim.experiment.sources import ExperimentSource, read_request
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.silence import METHODS
from drosim.kernels.native import ieee_floats
from drosim.models.snapshot import Snapshot
from drosim.plan.plan import make_plan
from drosim.results.learning import NOTHING_PLASTIC, learning_table
from drosim.results.returning import sustain_watch
from drosim.results.storm_warnings import describe_onset, storm_advice
from drosim.results.storms import RateWatch
from drosim.senses.registry import SENSES

if TYPE_CHECKING:
    import pandas as pd

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def _one_at_a_time(
    method: Callable[Concatenate["Simulation", _Arguments], _Returned],
) -> Callable[Concatenate["Simulation", _Arguments], _Returned]:
    @functools.wraps(method)
    def locked(
        sim: "Simulation", /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs
    ) -> _Returned:
        with sim._lock:
            return method(sim, *arguments, **keywords)

    return locked


class Simulation:
    """One trial without an end, whose input may change as it goes.

    `copy` and `deepcopy` fork it. It cannot be pickled, and threads that share one take turns.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own, or
            MaleCNS.
        experiment: As in `run`, but its duration, trials and recording do not apply.
        inputs: The neurons whose rate will be set: a selector, or a list of IDs. They are named at
            the start because the model gives a driven neuron no refractory period.
        eye: True, or a dict with keys of `[[light]]`, to allow `show`.
        ear: True, or a dict with keys of `[[sound]]`, to allow `play`.
        trial: Whose random input it gets, from 0.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        **keys: Keys of the experiment, as in `run`; and `nose`, which is True or a dict with keys
            of `[[odour]]`, to allow `smell`.

    Examples:
        >>> with drosim.Simulation("flywire", inputs="looming") as sim:
        ...     sim.set_rate("LC4 and side:R", 150)
        ...     sim.advance("100ms").rate("DNp01") > 0
        True
    """

    _loop: ClosedLoop | None

    def __init__(
        self,
        connectome: Connectome | str | None = None,
        experiment: ExperimentSource | None = None,
        *,
        inputs: Selection | None = None,
        eye: bool | Mapping[str, Any] = False,
        ear: bool | Mapping[str, Any] = False,
        trial: int = 0,
        backend: str = "auto",
        threads: int | None = None,
        **keys: Any,
    ) -> None:
        organ_keys = {"eye": eye, "ear": ear}
        organ_keys |= {s.organ: keys.pop(s.organ) for s in SENSES if s.organ in keys}
        request = with_profile(read_request(experiment).override(**keys))
        fly, asked = parse(request, connectome, threads)
        trial = Fields({"trial": trial}, "Simulation", ["trial"]).integer(
            "trial", 0, 0, limits.TRIALS - 1
        )
        organs = new_organs(
            asked.context(fly, threads),
            organ_keys,
            request,
            remarks := list[Remark](),
        )
        named = {name: organ.neurons for name, organ in organs.items()}
        if inputs is not None:
            named["inputs"] = np.unique(listed_indices(fly, inputs))
        isolated = {name for name, organ in organs.items() if organ.isolates}
        idle = (
            Drive(name, Cells(cells, name), 0.0, None, 0.0, isolates=name in isolated)
            for name, cells in named.items()
        )
        endless = replace(asked, duration=limits.STEPS * asked.parameters.dt, trials=1)
        plan = make_plan(fly, endless.adding(*idle).without_probes(keeps_state=True))
        for warning in dict.fromkeys((*plan.warnings, *remarks)):
            warn(warning)
        self._begin(Controls(plan, organs), backend, threads)
        self._loop = ClosedLoop(plan, trial) if asked.has_body else None
        self._running.start([Lane(self._network, trial)])

    def _begin(self, controls: Controls, backend: str, threads: int | None) -> None:
        plan = self._plan = controls.plan
        self._controls = controls
        self._indices = _Selections(plan.connectome)
        self._lock = threading.RLock()
        self._step = 0
        self._lag_ms = 0.0
        experiment = plan.experiment
        self._storm = RateWatch(
            plan.stimulated,
            experiment.parameters.dt,
            experiment.storm_threshold,
            background_of(plan),
        )
        # Short steps wait on the GPU more than they gain from it, so it must be asked for.
        choice = choose(backend, threads, plan, consider_gpu=False)
        for warning in choice.warnings:
            warn(warning)
        self._create_batch = choice.create_batch
        self._threads = threads
        self._network = controls.network
        self._loop = None
        self._batch: Batch | None = choice.create_batch(1)

    @property
    def _running(self) -> Batch:
        if self._batch is None:
            raise InputError("This Simulation has been closed. Make a new one, or resume one.")
        return self._batch

    def _snapshot(self) -> Snapshot:
        return self._running.snapshot(0).widened(self._controls.network)

    def _packed_body(self) -> Mapping[str, Arrays]:
        return self._loop.body.pack() if self._loop and self._loop.body else {}

    def __repr__(self) -> str:
        return f"<Simulation of {self._plan.connectome.name} at {1000 * self.time:g} ms>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __copy__(self) -> "Simulation":
        return self.fork()

    def __deepcopy__(self, _: object) -> "Simulation":
        return self.fork()

    def __reduce__(self) -> NoReturn:
        raise WrongCallError(
            "A Simulation cannot be pickled. Write it with sim.save(file), and open that with "
            "Simulation.resume(file). Within one process, sim.fork() gives a copy."
        )

    @_one_at_a_time
    def close(self) -> None:
        """Free the back end's memory. The end of a `with` block does so too.

        Examples:
            >>> drosim.Simulation("standin").close()
        """
        self._batch = None

    @property
    def time(self) -> float:
        """Seconds simulated so far."""
        return self._step / (1000 / self._plan.experiment.parameters.dt)

    @property
    def pose(self) -> Pose:
        """Where its body is, as of the last whole 10 ms."""
        with self._lock:
            if not (self._loop and self._loop.body):
                raise InputError(
                    'This Simulation has no body. Make it with body={"kind": "point"}.'
                )
            return Pose(*self._loop.body.row()[1:4].tolist())

    @property
    def storm_onset_ms(self) -> float | None:
        """When its rates first made it a storm, or None."""
        return self._storm.onset_ms

    @_one_at_a_time
    def set_rate(
        self,
        neurons: Selection,
        hz: ArrayLike | Mapping[Any, float] | None,
        *,
        keep_refractory: bool = False,
    ) -> None:
        """Drive some of the `inputs` from now on, in place of the experiment's rates.

        Args:
            neurons: A selector, or a list of IDs.
            hz: One rate, or one for each neuron: in the order of a list of IDs, or by ascending ID
                for a selector. A dict or a Series goes by its labels, which are IDs or selectors.
                None gives the experiment's rates back.
            keep_refractory: Drive any neurons, as a drive with that key does. Those that are not
                inputs keep their refractory period, and miss the kicks that come within it.

        Examples:
            >>> sim = drosim.Simulation("standin", inputs="sugar")
            >>> sim.set_rate("sugar", {"LB3b": 200, "LB3c": 0})
            >>> sim.advance("100ms").rate("LB3b") > 100
            True
        """
        indices = self._indices(neurons)
        top = self._plan.experiment.parameters.top_rate
        hz = in_order(self._plan.connectome, neurons, indices, hz, "set_rate")
        levels = checked_levels(hz, len(indices), "set_rate", "Hz", 0, top)
        asked = Fields({"keep_refractory": keep_refractory}, "set_rate", ["keep_refractory"])
        self._controls.set_rate(indices, levels, asked.flag("keep_refractory"))

    @_one_at_a_time
    def set_current(self, neurons: Selection, mv: ArrayLike | Mapping[Any, float] | None) -> None:
        """Give any neurons a steady input from now on, in place of the experiment's.

        Args:
            neurons: A selector, or a list of IDs.
            mv: How far it would raise their voltage, in mV, in any of the forms that `set_rate`
                takes.

        Examples:
            >>> sim = drosim.Simulation("standin")
            >>> sim.set_current("LB3b", 20)
            >>> sim.advance("100ms").rate("LB3b") > 0
            True
        """
        indices = self._indices(neurons)
        most = limits.MAGNITUDE
        mv = in_order(self._plan.connectome, neurons, indices, mv, "set_current")
        self._controls.set_current(
            indices, checked_levels(mv, len(indices), "set_current", "mV", -most, most)
        )

    @_one_at_a_time
    def silence(
        self, neurons: Selection, silent: bool | None = True, *, method: str = "output"
    ) -> None:
        """Silence some neurons from now on.

        Args:
            neurons: A selector, or a list of IDs.
            silent: False restores them, and None leaves them to the experiment again.
            method: "output" cuts what they send, though they still fire. "hold" keeps them at rest.

        Examples:
            >>> sim = drosim.Simulation("flywire", drive={"LC4": 100})
            >>> sim.silence("LC4")
            >>> sim.advance("100ms").rate("DNp01")
            0.0
        """
        if silent is not None and not isinstance(silent, bool | np.bool_):
            raise InputError("silence: the second argument is True, False or None.")
        holds = (
            Fields({"method": method}, "silence", ["method"]).choice("method", METHODS) == "hold"
        )
        setter = self._controls.set_held if holds else self._controls.set_silent
        setter(self._indices(neurons), silent)

    @_one_at_a_time
    def show(self, picture: Any) -> None:
        """Show the eye a picture, from the next whole millisecond on.

        Args:
            picture: A file, or an sRGB array.

        Examples:
            >>> import numpy as np
            >>> sim = drosim.Simulation("flywire", eye={"through": "optic-lobe"})
            >>> sim.show(np.ones((90, 180)))
            >>> sim.advance("100ms").rate("type:T4a") > 0
            True
        """
        self._present("show", "eye", {"source": picture})

    @_one_at_a_time
    def play(self, sound: Any, sample_rate: float | None = None) -> None:
        """Play the ear a sound, after whatever is still playing.

        Each call is resampled by itself. Pieces of one sound join exactly at one sample a step.

        Args:
            sound: A file, or an array of samples from −1 to 1.
            sample_rate: Of an array, in Hz.

        Examples:
            >>> import numpy as np
            >>> sim = drosim.Simulation("flywire", ear=True)
            >>> sim.play(np.sin(2 * np.pi * 200 * np.arange(1000) / 10_000), 10_000)
            >>> sim.advance("100ms").rate("auditory") > 0
            True
        """
        self._present("play", "ear", {"source": sound, "sample_rate": sample_rate})

    @_one_at_a_time
    def smell(
        self,
        name: Any,
        strength: Any = 1,
        *,
        side: str | None = None,
        concentration: float | None = None,
    ) -> None:
        """Give the nose an odour from now on, in place of the last.

        Args:
            name: An odour, or a mixture as a dict of strengths by name. None is clean air.
            strength: 1 is full. Two numbers are for the left and the right antenna.
            side: "L" or "R", for one antenna. The other keeps what it has.
            concentration: A dilution such as 1e-4, for the odours that Hallem and Carlson measured.

        Examples:
            >>> sim = drosim.Simulation("flywire", nose=True)
            >>> sim.smell("geosmin", strength=(1, 0.2))
            >>> sim.advance("100ms").rate("type:ORN_DA2") > 0
            True
        """
        self._present(
            "smell",
            "nose",
            {"name": name, "strength": strength, "side": side, "concentration": concentration},
        )

    def _present(self, verb: str, organ: str, keys: Keys) -> None:
        if organ not in self._controls.organs:
            raise InputError(f"{verb}: this Simulation has no {organ}. Make it with {organ}=True.")
        self._controls.organs[organ].present(keys, remarks := list[Remark]())
        for remark in remarks:
            warn(remark)

    @_one_at_a_time
    def advance(self, duration: str) -> Stretch:
        """Run on. Ten calls of "1ms" give the same bytes as one of "10ms".

        Args:
            duration: With its unit. What is left of one that is not whole steps goes into the next
                call, so rounding does not add up.

        Returns:
            The spikes of that stretch.

        Examples:
            >>> sim = drosim.Simulation("standin", "sugar-100hz")
            >>> sim.advance("100ms").rate("sugar") > 50, sim.time
            (True, 0.1)
        """
        dt = self._plan.experiment.parameters.dt
        first = self._step
        ms = parse_time(duration, "advance: duration")
        carries = ms > dt and not is_on_a_step(ms, dt)
        steps = to_steps(ms + self._lag_ms * carries, dt)
        if not 1 <= steps <= limits.STEPS - first:
            raise InputError(
                f"advance: {duration} is {steps:,} steps of {dt:g} ms. Give 1 to "
                f"{limits.STEPS - first:,}."
            )
        if not is_on_a_step(ms, dt):
            rest = "The rest goes into the next call" if carries else "That error adds up"
            warn(f"advance: {ms:.12g} ms was moved to whole steps of {dt:g} ms. {rest}.")
        self._lag_ms += (ms - steps * dt) * carries
        if (stimulated := self._controls.newly_stimulated()) is not None:
            self._storm.leave_out(stimulated)
        if self._network is not self._controls.network:  # after a first drive, current or hold
            self._running.restore(self._controls.network, self._snapshot())
            self._network = self._controls.network
        batch = self._running
        parts = []
        was_calm = self._storm.onset_ms is None
        stimuli = self._controls.stimuli
        loop = self._loop
        if loop:
            stimuli = functools.partial(loop.stimuli, source=(stimuli, self._network))
        with ieee_floats():
            for stimulus in stimuli(first, first + steps, batch.stride):
                try:
                    parts.append(batch.advance({0: stimulus})[0])
                finally:  # Ctrl-C may land after the steps were taken
                    self._step = batch.step(0)
                self._storm.add(parts[-1].step, parts[-1].neuron)
                if loop:
                    loop.hear(stimulus, parts[-1])
        if was_calm and self._storm.needs_confirming and self.is_self_sustained() is False:
            self._storm.tolerate()
        if was_calm and self._storm.onset_ms is not None:
            leading = self._storm.leading_types(self._plan.connectome.annotations["type"])
            warn(
                f"The network has stormed, from {self._storm.onset_ms:g} ms."
                f"{describe_onset(leading)} {storm_advice(self._plan.experiment.profile)}"
            )
        return Stretch(parts, steps, dt, self._plan.connectome, self._indices)

    @_one_at_a_time
    def is_self_sustained(self) -> bool | None:
        """Test whether the activity would go on if all input stopped now. This changes nothing.

        Returns:
            True or False; None only if the model's times would make the test too long.

        Examples:
            >>> sim = drosim.Simulation("flywire", "olfactory-50hz")
            >>> _ = sim.advance("200ms")
            >>> sim.is_self_sustained()
            True
        """
        watch = sustain_watch(self._plan, self._step, self._step, background_of(self._plan))
        if not watch.can_be_tested:
            return None
        with self.fork() as twin, ieee_floats():
            aftermath = Aftermath(twin._running, [watch], [twin._controls.without_input])
            while watch.verdict is None:
                aftermath.extend()
        return watch.verdict

    @_one_at_a_time
    def voltage(self, neurons: Selection) -> Floats:
        """Read some neurons' voltage now.

        Args:
            neurons: A selector, or a list of IDs.

        Returns:
            In mV, in the order of a list of IDs, or by ascending ID for a selector.

        Examples:
            >>> drosim.Simulation("flywire").voltage("DNp01").tolist()
            [-52.0, -52.0]
        """
        with ieee_floats():
            u: Floats = self._running.read(0, self._indices(neurons))["u"]
            return u + self._network.constants.v_rest

    @property
    def learned(self) -> "pd.DataFrame":
        """A row for each plastic edge: `pre`, `post`, `synapses`, and its `factor` now."""
        with self._lock:
            if not (self._network.physiology and self._network.physiology.is_plastic):
                raise InputError(NOTHING_PLASTIC)
            table = learning_table(self._plan, 0, self._step, self._running.factors(0))
        return to_frame(table.drop(["trial", "step", "time"]), self._plan.connectome.synthetic)

    @_one_at_a_time
    def fork(self) -> "Simulation":
        """Make an independent twin, to ask "what if?".

        Returns:
            A simulation that, given the same input, goes on exactly as this one does.

        Examples:
            >>> sim = drosim.Simulation("standin", "sugar-100hz")
            >>> sim.fork().advance("50ms").spikes.equals(sim.advance("50ms").spikes)
            True
        """
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _lock=threading.RLock())
        twin._controls = self._controls.copy(self._threads)
        twin._storm = copy.copy(self._storm)
        twin._network = twin._controls.network
        twin._batch = self._create_batch(1)
        twin._batch.restore(twin._network, self._snapshot())
        twin._loop = (
            ClosedLoop(self._plan, 0, packed=body) if (body := self._packed_body()) else None
        )
        return twin

    @_one_at_a_time
    def save(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a checkpoint, for `resume`.

        Args:
            file: Its path.
            force: Replace an earlier checkpoint. Nothing else is ever replaced.

        Examples:
            >>> drosim.Simulation("standin", "sugar-100hz").save("fly.checkpoint")
        """
        storm = self._storm.onset_ms, self._storm.recent
        saved = Checkpoint(
            self._controls, self._snapshot(), *storm, self._lag_ms, self._packed_body()
        )
        write_checkpoint(Path(file).expanduser(), saved, force)

    @classmethod
    def resume(
        cls,
        file: str | os.PathLike[str],
        connectome: Connectome | str | None = None,
        *,
        backend: str = "auto",
        threads: int | None = None,
    ) -> Self:
        """Go on from a checkpoint, which any back end may have written.

        Args:
            file: What `save` wrote.
            connectome: The simulation's. By default it is found in the store by its content.
            backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
            threads: How many cores to use; by default all. It never changes a result.

        Returns:
            The simulation, as it was then.

        Examples:
            >>> drosim.Simulation("standin", "sugar-100hz").save("fly.checkpoint")
            >>> drosim.Simulation.resume("fly.checkpoint").time
            0.0
        """
        saved = read_checkpoint(Path(file).expanduser(), connectome, threads)
        sim = cls.__new__(cls)
        sim._begin(saved.controls, backend, threads)
        sim._running.restore(sim._network, saved.snapshot)
        sim._loop = ClosedLoop(sim._plan, 0, packed=saved.body) if saved.body else None
        sim._step = sim._running.step(0)
        sim._lag_ms = saved.lag_ms
        sim._storm.onset_ms = saved.storm_onset_ms
        sim._storm.recent = saved.recent_spikes
        return sim


def controls_of(simulation: Simulation) -> Controls:
    return simulation._controls


class _Selections:
    """Remembers selectors, since a loop names the same few again and again."""

    def __init__(self, fly: Connectome) -> None:
        self._listed = functools.partial(listed_indices, fly)
        self._remembered = functools.lru_cache(maxsize=256)(self._listed)

    def __call__(self, neurons: Selection) -> Ints:
        return self._remembered(neurons) if isinstance(neurons, str) else self._listed(neurons)
