"""What the options of a score say about how to read its recordings."""

from dataclasses import dataclass, field
from pathlib import Path

from drosim.analysis.keys import Locator
from drosim.analysis.kinds.score.labels import Labels, Named
from drosim.base.errors import InputError
from drosim.connectome.selectors import Selecting
from drosim.inputs.fields import Keys
from drosim.results.measures.rate import Rate
from drosim.results.readouts import readout_of

_LONGEST_COUNT = 4  # digits; a longer number is a neuron's ID


@dataclass(frozen=True)
class Reading:
    """What holds for rows that do not say otherwise."""

    selecting: Selecting
    locator: Locator
    measure: str | None = None
    indicator: str | Keys | None = None
    scale: str | None = None
    start: str | None = None
    stop: str | None = None
    neurons: str | None = None
    frame_rate: float | None = None
    labels: Labels = field(default_factory=Labels)
    has_values: bool = True  # else its column `value` numbers the rows that are to be predicted

    def is_selector(self, text: str) -> bool:
        try:
            readout_of(text, text, Rate(), lambda own: self.selecting.select(own, "", Path(), []))
        except InputError:
            return False
        return True

    def named(self, name: str, may_count: bool = True) -> Named:
        """Reads the name of a sheet, a file or a column. If it `may_count`, a number is no ID."""
        is_count = may_count and name.isdecimal() and len(name) <= _LONGEST_COUNT
        if is_count and not self.labels.find(name):
            return Named()
        return self.labels.read_name(name, self.is_selector)
