"""[wiring]: which cells and edges count, with which signs, and whether they are redrawn or
shuffled.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from drosim.base import limits
from drosim.base.arrays import marking
from drosim.base.errors import InputError, suggest
from drosim.connectome.connectome import Connectome
from drosim.connectome.naming.public_tables import measured_transmitters
from drosim.connectome.naming.resource import NAMES
from drosim.connectome.naming.vocabulary import COMMON
from drosim.connectome.signs import SIGNS, override_signs, transmitter_named, with_type_majority
from drosim.connectome.variants import CONFIDENCE_COLUMNS, confidence_columns, redrawn_signs
from drosim.inputs.draft import Draft
from drosim.inputs.entry import Cells, Entry, expand
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.section import Context, Recorder, Section, describe_cells

_SEEDS = ("shuffle", "resample", "redraw_signs", "relabel")


@dataclass(frozen=True)
class Rewiring(Section):
    name = "wiring"
    keys = (
        "min_synapses", "signs", *_SEEDS, "type_majority", "known_transmitters", "transmitters",
        "only",
    )  # fmt: skip
    repeats = False

    min_synapses: int
    signs: Mapping[str, int]
    type_majority: bool
    known_transmitters: tuple[tuple[Cells, str], ...]
    transmitters: tuple[tuple[Cells, str], ...]  # a later one wins
    shuffle: int | None  # the seed of a shuffled control
    resample: int | None  # the seed of other synapse counts
    redraw_signs: int | None
    relabel: int | None  # the seed of a control whose labels are dealt again within each class
    part: Cells | None = field(
        default=None, kw_only=True
    )  # the cells that are simulated, if not all

    @classmethod
    def parse(cls, entry: Entry, context: Context) -> "Rewiring":
        if "redraw_signs" in entry and (why := why_signs_cannot_be_redrawn(entry.fly)):
            raise entry.fault("redraw_signs", why)
        return cls(
            entry.place,
            entry.integer("min_synapses", 1, 0, limits.SYNAPSES_PER_EDGE),
            _parse_signs(entry, entry.fly),
            entry.flag("type_majority"),
            tuple(_known_transmitters(entry)),
            tuple(_parse_transmitters(entry, "transmitters")),
            *(entry.integer(key, None, 0, 2**32 - 1) if key in entry else None for key in _SEEDS),
            part=entry.cells("only") if "only" in entry else None,
        )

    @property
    def seeds(self) -> tuple[int | None, ...]:
        return self.shuffle, self.resample, self.redraw_signs, self.relabel

    def without_draws(self) -> "Rewiring":
        return replace(self, shuffle=None, resample=None, redraw_signs=None, relabel=None)

    def caveats(self) -> Iterator[str]:
        for key in ("shuffle", "relabel"):
            if (seed := getattr(self, key)) is not None:
                yield f"With {key} = {seed}, the wiring is a random control, not the connectome's."

    def record(self, recorder: Recorder) -> Keys:
        known, transmitters = (
            [{"transmitter": name, **recorder.cells("neurons", cells)} for cells, name in given]
            for given in (self.known_transmitters, self.transmitters)
        )
        optional = {
            **{key: getattr(self, key) for key in _SEEDS},
            "type_majority": self.type_majority or None,
            "known_transmitters": known or None,
            "transmitters": transmitters or None,
        }
        used = {key: value for key, value in optional.items() if value is not None}
        if self.part:
            used |= recorder.cells("only", self.part)
        return {"min_synapses": self.min_synapses, "signs": dict(self.signs), **used}

    @classmethod
    def describe(cls, recorded: Keys) -> Iterator[str]:
        if "only" in recorded:
            yield f"simulated only {describe_cells(recorded, 'only')}"
        for entry in recorded.get("transmitters", ()):
            yield f"gave {describe_cells(entry)} the transmitter {entry['transmitter']}"

    @classmethod
    def describe_settings(cls, recorded: Keys) -> Iterator[str]:
        usual = {"min_synapses": 1, "signs": {}}
        for key, value in recorded.items():
            if key == "known_transmitters":
                yield f"measured transmitters in {sum(len(e['neurons']) for e in value):,} neurons"
            elif key not in ("transmitters", "only", "only_selector") and value != usual.get(key):
                yield f"{key} = {value}"

    def add_to(self, draft: Draft) -> None:
        if self.part:
            draft.inside = marking(draft.fly.n_neurons, self.part.indices)
        draft.shuffle = self.shuffle
        draft.resample = self.resample
        signs = {**SIGNS, **self.signs}
        if self.signs:
            draft.sign = override_signs(
                draft.sign, draft.fly.annotations["transmitter"], self.signs
            )
        if self.redraw_signs is not None:
            draft.sign = redrawn_signs(draft.sign, draft.fly.annotations, signs, self.redraw_signs)
        if self.type_majority:
            draft.sign = with_type_majority(draft.sign, draft.fly.annotations["type"])
        draft.relabel = self.relabel
        for cells, transmitter in (*self.known_transmitters, *self.transmitters):
            draft.sign = draft.sign.copy()
            draft.sign[cells.indices] = signs[transmitter]


def _parse_signs(wiring: Fields, fly: Connectome) -> Mapping[str, int]:
    table = wiring.get("signs", {})
    if isinstance(table, Mapping):
        table = {str(name).casefold(): sign for name, sign in table.items()}
    signs = Fields(table, f"{wiring.place}, signs", SIGNS)
    if table and not fly.has_transmitters:
        raise InputError(
            f"{signs.place}: {fly.name} has no transmitters to give signs to.\n"
            "Flip or cut connections with a [[pathway]] instead."
        )
    return {name: signs.integer(name, None, -1, 1) for name in SIGNS if name in signs}


def why_signs_cannot_be_redrawn(fly: Connectome) -> str | None:
    if confidence_columns(fly.annotations):
        return None
    return (
        f"needs the transmitters' confidence, and {fly.name} has none. Import it with one of the "
        f"columns {', '.join(CONFIDENCE_COLUMNS)}."
    )


def _known_transmitters(wiring: Entry) -> Iterator[tuple[Cells, str]]:
    """Yields the cells whose transmitter was measured, with that transmitter.

    A result lists the cells, so that it repeats without the download.
    """
    if isinstance(wiring.get(key := "known_transmitters", False), list):
        yield from _parse_transmitters(wiring, key)
    elif wiring.flag(key):
        NAMES.opened(f"{wiring.place}: {key}")
        measured = measured_transmitters()

        def agreed(names: list[str]) -> str | None:
            found = {measured[name] for name in names if name in measured}
            return found.pop() if len(found) == 1 else None

        known = wiring.fly.selecting.lexicon.vocabulary(COMMON).by_neuron(agreed)
        if wiring.fly.origin.dataset == "larva" or not known.any():
            raise wiring.fault(key, f"is for an adult's types, and {wiring.fly.name} has none.")
        for name in SIGNS:
            if len(cells := np.flatnonzero(known == name).astype(np.int32)):
                yield Cells(cells), name


def _parse_transmitters(wiring: Entry, key: str) -> Iterator[tuple[Cells, str]]:
    keys = ("neurons", "transmitter")
    for values in expand(wiring.get(key, ()), keys, "transmitter"):
        entry = Entry(values, f"{wiring.place}, {key}", keys, wiring.fly, wiring.folder)
        if not (name := transmitter_named(given := str(entry.get("transmitter")))):
            raise entry.fault(
                "transmitter", f"is not one of {', '.join(SIGNS)}.{suggest(given, SIGNS)}"
            )
        yield entry.cells("neurons"), name
        wiring.remarks += entry.remarks
