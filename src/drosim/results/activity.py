"""A run's spikes over all its trials: by neuron, and in bins of time."""

import functools
from collections.abc import Callable, Iterable

import numpy as np

from drosim.base.arrays import Doubles, Longs, Mask
from drosim.results.run_protocol import RunProtocol
from drosim.results.timeline import Window
from drosim.results.trial_views import TrialView


class RunActivity:
    def __init__(
        self, trial: Callable[[int], TrialView], trials: int, protocol: RunProtocol
    ) -> None:
        self._trial = trial
        self._trials = range(trials)
        self._protocol = protocol
        self._mean_rates: dict[Window, Doubles] = {}

    @functools.cached_property
    def fired(self) -> Mask:
        """The neurons that fired or released in any trial."""
        return self.mean_rates((0, self._protocol.steps)) > 0

    def mean_rates(self, window: Window) -> Doubles:
        """Returns each neuron's Hz. The latest few are kept, since a report asks many times."""
        if window not in self._mean_rates:
            latest = list(self._mean_rates.items())[-2:]
            self._mean_rates = dict([*latest, (window, self.binned_rates(np.array(window))[0])])
        return self._mean_rates[window]

    def binned_rates(self, edges: Longs, group: Longs | None = None) -> Doubles:
        """Returns the Hz between each two of these steps: by neuron, or summed over each group."""
        group = np.arange(self._protocol.size) if group is None else group
        counts = self.binned_counts(self._trials, edges, group, group.max() + 1)
        seconds = np.diff(edges) * self._protocol.dt / 1000 * len(self._trials)
        rates: Doubles = counts / seconds[:, np.newaxis]
        return rates

    def binned_counts(
        self, trials: Iterable[int], edges: Longs, group: Longs, size: int
    ) -> Doubles:
        """Returns spikes and release by bin and group, for groups below `size`."""
        counts = np.zeros((len(edges) - 1, size))
        row_starts = np.arange(len(counts)) * size
        for trial in trials:
            for step, neuron, weight in self._trial(trial).events((edges[0], edges[-1])):
                in_bin = np.diff(np.searchsorted(step, edges.astype(np.int32)))
                places = np.repeat(row_starts, in_bin) + group[neuron]
                np.add.at(counts.ravel(), places, 1.0 if weight is None else weight)
        return counts
