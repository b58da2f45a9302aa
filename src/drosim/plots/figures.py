"""What all plots share. Matplotlib is imported only when one is drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from drosim.inputs.fields import Fields

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import Container

RESPONSE, DRIVEN, SILENCED, FAINT, STORM = "#1f6fb2", "#d9822b", "#7a7a7a", "#c9ced4", "#c0392b"
# Okabe and Ito's, which colour-blind readers can tell apart.
LINES = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000000"
_MOST_ROWS = 200
_LONGEST = 40


def axes_or_new(axes: "Axes | None", inches: tuple[float, float] | None = None) -> "Axes":
    if axes is None:
        from matplotlib import pyplot

        from drosim.plots.paper import PaperFigure

        axes = pyplot.figure(
            figsize=inches, layout="constrained", FigureClass=PaperFigure
        ).subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def new_axes(width: float, height: float, dpi: int = 100) -> Any:
    """Returns axes of this size in inches, on a figure that pyplot does not know, so that no window
    opens.
    """
    from drosim.plots.paper import PaperFigure

    return PaperFigure((width, height), dpi, layout="constrained").subplots()


def panels(axes: "Axes", count: int, columns: int | None = None) -> list["Axes"]:
    """Returns so many axes in the place of these, which become the first."""
    columns = columns or min(count, 3 if inches_of(axes)[0] > 5 else 2)
    place = axes.get_subplotspec()
    assert place, "axes of a figure's grid have one"
    grid = place.subgridspec(-(-count // columns), columns)
    axes.set_subplotspec(grid[0])
    made = [axes, *(axes_or_new(axes.figure.add_subplot(grid[n])) for n in range(1, count))]
    for panel in made:
        panel.tick_params(labelsize=7)
    return made


def row_count(top: int) -> int:
    return Fields({"top": top}, "plot", ["top"]).integer("top", None, 1, _MOST_ROWS)


def label_rows(axes: "Axes", names: Sequence[str], places: ArrayLike | None = None) -> None:
    """Labels the rows from the top down. The names are `as_text` already, and shrink to fit."""
    points = 0.6 * 72 * inches_of(axes)[1] * axes.get_position().height / 0.77
    size = min(9, max(4, points / max(1, len(names))))
    axes.set_yticks(range(len(names)) if places is None else places, names, size=size)
    axes.set_ylim(max(1, len(names)) - 0.4, -0.6)


def as_text(name: object) -> str:
    """Returns a name from data as a label: short, printable, and never read as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return (text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…").replace("$", r"\$")


def add_legend(axes: "Axes", entries: Sequence[tuple["Artist | Container", object]]) -> None:
    """Puts a legend above the plot, where it hides nothing."""
    if names := [as_text(name) for _, name in entries]:
        column_inches = 0.7 + 0.08 * max(map(len, names))
        axes.legend(
            [handle for handle, _ in entries],
            names,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=max(1, int((inches_of(axes)[0] - 1.2) / column_inches)),
            frameon=False,
            fontsize="small",
        )


def mark_origin(axes: "Axes", synthetic: bool, stormed: bool) -> "Axes":
    """Writes the two main caveats on a picture, since it may travel without its report."""
    if caveats := ", ".join(
        (["synthetic network"] if synthetic else []) + (["stormed"] if stormed else [])
    ):
        axes.figure.text(
            0.995, 0.005, caveats, ha="right", va="bottom", size="x-small", color=STORM
        )
    return axes


def inches_of(axes: "Axes") -> tuple[float, float]:
    """Returns the width and the height of their figure."""
    box = axes.figure.bbox
    return float(box.width / axes.figure.dpi), float(box.height / axes.figure.dpi)
