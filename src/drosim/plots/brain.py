"""Activity on a picture of the brain."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from drosim.base.arrays import Doubles, Longs
from drosim.base.film import film
from drosim.plots.figures import as_text
from drosim.results.run_data import RunData

_PIXELS = 420  # across the faint picture of all the cells
_RESTING_HZ = 10  # above rest, from which a cell is shown; less is chance in a short frame


class BrainPicture:
    """Draws the whole brain faintly. `show` lights the active cells."""

    def __init__(self, axes: Any, run: RunData, top_rate: float) -> None:
        from matplotlib.colors import LogNorm

        places = run.places
        self._points = places.points[:, :2]
        self._is_placed = places.is_placed
        self._at_rest = run.responses.before.hz if run.responses.is_at_rest else None
        known = self._points[self._is_placed]
        size = float(np.clip(300 / np.sqrt(len(known)), 1.4, 7))
        if len(known) < 5000 and not len(places.surface):
            axes.plot(*known.T, ".", color="0.82", ms=size, mew=0, rasterized=True, zorder=0)
        else:
            _draw_shade(axes, known, places.surface)
        for name, point in places.labels.items():
            axes.text(*point[:2], as_text(name), ha="center", va="center", size=6.5, color="0.35")
        scale = LogNorm(1, max(10, top_rate), clip=True)
        self.dots = axes.scatter(
            [], [], (1.2 * size) ** 2, [], cmap="plasma_r", norm=scale, lw=0, rasterized=True
        )
        label = "Rate, Hz" if self._at_rest is None else "Rate above rest, Hz"
        axes.figure.colorbar(self.dots, ax=axes, label=label, shrink=0.7, format="{x:g}")
        axes.set(aspect="equal", xticks=[], yticks=[])
        axes.set_ylim(sorted(axes.get_ylim(), reverse=True))
        axes.spines[:].set_visible(False)
        # A picture may travel without its report.
        axes.set_xlabel(textwrap.fill(places.sentence, 100), size=6.5, color="0.35")

    def show(self, rates: Doubles) -> None:
        if self._at_rest is not None:
            rates = np.where(rates > self._at_rest + _RESTING_HZ, rates - self._at_rest, 0)
        active = np.flatnonzero((rates > 0) & self._is_placed)
        active = active[np.argsort(rates[active], kind="stable")]
        self.dots.set_offsets(self._points[active])
        self.dots.set_array(rates[active])


def frames_of_activity(
    axes: Any,
    run: RunData,
    edges: Longs,
    rates: Iterator[Doubles],
    top_rate: float,
    is_paletted: bool = True,
) -> Iterator[Any]:
    """Yields an image for the rates between each two of these steps."""
    picture = BrainPicture(axes, run, top_rate)
    clock = axes.set_title(" ", size="small", loc="left")

    def changes() -> Iterator[None]:
        for first, stop, own in zip(edges, edges[1:], rates, strict=False):
            picture.show(own)
            clock.set_text(f"{first * run.dt:g} to {stop * run.dt:g} ms")
            yield

    return film(axes.figure, [picture.dots, clock], changes(), is_paletted)


def _draw_shade(axes: Any, cells: Doubles, surface: Doubles) -> None:
    """Shades by the density of the cells, or by a surface where it is seen from its edge."""
    from scipy.ndimage import gaussian_filter

    every = np.vstack([cells, surface[:, :2]])
    low, high = every.min(axis=0) - 0.02, every.max(axis=0) + 0.02
    bins = np.maximum((high - low) / (high - low).max() * _PIXELS, 1).astype(np.int64)
    points, weights = (
        (surface[:, :2], 1.1 - np.abs(surface[:, 5])) if len(surface) else (cells, None)
    )
    density = np.histogramdd(points, bins, list(zip(low, high, strict=True)), weights=weights)[0]
    shade = np.sqrt(gaussian_filter(density.T, 1))
    extent = low[0], high[0], high[1], low[1]
    axes.imshow(shade, "Greys", vmin=0, vmax=2.8 * np.quantile(shade, 0.99), extent=extent)
