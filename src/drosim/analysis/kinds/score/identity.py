"""Tells which conditions do the same to the fly, however they were written."""

from drosim.base.arrays import Arrays
from drosim.base.files import seal_of
from drosim.base.memo import content_of
from drosim.connectome.connectome import Connectome
from drosim.experiment.experiment import Experiment
from drosim.experiment.stored import entries_of, to_record
from drosim.inputs.fields import Keys
from drosim.inputs.levels import Levelled
from drosim.inputs.registry import SECTIONS

_WORDS = ("origin", "credit", "of_profile")


def identity_of(experiment: Experiment, fly: Connectome) -> str:
    """Returns a text that ignores selectors' spelling, the order of entries, and idle inputs."""
    record, tables = to_record(experiment, fly)
    keys: dict[str, object] = dict(record)
    for section in SECTIONS:
        if section.repeats:
            entries = entries_of(record, section)
            if issubclass(section, Levelled):
                entries = [entry for entry in entries if entry.get(str(section.level_key)) != 0]
            keys[section.name] = sorted(_of_entry(entry, tables) for entry in entries)
    return seal_of(keys)


def _of_entry(entry: Keys, tables: Arrays) -> str:
    keys = {
        k: value for k, value in entry.items() if k not in _WORDS and not k.endswith("_selector")
    }
    if "table" in keys:
        keys["table"] = str(content_of(tables[keys["table"]]))
    return seal_of(keys)
