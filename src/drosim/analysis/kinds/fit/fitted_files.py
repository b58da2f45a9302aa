"""The fitted experiment, and its free entries as a profile, as TOML."""

import copy
from typing import Any

import tomli_w

from drosim.analysis.keys import Locator
from drosim.analysis.kinds.score.conditions import INDICATOR, Values
from drosim.analysis.kinds.score.predicting import Predictor
from drosim.base.arrays import Row
from drosim.connectome.connectome import Connectome
from drosim.experiment.parsing import FITTED, with_listed_entries
from drosim.experiment.profile import REPLACES, apart_from_profile, profile_from_anywhere
from drosim.experiment.sources import Request
from drosim.inputs.fields import SELECTOR_KEYS, Keys, plain_values
from drosim.inputs.registry import SECTIONS
from drosim.results.analysis_data import PROFILE

EXPERIMENT = "fitted.toml"
_STIMULI = ("drive", "current", "silence")  # which belong to an experiment, and not to a fly


def fitted_files(predictor: Predictor, found: Values, parameters: list[Row]) -> dict[str, str]:
    """Returns the text of each file. `parameters` say how well each value is known."""
    fly = predictor.study.fly
    request = predictor.conditions.request
    values = {place: value for place, value in found.items() if place.section != INDICATOR}
    known = "".join(f"\n#   {_how_well(row)}" for row in parameters)
    undetermined = [row["key"] for row in parameters if not row["determined"]]
    added = dict(values)
    for own, _ in reversed(
        predictor.conditions.settings
    ):  # an entry that only the recordings have is the first's
        entries = {place.of_entry for place in values if isinstance(place.entry, str)}
        added |= {place: value for place, value in own.items() if place.of_entry in entries}
    locator = Locator(request, "free")
    fitted = locator.with_values(added)
    return {
        EXPERIMENT: _toml(
            f"The experiment, with its fitted values:{known}",
            {**_experiment(fitted, values, fly), FITTED: {"undetermined": undetermined}},
        ),
        PROFILE: _toml(
            "The fitted entries, after those of the experiment's own profile. It is for other "
            f"experiments.{known}",
            _profile(fitted, locator.with_values({}), values, fly),
        ),
    }


def _how_well(row: Row) -> str:
    key = " ".join(row["key"].split())  # a line break would end the comment
    interval = "" if row["low"] is None else f" ({row['low']:g} to {row['high']:g})"
    verdict = "" if row["determined"] else ", UNDETERMINED"
    return f"{key} = {row['value']:g}{row['unit']}{interval}{verdict}"


def _experiment(fitted: Request, values: Values, fly: Connectome) -> dict[str, Any]:
    own, of_profile = apart_from_profile(fitted)
    keys = with_listed_entries({**own, "connectome": fly.name})
    if profile := fitted.profile:
        if any(place.is_in_profile for place in values):
            keys["profile"] = _without_replaces(of_profile)
            if _names_a_file(of_profile):
                keys["profile"]["paths_from"] = profile.folder.resolve()
        else:
            keys["profile"] = profile_from_anywhere(fitted, profile.given)
    return {"paths_from": fitted.folder.resolve(), **keys}


def _without_replaces(profile: Keys) -> dict[str, Any]:
    return {key: value for key, value in profile.items() if key != REPLACES}


def _profile(fitted: Request, start: Request, values: Values, fly: Connectome) -> dict[str, Any]:
    """Returns its keys. They list what the fit started from, so that it is not applied twice."""
    (after, of_profile) = apart_from_profile(fitted)
    (before, _) = apart_from_profile(start)
    keys = dict(of_profile) or {"names": fitted.keys.get("names")}
    replaces = copy.deepcopy(keys.pop(REPLACES, {}))
    own = fly.selecting.lexicon.own
    has_other_names = (keys.get("names") or own) != (fly.selecting.names or own)
    for place in values:
        if place.entry is None and (
            place.section == "model" or place.section in [s.name for s in SECTIONS]
        ):
            name = str(place.section)
            key = place.key.partition(".")[0]
            keys[name] = {**keys.get(name, {}), key: fitted.keys[name][key]}
            if key in before.get(name, {}):
                replaces.setdefault(name, {})[key] = before[name][key]
    for section in (s for s in SECTIONS if s.repeats and s.name not in _STIMULI):
        numbers = {p.entry for p in values if p.section == section.name and not p.is_in_profile}
        for source in (before, after):  # the fitted experiment has those entries too
            given = enumerate(section.entries_in(source.get(section.name) or ()))
            entries = [dict(entry) for number, entry in given if number in numbers]
            if entries:
                replaces.setdefault(section.name, []).extend(copy.deepcopy(entries))
        for entry in entries:
            for key in SELECTOR_KEYS:  # IDs mean the same under any names
                if has_other_names and isinstance(entry.get(key), str):
                    entry[key] = fly.graph.ids[
                        fly.selecting.select(entry[key], key, fitted.folder, [])
                    ]
            keys[section.name] = [*section.entries_in(keys.get(section.name, ())), entry]
    folder = fitted.profile.folder if fitted.profile else fitted.folder
    return {"paths_from": folder.resolve(), **keys, REPLACES: replaces or None}


def _toml(comment: str, keys: dict[str, Any]) -> str:
    written = plain_values(keys)
    if not _names_a_file(list(written.values())[1:]):
        del written["paths_from"]
    return f"# {comment}\n{tomli_w.dumps(written)}"


def _names_a_file(value: object) -> bool:
    """Returns whether a value may name a file.

    A folder of pictures or a result has no ending, so those keys count too.
    """
    if isinstance(value, dict):
        return bool(value.keys() & {"source", "factors", "table"}) or _names_a_file(
            list(value.values())
        )
    return any(map(_names_a_file, value)) if isinstance(value, list) else "file:" in str(value)
