"""[[odour]], and the nose of a `Simulation`."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Arrays, Floats
from drosim.base.errors import Remark
from drosim.base.memo import Cached, Memo, content_of
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.section import Context
from drosim.inputs.time_tables import TimeTable
from drosim.senses.sense import PLACING_KEYS, Sense, chosen_cells
from drosim.senses.smell.door import DOOR, Glomeruli
from drosim.senses.smell.nose import Nose, strengths
from drosim.senses.smell.own_table import is_in_hz, own_responses

_NOSE_KEYS = ("table", "top_rate", "unit")
_KEYS = ("name", "strength", "side", *_NOSE_KEYS, "concentration")
_TOP_MEASURED_RATE = 400  # above any that a receptor has shown


_NOSES = Cached(lambda: Memo[Nose](2))


class Smelling(Sense):
    name = "odour"
    keys = (*_KEYS, *PLACING_KEYS)
    source_key = "name"
    organ = "nose"
    organ_keys = _NOSE_KEYS

    def credit_for(self, keys: Keys) -> str:
        if "concentration" in keys:
            return "Receptors' rates were from Hallem and Carlson 2006, Cell 125:143."
        return "" if "table" in keys else f"Odour responses were from DoOR 2: {DOOR.citation}."

    def files_of(self, keys: Keys, place: str) -> list[Path]:
        return [Path(keys["table"])] if isinstance(keys.get("table"), str) else []

    def parse(self, entry: Entry, context: Context) -> Drive:
        nose = _nose(entry)
        remarks = list[Remark]()
        rates = nose.rates(entry, _own(entry, context), _top_rate(entry, context), remarks)
        if not rates.any():
            remarks.append(f"{entry.place}: no receptor neuron answers it, so it drives nothing.")
        # Only these are driven, so that the others keep their refractory period.
        answers = rates[nose.channel] > 0 if rates.any() else np.ones(len(nose.neurons), bool)
        used, channel = np.unique(nose.channel[answers], return_inverse=True)
        dt = context.parameters.dt
        table = TimeTable(rates[np.newaxis, used], limits.STEPS * dt, channel.astype(np.int32))
        return self.drive(entry, Cells(nose.neurons[answers], "receptor neurons"), table, remarks)

    def live(self, entry: Entry, context: Context, remarks: list[Remark]) -> "LiveNose":
        return LiveNose(
            _nose(entry),
            _own(entry, context),
            _top_rate(entry, context),
        )

    def unpack(self, packed: Arrays, context: Context) -> "LiveNose":
        nose = Nose(context.fly, packed["neurons"], self.organ)
        live = LiveNose(nose, json.loads(str(packed["own"])), float(packed["top_rate"]))
        live.row = packed["row"]
        return live


class LiveNose:
    """The nose of a live simulation. It smells clean air until it is given an odour."""

    hold = limits.STEPS
    isolates = False

    def __init__(self, nose: Nose, own: dict[str, Glomeruli] | None, top_rate: float) -> None:
        self.neurons = nose.neurons
        self.row = np.zeros(len(nose.neurons), np.float32)
        self._nose = nose
        self._own = own
        self._top_rate = top_rate
        self._full: dict[str, Floats] = {}  # the rates at a strength of 1, by odour

    def present(self, keys: Keys, remarks: list[Remark]) -> None:
        """Presents an odour. An antenna that is not named keeps what it has."""
        nose = self._nose
        fields = Fields(keys, "smell", _KEYS)
        reached = nose.by_channel(dict.fromkeys(strengths(fields), 1)) > 0
        rates = np.zeros(len(reached), np.float32)
        if "name" in fields:
            top_rate = max(self._top_rate, _TOP_MEASURED_RATE * ("concentration" in fields))
            rates = nose.rates(fields, self._own, top_rate, remarks)
        self.row = np.where(reached[nose.channel], rates[nose.channel], self.row)

    def sniff(self, odours: Mapping[str, tuple[float, float]], remarks: list[Remark]) -> None:
        """Sets all the odours that there are now, each with its strength on the left and on the
        right.
        """
        nose = self._nose
        total = np.zeros(self._nose.channel.max() + 1)
        for name, strength in odours.items():
            fields = Fields({"name": name, "strength": strength}, "the arena's odour", _KEYS)
            if name not in self._full:
                alone = Fields({"name": name}, fields.place, _KEYS)
                self._full[name] = nose.rates(alone, self._own, self._top_rate, remarks)
            total += self._full[name] * nose.by_channel(strengths(fields))
        self.row = np.minimum(total, self._top_rate).astype(np.float32)[nose.channel]

    def rates(self, first: int, steps: int) -> Floats:
        return np.broadcast_to(self.row, (steps, len(self.row)))

    def pack(self) -> Arrays:
        settings = {"own": np.array(json.dumps(self._own)), "top_rate": np.array(self._top_rate)}
        return {"neurons": self.neurons, "row": self.row, **settings}


def _nose(entry: Entry) -> Nose:
    chosen = chosen_cells(entry)
    return entry.fly.cache[_NOSES].get(
        (content_of(chosen), entry.fly.selecting.names),
        lambda: Nose(entry.fly, chosen, entry.place),
    )


def _own(entry: Entry, context: Context) -> dict[str, Glomeruli] | None:
    if "table" not in entry:
        if "unit" in entry:
            raise entry.fault("unit", "is that of your own table, and there is none.")
        return None
    return own_responses(
        entry,
        entry.folder,
        entry.remarks,
        (_top_rate(entry, context) or 1) if is_in_hz(entry) else 1,
    )


def _top_rate(entry: Entry, context: Context) -> float:
    is_measured = "concentration" in entry or is_in_hz(entry)
    usual = min(_TOP_MEASURED_RATE, context.parameters.top_rate) if is_measured else 200
    return entry.amount("top_rate", usual, context.parameters.top_rate)
