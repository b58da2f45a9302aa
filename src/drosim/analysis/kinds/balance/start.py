"""The brain that a balance starts from, as the keys of a profile."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drosim.analysis.kinds.balance.aims import KENYON_CELLS
from drosim.base.errors import InputError
from drosim.connectome.connectome import Connectome, with_names
from drosim.experiment.profile import REPLACES, with_profile
from drosim.experiment.sources import Request
from drosim.inputs.fields import SELECTOR_KEYS, Keys
from drosim.inputs.registry import SECTIONS

_STIMULI = ("drive", "current", "silence", "record", "body", "arena")
# The two cuts for which adult-2 gives a source, in words that every release understands.
_MODULATORS = ("class:DAN", "type:DPM")
_MODULATED = ("class:Kenyon_Cell", "class:MBON", "class:DAN", "type:APL", "type:DPM")


def starting_keys(fly: Connectome, profile: object, changes: Keys) -> dict[str, Any]:
    """Returns a profile's keys with these changes, which hold in any folder.

    Without a profile they are the cuts that have a source.
    """
    source = with_profile(Request({"profile": profile}, "balance")).profile
    keys = copy.deepcopy(dict(source.keys)) if source else _sourced_cuts(fly)
    keys.pop(REPLACES, None)
    if stimuli := [name for name in _STIMULI if name in keys]:
        raise InputError(
            f"The profile has a {stimuli[0]}, and a brain is balanced without any stimulus. "
            "Move that to the experiment."
        )
    for name, values in changes.items():
        if values is not None:
            if not isinstance(values, Mapping):
                raise InputError(f"balance: {name} must be a table of keys and values.")
            keys[name] = {**keys.get(name, {}), **values}
    for section in SECTIONS:
        if section.repeats and section.name in keys:
            keys[section.name] = list(section.entries_in(keys[section.name]))
    if source:
        keys = _without_relative_paths(keys, with_names(fly, keys.get("names")), source.folder)
    return keys


def _sourced_cuts(fly: Connectome) -> dict[str, Any]:
    def present(selectors: tuple[str, ...]) -> str:
        return " or ".join(s for s in selectors if len(fly.selecting.first_match([s])))

    kenyon = present(KENYON_CELLS)
    ends = [(kenyon, kenyon), (present(_MODULATORS), present(_MODULATED))]
    cuts = [{"from": senders, "to": targets, "factor": 0} for senders, targets in ends]
    cuts = [cut for cut in cuts if cut["from"] and cut["to"]]
    return {"pathway": cuts} if cuts else {}


def _without_relative_paths(keys: Any, fly: Connectome, folder: Path) -> Any:
    if isinstance(keys, list):
        return [_without_relative_paths(each, fly, folder) for each in keys]
    if not isinstance(keys, Mapping):
        return keys
    found = {}
    for key, value in keys.items():
        if key in SELECTOR_KEYS and isinstance(value, str) and "file:" in value.casefold():
            found[key] = fly.graph.ids[fly.selecting.select(value, key, folder, [])].tolist()
        elif key in ("factors", "table") and isinstance(value, str):
            found[key] = str((folder / Path(value).expanduser()).resolve())
        else:
            found[key] = _without_relative_paths(value, fly, folder)
    return found
