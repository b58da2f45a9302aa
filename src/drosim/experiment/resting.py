"""Whether an experiment's brain is still the one whose rest was measured."""

from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass, replace

import numpy as np
import xxhash

from drosim.base.arrays import Floats, Ints, little_endian
from drosim.experiment.experiment import Experiment
from drosim.inputs.cells import OwnValues
from drosim.inputs.entry import Cells
from drosim.inputs.gain import Gain
from drosim.inputs.gap import Gap
from drosim.inputs.pathway import Pathway
from drosim.inputs.rest import Rest
from drosim.inputs.rewiring import Rewiring

# Stored digests are older than these, so they count only where they are set.
_LATER_FIELDS = ("part",)
DISTURBED = (
    "This experiment changes the brain that was balanced, so its rest may be another. Changes are "
    "from the balanced brain's rest and include that, unless the stimulus starts later than the "
    "run. To bring this brain to rest, put the change in a profile, and `drosim balance` that."
)


def brain_digest(experiment: Experiment) -> str:
    """Returns a digest of what decides the rates at rest. Profiles hold it, so it never changes."""
    parts: list[object] = [asdict(experiment.parameters)]
    # A relabelled brain takes all its values along.
    parts.append(_content(replace(experiment.only(Rewiring), relabel=None)))
    for kind in (Gain, Pathway, OwnValues, Gap):
        entries = experiment.each(kind)
        parts += [_content(entry) for entry in entries if not _is_idle(entry)]
    for rest in experiment.each(Rest):
        parts += [
            _content(rest.cells),
            _checksum(rest.column("mv")),
            _checksum(rest.column("gain")),
        ]
    return xxhash.xxh3_64_hexdigest(repr(parts).encode())


def rest_is_disturbed(experiment: Experiment) -> bool:
    """Returns whether the brain differs from the one that `drosim balance` has measured."""
    return any(rest.brain not in (None, brain_digest(experiment)) for rest in experiment.each(Rest))


def _is_idle(entry: object) -> bool:
    is_plain = isinstance(entry, Gain) or (isinstance(entry, Pathway) and entry.total is None)
    return is_plain and getattr(entry, "factor", None) == 1


def _checksum(values: Ints | Floats) -> str:
    return xxhash.xxh3_64_hexdigest(little_endian(values))


def _content(value: object) -> object:
    """Returns a value without its places and selectors, and with its arrays as checksums."""
    if isinstance(value, Cells):
        return _checksum(np.asarray(value.indices, np.int32))
    if is_dataclass(value):
        names = [f.name for f in fields(value) if f.name not in ("place", "is_of_profile")]
        found = {name: getattr(value, name) for name in names}
        return [_content(own) for name, own in found.items() if name not in _LATER_FIELDS or own]
    if isinstance(value, tuple | list):
        return list(map(_content, value))
    return sorted(value.items()) if isinstance(value, Mapping) else value
