"""The report of a validation."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.plots import figures
from drosim.reporting.page import Picture, picture, rendered
from drosim.results.analysis_data import AnalysisData
from drosim.validation.downloads import RESOURCES
from drosim.validation.validation import (
    Validation,
    by_check,
    by_figure,
    scores_of,
    summary_of,
    verdict_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAPPED = ("light.width", "light.height")


def validation_html(validation: Validation) -> str:
    record = validation.record
    by_set = dict[str, dict[str, AnalysisData]]()
    for (name, model), found in scores_of(validation).items():
        by_set.setdefault(name, {})[model] = found
    return rendered(
        "validation.html",
        "Validation",
        record,
        summary=summary_of(record),
        checks=by_check(record),
        data_sets=by_figure(record),
        verdict_text=verdict_text,
        pictures={name: _picture(models) for name, models in by_set.items()},
        credits=[f"{resource.name}: {resource.citation}." for resource in RESOURCES.values()],
    )


def _picture(models: Mapping[str, AnalysisData]) -> Picture:
    tables = {model: _means(found) for model, found in models.items()}
    first = next(iter(tables.values()))
    if set(first.filter(like="light.")) == set(_MAPPED):
        caption = (
            "Width grows to the right, and height upwards, from 2° to 90°. Each map has its "
            "own scale."
        )
        draw = functools.partial(_draw_maps, tables)
        types = first["neurons"].nunique()
        return picture(
            "Tuning maps", caption, draw, lambda inches: 4.4 if inches > 5 else 0.85 * types
        )
    caption = "A dot is one measurement. Orange ones are held out of every fit."
    draw = functools.partial(_draw_predictions, tables)
    return picture(
        "Measured against predicted", caption, draw, lambda inches: 2.9 if inches > 5 else 3.6
    )


def _means(found: AnalysisData) -> Any:
    rows = found.table.to_pandas()
    return rows.assign(value=rows.groupby("target")["value"].transform("mean")).drop_duplicates(
        "target"
    )


def _draw_predictions(tables: Mapping[str, Any], ax: "Axes | None") -> "Axes":
    ax = figures.axes_or_new(ax)
    for (model, rows), panel in zip(tables.items(), figures.panels(ax, len(tables)), strict=True):
        colours = np.where(rows["split"] == "held_out", figures.DRIVEN, figures.RESPONSE)
        measured = rows["value"]
        if (rows["measure"] == "yes_no").all():  # spread, or they would hide each other
            measured = measured + np.linspace(-0.15, 0.15, len(rows))
            panel.set_yticks([0, 1], ["no", "yes"])
        else:
            panel.axline((measured.mean(),) * 2, slope=1, color=figures.FAINT, zorder=0)
        panel.scatter(
            rows["predicted"],
            measured,
            5 if len(rows) > 200 else 12,
            colours,
            alpha=0.7,
            lw=0,
            rasterized=True,
        )
        panel.set_title(figures.as_text(model), size="medium")
    ax.figure.supxlabel("Predicted", size="medium")
    ax.figure.supylabel("Measured", size="medium")
    return ax


def _draw_maps(tables: Mapping[str, Any], ax: "Axes") -> "Axes":
    first = next(iter(tables.values()))
    shown = {"flies": first.assign(predicted=first["value"]), **tables}
    types = first["neurons"].unique()
    is_wide = figures.inches_of(ax)[0] > 5
    shape = (len(shown), len(types)) if is_wide else (len(types), len(shown))
    grid = np.reshape(np.array(figures.panels(ax, shape[0] * shape[1], shape[1]), object), shape)
    for (row, column), panel in np.ndenumerate(grid):
        model = list(shown)[row if is_wide else column]
        cells = types[column if is_wide else row]
        own = shown[model][shown[model]["neurons"] == cells]
        values = own.pivot(index=_MAPPED[1], columns=_MAPPED[0], values="predicted").to_numpy()
        panel.imshow(values, "Blues", origin="lower", vmin=0, vmax=values.max() or 1)
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set(visible=True, color=figures.FAINT)
        names = figures.as_text(model), cells.removeprefix("type:").partition(" ")[0]
        panel.set_title(names[is_wide] if row == 0 else "", size="small")
        panel.set_ylabel(names[not is_wide] if column == 0 else "", size="small")
    return ax
