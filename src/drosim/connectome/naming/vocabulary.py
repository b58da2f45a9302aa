"""A connectome's types under the names of another release."""

import bisect
import fnmatch
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints, Longs, Mask
from drosim.base.errors import InputError, shown
from drosim.connectome.annotations import coded
from drosim.connectome.naming.papers import types_of_cell_name
from drosim.connectome.naming.public_tables import optic_matches

TITLES = {
    "flywire": "FlyWire",
    "malecns": "MaleCNS",
    "banc": "BANC",
    "manc": "MANC",
    "hemibrain": "the hemibrain",
}
COMMON = "flywire"  # every adult release has matches to it, so papers' names go through it
_NAMES_OF_DATASET = {"shiu-783": "flywire", "shiu-630": "flywire", "standin": "malecns"}
_COLUMN_STARTS = {"flywire": "flywire|fafb"}
_AUTOMATIC = "auto:"  # BANC puts this before a match that a program made
_CITATION = re.compile(r"[^:;]*\d{4}[a-z]?\)?:")  # as in "Carreira-Rosario 2018: DNp50"


def checked_names(given: object, place: str) -> str | None:
    if given is not None and str(given).casefold() not in TITLES:
        raise InputError(
            f"{place} = {shown(given)} is not one of {', '.join(TITLES)}. It says whose names of "
            "types are meant."
        )
    return None if given is None else str(given).casefold()


def own_names(dataset: str) -> str | None:
    """Returns whose names a dataset's types are. Of a user's own data, that is not known."""
    return dataset if dataset in TITLES else _NAMES_OF_DATASET.get(dataset)


def match_column(annotations: pa.Table, names: str) -> str | None:
    pattern = re.compile(f"({_COLUMN_STARTS.get(names, names)}).*type", re.IGNORECASE)
    fields = (f for f in annotations.schema if not pa.types.is_nested(f.type))
    return next((field.name for field in fields if pattern.fullmatch(field.name)), None)


def matcher(pattern: str) -> Callable[[str], object]:
    """Returns a test of whether a name fits the pattern.

    Only * is special. fnmatch's translation does not backtrack without end.
    """
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern))).match


def names_in(label: str) -> list[str]:
    """Returns the types that a label lists. A comma within brackets is part of one name."""
    return [name.strip() for name in re.split(r"[;,](?![^(]*\))", label)]


def synonyms_in(label: str) -> list[str]:
    """Returns the names that a label lists, without the papers that it cites for them."""
    return [name.removeprefix(_AUTOMATIC) for name in names_in(_CITATION.sub("", label))]


class Vocabulary:
    """The neurons' types in one release's names.

    Each neuron has one of the `labels`, or the code after them. A label may list types.
    """

    def __init__(self, annotations: pa.Table, own: str | None, names: str) -> None:
        self._own_codes, self._own_labels = coded(annotations["type"])
        column = None if own == names else match_column(annotations, names)
        table = {} if own == names else _downloaded_matches(own, names)
        self.has_matches = bool(column or table)
        self.codes: Ints = self._own_codes
        self.labels = self._own_labels
        if self.has_matches:
            codes, matches = coded(annotations[column]) if column else (None, [])
            self._translate(codes, matches, table, names)
        self._codes_of: dict[str, list[int]] = {}
        for code, label in enumerate(self.labels):
            for name in {label, *self.names_of(code)}:
                self._codes_of.setdefault(name, []).append(code)

    @property
    def names(self) -> Iterable[str]:
        return self._codes_of

    def names_like(self, pattern: str) -> list[str]:
        """Returns the names that fit a pattern. Only those that begin as it does are tried."""
        start = pattern.partition("*")[0]
        first = bisect.bisect_left(self._in_order, start)
        alike = itertools.takewhile(lambda name: name.startswith(start), self._in_order[first:])
        return list(filter(matcher(pattern), alike))

    @functools.cached_property
    def _in_order(self) -> list[str]:
        return sorted(self._codes_of)

    def names_of(self, code: int) -> list[str]:
        return names_in(self.labels[code]) if self.has_matches else [self.labels[code]]

    def codes_of(self, names: Iterable[str]) -> list[int]:
        return sorted({code for name in names for code in self._codes_of.get(name, ())})

    def cells_of(self, codes: list[int]) -> Mask:
        wanted = np.zeros(len(self.labels) + 1, bool)
        wanted[codes] = True
        return wanted.take(self._places)

    @functools.cached_property
    def _places(self) -> Longs:
        return self.codes.astype(np.int64)  # or NumPy widens them for every word

    def own_types(self, cells: Mask | Longs) -> list[str]:
        """Returns what the connectome itself calls these cells' types, the commonest first."""
        codes, counts = np.unique(self._own_codes[cells], return_counts=True)
        order = codes[np.argsort(-counts, kind="stable")]
        return [self._own_labels[code] for code in order if code < len(self._own_labels)]

    def first_names(self, of_none: str) -> list[str]:
        """Returns the first type of each code, the one after the labels included."""
        return [*(self.names_of(code)[0] for code in range(len(self.labels))), of_none]

    def by_neuron(self, value_of: Callable[[list[str]], object]) -> np.ndarray:
        """Returns, for each neuron, a value that follows from its names."""
        values = np.empty(len(self.labels) + 1, object)
        values[:] = [*(value_of(self.names_of(c)) for c in range(len(self.labels))), value_of([])]
        return values[self.codes]

    def _translate(
        self, codes: Ints | None, given: list[str], table: Mapping[str, str], names: str
    ) -> None:
        """Gives each cell a label in the other release's names.

        Its own match counts first, then its type's, then a program's guess, then the table's, and
        last its own name.
        """
        own = self._own_codes
        types = self._own_labels
        codes = np.full(len(own), len(given), np.int32) if codes is None else codes
        matches = [_as_types(label, names) for label in given]
        is_sure = np.array([*(not label.startswith(_AUTOMATIC) for label in given), False])[codes]
        is_matched = is_sure & (own < len(types))
        pairs, counts = np.unique(
            own[is_matched].astype(np.int64) << 32 | codes[is_matched], return_counts=True
        )
        commonest = pairs[np.argsort(counts, kind="stable")].tolist()
        of_siblings = {types[pair >> 32]: matches[pair & 0xFFFFFFFF] for pair in commonest}
        of_type = {name: table[name] for name in types if name in table} | of_siblings
        # A name that is the match of other cells must not stand for these too.
        taken = {name for label in (*of_type.values(), *table.values()) for name in names_in(label)}
        by_type = [
            of_type.get(name, None if name in taken else _as_types(name, names)) for name in types
        ]
        self.labels = list(dict.fromkeys([*matches, *filter(None, by_type)]))
        code_of: dict[str | None, int] = {label: code for code, label in enumerate(self.labels)}
        matched, inherited = (
            np.array([code_of.get(label, len(self.labels)) for label in (*labels, None)], np.int32)
            for labels in (matches, by_type)
        )
        has_sure_sibling = np.array([*(name in of_siblings for name in types), False])[own]
        is_guessed = (codes < len(given)) & ~has_sure_sibling
        self.codes = np.where(is_sure | is_guessed, matched[codes], inherited[own])


def _as_types(label: str, names: str) -> str:
    """Returns a match as the other release itself writes it: "auto:MDN" is FlyWire's DNp50."""
    listed = names_in(label)
    types = [name.removeprefix(_AUTOMATIC).strip() for name in listed]
    if names == COMMON:
        types = [kind for name in types for kind in types_of_cell_name(name) or [name]]
    return label if types == listed else ",".join(types)


def _downloaded_matches(own: str | None, names: str) -> dict[str, str]:
    if (own, names) == ("malecns", "flywire"):
        return {name: ",".join(matches) for name, matches in optic_matches().items()}
    backwards: dict[str, list[str]] = {}
    for name, matches in optic_matches().items() if (own, names) == ("flywire", "malecns") else ():
        for match in matches:
            backwards.setdefault(match, []).append(name)
    return {name: ",".join(matches) for name, matches in backwards.items()}
