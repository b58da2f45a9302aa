"""Gives a `Simulation` its sense organs: new ones, or from their packed arrays."""

from collections.abc import Mapping
from pathlib import Path

from drosim.base.arrays import Arrays
from drosim.base.errors import Remark
from drosim.experiment.sources import Request
from drosim.inputs.entry import Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context
from drosim.senses.registry import SENSES
from drosim.senses.sense import LiveSense

Organs = dict[str, LiveSense]


def new_organs(context: Context, asked: Keys, request: Request, remarks: list[Remark]) -> Organs:
    """Makes the organs that are asked for.

    Each organ in `asked` is False, True, or a dict of its keys.
    """
    organs = {}
    for sense in SENSES:
        if (given := asked.get(sense.organ, False)) is not False:
            keys = ("neurons", *sense.organ_keys)
            given = {} if given is True else given
            given = (
                {**request.sense_defaults(sense.name), **given}
                if isinstance(given, Mapping)
                else given
            )
            entry = Entry(given, sense.organ, keys, context.fly, Path())
            organs[sense.organ] = sense.live(entry, context, remarks)
    return organs


def unpacked_organs(context: Context, packed: Mapping[str, Arrays]) -> Organs:
    return {s.organ: s.unpack(packed[s.organ], context) for s in SENSES if s.organ in packed}
