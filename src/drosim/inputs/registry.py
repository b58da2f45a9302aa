"""The list of sections, in the order in which they are checked, described and planned."""

from drosim.inputs.arena import ArenaKeys
from drosim.inputs.body import BodyKeys
from drosim.inputs.cells import OwnValues
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.inputs.gain import Gain
from drosim.inputs.gap import Gap
from drosim.inputs.pathway import Pathway
from drosim.inputs.plasticity import Plasticity
from drosim.inputs.probes import Probes
from drosim.inputs.rest import Rest
from drosim.inputs.rewiring import Rewiring
from drosim.inputs.section import Section
from drosim.inputs.silence import Silencing

SECTIONS: list[type[Section]] = [
    Rest,
    Drive,
    Current,
    Silencing,
    Gain,
    Pathway,
    OwnValues,
    Gap,
    Plasticity,
    Rewiring,
    Probes,
    BodyKeys,
    ArenaKeys,
]
