"""A lab's own words for genotypes, stimuli and cells, and what each does to the experiment."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from drosim.analysis.keys import Locator
from drosim.analysis.kinds.score.layout import as_key
from drosim.base import limits
from drosim.base.errors import InputError, shown, suggest
from drosim.base.ids import is_list
from drosim.tables.table import Layout, Table, as_texts, listed, plain_name
from drosim.tables.values import is_missing

Meaning = dict[str, str | None]  # a text for each key, as a cell of the recordings would have it
OWN_KEYS = ("neurons", "held_out")  # which a label may set, beside keys of the experiment
_NUMBERED = r"(?<![a-z0-9])(?:{})[\s_#.-]*(?:\d+|(?<=[\s_#.-])[a-z])(?![a-z0-9])"
_FLY = re.compile(_NUMBERED.format("fly|animal|brain|prep|subject|sheet"), re.IGNORECASE)
_REPEAT = re.compile(_NUMBERED.format("roi|trial|rep|repeat|cell|trace"), re.IGNORECASE)
_BETWEEN = r"[\s_,;]+"


class Label(NamedTuple):
    column: str  # of the recordings, in which it occurs; "" for any
    text: str
    meaning: Meaning


@dataclass
class Named:
    """What the name of a sheet, a file or a trace's column says."""

    labels: list[Label] = field(default_factory=list)
    neurons: str | None = None
    fly: str | None = None
    unknown: str | None = None  # the part of it that says nothing


class Labels:
    def __init__(self, each: Iterable[Label] = ()) -> None:
        self.each: list[Label] = []
        self._by_text: dict[str, list[Label]] = {}
        self.add(each)

    def __bool__(self) -> bool:
        return bool(self.each)

    def add(self, labels: Iterable[Label]) -> None:
        """Adds labels. One that is listed several times does all that is listed."""
        for label in labels:
            alike = self._by_text.setdefault(_plain(label.text), [])
            known = next((each for each in alike if each.column == label.column), None)
            if known is None:
                alike.append(known := label._replace(meaning={}))
                self.each.append(known)
            for key, value in label.meaning.items():
                if value is not None and known.meaning.get(key) not in (None, value):
                    raise InputError(
                        f"The label {shown(label.text)} sets {key} to both {known.meaning[key]} "
                        f"and {value}. For several cells, join their selectors with or."
                    )
                known.meaning[key] = known.meaning.get(key) if value is None else value

    def find(self, text: str, column: str = "") -> Label | None:
        """Returns the label that a text stands for, in a column of that heading or in any."""
        alike = self._by_text.get(_plain(text), [])
        own = (label for label in alike if not column or _is_for(label, column))
        return next(own, None)

    def require(self, text: str, column: str, place: str) -> Label:
        if label := self.find(text, column):
            return label
        raise self.without_meaning(text, place)

    def without_meaning(self, text: str, place: str) -> InputError:
        known = [label.text for label in self.each]
        return InputError(
            f"{place}: the label {shown(text)} has no meaning.{suggest(text, known)}\nSay what it "
            f"does, as in --label {shown(text)} silence.neurons=LC4, or in a table of labels. For "
            "a control, give the label alone."
        )

    def are_of(self, column: str) -> bool:
        """Returns whether some labels are said to be in a column of this heading."""
        return any(label.column and _is_for(label, column) for label in self.each)

    def keys_beside(self, used: Iterable[Label]) -> list[str]:
        """Returns the keys that these labels set, or that others for the same columns do."""
        columns = {label.column for label in used}
        keys = (key for label in self.each if label.column in columns for key in label.meaning)
        return list(dict.fromkeys(keys))

    def read_name(self, name: str, is_selector: Callable[[str], bool]) -> Named:
        """Reads a name such as "ctrl_fly2" or "DNp01 ROI 3"."""
        named = Named()

        def take(text: str) -> bool:
            if label := self.find(text):
                named.labels.append(label)
            elif named.neurons is None and is_selector(text):
                named.neurons = text
            else:
                return False
            return True

        if not take(name):
            named.fly = fly[0] if (fly := _FLY.search(name)) else None
            rest = _REPEAT.sub("", _FLY.sub("", name)).strip(" _,;-")
            if rest and not take(rest):
                words = [word for word in re.split(_BETWEEN, rest) if not take(word)]
                named.unknown = " ".join(words) or None
        return named


def header_of_labels(locator: Locator) -> Callable[[list[list[str]]], Layout | None]:
    def find(rows: list[list[str]]) -> Layout | None:
        for index, row in enumerate(rows):
            if any(_key_of(locator, cell) for cell in row) and sum(map(bool, row)) > 1:
                return index, index + 1
        return None

    return find


def labels_in_table(table: Table, locator: Locator) -> list[Label]:
    """Reads a table with a row for each label, and a column for each key that labels set.

    The labels are in the first column; or in several, of which each row fills one.
    """
    columns = as_texts(table, limits.RECORDED_CELLS)
    keys = {key: column for column in columns if (key := _key_of(locator, column.name))}
    others = [column for column in columns if column.name and not _key_of(locator, column.name)]
    if not keys or not others:
        raise InputError(
            f"{table.source} is no table of labels. That has a column of labels, such as Genotype, "
            "and one for each key, such as silence.neurons. Its columns are: "
            f"{listed(table.names)}."
        )
    others = [column for column in others if plain_name(column.name) == "label"] or others
    texts = [column.values.to_pylist() for column in others]
    values = {key: column.values.to_pylist() for key, column in keys.items()}
    labels = []
    for row, cells in enumerate(zip(*texts, strict=True)):
        at = next((n for n, text in enumerate(cells) if text is not None), None)
        if at is None:
            raise others[0].fault(row, "must name a label.")
        heading = "" if plain_name(others[at].name) == "label" else others[at].name
        meaning = {key: own[row] for key, own in values.items() if not is_missing(own[row])}
        labels.append(Label(heading, cells[at], dict(meaning)))
    return labels


def labels_in_dict(given: Mapping[Any, Any], locator: Locator, column: str = "") -> list[Label]:
    """Reads {label: {key: value}}, or those by the heading of their column."""
    labels = []
    for text, keys in given.items():
        if not isinstance(keys, Mapping | None):
            raise InputError(
                f"labels: {shown(text)} means {shown(keys)}, which is not keys and their values, "
                'like {"silence.neurons": "LC4"}.'
            )
        if keys and not column and any(isinstance(each, Mapping) for each in keys.values()):
            labels += labels_in_dict(keys, locator, str(text))
            continue
        meaning = Meaning()
        for name, value in (keys or {}).items():
            if not (key := _key_of(locator, str(name))):
                locator.places(str(name))  # which says why it is none
            joined = ",".join(map(str, value)) if is_list(value) else str(value)
            meaning[str(key)] = None if value is None else joined
        labels.append(Label(column, str(text), meaning))
    return labels


def _key_of(locator: Locator, heading: str) -> str | None:
    own = (key for key in OWN_KEYS if plain_name(key) == plain_name(heading))
    return next(own, None) or as_key(locator, heading)


def _is_for(label: Label, column: str) -> bool:
    return not label.column or plain_name(label.column) == plain_name(column)


def _plain(text: str) -> str:
    """Returns a label without what typing it twice may change."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".0")
