"""An experiment made ready for a back end."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from drosim.base import limits
from drosim.base.arrays import NOBODY, Floats, Ints, Mask
from drosim.base.errors import InputError, Remark
from drosim.base.memo import Cached, Memo, content_of
from drosim.base.units import to_steps
from drosim.connectome.connectome import Connectome
from drosim.experiment.experiment import Experiment
from drosim.experiment.stimulated import stimulated_by, thresholds_of
from drosim.inputs.current import Current
from drosim.inputs.draft import Draft, Resting, Silence
from drosim.inputs.drive import Drive
from drosim.inputs.probes import Probes
from drosim.inputs.registry import SECTIONS
from drosim.inputs.rewiring import Rewiring
from drosim.kernels.native import ieee_floats
from drosim.models.constants import Constants, ConstantsRecord
from drosim.models.model import Network
from drosim.models.physiology.model import PHYSIOLOGY
from drosim.models.physiology.tables import Physiology
from drosim.plan.caveats import caveats
from drosim.plan.part import cut_to_part, sources_inside
from drosim.plan.physiology import make_physiology, record_constants
from drosim.plan.relabelling import relabel
from drosim.plan.schedule import Schedule
from drosim.plan.wiring import prepared_wiring

_WEIGHTS = Cached(lambda: Memo[Floats](4))


class _Family:
    """Stands for plans that share their work.

    Unlike a plain object, it can be the key of a weak dictionary.
    """


@dataclass(frozen=True)
class Plan:
    connectome: Connectome
    experiment: Experiment
    network: Network
    schedule: Schedule
    steps: int
    stimulated: Mask
    remarks: tuple[Remark, ...]  # on its times
    # The same object in plans that differ only in what is driven or silenced.
    family: object = field(default_factory=_Family, kw_only=True)
    # What a body's senses gave the brain in each trial of a stored run, to take in its place.
    replay: Callable[[int], Iterator[NDArray[np.uint16]]] | None = field(default=None, kw_only=True)

    @property
    def warnings(self) -> tuple[Remark, ...]:
        return *caveats(self.connectome, self.experiment, self.network), *self.remarks

    @property
    def constants(self) -> ConstantsRecord:
        physiology = self.network.physiology
        own = record_constants(self.schedule.draft, physiology) if physiology else {}
        return cast(ConstantsRecord, {**self.network.constants.to_record(), **own})

    @property
    def rest(self) -> Resting | None:
        return self.schedule.draft.rest

    @property
    def graded(self) -> Ints:
        physiology = self.network.physiology
        graded: Ints = physiology.tables["graded"] if physiology else NOBODY
        return graded

    @property
    def learning_steps(self) -> list[int]:
        """The steps after which the factors of a run's plastic edges are kept."""
        if not (self.network.physiology and self.network.physiology.is_plastic):
            return []
        every = self.experiment.only(Probes).learning_every
        dt = self.experiment.parameters.dt
        return [*(range(0, self.steps, to_steps(every, dt)) if every else ()), self.steps]

    def also_silencing(self, neurons: Ints, holds: bool = False) -> "Plan":
        silence = Silence(neurons, 0, self.steps, holds)
        return replace(self, schedule=self.schedule.also_silencing(silence))

    @ieee_floats()
    def also_driving(self, drive: Drive) -> "Plan":
        """Returns the plan as if the experiment had this drive too, without planning the rest
        again. It has no listed kicks, and isolates nothing.
        """
        draft = self.schedule.draft.with_own_drives()
        drive.add_to(draft)
        draft.drives[-1:] = sources_inside(draft, draft.drives[-1:])
        schedule = self.schedule.with_drives_of(draft)
        stimulated = self.stimulated.copy()
        stimulated[drive.cells.indices] |= drive.steady_level != 0
        network = replace(
            self.network,
            driven=schedule.driven,
            drive_channel=schedule.drives.channel,
            keeping_refractory=schedule.keeping_refractory,
        )
        experiment = self.experiment.adding(drive)
        return replace(
            self, experiment=experiment, network=network, schedule=schedule, stimulated=stimulated
        )


def draft_of(fly: Connectome, experiment: Experiment) -> Draft:
    draft = Draft(fly, experiment.parameters, experiment.duration, experiment.place)
    draft.min_synapses = max(1, experiment.only(Rewiring).min_synapses)  # which totals need
    for section in SECTIONS:
        for entry in experiment.each(section):
            entry.add_to(draft)
    if experiment.noise_until is not None:
        draft.noise_stops = to_steps(experiment.noise_until, experiment.parameters.dt)
    if draft.relabel is not None:
        relabel(draft, draft.relabel)
    if draft.inside is not None:
        cut_to_part(draft)
    return draft


@ieee_floats()
def make_plan(
    fly: Connectome, experiment: Experiment, stored_constants: ConstantsRecord | None = None
) -> Plan:
    """Turns an experiment into the arrays that a back end runs.

    `stored_constants` are those of an earlier run that this one is to repeat.
    """
    draft = draft_of(fly, experiment)
    constants = Constants.of(experiment.parameters)
    if stored_constants:
        constants = constants.with_record(stored_constants)
    wiring = prepared_wiring(draft)
    is_model_2 = experiment.model is PHYSIOLOGY
    physiology = make_physiology(draft, wiring, stored_constants) if is_model_2 else None
    _check_learning_record(experiment, draft, physiology)
    schedule = Schedule(draft, constants.membrane_decay, physiology)
    network = Network(
        model=experiment.model,
        wiring=wiring,
        w=_synaptic_weights(draft),
        constants=constants,
        delay=draft.delay,
        refractory=draft.refractory,
        seed=experiment.seed,
        driven=schedule.driven,
        drive_channel=schedule.drives.channel,
        injected=schedule.injected,
        current_channel=schedule.currents.channel,
        traced=draft.traced,
        physiology=physiology,
        settling=schedule.settling,
        keeping_refractory=schedule.keeping_refractory,
    )
    drives, currents = (
        [(entry.cells.indices, entry.steady_level) for entry in entries]
        for entries in (experiment.each(Drive), experiment.each(Current))
    )
    own = [(neurons, values) for neurons, values, _ in draft.own_values]
    thresholds = thresholds_of(fly.n_neurons, experiment.parameters, own if currents else [])
    stimulated = stimulated_by(fly.n_neurons, drives, currents, thresholds)
    if draft.inside is not None:
        stimulated = stimulated & draft.inside
    return Plan(fly, experiment, network, schedule, draft.steps, stimulated, tuple(draft.remarks))


def _check_learning_record(
    experiment: Experiment, draft: Draft, physiology: Physiology | None
) -> None:
    if every := (probes := experiment.only(Probes)).learning_every:
        if not (physiology and physiology.is_plastic):
            raise InputError(
                f"{probes.place}: learning has nothing to record. Add a [[plasticity]]."
            )
        times = draft.steps // draft.step_at(every, probes.place, "learning")
        limits.refuse_above(
            limits.TRACE_VALUES,
            times * max(100, len(physiology.first_factors)),
            "factors a trial",
            probes.place,
        )


def _synaptic_weights(draft: Draft) -> Floats:
    gains = [(content_of(neurons), factor) for neurons, factor in draft.gains]
    at_rest = draft.rest.gain if draft.rest else None
    key = draft.parameters.w_syn, content_of(at_rest, *draft.isolated), *gains
    return draft.fly.cache[_WEIGHTS].get(key, lambda: _with_gains(draft))


def _with_gains(draft: Draft) -> Floats:
    gain = draft.rest.gain.astype(np.float64) if draft.rest else np.ones(draft.fly.n_neurons)
    with np.errstate(over="ignore", invalid="ignore"):
        for neurons, factor in (*((cells, 0.0) for cells in draft.isolated), *draft.gains):
            gain[neurons] *= factor
        w = draft.parameters.w_syn * gain
    if not np.abs(w).max(initial=0) <= limits.MAGNITUDE:
        raise InputError(
            f"{draft.place}: w_syn times the gains is beyond drosim's limit of "
            f"±{limits.MAGNITUDE:,.0f} mV for a synapse. Lower the factors."
        )
    return w.astype(np.float32)
