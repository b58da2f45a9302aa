"""Makes a trial's body, its arena and its sense organs from their sections."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.errors import InputError, Remark
from drosim.base.files import sha256_of
from drosim.bodies.arenas import BuiltInArena
from drosim.bodies.neuromechfly import NeuroMechFly
from drosim.bodies.point import Point
from drosim.bodies.protocols import Arena, Body, Pose
from drosim.inputs.arena import ArenaKeys
from drosim.inputs.body import BodyKeys
from drosim.inputs.drive import Drive, Sensed
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.own_class import OwnClass
from drosim.inputs.section import Context
from drosim.inputs.time_tables import TimeTable
from drosim.senses.registry import SENSES
from drosim.senses.sense import LiveSense, Sense
from drosim.senses.sight.eye import refuse_aliasing
from drosim.senses.smell.sense import LiveNose

START = Pose(0.0, 0.0, 0.0)
TICK_S = 0.01  # a body moves, and is recorded, so often
_SENSES = {sense.organ: sense for sense in SENSES}


def new_body(keys: BodyKeys) -> Body:
    if isinstance(keys.kind, OwnClass):
        own: Body = keys.kind.made(Body)
        return own
    return Point(keys.is_tethered) if keys.kind == "point" else NeuroMechFly()


def new_arena(keys: ArenaKeys, body: BodyKeys) -> Arena:
    arena: Arena = keys.own.made(Arena) if keys.own else BuiltInArena(keys.values, body.antennae)
    return arena


def sense_of(drive: Drive) -> Sense | None:
    """Returns the sense through which an arena feeds this drive, or None for any other drive."""
    if not (drive.sensed and drive.sensed.of_body):
        return None
    return next((sense for sense in SENSES if sense.name == drive.sensed.sense), None)


def with_organs(body: BodyKeys, arena: ArenaKeys, light: Keys, folder: Path) -> BodyKeys:
    """Returns the body with each organ that the arena has something for, and the others off.

    `light` has the keys that a profile gives the eye.
    """
    world = new_arena(arena, body)
    eye = {"through": "optic-lobe", **light}
    needed = {"eye": world.panorama(START, 0) is not None, "nose": bool(world.odours(START, 0))}
    organs: dict[str, Any] = {}
    for name, is_needed in needed.items():
        given = body.organs.get(name, {} if is_needed else False)
        organs[name] = given is not False and {**(eye if name == "eye" else {}), **given}
        for key in {"table", "checkpoint"} & set(organs[name] or ()):
            if isinstance(organs[name][key], str):
                organs[name][key] = str((folder / Path(organs[name][key]).expanduser()).resolve())
    if organs["eye"] and organs["eye"]["through"] == "photoreceptors":
        raise InputError(f'{body.place}: a body sees through "optic-lobe" or "medulla".')
    if organs["eye"] and "drum" in arena.values:
        speed = arena.values["drum"]
        period = arena.values["period"]
        refuse_aliasing(f"{arena.place}: the drum", speed, period, 1000 * TICK_S)
    body = replace(body, organs=organs)
    digests = {
        name: _files_digest(name, body) for name, keys in organs.items() if keys is not False
    }
    return replace(body, organ_files={name: digest for name, digest in digests.items() if digest})


def _files_digest(organ: str, body: BodyKeys) -> str:
    """Returns the SHA-256 of each file that an organ reads. Its parser tells of a missing one."""
    paths = _SENSES[organ].files_of(body.organs[organ], f"{body.place}, {organ}")
    return " ".join(sha256_of(path) for path in paths if path.is_file())


def new_organ(name: str, body: BodyKeys, context: Context, remarks: list[Remark]) -> LiveSense:
    sense = _SENSES[name]
    if name in body.organ_files and _files_digest(name, body) not in ("", body.organ_files[name]):
        raise InputError(
            f"{body.place}: the file of its {name} has changed since the experiment was read or "
            "stored.\nRestore it, or run the experiment again from its own file."
        )
    entry = Entry(
        body.organs[name],
        f"{body.place}, {name}",
        ("neurons", *sense.organ_keys),
        context.fly,
        Path(),
    )
    return sense.live(entry, context, remarks)


def idle_drives(body: BodyKeys, arena: ArenaKeys, context: Context) -> Iterator[Drive]:
    """Yields a drive for each organ, with a channel for each of its cells.

    The loop adds their rates.
    """
    for name, keys in body.organs.items():
        if keys is not False:
            organ = new_organ(name, body, context, remarks := list[Remark]())
            if isinstance(organ, LiveNose):  # so that an unknown odour is found before any work
                organ.sniff(new_arena(arena, body).odours(START, 0), remarks)
            count = len(organ.neurons)
            every = limits.STEPS * context.parameters.dt
            table = TimeTable(
                np.zeros((1, count), np.float32), every, np.arange(count, dtype=np.int32)
            )
            said = (
                f", {key} = {value}"
                for key, value in keys.items()
                if not isinstance(value, Mapping)
            )
            sense = _SENSES[name]
            origin = f"{sense.name}: the arena{''.join(said)}"
            sensed = Sensed(origin, sense.name, sense.credit_for(keys), of_body=True)
            cells = Cells(organ.neurons, f"the {name}'s cells")
            yield Drive(
                body.place, cells, 0.0, None, table, None, sensed, tuple(remarks), organ.isolates
            )
