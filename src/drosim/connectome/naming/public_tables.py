"""Reads the downloaded tables of names. Without the download, each gives nothing."""

import csv
import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from drosim.base import downloads
from drosim.connectome.signs import SIGNS, dominant_transmitter

_Content = TypeVar("_Content")
_LEAST_CONFIDENCE = 4  # of 5
_SERIAL = re.compile(r"(_[rl])?_(\d+[a-z]?|[a-z])$")  # as in MDN_a, sugar_r_0 and BPN_1a


def _downloaded(
    resource: str, file: str, is_optional: bool = False
) -> Callable[[Callable[[Path], Mapping[str, _Content]]], Callable[[], Mapping[str, _Content]]]:
    def decorate(
        read: Callable[[Path], Mapping[str, _Content]],
    ) -> Callable[[], Mapping[str, _Content]]:
        remembered = functools.cache(read)  # the files are pinned, so a path has one content

        def content() -> Mapping[str, _Content]:
            is_lacking = is_optional and not (downloads.folder_of(resource) / file).exists()
            if is_lacking or not downloads.is_stored(resource):
                return {}
            return remembered(downloads.stored_files(resource, [file], "This name")[0][0])

        return content

    return decorate


def _rows(path: Path, separator: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


@_downloaded("names", "olmatching.tsv")
def optic_matches(path: Path) -> dict[str, tuple[str, ...]]:
    """Returns FlyWire's types, by MaleCNS's."""
    matches = {}
    for row in _rows(path, "\t"):
        if names := [row[c] for c in ("Matsliah_type", "Schlegel_type") if row[c] != "NA"]:
            matches[row["OL_type"]] = tuple(names[0].split("+"))
    return matches


@_downloaded("names", "Supplemental_file4_DN_identification.tsv")
def descending_synonyms(path: Path) -> dict[str, list[str]]:
    """Returns FlyWire's types, by their other names."""
    types: dict[str, list[str]] = {}
    for row in _rows(path, "\t"):
        for name in filter(None, map(str.strip, row["synonyms"].split(","))):
            if len(name.split()) <= 3:  # longer ones are remarks
                types.setdefault(name, []).append(row["dn_type"])
    return types


@_downloaded("names", "flywire_ids_630.xlsx")
def named_ids(path: Path) -> dict[str, list[int]]:
    """Returns IDs in FlyWire 630, by a cell's name, and by that name without its serial number."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(path)
    ids = dict[str, list[int]]()
    for sheet in book.sheet_names:
        rows: list[list[Any]] = book.get_sheet_by_name(sheet).to_python()
        for name, *cells in rows[1:]:
            found = [int(c) for c in cells if isinstance(c, str) and re.fullmatch(r"\d{18}", c)]
            for each in {name, _SERIAL.sub("", str(name))} if name and found else ():
                ids.setdefault(each, []).extend(found)
    return ids


@_downloaded("names", "gt_data.csv")
def measured_transmitters(path: Path) -> dict[str, str]:
    """Returns the measured transmitters by FlyWire's type, or in the nerve cord by MANC's."""
    found = dict[str, set[str]]()
    optic = optic_matches()
    for row in _rows(path, ","):
        is_sure = int(row["neurotransmitter_verified_confidence"] or 0) >= _LEAST_CONFIDENCE
        if is_sure and row["species"].startswith("adult"):
            name = row["cell_type"]
            has_malecns_names = row["neurotransmitter_verified_source"].startswith("Nern")
            for each in optic.get(name, [name]) if has_malecns_names else [name]:
                found.setdefault(each, set()).update(t for t in SIGNS if row.get(t) == "1")
    return {name: one for name, some in found.items() if (one := dominant_transmitter(some))}


@_downloaded("door", "door_mappings.csv")
def receptor_glomeruli(path: Path) -> dict[str, list[str]]:
    """Returns the glomeruli of each receptor, or of a sensillum's neuron."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        header, *rows = csv.reader(file, delimiter=";")
    glomeruli: dict[str, list[str]] = {}
    for _, *cells in rows:  # R's header lacks a cell for the rows' names
        row = dict(zip(header, cells, strict=True))
        names = row["glomerulus"].replace("DL2d/v", "DL2d+DL2v").split("+")
        if row["glomerulus"] not in ("", "?", "NA"):
            own = [row["OSN"]] if len(names) == 1 else []
            for receptor in {*re.findall(r"[OIG]r\d+[a-z]", row["receptor"]), *own} - {"", "?"}:
                glomeruli.setdefault(receptor, []).extend(names)
    return glomeruli


@_downloaded("names", "flywire_fbbt_mapping.tsv", is_optional=True)
def anatomy_terms(path: Path) -> dict[str, tuple[str, str]]:
    """Returns the FBbt term and the full name of each FlyWire type that has one of its own."""
    rows = (row for row in _rows(path, "\t") if row["FBbt_id"] and not row["specificity"])
    return {row["primary_type"]: (row["FBbt_id"], row["FBbt_name"]) for row in rows}
