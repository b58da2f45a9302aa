"""Everything that `drosim data get` can store, other than connectomes."""

from drosim.anatomy.resource import ANATOMY
from drosim.connectome.naming.resource import NAMES
from drosim.senses.public_recordings import RECORDINGS
from drosim.senses.sight.lobe.resource import FLYVIS
from drosim.senses.smell.door import DOOR

RESOURCES = {resource.name: resource for resource in (FLYVIS, DOOR, NAMES, RECORDINGS, ANATOMY)}
