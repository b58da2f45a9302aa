"""DoOR 2: how each receptor answers each odour (Münch and Galizia 2016)."""

import csv
import functools
import json
from pathlib import Path

import numpy as np

from drosim.base.arrays import Arrays
from drosim.base.disk_cache import kept_on_disk
from drosim.base.errors import InputError, shown, spelt_alike
from drosim.base.files import checksum_of
from drosim.connectome.datasets.release import ReleaseFile
from drosim.connectome.resources import Resource
from drosim.senses.smell.odour_names import plain, spellings, systematic

Glomeruli = dict[str, float]  # the response above rest, from 0 to 1, of those that were measured
_Door = tuple[dict[str, Glomeruli], dict[str, str], list[str]]  # by key; keys by spelling; names

_URL = "https://raw.githubusercontent.com/ropensci/DoOR.data/db323a496577c4b4a72b5c2fcd1859e07521ffb5/data/"
DOOR = Resource(
    name="door",
    title="DoOR 2: the responses of olfactory receptors, for [[odour]]",
    files=tuple(
        ReleaseFile(_URL + name, sha256, size, name)
        for name, sha256, size in (
            (
                "door_response_matrix.csv",
                "bc2aa5414ff54d3a1399f5fe171e154bcadc754bcf323a3c27711a54f70848e2",
                295_852,
            ),
            (
                "door_mappings.csv",
                "1197c492e769b1b587c907c5b750ffa2507d7e6c9fe9dfcb2ee8603871e00912",
                12_824,
            ),
            (
                "odor.csv",
                "a31d1841cf90ce23ec149760a5efa38eae02de7820bb2300c3a7dba221745940",
                155_880,
            ),
        )
    ),
    disk_bytes=2_000_000,
    citation="Münch and Galizia 2016, Scientific Reports 6:21841; CC BY-SA 4.0",
)
SPIKES_AT_FULL_RESPONSE = 200  # a second
# Spikes a second, in DoOR's files of Or67d, Or47b and Or88a. Its matrix leaves out these studies:
# Dweck et al. 2015, and van der Goes van Naters and Carlson 2007 (less its resting 12).
_PHEROMONES: dict[str, dict[str, float]] = {
    "11-cis vaccenyl acetate": {"DA1": (91.6 + 99.8) / 2},
    "cis-vaccenyl alcohol": {"DA1": 32.4},
    "cis-vaccenic acid": {"DA1": 16.5},
    "methyl laurate": {"VA1v": 126, "VA1d": 80},
    "methyl myristate": {"VA1d": 140},
    "methyl palmitate": {"VA1d": 202},
}
# The matrix merges studies, and may put "no response" well above the resting level. That shows as
# one value for very many odours, or as a response to the solvent.
_PLATEAU_SHARE = 1 / 3
_PLATEAU_WIDTH = 0.015
_LEAST_FLOOR = 0.15
_SOLVENT = "oil"


def odour_names() -> list[str]:
    """Returns the names of DoOR's odours, or none without the download."""
    return _read(*DOOR.opened("The list of odours")[0])[2] if DOOR.is_stored else []


def door_responses(name: str, place: str) -> Glomeruli:
    """Returns DoOR's responses for a name in any letter case, a CAS number or an InChIKey."""
    responses, keys, names = _read(*DOOR.opened(f"{place}: an odour by name")[0])
    if (key := next((keys[each] for each in spellings(name) if each in keys), None)) is None:
        raise InputError(
            f"{place}: DoOR has no odour {shown(name)}.{spelt_alike(name, names, 'chemicals')} "
            "Its CAS number or InChIKey works too."
        )
    if not responses.get(key):
        raise InputError(
            f"{place}: DoOR has {shown(name)}, but for no receptor of an adult's glomerulus."
        )
    return responses[key]


@functools.cache
def _read(*files: Path) -> _Door:
    def as_json() -> Arrays:
        return {"json": np.frombuffer(json.dumps(_parsed(*files)).encode(), np.uint8)}

    kept = kept_on_disk("door", list(map(checksum_of, files)), as_json)
    responses, keys, names = json.loads(kept["json"].tobytes())
    return responses, keys, names


def _parsed(matrix: Path, mappings: Path, odours: Path) -> _Door:
    # A sensillum's summed response has several glomeruli joined by +, and fits none of them.
    glomeruli = {
        row["receptor"]: ["DL2d", "DL2v"]
        if row["glomerulus"] == "DL2d/v"
        else row["glomerulus"].split()[:1]
        for row in _rows(mappings).values()
        if not set(row["glomerulus"]) & set("+?")
    }
    table = _rows(matrix)
    listed = [r for r in _rows(odours).values() if r["InChIKey"] != "SFR"]
    key_of = {row["Name"]: row["InChIKey"] for row in listed}
    resting = table.pop("SFR")
    responses = dict[str, Glomeruli]()
    for receptor in sorted(glomeruli.keys() & resting.keys()):
        measured = {
            key: float(row[receptor]) for key, row in table.items() if row[receptor] != "NA"
        }
        rest = float(resting[receptor].replace("NA", "0"))
        for key, above in _above_rest(measured, rest, key_of[_SOLVENT]).items():
            found = responses.setdefault(key, {})
            for glomerulus in glomeruli[receptor]:
                found[glomerulus] = max(found.get(glomerulus, 0), above)
    for name, rates in _PHEROMONES.items():
        responses.setdefault(key_of[name], {}).update(
            {glomerulus: min(1, hz / SPIKES_AT_FULL_RESPONSE) for glomerulus, hz in rates.items()}
        )
    # Where a name is listed twice, the better measured comes last and wins.
    listed.sort(key=lambda row: len(responses.get(row["InChIKey"], ())))
    keys = {
        plain(row[column]): row["InChIKey"]
        for row in listed
        for column in ("InChIKey", "CAS", "Name")
        if row[column] not in ("", "NA")
    }
    keys = {systematic(row["Name"]): row["InChIKey"] for row in listed} | keys
    return responses, keys, [row["Name"] for row in listed]


def _above_rest(measured: dict[str, float], rest: float, solvent: str) -> dict[str, float]:
    """Returns the responses above rest.

    A floor is taken out in such a way that the strongest response stays as it is.
    """
    values = np.array([*measured.values(), rest])
    near = np.abs(values - values[:, np.newaxis]) <= _PLATEAU_WIDTH
    plateau = values[near[near.sum(axis=1).argmax()]]
    is_plateau = len(plateau) >= max(10, _PLATEAU_SHARE * len(values))
    floor = max(measured.get(solvent, 0), float(plateau.max()) if is_plateau else 0)
    if floor - rest < _LEAST_FLOOR:
        return {key: value - rest for key, value in measured.items()}
    scale = (float(values.max()) - rest) / (float(values.max()) - floor)
    return {key: (value - floor) * scale for key, value in measured.items()}


def _rows(path: Path) -> dict[str, dict[str, str]]:
    """Reads a table's rows by their names.

    R has written them, so the header lacks a cell for the rows' names.
    """
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        header, *rows = csv.reader(file, delimiter=";")
    return {name: dict(zip(header, cells, strict=True)) for name, *cells in rows}
