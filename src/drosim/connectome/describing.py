"""What users should know of a connectome itself. It is printed on import, and not after runs."""

import numpy as np

from drosim.base.errors import StandingNote, text_of
from drosim.connectome.annotations import coded
from drosim.connectome.connectome import SYNTHETIC_NOTE, Connectome
from drosim.connectome.sides import sides_note
from drosim.connectome.signs import mixed_types_note

W_SYN_CAVEAT = "The default w_syn of 0.275 mV was fitted to FlyWire by Shiu et al."


def describe_connectome(fly: Connectome) -> list[str]:
    """Returns all that there is to say, a paragraph each."""
    notes = [*fly.origin.assumptions, *fly.origin.import_notes]
    if fly.synthetic:
        return [f"{fly.name} {SYNTHETIC_NOTE}", *notes]
    mixed = mixed_types_note(*coded(fly.annotations["type"]), fly.graph.sign, "its types")
    remarks = (*sides_note(fly), *mixed, *w_syn_note(fly))
    return [*notes, *map(text_of, remarks), *_beside_mechanosensory(fly)]


def w_syn_note(fly: Connectome) -> list[StandingNote]:
    """Returns a note if the default w_syn was fitted to other wiring than this."""
    from drosim.connectome.datasets.known import traits_of  # late: it imports every reader

    if fly.synthetic or not (advice := traits_of(fly.origin.dataset).w_syn_advice):
        return []
    return [
        StandingNote(
            f"{W_SYN_CAVEAT}, not to the wiring stored as {fly.name}. {advice} Set w_syn under "
            "[model]; `drosim calibrate` finds one."
        )
    ]


def _beside_mechanosensory(fly: Connectome) -> list[str]:
    """Returns a sentence on the cells of touch and posture that the group leaves out."""
    if "mechanosensory" not in fly.groups:
        return []
    taken = fly.select("mechanosensory")
    others = {
        name: len(np.setdiff1d(fly.select(name), taken))
        for name in ("tactile", "proprioceptive")
        if name in fly.groups
    }
    if not any(others.values()):
        return []
    parts = " and ".join(f"{count:,} {name}" for name, count in others.items() if count)
    return [
        f"The group mechanosensory has {len(taken):,} cells, and leaves out {parts} ones. For "
        f"all of them, select `mechanosensory or {' or '.join(others)}`."
    ]
