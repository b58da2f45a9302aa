"""Both optic lobes: from the light in each column to rates of a connectome's cells."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import NOBODY, Floats, Ints, Longs, marking
from drosim.base.errors import InputError, Note, Remark, shown
from drosim.base.memo import Cached, content_of
from drosim.connectome.connectome import Connectome
from drosim.connectome.naming.vocabulary import COMMON
from drosim.senses.sight.lobe.columns import (
    column_numbers,
    columns_from_inputs,
    known_columns,
    on_flyvis_lattice,
    padded,
)
from drosim.senses.sight.lobe.medulla import FILTER_OF, Medulla
from drosim.senses.sight.lobe.model import LobeModel
from drosim.senses.sight.lobe.network import GREY, STEP_MS, network_on
from drosim.senses.sight.photoreceptor import Photoreceptors
from drosim.senses.sight.retina import APPROXIMATE, Lattice, Retina

_USUAL_OUTPUTS = ("T4a", "T4b", "T4c", "T4d", "T5a", "T5b", "T5c", "T5d")
_ADAPTING_MS = 500
_MV_FROM_BLACK_TO_WHITE = 25  # in a photoreceptor that is adapted to grey
_EYES = Cached(dict[tuple[bytes | None, bool], "Outputs"])


@dataclass(frozen=True)
class Transfer:
    hz_per_unit: float = 100  # of a cell's output above its output at rest
    top_rate: float = 400


@dataclass(frozen=True, eq=False)
class Outputs:
    """A connectome's neurons that follow cells of the graded network."""

    neurons: Ints
    types: NDArray[np.str_]
    column: Ints  # a row of the retina's
    retina: Retina  # a cell for each column


class Taps(NamedTuple):
    """Where some neurons take their rates from."""

    graded: Longs  # places in the flat voltage
    order: Longs  # each neuron's place among those, or after them in the medulla's output


class Lobes:
    def __init__(
        self,
        model: LobeModel,
        retina: Retina,
        photons: float | None,
        level: str,
        seed: int,
        threads: int | None,
        has_medulla: bool = False,
    ) -> None:
        """With `photons`, for white, each column sees through a stochastic photoreceptor."""
        self.network = network_on(model, on_flyvis_lattice(retina.columns, retina.lattice))
        self.at_rest = self.network.on_grey
        self.voltage = self.network.on_grey.copy()
        self._photons = photons
        self.threads = threads
        self.medulla = Medulla(retina) if has_medulla else None
        if photons is not None:
            self.cells = Photoreceptors(retina.ids, level=level, seed=seed, threads=threads)
            grey = np.full((_ADAPTING_MS, len(retina.ids)), GREY * photons, np.float32)
            self._grey_mv = float(self.cells.advance(grey).voltage[-100:].mean())

    def step(self, brightness: Floats) -> None:
        if self._photons is not None:
            mv = self.cells.advance(np.tile(brightness * self._photons, (int(STEP_MS), 1))).voltage
            brightness = np.clip(
                GREY + (mv.mean(axis=0) - self._grey_mv) / _MV_FROM_BLACK_TO_WHITE, 0, 1
            )
        self.network.step(self.voltage, brightness)
        self._latest = brightness
        if self.medulla:
            self.medulla.step(brightness)

    def adapt_to(self, brightness: Floats) -> None:
        """Adapts from grey to a brightness. Many stimuli begin alike, so the outcome is kept."""
        medulla = self.medulla
        self.medulla = None  # which adapts at once

        def adapted() -> tuple[Floats, Floats]:
            for _ in range(round(_ADAPTING_MS / STEP_MS)):
                self.step(brightness)
            return self.voltage.copy(), self._latest.copy()

        kept = self.network.adapted
        self.at_rest, latest = (
            adapted() if self._photons is not None else kept.get(content_of(brightness), adapted)
        )
        self.voltage[:] = self.at_rest
        self.medulla = medulla
        if medulla:
            medulla.adapt_to(latest)

    def rates(self, taps: Taps, transfer: Transfer) -> Floats:
        now, grey = (np.maximum(v.take(taps.graded), 0) for v in (self.voltage, self.at_rest))
        above = now - grey
        if self.medulla:
            above = np.append(above, self.medulla.output).take(taps.order)
        rates: Floats = np.clip(above * transfer.hz_per_unit, 0, transfer.top_rate)
        return rates

    def taps_of(self, model: LobeModel, types: NDArray[np.str_], column: Ints) -> Taps:
        names, kind = np.unique(types, return_inverse=True)
        filters = FILTER_OF if self.medulla else {}
        is_graded = ~np.isin(names, list(filters))[kind]
        rows = np.array([filters[n] if n in filters else list(model.types).index(n) for n in names])
        graded = (rows[kind] * self.voltage.shape[1] + self.network.place[column])[is_graded]
        order = len(graded) + rows[kind] * len(self.network.place) + column
        order[is_graded] = np.arange(len(graded))
        return Taps(graded, order)


def retina_around(columns: Longs, lattice: Lattice, *remarks: Remark) -> Retina:
    columns = padded(columns)
    return Retina.of(np.arange(len(columns), dtype=np.int64), columns, lattice, *remarks)


def outputs_of(
    fly: Connectome, model: LobeModel, chosen: Ints | None, place: str, has_medulla: bool = False
) -> Outputs:
    known_already = fly.cache[_EYES]
    key = (None if chosen is None else chosen.tobytes(), has_medulla)
    if key not in known_already:
        names, kind = _model_types(fly, model)
        if chosen is not None:
            neurons = chosen
        elif set(_USUAL_OUTPUTS) <= set(names[marking(len(names), kind)].tolist()):
            wanted = [*_USUAL_OUTPUTS, *(FILTER_OF if has_medulla else ())]
            neurons = np.flatnonzero(np.isin(names, wanted)[kind]).astype(np.int32)
        else:
            neurons = NOBODY
        known_already[key] = _place_outputs(fly, model, neurons, names, kind[neurons], place)
    return known_already[key]


def _model_types(fly: Connectome, model: LobeModel) -> tuple[NDArray[np.str_], Ints]:
    """Returns names, and each neuron's place among them.

    That is its own type; or its match in FlyWire, if only that is the model's.
    """
    known = {*model.types.tolist(), *FILTER_OF}
    own, common = (fly.selecting.lexicon.vocabulary(names) for names in (None, COMMON))
    own_names = own.first_names("untyped")
    names = [*own_names, *common.first_names("untyped")]
    is_known = np.array([name in known for name in names])
    match = len(own_names) + common.codes
    return np.array(names), np.where(~is_known[own.codes] & is_known[match], match, own.codes)


def _place_outputs(
    fly: Connectome,
    model: LobeModel,
    neurons: Ints,
    names: NDArray[np.str_],
    kind: Ints,
    place: str,
) -> Outputs:
    lattice, known = known_columns(fly, place)
    if not len(neurons):
        raise InputError(
            f"{place}: {fly.name} lacks some T4 or T5 types. Name the cells to drive with "
            "`neurons`."
        )
    present, kind_here = np.unique(kind, return_inverse=True)
    types = np.array(names[present].tolist())  # no wider than their own names
    if others := np.setdiff1d(types, model.types).tolist():
        raise InputError(
            f"{place}: the optic lobe has no type {shown(others[0])}. Its types are "
            f"{', '.join(model.types)}."
        )
    columns = known[neurons]
    if (lacking := np.isnan(columns[:, 0])).any():
        columns[lacking] = columns_from_inputs(fly, known, neurons[lacking])
    placed = ~np.isnan(columns[:, 0])
    if not placed.any():
        raise InputError(f"{place}: none of its neurons has a column, or an input that has one.")
    everywhere = np.vstack([known[~np.isnan(known[:, 0])], columns[placed]]).astype(np.int64)
    remark = Note(
        f"The optic lobe drives {placed.sum():,} neurons and cuts their synaptic input. "
        f"{(lacking & placed).sum():,} took their column from their inputs, and "
        f"{(~placed).sum():,} more have none."
    )
    retina = retina_around(everywhere, lattice, APPROXIMATE, remark)
    column = np.searchsorted(column_numbers(retina.columns), column_numbers(columns[placed]))
    return Outputs(neurons[placed], types[kind_here[placed]], column.astype(np.int32), retina)
