"""Finds the cells that a type's name means, and says where that may surprise."""

import functools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Longs, Mask, find_sorted
from drosim.base.errors import Note, Remark
from drosim.base.words import counted
from drosim.connectome.naming import papers
from drosim.connectome.naming.vocabulary import COMMON, TITLES, Vocabulary, match_column, own_names

_A_PAIR = 2  # cells of a type that has one on each side


class Clash(Note):
    """A name means other cells in FlyWire, and nobody has said whose names are meant."""


class Lexicon:
    """The names of one connectome's types. Its methods add to `remarks` what users should know."""

    def __init__(self, name: str, dataset: str, ids: Longs, annotations: pa.Table) -> None:
        self.own = own_names(dataset)
        self._name = name
        self._ids = ids
        self._annotations = annotations
        self._vocabularies: dict[str | None, Vocabulary] = {}

    def vocabulary(self, names: str | None) -> Vocabulary:
        """Returns the vocabulary of a release's names. None stands for the connectome's own."""
        names = None if names == self.own else names
        if names not in self._vocabularies:
            own = self.own if names else ""
            self._vocabularies[names] = Vocabulary(self._annotations, own, names or "")
        return self._vocabularies[names]

    def of_types(
        self, words: Sequence[str], names: str | None, remarks: list[Remark]
    ) -> list[Mask]:
        """Returns the cells of each word's types.

        They are judged together, as in VS1,VS2, where cells have both names.
        """
        vocabulary = self.vocabulary(names)
        called = [vocabulary.names_like(word) if "*" in word else [word] for word in words]
        codes = [vocabulary.codes_of(each) for each in called]
        found = [vocabulary.cells_of(each) for each in codes]
        asked = {name for each in called for name in each}
        for word, own_codes, cells in zip(words, codes, found, strict=True):
            if own_codes and names and vocabulary.has_matches:
                remarks += self._on_translation(word, names, own_codes, asked, cells)
            elif own_codes and not names and "*" not in word:
                remarks += self._on_clash(word, cells)
        return found

    def of_paper_name(self, word: str, remarks: list[Remark]) -> Mask | None:
        name, types = papers.types_called(word)
        if not types:
            known = self._of_respelt(word, remarks)
            return self._of_named_ids(word, remarks) if known is None else known
        found = np.logical_or.reduce(self.of_types(types, COMMON, remarks))
        # A release may use the paper's name itself, and have no match for it.
        cells: Mask = found if found.any() else self.of_types([name], None, [])[0]
        return cells if cells.any() else None

    @functools.cached_property
    def paper_names(self) -> dict[str, str]:
        """The names that papers use, by the connectome's own type, where they differ."""
        common = self.vocabulary(COMMON)
        shown = dict[str, str]()
        known = papers.paper_types()
        every_code = common.codes_of(name for types in known.values() for name in types)
        named = np.flatnonzero(common.cells_of(every_code))  # far fewer to look through than all
        their_codes = common.codes[named]
        for name, types in known.items():
            if codes := common.codes_of(types):
                for own in common.own_types(named[np.isin(their_codes, codes)])[: len(types)]:
                    shown.setdefault(own, name)
        return {own: name for own, name in shown.items() if papers.plain(own) != papers.plain(name)}

    def relatives_of(self, word: str, names: str | None) -> str:
        """Returns a sentence, led by a space, on the types that are parts of this name; or ""."""
        known = self.vocabulary(names).names
        parts = sorted(name for name in known if name.startswith(f"{word}_"))
        if f"ORN_{word}" in known:
            neurons = [name for name in parts if name.endswith("PN")]
            others = f", and its projection neurons {_some(neurons)}" if neurons else ""
            return f" That is a glomerulus: its receptor neurons are ORN_{word}{others}."
        if parts:
            return f" Its subtypes are {_some(parts)}; {word}_* takes them all."
        return ""

    def _of_respelt(self, word: str, remarks: list[Remark]) -> Mask | None:
        """Returns the cells of a type that is this name spelt otherwise, as EPG is E-PG."""
        own = self.vocabulary(None)
        for name in (word.replace("-", ""), *papers.cell_names_of(word)):
            if name != word and (codes := own.codes_of([name])):
                remarks.append(Note(f"{word} is taken as the type {name} of {self._name}."))
                return own.cells_of(codes)
        return None

    def _of_named_ids(self, word: str, remarks: list[Remark]) -> Mask | None:
        places, is_here = find_sorted(self._ids, np.array(papers.ids_called(word), np.int64))
        if not is_here.any():
            return None
        cells = np.zeros(len(self._ids), bool)
        own = self.vocabulary(None)
        cells[places[is_here]] = True
        if not is_here.all():  # an ID changes whenever its cell is edited
            is_pair = np.bincount(own.codes, minlength=len(own.labels) + 1) == _A_PAIR
            cells |= own.cells_of(
                [c for c in own.codes[cells] if is_pair[c] and c < len(own.labels)]
            )
        if cells.sum() < len(is_here):
            remarks.append(
                f"{word} is known by {len(is_here):,} IDs of FlyWire 630, and {self._name} has "
                f"only {cells.sum():,} of those cells under them."
            )
        return cells

    def _on_translation(
        self, word: str, names: str, codes: list[int], asked: set[str], cells: Mask
    ) -> list[Remark]:
        vocabulary = self.vocabulary(names)
        whose = f"{TITLES[names]}'s {word}"
        own = vocabulary.own_types(cells)
        here = f"{_some(own) or 'untyped cells'} in {self._name}"
        others = [
            name
            for code in codes
            if vocabulary.labels[code] not in asked
            for name in vocabulary.names_of(code)
            if name not in asked
        ]
        if others:
            return [
                f"{whose} has no one-to-one match. It is taken as {here}, "
                f"{counted(int(cells.sum()), 'cell')} that also stand for "
                f"{_some(list(dict.fromkeys(others)))}."
            ]
        if "*" in word:
            is_shared = any(vocabulary.names_of(code)[1:] for code in codes)
            return [Note(f"{whose} is {here}, not one to one.")] if is_shared else []
        if own == [word]:
            return []
        is_clash = word not in own and self.vocabulary(None).codes_of([word])
        return [
            Note(f"{whose} is {here}{f', whose own {word} are other cells' if is_clash else ''}.")
        ]

    def _on_clash(self, word: str, cells: Mask) -> list[Remark]:
        if self.own == COMMON or not match_column(self._annotations, COMMON):
            return []
        common = self.vocabulary(COMMON)
        theirs = common.cells_of(common.codes_of([word]))
        if not theirs.any() or (theirs & cells).any():
            return []
        return [
            Clash(
                f"{word} is taken as {self._name}'s own name. FlyWire's {word} are other cells, "
                f"here {_some(common.own_types(theirs))}. Say whose names are meant: names = "
                f'"flywire" or "{self.own or "malecns"}".'
            )
        ]


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
