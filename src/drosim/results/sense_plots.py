"""Pictures of what the eye sees and the ear hears."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Doubles
from drosim.results.figures import film
from drosim.senses.ear import CHANNELS


def animate_eye(
    path: Path,
    directions: tuple[Doubles, Doubles],
    light: NDArray[Any],
    voltage: NDArray[Any],
    ms: float,
) -> None:
    """`light` and `voltage` have a row for each frame, `ms` apart, and a column for each column."""
    from matplotlib.figure import Figure

    figure = Figure((7.2, 6.4), dpi=90, layout="constrained")
    dots = []
    panels = (
        ("Light, as a share of white", "gray", 0, 1),
        ("Voltage of one cell, mV", "magma", -82, -5),
    )
    for axes, (label, colours, low, high) in zip(
        figure.subplots(2, sharex=True), panels, strict=True
    ):
        dots.append(
            axes.scatter(
                *directions, 38, light[0], marker="h", cmap=colours, vmin=low, vmax=high, lw=0
            )
        )
        axes.set(xlim=(-180, 180), ylim=(-90, 90), ylabel="Elevation, °", facecolor="#cfdcea")
        figure.colorbar(dots[-1], label=label)
    axes.set_xlabel("Azimuth, ° to the right")
    title = figure.suptitle("0 ms")

    def show(number: int) -> None:
        title.set_text(f"{number * ms:g} ms")
        for panel, values in zip(dots, (light, voltage), strict=True):
            panel.set_array(values[number])

    first, *rest = film(figure, [*dots, title], map(show, range(len(light))))
    first.save(path, save_all=True, append_images=rest, duration=100, loop=0)


def plot_hearing(path: Path, rates: NDArray[Any], ms: float, are_peaks: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 5.5), layout="constrained")
    seconds = np.arange(len(rates)) * ms / 1000
    panels = figure.subplots(len(CHANNELS), sharex=True, sharey=True)
    for axes, name, values in zip(panels, CHANNELS, rates.T, strict=True):
        axes.fill_between(seconds, values, step="post", lw=0)
        axes.set_ylabel(name)
        axes.margins(x=0)
    panels[0].set_ylim(bottom=0)
    panels[0].set_title(f"Drive in Hz{f': the peak of each {ms:g} ms' * are_peaks}")
    panels[-1].set_xlabel("Time, s")
    figure.savefig(path, dpi=120)
