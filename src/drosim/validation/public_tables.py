"""Turns the published files into tables of recordings, as a lab would keep its own."""

import functools
import pickle
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drosim.base.errors import InputError
from drosim.connectome.connectome import Connectome
from drosim.senses.public_recordings import recorded_files
from drosim.senses.smell.door import SPIKES_AT_FULL_RESPONSE, door_responses

_KENYON_CELLS = "class:Kenyon_Cell"
_BADEL_NAMES = {
    "BNZ": "benzaldehyde", "2MP": "2-methylphenol", "BUT": "butanal",
    "methyl salicilate": "methyl salicylate", "b-citronellol": "beta-citronellol",
    "g-butyrolactone": "gamma-butyrolactone", "methanoic acid": "formic acid",
}  # fmt: skip
# The paper's list is not among the files, so these groups are drosim's own choice.
_MBON_GROUPS = "01 02 03,04 05 06 07 09 10 11 12 13 14 15 16,17 18 19 22"
_ORDINARY_ODOURS = (
    "3-octanol",
    "4-methylcyclohexanol",
    "ethyl acetate",
    "isopentyl acetate",
    "benzaldehyde",
    "1-hexanol",
)
# By two independent transcriptions of the table of Shiu et al. 2024.
_EXTENDING = (
    "roundup diatom sink_sync G2N_1 clavicle Fdg bract rattle FMIn TH_VUM marge phantom "
    "tentacular usnea"
)


def badel(_: Connectome) -> pd.DataFrame:
    """Returns the recordings for the stimuli that are odours of DoOR."""
    from scipy.io import loadmat

    stored = loadmat(_file("processed_data_badel.mat"), simplify_cells=True)
    trials = np.ma.masked_invalid(
        stored["processed_data"]
    )  # by glomerulus, trial, brain and stimulus
    means = trials.mean(axis=1).T
    names = stored["info_data"]
    stimulus, brain, glomerulus = np.nonzero(~means.mask)
    odours = np.array([_BADEL_NAMES.get(name, name) for name in names["id_odor"]])
    glomeruli = np.array(
        [
            re.sub(r"(\D+)(.*)", lambda m: m[1].upper() + m[2].lower(), g)
            for g in names["id_glomerulus"]
        ]
    )
    table = pd.DataFrame(
        {
            "odour.name": odours[stimulus],
            "glomerulus": glomeruli[glomerulus],
            "repeat": brain + 1,
            "value": means.compressed(),
        }
    )
    table = table[table["odour.name"].isin(list(filter(_is_in_door, odours)))]
    return _by_glomerulus(table, _projection_neurons).assign(measure="dff")


def bhandawat(_: Connectome) -> pd.DataFrame:
    """Returns the recordings of Bhandawat and others.

    The seven receptor types are driven at their measured rates, and no others.
    """
    long = pd.read_csv(_file("fig3_firing_rates.csv"))
    receptors, table = (long[long["cell_type"] == kind] for kind in ("ORN", "PN"))
    rates = (
        receptors.pivot(index="odor", columns="glomerulus", values="firing_rate")
        .clip(lower=0)
        .round(1)
    )
    drives = rates.where(rates > 0).add_prefix("drive.ORN_").add_suffix(".rate")
    return (
        drives.loc[table["odor"]]
        .reset_index(names="stimulus")
        .assign(
            neurons=[_projection_neurons(name) for name in table["glomerulus"]],
            measure="change",  # they are rates above rest
            value=table["firing_rate"].to_numpy(),
            input=[
                rates.loc[odour, name]
                for odour, name in zip(table["odor"], table["glomerulus"], strict=True)
            ],
        )
        .rename_axis(columns=None)
    )


def receptor_terminals(_: Connectome) -> pd.DataFrame:
    wide = pd.read_csv(
        _file("pebbled_ij_certain-roi_stats.csv"), header=[0, 1, 2], index_col=[0, 1, 2, 3, 4]
    )
    means: Any = wide.loc["megamat"].groupby(level="odor1", sort=False).mean()
    rows = [
        (odour, glomerulus, f"{date[:10]}/{fly}", value)
        for odour, row in means.rename(index=_yang_odour).iterrows()
        for (date, fly, glomerulus), value in row.dropna().items()
    ]
    table = pd.DataFrame(rows, columns=["odour.name", "glomerulus", "repeat", "value"])
    return _by_glomerulus(table, "type:ORN_{}".format).assign(measure="dff").drop(columns="input")


def kenyon_correlations(_: Connectome) -> pd.DataFrame:
    measured = pd.read_csv(_file("df_obs_plot_trialavg.csv"))
    names = _yang_odours()
    pairs = [sorted(pair.split(", ")) for pair in measured["odor_pair"]]
    kept = [first != second and first in names and second in names for first, second in pairs]
    odours = [
        [names[short] for short in pair]
        for pair, is_kept in zip(pairs, kept, strict=True)
        if is_kept
    ]
    inputs = pd.DataFrame({name: door_responses(name, "validate") for name in names.values()})
    likeness: Any = inputs.fillna(0).clip(lower=0).corr()
    return pd.DataFrame(odours, columns=["odour.name", "versus.odour.name"]).assign(
        neurons=_KENYON_CELLS,
        repeat=measured["datefly"][kept].to_numpy(),
        value=measured["correlation"][kept].to_numpy(),
        input=[likeness.loc[first, second] for first, second in odours],
    )


def kenyon_shares(_: Connectome) -> pd.DataFrame:
    measured = pd.read_csv(_file("df_sparsity_recomputed.csv"))
    odours = {"odour.name": measured["stim"].map(functools.cache(_yang_odour))}
    value = measured["sparsity_from_peak_and_std_thr"]
    return pd.DataFrame(odours).assign(neurons=_KENYON_CELLS, measure="share", value=value)


def mbons(_: Connectome) -> pd.DataFrame:
    """Returns the mushroom body's output neurons as recordings.

    Only the count of groups that answer is known, so every row says yes.
    """
    groups = [f"type:MBON{group.replace(',', ',MBON')}" for group in _MBON_GROUPS.split()]
    rows = [(odour, group, "yes") for odour in _ORDINARY_ODOURS for group in groups]
    return pd.DataFrame(rows, columns=["odour.name", "neurons", "value"])


def klapoetke(_: Connectome) -> pd.DataFrame:
    measured = pd.read_csv(_file("fig2_ij_all_celltypes_long.csv"))
    width = measured["object_width_deg"]
    height = measured["object_height_deg"]
    return pd.DataFrame({"light.width": width, "light.height": height}).assign(
        neurons="type:" + measured["cell_type"] + " and side:R",
        measure="dff",
        scale="each",
        value=measured["dff_percent"],
        input=width * height,
    )


def looms(_: Connectome) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("looms.csv"))


def shiu(fly: Connectome) -> pd.DataFrame:
    """Returns the experiments of Shiu and others, with the cells that have kept their ID."""
    with _file("sez_neurons.pickle").open("rb") as file:
        types = {name: np.array(ids) for name, ids in _PlainLists(file).load().items()}
    rows = [
        (name, ",".join(map(str, kept)), "MN9", "yes" if name in _EXTENDING.split() else "no")
        for name, ids in types.items()
        if len(kept := ids[fly.selecting.has(ids)])
    ]
    return pd.DataFrame(rows, columns=["name", "drive.neurons", "neurons", "value"])


class _PlainLists(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise InputError("The stored recordings hold code in place of lists. Get them again.")


def _file(name: str) -> Path:
    return recorded_files("A public data set")[name]


def _is_in_door(odour: str) -> bool:
    try:
        return bool(door_responses(odour, "validate"))
    except InputError:
        return False


def _projection_neurons(glomerulus: str) -> str:
    """Returns a selector of a glomerulus's projection neurons, without the inhibitory ones."""
    return f"type:{glomerulus}_*PN and not type:*_vPN"


def _by_glomerulus(table: pd.DataFrame, selector: Callable[[str], str]) -> pd.DataFrame:
    pairs: Iterable[Any] = zip(table["odour.name"], table["glomerulus"], strict=True)
    odours = {name: door_responses(name, "validate") for name in table["odour.name"].unique()}
    inputs = [
        SPIKES_AT_FULL_RESPONSE * max(0, odours[name].get(glomerulus, 0))
        for name, glomerulus in pairs
    ]
    return table.assign(neurons=table["glomerulus"].map(selector), input=inputs).drop(
        columns="glomerulus"
    )


def _yang_odours() -> dict[str, str]:
    """Returns the odours by their short names."""
    listed = pd.read_csv(_file("df_mols.csv"), sep="\t")
    names = listed["olfactometer_name"].replace(_BADEL_NAMES)
    return dict(zip(listed["olfactometer_abbrev"], names, strict=True))


def _yang_odour(stimulus: str) -> str:
    return _yang_odours()[stimulus.partition(" @")[0]]
