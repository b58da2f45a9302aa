"""One trial's spikes, in a band for each group of neurons."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from drosim.base.arrays import Ints, Mask, marking
from drosim.plots import figures
from drosim.plots.figures import add_legend, as_text, label_rows
from drosim.plots.ranking import SILENCED, STIMULATED, Ranking
from drosim.results.arrays import Spikes
from drosim.results.run_data import RunData

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NEURONS = 400
_SPIKES = 100_000
_STIMULATED_BANDS = 3
_MOMENTS = 5000  # across the time axis, which is finer than a figure shows
_FILLED = 0.86  # of a band's height


class Raster:
    """The stimulated bands come first, then the others by their first spike, and then the rest."""

    def __init__(
        self,
        run: RunData,
        chosen: Ints,
        ranking: Ranking,
        top: int,
        trial: int,
        first: int,
        stop: int,
    ) -> None:
        self._run = run
        self._stretch = (trial, first, stop)
        first_spike = np.full(len(run.ids), stop, np.int32)
        counts = np.zeros(len(run.ids), np.int64)
        for step, neuron in self._spikes_of(marking(len(run.ids), chosen)):
            np.minimum.at(first_spike, neuron, step)
            np.add.at(counts, neuron, 1)
        fired = np.flatnonzero(counts)
        fired = fired[np.argsort(first_spike[fired], kind="stable")]
        responding = ranking.of_role(False)[:top]
        driven = ranking.of_role(True)[: _STIMULATED_BANDS if len(responding) else top]
        rows = ranking.rows(np.append(driven, responding))
        bands = [fired[rows.of_neuron[fired] == row] for row in range(len(rows) + 1)]
        onsets = [first_spike[cells].min(initial=stop) for cells in bands[:-1]]
        order = np.lexsort((onsets, np.arange(len(rows)) >= len(driven))).tolist()
        order = [row for row in (*order, len(rows)) if len(bands[row])]
        self._y, self._pitch = np.zeros((2, len(run.ids)))
        self._labels = []
        for place, row in enumerate(order):
            cells = bands[row]
            load = counts[bands[row]].sum() / _SPIKES
            shown = cells[:: int(np.ceil(len(order) * max(len(cells) / _NEURONS, load)))]
            self._pitch[shown] = pitch = _FILLED / len(shown)
            self._y[shown] = place + (np.arange(len(shown)) - (len(shown) - 1) / 2) * pitch
            name = as_text(rows.names[row]) if row < len(rows) else "all others"
            self._labels.append(
                f"{name} · {f'{len(shown):,} of ' if len(shown) < len(cells) else ''}{len(cells):,}"
            )
        spikes = self._spikes_of(self._pitch > 0)
        if counts[self._pitch > 0].sum() > 2 * _SPIKES:  # even one cell of each band is too much
            spikes = map(self._one_a_moment, spikes)
        self._step, self._neuron = np.hstack([np.empty((2, 0), np.int32), *spikes])

    def draw(self, ax: "Axes") -> None:
        run = self._run
        neuron = self._neuron
        bands = max(1, len(self._labels))
        entries = {}
        role = np.where(run.protocol.silenced, SILENCED, STIMULATED * run.protocol.stimulated)[
            neuron
        ]
        points = 72 * figures.inches_of(ax)[1] * ax.get_position().height / bands
        sizes = np.clip(points * self._pitch[neuron], 1.2, 8).round(1)
        for code, name, colour in (
            (STIMULATED, "stimulated", figures.DRIVEN),
            (0, "responding", figures.RESPONSE),
            (
                SILENCED,
                "silenced" if run.protocol.holds else "silenced (output cut)",
                figures.SILENCED,
            ),
        ):
            for size in np.unique(sizes[role == code]):
                drawn = (role == code) & (sizes == size)
                places = self._step[drawn] * run.dt, self._y[neuron[drawn]]
                ax.plot(*places, "|", color=colour, ms=size, mew=0.6, rasterized=True)
                entries[name] = ax.plot([], [], "s", color=colour)[0]
        for band in range(1, bands, 2):
            ax.axhspan(band - 0.5, band + 0.5, color="#f1f3f5", lw=0, zorder=0)
        add_legend(ax, [(handle, name) for name, handle in entries.items()])
        label_rows(ax, self._labels)
        ax.tick_params("y", length=0)
        ax.set_ylabel("Group · cells that fired")

    def _spikes_of(self, cells: Mask) -> Iterator[Spikes]:
        for step, neuron in self._run.arrays.spikes(*self._stretch):
            kept = cells[neuron]
            yield step[kept], neuron[kept]

    def _one_a_moment(self, spikes: Spikes) -> Spikes:
        (step, neuron) = spikes
        (_, first, stop) = self._stretch
        moment = (step - first).astype(np.int64) * _MOMENTS // (stop - first)
        kept = np.unique(moment * len(self._run.ids) + neuron, return_index=True)[1]
        return step[kept], neuron[kept]
