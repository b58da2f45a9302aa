"""What one `Simulation.advance` gives."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Doubles, Ints, seconds_at, to_arrow
from drosim.base.errors import InputError, WrongCallError
from drosim.base.ids import parse_ids
from drosim.connectome.connectome import Connectome, Selection, select_indices, to_frame
from drosim.models.stimulus import WHOLE_SPIKE, Activity, Released

if TYPE_CHECKING:
    import pandas as pd


def listed_indices(fly: Connectome, neurons: Selection) -> Ints:
    """Returns indices in the order of a list of IDs, or ascending for a selector."""
    if isinstance(neurons, str):
        return select_indices(fly.selecting, neurons)
    indices = fly.selecting.indices_of(parse_ids(neurons, "neurons"), "neurons")
    if not len(indices) or len(np.unique(indices)) < len(indices):
        raise InputError("neurons: the list of IDs is empty, or has an ID twice.")
    return indices


class Stretch:
    """The spikes of one call of `Simulation.advance`.

    Attributes:
        step: The step of each spike, counted from the start of the simulation.
        neuron_idx: The neuron of each, as a position in `Connectome.ids`.

    Examples:
        >>> list(drosim.Simulation("standin", "sugar-100hz").advance("10ms").spikes)
        ['time', 'id']
    """

    def __init__(
        self,
        parts: Sequence[Activity],
        steps: int,
        dt: float,
        fly: Connectome,
        indices_of: Callable[[Selection], Ints],
    ) -> None:
        self.step: Ints = np.concatenate([part.step for part in parts])
        self.neuron_idx: Ints = np.concatenate([part.neuron for part in parts])
        self._released = Released.joined(part.released for part in parts)
        self._seconds = steps * dt / 1000
        self._dt = dt
        self._fly = fly
        self._indices_of = indices_of

    def __repr__(self) -> str:
        return f"<Stretch of {1000 * self._seconds:g} ms: {len(self.step):,} spikes>"

    def __copy__(self) -> "Stretch":
        twin = object.__new__(Stretch)
        vars(twin).update(vars(self), step=self.step.copy(), neuron_idx=self.neuron_idx.copy())
        return twin

    def __deepcopy__(self, _: object) -> "Stretch":
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise WrongCallError(
            "A Stretch cannot be pickled, since it needs its connectome. Pickle stretch.spikes or "
            "stretch.rates(neurons) instead."
        )

    @property
    def spikes(self) -> "pd.DataFrame":
        """A row for each spike: `time` in seconds, and `id`."""
        columns = {
            "time": to_arrow(seconds_at(self.step, self._dt)),
            "id": to_arrow(self._fly.graph.ids[self.neuron_idx]),
        }
        return to_frame(pa.table(columns), self._fly.synthetic)

    def rates(self, neurons: Selection) -> Doubles:
        """Measure the rate of each of some neurons.

        Args:
            neurons: A selector, or a list of IDs.

        Returns:
            In Hz, in the order of a list of IDs, or by ascending ID for a selector.

        Examples:
            >>> drosim.Simulation("flywire").advance("10ms").rates("DNp01").tolist()
            [0.0, 0.0]
        """
        indices = self._indices_of(neurons)
        fired = np.sort(self.neuron_idx)
        counts = np.searchsorted(fired, indices, "right") - np.searchsorted(fired, indices)
        return (counts + self._release_of(indices)) / self._seconds

    def rate(self, neurons: Selection) -> float:
        """Measure the mean rate of some neurons.

        Args:
            neurons: A selector, or a list of IDs.

        Returns:
            In Hz.

        Examples:
            >>> round(drosim.Simulation("standin", "sugar-100hz").advance("1s").rate("sugar"), -1)
            100.0
        """
        indices = self._indices_of(neurons)
        is_chosen = np.zeros(self._fly.n_neurons, bool)
        is_chosen[indices] = True
        spikes = np.count_nonzero(is_chosen[self.neuron_idx]) + np.sum(self._release_of(indices))
        return float(spikes) / len(indices) / self._seconds

    def _release_of(self, indices: Ints) -> Doubles | float:
        """Returns what these cells released, in spikes."""
        _, neuron, amount = self._released
        if not len(neuron):
            return 0.0
        return np.bincount(neuron, amount, self._fly.n_neurons)[indices] / WHOLE_SPIKE


def spikes_by_neuron(stretch: Stretch) -> Doubles:
    """Returns each neuron's spikes, or its release in spikes."""
    size = stretch._fly.n_neurons
    counts = np.bincount(stretch.neuron_idx, minlength=size).astype(np.float64)
    _, neuron, amount = stretch._released
    return counts + np.bincount(neuron, amount, size) / WHOLE_SPIKE if len(neuron) else counts
