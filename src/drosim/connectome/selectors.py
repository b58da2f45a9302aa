"""Finds the neurons that a selector or a list of IDs names."""

import contextlib
import copy
import functools
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints, Longs, Mask, find_sorted
from drosim.base.downloads import is_stored
from drosim.base.errors import InputError, Note, Remark, shown, spelt_alike, suggest, warn
from drosim.base.ids import ROUNDED_ADVICE, could_be_rounded, parse_ids
from drosim.connectome.annotations import coded, coded_numbers, column_named
from drosim.connectome.graph import Graph
from drosim.connectome.naming.classes import DERIVED_SUBCLASSES, Derived, other_words
from drosim.connectome.naming.lexicon import Lexicon
from drosim.connectome.naming.papers import TASTE_RECEPTORS, ids_called, types_called
from drosim.connectome.naming.vocabulary import COMMON, TITLES, match_column, matcher, synonyms_in
from drosim.connectome.neuropils import (
    COUNTED,
    DERIVED,
    has_neuropils,
    sided_neuropils,
    without_side,
)
from drosim.connectome.selector_syntax import Comparison, Node, Partners, Term, parse_selector

# Every missing ID of a list that a person has put together is shown; a wrong file's are cut short.
_MISSING_SHOWN = 200
_OPERATORS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


_SYNONYMS = re.compile(r"additional.*(annotations|type).*|synonyms|other_names", re.IGNORECASE)
_REMEMBERED = 256
_JUDGED_TOGETHER = 16


class _Query(NamedTuple):
    folder: Path
    names: str | None
    remarks: list[Remark]


class Selecting:
    """Selection in one connectome. It remembers its columns' indexes, and the latest answers."""

    def __init__(
        self,
        name: str,
        ids: Longs,
        annotations: pa.Table,
        groups: Mapping[str, str],
        graph: Graph | Callable[[], Graph] | None = None,
        dataset: str = "",
    ) -> None:
        """`graph` may be a way to get it, since few selectors need it."""
        self.names: str | None = None  # whose type names are meant, if not the connectome's own
        self.lexicon = Lexicon(name, dataset, ids, annotations)
        self._graph = graph
        self._name = name
        self._ids = ids
        self._annotations = annotations
        self._groups = groups
        self._columns: dict[str, tuple[Ints, dict[str, int]]] = {}
        self._answers: dict[tuple[str | None, str], tuple[Ints, list[Remark]]] = {}

    def with_names(self, names: str | None) -> "Selecting":
        twin = copy.copy(self)
        twin.names = names
        return twin

    def select(
        self, selector: str, place: str, folder: Path, remarks: list[Remark] | None = None
    ) -> Ints:
        """Returns the ascending indices that a selector names.

        They are never empty, and must not be written to.

        `file:` paths start from `folder`. Without a list for `remarks`, they are warned of.
        """
        if not (answer := self._answers.get(key := (self.names, selector))):
            answer = self._answer(selector, place, folder)
            if "file:" not in selector.casefold():  # a file may change
                if len(self._answers) >= _REMEMBERED:
                    self._answers.clear()
                self._answers[key] = answer
        for remark in answer[1]:
            (warn if remarks is None else remarks.append)(remark)
        return answer[0]

    def _answer(self, selector: str, place: str, folder: Path) -> tuple[Ints, list[Remark]]:
        query = _Query(folder, self.names, [])
        try:
            chosen = np.flatnonzero(self._evaluate(parse_selector(selector), query))
        except InputError as error:
            raise InputError(f"{place} {shown(selector)}: {error}") from None
        if not len(chosen):
            raise InputError(
                f"{place} {shown(selector)}: no neuron of {self._name} meets all of it.\n"
                "Try its parts one by one with `drosim find`."
            )
        indices = chosen.astype(np.int32)
        indices.flags.writeable = False
        return indices, query.remarks

    def first_match(self, selectors: Iterable[str]) -> Ints:
        """Returns what the first of these that names any neuron names; else nothing."""
        for selector in selectors:
            with contextlib.suppress(InputError):
                return self.select(selector, "selector", Path(), [])
        return np.empty(0, np.int32)

    def has(self, ids: Longs) -> Mask:
        return find_sorted(self._ids, ids)[1]

    def indices_of(self, ids: Longs, place: str | None = None) -> Ints:
        """Returns an index for each ID, in the same order."""
        indices, found = find_sorted(self._ids, ids)
        if not found.all():
            missing = self._missing(np.unique(ids[~found]))
            raise InputError(missing if place is None else f"{place}: {missing}")
        return indices

    def _missing(self, ids: Longs) -> str:
        # No near match is offered: a numerically close ID is an unrelated neuron.
        listed = ", ".join(map(str, ids[:_MISSING_SHOWN]))
        if len(ids) > _MISSING_SHOWN:
            listed += f" and {len(ids) - _MISSING_SHOWN:,} more"
        count = "1 ID is" if len(ids) == 1 else f"{len(ids):,} IDs are"
        message = (
            f"{count} not in {self._name}: {listed}.\n"
            "IDs change between releases, as neurons are proofread. "
            "Look the cells up in this release, or select them by type."
        )
        if could_be_rounded(ids).all():
            message += f"\nThe last digits look rounded, as by a spreadsheet. {ROUNDED_ADVICE}"
        return message

    def _evaluate(self, node: Node, query: _Query) -> Mask:
        if isinstance(node, Term):
            return self._term(node, query)
        if isinstance(node, Comparison):
            return self._comparison(node, query)
        if isinstance(node, Partners):
            cells = self._evaluate(node.operand, query)
            graph = self._graph() if callable(self._graph) else self._graph
            assert graph, "a dataset's groups go by annotations alone"
            return graph.synapses_with(cells, node.is_upstream) >= node.least
        masks = (self._evaluate(operand, query) for operand in node.operands)
        if node.operator == "not":
            return ~next(masks)
        combine = np.logical_and if node.operator == "and" else np.logical_or
        return functools.reduce(combine, masks)

    def _comparison(self, node: Comparison, query: _Query) -> Mask:
        if (named := self._named(node.text, query)) is not None:  # a type may be called so
            return named
        column = column_named(self._annotations, node.column)
        codes, numbers = coded_numbers(self._annotations[column])
        if all(number is None for number in numbers):
            raise InputError(
                f"the column {column} has no numbers to compare. Name a value, as in type:MN9."
            )
        holds = _OPERATORS[node.operator]
        bound = Decimal(node.number)
        return np.array([*(n is not None and holds(n, bound) for n in numbers), False])[codes]

    def _term(self, term: Term, query: _Query) -> Mask:
        if term.column is None:
            return self._bare_words(term.values, query)
        if term.column.casefold() == "file":
            from drosim.tables.id_lists import read_id_list

            paths = [query.folder / Path(value).expanduser() for value in term.values]
            return self._with_ids(
                np.concatenate([read_id_list(path, self.has, query.remarks) for path in paths])
            )
        word = term.column.casefold()
        if word in ("upstream", "downstream") and word not in self._annotations.column_names:
            return self._evaluate(Partners(word == "upstream", Term(None, term.values), 1), query)
        if word in DERIVED and word not in map(str.casefold, self._annotations.column_names):
            return self._in_neuropils(word, term.values)
        column = column_named(self._annotations, term.column)
        if column == "id" and not any("*" in value for value in term.values):
            return self._with_ids(parse_ids(term.values, "id"))
        if column == "type":
            types = self.lexicon.of_types(term.values, query.names, query.remarks)
            found = [
                cells if cells.any() else self._by_other_name(value, query)
                for value, cells in zip(term.values, types, strict=True)
            ]
        else:
            found = [self._with_value(column, value) for value in term.values]
        for value, cells in zip(term.values, found, strict=True):
            if not cells.any():
                raise InputError(
                    f"no neuron of {self._name} has the {column} {shown(value)}."
                    f"{self._hint(column, value, query)}"
                )
        return functools.reduce(np.logical_or, found)

    def _in_neuropils(self, column: str, values: tuple[str, ...]) -> Mask:
        if not has_neuropils(self._annotations):
            raise InputError(f"{self._name} does not say which neuropils its cells are in.")
        ends = COUNTED if column == "neuropil" else [DERIVED[column]]
        codings = [coded(sided_neuropils(self._annotations, end)) for end in ends]
        chosen = np.zeros(len(self._ids), bool)
        for value in values:
            fits = matcher(value)
            found = [
                np.array([*(bool(fits(n) or fits(without_side(n))) for n in names), False])[codes]
                for codes, names in codings
            ]
            if not np.any(found):
                known = sorted({without_side(name) for _, names in codings for name in names})
                raise InputError(
                    f"no neuron of {self._name} has the {column} {shown(value)}."
                    f"{suggest(value, known)}\nThe neuropils are: {', '.join(known)}."
                )
            chosen |= np.any(found, axis=0)
        return chosen

    def _with_value(self, column: str, value: str) -> Mask:
        cells = self._matching(column, value.removeprefix("+") if column == "sign" else value)
        for other in () if cells.any() else other_words(column, value):
            cells |= self._matching(column, other)
        if column == "subclass" and value in DERIVED_SUBCLASSES and not cells.any():
            return self._derived(DERIVED_SUBCLASSES[value])
        return cells

    def _derived(self, subclass: Derived) -> Mask:
        """Returns the cells whose types, by FlyWire's names, are all of this subclass."""
        fits = re.compile(subclass.types).fullmatch
        common = self.lexicon.vocabulary(COMMON)
        codes = [c for c in range(len(common.labels)) if all(map(fits, common.names_of(c)))]
        return common.cells_of(codes) & self._with_value("class", subclass.within_class)

    def _bare_words(self, words: tuple[str, ...], query: _Query) -> Mask:
        chosen = np.zeros(len(self._ids), bool)
        unknown_ids = []
        for word in words:
            is_number = bool(re.fullmatch(r"[0-9][0-9.]*([eE]\+?[0-9]+)?", word))
            if is_number and word.isdecimal() and len(word) < 19:
                index, found = find_sorted(self._ids, np.array([int(word)]))
                if found[0]:
                    chosen[index] = True
                    continue
            matches = self._named(word, query, words)
            if matches is not None:
                chosen |= matches
            elif is_number:
                unknown_ids.append(word)
            else:
                hint = (
                    self._elsewhere(word)
                    or self.lexicon.relatives_of(word, query.names)
                    or suggest(word, self._groups)
                )
                raise InputError(
                    f"{self._name} has no group, type or instance {shown(word)}."
                    f"{hint or self._hint('type', word, query, 'instance')}\n"
                    f"Its groups are: {', '.join(['all', *self._groups])}."
                )
        return chosen | self._with_ids(parse_ids(unknown_ids, "ID"))

    def _named(self, word: str, query: _Query, beside: tuple[str, ...] = ()) -> Mask | None:
        if word == "all":
            return np.ones(len(self._ids), bool)
        if word in self._groups:  # which is written in the connectome's own names
            return self._evaluate(
                parse_selector(self._groups[word]), _Query(query.folder, None, [])
            )
        together = (word, *(other for other in beside[:_JUDGED_TOGETHER] if other != word))
        ways: tuple[Callable[[], Mask], ...] = (
            lambda: self.lexicon.of_types(together, query.names, query.remarks)[0],
            lambda: self._matching("instance", word),
            lambda: self._by_other_name(word, query),
            lambda: self._with_value("class", word if other_words("class", word) else ""),
        )
        return next((cells for way in ways if (cells := way()).any()), None)

    def _by_other_name(self, word: str, query: _Query) -> Mask:
        if (cells := self.lexicon.of_paper_name(word, query.remarks)) is not None:
            return cells
        for receptor, selectors in TASTE_RECEPTORS.items():
            if receptor.casefold() == word.casefold():
                return self._with_taste_receptor(receptor, selectors, query)
        for names in TITLES if query.names is None else ():
            if match_column(self._annotations, names):
                (cells,) = self.lexicon.of_types([word], names, query.remarks)
                if cells.any():
                    return cells
        cells = np.zeros(len(self._ids), bool)
        fits = matcher(word)
        for field in self._annotations.schema:
            if _SYNONYMS.fullmatch(field.name) and not (
                cells.any() or pa.types.is_nested(field.type)
            ):
                codes, labels = self._column(field.name)
                cells = np.array([*(any(map(fits, synonyms_in(x))) for x in labels), False])[codes]
        return cells

    def _with_taste_receptor(self, receptor: str, nearest: tuple[str, ...], query: _Query) -> Mask:
        cells = np.zeros(len(self._ids), bool)
        for selector in (f"cell_function_detailed:*{receptor}*", *nearest):
            cells[self.with_names(None).first_match([selector])] = True
            if cells.any():
                why = f"{self._name} does not say which cells have {receptor}, so it is {selector}."
                query.remarks.extend([Note(why)] if selector in nearest else [])
                break
        return cells

    def _hint(self, column: str, value: str, query: _Query, *more: str) -> str:
        if column != "type":
            labels = self._column(column)[1]
            near = spelt_alike(value, labels, "cells") if column == "instance" else None
            return (suggest(value, labels) if near is None else near) or _few(labels)
        own = self.lexicon.vocabulary(None)
        spoken = self.lexicon.vocabulary(query.names)
        if query.names and own.codes_of([value]):
            return (
                f" It has one under its own names, but those of {TITLES[query.names]} are in use."
            )
        if relatives := self.lexicon.relatives_of(value, query.names):
            return relatives
        if types_called(value)[1] or ids_called(value):
            return " Papers use that name, for cells that are not matched here."
        known = [*(label for name in more for label in self._column(name)[1]), *spoken.names]
        near = spelt_alike(value, known, "cells") or ("" if more else _few(list(spoken.names)))
        return near + (
            " `drosim data get names` adds the names of papers."
            if self.lexicon.own is not None and not is_stored("names")
            else ""
        )

    def _elsewhere(self, word: str) -> str:
        for column in ("superclass", "class", "subclass", "transmitter"):
            if word in self._column(column)[1]:
                return f" Did you mean {column}:{word}?"
        return ""

    def _with_ids(self, ids: Longs) -> Mask:
        chosen = np.zeros(len(self._ids), bool)
        chosen[self.indices_of(ids)] = True
        return chosen

    def _matching(self, column: str, pattern: str) -> Mask:
        codes, labels = self._column(column)
        if "*" not in pattern:
            found: Mask = codes == labels.get(pattern, -1)
            return found
        matches = matcher(pattern)
        wanted = np.zeros(len(labels) + 1, bool)
        wanted[[code for label, code in labels.items() if matches(label)]] = True
        return wanted[codes]

    def _column(self, name: str) -> tuple[Ints, dict[str, int]]:
        if name not in self._columns:
            codes, labels = coded(self._annotations[name])
            self._columns[name] = codes, {label: code for code, label in enumerate(labels)}
        return self._columns[name]


def _few(labels: Collection[str]) -> str:
    if not labels:
        return " That column is empty."
    return f" The values are: {', '.join(sorted(labels))}." if len(labels) <= 30 else ""
