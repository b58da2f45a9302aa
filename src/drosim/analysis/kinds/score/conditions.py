"""The distinct conditions of some recordings, and the experiment of each."""

from collections.abc import Mapping
from typing import Any

from drosim.analysis.keys import Locator, Place
from drosim.analysis.kinds.score.recordings import Recordings
from drosim.analysis.kinds.score.subjects import Condition
from drosim.analysis.study import Study
from drosim.base import limits
from drosim.base.errors import InputError
from drosim.engine.runs import parse
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import Request
from drosim.inputs.body import BUILT_IN

Values = Mapping[Place, Any]
INDICATOR = "indicator"  # the section of the values that belong to a measure, and to no experiment


class Conditions:
    """Each is known by its number, in the order of its first row."""

    def __init__(self, study: Study, request: Request, recordings: Recordings) -> None:
        self.request = request
        self._study = study
        self._places: dict[Condition, str] = {}
        for subject, place in zip(recordings.subjects, recordings.places, strict=True):
            self._places.setdefault(subject.condition, place)
            self._places.setdefault(subject.versus or subject.condition, place)
        self.each = list(self._places)
        self.numbers = {condition: number for number, condition in enumerate(self.each)}
        limits.refuse_above(limits.GRID_POINTS, len(self.each), "conditions", "the recordings")
        locator = Locator(request, "the recordings", may_add=True)
        self._locators = [
            locator.under({key: value for key, value in condition if value is not None})
            for condition in self.each
        ]
        self._own_code = _code_named_in(locator.with_values({}))
        self.settings = list(map(_settings, self._locators, self.each))
        self._plain: dict[int, Experiment] = {}

    def __len__(self) -> int:
        return len(self.each)

    def place_of(self, condition: int) -> str:
        """Returns where the recordings first have a condition."""
        return self._places[self.each[condition]]

    def applying(self, condition: int, values: Values) -> Values:
        """Returns those of some free values whose entries a condition has."""
        own, left_out = self.settings[condition]
        added = {place.of_entry for place in own}
        return {
            place: value
            for place, value in values.items()
            if place.section != INDICATOR
            and place.of_entry not in left_out
            and (not isinstance(place.entry, str) or place.of_entry in added)
        }

    def experiment(self, condition: int, values: Values) -> Experiment:
        """Returns a condition's experiment, with those of the free values that apply to it."""
        if applying := self.applying(condition, values):
            return self._parsed(condition, applying)
        if condition not in self._plain:
            try:
                self._plain[condition] = self._parsed(condition, {})
            except InputError as error:
                raise InputError(f"{self.place_of(condition)}: {error}") from None
        return self._plain[condition]

    def _parsed(self, condition: int, values: Values) -> Experiment:
        own, left_out = self.settings[condition]
        request = self._locators[condition].with_values({**own, **values}, left_out)
        if code := _code_named_in(request) - self._own_code:
            raise InputError(
                f"this row would run the code {min(code)}, and a table never does. Name a class of "
                "your own in the experiment, and set its options from the table."
            )
        return parse(request, self._study.fly, self._study.options.threads)[1]


def _settings(locator: Locator, condition: Condition) -> tuple[Values, set[Place]]:
    """Returns a condition's values, and the entries that it leaves out."""
    given: dict[Place, object] = {}
    for key, value in condition:
        for place in locator.places(key):
            if place in given:
                raise InputError(
                    f"the recordings: {key} names a value that another column sets too."
                )
            given[place] = value
    filled = {place.of_entry for place, value in given.items() if value is not None}
    left_out = {
        place.of_entry
        for place, value in given.items()
        if value is None
        and place.entry is not None
        and (place.is_main or place.of_entry not in filled)
    }
    return {
        p: v for p, v in given.items() if v is not None and p.of_entry not in left_out
    }, left_out


def _code_named_in(request: Request) -> set[str]:
    """Returns the classes that a lab's own body and arena would be loaded from."""
    sections = (request.keys.get(name) for name in ("body", "arena"))
    kinds = {
        str(keys["kind"]) for keys in sections if isinstance(keys, Mapping) and keys.get("kind")
    }
    return kinds - set(BUILT_IN)
