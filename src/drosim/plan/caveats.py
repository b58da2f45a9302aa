"""What a user must be told about an experiment, so as not to misread its result."""

from collections.abc import Iterator

import numpy as np

from drosim.base.arrays import NOBODY, Ints, marking
from drosim.base.errors import Note, Remark, StandingNote
from drosim.connectome.connectome import SYNTHETIC_NOTE, Connectome
from drosim.connectome.describing import w_syn_note
from drosim.connectome.sides import sides_note
from drosim.connectome.signs import mixed_types_note
from drosim.experiment.experiment import Experiment
from drosim.experiment.profile import PROFILES
from drosim.experiment.profile_limits import Use, profile_limits
from drosim.experiment.resting import DISTURBED, rest_is_disturbed
from drosim.inputs.body import BodyKeys
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.inputs.gap import Gap
from drosim.inputs.pathway import Pathway
from drosim.inputs.plasticity import Plasticity
from drosim.inputs.probes import Probes
from drosim.inputs.rewiring import Rewiring
from drosim.models.model import Network
from drosim.models.parameters import Parameters
from drosim.models.wiring import Wiring

NOTHING_DRIVEN = "The model has no spontaneous activity, and nothing is driven. Add a drive."
NOISE_AND_DELAY = (
    "Noise is drawn anew once in each delay, so delay and dt change how often noisy cells fire by "
    "themselves. A difference here may be that, and not the synapses' timing."
)
NO_REFRACTORY = "a driven cell has no refractory period"


def caveats(
    fly: Connectome, experiment: Experiment, network: Network, may_be_idle: bool = False
) -> Iterator[Remark]:
    """Yields warnings and notes. A control, or the background of an activation, `may_be_idle`."""
    wiring = network.wiring
    cells = network.physiology
    has_background = bool(cells and (cells.is_noisy or cells.stirs_by_itself))
    has_background |= network.settling is not None
    yield from _on_connectome(fly, experiment)
    if rest_is_disturbed(experiment):
        yield DISTURBED
    yield from experiment.remarks
    drives = experiment.each(Drive)
    currents = experiment.each(Current)
    rewiring = experiment.only(Rewiring)
    yield from rewiring.caveats()
    yield from _on_part(fly, experiment)
    if experiment.has_body and not experiment.only(BodyKeys).decoder:
        yield "The decoder has no cells, so nothing steers the body. Give [body] a decoder."
    if not (drives or currents or has_background or may_be_idle):
        yield NOTHING_DRIVEN
    sizes = (len(drive.cells.indices) for drive in drives if not drive.keeps_refractory)
    most_driven = max(sizes, default=0)
    if most_driven > fly.n_neurons / 2 and experiment.parameters.refractory:
        yield (
            f"A drive names {most_driven:,} of the {fly.n_neurons:,} neurons, and {NO_REFRACTORY}, "
            "even at 0 Hz. They can then fire far faster than real cells."
        )
    for drive in drives:
        yield from drive.remarks
        yield from _on_output(drive, experiment, wiring)
    if drives and not (fly.synthetic or rewiring.type_majority):
        driven = np.concatenate([drive.cells.indices for drive in drives])
        types = fly.selecting.lexicon.vocabulary(None)
        yield from mixed_types_note(
            types.codes, types.labels, wiring.sign, "the driven types", driven
        )
    signs = {
        s for drive in drives for s in (-1, 1) if (wiring.sign[drive.cells.indices] == s).any()
    }
    acts_otherwise = any(experiment.each(kind) for kind in (Current, Pathway, Gap, Plasticity))
    if signs == {-1} and not (acts_otherwise or has_background):
        yield (
            "No driven neuron is excitatory. Nothing fires by itself, so inhibition "
            "shows only in cells that are given noise or a current."
        )
    traced = experiment.only(Probes).traced
    yield from profile_limits(
        experiment.profile, fly.selecting, uses_of(experiment), traced.indices if traced else None
    )


def uses_of(experiment: Experiment) -> list[Use]:
    return [
        Use(drive.cells.indices, drive.sensed.sense if drive.sensed else None)
        for drive in experiment.each(Drive)
        if drive.steady_level != 0
    ]


def _on_connectome(fly: Connectome, experiment: Experiment) -> Iterator[Remark]:
    if fly.synthetic:
        yield f"{fly.name} {SYNTHETIC_NOTE}"
    # What every run on a release has to assume is no mistake of this one.
    yield from map(StandingNote if fly.origin.dataset == "larva" else str, fly.origin.assumptions)
    yield from sides_note(fly)
    if experiment.parameters.w_syn == Parameters.w_syn and not experiment.profile:
        yield from w_syn_note(fly)
    if experiment.profile in PROFILES and experiment.parameters.w_syn != Parameters.w_syn:
        yield (
            f"The profile {experiment.profile} was fitted at w_syn = {Parameters.w_syn} mV, and "
            "what it is known to do holds only there."
        )


def _on_part(fly: Connectome, experiment: Experiment) -> Iterator[Remark]:
    if not (part := experiment.only(Rewiring).part):
        return
    yield Note(
        f"Only {len(part.indices):,} of the {fly.n_neurons:,} neurons are simulated. The others "
        "get no input, and tables show them as silent."
    )
    inside = marking(fly.n_neurons, part.indices)
    for entry in (*experiment.each(Drive), *experiment.each(Current)):
        if not entry.is_of_profile and (outside := np.sum(~inside[entry.cells.indices])):
            remark = (
                f"{entry.place}: {outside:,} of its {len(entry.cells.indices):,} neurons are not "
                "in the part that `only` names, and are left out."
            )
            yield remark if outside == len(entry.cells.indices) else Note(remark)


def _on_output(drive: Drive, experiment: Experiment, wiring: Wiring) -> Iterator[Remark]:
    """Yields remarks on driven cells that can do nothing.

    A cell may act without a sign: by teaching, or through a gap.
    """
    acting = [rule.teachers.indices for rule in experiment.each(Plasticity)]
    for gap in experiment.each(Gap):
        acting += [gap.senders.indices, *([gap.receivers.indices] if gap.both_ways else [])]
    neurons = drive.cells.indices
    others = neurons[~marking(len(wiring.ids), np.concatenate([NOBODY, *acting]))[neurons]]
    if mute := _count_without_output(others, wiring):
        remark = (
            f"{drive.place}: {mute:,} of its {len(neurons):,} neurons have no output "
            "(no edges, or a transmitter without a sign), so driving them affects nothing else."
        )
        yield remark if mute == len(neurons) else Note(remark)


def _count_without_output(neurons: Ints, wiring: Wiring) -> int:
    first = wiring.row_start[neurons]
    stop = wiring.row_start[neurons + 1]
    has_output = (wiring.sign[neurons] != 0) & (first < stop)
    if wiring.has_cut_edges:
        kept = np.append(0, np.cumsum(wiring.weights[wiring.edges_of(neurons)] != 0))
        has_output &= np.diff(kept[np.append(0, np.cumsum(stop - first))]) > 0
    return len(neurons) - int(has_output.sum())
