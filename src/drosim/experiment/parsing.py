"""Checks a request against a connectome. Nothing after this doubts the user's input."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from drosim.base import limits
from drosim.base.errors import InputError, Note, Remark, StandingNote, text_of
from drosim.base.ids import is_list
from drosim.base.units import to_steps
from drosim.bodies.conventions import check_conventions
from drosim.bodies.making import idle_drives, sense_of, with_organs
from drosim.connectome.connectome import Connectome, with_names
from drosim.connectome.naming.lexicon import Clash
from drosim.connectome.naming.vocabulary import TITLES, checked_names
from drosim.experiment.experiment import Experiment
from drosim.experiment.profile import PROFILES, with_profile
from drosim.experiment.sources import Profile, Request, is_of_profile
from drosim.inputs.arena import ArenaKeys
from drosim.inputs.body import BodyKeys
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.own_class import OwnClass
from drosim.inputs.parameters import parse_parameters
from drosim.inputs.registry import SECTIONS
from drosim.inputs.rest import Rest
from drosim.inputs.rewiring import Rewiring
from drosim.inputs.section import Context, Section
from drosim.models.parameters import Parameters
from drosim.senses.registry import SENSES
from drosim.senses.sense import Sense
from drosim.senses.sight.eye import row_steps
from drosim.senses.sight.lobe.network import STEP_MS

FORMAT = 1
FITTED = "fitted"  # the table that marks an experiment which a fit has written
_TOP_KEYS = ("duration", "trials", "seed", "storm_threshold", "model", "profile", "names")
# Advice for keys that are often put at the top level.
MISPLACED = {
    key: f' It belongs under [{table}], or in Python in {table}={{"{key}": ...}}.'
    for table, keys in (
        ("model", asdict(Parameters())),
        *((section.name, section.keys) for section in SECTIONS if not section.repeats),
        (Drive.name, ("neurons", "rate", "start", "stop")),
    )
    for key in keys
}


def readers() -> dict[str, type[Section] | Sense]:
    """Returns the reader of every section, by its name."""
    return {**{section.name: section for section in SECTIONS}, **{s.name: s for s in SENSES}}


def with_listed_entries(keys: Keys) -> dict[str, Any]:
    """Returns the keys with each section's short forms written out, as a list of entries."""
    repeating = {name: reader for name, reader in readers().items() if reader.repeats}
    return {
        name: list(repeating[name].entries_in(given))
        if name in repeating and given is not None
        else given
        for name, given in keys.items()
    }


def experiment_keys() -> tuple[str, ...]:
    return *_TOP_KEYS, *readers()


def top_fields(request: Request) -> Fields:
    """Returns the top level, which can be checked before the connectome is loaded."""
    version = request.keys.get("format", FORMAT)
    if not isinstance(version, int) or version != FORMAT:
        raise InputError(
            f"{request.place}: format = {version} is not one that this drosim reads, which is "
            f"{FORMAT}. A newer drosim may have written it."
        )
    return Fields(
        request.keys,
        request.place,
        ("format", "connectome", "expanded_profile", FITTED, *experiment_keys()),
        MISPLACED,
    )


def parse_experiment(request: Request, fly: Connectome, threads: int | None) -> Experiment:
    top_fields(request)  # so that an unknown key is found before the profile is looked for
    request = with_profile(request)
    top = top_fields(request)
    parameters = parse_parameters(top.get("model", {}), f"{top.place}, model")
    duration = top.time("duration", "1s")
    dt = parameters.dt
    if not 1 <= (steps := to_steps(duration, dt)) <= limits.STEPS:
        raise top.fault(
            "duration", f"is {steps:,} steps of {dt:g} ms; a run has 1 to {limits.STEPS:,}."
        )
    if (storm_threshold := top.number("storm_threshold", 2.5, unit="Hz")) < 0:
        raise top.fault("storm_threshold", "is negative. It is a rate in Hz.")
    trials = top.integer("trials", 1, 1, limits.TRIALS)
    seed = top.integer("seed", 0, 0, limits.SEED)
    context = Context(fly, parameters, duration, seed, threads)
    parser = _SectionParser(request, context)
    sections = [list(parser.entries_of(section)) for section in SECTIONS]
    rests = (entry for entry in sections[SECTIONS.index(Rest)] if isinstance(entry, Rest))
    sections.insert(0, [noise for rest in rests for noise in rest.as_cells()])
    # Senses take time, and the first of them most, so every other fault is found before.
    senses = [list(parser.entries_of(sense)) for sense in reversed(SENSES)]
    entries = _with_organs(tuple(itertools.chain(*sections, *reversed(senses))), context, request)
    return Experiment(
        place=top.place,
        duration=duration,
        trials=trials,
        seed=seed,
        storm_threshold=storm_threshold,
        parameters=parameters,
        entries=entries,
        profile=str(top.get("expanded_profile", "")) or None,
        names=fly.selecting.names,
        remarks=tuple(dict.fromkeys([*parser.remarks, *_on_fitted_values(top)])),
    )


class _SectionParser:
    """Checks the entries of a request, each in the names and the folder of its own file."""

    def __init__(self, request: Request, context: Context) -> None:
        self._request = request
        self._context = context
        self._profile_context = context
        self.remarks: list[Remark] = list(_on_names(context.fly, request.place))
        if profile := request.profile:
            names = checked_names(profile.keys.get("names"), f"{profile.place}: names")
            self._profile_context = replace(context, fly=with_names(context.fly, names))
            self.remarks += [*_on_names(self._profile_context.fly, profile.place), *profile.remarks]

    def entries_of(self, reader: type[Section] | Sense) -> Iterator[Section]:
        request = self._request
        name = reader.name
        given = request.keys.get(name)
        if not reader.repeats:
            yield self._own(reader, given, f"{request.place}, {name}")
            return
        entries = [] if given is None else list(reader.entries_in(given))
        if profile := request.profile:
            for number, keys in enumerate(filter(is_of_profile, entries), 1):
                yield self._of_profile(profile, reader, keys, f"{profile.place}, {name} {number}")
            entries = [keys for keys in entries if not is_of_profile(keys)]
        for number, keys in enumerate(entries, 1):
            if isinstance(reader, Sense):
                keys = {**request.sense_defaults(name), **keys}
            yield self._own(reader, keys, f"{request.place}, {name} {number}")

    def _own(self, reader: type[Section] | Sense, keys: object, place: str) -> Section:
        request = self._request
        fly = self._context.fly
        if reader is Rewiring and request.profile and request.profile.has_transmitters:
            fly = self._profile_context.fly  # its only selectors are then the profile's
        folder = Path() if reader.name in request.overridden else request.folder
        entry = Entry({} if keys is None else keys, place, reader.keys, fly, folder)
        entry.is_given = keys is not None
        section = reader.parse(entry, self._context)
        self.remarks += entry.remarks
        return replace(section, is_of_profile=entry.flag("of_profile"))

    def _of_profile(
        self, profile: Profile, reader: type[Section] | Sense, keys: Keys, place: str
    ) -> Section:
        context = self._profile_context
        is_built_in = profile.label in PROFILES
        try:
            entry = Entry(keys, place, reader.keys, context.fly, profile.folder)
            section = reader.parse(entry, context)
        except InputError as error:
            if not is_built_in:
                raise
            raise InputError(
                f"{error}\nThis profile is for an adult brain with matches to FlyWire's types. To "
                f"fit it to {context.fly.name}, print it with `drosim profile`, and edit it."
            ) from None
        for remark in entry.remarks:
            if is_built_in:
                self.remarks.append(StandingNote(text_of(remark)))
            elif isinstance(remark, Clash):
                # A profile is made to be passed on, so there a name with two meanings is a likely
                # mistake, and a warning.
                self.remarks.append(f"{place}: {remark.text}")
            else:
                self.remarks.append(remark)
        return replace(section, is_of_profile=True)


def _on_fitted_values(top: Fields) -> Iterator[Remark]:
    if FITTED in top:
        marks = Fields(top.get(FITTED), f"{top.place}, {FITTED}", ["undetermined"])
        keys = marks.get("undetermined", [])
        named = ", ".join(map(str, keys if is_list(keys) else [keys]))
        yield (
            "This experiment has fitted values, and its rates and intervals leave out the fit's "
            "uncertainty. `drosim predict` has that."
            + (f" The data did not determine {named}." if named else "")
        )


def _with_organs(
    entries: tuple[Section, ...], context: Context, request: Request
) -> tuple[Section, ...]:
    """Returns the entries with a drive for each sense of a body. A stored one has them already."""
    body = next(entry for entry in entries if isinstance(entry, BodyKeys))
    arena = next(entry for entry in entries if isinstance(entry, ArenaKeys))
    if body.kind is None:
        if arena.values or arena.own:
            raise InputError(f"{arena.place} needs a [body] to sense it. Add one.")
        return entries
    row_steps(body.place, context.parameters, STEP_MS)
    has_no_organs = len(body.organs) == 2 and all(keys is False for keys in body.organs.values())
    if not (isinstance(body.kind, OwnClass) and body.kind.is_stored):
        check_conventions(body)
    if has_no_organs or any(sense_of(entry) for entry in entries if isinstance(entry, Drive)):
        return entries
    sensing = with_organs(body, arena, request.sense_defaults("light"), request.folder)
    drives = idle_drives(sensing, arena, context)
    return *(sensing if entry is body else entry for entry in entries), *drives


def _on_names(fly: Connectome, place: str) -> Iterator[Remark]:
    names = fly.selecting.names
    lexicon = fly.selecting.lexicon
    if names in (None, lexicon.own) or lexicon.vocabulary(names).has_matches:
        return
    remark = (
        f"{place} uses the names of {TITLES[str(names)]}, and {fly.name} has no matches to them, "
        "so its own are taken in their place."
    )
    if {names, lexicon.own} == {"flywire", "malecns"}:
        yield f"{remark} Some optic names mean other cells in the two: `drosim data get names`."
    else:  # a user's own data may well have those names
        yield remark if lexicon.own else Note(remark)
