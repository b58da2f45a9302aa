"""Lays what a body senses over a trial's schedule, and hands the body what the brain does."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from drosim.backends.protocol import Batch
from drosim.base.arrays import NOBODY, Arrays
from drosim.base.cancelling import stop_if_cancelled
from drosim.base.machine import usable_cores
from drosim.base.units import to_steps
from drosim.bodies.making import TICK_S
from drosim.engine.embodiment import Embodiment, sensed_drives
from drosim.kernels.native import ieee_floats
from drosim.models.model import Network
from drosim.models.stimulus import Activity, Stimulus
from drosim.plan.plan import Plan
from drosim.results.behaviour import BehaviourLog
from drosim.senses.sight.lobe.network import STEP_MS

Stimuli = Callable[[int, int, int], Iterator[Stimulus]]  # from, to before, and the longest


class ClosedLoop:
    """Joins a trial to its body. Call `hear` after each of its stimuli."""

    def __init__(
        self,
        plan: Plan,
        trial: int,
        log: BehaviourLog | None = None,
        packed: Mapping[str, Arrays] | None = None,
    ) -> None:
        self.log = log
        self._plan = plan
        dt = plan.experiment.parameters.dt
        self._hold = to_steps(STEP_MS, dt)
        self._tick = to_steps(1000 * TICK_S, dt)
        self._sensed = np.concatenate(
            [NOBODY, *(d.cells.indices for d in sensed_drives(plan).values())]
        )
        self._is_simulated = plan.schedule.draft.are_simulated(self._sensed)
        self._stored = plan.replay(trial) if plan.replay else None
        self.body = None if self._stored else Embodiment(plan, packed)
        self._row = -1
        self._chance = np.zeros(self._is_simulated.sum(), np.int64)
        if log and self.body and not packed:
            log.add_row(self.body.row())

    def stimuli(
        self, first: int, stop: int, longest: int, source: tuple[Stimuli, Network] | None = None
    ) -> Iterator[Stimulus]:
        """Yields the stimuli of these steps.

        `source` stands in for the plan's schedule and network.
        """
        planned, network = source or (self._plan.schedule.stimuli, self._plan.network)
        places = np.searchsorted(network.driven, self._sensed[self._is_simulated])
        channels = network.drive_channel[places]
        while first < stop:
            end = min(stop, first - first % self._hold + self._hold)
            self._take_row(first)
            for stimulus in planned(first, end, longest):
                chance = stimulus.chance.copy()
                chance[:, channels] += self._chance
                yield replace(stimulus, chance=chance)
            first = end

    def hear(self, stimulus: Stimulus, activity: Activity) -> None:
        if self.body:
            self.body.hear(stimulus, activity)
            if (stimulus.first_step + stimulus.steps) % self._tick == 0:
                self.body.tick()
                if self.log:
                    self.log.add_row(self.body.row())

    def _take_row(self, step: int) -> None:
        if step // self._hold == self._row:
            return
        nothing = np.zeros(len(self._sensed), np.uint16)  # past the end of a stored trial
        hz = self.body.rates(step) if self.body else next(self._stored or iter(()), nothing)
        self._row = step // self._hold
        given = hz[self._is_simulated].astype(np.float64)
        self._chance = self._plan.schedule.chance_of(given).astype(np.int64)
        if self.log:
            self.log.add_sensed(hz)


def lanes_to(
    batch: Batch, plans: Sequence[Plan], loops: Sequence[ClosedLoop | None], stop: int | None = None
) -> Iterator[tuple[int, dict[int, Activity]]]:
    """Takes each lane to `stop`, or to its end. Yields the sum of the steps, and what happened."""
    streams = {
        lane: (loop or plan.schedule).stimuli(
            batch.step(lane), plan.steps if stop is None else stop, batch.stride
        )
        for lane, (plan, loop) in enumerate(zip(plans, loops, strict=True))
    }
    with _side_by_side(sum(map(bool, loops))) as each:
        while stimuli := {
            lane: found for lane, found in enumerate(each(_next_of, streams.values())) if found
        }:
            stop_if_cancelled()
            done = batch.advance(stimuli)
            for lane, activity in done.items():
                if loop := loops[lane]:
                    loop.hear(stimuli[lane], activity)
            yield sum(stimulus.steps for stimulus in stimuli.values()), done


def _next_of(stream: Iterator[Stimulus]) -> Stimulus | None:
    return next(stream, None)


@contextlib.contextmanager
def _side_by_side(bodies: int) -> Iterator[Callable[..., Iterator[Stimulus | None]]]:
    """Yields a `map` that gives each of a GPU's bodies a core, since eyes take most of the time.

    Bodies and arenas may be a user's own, so they stay in the caller's thread.
    """
    if bodies < 2:
        yield map
        return
    with ThreadPoolExecutor(min(bodies, usable_cores()), "drosim-senses") as pool:
        yield lambda work, streams: pool.map(ieee_floats()(work), streams)
