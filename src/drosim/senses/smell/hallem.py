"""Receptors' rates at a known concentration (Hallem and Carlson 2006, Cell 125:143)."""

import csv
import functools
import math
from pathlib import Path

import numpy as np

from drosim.base.errors import InputError, shown, spelt_alike
from drosim.connectome.naming.papers import glomeruli_of
from drosim.inputs.fields import Fields
from drosim.senses.public_recordings import recorded_files
from drosim.senses.smell.door import Glomeruli
from drosim.senses.smell.odour_names import plain, spellings, systematic

_PANEL_DILUTION = -2.0  # log10, of the table of 110 odours


def hallem_rates(name: str, fields: Fields) -> Glomeruli:
    """Returns the receptors' rates in Hz above rest.

    Between two measured dilutions it is linear in their logarithm.
    """
    files = recorded_files(f"{fields.place}: an odour's concentration")
    series, keys = _read(*(files[f"Hallem_Carlson_2006_S{number}.csv"] for number in (1, 2)))
    if (found := next((keys[each] for each in spellings(name) if each in keys), None)) is None:
        raise InputError(
            f"{fields.place}: Hallem and Carlson did not measure {shown(name)}."
            f"{spelt_alike(name, series, 'chemicals')} Without a concentration, DoOR's odours work."
        )
    powers = sorted(series[found])
    concentration = fields.number("concentration")
    if concentration <= 0 or not powers[0] - 1e-9 <= math.log10(concentration) <= powers[-1] + 1e-9:
        measured = ", ".join(f"{10**power:g}" for power in powers)
        raise fields.fault(
            "concentration", f"is outside the dilutions at which {found} was measured: {measured}."
        )
    return {
        glomerulus: max(
            0.0,
            float(
                np.interp(
                    math.log10(concentration),
                    powers,
                    [series[found][p][glomerulus] for p in powers],
                )
            ),
        )
        for glomerulus in series[found][powers[0]]
    }


@functools.cache
def _read(*paths: Path) -> tuple[dict[str, dict[float, Glomeruli]], dict[str, str]]:
    series: dict[str, dict[float, Glomeruli]] = {}
    for path in paths:
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
            name = row.pop("odour").replace(" -", "-")
            dilution = row.pop("dilution", _PANEL_DILUTION)
            # Or33b shares its two glomeruli with other receptors, and is left out.
            own = {receptor: glomeruli_of(f"Or{receptor}") for receptor in row if receptor != "33b"}
            rates = {
                glomerulus: float(row[receptor]) for receptor in own for glomerulus in own[receptor]
            }
            series.setdefault(name.removesuffix(" pure"), {})[float(dilution or 0)] = rates
    del series["spontaneous firing rate"]
    return series, {
        key: name for name in series for key in (*spellings(name), systematic(name), plain(name))
    }
