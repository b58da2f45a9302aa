"""`profile = NAME`: sections that come before the experiment's own."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from drosim.base.errors import InputError, Note, Remark, shown, suggest
from drosim.experiment.sources import Profile, Request, is_of_profile, read_request
from drosim.inputs.fields import TABLES_WITHIN, Fields, Keys, plain_values
from drosim.inputs.plasticity import Plasticity
from drosim.inputs.registry import SECTIONS
from drosim.inputs.section import Section
from drosim.senses.registry import SENSES

_FOLDER = Path(__file__).with_name("profiles")
PROFILES = sorted(path.stem for path in _FOLDER.glob("*.toml"))
USUAL_PROFILE = "adult-2"
# Of a fit's profile: the entries and values of the experiment that its fitted ones stand for.
REPLACES = "replaces"
_SCALED_CELLS = {"pathway": ("from", "to"), "gain": ("neurons",)}  # whose factors multiply


def profile_file(name: object, folder: Path, place: str) -> Path:
    if isinstance(name, str) and name in PROFILES:
        return _FOLDER / f"{name}.toml"
    if isinstance(name, str | os.PathLike) and (path := folder / Path(name).expanduser()).is_file():
        return path
    raise InputError(
        f"{place}: profile = {shown(name)} is neither a file nor one of "
        f"{', '.join(PROFILES)}.{suggest(str(name), PROFILES)}"
    )


def profile_from_anywhere(request: Request, given: object) -> object:
    """Returns a request's profile as any folder can name it: a file's path is made absolute."""
    is_file = isinstance(given, str | os.PathLike) and given not in PROFILES
    return _file_of(request, given).resolve() if is_file else given


def _file_of(request: Request, given: object) -> Path:
    folder = Path() if "profile" in request.overridden else request.folder
    return profile_file(given, folder, request.place)


def with_profile(request: Request) -> Request:
    """Returns the request with its profile's sections among its own. Nothing else reads a profile.

    The profile's entries come first, marked `of_profile`. Of single values, the experiment's win.
    """
    keys = dict(request.keys)
    if (given := keys.pop("profile", None)) is None:
        return request
    if expanded := keys.get("expanded_profile"):
        if given == expanded and given in PROFILES:
            return replace(request, keys=keys)
        raise InputError(
            f"{request.place} has the profile {expanded} in it already, and cannot take another. "
            "Leave the profile out, or start from the experiment's own file."
        )
    source = _read(request, given)
    label = profile_label(given)
    remarks = list(_drop_replaced(keys, source))
    if label not in PROFILES:
        remarks += _on_double_scaling(keys, source)
    if not source.keys.keys() - {"names"}:
        remarks.append(f"The {source.place} is empty, so this is the plain model.")
    own_wiring = keys.get("wiring")
    has_transmitters = not (isinstance(own_wiring, Mapping) and "transmitters" in own_wiring)
    for name in _single_sections():
        if name in source.keys:
            keys[name] = _merged(source.keys[name], keys.get(name))
    for section in SECTIONS:
        # An edge can be in only one plasticity entry, so the experiment's replace the profile's.
        is_replaced = section is Plasticity and keys.get(section.name) is not None
        if section.repeats and section.name in source.keys and not is_replaced:
            keys[section.name] = [*_marked_entries(source, section), *_entries(keys, section)]
    profile = Profile(label, given, source.keys, source.folder, has_transmitters, tuple(remarks))
    return replace(request, keys={**keys, "expanded_profile": label}, profile=profile)


def apart_from_profile(request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the keys of a merged request as those of an experiment, and of its profile."""
    if not request.profile:
        return dict(request.keys), {}
    own = {key: value for key, value in request.keys.items() if key != "expanded_profile"}
    theirs = dict(request.profile.keys)
    for name in _single_sections():
        if name in theirs:
            own[name] = {k: value for k, value in own[name].items() if value != theirs[name].get(k)}
    for section in SECTIONS:
        entries = _entries(own, section) if section.repeats else []
        if marked := list(filter(is_of_profile, entries)):
            theirs[section.name] = [
                {key: value for key, value in entry.items() if key != "of_profile"}
                for entry in marked
            ]
            own[section.name] = [entry for entry in entries if not is_of_profile(entry)]
    return {k: v for k, v in own.items() if not (k in theirs and k != "names" and not v)}, theirs


def profile_label(given: object) -> str:
    return "given as a dict" if isinstance(given, Mapping) else str(given)


def _read(request: Request, given: object) -> Request:
    source = given if isinstance(given, Mapping) else _file_of(request, given)
    profile = replace(read_request(source), place=f"profile {profile_label(given)}")
    senses = [sense for sense in SENSES if sense.profile_keys]
    sections = ("model", *(section.name for section in SECTIONS))
    Fields(profile.keys, profile.place, ("names", *sections, *(s.name for s in senses), REPLACES))
    Fields(profile.keys.get(REPLACES, {}), f"{profile.place}, {REPLACES}", sections)
    for sense in senses:
        place = f"{profile.place}, {sense.name}"
        Fields(profile.keys.get(sense.name, {}), place, sense.profile_keys)
    return profile


def _single_sections() -> list[str]:
    return ["model", *(section.name for section in SECTIONS if not section.repeats)]


def _entries(keys: Keys, section: type[Section]) -> list[Any]:
    given = keys.get(section.name)
    return [] if given is None else list(section.entries_in(given))


def _marked_entries(profile: Request, section: type[Section]) -> Iterator[Keys]:
    for number, entry in enumerate(_entries(profile.keys, section), 1):
        if not isinstance(entry, Mapping):
            raise InputError(
                f"{profile.place}, {section.name} {number}: {shown(entry)} is not a table of keys "
                "and values."
            )
        yield {**entry, "of_profile": True}


def _merged(under: object, over: object) -> object:
    """Returns both tables as one. What is no table is passed on, for the parser to refuse."""
    if over is None or not isinstance(under, Mapping):
        return under
    if not isinstance(over, Mapping):
        return over
    both = {**under, **over}
    for key in TABLES_WITHIN:
        if isinstance(under.get(key), Mapping) and isinstance(over.get(key), Mapping):
            both[key] = {**under[key], **over[key]}
    return both


def _drop_replaced(keys: dict[str, Any], profile: Request) -> Iterator[Remark]:
    """Takes a fit's starting values out of `keys`, so that only its fitted ones count."""
    replaced = profile.keys.get(REPLACES, {})
    for name in _single_sections():
        own = keys.get(name)
        starts = replaced.get(name)
        if isinstance(own, Mapping) and isinstance(starts, Mapping):
            keys[name] = {key: value for key, value in own.items() if starts.get(key) != value}
            for key in own.keys() - keys[name].keys():
                yield Note(f"{name}.{key} is the fitted one of the {profile.place}.")
    for section in SECTIONS:
        if section.repeats and section.name in replaced:
            starts = _entries(replaced, section)
            own = _entries(keys, section)
            keys[section.name] = [
                entry for entry in own if plain_values(entry) not in starts
            ] or None
            for number, entry in enumerate(own, 1):
                if plain_values(entry) in starts:
                    yield Note(f"{section.name} {number} is the fitted one of the {profile.place}.")


def _on_double_scaling(keys: Keys, profile: Request) -> Iterator[str]:
    """Yields a warning for each entry that scales just the cells that one of the profile does."""
    for section in SECTIONS:
        if not (names := _SCALED_CELLS.get(section.name)):
            continue
        theirs = [
            plain_values([entry.get(name) for name in names])
            for entry in _marked_entries(profile, section)
        ]
        for number, entry in enumerate(_entries(keys, section), 1):
            if not isinstance(entry, Mapping) or entry.get("factor", 1) in (0, 1):
                continue
            if plain_values([entry.get(name) for name in names]) in theirs:
                yield (
                    f"{section.name} {number} scales the same cells as an entry of the "
                    f"{profile.place}, so the two factors multiply. If the profile's is the "
                    "fitted one, remove the experiment's."
                )
