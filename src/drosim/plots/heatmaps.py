"""A heat map of groups × conditions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.base.arrays import Doubles
from drosim.plots.figures import as_text, axes_or_new, inches_of, label_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_heatmap(
    ax: "Axes | None",
    hz: Doubles,
    rows: Sequence[str],
    columns: Sequence[str],
    top: int,
    is_change: bool,
    label: str = "Rate, Hz",
) -> "Axes":
    """Draws rates as a heat map.

    Each column picks its strongest rows in turn, so that a weak condition is shown too.
    """
    from matplotlib import colors

    size = np.abs(np.nan_to_num(hz))
    picks = np.argsort(-size, axis=0, kind="stable")
    picks = picks[np.take_along_axis(size, picks, axis=0) > 0].tolist()
    shown = np.array(list(dict.fromkeys([*picks, *range(len(rows))]))[:top])
    shown = shown[np.lexsort((-size[shown].max(axis=1), size[shown].argmax(axis=1)))]
    ax = axes_or_new(ax)
    most = size[shown].max() or 1
    # A square root keeps a weak response visible beside a strong one.
    is_change = is_change or bool((hz < 0).any())
    scale = colors.Normalize(-most, most) if is_change else colors.PowerNorm(0.5, 0, most)
    edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(shown) + 1) - 0.5
    style: dict[str, Any] = {"cmap": "RdBu_r" if is_change else "Blues", "ec": "white", "lw": 0.5}
    cells = ax.pcolormesh(*edges, hz[shown], norm=scale, **style)
    ax.figure.colorbar(cells, ax=ax, label=label, aspect=35)
    label_rows(ax, [as_text(rows[row]) for row in shown])
    names = list(map(as_text, columns))
    room = (inches_of(ax)[0] - 2.2) / len(columns)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(
        range(len(names)), names, size=9, **slant if 0.075 * max(map(len, names)) > room else {}
    )
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if room > 0.35 and len(shown) < 7 * inches_of(ax)[1]:
        for (row, column), value in np.ndenumerate(hz[shown]):
            is_dark = abs(value) / most > (0.6 if is_change else 0.36)
            text = (
                "–"
                if np.isnan(value)
                else f"{value:.{2 + (abs(value) >= 99.5)}g}".replace("-", "−")
            )
            ax.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                size=7,
                color="white" if is_dark else "black",
            )
    return ax
