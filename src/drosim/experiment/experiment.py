"""An experiment whose every name has been found in a connectome. Times are in ms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from drosim.base.errors import Remark
from drosim.connectome.connectome import Connectome
from drosim.inputs.body import BodyKeys
from drosim.inputs.probes import Probes
from drosim.inputs.section import Context, Section
from drosim.models.model import Model
from drosim.models.parameters import Parameters
from drosim.models.registry import MODELS

_Kind = TypeVar("_Kind", bound=Section)


@dataclass(frozen=True)
class Experiment:
    place: str
    duration: float
    trials: int
    seed: int
    storm_threshold: float  # Hz
    parameters: Parameters
    entries: tuple[Section, ...]
    profile: str | None = None  # the name of the one that is among its entries
    least_model: int = 1  # 2 where cells will be held that it does not name
    noise_until: float | None = None
    names: str | None = None  # whose names of types its selectors use
    remarks: tuple[Remark, ...] = ()  # on those names, and on its profile

    @property
    def model(self) -> Model:
        """The earliest model that can run it."""
        return MODELS[max(self.least_model, *(entry.model_version for entry in self.entries))]

    @property
    def keeps_state(self) -> bool:
        return self.only(Probes).keeps_state

    @property
    def has_body(self) -> bool:
        return self.only(BodyKeys).kind is not None

    def each(self, kind: type[_Kind]) -> list[_Kind]:
        return [entry for entry in self.entries if isinstance(entry, kind)]

    def only(self, kind: type[_Kind]) -> _Kind:
        (entry,) = self.each(kind)
        return entry

    def adding(self, *entries: Section) -> "Experiment":
        return replace(self, entries=(*self.entries, *entries))

    def changing(self, kind: type[_Kind], change: Callable[[_Kind], _Kind]) -> "Experiment":
        entries = (change(entry) if isinstance(entry, kind) else entry for entry in self.entries)
        return replace(self, entries=tuple(entries))

    def without_probes(self, keeps_state: bool = False) -> "Experiment":
        return self.changing(Probes, lambda probes: Probes(probes.place, None, keeps_state))

    def context(self, fly: Connectome, threads: int | None) -> Context:
        return Context(fly, self.parameters, self.duration, self.seed, threads)
