"""The values that a fit may change. The search sees each as a position from 0 to 1."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from drosim.analysis.keys import Locator, Place
from drosim.analysis.kinds.score.conditions import INDICATOR, Conditions, Values
from drosim.analysis.kinds.score.predicting import Predictor, changed_indicator
from drosim.analysis.kinds.score.targets import Targets
from drosim.base import limits
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, shown
from drosim.base.ids import is_list
from drosim.base.units import parse_time
from drosim.experiment.stored import to_record
from drosim.inputs.fields import Fields
from drosim.models.parameters import Parameters
from drosim.results.indicators import INDICATOR_KEYS, Indicator
from drosim.results.measures.calcium import Calcium

_LOGARITHMIC_FROM = 3  # the ratio of its bounds


@dataclass(frozen=True)
class Free:
    key: str
    places: list[Place]
    low: float
    high: float
    start: float | None  # None if the experiment does not give it
    is_time: bool  # in ms

    @property
    def is_logarithmic(self) -> bool:
        return self.low > 0 and self.high >= _LOGARITHMIC_FROM * self.low

    def value_at(self, position: float) -> float:
        """Returns the value at a position, to four digits, so that what is printed is exactly what
        was run.
        """
        low = self.low
        high = self.high
        exact = (
            low * (high / low) ** position if self.is_logarithmic else low + (high - low) * position
        )
        size = abs(exact) if self.is_logarithmic else high - low
        return float(min(max(round(exact, 3 - math.floor(math.log10(size))), low), high))

    def position_of(self, value: float) -> float:
        if self.is_logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def written(self, value: float) -> Any:
        return f"{value:.12g}ms" if self.is_time else value


class FreeValues:
    def __init__(self, given: object, predictor: Predictor, indicator: Indicator) -> None:
        """`indicator` has the start of its own values."""
        if not isinstance(given, Mapping) or not given:
            raise InputError(
                'A fit needs values to change, as in free={"pathway.1.factor": (0.1, 10)}.'
            )
        limits.refuse_above(limits.FREE_VALUES, len(given), "free values", "fit")
        self.each = [_free(str(key), bounds, predictor, indicator) for key, bounds in given.items()]
        places = [place for free in self.each for place in free.places]
        if len(set(places)) < len(places):
            raise InputError(f"free names one value twice, among {', '.join(given)}. Remove one.")
        for free in self.each:
            if free.places[0].section != INDICATOR:
                _check_use(free, predictor)
        _check_indicator(self.each, predictor.targets, indicator)
        self.start = np.array(
            [0.5 if f.start is None else f.position_of(f.start) for f in self.each]
        )

    def __len__(self) -> int:
        return len(self.each)

    def numbers(self, positions: Doubles) -> list[float]:
        return [free.value_at(at) for free, at in zip(self.each, positions.tolist(), strict=True)]

    def values(self, positions: Doubles) -> Values:
        pairs = zip(self.each, self.numbers(positions), strict=True)
        return {place: free.written(value) for free, value in pairs for place in free.places}


def _places(key: str, conditions: Conditions) -> list[Place]:
    section, _, own = key.partition(".")
    if section == INDICATOR:
        Fields({own: 0}, f"free {key}", INDICATOR_KEYS)
        return [Place(INDICATOR, own)]
    try:
        return Locator(conditions.request, "free").places(key)
    except InputError:  # unless the recordings add its entry
        added = {place.of_entry for values, _ in conditions.settings for place in values}
        places = Locator(conditions.request, "free", may_add=True).places(key) if added else []
        if not places or not {place.of_entry for place in places} <= added:
            raise
        return places


def _free(key: str, bounds: Any, predictor: Predictor, indicator: Indicator) -> Free:
    where = f"free {key}"
    locator = Locator(predictor.conditions.request, "free")
    places = _places(key, predictor.conditions)
    ends = list(bounds) if is_list(bounds) else []
    is_time = all(isinstance(end, str) for end in ends)
    numbers = [_number(end, is_time, where) for end in ends]
    if len(numbers) != 2 or not -math.inf < numbers[0] < numbers[1] < math.inf:
        raise InputError(
            f"{where}: {shown(bounds)} is not a lower and a higher bound, like 0.1:10."
        )
    low, high = numbers
    if places[0].section == INDICATOR:
        # A named indicator's own value is no reason to refuse the bounds.
        own = getattr(indicator, places[0].key)
        return Free(key, places, low, high, own if own and low <= own <= high else None, is_time)
    start = locator.value_at(places[0])
    if start is None and places[0].section == "model":
        start = asdict(Parameters())[places[0].key]
    start = None if start is None else _number(start, is_time, where)
    if start is not None and not low <= start <= high:
        raise InputError(
            f"{where}: the bounds {low:g} to {high:g} exclude its start, {start:g}. Widen them, or "
            "change that value in the experiment."
        )
    return Free(key, places, low, high, start, is_time)


def _number(value: object, is_time: bool, where: str) -> float:
    if is_time:
        return parse_time(value, where)
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        raise InputError(
            f"{where}: {shown(value)} is not a number. Bound a time with times, like 10ms:1s."
        )
    return float(value)


def _check_indicator(each: list[Free], targets: Targets, indicator: Indicator) -> None:
    """Raises unless the indicator is used, and possible at every corner of its bounds."""
    if not (own := [free for free in each if free.places[0].section == INDICATOR]):
        return
    fitted = itertools.compress(targets.subjects, ~targets.held_out)
    if not any(isinstance(subject.measure, Calcium) for subject in fitted):
        raise InputError(f"free {own[0].key}: no fitted row is ΔF/F.")
    for corner in itertools.product(*((free.low, free.high) for free in own)):
        values = {free.places[0]: free.written(end) for free, end in zip(own, corner, strict=True)}
        try:
            changed_indicator(indicator, values)
        except InputError as error:
            raise InputError(f"free {own[0].key} has impossible bounds. {error}") from None


def _check_use(free: Free, predictor: Predictor) -> None:
    """Raises if a free value cannot be fitted.

    Its bounds must be allowed, and it must change the experiment of some fitted condition.
    """
    conditions = predictor.conditions
    if any(place in values for values, _ in conditions.settings for place in free.places):
        raise InputError(f"free {free.key}: a column of the recordings sets that value.")
    has_other_profile = any(dict(condition).get("profile") for condition in conditions.each)
    if has_other_profile and any(place.is_in_profile for place in free.places):
        raise InputError(
            f"free {free.key} is a value of the profile, and a column of the recordings changes "
            "the profile. Fit one profile at a time."
        )
    fly = predictor.study.fly
    fitted = predictor.needed_by(~predictor.targets.held_out)
    for condition in (c for c in fitted if conditions.applying(c, dict.fromkeys(free.places))):
        ends = []
        for value in (free.low, free.high, free.value_at(1 / math.pi)):  # which is no whole number
            try:
                experiment = conditions.experiment(
                    condition, dict.fromkeys(free.places, free.written(value))
                )
            except InputError as error:
                raise InputError(f"free {free.key} cannot be {value:g}. {error}") from None
            ends.append(to_record(experiment, fly))
        (first, tables), (second, others), _ = ends
        if first != second or any(
            not np.array_equal(tables[name], others[name]) for name in tables
        ):
            return
    raise InputError(f"free {free.key}: nothing uses that value in any fitted condition.")
