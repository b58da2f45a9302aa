"""Finds and sets the value of an experiment that a key such as drive.sugar.rate names."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from drosim.base.errors import InputError, shown, suggest
from drosim.experiment.parsing import readers
from drosim.experiment.profile import with_profile
from drosim.experiment.sources import Request, is_of_profile
from drosim.inputs.arena import THINGS
from drosim.inputs.fields import TABLES_WITHIN, Keys
from drosim.inputs.rewiring import Rewiring
from drosim.models.parameters import Parameters
from drosim.senses.sense import Sense

_MODEL = tuple(asdict(Parameters()))
_SHORT = {
    **{name: f"model.{name}" for name in _MODEL},
    **{name: f"wiring.{name}" for name in Rewiring.keys},
    "rate": "drive.rate",
}
_TOP = ("seed", "duration", "storm_threshold", "profile")
_NESTED = (*TABLES_WITHIN, *THINGS)


@dataclass(frozen=True)
class Place:
    """Where one value is. An entry is known by its number from 0, or is a new one."""

    section: str | None  # None at the top level
    key: str
    entry: int | str | None = None  # a text stands for a new entry, and is its `neurons` if any
    is_in_profile: bool = False

    @property
    def of_entry(self) -> "Place":
        return replace(self, key="")

    @property
    def is_main(self) -> bool:
        """Whether its entry is nothing without it."""
        reader = readers().get(str(self.section))
        if isinstance(reader, Sense):
            return self.key == reader.source_key
        return bool(reader and self.key in ("neurons", reader.level_key))


class Locator:
    """The keys of one experiment and its profile. With `may_add`, a key may name a new entry."""

    def __init__(self, request: Request, user: str, may_add: bool = False) -> None:
        self._given = request
        self._request = with_profile(request)
        self._user = user
        self._may_add = may_add
        self._of_profiles: dict[object, Locator] = {}

    def under(self, values: Mapping[str, object]) -> "Locator":
        """Returns the locator for some keys' values. If they set the profile, that comes first."""
        if "profile" not in values:
            return self
        if (name := values["profile"]) not in self._of_profiles:
            request = replace(self._given, keys={**self._given.keys, "profile": name})
            self._of_profiles[name] = Locator(request, self._user, self._may_add)
        return self._of_profiles[name]

    def with_keys(self, values: Mapping[str, object]) -> Request:
        """Returns the experiment with these values, by their keys."""
        locator = self.under(values)
        chosen = [(place, value) for key, value in values.items() for place in locator.places(key)]
        if len(dict(chosen)) < len(chosen):
            raise InputError(
                f"{self._user} names one value twice, among {', '.join(values)}. Remove one."
            )
        return locator.with_values(dict(chosen))

    def is_key(self, path: str) -> bool:
        """Returns whether the text is meant as a key, though it may be a wrong one."""
        head, dot, _ = path.partition(".")
        heads = ("model", "profile", *readers(), *(label for label, _ in self._labelled()))
        return _is_short(path) or bool(dot and head in heads)

    def places(self, path: str) -> list[Place]:
        """Returns the places that a key names.

        Entries that share a label give several, and so do short keys with + between them.
        """
        if _is_short(path) and "+" in path:
            return [place for part in path.split("+") for place in self.places(part)]
        if path in _TOP:
            return [Place(None, path)]
        path = _SHORT.get(path, path)
        only_profile = path.startswith("profile.")
        section, _, rest = path.removeprefix("profile.").partition(".")
        reader = readers().get(section)
        if rest and (section == "model" or (reader and not reader.repeats)):
            name, _, inner = rest.partition(".")
            self._check(path, name if name in _NESTED else rest, reader.keys if reader else _MODEL)
            return [Place(section, f"{name}.{inner}" if inner else name)]
        which, _, key = rest.rpartition(".") if reader else path.rpartition(".")
        entries = [place for label, place in self._labelled() if label == which]
        if reader and rest:
            entries = [place for place in entries if place.section == section]
            entries = entries or [self._entry(section, which, path, only_profile)]
        if not entries or not key:
            raise InputError(
                f"{self._user}: {shown(path)} names no value of the experiment."
                f"{suggest(path, self.examples())}\n"
                "Name one like w_syn, seed, shuffle, rate, drive.sugar.rate or gain.2.factor."
            )
        for place in entries:
            self._check(path, key, readers()[str(place.section)].keys)
        return [replace(place, key=key) for place in entries]

    def examples(self) -> list[str]:
        labels = [
            f"{name}.{entry.get('label', entry.get('neurons', number))}.{key}"
            for name in readers()
            for number, entry in enumerate(self._entries(name, False), 1)
            for key in entry
        ]
        senses = [f"{r.name}.{r.source_key}" for r in readers().values() if isinstance(r, Sense)]
        return [*_SHORT, *_TOP, *senses, *labels]

    def value_at(self, place: Place) -> Any:
        """Returns the value at a place, or None if the experiment does not give it."""
        if place.entry is not None:
            is_there = isinstance(place.entry, int)
            entries = self._entries(str(place.section), place.is_in_profile)
            return entries[int(place.entry)].get(place.key) if is_there else None
        if place.section is None:
            return self._request.keys.get(place.key)
        name, _, inner = place.key.partition(".")
        value = self._request.keys.get(place.section, {}).get(name)
        if not inner:
            return value
        first = value[0] if isinstance(value, list) else value
        return first.get(inner) if isinstance(first, Mapping) else None

    def with_values(self, values: Mapping[Place, Any], left_out: Iterable[Place] = ()) -> Request:
        """Returns the experiment with these values, and without the entries that are `left_out`."""
        keys = dict(self._request.keys)
        changed: dict[str, dict[tuple[bool, int | str | None], Keys]] = {}
        for place, value in (*values.items(), *((each, None) for each in left_out)):
            if place.section is None:
                if place.key != "profile":  # which `under` has merged
                    keys[place.key] = value
            elif place.entry is None:
                table = keys[place.section] = dict(keys.get(place.section, {}))
                name, _, inner = place.key.partition(".")
                table[name] = _with_inner(table.get(name, {}), inner, value) if inner else value
            else:
                if place.section not in changed:
                    changed[place.section] = self._numbered(place.section)
                entries = changed[place.section]
                which = (place.is_in_profile, place.entry)
                new = {"neurons": place.entry} if place.entry != "" else {}
                entries[which] = {**entries.get(which, new), place.key: value}
                if not place.key:
                    del entries[which]
        keys |= {section: list(entries.values()) for section, entries in changed.items()}
        return replace(self._request, keys=keys)

    def _numbered(self, section: str) -> dict[tuple[bool, int | str | None], Keys]:
        return {
            (is_in_profile, number): entry
            for is_in_profile in (True, False)
            for number, entry in enumerate(self._entries(section, is_in_profile))
        }

    def _entries(self, section: str, is_in_profile: bool) -> list[Keys]:
        reader = readers()[section]
        written = self._request.keys.get(section)
        given = reader.entries_in(written) if reader.repeats and written is not None else ()
        entries = (entry if isinstance(entry, Mapping) else {} for entry in given)
        return [entry for entry in entries if is_of_profile(entry) == is_in_profile]

    def _labelled(self) -> Iterator[tuple[str, Place]]:
        for is_in_profile in (False, True):
            for section in readers():
                for number, entry in enumerate(self._entries(section, is_in_profile)):
                    if "label" in entry:
                        yield str(entry["label"]), Place(section, "", number, is_in_profile)

    def _entry(self, section: str, which: str, path: str, only_profile: bool) -> Place:
        """Finds a section's entry by its selector, or its number from 1.

        The only entry needs neither.
        """
        entries = self._entries(section, only_profile)
        reader = readers()[section]
        selectors = [_selector_of(entry) for entry in entries]
        if which and selectors.count(which) == 1:
            return Place(section, "", selectors.index(which), only_profile)
        if which.isdecimal() and 1 <= int(which) <= len(entries):
            return Place(section, "", int(which) - 1, only_profile)
        if not which and len(entries) == 1:
            return Place(section, "", 0, only_profile)
        is_new = which not in selectors if which else not entries
        if is_new and which and not self._may_add:
            theirs = [_selector_of(entry) for entry in self._entries(section, True)]
            if theirs.count(which) == 1:
                return Place(section, "", theirs.index(which), True)
        is_place = which.isdecimal() and len(which) < 3  # and no ID
        if is_new and self._may_add and not (only_profile or is_place) and "neurons" in reader.keys:
            return Place(section, "", which)
        key = path.rpartition(".")[2]
        own_names = (own if selectors.count(own) == 1 else None for own in selectors)
        choices = [
            f"{section}.{entry.get('label') or own or number}.{key}"
            for number, (entry, own) in enumerate(zip(entries, own_names, strict=True), 1)
        ]
        advice = f"Name one of: {', '.join(choices)}." if choices else f"Add a [[{section}]] first."
        if not only_profile and self._entries(section, True):
            advice += f" The profile's are named by label, or like profile.{section}.1.{key}."
        raise InputError(
            f"{self._user}: {path} does not pick one {section} of the experiment. {advice}"
        )

    def _check(self, path: str, key: str, known: tuple[str, ...]) -> None:
        if key not in known:
            raise InputError(
                f"{self._user}: {path} has the unknown key {shown(key)}.{suggest(key, known)}\n"
                f"The keys there are: {', '.join(known)}."
            )


def _with_inner(table: object, key: str, value: object) -> Any:
    """Returns the table with a key set inside it. In a list of tables, each gets it."""
    if isinstance(table, list):
        return [_with_inner(each, key, value) for each in table]
    return {**(table if isinstance(table, Mapping) else {}), key: value}


def _selector_of(entry: Keys) -> str | None:
    named = entry.get("neurons_selector", entry.get("neurons"))
    return named if isinstance(named, str) else None


def _is_short(path: str) -> bool:
    return all(part in _SHORT or part in _TOP for part in path.split("+"))
