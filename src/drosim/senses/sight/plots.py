"""An animation of what the eye sees."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from drosim.base.arrays import Doubles
from drosim.base.film import film


def animate_eye(
    path: Path,
    directions: tuple[Doubles, Doubles],
    light: NDArray[Any],
    voltage: NDArray[Any],
    ms: float,
    scale: tuple[str, float, float],
) -> None:
    """Writes a film of what the eye sees.

    `light` and `voltage` have a row for each frame, `ms` apart, and a column for each column.
    """
    from matplotlib.figure import Figure

    figure = Figure((7.2, 6.4), dpi=90, layout="constrained")
    dots = []
    panels = (
        ("Light, as a share of white", "gray", 0, 1),
        (scale[0], "magma", *scale[1:]),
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
