"""A plot of what the ear hears."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.senses.hearing.ear import CHANNELS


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
    panels[0].set_title(f"Drive in Hz{f': the peak of each {ms:g} ms' if are_peaks else ''}")
    panels[-1].set_xlabel("Time, s")
    figure.savefig(path, dpi=120)
