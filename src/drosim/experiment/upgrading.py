"""Gives the experiment of an earlier drosim's record the keys that today's records have."""

from collections.abc import Mapping
from typing import Any

from drosim.inputs.fields import Keys
from drosim.senses.registry import SENSES


def upgraded_experiment(old: Keys) -> dict[str, Any]:
    """Returns an experiment of revision 1 as one that gives the same spikes today."""
    keys = with_sense_fields(old)
    if keys["wiring"]["min_synapses"] > 1:
        keys["pathway"] = [
            {**entry, "total_of_all_edges": True} if "total" in entry else entry
            for entry in keys["pathway"]
        ]
    return keys


def with_sense_fields(given: Keys) -> dict[str, Any]:
    """Returns the keys with each drive's `sense` and `credit`, where only `origin` told them."""
    keys = dict(given)
    if isinstance(keys.get("drive"), list):
        keys["drive"] = list(map(_with_sense, keys["drive"]))
    return keys


def _with_sense(drive: object) -> object:
    if not isinstance(drive, Mapping) or "origin" not in drive or "sense" in drive:
        return drive
    name, _, described = str(drive["origin"]).partition(": ")
    sense = next((each for each in SENSES if each.name == name), None)
    if sense is None:
        return drive
    pairs = (part.partition(" = ") for part in described.split(", "))
    fields = {
        "sense": name,
        "of_body": described.startswith("the arena"),
        "credit": sense.credit_for({key: value for key, equals, value in pairs if equals}),
    }
    return {**drive, **{key: value for key, value in fields.items() if value}}
