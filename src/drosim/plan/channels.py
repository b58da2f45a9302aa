"""Sums overlapping drives, or currents, for each set of neurons that gets the same ones.

Such a set is a channel. A stimulus has a column for each channel, not for each neuron, so a
steady drive of the whole brain is one number.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles, Ints
from drosim.inputs.draft import Source

_Index = slice | NDArray[np.intp]


class Channels:
    def __init__(self, sources: Sequence[Source], neurons: Ints, kinds: Ints | None = None) -> None:
        """`neurons` are ascending, and include those of every source. `kinds` never share one."""
        self._sources = sources
        if (
            kinds is None
            and len(sources) == 1
            and sources[0].hold is None
            and len(sources[0].neurons) == len(neurons)
        ):
            # An activation screen makes one of these for each candidate.
            self.count = 1
            self.channel = sources[0].column
            self._routes: list[tuple[_Index, _Index]] = [(slice(1), slice(1))]
            return
        members = [np.searchsorted(neurons, source.neurons) for source in sources]
        label = np.zeros(len(neurons), np.int64) if kinds is None else kinds.astype(np.int64)
        unused = 1 + label.max(initial=0)
        for source, member in zip(sources, members, strict=True):
            parts = label[member] * source.values.shape[1] + source.column
            label[member] = unused + np.unique(parts, return_inverse=True)[1]
            unused += len(member)
        distinct, channel = np.unique(label, return_inverse=True)
        self.count = len(distinct)
        self.channel = channel.astype(np.int32)
        self._routes = []
        for source, member in zip(sources, members, strict=True):
            reached, example = np.unique(channel[member], return_index=True)
            self._routes.append((_as_index(reached), _as_index(source.column[example])))

    def varies_at(self, step: int) -> bool:
        return any(s.varies and s.first <= step < s.stop for s in self._sources)

    def row_ends(self, step: int) -> int:
        """Returns the first later step at which a table or a pulse may change."""
        now = [s for s in self._sources if s.varies and s.first <= step < s.stop]
        return min((source.next_change(step) for source in now), default=2**62)

    def total(self, first: int, steps: int, convert: Callable[[Doubles], Doubles]) -> Doubles:
        """Returns the sum, in the order written, of `convert(value)`: a row for each step, or one
        for all.

        No source may start or stop within these steps.
        """
        total = np.zeros((steps if self.varies_at(first) else 1, self.count))
        for source, (reached, columns) in zip(self._sources, self._routes, strict=True):
            if not source.first <= first < source.stop:
                continue
            if source.hold is None:
                level = convert(source.values)
                if source.pulses:
                    level = (
                        level
                        * source.pulses.are_on(np.arange(steps) + first - source.first)[
                            :, np.newaxis
                        ]
                    )
                total[:, reached] += level
                continue
            row, within = divmod(first - source.first, source.hold)
            block = source.values[row : row + (within + steps - 1) // source.hold + 1]
            level = convert(np.asarray(block, np.float32)[:, columns].astype(np.float64))
            if len(level) > 1:
                level = level[np.arange(within, within + steps) // source.hold]
            total[:, reached] += level
        return total


def _as_index(places: NDArray[Any]) -> _Index:
    """Returns the places as a slice where it can, which is far quicker than a list."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(places[0], places[-1] + 1)
    return places.astype(np.intp)
