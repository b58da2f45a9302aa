"""Draws traces over time, with a panel for each condition."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from drosim.base.arrays import Doubles
from drosim.plots import figures
from drosim.plots.figures import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS = 20
MOST_GROUPS = 3
_MOST_POINTS = 600  # of a line, or a figure's file would be as large as the recordings
_PANEL_INCHES = 1.7


class Course(NamedTuple):
    """One group's trace in one condition. A band is its lower and its upper edge."""

    seconds: Doubles
    predicted: Doubles
    measured: Doubles | None = None
    band: Doubles | None = None


class Panel(NamedTuple):
    title: str
    courses: Mapping[str, Course]  # by the group's name
    stimulus: tuple[float, float] | None
    remark: str = ""


def inches_for(panels: int, width: float) -> float:
    """Returns the height that so many panels need, in a figure of this width."""
    return 1.1 + 1.45 * math.ceil(min(panels, MOST_PANELS) / _columns(panels, width))


def draw_traces(ax: "Axes", panels: Sequence[Panel], quantity: str, band: str) -> "Axes":
    """Draws the panels in the place of `ax`, on shared axes. `band` says what the bands are."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    width = figures.inches_of(ax)[0]
    columns = _columns(len(panels), width)
    names = list(dict.fromkeys(name for panel in panels for name in panel.courses))
    colours = dict(zip(names, figures.LINES, strict=False))
    courses = [course for panel in panels for course in panel.courses.values()]
    has_measured = any(course.measured is not None for course in courses)
    is_one = len(names) == 1
    grid = figures.panels(ax, len(panels), columns)
    for number, (panel, own) in enumerate(zip(panels, grid, strict=True)):
        if number:
            own.sharex(ax)
            own.sharey(ax)
        own.tick_params(
            labelleft=number % columns == 0, labelbottom=number + columns >= len(panels)
        )
        if panel.stimulus:
            own.axvspan(*panel.stimulus, color="#eef0f2", lw=0, zorder=-1)
        for name, course in panel.courses.items():
            _draw(own, course, colours[name], "black" if is_one else colours[name])
        letters = int(15 * width / columns)
        lines = textwrap.wrap(panel.title, letters, max_lines=2, placeholder="…")
        own.set_title("\n".join(map(as_text, lines)), size=7.5, loc="left")
        own.text(
            0.02,
            0.98,
            panel.remark,
            size=6.5,
            va="top",
            transform=own.transAxes,
            color=figures.DRIVEN,
        )
    ax.set_xlim(min(c.seconds[0] for c in courses), max(c.seconds[-1] for c in courses))
    entries: list[tuple[Any, str]] = [
        (Line2D([], [], color=colours[name], lw=3), name) for name in names[is_one:]
    ]
    if has_measured:
        entries.append((Line2D([], [], color="black", lw=0.7), "measured"))
    entries.append(
        (
            Line2D(
                [],
                [],
                color=figures.LINES[0] if is_one else "black",
                lw=1.5,
                ls="--" if has_measured and not is_one else "-",
            ),
            "predicted",
        )
    )
    if any(course.band is not None for course in courses):
        entries.append(
            (
                Patch(
                    color="black" if has_measured or not is_one else figures.LINES[0],
                    alpha=0.2,
                    lw=0,
                ),
                band,
            )
        )
    if any(panel.stimulus for panel in panels):
        entries.append((Patch(color="#eef0f2"), "stimulus"))
    figure = ax.figure
    figure.legend(
        [handle for handle, _ in entries],
        [as_text(name) for _, name in entries],
        loc="outside upper center",
        ncols=max(2, int(width / 1.1)),
        frameon=False,
        fontsize=7.5,
    )
    figure.supxlabel("Time, s", size=9)
    figure.supylabel(as_text(f"{names[0]}: {quantity}" if is_one else quantity), size=9)
    return ax


def _columns(panels: int, width: float) -> int:
    most = max(1, int(width / _PANEL_INCHES))
    return math.ceil(panels / math.ceil(panels / most))


def _draw(ax: "Axes", course: Course, colour: str, of_measured: str) -> None:
    starts = np.arange(0, len(course.seconds), math.ceil(len(course.seconds) / _MOST_POINTS))

    def thinned(values: Doubles) -> Any:
        return np.add.reduceat(values, starts, axis=-1) / np.diff(starts, append=values.shape[-1])

    seconds = thinned(course.seconds)
    is_measured = course.measured is not None
    if course.band is not None:
        ax.fill_between(
            seconds,
            *thinned(course.band),
            color=of_measured if is_measured else colour,
            alpha=0.2,
            lw=0,
        )
    if course.measured is not None:
        ax.plot(seconds, thinned(course.measured), color=of_measured, lw=0.7)
    style = "--" if is_measured and of_measured == colour else "-"
    ax.plot(seconds, thinned(course.predicted), color=colour, lw=1.5, ls=style)
