"""Where an experiment comes from: a TOML file, a preset, or a mapping with the file's keys."""

import copy
import functools
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from drosim.base import limits
from drosim.base.errors import InputError, Remark, shown
from drosim.experiment.upgrading import with_sense_fields
from drosim.inputs.fields import Keys
from drosim.inputs.registry import SECTIONS
from drosim.tables.encoding import decode

SENSORY_TRIALS = (
    "auditory-10hz",
    "auditory-100hz",
    "olfactory-50hz",
    "mechanosensory-50hz",
    "gustatory-50hz",
)
_PRESET = re.compile(r"(\w+)-(\d+(?:\.\d+)?)hz", re.IGNORECASE)

ExperimentSource = str | os.PathLike[str] | Keys


@dataclass(frozen=True)
class Profile:
    """What is left to know of a profile once its sections are among an experiment's."""

    label: str
    given: object  # its name, its file or its dict
    keys: Keys  # as it was written
    folder: Path  # where its relative paths start
    has_transmitters: bool  # those under [wiring] are its own, and so in its names
    remarks: tuple[Remark, ...]

    @property
    def place(self) -> str:
        return f"profile {self.label}"


@dataclass(frozen=True)
class Request:
    """An experiment as it was written, before any check."""

    keys: Keys = field(default_factory=dict)
    place: str = "experiment"
    folder: Path = Path()  # where its relative paths start
    overridden: frozenset[str] = frozenset()
    profile: Profile | None = None  # once `with_profile` has merged it

    def sense_defaults(self, sense: str) -> Keys:
        """Returns the keys that its merged profile gives every use of a sense."""
        defaults: Keys = self.profile.keys.get(sense, {}) if self.profile else {}
        return defaults

    def override(self, **keys: Any) -> "Request":
        """Returns the request with these keys changed.

        Keys that are not None win. A section such as `model` is merged, key by key.

        The entries that have come from a profile stay.
        """
        given = {key: value for key, value in keys.items() if value is not None}
        for key in ("model", *(section.name for section in SECTIONS if not section.repeats)):
            if isinstance(given.get(key), Mapping) and isinstance(self.keys.get(key), Mapping):
                given[key] = {**self.keys[key], **given[key]}
        for section in SECTIONS if "expanded_profile" in self.keys else ():
            if section.repeats and section.name in given and section.name != "plasticity":
                kept = filter(is_of_profile, section.entries_in(self.keys.get(section.name, ())))
                given[section.name] = [*kept, *section.entries_in(given[section.name])]
        return replace(self, keys={**self.keys, **given}, overridden=self.overridden.union(given))

    def keeping_state(self, keep: bool) -> "Request":
        record = self.keys.get("record", {})
        # Anything but a table is left for the parser to refuse.
        record = {**record, "state": keep} if isinstance(record, Mapping) else record
        return replace(self, keys={**self.keys, "record": record})


def is_of_profile(entry: object) -> bool:
    return isinstance(entry, Mapping) and entry.get("of_profile") is True


def read_request(source: ExperimentSource | Request | None) -> Request:
    if isinstance(source, Request):
        return source
    if source is None or isinstance(source, Mapping):
        return _from_keys(source or {}, Request.place, Path())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{shown(source)} is not an experiment: a file, a preset or a dict.")
    path = Path(source).expanduser()
    if not path.is_file() and (preset := _PRESET.fullmatch(str(source))):
        keys = {
            "duration": "2s" if preset[0].lower() in SENSORY_TRIALS else "1s",
            "drive": [{"neurons": preset[1], "rate": float(preset[2])}],
        }
        return Request(keys, f"preset {source}")
    if not path.is_file():
        raise InputError(
            f"{source} is neither an experiment file nor a preset.\n"
            "A preset is a group and a rate, such as sugar-100hz or olfactory-50hz."
        )
    return _from_keys(_read_toml(path), str(path), path.parent)


def _from_keys(given: Keys, place: str, folder: Path) -> Request:
    keys = with_sense_fields(given)  # it may be the experiment of an old record
    return Request(keys, place, folder / Path(str(keys.pop("paths_from", ""))).expanduser())


@functools.lru_cache(maxsize=4)  # every proposal of a fit reads its profile
def _parsed(content: bytes, place: str) -> Keys:
    return tomllib.loads(decode(content, place)[0])


def _read_toml(path: Path) -> Keys:
    limits.refuse_above(limits.EXPERIMENT_FILE_BYTES, path.stat().st_size, "bytes", str(path))
    try:
        return copy.deepcopy(_parsed(path.read_bytes(), str(path)))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except InputError:
        raise InputError(f"{path} is not a text file. An experiment is written in TOML.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.\n"
            'Selectors and times need straight quotes, as in duration = "1s".'
        ) from error
