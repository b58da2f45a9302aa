"""Which cells move a body. It is data: decoder.toml, or a lab's own file like it."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.arrays import Doubles, Ints, to_arrow
from drosim.base.errors import InputError, StandingNote, text_of
from drosim.base.ids import is_list
from drosim.base.units import format_time
from drosim.connectome.annotations import side_signs
from drosim.connectome.connectome import Connectome, with_names
from drosim.connectome.naming.vocabulary import checked_names
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Fields, Keys
from drosim.inputs.section import Recorder
from drosim.tables.encoding import decode

USUAL_DECODER = Path(__file__).with_suffix(".toml")
ACTIONS = ("turn", "speed", "stop", "reverse")
_KEYS = ("does", "neurons", "gain", "smoothing", "source")
# A turn that follows optic flow must be slow, or the loop through the eye oscillates.
_USUAL_SMOOTHING = {"turn": "700ms", "speed": "100ms", "stop": "100ms", "reverse": "100ms"}


@dataclass(frozen=True)
class Command:
    does: str
    cells: Cells
    gain: float
    smoothing: float  # ms

    def weights(self, fly: Connectome) -> tuple[Ints, Doubles]:
        """Returns its cells, and what a Hz in each adds. A turn is the right less the left."""
        cells = self.cells.indices
        if self.does != "turn":
            return cells, np.full(len(cells), self.gain / len(cells))
        sides = side_signs(fly.annotations["side"].take(to_arrow(cells)))
        on_its_side = np.where(sides > 0, np.sum(sides > 0), np.sum(sides < 0))
        return cells, sides * self.gain / np.maximum(on_its_side, 1)

    def record(self, recorder: Recorder) -> Keys:
        return {
            "does": self.does,
            "gain": self.gain,
            "smoothing": format_time(self.smoothing),
            **recorder.cells("neurons", self.cells),
        }


def parse_decoder(body: Entry) -> Iterator[Command]:
    """Yields a body's commands. The usual decoder warns of those whose cells are lacking."""
    given = body.get("decoder", USUAL_DECODER)
    fly = body.fly
    folder = body.folder
    place = f"{body.place}, decoder"
    is_usual = "decoder" not in body
    if isinstance(given, str | os.PathLike):
        path = folder / Path(given).expanduser()
        file = Fields(_read(path), place, ("names", "command"))
        folder = path.parent
        names = checked_names(
            file.get("names", fly.selecting.names or "") or None, f"{place}: names"
        )
        given = file.get("command", [])
        fly = with_names(fly, names)
    commands = [given] if isinstance(given, Mapping) else given
    if not is_list(commands):
        raise body.fault("decoder", "is neither a file nor a list of commands.")
    for number, keys in enumerate(commands, 1):
        entry = Entry(keys, f"{place} {number}", _KEYS, fly, folder)
        if is_usual and not len(fly.selecting.first_match([keys["neurons"]])):
            body.remarks.append(
                f"{fly.name} has no {keys['neurons']}, so the decoder lacks that "
                f"{keys['does']} command. Print it with `drosim decoder`, and name other cells."
            )
            continue
        entry.get("does")  # which has no default
        does = entry.choice("does", ACTIONS)
        smoothing = entry.time("smoothing", _USUAL_SMOOTHING[does])
        command = Command(does, entry.cells("neurons"), entry.number("gain"), smoothing)
        sides = fly.annotations["side"].take(to_arrow(command.cells.indices)).to_pylist()
        if command.does == "turn" and not {"L", "R"} & set(sides):
            raise entry.fault(
                "neurons", "have no side, and a turn follows the right less the left."
            )
        body.remarks += (
            [StandingNote(text_of(each)) for each in entry.remarks] if is_usual else entry.remarks
        )
        yield command


def _read(path: Path) -> Any:
    try:
        return tomllib.loads(decode(path.read_bytes(), str(path))[0])
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"The decoder {path} cannot be read: {error}. `drosim decoder` prints one."
        ) from None
