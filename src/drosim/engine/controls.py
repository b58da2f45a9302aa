"""What the caller of a `Simulation` has set, laid over its experiment's schedule."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from drosim.base.arrays import NOBODY, Doubles, Floats, Ints, Longs, Mask, find_sorted
from drosim.base.errors import InputError
from drosim.engine.live_senses import Organs, unpacked_organs
from drosim.experiment.stimulated import stimulated_by
from drosim.inputs.draft import Silence
from drosim.inputs.drive import Drive
from drosim.inputs.silence import Silencing
from drosim.models.stimulus import Stimulus
from drosim.plan.plan import Plan, make_plan
from drosim.plan.schedule import TABLE_CELLS, WIDE_ROW


class Controls:
    """The inputs that a live simulation can change.

    Each stimulated neuron has a channel of its own.

    NaN, or −1 in `silent` and `held`, is "not set".
    """

    def __init__(self, plan: Plan, organs: Organs) -> None:
        self.plan = self._own_plan = plan
        self._entries: Sequence[Drive | Silencing] = ()
        self.organs = organs
        network = plan.network
        self.network = replace(
            network,
            drive_channel=np.arange(len(network.driven), dtype=np.int32),
            current_channel=np.arange(len(network.injected), dtype=np.int32),
        )
        self.rate = np.full(len(network.driven), np.nan)
        self.current = np.full(len(network.injected), np.nan)
        self.silent, self.held = np.full((2, network.size), -1, np.int8)
        self._held: tuple[Ints, Ints] | None = None
        self._place_of_driven = np.full(network.size, -1, np.int32)
        self._place_of_driven[network.driven] = self.network.drive_channel
        self._silenced: tuple[Mask, Mask] | None = None  # the schedule's, and ours from it
        self._current: tuple[Floats, Floats] | None = None  # likewise
        self._stimulating = b"unknown"
        self._has_new_levels = True

    def copy(self, threads: int | None) -> "Controls":
        twin = copy.copy(self)
        packed = {name: sense.pack() for name, sense in self.organs.items()}
        context = self.plan.experiment.context(self.plan.connectome, threads)
        twin.organs = unpacked_organs(context, packed)
        twin.rate = self.rate.copy()
        twin.current = self.current.copy()
        twin.silent = self.silent.copy()
        twin.held = self.held.copy()
        return twin

    def set_rate(self, neurons: Ints, hz: Doubles, keeps_refractory: bool = False) -> None:
        self._require_simulated(neurons, "set_rate")
        if keeps_refractory:
            self.make_driven(neurons, "set_rate")
        places = self._place_of_driven[neurons]
        if not (is_input := places >= 0).all():
            raise InputError(
                f"set_rate: {int((~is_input).sum()):,} of these neurons are not inputs, such as "
                f"{self.network.ids[neurons[~is_input][0]]}.\nName them in Simulation(inputs=...), "
                "because a driven neuron has no refractory period from the start; or pass "
                "keep_refractory=True."
            )
        self.rate[places] = hz
        self._has_new_levels = True

    def make_driven(self, neurons: Ints, place: str) -> None:
        """Lets these neurons be kicked from now on. New ones keep their refractory period."""
        new = neurons[self._place_of_driven[neurons] < 0]
        if not len(new):
            return
        if len(graded := np.intersect1d(new, self.plan.graded)):
            raise InputError(
                f"{place}: neuron {self.network.ids[graded[0]]} is graded, so it has no spikes to "
                "drive. Give it a current instead."
            )
        before = self.network.driven
        driven = np.union1d(before, new)
        self.network = replace(
            self.network,
            driven=driven,
            drive_channel=np.arange(len(driven), dtype=np.int32),
            keeping_refractory=np.union1d(self.network.keeping_refractory, new),
        )
        self._place_of_driven = np.full(self.network.size, -1, np.int32)
        self._place_of_driven[driven] = self.network.drive_channel
        rate = np.full(len(driven), np.nan)
        rate[self._place_of_driven[before]] = self.rate
        self.rate = rate

    def set_entries(self, entries: Sequence[Drive | Silencing]) -> None:
        """Has these entries beside the experiment's own, in place of the last such.

        They must change nothing before they start, so a drive keeps the refractory period.
        """
        if any(isinstance(entry, Silencing) and entry.holds for entry in entries):
            self._use_model_2()
        plan = self._own_plan
        draft = plan.schedule.draft.with_own_drives()  # which takes the remarks on their times
        for entry in entries:
            if isinstance(entry, Drive):
                plan = plan.also_driving(replace(entry, isolates=False))
            else:
                silence = Silence(entry.cells.indices, *entry.steps_in(draft), entry.holds)
                plan = replace(plan, schedule=plan.schedule.also_silencing(silence))
        self.make_driven(plan.network.driven, "drive")
        self.plan = plan
        self._entries = entries
        self._has_new_levels = True
        self._stimulating = b"unknown"

    def set_current(self, neurons: Ints, mv: Doubles) -> None:
        self._require_simulated(neurons, "set_current")
        before = self.network.injected
        if not find_sorted(before, neurons)[1].all():
            injected = np.union1d(before, neurons)
            channels = np.arange(len(injected), dtype=np.int32)
            self.network = replace(self.network, injected=injected, current_channel=channels)
            current = np.full(len(injected), np.nan)
            current[np.searchsorted(injected, before)] = self.current
            self.current = current
        self.current[np.searchsorted(self.network.injected, neurons)] = mv
        self._current = None
        self._has_new_levels = True

    def _require_simulated(self, neurons: Ints, place: str) -> None:
        if len(outside := neurons[~self.plan.schedule.draft.are_simulated(neurons)]):
            raise InputError(
                f"{place}: {len(outside):,} of these neurons are not in the part that `only` "
                f"names, such as {self.network.ids[outside[0]]}."
            )

    def set_silent(self, neurons: Ints, silent: bool | None) -> None:
        self.silent[neurons] = -1 if silent is None else silent
        self._silenced = None

    def set_held(self, neurons: Ints, held: bool | None) -> None:
        if held:
            self._use_model_2()
        self.held[neurons] = -1 if held is None else held
        self._held = None

    def _use_model_2(self) -> None:
        if self.network.physiology:
            return
        own = self._own_plan
        self._own_plan = make_plan(own.connectome, replace(own.experiment, least_model=2))
        planned = self._own_plan.network
        self.network = replace(self.network, model=planned.model, physiology=planned.physiology)
        self.set_entries(self._entries)

    def stimuli(self, first: int, stop: int, longest: int) -> Iterator[Stimulus]:
        planned = self.plan.network
        schedule = self.plan.schedule
        unset = np.isnan(self.rate)
        has_more = len(planned.driven) < len(self.rate)
        of_plan = self._place_of_driven[planned.driven] if has_more else NOBODY
        hold = math.gcd(*(organ.hold for organ in self.organs.values()))
        by_row = hold * len(self.rate) >= WIDE_ROW
        if self.organs and not by_row:
            longest = min(longest, max(1, TABLE_CELLS // max(1, len(self.rate))))
        cuts = [first, *(range(first - first % hold + hold, stop, hold) if by_row else ()), stop]
        widths = len(self.rate), len(self.current)
        stretches = (schedule.stimuli(a, b, longest, widths) for a, b in itertools.pairwise(cuts))
        for stimulus in itertools.chain.from_iterable(stretches):
            chances = schedule.chance_of(self.rate)[np.newaxis]
            if unset.any():
                scheduled = stimulus.chance.take(planned.drive_channel, 1)
                if has_more:
                    widened = np.zeros((len(scheduled), len(self.rate)), np.int64)
                    widened[:, of_plan] = scheduled
                    scheduled = widened
                chances = np.where(unset, scheduled, chances)
            chance = chances.astype(np.int64)
            if self.organs and not by_row:
                chance = np.repeat(chance, stimulus.steps // len(chance), axis=0)
            for sense in self.organs.values():
                rates = sense.rates(stimulus.first_step, len(chance)).astype(np.float64)
                added = schedule.chance_of(rates).astype(np.int64)
                places = self._place_of_driven[sense.neurons]
                if self.plan.schedule.draft.inside is not None:
                    added = added[:, places >= 0]
                    places = places[places >= 0]
                chance[:, places] += added
            yield self._laid_over(stimulus, chance, self._currents_over(stimulus.current))

    def _currents_over(self, scheduled: Floats) -> Floats:
        """Returns each injected neuron's current: the same array for as long as nothing changes."""
        if self._current is None or self._current[0] is not scheduled:
            planned = self.plan.network
            injected = self.network.injected
            current = np.zeros((len(scheduled), len(injected)), np.float32)
            places = np.searchsorted(injected, planned.injected)
            current[:, places] = scheduled[:, planned.current_channel]
            is_set = ~np.isnan(self.current)
            mv = self.current[is_set]
            if rest := self.plan.rest:  # which belongs to the brain, and not to the experiment
                mv = rest.mv[injected[is_set]] + mv
            current[:, is_set] = self.plan.schedule.step_current(mv, injected[is_set])
            self._current = scheduled, current
        return self._current[1]

    def without_input(self, first: int, stop: int, longest: int, like: int) -> Iterator[Stimulus]:
        chance = np.zeros((1, len(self.rate)), np.int64)
        current = np.zeros((1, len(self.current)), np.float32)
        if settling := self.network.settling:
            current[0] = settling.current[self.network.injected]
        for stimulus in self.plan.schedule.without_input(first, stop, longest, like):
            yield self._laid_over(stimulus, chance, current)

    def newly_stimulated(self) -> Mask | None:
        """Returns the neurons that count as stimulated now, or None if they have not changed."""
        if not self._has_new_levels:
            return None
        self._has_new_levels = False
        threshold_mv = self.plan.experiment.parameters.threshold_mv
        driven = self.network.driven[self.rate > 0]
        injected = self.network.injected[self.current > max(threshold_mv, 0)]
        if (stimulating := driven.tobytes() + injected.tobytes()) == self._stimulating:
            return None
        self._stimulating = stimulating
        drives = [(cells, None) for cells in (driven, *(s.neurons for s in self.organs.values()))]
        set_now = stimulated_by(self.network.size, drives, [], threshold_mv)
        set_now[injected] = True
        return self.plan.stimulated | set_now

    def _laid_over(self, stimulus: Stimulus, chance: Longs, current: Floats) -> Stimulus:
        if self._silenced is None or self._silenced[0] is not stimulus.silenced:
            silenced = np.where(self.silent < 0, stimulus.silenced, self.silent > 0)
            self._silenced = stimulus.silenced, silenced
        if self._held is None or self._held[0] is not stimulus.held:
            held = np.union1d(
                stimulus.held[self.held[stimulus.held] < 0], np.flatnonzero(self.held > 0)
            )
            self._held = stimulus.held, held.astype(np.int32)
        return replace(
            stimulus, chance=chance, current=current, silenced=self._silenced[1], held=self._held[1]
        )
